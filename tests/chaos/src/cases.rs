//! The catalogue: what can be done to a scenario.

mod acts;
mod assumptions;
mod boundaries;
mod cloud;
mod cluster;
mod dependencies;
mod replicas;
mod safeguards;
mod watches;
mod writes;

use anyhow::Context;
pub use writes::{Recording, record};

use crate::{
    scenario::{Phase, ScenarioSpec},
    scenarios::SPECS,
    test_run::TestRun,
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
    /// A replace, a restore, a copy, retaining, a deleted CRD, and a deletion that overlooks the finalizer
    Act,
    /// Those acts, edits, deletions and kills, in a seeded random order
    Walk,
    /// Failing calls and damaged replies
    Cloud,
    /// One read or one kind failing, while an edit goes through
    Dependency,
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

type Script = Box<dyn Fn(&mut TestRun<'_>) -> anyhow::Result<Outcome> + Send + Sync>;

pub struct Case {
    /// Begins with the scenario's.
    pub name: String,
    pub class: Class,
    pub scenario_spec: &'static ScenarioSpec,
    /// It waits out a Lease or a timeout, so a sample leaves it out.
    pub is_slow: bool,
    pub script: Script,
}

impl Case {
    fn new(
        scenario_spec: &'static ScenarioSpec,
        class: Class,
        name: &str,
        script: impl Fn(&mut TestRun<'_>) -> anyhow::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let script = Box::new(move |test: &mut TestRun<'_>| script(test).map(|()| Outcome::Passed));
        Self { name: format!("{}/{class}/{name}", scenario_spec.name), class, scenario_spec, is_slow: false, script }
    }

    fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }
}

/// `asked` are the names on the command line, which may be of a write that this recording lacks.
pub fn all(scenario_spec: &'static ScenarioSpec, recording: &Recording, asked: &[String]) -> anyhow::Result<Vec<Case>> {
    let mut cases = writes::cases(scenario_spec, recording, asked);
    cases.extend(watches::cases(scenario_spec));
    cases.extend(cluster::cases(scenario_spec));
    cases.extend(acts::cases(scenario_spec));
    cases.extend(cloud::cases(scenario_spec));
    cases.extend(dependencies::cases(scenario_spec));
    cases.extend(replicas::cases(scenario_spec));
    cases.extend(assumptions::cases(scenario_spec, &recording.assumptions));
    cases.extend(boundaries::cases(scenario_spec)?);
    cases.extend(safeguards::cases(scenario_spec));

    let first = SPECS.into_iter().find(|other| other.controller.binary == scenario_spec.controller.binary);
    cases.retain(|case| !case.is_slow || first.is_some_and(|first| first.name == scenario_spec.name));
    Ok(cases)
}

/// Tells the whole scenario. `phase` enters each phase with the fault, and lifts the fault if it must.
fn throughout<'a>(
    test: &mut TestRun<'a>,
    phase: impl Fn(&mut TestRun<'a>, Phase) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    test.begin(Phase::Create)?;
    for each in test.scenario_spec.phases {
        phase(test, *each).and_then(|()| test.rest()).with_context(|| format!("in {each}"))?;
    }
    test.finish()
}
