//! `plan --away-from` in a large cluster. Each Deployment has ten pods, and a spread constraint that leaves some Pending.

use anyhow::ensure;
use bench::{Controller::Zonalshift, Options};
use harness::karpenter::NODES;
use serde_json::{Value, json};

use crate::{
    figure::{Figure, Unit, show},
    load, objects,
    running::Running,
    test_run::TestRun,
};

pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let (test, count) = (TestRun::new(options, &[Zonalshift])?, 50_000 / usize::from(options.shrink));
    let nodes = (count / 50).max(3);
    load::create(&test.cluster.api, NODES, nodes, |index| objects::node(index, 1))?;
    load::create(&test.cluster.api, "/api/v1/namespaces/default/pods", count, |index| pod(index, nodes))?;

    let process = Running::start(test.command(Zonalshift, &[])?.args(["plan", "--away-from=us-east-1a"]))?;
    let (started, (peak, output)) = (process.started, process.until_ended());
    ensure!(output.contains("will be Pending"), "the rehearsal found nothing: {output}");
    let name = format!("A rehearsal among {count} pods and {nodes} nodes: peak");
    figures.push(
        Figure::at_most(name, peak, 64.0, Unit::Mebibytes).noting(format_args!("in {}", show(started.elapsed()))),
    );
    Ok(())
}

fn pod(index: usize, nodes: usize) -> Value {
    let app = format!("app-{}", index / 10);
    let labels =
        json!({ "app.kubernetes.io/name": app, "app.kubernetes.io/part-of": "shop", "pod-template-hash": "5d8f7c" });
    let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{app}-5d8f7c"), "uid": app, "controller": true });
    let env: Vec<Value> =
        (0..20).map(|nth| json!({ "name": format!("SETTING_{nth}"), "value": format!("{index:040x}") })).collect();
    let container = json!({ "name": "main", "image": "none", "env": env, "resources": { "requests": { "cpu": "100m", "memory": "128Mi" } } });
    let spread = json!({
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": { "matchLabels": { "app.kubernetes.io/name": app } },
    });
    json!({
        "metadata": { "name": format!("{app}-{index}"), "labels": labels, "ownerReferences": [owner] },
        "spec": { "nodeName": objects::node_name(index % nodes), "containers": [container], "topologySpreadConstraints": [spread] },
    })
}
