//! A Node.

use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const TO_BE_DELETED: &str = "ToBeDeletedByClusterAutoscaler";

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = v1::Node)]
#[serde(from = "v1::Node")]
pub struct Node {
    pub metadata: ObjectMeta,
    /// Where it takes traffic. None if it is excluded, is about to be removed, or has no such address.
    pub target: Option<Ipv4Addr>,
}

impl From<v1::Node> for Node {
    fn from(v1::Node { metadata, spec, status }: v1::Node) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        // A node that is merely not ready or cordoned stays: the health check knows better, and sooner.
        let is_leaving = metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(EXCLUDED))
            || spec.taints.iter().flatten().any(|taint| taint.key == TO_BE_DELETED)
            || status.conditions.iter().flatten().any(|state| state.type_ == "Terminating" && state.status == "True");
        let mut internal = status.addresses.iter().flatten().filter(|address| address.type_ == "InternalIP");
        let target = internal.find_map(|address| address.address.parse().ok()).filter(|_| !is_leaving);
        Self { metadata: super::slim(metadata), target }
    }
}

impl Node {
    pub fn routes_like(&self, other: &Self) -> bool {
        self.target == other.target
    }
}
