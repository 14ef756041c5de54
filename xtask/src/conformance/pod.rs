//! The suite in a pod. It shares the simulator's network, since load balancers listen only on loopback there.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::Stdio,
};

use anyhow::Context;
use harness::{
    json::{at, text},
    wait,
};
use serde_json::json;

use super::{CLASS, CONTROLLER, outcome::Outcome, suite::Suite};
use crate::pods::{
    archive::Image,
    cluster::{Cluster, TIMEOUT},
    simulator,
};

pub const NAMESPACE: &str = "hawser-conformance";
const NAME: &str = "suite";

/// STACKIT's API has no action on headers, and no weights.
const RULED_OUT: &str = "HTTPRouteRequestHeaderModifier,HTTPRouteWeight";
/// In the simulator, every address exists but those in 192.0.2.0/24.
const ADDRESSES: [&str; 2] = ["--usable-address=203.0.113.10", "--unusable-address=192.0.2.10"];

pub fn run(cluster: &Cluster, suite: &Suite, tests: &[String], log: &Path) -> anyhow::Result<Outcome> {
    start(cluster, suite, tests)?;
    let outcome = follow(cluster, log);
    outcome.and_then(|outcome| remove(cluster).map(|()| outcome)).inspect_err(|_| drop(remove(cluster)))
}

pub fn remove(cluster: &Cluster) -> anyhow::Result<()> {
    cluster.quietly(&["delete", "-n", NAMESPACE, "pod", NAME, "--ignore-not-found", TIMEOUT]).map(drop)
}

fn start(cluster: &Cluster, suite: &Suite, tests: &[String]) -> anyhow::Result<()> {
    cluster.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": { "name": NAMESPACE },
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin" },
        "subjects": [{ "kind": "ServiceAccount", "namespace": NAMESPACE, "name": "default" }],
    }))?;
    let image = format!("localhost/conformance:{}", cluster.load(&Image::new("conformance", suite.binary()))?);
    let cloudsim = cluster.get(&["-n", simulator::NAMESPACE, "pod/cloudsim"])?;
    cluster.apply(&json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "namespace": NAMESPACE, "name": NAME },
        "spec": {
            "nodeName": text(&cloudsim, "/spec/nodeName"),
            "hostNetwork": true,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "containers": [{ "name": NAME, "image": image, "args": arguments(tests) }],
        },
    }))?;
    wait::until("the suite to start", || {
        let pod = cluster.get(&["-n", NAMESPACE, "pod", NAME])?;
        Ok((text(&pod, "/status/phase") != "Pending").then_some(()))
    })
}

fn arguments(tests: &[String]) -> Vec<String> {
    let fixed = ["--test.v", "--conformance-profiles=GATEWAY-HTTP", "--cleanup-base-resources=false"];
    let mut arguments: Vec<_> = fixed.into_iter().chain(ADDRESSES).map(str::to_owned).collect();
    arguments.extend([format!("--gateway-class={CLASS}"), format!("--cloudsim=http://127.0.0.1:{}", simulator::PORT)]);
    if !tests.is_empty() {
        return [&arguments, tests].concat();
    }
    let url = env::var("HAWSER_SOURCE_URL").ok().filter(|url| !url.is_empty());
    arguments.extend([
        format!("--skip-tests={RULED_OUT}"),
        // The report is read from the output, which outlasts the container's files.
        "--report-output=/dev/null".to_owned(),
        "--mode=cloudsim".to_owned(),
        "--organization=Hawser".to_owned(),
        format!("--project={CONTROLLER}"),
        format!("--version={}", env!("CARGO_PKG_VERSION")),
        format!("--url={}", url.as_deref().unwrap_or("unpublished")),
        "--contact=the repository's issue tracker".to_owned(),
    ]);
    arguments
}

fn follow(cluster: &Cluster, log: &Path) -> anyhow::Result<Outcome> {
    let (mut file, mut outcome) = (File::create(log)?, Outcome::default());
    let mut kubectl = cluster.kubectl(&["logs", "-n", NAMESPACE, NAME, "--follow"]).stdout(Stdio::piped()).spawn()?;
    for line in BufReader::new(kubectl.stdout.take().context("kubectl has no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        writeln!(file, "{line}")?;
        outcome.read(line);
    }
    kubectl.wait()?;
    let exit_code = wait::until("the suite to end", || {
        let pod = cluster.get(&["-n", NAMESPACE, "pod", NAME])?;
        Ok(at(&pod, "/status/containerStatuses/0/state/terminated/exitCode").as_i64())
    })?;
    outcome.has_succeeded = exit_code == 0;
    Ok(outcome)
}
