//! A leader that goes in the middle of an act.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::{Case, Class};
use crate::{
    journal::{Call, Effect},
    link::{Events, Snare},
    replica::Replica,
    stage::Stage,
    story::{Act, Plot},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Killed,
    Stopped,
    CutOff,
}

pub fn cases(plot: &'static Plot) -> impl Iterator<Item = Case> {
    [("killed", Exit::Killed), ("stopped", Exit::Stopped), ("cut-off", Exit::CutOff)]
        .map(|(name, exit)| Case::new(plot, Class::Replicas, name, move |stage| hand_over(stage, exit)).slow())
        .into_iter()
        .chain([Case::new(plot, Class::Replicas, "stale", stale)])
}

/// Begins with a leader, and returns the replica that stands by.
fn begin_with_standby(stage: &mut Stage<'_>, act: Act) -> anyhow::Result<Replica> {
    let mut standby = stage.understudy()?;
    for replica in [&mut stage.replica, &mut standby] {
        replica.flags.push("--leader-elect");
    }
    stage.begin(act)?;
    standby.start()?;
    stage.until("the standby", |_| Ok(standby.log().contains("standing by")))?;
    Ok(standby)
}

fn stop(leader: &mut Replica) -> anyhow::Result<()> {
    leader.process()?.terminate()?;
    ensure!(leader.process()?.wait_for_exit()?.success(), "the leader did not stop cleanly");
    Ok(())
}

/// The standby has heard nothing of an act that the leader carried out, and must not undo it.
fn stale(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    let act = stage.plot.second();
    let standby = begin_with_standby(stage, act)?;
    standby.link.set(|faults| faults.events = Events::Held);
    stage.enter(act)?;
    stage.rest()?;
    let sweeps = stage.replica.pulse()?.is_sweeping();
    stop(&mut stage.replica)?;
    stage.other = Some(std::mem::replace(&mut stage.replica, standby));
    stage.until("the standby to work", |stage| {
        Ok(stage.replica.log().contains("leading") && stage.replica.pulse()?.is_sweeping() == sweeps)
    })?;
    stage.sweep()?;
    stage.replica.link.heal();
    stage.rest()?;
    stage.finish()
}

fn hand_over(stage: &mut Stage<'_>, exit: Exit) -> anyhow::Result<()> {
    let act = stage.plot.second();
    let standby = begin_with_standby(stage, act)?;
    let mark = stage.journal.mark();
    if exit == Exit::Stopped {
        // It would finish an act that was under way, and leave its successor nothing to do.
        stop(&mut stage.replica)?;
    } else {
        stage.arm(None, if exit == Exit::Killed { Snare::Freeze } else { Snare::CutOff });
        stage.enter(act)?;
        ensure!(stage.until_sprung()?, "{act} made no write");
    }
    let gone = Instant::now();
    if exit == Exit::Killed {
        stage.replica.kill();
    }
    stage.other = Some(std::mem::replace(&mut stage.replica, standby));
    stage.enter(act)?;
    stage.rest()?;

    let calls: Vec<Call> = stage.journal.since(mark).to_vec();
    let first = calls.iter().find(|call| call.replica == 1 && call.is_write()).context("the standby never wrote")?;
    let (waited, allowed) = (first.at - gone, Duration::from_secs(if exit == Exit::Stopped { 3 } else { 20 }));
    ensure!(waited <= allowed, "the new leader first wrote after {waited:.1?}");
    let elected =
        calls.iter().find(|call| call.replica == 1 && call.effect == Effect::Lease).context("no Lease was taken")?;
    if let Some(late) = calls.iter().find(|call| call.replica == 0 && call.is_write() && call.at >= elected.at) {
        anyhow::bail!("the old leader sent {late} after the new one was elected");
    }
    if let (Exit::CutOff, Some(old)) = (exit, &mut stage.other) {
        ensure!(old.process()?.check_running().is_err(), "the old leader still runs");
    }
    stage.finish()
}
