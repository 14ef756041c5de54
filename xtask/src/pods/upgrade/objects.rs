//! An object of every kind that the first charts served, mostly from the earlier commit's own examples.

use std::collections::BTreeMap;

use anyhow::ensure;
use harness::{
    json::{at, items, text},
    manifests,
    pki::Authority,
};
use serde_json::{Value, json};

use crate::{
    pods::{
        TENANT,
        archive::Image,
        build::Build,
        cluster::{Cluster, TIMEOUT},
        simulator::{self, Simulator},
    },
    transcript::show,
};

/// The example's class and host.
pub const CLASS: &str = "edge";
pub const HOST: &str = "shop.example.test";
/// A second class. Beside a route that works, it has `/stock`, which leads to a `ClusterIP` Service.
pub const MIXED_CLASS: &str = "mixed";

/// Those that have the condition `Ready`.
const KINDS: &str = "resourceshareaccepters,fieldexports,resourceshares,permissions,globalaccelerators,\
                     zonalshiftpolicies,zonalautoshifts,zonalshifts";
const EXAMPLES: [&str; 7] = [
    "ram/share.yaml",
    "ram/permission.yaml",
    "ram/export.yaml",
    "aga/accelerator.yaml",
    "zonalshift/policy.yaml",
    "zonalshift/autoshift.yaml",
    "alb/shop.yaml",
];

/// Returns once all are ready.
pub fn create(cluster: &Cluster, simulator: &Simulator, earlier: &Build, authority: &Authority) -> anyhow::Result<()> {
    // The example's permission is for prefix lists, and the first RAM controller never settles on a sparse listing.
    let settings = json!({ "typesWithoutCustomPermissions": [], "describesAttachedPermissions": true });
    simulator.cloud.steer("settings", &settings)?;
    // Another resource than the policy's, which would have to move the cluster out of its only zone.
    let shift = earlier.examples(&["zonalshift/shift.yaml"])?.replace("cluster/shop", "cluster/other");
    let shifted = text(&serde_saphyr::from_str(&shift)?, "/spec/resourceArn").to_owned();
    simulator.cloud.steer("aws/managed-resources", &json!({ "arn": shifted }))?;

    let mut documents = vec![earlier.examples(&EXAMPLES)?, shift];
    documents.extend(backends(cluster, authority)?.iter().map(ToString::to_string));
    apply(cluster, &documents.join("\n---\n"))?;
    let wait = |kinds, condition| {
        show(&mut cluster.kubectl(&["wait", "-n", TENANT, kinds, "--all", condition, TIMEOUT]), 0).map(drop)
    };
    wait("deployments", "--for=condition=Available")?;
    wait("resourceshares", "--for=condition=Ready")?;
    accept_share(cluster)?;
    wait(KINDS, "--for=condition=Ready")?;

    // Last, because a health check that reaches a node port before its pod is ready leaves an entry in the kernel's
    // connection table. For two minutes, that entry refuses any request that has the same source port.
    let classes = [earlier.examples(&["alb/class.yaml"])?, manifests::class(MIXED_CLASS, &[]).to_string()];
    apply(cluster, &classes.join("\n---\n"))?;
    wait("ingresses", "--for=jsonpath={.status.loadBalancer.ingress}")
}

fn apply(cluster: &Cluster, documents: &str) -> anyhow::Result<()> {
    show(cluster.kubectl(&["apply", "-n", TENANT, "-f", "-"]).stdin(cluster.input(documents)?), 0).map(drop)
}

