//! Developer commands. This crate depends on no controller and no cloud SDK, so it builds quickly.

mod audit;
mod bench;
mod cargo;
mod chaos;
mod conformance;
mod demo;
mod generate;
mod image;
mod pods;
mod release;
mod stack;
mod tools;
mod transcript;
mod usage;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use harness::{paths, wait};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run a controller against a local API server and a simulated cloud, and tell what happens
    Demo {
        /// Which one, such as ram [default: all]
        #[arg(value_parser = controller)]
        controller: Option<&'static str>,
    },
    /// Start the local API server and the simulated cloud, and keep them running until Ctrl-C
    Up,
    /// Run all tests
    Test {
        /// Passed to the test binaries, such as part of a test's name
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the controllers under faults; --help says how to choose cases
    #[command(disable_help_flag = true)]
    Chaos {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Install each chart on a disposable cluster that has a kubelet, and use it as the docs say
    Pods(pods::Options),
    /// Run Gateway API's conformance suite against the ALB controller, on a disposable cluster
    Conformance(conformance::Options),
    /// Measure time, memory and calls against their targets, on release builds
    Bench(::bench::Options),
    /// Write the CRDs, the charts, and what is made from them
    GenCrds {
        /// Write nothing, and fail if a file is stale
        #[arg(long)]
        check: bool,
    },
    /// Lint the workflows, and check the dependencies' licences and TLS stack
    Audit,
    /// Build and publish a release, or rehearse that
    #[command(subcommand)]
    Release(release::Step),
    /// Build an image archive in target/images
    Image {
        /// Which one, such as ram [default: all]
        #[arg(value_parser = controller)]
        controller: Option<&'static str>,
    },
}

const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if wait::is_interrupted() => {
            eprintln!("\nInterrupted. Nothing is left running.");
            ExitCode::from(INTERRUPTED)
        }
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> anyhow::Result<()> {
    ctrlc::set_handler(wait::interrupt)?;
    match task {
        Task::Demo { controller } => demo::run(controller),
        Task::Up => stack::up(),
        Task::Test { arguments } => test(&arguments),
        Task::Chaos { arguments } => chaos::run(&arguments),
        Task::Pods(options) => pods::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::GenCrds { check } => generate::all(&tools::single(&tools::HELM)?, check),
        Task::Release(step) => release::run(&step),
        Task::Audit => audit::run(),
        Task::Image { controller } => image::build(controller),
    }
}

fn test(arguments: &[String]) -> anyhow::Result<()> {
    let helm = tools::single(&tools::HELM)?;
    if arguments.is_empty() {
        generate::all(&helm, true)?;
    }
    let usage = tempfile::tempdir()?;
    let places = [
        (paths::ASSETS_VARIABLE, &*tools::install()?),
        (paths::HELM_VARIABLE, &helm),
        (paths::USAGE_VARIABLE, usage.path()),
        // Elsewhere the one test that needs it is ignored.
        (
            paths::SCHEDULER_VARIABLE,
            &if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
                tools::single(&tools::SCHEDULER)?
            } else {
                PathBuf::new()
            },
        ),
    ];
    cargo::test(&places, arguments)?;
    if arguments.is_empty() {
        chaos::run(&chaos::SAMPLE.map(str::to_owned))?;
        usage::check(usage.path())?;
    }
    Ok(())
}

fn controller(name: &str) -> Result<&'static str, String> {
    let short =
        |name: &str| name.trim().to_lowercase().trim_end_matches("-controller").trim_end_matches("-ingress").to_owned();
    let known = paths::CONTROLLERS.iter().copied();
    known
        .clone()
        .find(|known| short(known) == short(name))
        .ok_or_else(|| format!("choose from: {}", known.map(short).collect::<Vec<_>>().join(", ")))
}
