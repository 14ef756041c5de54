//! `conformance`: Gateway API's own test suite, against the ALB controller's chart and cloudsim's data plane.

mod outcome;
mod pod;
mod stage;
mod suite;

use std::{fs, path::Path};

use harness::{NAMESPACE, output_of, paths};

use self::suite::Suite;
use crate::{
    pods::{
        build::Build,
        charts,
        cluster::{self, Cluster},
        release::Release,
        simulator::Simulator,
    },
    transcript::say,
};

const CONTROLLER: &str = "alb-ingress-controller";
const CLASS: &str = "stackit-alb";
const LOGS: &str = "target/conformance";

#[derive(clap::Args)]
pub struct Options {
    /// Run only these, such as `HTTPRouteMatching`, and write no report
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
    /// Which release of the suite and the CRDs
    #[arg(long, value_name = "VERSION", default_value = "v1.6.3", value_parser = ["v1.6.1", "v1.6.3"])]
    suite: String,
    #[command(flatten)]
    cluster: cluster::Options,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let suite = Suite::build(&options.suite)?;
    suite.check_names(&options.tests)?;
    let cluster = Cluster::new(&options.cluster)?;
    crate::cargo::build()?;
    let logs = paths::repository(LOGS);
    if logs.exists() {
        fs::remove_dir_all(&logs)?;
    }
    fs::create_dir_all(&logs)?;

    say("The cluster gets Gateway API's CRDs, the suite's images, an empty cloud and the controller.");
    let simulator = install(&cluster, &suite).inspect_err(|_| cluster.describe_failure())?;
    say(&format!("The suite runs, for about five minutes. Its output goes to {LOGS}/suite.log."));
    let outcome = pod::run(&cluster, &suite, &options.tests, &logs.join("suite.log"));
    match keep_evidence(&cluster, &simulator, &logs) {
        Ok(()) => say(&format!("{LOGS} has the suite's output, the pods' logs and the calls to the cloud.")),
        Err(error) => say(&format!("{LOGS} has the suite's output, but not all the rest: {error:#}")),
    }
    outcome?.conclude(&options.tests, &options.suite)
}

fn install(cluster: &Cluster, suite: &Suite) -> anyhow::Result<Simulator> {
    stage::set(cluster, suite)?;
    let simulator = Simulator::start(cluster)?;
    let chart = charts::prepare(CONTROLLER, cluster, &simulator)?;
    Release::install(cluster, &simulator, &chart, &Build::current(), &[])?;
    stage::create_class(cluster)?;
    Ok(simulator)
}

fn keep_evidence(cluster: &Cluster, simulator: &Simulator, folder: &Path) -> anyhow::Result<()> {
    let log = |name: &str, flag: &str| {
        let pods = format!("-l=app.kubernetes.io/name={name}");
        output_of(&mut cluster.kubectl(&["logs", "-n", NAMESPACE, &pods, "--tail=-1", flag]))
    };
    for (file, name) in [("controller.log", CONTROLLER), ("responder.log", &format!("{CONTROLLER}-responder"))] {
        // Only a container that crashed has an earlier log.
        let earlier = log(name, "--previous=true").unwrap_or_default();
        fs::write(folder.join(file), earlier + &log(name, "--previous=false")?)?;
    }
    let calls = simulator.cloud.inspect("calls")?;
    let lines: Vec<_> = harness::json::items(&calls, "").iter().map(ToString::to_string).collect();
    Ok(fs::write(folder.join("cloud-calls.jsonl"), lines.join("\n") + "\n")?)
}
