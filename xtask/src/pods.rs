//! `pods`: the charts in real pods, on a cluster that the caller can spare. The cloud is cloudsim, in a pod too.

pub mod archive;
pub mod build;
pub mod charts;
pub mod cluster;
pub mod release;
pub mod simulator;
mod traffic;
mod upgrade;

use harness::{NAMESPACE, paths};

use self::{build::Build, cluster::Cluster, release::Release, simulator::Simulator};
use crate::transcript::say;

/// Where the examples and the application go.
const TENANT: &str = "hawser-tenant";
const QUICK_SWEEPS: &str = "sweepInterval=2s";

#[derive(clap::Args)]
pub struct Options {
    /// Which one, such as ram [default: all]
    #[arg(value_parser = crate::controller)]
    controller: Option<&'static str>,
    /// Instead, install all charts as they were at this commit, and upgrade them under traffic
    #[arg(long, value_name = "COMMIT", conflicts_with = "controller")]
    upgrade_from: Option<String>,
    #[command(flatten)]
    cluster: cluster::Options,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let cluster = Cluster::new(&options.cluster)?;
    let earlier = options.upgrade_from.as_deref().map(Build::of).transpose()?;
    crate::cargo::build()?;
    cluster.prepare()?;
    let outcome = Simulator::start(&cluster).and_then(|simulator| match &earlier {
        Some(earlier) => upgrade::exercise(&cluster, &simulator, earlier),
        None => exercise(&cluster, &simulator, options.controller),
    });
    if outcome.is_err() {
        say("That failed. The cluster is left as it is.");
        cluster.describe_failure();
    }
    outcome?;
    cluster.clear()?;
    println!("\nEvery check passed.");
    Ok(())
}

fn exercise(cluster: &Cluster, simulator: &Simulator, only: Option<&str>) -> anyhow::Result<()> {
    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        say(&format!("{controller} is installed in the namespace {NAMESPACE}, which allows only restricted pods."));
        let chart = charts::prepare(controller, cluster, simulator)?;
        let release = Release::install(cluster, simulator, &chart, &Build::current(), &["--set", QUICK_SWEEPS])?;
        release.doctor()?;
        release.apply_example()?;
        if *controller == "alb-ingress-controller" {
            traffic::serve_ordinary_chart(cluster, simulator)?;
        }
        release.replace_leader()?;
        release.uninstall()?;
    }
    Ok(())
}
