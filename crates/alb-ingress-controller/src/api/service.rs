//! A Service.

use k8s_openapi::api::core::v1;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = v1::Service)]
#[serde(from = "v1::Service")]
pub struct Service {
    pub metadata: ObjectMeta,
    /// Its TCP ports. None unless its type gives it node ports.
    pub ports: Option<Vec<Port>>,
    /// Where a node says whether it has a pod. Only a local Service of type `LoadBalancer` has one. Without
    /// it, the default check finds out too, since a node without a pod drops the connection.
    pub health_port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Port {
    pub name: Option<String>,
    pub number: i32,
    pub on_node: Option<u16>,
}

impl From<v1::Service> for Service {
    fn from(v1::Service { metadata, spec, .. }: v1::Service) -> Self {
        let spec = spec.unwrap_or_default();
        let node_port = |port: Option<i32>| u16::try_from(port?).ok().filter(|port| *port != 0);
        let ports =
            spec.ports.into_iter().flatten().filter(|port| port.protocol.as_deref().is_none_or(|is| is == "TCP"));
        let ports = ports.map(|port| Port { name: port.name, number: port.port, on_node: node_port(port.node_port) });
        Self {
            metadata: super::slim(metadata),
            ports: matches!(spec.type_.as_deref(), Some("NodePort" | "LoadBalancer")).then(|| ports.collect()),
            health_port: node_port(spec.health_check_node_port),
        }
    }
}

impl Service {
    pub fn routes_like(&self, other: &Self) -> bool {
        (&self.metadata.annotations, &self.ports, self.health_port)
            == (&other.metadata.annotations, &other.ports, other.health_port)
    }
}
