//! Proof that the oracle can fail: each of these passes only if it does.

use anyhow::{bail, ensure};
use serde_json::json;

use super::{Case, Class};
use crate::{
    link::Snare,
    oracle::{Rule, Violation},
    scenario::{Phase, ScenarioSpec},
    test_run::TestRun,
};

pub fn cases(scenario_spec: &'static ScenarioSpec) -> Vec<Case> {
    let create = match scenario_spec.name {
        "ram/share" => "CreateResourceShare.1",
        "aga/accelerator" => "CreateAccelerator.1",
        "alb/class" => return vec![Case::new(scenario_spec, Class::Safeguard, "no-deletion", no_deletion)],
        _ => return Vec::new(),
    };
    vec![Case::new(scenario_spec, Class::Safeguard, "no-visibility-window", move |test| no_window(test, create))]
}

/// Without the window, a create whose reply was lost is sent again before its resource can be seen.
fn no_window(test: &mut TestRun<'_>, create: &str) -> anyhow::Result<()> {
    test.replica.flags.push("--visibility-window=1ms");
    test.begin(Phase::Create)?;
    test.set_cloud(&json!({ "tokenLifetimeSeconds": 0, "readLagMs": 600_000 }))?;
    test.arm(Some(create), Snare::DropReply);
    let Err(error) = test.reach(Phase::Create) else { bail!("the oracle saw no duplicate") };
    let is_duplicate = error.downcast_ref::<Violation>().is_some_and(|violation| violation.rule == Rule::Unique);
    if is_duplicate { Ok(()) } else { Err(error) }
}

fn no_deletion(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    test.replica.flags.push("--deletion-policy=retain");
    test.begin(Phase::Delete)?;
    test.enter(Phase::Delete)?;
    let mut lack = String::new();
    test.until("the object to go", |test| {
        ensure!(test.look(&mut lack)?.is_none(), "the oracle saw nothing left behind");
        Ok(lack.contains("is left over") && !lack.contains("is still there"))
    })
}
