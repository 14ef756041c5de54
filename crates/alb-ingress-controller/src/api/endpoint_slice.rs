//! An `EndpointSlice` that does not come from a selector.

use k8s_openapi::api::discovery::v1::{self, Endpoint, EndpointPort};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
pub const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
pub const SLICE_MANAGER: &str = "alb-ingress-controller.hawser.dev";
/// Leaves out the slices that Kubernetes makes from selectors, which are nearly all of them.
pub const SLICE_SELECTOR: &str = "endpointslice.kubernetes.io/managed-by!=endpointslice-controller.k8s.io";

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = v1::EndpointSlice)]
#[serde(from = "v1::EndpointSlice")]
pub struct EndpointSlice {
    pub metadata: ObjectMeta,
    pub service: Option<String>,
    /// It is one of our copies.
    pub is_ours: bool,
    pub is_ipv4: bool,
    pub endpoints: Vec<Endpoint>,
    pub ports: Vec<EndpointPort>,
}

impl From<v1::EndpointSlice> for EndpointSlice {
    fn from(v1::EndpointSlice { mut metadata, address_type, endpoints, ports }: v1::EndpointSlice) -> Self {
        let mut labels = metadata.labels.take().unwrap_or_default();
        Self {
            metadata: ObjectMeta { owner_references: metadata.owner_references.take(), ..super::slim(metadata) },
            service: labels.remove(SERVICE_NAME),
            is_ours: labels.get(MANAGED_BY).is_some_and(|manager| manager == SLICE_MANAGER),
            is_ipv4: address_type == "IPv4",
            endpoints,
            ports: ports.unwrap_or_default(),
        }
    }
}
