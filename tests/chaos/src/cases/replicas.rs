//! A leader that goes in the middle of a phase.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::{Case, Class};
use crate::{
    journal::{Call, Effect},
    link::{Events, Snare},
    replica::Replica,
    scenario::{Phase, ScenarioSpec},
    test_run::TestRun,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Killed,
    Stopped,
    CutOff,
}

pub fn cases(scenario_spec: &'static ScenarioSpec) -> impl Iterator<Item = Case> {
    [("killed", Exit::Killed), ("stopped", Exit::Stopped), ("cut-off", Exit::CutOff)]
        .map(|(name, exit)| Case::new(scenario_spec, Class::Replicas, name, move |test| hand_over(test, exit)).slow())
        .into_iter()
        .chain([Case::new(scenario_spec, Class::Replicas, "stale", stale)])
}

/// Begins with a leader, and returns the replica that stands by.
fn begin_with_standby(test: &mut TestRun<'_>, phase: Phase) -> anyhow::Result<Replica> {
    let mut standby = test.standby()?;
    for replica in [&mut test.replica, &mut standby] {
        replica.flags.push("--leader-elect");
    }
    test.begin(phase)?;
    standby.start()?;
    test.until("the standby", |_| Ok(standby.log().contains("standing by")))?;
    Ok(standby)
}

fn stop(leader: &mut Replica) -> anyhow::Result<()> {
    leader.process()?.terminate()?;
    ensure!(leader.process()?.wait_for_exit()?.success(), "the leader did not stop cleanly");
    Ok(())
}

/// The standby has heard nothing of a phase that the leader carried out, and must not undo it.
fn stale(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    let standby = begin_with_standby(test, phase)?;
    standby.link.set(|faults| faults.events = Events::Held);
    test.enter(phase)?;
    test.rest()?;
    let resyncs = test.replica.activity()?.is_resyncing();
    stop(&mut test.replica)?;
    test.other = Some(std::mem::replace(&mut test.replica, standby));
    test.until("the standby to work", |test| {
        Ok(test.replica.log().contains("leading") && test.replica.activity()?.is_resyncing() == resyncs)
    })?;
    test.resync()?;
    test.replica.link.heal();
    test.rest()?;
    test.finish()
}

fn hand_over(test: &mut TestRun<'_>, exit: Exit) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    let standby = begin_with_standby(test, phase)?;
    let mark = test.journal.mark();
    if exit == Exit::Stopped {
        // It would finish a phase that was under way, and leave its successor nothing to do.
        stop(&mut test.replica)?;
    } else {
        test.arm(None, if exit == Exit::Killed { Snare::Freeze } else { Snare::CutOff });
        test.enter(phase)?;
        ensure!(test.until_sprung()?, "{phase} made no write");
    }
    let gone = Instant::now();
    if exit == Exit::Killed {
        test.replica.kill();
    }
    test.other = Some(std::mem::replace(&mut test.replica, standby));
    test.enter(phase)?;
    test.rest()?;

    let calls: Vec<Call> = test.journal.since(mark).to_vec();
    let first = calls.iter().find(|call| call.replica == 1 && call.is_write()).context("the standby never wrote")?;
    let (waited, allowed) = (first.at - gone, Duration::from_secs(if exit == Exit::Stopped { 3 } else { 20 }));
    ensure!(waited <= allowed, "the new leader first wrote after {waited:.1?}");
    let elected =
        calls.iter().find(|call| call.replica == 1 && call.effect == Effect::Lease).context("no Lease was taken")?;
    if let Some(late) = calls.iter().find(|call| call.replica == 0 && call.is_write() && call.at >= elected.at) {
        anyhow::bail!("the old leader sent {late} after the new one was elected");
    }
    if let (Exit::CutOff, Some(old)) = (exit, &mut test.other) {
        ensure!(old.process()?.check_running().is_err(), "the old leader still runs");
    }
    test.finish()
}
