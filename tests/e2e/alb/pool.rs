//! The controller sees every Ingress and Node, so each test has a cluster to itself.

use std::sync::Arc;

use harness::{Cluster, paths};

use crate::support::Pool;

pub const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
pub const NODES: &str = "/api/v1/nodes";

static POOL: Pool = Pool::new();

pub fn take() -> Arc<Cluster> {
    POOL.take(|| Arc::new(Cluster::start(paths::tool).unwrap()))
}

pub fn give_back<'a>(cluster: &Arc<Cluster>, namespaces: impl Iterator<Item = &'a String>) {
    let contents =
        namespaces.flat_map(|namespace| ["Ingress", "Service", "Secret"].map(|kind| collection(kind, namespace)));
    POOL.give_back(Arc::clone(cluster), contents.chain([CLASSES, NODES].map(str::to_owned)));
}

pub fn collection(kind: &str, namespace: &str) -> String {
    match kind {
        "Ingress" => format!("/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses"),
        _ => format!("/api/v1/namespaces/{namespace}/{}s", kind.to_lowercase()),
    }
}
