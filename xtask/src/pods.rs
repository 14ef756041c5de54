//! `pods`: the charts in real pods, on a cluster that the caller can spare. The cloud is cloudsim, in a pod too.

mod archive;
mod charts;
mod cluster;
mod release;
mod simulator;
mod traffic;

use std::path::PathBuf;

use harness::{NAMESPACE, paths};

use self::{cluster::Cluster, release::Release, simulator::Simulator};
use crate::transcript::say;

/// Where the examples and the application go.
const TENANT: &str = "hawser-tenant";

#[derive(clap::Args)]
pub struct Options {
    /// Which one, such as ram [default: all]
    #[arg(value_parser = crate::controller)]
    controller: Option<&'static str>,
    /// The cluster. It gets CRDs, a Node and a pod on the host's network, so it must be disposable
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// A command that loads an image archive onto the nodes, such as "kind load image-archive"
    #[arg(long, value_name = "COMMAND")]
    load: String,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let cluster = Cluster::new(&options.kubeconfig, &options.load)?;
    crate::cargo::build()?;
    cluster.prepare()?;
    let outcome = exercise(&cluster, options.controller);
    if outcome.is_err() {
        say("That failed. The cluster is left as it is.");
        cluster.describe_failure();
    }
    outcome?;
    cluster.clear()?;
    println!("\nEvery check passed.");
    Ok(())
}

fn exercise(cluster: &Cluster, only: Option<&str>) -> anyhow::Result<()> {
    let simulator = Simulator::start(cluster)?;
    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        say(&format!("{controller} is installed in the namespace {NAMESPACE}, which allows only restricted pods."));
        let chart = charts::prepare(controller, cluster, &simulator)?;
        let release = Release::install(cluster, &simulator, &chart)?;
        release.apply_example()?;
        if *controller == "alb-ingress-controller" {
            traffic::serve_ordinary_chart(cluster, &simulator)?;
        }
        release.replace_leader()?;
        release.uninstall()?;
    }
    Ok(())
}
