//! Makes a cluster ready for a run, whether it is new or an earlier run has used it.

use anyhow::Context;
use harness::{NAMESPACE, json::items, output_of, wait};
use serde_json::json;

use super::{CLASS, CONTROLLER, pod, suite::Suite};
use crate::pods::{
    archive::Image,
    cluster::{Cluster, TIMEOUT},
    simulator,
};

const CONTROLLER_NAME: &str = "hawser.dev/stackit-alb";

pub fn set(cluster: &Cluster, suite: &Suite) -> anyhow::Result<()> {
    let is_new = cluster.quietly(&["get", "namespace", pod::NAMESPACE, "--ignore-not-found", "-o=name"])?.is_empty();
    if is_new {
        cluster.prepare()?;
        cluster.create_namespace(pod::NAMESPACE)?;
    }
    output_of(cluster.kubectl(&["apply", "--server-side", "-f"]).arg(suite.crds()))?;
    cluster.quietly(&["wait", "crds", "--all", "--for=condition=Established", TIMEOUT])?;
    if !is_new {
        undo_last_run(cluster)?;
    }
    simulator::add_loopback_node(cluster)?;
    // The echo server also stands in for CoreDNS, whose pod must be ready but which only tests of UDP call.
    for reference in suite.images()? {
        let (repository, tag) = reference.rsplit_once(':').with_context(|| format!("{reference} has no tag"))?;
        let echo = Image::new("echo-basic", suite.echo_server());
        cluster.load(&Image { repository: repository.to_owned(), tag: Some(tag), ..echo })?;
    }
    Ok(())
}

pub fn create_class(cluster: &Cluster) -> anyhow::Result<()> {
    cluster.apply(&json!({
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "GatewayClass",
        "metadata": { "name": CLASS },
        "spec": { "controllerName": CONTROLLER_NAME },
    }))
}

/// Removes all that the last controller wrote, so that no test passes on its work. The suite's backends stay, since
/// they are slow to start.
fn undo_last_run(cluster: &Cluster) -> anyhow::Result<()> {
    pod::remove(cluster)?;
    output_of(&mut cluster.helm(&["uninstall", "-n", NAMESPACE, CONTROLLER, "--ignore-not-found"]))?;
    cluster.quietly(&["delete", "-n", NAMESPACE, "pods,leases", "--all", TIMEOUT])?;
    cluster.quietly(&["delete", "-n", simulator::NAMESPACE, "pods", "--all", TIMEOUT])?;

    let objects = cluster.get(&["gateway-api", "--all-namespaces"])?;
    if !items(&objects, "/items").is_empty() {
        // Their cloud is gone, so the finalizers guard nothing.
        let release = ["patch", "--type=merge", r#"--patch={"metadata":{"finalizers":null}}"#];
        for verb in [&release[..], &["delete", "--ignore-not-found", "--wait=false"]] {
            output_of(cluster.kubectl(verb).args(["-f", "-"]).stdin(cluster.input(&objects.to_string())?))?;
        }
    }
    cluster.quietly(&["delete", "services", "--all-namespaces", "-l", "hawser.dev/node-ports-for", TIMEOUT])?;
    let ending = ["get", "namespaces", "--field-selector=status.phase=Terminating", "-o=name"];
    wait::until("the last run's namespaces to go", || Ok(cluster.quietly(&ending)?.is_empty().then_some(())))
}
