//! The catalogue: what can be done to a story.

mod assumptions;
mod boundaries;
mod cloud;
mod cluster;
mod replicas;
mod safeguards;
mod watches;
mod writes;

use anyhow::Context;
pub use writes::{Recording, record};

use crate::{
    stage::Stage,
    stories::PLOTS,
    story::{Act, Plot},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Class {
    /// No fault
    Clean,
    /// A kill after each write
    Kill,
    /// Each write's reply dropped
    Drop,
    /// A kill after each write, then a deletion
    KillDelete,
    /// A kill after each write, then an edit
    KillEdit,
    /// Those four, with expired tokens and lagging reads
    Lagging,
    /// Watch events held, lost or expired
    Watch,
    /// An API server restart, and a restore
    Cluster,
    /// Failing calls and damaged replies
    Cloud,
    /// A leader killed, stopped or cut off
    Replicas,
    /// Each guess about a cloud, set the other way
    Assumption,
    /// Boundary values of each field and annotation
    Boundary,
    /// A safeguard turned off, which the oracle must notice
    Safeguard,
}

impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(clap::ValueEnum::to_possible_value(self).as_ref().map_or("", |value| value.get_name()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// The controller converged without the write that the fault was for, as when a poll was spared.
    Unreached,
}

type Script = Box<dyn Fn(&mut Stage<'_>) -> anyhow::Result<Outcome> + Send + Sync>;

pub struct Case {
    /// Begins with the story's.
    pub name: String,
    pub class: Class,
    pub plot: &'static Plot,
    /// It waits out a Lease or a timeout, so a sample leaves it out.
    pub is_slow: bool,
    pub script: Script,
}

impl Case {
    fn new(
        plot: &'static Plot,
        class: Class,
        name: &str,
        script: impl Fn(&mut Stage<'_>) -> anyhow::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let script = Box::new(move |stage: &mut Stage<'_>| script(stage).map(|()| Outcome::Passed));
        Self { name: format!("{}/{class}/{name}", plot.name), class, plot, is_slow: false, script }
    }

    fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }
}

/// `asked` are the names on the command line, which may be of a write that this recording lacks.
pub fn all(plot: &'static Plot, recording: &Recording, asked: &[String]) -> anyhow::Result<Vec<Case>> {
    let mut cases = writes::cases(plot, recording, asked);
    cases.extend(watches::cases(plot));
    cases.extend(cluster::cases(plot));
    cases.extend(cloud::cases(plot));
    cases.extend(replicas::cases(plot));
    cases.extend(assumptions::cases(plot, &recording.assumptions));
    cases.extend(boundaries::cases(plot)?);
    cases.extend(safeguards::cases(plot));

    let first = PLOTS.into_iter().find(|other| other.controller.binary == plot.controller.binary);
    cases.retain(|case| !case.is_slow || first.is_some_and(|first| first.name == plot.name));
    Ok(cases)
}

/// Tells the whole story. `act` enters each act with the fault, and lifts the fault if it must.
fn throughout<'a>(
    stage: &mut Stage<'a>,
    act: impl Fn(&mut Stage<'a>, Act) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    stage.begin(Act::Create)?;
    for each in stage.plot.acts {
        act(stage, *each).and_then(|()| stage.rest()).with_context(|| format!("in {each}"))?;
    }
    stage.finish()
}
