//! Runs the real controllers under faults, and holds each outcome to one oracle.
//!
//! A [scenario](scenario) is the life of one object. Its clean run gives the writes to strike at, and the
//! [snapshots](snapshot) that every other [case](cases) must end with. Each replica talks through a
//! [link](link), which notes every call in a [journal](journal) and has the [oracle](oracle) judge each write.

mod cases;
mod cluster_pool;
mod journal;
mod link;
mod oracle;
mod replica;
mod scenario;
mod scenarios;
mod selection;
mod snapshot;
mod tally;
mod test_cluster;
mod test_run;

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::ensure;
use cases::{Case, Class, Outcome, Recording};
use clap::Parser;
use cluster_pool::{ClusterPool, perform};
use parking_lot::Mutex;
use selection::is_within;
use tally::Tally;

/// Whether a write is made can rest on timing, so a case gets this many chances to reach its own.
const CHANCES: usize = 3;

#[derive(Parser)]
#[command(bin_name = "cargo xtask chaos", about = env!("CARGO_PKG_DESCRIPTION"))]
struct Flags {
    /// A case's name, or its first parts: ram, aga/accelerator/update [default: all]
    #[arg(value_parser = name)]
    names: Vec<String>,
    /// Only the cases of these classes
    #[arg(long, value_delimiter = ',')]
    class: Vec<Class>,
    /// Only this many, from every class of every controller
    #[arg(long, value_name = "COUNT")]
    sample: Option<usize>,
    /// Which sample
    #[arg(long, default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Cases at once, each with an API server of its own
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Print the names, and run only the clean runs that they come from
    #[arg(long)]
    list: bool,
}

/// A controller may be named in full.
fn name(typed: &str) -> Result<String, String> {
    let name = typed.trim().trim_end_matches("-controller").trim_end_matches("-ingress");
    if scenarios::SPECS
        .iter()
        .any(|scenario_spec| is_within(scenario_spec.name, name) || is_within(name, scenario_spec.name))
    {
        return Ok(name.to_owned());
    }
    Err(format!("a name begins with one of: {}", scenarios::SPECS.map(|scenario_spec| scenario_spec.name).join(", ")))
}

fn main() -> ExitCode {
    match run(&Flags::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("chaos: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(flags: &Flags) -> anyhow::Result<bool> {
    let (cluster_pool, tally) = (ClusterPool::new(flags.jobs.into()), Mutex::new(Tally::new()));
    let recordings = record(flags, &cluster_pool, &tally)?;
    let cases = select(flags, &recordings)?;
    if flags.list {
        for case in &cases {
            println!("{}", case.name);
        }
        return Ok(true);
    }

    tally.lock().due = cases.len();
    // Those with a deadline go last, when the machine has little else to do.
    let (timed, mut others): (Vec<Case>, Vec<Case>) = cases.into_iter().partition(|case| case.class == Class::Replicas);
    others.sort_by_key(|case| !case.is_slow);
    for wave in [others, timed] {
        cluster_pool.share(&wave, |test_cluster, case| {
            let clean = recordings.get(case.scenario_spec.name).map(|recording| &recording.snapshots);
            let mut tries = (0..CHANCES).map(|_| perform(test_cluster, case.scenario_spec, clean, &case.script));
            let result = tries.find(|result| !matches!(result, Ok(Outcome::Unreached)));
            tally.lock().add(&case.name, case.class, &result.unwrap_or(Ok(Outcome::Unreached)));
        })?;
    }
    Ok(tally.lock().print())
}

/// The clean runs of the scenarios that were asked for, by name, where they passed.
fn record(
    flags: &Flags,
    cluster_pool: &ClusterPool,
    tally: &Mutex<Tally>,
) -> anyhow::Result<BTreeMap<&'static str, Recording>> {
    let is_asked = |scenario| flags.names.iter().any(|name| is_within(scenario, name) || is_within(name, scenario));
    let scenario_specs: Vec<_> = scenarios::SPECS
        .into_iter()
        .filter(|scenario_spec| flags.names.is_empty() || is_asked(scenario_spec.name))
        .collect();
    eprintln!("Recording the clean runs");
    let recordings = Mutex::new(BTreeMap::new());
    cluster_pool.share(&scenario_specs, |test_cluster, scenario_spec| {
        let result = perform(test_cluster, scenario_spec, None, cases::record).map(|recording| {
            recordings.lock().insert(scenario_spec.name, recording);
            Outcome::Passed
        });
        tally.lock().add(scenario_spec.name, Class::Clean, &result);
    })?;
    Ok(recordings.into_inner())
}

fn select(flags: &Flags, recordings: &BTreeMap<&str, Recording>) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for scenario_spec in scenarios::SPECS {
        let recording = recordings.get(scenario_spec.name);
        cases.extend(
            recording
                .map(|recording| cases::all(scenario_spec, recording, &flags.names))
                .transpose()?
                .unwrap_or_default(),
        );
    }
    for name in flags.names.iter().filter(|name| recordings.keys().any(|scenario| is_within(name, scenario))) {
        ensure!(cases.iter().any(|case| is_within(&case.name, name)), "no case is named {name}; --list has them all");
    }
    cases.retain(|case| flags.names.is_empty() || flags.names.iter().any(|name| is_within(&case.name, name)));
    cases.retain(|case| flags.class.is_empty() || flags.class.contains(&case.class));
    Ok(match flags.sample {
        Some(size) => selection::sample(cases, size, flags.seed),
        None => cases,
    })
}
