//! Nodes and policies are cluster-wide, so no two tests share a cluster at once. They take turns.

use std::sync::{Arc, Mutex};

use harness::{
    Cluster,
    karpenter::{self, CLAIMS, NODES, POOLS},
    paths,
};
use serde_json::{Value, json};

use super::ZonalShift;
use crate::support::{Subject, text};

static SPARE: Mutex<Vec<Arc<Cluster>>> = Mutex::new(Vec::new());

pub fn start(karpenter_crds: &str) -> Arc<Cluster> {
    // Several API servers that start at once on a busy machine can all miss their deadline.
    static STARTING: Mutex<()> = Mutex::new(());
    let cluster = STARTING.lock().map(|_turn| Cluster::start(paths::tool)).unwrap().unwrap();
    cluster.install(ZonalShift::BINARY).unwrap();
    cluster.install_crds(karpenter_crds).unwrap();
    Arc::new(cluster)
}

pub fn borrow() -> Arc<Cluster> {
    let spare = SPARE.lock().unwrap().pop();
    spare.unwrap_or_else(|| start(karpenter::CRDS))
}

pub fn give_back(cluster: Arc<Cluster>) {
    for plural in ["zonalshiftpolicies", "zonalshifts", "zonalautoshifts"] {
        let collection = format!("/apis/{}/{plural}", ZonalShift::API_VERSION);
        for object in list(&cluster, &collection) {
            let path = format!("{collection}/{}", text(&object["metadata"]["name"]));
            cluster.api.patch(&path, &json!({ "metadata": { "finalizers": null } })).unwrap();
        }
        cluster.api.delete(&collection).unwrap();
    }
    for collection in [NODES, CLAIMS, POOLS, "/apis/coordination.k8s.io/v1/namespaces/default/leases"] {
        cluster.api.delete(collection).unwrap();
    }
    SPARE.lock().unwrap().push(cluster);
}

pub fn list(cluster: &Cluster, collection: &str) -> Vec<Value> {
    cluster.api.get(collection).unwrap().unwrap_or_default()["items"].as_array().cloned().unwrap_or_default()
}
