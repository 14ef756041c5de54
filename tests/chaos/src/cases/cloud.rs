//! A cloud that fails, and replies that are damaged on their way.

use std::time::Instant;

use anyhow::ensure;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Case, Class, throughout};
use crate::{
    journal::Side,
    link::Damage,
    stage::Stage,
    story::{self, Act, Plot},
};

/// An outage lasts until this many calls have failed.
const OUTAGE_CALLS: u32 = 40;
/// What the backoff of these runs allows a few objects and their sweeps. A loop without one makes hundreds.
const MOST_CALLS_A_SECOND: f64 = 20.0;

pub fn cases(plot: &'static Plot) -> Vec<Case> {
    let flaky = [
        ("throttled", json!({ "operation": "*", "chance": 0.34, "status": 429 })),
        ("failing", json!({ "operation": "*", "chance": 0.34, "status": 500 })),
        ("failing-after-commit", json!({ "operation": "*", "chance": 0.34, "status": 500, "when": "after" })),
    ];
    let expired = match plot.controller.policies {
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
        cases.push(Case::new(plot, Class::Cloud, name, move |stage| {
            throughout(stage, |stage, act| despite(stage, act, &fault))
        }));
    }
    for (name, fault) in outages {
        cases.push(Case::new(plot, Class::Cloud, name, move |stage| outage(stage, fault.as_ref())));
    }
    for (name, damage) in damages {
        cases.push(Case::new(plot, Class::Cloud, name, move |stage| damaged(stage, damage)));
    }
    cases
}

/// For the controller alone, since a story makes calls of its own.
fn inject(stage: &Stage<'_>, fault: &Value) -> anyhow::Result<()> {
    let mut fault = fault.clone();
    let agent = if stage.plot.controller.policies.is_some() { "aws-sdk-rust" } else { "hawser" };
    story::set(&mut fault, "/agent", json!(agent));
    stage.venue.cloud.steer("faults", &fault)
}

/// The act is carried out while the fault stands.
fn despite(stage: &mut Stage<'_>, act: Act, fault: &Value) -> anyhow::Result<()> {
    inject(stage, fault)?;
    stage.reach(act)?;
    stage.venue.cloud.clear("faults")
}

/// Without a fault, the connections are closed.
fn outage(stage: &mut Stage<'_>, fault: Option<&Value>) -> anyhow::Result<()> {
    throughout(stage, |stage, act| {
        match fault {
            Some(fault) => inject(stage, fault)?,
            None => stage.replica.link.set(|faults| faults.is_cloud_down = true),
        }
        let (mark, began) = (stage.journal.mark(), Instant::now());
        stage.enter(act)?;
        let calls = |stage: &Stage<'_>| {
            u32::try_from(stage.journal.since(mark).iter().filter(|call| call.side == Side::Cloud).count())
        };
        // Some acts need no cloud, and after some nothing calls it any more.
        stage.until("calls to fail", |stage| Ok(calls(stage)? >= OUTAGE_CALLS || stage.objects()?.is_empty()))?;
        let (calls, seconds) = (calls(stage)?, began.elapsed().as_secs_f64());
        ensure!(f64::from(calls) <= MOST_CALLS_A_SECOND * (seconds + 0.5), "{calls} calls in {seconds:.1} s");
        stage.plan()?;
        stage.replica.link.heal();
        stage.venue.cloud.clear("faults")
    })
}

/// Each operation's first reply is damaged during each act, and again once it has converged.
fn damaged(stage: &mut Stage<'_>, damage: Damage) -> anyhow::Result<()> {
    stage.replica.flags.push("--call-timeout=2s");
    throughout(stage, |stage, act| {
        let inflict = |stage: &Stage<'_>| {
            stage.replica.link.heal();
            stage.replica.link.set(|faults| faults.damage = Some(damage));
        };
        inflict(stage);
        stage.enter(act)?;
        if damage == Damage::UnknownStates {
            // Nothing can be concluded from such replies, but nothing may be broken over them.
            stage.sweep()?;
            stage.replica.link.heal();
        }
        stage.converge()?;
        inflict(stage);
        stage.sweep()?;
        stage.replica.link.heal();
        Ok(())
    })
}
