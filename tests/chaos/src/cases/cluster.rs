//! A cluster that restarts, and one that is restored from a backup.

use anyhow::ensure;

use super::{Case, Class, acts::as_in_backup};
use crate::{journal::Side, link::Snare, scenario::ScenarioSpec, test_run::TestRun};

pub fn cases(scenario_spec: &'static ScenarioSpec) -> [Case; 2] {
    [
        Case::new(scenario_spec, Class::Cluster, "restart", restart).slow(),
        Case::new(scenario_spec, Class::Cluster, "restore", restore),
    ]
}

/// In the middle of a phase. The controller is left running.
fn restart(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.begin(phase)?;
    test.arm(None, Snare::Freeze);
    test.enter(phase)?;
    ensure!(test.until_sprung()?, "{phase} made no write");
    std::thread::scope(|scope| {
        let restart = scope.spawn(|| test.test_cluster.cluster.restart_api_server());
        test.replica.link.heal();
        restart.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    test.rest()?;
    test.finish()
}

fn restore(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.begin(test.scenario_spec.phases.get(2).copied().unwrap_or(phase))?;
    test.rest()?;
    test.replica.kill();
    for live in test.objects()? {
        test.test_cluster.erase(&live)?;
        let path = harness::manifests::path(&live);
        test.clients.api.create(path.rsplit_once('/').unwrap_or_default().0, &as_in_backup(live))?;
    }
    let mark = test.journal.mark();
    test.replica.start()?;
    test.rest()?;
    let written = test.journal.since(mark).iter().find(|call| call.is_write() && call.side == Side::Cloud).cloned();
    ensure!(written.is_none(), "the restore caused {}", written.map(|call| call.target).unwrap_or_default());
    test.finish()
}
