//! The clean run, and a fault at each of its writes.

use std::collections::BTreeMap;

use harness::json::at;
use serde_json::{Value, json};

use super::{Case, Class, Outcome};
use harness::manifests::path;

use crate::{
    journal::Side,
    link::Snare,
    scenario::{Phase, ScenarioSpec},
    test_run::{Snapshots, TestRun},
};

/// Well within the visibility window, as a real cloud's lag is.
const LAG_MS: u32 = 600;

pub struct Recording {
    pub snapshots: Snapshots,
    writes: BTreeMap<Phase, Vec<String>>,
    /// Where the scenario writes its resources.
    side: Side,
    /// The simulator's guesses about this controller's cloud, each set the other way.
    pub assumptions: Value,
}

pub fn record(test: &mut TestRun<'_>) -> anyhow::Result<Recording> {
    let assumptions =
        at(&test.clients.cloud.inspect("assumptions")?, &format!("/{}", test.scenario_spec.controller.service)).clone();
    let (snapshots, writes) = Default::default();
    let mut recording = Recording { snapshots, writes, side: test.scenario.side(), assumptions };
    test.begin(Phase::Create)?;
    let before = test.rest()?;
    for phase in test.scenario_spec.phases {
        let mark = test.journal.mark();
        test.enter(*phase)?;
        recording.snapshots.insert(*phase, test.rest()?);
        recording.writes.insert(*phase, test.journal.writes_since(mark));
    }
    let left = recording.snapshots.get(&Phase::Delete).map(|after| after.differences(&before)).unwrap_or_default();
    anyhow::ensure!(left.is_empty(), "the deletion left something:\n{}", left.join("\n"));
    test.finish().map(|()| recording)
}

pub fn cases(scenario_spec: &'static ScenarioSpec, recording: &Recording, asked: &[String]) -> Vec<Case> {
    let can_lag = recording.side == Side::Cloud;
    let clouds: &[bool] = if can_lag { &[false, true] } else { &[false] };
    let mut cases = Vec::new();
    for (&phase, recorded) in &recording.writes {
        let of_phase = asked.iter().filter(|name| name.starts_with(&format!("{}/{phase}/", scenario_spec.name)));
        let unrecorded = of_phase.filter_map(|name| Some(name.split_once('@')?.1.to_owned()));
        for write in recorded.iter().cloned().chain(unrecorded.filter(|write| !recorded.contains(write))) {
            for (fault, is_lagging) in
                faults(phase, &write).flat_map(|fault| clouds.iter().map(move |lags| (fault, *lags)))
            {
                let (class, suffix) = if is_lagging { (Class::Lagging, "-lagging") } else { (fault, "") };
                let (name, write) = (format!("{}/{phase}/{fault}{suffix}@{write}", scenario_spec.name), write.clone());
                let script = Box::new(move |test: &mut TestRun<'_>| play(test, phase, &write, fault, is_lagging));
                cases.push(Case { name, class, scenario_spec, is_slow: false, script });
            }
        }
    }
    cases
}

fn faults(phase: Phase, write: &str) -> impl Iterator<Item = Class> + use<> {
    // No controller reads its Events, so a kill after one leaves what a kill before it does.
    let is_event = write.starts_with("events.");
    [Class::Drop, Class::Kill, Class::KillEdit, Class::KillDelete].into_iter().filter(move |fault| match fault {
        Class::Drop => true,
        Class::KillDelete if phase == Phase::Delete => false,
        _ => !is_event,
    })
}

fn play(test: &mut TestRun<'_>, phase: Phase, write: &str, fault: Class, is_lagging: bool) -> anyhow::Result<Outcome> {
    test.begin(phase)?;
    if is_lagging {
        test.set_cloud(&json!({ "tokenLifetimeSeconds": 0, "readLagMs": LAG_MS }))?;
    }
    test.arm(Some(write), if fault == Class::Drop { Snare::DropReply } else { Snare::Freeze });
    test.enter(phase)?;
    if !test.until_sprung()? {
        return Ok(Outcome::Unreached);
    }
    if fault != Class::Drop {
        test.replica.kill();
        match (fault, phase) {
            (Class::KillDelete, _) => test.enter(Phase::Delete)?,
            (Class::KillEdit, Phase::Create) => test.enter(test.scenario_spec.second())?,
            (Class::KillEdit, Phase::Delete) => edit_while_deleting(test)?,
            (Class::KillEdit, _) => test.enter(test.scenario_spec.before(phase))?,
            _ => {}
        }
        test.replica.start()?;
    }
    test.rest()?;
    test.finish().map(|()| Outcome::Passed)
}

fn edit_while_deleting(test: &TestRun<'_>) -> anyhow::Result<()> {
    let going: Vec<String> =
        test.objects()?.iter().filter(|live| live.pointer("/metadata/deletionTimestamp").is_some()).map(path).collect();
    let first = test.scenario.expected(Phase::Create).objects;
    let mut edits = first.iter().filter(|object| going.contains(&path(object)));
    edits.try_for_each(|object| test.clients.apply(object).map(drop))
}
