//! The controller sees every Ingress and Node, so each test has a cluster to itself.

use std::sync::Arc;

use harness::{Cluster, manifests, paths};

use crate::support::Pool;

pub const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
pub const NODES: &str = "/api/v1/nodes";
/// What a test may leave in a namespace.
const KINDS: [(&str, &str); 6] = [
    ("ConfigMap", "v1"),
    ("Ingress", "networking.k8s.io/v1"),
    ("Service", "v1"),
    ("Secret", "v1"),
    ("ResourceQuota", "v1"),
    ("EndpointSlice", "discovery.k8s.io/v1"),
];

static POOL: Pool = Pool::new();

pub fn take() -> Arc<Cluster> {
    POOL.take(|| Arc::new(Cluster::start(paths::tool).unwrap()))
}

pub fn give_back<'a>(cluster: &Arc<Cluster>, namespaces: impl Iterator<Item = &'a String>) {
    let contents = namespaces.flat_map(|namespace| KINDS.map(|(kind, _)| collection(kind, namespace)));
    POOL.give_back(Arc::clone(cluster), contents.chain([CLASSES, NODES].map(str::to_owned)));
}

pub fn collection(kind: &str, namespace: &str) -> String {
    let (_, api_version) = KINDS.into_iter().find(|(known, _)| *known == kind).unwrap();
    manifests::collection(api_version, kind, namespace)
}
