//! The clean run, and a fault at each of its writes.

use std::collections::BTreeMap;

use harness::json::at;
use serde_json::{Value, json};

use super::{Case, Class, Outcome};
use harness::manifests::path;

use crate::{
    journal::Side,
    link::Snare,
    stage::{Pictures, Stage},
    story::{Act, Plot},
};

/// Well within the visibility window, as a real cloud's lag is.
const LAG_MS: u32 = 600;

pub struct Recording {
    pub pictures: Pictures,
    writes: BTreeMap<Act, Vec<String>>,
    /// Where the story writes its resources.
    side: Side,
    /// The simulator's guesses about this controller's cloud, each set the other way.
    pub assumptions: Value,
}

pub fn record(stage: &mut Stage<'_>) -> anyhow::Result<Recording> {
    let assumptions =
        at(&stage.venue.cloud.inspect("assumptions")?, &format!("/{}", stage.plot.controller.service)).clone();
    let (pictures, writes) = Default::default();
    let mut recording = Recording { pictures, writes, side: stage.story.side(), assumptions };
    stage.begin(Act::Create)?;
    let before = stage.rest()?;
    for act in stage.plot.acts {
        let mark = stage.journal.mark();
        stage.enter(*act)?;
        recording.pictures.insert(*act, stage.rest()?);
        recording.writes.insert(*act, stage.journal.writes_since(mark));
    }
    let left = recording.pictures.get(&Act::Delete).map(|after| after.differences(&before)).unwrap_or_default();
    anyhow::ensure!(left.is_empty(), "the deletion left something:\n{}", left.join("\n"));
    stage.finish().map(|()| recording)
}

pub fn cases(plot: &'static Plot, recording: &Recording, asked: &[String]) -> Vec<Case> {
    // STACKIT has neither idempotency tokens nor, as far as is known, lagging reads.
    let can_lag = plot.controller.policies.is_some() && recording.side == Side::Cloud;
    let clouds: &[bool] = if can_lag { &[false, true] } else { &[false] };
    let mut cases = Vec::new();
    for (&act, recorded) in &recording.writes {
        let of_act = asked.iter().filter(|name| name.starts_with(&format!("{}/{act}/", plot.name)));
        let unrecorded = of_act.filter_map(|name| Some(name.split_once('@')?.1.to_owned()));
        for write in recorded.iter().cloned().chain(unrecorded.filter(|write| !recorded.contains(write))) {
            for (fault, is_lagging) in
                faults(act, &write).flat_map(|fault| clouds.iter().map(move |lags| (fault, *lags)))
            {
                let (class, suffix) = if is_lagging { (Class::Lagging, "-lagging") } else { (fault, "") };
                let (name, write) = (format!("{}/{act}/{fault}{suffix}@{write}", plot.name), write.clone());
                let script = Box::new(move |stage: &mut Stage<'_>| play(stage, act, &write, fault, is_lagging));
                cases.push(Case { name, class, plot, is_slow: false, script });
            }
        }
    }
    cases
}

fn faults(act: Act, write: &str) -> impl Iterator<Item = Class> + use<> {
    // No controller reads its Events, so a kill after one leaves what a kill before it does.
    let is_event = write.starts_with("events.");
    [Class::Drop, Class::Kill, Class::KillEdit, Class::KillDelete].into_iter().filter(move |fault| match fault {
        Class::Drop => true,
        Class::KillDelete if act == Act::Delete => false,
        _ => !is_event,
    })
}

fn play(stage: &mut Stage<'_>, act: Act, write: &str, fault: Class, is_lagging: bool) -> anyhow::Result<Outcome> {
    stage.begin(act)?;
    if is_lagging {
        stage.set_cloud(&json!({ "tokenLifetimeSeconds": 0, "readLagMs": LAG_MS }))?;
    }
    stage.arm(Some(write), if fault == Class::Drop { Snare::DropReply } else { Snare::Freeze });
    stage.enter(act)?;
    if !stage.until_sprung()? {
        return Ok(Outcome::Unreached);
    }
    if fault != Class::Drop {
        stage.replica.kill();
        match (fault, act) {
            (Class::KillDelete, _) => stage.enter(Act::Delete)?,
            (Class::KillEdit, Act::Create) => stage.enter(stage.plot.second())?,
            (Class::KillEdit, Act::Delete) => edit_while_deleting(stage)?,
            (Class::KillEdit, _) => stage.enter(stage.plot.before(act))?,
            _ => {}
        }
        stage.replica.start()?;
    }
    stage.rest()?;
    stage.finish().map(|()| Outcome::Passed)
}

fn edit_while_deleting(stage: &Stage<'_>) -> anyhow::Result<()> {
    let going: Vec<String> = stage
        .objects()?
        .iter()
        .filter(|live| live.pointer("/metadata/deletionTimestamp").is_some())
        .map(path)
        .collect();
    let first = stage.story.scene(Act::Create).objects;
    let mut edits = first.iter().filter(|object| going.contains(&path(object)));
    edits.try_for_each(|object| stage.venue.apply(object).map(drop))
}
