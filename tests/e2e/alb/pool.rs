//! The controller sees every Ingress and Node, so each test has a cluster to itself.

use std::sync::Arc;

use harness::{Cluster, gateway, manifests, paths};

use crate::support::{Pool, items};

pub const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
pub const GATEWAY_CLASSES: &str = "/apis/gateway.networking.k8s.io/v1/gatewayclasses";
pub const NODES: &str = "/api/v1/nodes";
/// What a test may leave in a namespace.
const KINDS: [(&str, &str); 10] = [
    ("ConfigMap", "v1"),
    ("Ingress", "networking.k8s.io/v1"),
    ("Service", "v1"),
    ("Secret", "v1"),
    ("ResourceQuota", "v1"),
    ("EndpointSlice", "discovery.k8s.io/v1"),
    ("Gateway", gateway::API),
    ("ListenerSet", gateway::API),
    ("HTTPRoute", gateway::API),
    ("ReferenceGrant", gateway::API),
];

static POOL: Pool = Pool::new();

pub fn take() -> Arc<Cluster> {
    POOL.take(|| Arc::new(Cluster::start(paths::tool).unwrap()))
}

pub fn give_back<'a>(cluster: &Arc<Cluster>, namespaces: impl Iterator<Item = &'a String>) {
    let contents = namespaces.flat_map(|namespace| KINDS.map(|(kind, _)| collection(kind, namespace)));
    let collections = contents.chain([CLASSES, GATEWAY_CLASSES, NODES].map(str::to_owned));
    POOL.give_back(Arc::clone(cluster), collections.filter(|collection| !items(cluster, collection).is_empty()));
}

pub fn collection(kind: &str, namespace: &str) -> String {
    let (_, api_version) = KINDS.into_iter().find(|(known, _)| *known == kind).unwrap();
    manifests::collection(api_version, kind, namespace)
}
