//! Clusters that serve one test at a time. The controller sees every Ingress and Node, so tests cannot share one.

use std::sync::{Arc, Mutex};

use harness::{Cluster, paths};
use serde_json::json;

use crate::support::text;

pub const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
pub const NODES: &str = "/api/v1/nodes";

static IDLE: Mutex<Vec<Arc<Cluster>>> = Mutex::new(Vec::new());

pub fn take() -> Arc<Cluster> {
    let idle = IDLE.lock().unwrap().pop();
    idle.unwrap_or_else(|| {
        let cluster = Cluster::start(paths::tool).unwrap();
        cluster.grant("alb-ingress-controller").unwrap();
        Arc::new(cluster)
    })
}

pub fn give_back<'a>(cluster: &Arc<Cluster>, namespaces: impl Iterator<Item = &'a String>) {
    let api = &cluster.api;
    for class in api.get(CLASSES).unwrap().unwrap()["items"].as_array().unwrap() {
        let path = format!("{CLASSES}/{}", text(&class["metadata"]["name"]));
        api.patch(&path, &json!({ "metadata": { "finalizers": null } })).unwrap();
    }
    let namespaced =
        namespaces.flat_map(|namespace| ["Ingress", "Service", "Secret"].map(|kind| collection(kind, namespace)));
    for collection in namespaced.chain([CLASSES, NODES].map(str::to_owned)) {
        api.delete(&collection).unwrap();
    }
    IDLE.lock().unwrap().push(Arc::clone(cluster));
}

pub fn collection(kind: &str, namespace: &str) -> String {
    match kind {
        "Ingress" => format!("/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses"),
        _ => format!("/api/v1/namespaces/{namespace}/{}s", kind.to_lowercase()),
    }
}
