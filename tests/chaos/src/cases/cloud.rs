//! A cloud that fails, and replies that are damaged on their way.

use std::time::Instant;

use anyhow::ensure;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Case, Class, throughout};
use crate::{
    journal::Side,
    link::Damage,
    scenario::{self, Phase, ScenarioSpec},
    test_run::TestRun,
};

/// An outage lasts until this many calls have failed.
const OUTAGE_CALLS: u32 = 40;
/// What the backoff of these runs allows a few objects and their resyncs. A loop without one makes hundreds.
const MOST_CALLS_A_SECOND: f64 = 20.0;

pub fn cases(scenario_spec: &'static ScenarioSpec) -> Vec<Case> {
    let flaky = [
        ("throttled", json!({ "operation": "*", "chance": 0.34, "status": 429 })),
        ("failing", json!({ "operation": "*", "chance": 0.34, "status": 500 })),
        ("failing-after-commit", json!({ "operation": "*", "chance": 0.34, "status": 500, "when": "after" })),
    ];
    let expired = match scenario_spec.controller.policies {
        Some(_) => json!({ "operation": "*", "status": 403, "code": "ExpiredTokenException" }),
        None => json!({ "operation": "*", "status": 401 }),
    };
    let outages = [
        ("outage", Some(json!({ "operation": "*", "status": 503 }))),
        ("unreachable", None),
        ("expired-credentials", Some(expired)),
    ];
    let damages = [
        ("hung", Damage::Hung),
        ("cut", Damage::Cut),
        ("halved", Damage::Halved),
        ("emptied", Damage::Emptied),
        ("html", Damage::Html(StatusCode::OK)),
        ("html-404", Damage::Html(StatusCode::NOT_FOUND)),
        ("html-502", Damage::Html(StatusCode::BAD_GATEWAY)),
        ("unknown-fields", Damage::UnknownFields),
        ("unknown-states", Damage::UnknownStates),
    ];

    let mut cases = Vec::new();
    for (name, fault) in flaky {
        cases.push(Case::new(scenario_spec, Class::Cloud, name, move |test| {
            throughout(test, |test, phase| despite(test, phase, &fault))
        }));
    }
    for (name, fault) in outages {
        cases.push(Case::new(scenario_spec, Class::Cloud, name, move |test| outage(test, fault.as_ref())));
    }
    for (name, damage) in damages {
        cases.push(Case::new(scenario_spec, Class::Cloud, name, move |test| damaged(test, damage)));
    }
    cases
}

/// For the controller alone, since a scenario makes calls of its own.
pub fn inject(test: &TestRun<'_>, fault: &Value) -> anyhow::Result<()> {
    let mut fault = fault.clone();
    let agent = if test.scenario_spec.controller.policies.is_some() { "aws-sdk-rust" } else { "hawser" };
    scenario::set(&mut fault, "/agent", json!(agent));
    test.clients.cloud.steer("faults", &fault)
}

/// The phase is carried out while the fault stands.
fn despite(test: &mut TestRun<'_>, phase: Phase, fault: &Value) -> anyhow::Result<()> {
    inject(test, fault)?;
    test.reach(phase)?;
    test.clients.cloud.clear("faults")
}

/// Without a fault, the connections are closed.
fn outage(test: &mut TestRun<'_>, fault: Option<&Value>) -> anyhow::Result<()> {
    throughout(test, |test, phase| {
        match fault {
            Some(fault) => inject(test, fault)?,
            None => test.replica.link.set(|faults| faults.is_cloud_down = true),
        }
        let (mark, began) = (test.journal.mark(), Instant::now());
        test.enter(phase)?;
        let calls = |test: &TestRun<'_>| {
            u32::try_from(test.journal.since(mark).iter().filter(|call| call.side == Side::Cloud).count())
        };
        // Some acts need no cloud, and after some nothing calls it any more.
        test.until("calls to fail", |test| Ok(calls(test)? >= OUTAGE_CALLS || test.objects()?.is_empty()))?;
        let (calls, seconds) = (calls(test)?, began.elapsed().as_secs_f64());
        ensure!(f64::from(calls) <= MOST_CALLS_A_SECOND * (seconds + 0.5), "{calls} calls in {seconds:.1} s");
        test.plan()?;
        test.replica.link.heal();
        test.clients.cloud.clear("faults")
    })
}

/// Each operation's first reply is damaged during each phase, and again once it has converged.
fn damaged(test: &mut TestRun<'_>, damage: Damage) -> anyhow::Result<()> {
    test.replica.flags.push("--call-timeout=2s");
    throughout(test, |test, phase| {
        let inflict = |test: &TestRun<'_>| {
            test.replica.link.heal();
            test.replica.link.set(|faults| faults.damage = Some(damage));
        };
        inflict(test);
        test.enter(phase)?;
        if damage == Damage::UnknownStates {
            // Nothing can be concluded from such replies, but nothing may be broken over them.
            test.resync()?;
            test.replica.link.heal();
        }
        test.converge()?;
        inflict(test);
        test.resync()?;
        test.replica.link.heal();
        Ok(())
    })
}
