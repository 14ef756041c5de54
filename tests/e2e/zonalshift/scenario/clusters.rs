//! Nodes and policies are cluster-wide, so no two tests share a cluster at once. They take turns.

use std::sync::Arc;

use harness::{
    Cluster,
    karpenter::{self, CLAIMS, NODES, POOLS},
    paths,
};

use super::ZonalShift;
use crate::support::{ControllerUnderTest, Pool};

static POOL: Pool = Pool::new();

pub fn start(karpenter_crds: &str) -> Arc<Cluster> {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install(ZonalShift::BINARY).unwrap();
    cluster.install_crds(karpenter_crds).unwrap();
    Arc::new(cluster)
}

pub fn borrow() -> Arc<Cluster> {
    POOL.take(|| start(karpenter::CRDS))
}

pub fn give_back(cluster: Arc<Cluster>) {
    let own = ["zonalshiftpolicies", "zonalshifts", "zonalautoshifts"]
        .map(|plural| format!("/apis/{}/{plural}", ZonalShift::API_VERSION));
    let others = [NODES, CLAIMS, POOLS, "/apis/coordination.k8s.io/v1/namespaces/hawser/leases"].map(str::to_owned);
    POOL.give_back(cluster, own.into_iter().chain(others));
}
