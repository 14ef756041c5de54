//! A cluster that restarts, and one that is restored from a backup.

use anyhow::ensure;
use harness::json::at;
use serde_json::{Value, json};

use super::{Case, Class};
use crate::{
    journal::Side,
    link::Snare,
    stage::Stage,
    story::{self, Plot},
};

pub fn cases(plot: &'static Plot) -> [Case; 2] {
    [Case::new(plot, Class::Cluster, "restart", restart).slow(), Case::new(plot, Class::Cluster, "restore", restore)]
}

/// In the middle of an act. The controller is left running.
fn restart(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    let act = stage.plot.second();
    stage.begin(act)?;
    stage.arm(None, Snare::Freeze);
    stage.enter(act)?;
    ensure!(stage.until_sprung()?, "{act} made no write");
    std::thread::scope(|scope| {
        let restart = scope.spawn(|| stage.theatre.cluster.restart_api_server());
        stage.replica.link.heal();
        restart.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    stage.rest()?;
    stage.finish()
}

fn restore(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    let act = stage.plot.second();
    stage.begin(stage.plot.acts.get(2).copied().unwrap_or(act))?;
    stage.rest()?;
    stage.replica.kill();
    for live in stage.objects()? {
        stage.theatre.erase(&live)?;
        let path = harness::manifests::path(&live);
        stage.venue.api.create(path.rsplit_once('/').unwrap_or_default().0, &as_in_backup(live))?;
    }
    let mark = stage.journal.mark();
    stage.replica.start()?;
    stage.rest()?;
    let written = stage.journal.since(mark).iter().find(|call| call.is_write() && call.side == Side::Cloud).cloned();
    ensure!(written.is_none(), "the restore caused {}", written.map(|call| call.target).unwrap_or_default());
    stage.finish()
}

/// With neither UID nor status.
fn as_in_backup(mut live: Value) -> Value {
    let kept = ["name", "namespace", "labels", "annotations", "finalizers"];
    let metadata = kept.into_iter().map(|field| (field, at(&live, &format!("/metadata/{field}")).clone())).collect();
    story::set(&mut live, "/metadata", metadata);
    story::set(&mut live, "/status", json!(null));
    live
}
