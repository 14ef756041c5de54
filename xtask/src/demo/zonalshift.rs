//! A cluster leaves a zone, launches elsewhere, and is put back as it was.

use std::process::Command;

use anyhow::{Context, ensure};
use harness::{
    Controller, Launch,
    karpenter::{self, Karpenter, NODES, POOLS},
    paths, wait,
};
use serde_json::{Value, json};

use crate::{
    stack::Stack,
    transcript::{say, show},
};

const ACCOUNT: &str = "111122223333";
const CLUSTER: &str = "arn:aws:eks:us-east-1:111122223333:cluster/shop";
const POLICY: &str = "/apis/zonalshift.hawser.dev/v1alpha1/zonalshiftpolicies/shop";
const OF_THE_POOL: &str = "karpenter.sh/nodepool=general";

pub fn tell(stack: &Stack) -> anyhow::Result<()> {
    let Stack { cluster, cloud, .. } = stack;
    let examples = paths::repository("deploy/examples/zonalshift");
    let controller = |arguments: &[&str]| -> anyhow::Result<Command> {
        let mut command = Launch { binary: "zonalshift-controller", cluster, cloud, account: ACCOUNT }.command()?;
        command.args(arguments);
        Ok(command)
    };
    let kubectl = |arguments: &[&str]| show(cluster.kubectl(arguments).current_dir(&examples), 0);
    let until = |what: &str, holds: fn(&Value) -> bool| {
        let status = || Ok(cluster.api.get(POLICY)?.and_then(|policy| policy.get("status").cloned()).filter(holds));
        wait::until(&format!("the policy to be {what}"), status).map(drop)
    };
    let nodes = r"custom-columns=NAME:.metadata.name,ZONE:.metadata.labels.topology\.kubernetes\.io/zone,HELD:.metadata.annotations.karpenter\.sh/do-not-disrupt,TAINTS:.spec.taints[*].key";
    let pools = "custom-columns=NAME:.metadata.name,NOT-IN:.spec.template.spec.requirements[*].values,BUDGETS:.spec.disruption.budgets[*].nodes";
    let show_cluster = || {
        kubectl(&["get", "nodes", "-l", OF_THE_POOL, "-o", nodes])?;
        kubectl(&["get", "nodepools", "-o", pools])
    };

    cloud.steer("aws/managed-resources", &json!({ "arn": CLUSTER }))?;
    cluster.install_crds(karpenter::CRDS)?;
    cluster.api.create(POOLS, &karpenter::pool("general", &json!([])))?;
    let karpenter = Karpenter::start(&cluster.api);
    let launch = || karpenter.launch("general")?.context("the pool can't launch");
    let first: Vec<String> = (0..6).map(|_| launch()).collect::<Result<_, _>>()?;
    let before = snapshot(stack, &first)?;
    let _controller = Controller::start(&mut controller(&["--release-delay=2s"])?)?;

    say(
        "A stand-in for Karpenter has launched two nodes in each of three zones. A policy follows the cluster's shifts.",
    );
    kubectl(&["apply", "-f", "policy.yaml"])?;
    until("idle", |status| status["phase"] == "Idle")?;
    say("Before any outage, rehearse one.");
    show(&mut controller(&["plan", "--away-from", "us-east-1a"])?, 2)?;

    say("Now start a real shift.");
    kubectl(&["apply", "-f", "shift.yaml"])?;
    until("enforced", |status| {
        status["conditions"].as_array().is_some_and(|all| all.iter().any(|one| one["reason"] == "Enforced"))
    })?;
    kubectl(&["get", "zonalshifts,zonalshiftpolicies"])?;

    let launched = [launch()?, launch()?, launch()?];
    say(&format!("Three more nodes are needed. One would have gone to us-east-1a; they are {}.", launched.join(", ")));
    ensure!(!launched.iter().any(|name| name.starts_with('a')), "a node was launched into the zone");
    show_cluster()?;
    let drifted = karpenter.drifted()?;
    ensure!(drifted == ["a1", "a2"], "Karpenter should call the zone's nodes drifted, not {drifted:?}");
    say("Karpenter now calls a1 and a2 drifted, but the budget and the holds keep it from replacing them.");

    say("Deleting the ZonalShift cancels it. The holds go only once the drift has cleared.");
    kubectl(&["delete", "-f", "shift.yaml", "--timeout=60s"])?;
    until("idle again", |status| status["phase"] == "Idle")?;
    show_cluster()?;
    ensure!(karpenter.disrupted()?.is_empty(), "Karpenter removed a node");
    ensure!(snapshot(stack, &first)? == before, "the pool or its nodes are not as they were");

    say(&format!("The pool and its six nodes are exactly as they were, and the next launch is {}.", launch()?));
    let columns = "custom-columns=REASON:.reason,MESSAGE:.message";
    let of_policy = "involvedObject.kind=ZonalShiftPolicy";
    kubectl(&["get", "events", "--field-selector", of_policy, "--sort-by=.eventTime", "-o", columns])?;
    kubectl(&["delete", "-f", "policy.yaml", "--timeout=60s"]).map(drop)
}

/// The specs, labels and annotations of the pool and of these nodes.
fn snapshot(stack: &Stack, nodes: &[String]) -> anyhow::Result<Vec<[Option<Value>; 3]>> {
    let paths = nodes.iter().map(|name| format!("{NODES}/{name}")).chain([format!("{POOLS}/general")]);
    let read = |path: String| {
        let object = stack.cluster.api.get(&path)?.with_context(|| format!("{path} is gone"))?;
        Ok(["/spec", "/metadata/labels", "/metadata/annotations"].map(|part| object.pointer(part).cloned()))
    };
    paths.map(read).collect()
}
