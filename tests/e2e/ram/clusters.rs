//! Clusters with other CRDs than the one that most tests share.

use std::{
    fs,
    sync::{Arc, LazyLock},
};

use harness::{Cluster, paths};

use crate::support::upstream;

pub fn shared_crds() -> String {
    fs::read_to_string(paths::repository("deploy/shared-crds/ack.yaml")).unwrap()
}

/// A cluster whose only CRDs are these.
pub fn cluster_with(crds: &str) -> Arc<Cluster> {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install_crds(crds).unwrap();
    Arc::new(cluster)
}

/// With our CRDs, and those of the two kinds that ACK's controllers share.
pub fn with_shared_kinds() -> Arc<Cluster> {
    static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
        cluster_with(&format!("{}---\n{}", fs::read_to_string(paths::crds("ram-controller")).unwrap(), shared_crds()))
    });
    Arc::clone(&CLUSTER)
}

/// As ACK's chart leaves a cluster.
pub fn with_acks_crds() -> Arc<Cluster> {
    static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
        let files = fs::read_dir(upstream("ram/crds")).unwrap();
        let crds: Vec<String> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        cluster_with(&crds.join("\n---\n"))
    });
    CLUSTER.clone()
}