/// What the example's Ingress needs, and the second class's Ingress.
fn backends(cluster: &Cluster, authority: &Authority) -> anyhow::Result<Vec<Value>> {
    simulator::add_loopback_node(cluster)?;
    let image = format!("localhost/cloudsim:{}", cluster.load(&Image::of("cloudsim")?)?);
    let deployment = |name: &str| {
        let container = json!({
            "name": name,
            "image": image,
            "args": [format!("--echo={name}"), "--listen=0.0.0.0:8080"],
            "ports": [{ "name": "web", "containerPort": 8080 }],
            "readinessProbe": { "tcpSocket": { "port": "web" }, "periodSeconds": 1 },
        });
        let pod = json!({ "terminationGracePeriodSeconds": 0, "containers": [container] });
        let labels = json!({ "app": name });
        let template = json!({ "metadata": { "labels": labels }, "spec": pod });
        let spec = json!({ "selector": { "matchLabels": labels }, "template": template });
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name }, "spec": spec })
    };
    let routes = [format!("{HOST} / storefront"), format!("{HOST} /stock stock")];
    let mut ingress = manifests::ingress(&format!("{TENANT}/{MIXED_CLASS}"), &routes.each_ref().map(String::as_str));
    json_patch::merge(&mut ingress, &json!({ "spec": { "ingressClassName": MIXED_CLASS } }));
    let others = [
        manifests::secret(&format!("{TENANT}/shop-tls"), &authority.issue(&[HOST])?),
        manifests::cluster_ip(&format!("{TENANT}/stock")),
        ingress,
    ];
    Ok(["storefront", "orders", "stock"].map(deployment).into_iter().chain(others).collect())
}

/// The selector lets the one controller act as the receiver too.
fn accept_share(cluster: &Cluster) -> anyhow::Result<()> {
    let share = cluster.get(&["-n", TENANT, "resourceshare/office-ranges"])?;
    let accepters = json!({ "group": "ram.services.k8s.aws", "version": "v1alpha1", "kind": "ResourceShareAccepter" });
    let role = format!("arn:aws:iam::{}:role/receiver", text(&share, "/spec/principals/0"));
    let selector = json!({
        "apiVersion": "services.k8s.aws/v1alpha1",
        "kind": "IAMRoleSelector",
        "metadata": { "name": "receiver" },
        "spec": { "arn": role, "resourceTypeSelector": [accepters] },
    });
    let accepter = json!({
        "apiVersion": "ram.services.k8s.aws/v1alpha1",
        "kind": "ResourceShareAccepter",
        "metadata": { "name": "office-ranges" },
        "spec": { "shareARN": text(&share, "/status/ackResourceMetadata/arn") },
    });
    [selector, accepter].iter().try_for_each(|object| apply(cluster, &object.to_string()))
}

/// For each object, something that changes if it is unready for a moment: since when it is ready, or its address.
pub fn readiness(cluster: &Cluster) -> anyhow::Result<BTreeMap<String, String>> {
    let objects = cluster.get(&["-n", TENANT, &format!("{KINDS},ingresses")])?;
    let entry = |object: &Value| {
        let name = format!("{}/{}", text(object, "/kind"), text(object, "/metadata/name"));
        let is_ready = |condition: &&Value| (text(condition, "/type"), text(condition, "/status")) == ("Ready", "True");
        let mark = match items(object, "/status/conditions").iter().find(is_ready) {
            Some(ready) => text(ready, "/lastTransitionTime"),
            None => text(object, "/status/loadBalancer/ingress/0/ip"),
        };
        ensure!(!mark.is_empty(), "{name} is not ready: {}", at(object, "/status"));
        Ok((name, mark.to_owned()))
    };
    items(&objects, "/items").iter().map(entry).collect()
}

pub fn delete(cluster: &Cluster) -> anyhow::Result<()> {
    // The accepter needs its share and its selector until it has gone.
    for kinds in ["resourceshareaccepters", KINDS, "ingresses,iamroleselectors"] {
        show(&mut cluster.kubectl(&["delete", "-n", TENANT, kinds, "--all", TIMEOUT]), 0)?;
    }
    show(&mut cluster.kubectl(&["delete", "ingressclasses", CLASS, MIXED_CLASS, TIMEOUT]), 0)?;
    cluster.quietly(&["delete", "node", simulator::LOOPBACK_NODE]).map(drop)
}
