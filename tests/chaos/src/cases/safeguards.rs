//! Proof that the oracle can fail: each of these passes only if it does.

use anyhow::{bail, ensure};
use serde_json::json;

use super::{Case, Class};
use crate::{
    link::Snare,
    oracle::{Rule, Violation},
    stage::Stage,
    story::{Act, Plot},
};

pub fn cases(plot: &'static Plot) -> Vec<Case> {
    let create = match plot.name {
        "ram/share" => "CreateResourceShare.1",
        "aga/accelerator" => "CreateAccelerator.1",
        "alb/class" => return vec![Case::new(plot, Class::Safeguard, "no-deletion", no_deletion)],
        _ => return Vec::new(),
    };
    vec![Case::new(plot, Class::Safeguard, "no-visibility-window", move |stage| no_window(stage, create))]
}

/// Without the window, a create whose reply was lost is sent again before its resource can be seen.
fn no_window(stage: &mut Stage<'_>, create: &str) -> anyhow::Result<()> {
    stage.replica.flags.push("--visibility-window=1ms");
    stage.begin(Act::Create)?;
    stage.set_cloud(&json!({ "tokenLifetimeSeconds": 0, "readLagMs": 600_000 }))?;
    stage.arm(Some(create), Snare::DropReply);
    let Err(error) = stage.reach(Act::Create) else { bail!("the oracle saw no duplicate") };
    let is_duplicate = error.downcast_ref::<Violation>().is_some_and(|violation| violation.rule == Rule::Unique);
    if is_duplicate { Ok(()) } else { Err(error) }
}

fn no_deletion(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    stage.replica.flags.push("--deletion-policy=retain");
    stage.begin(Act::Delete)?;
    stage.enter(Act::Delete)?;
    let mut lack = String::new();
    stage.until("the object to go", |stage| {
        ensure!(stage.look(&mut lack)?.is_none(), "the oracle saw nothing left behind");
        Ok(lack.contains("is left over") && !lack.contains("is still there"))
    })
}
