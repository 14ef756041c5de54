//! A Service.

use k8s_openapi::{api::core::v1, apimachinery::pkg::util::intstr::IntOrString};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

/// On a NodePort Service of ours: the name of the Service that it was made for.
pub const ORIGINAL_LABEL: &str = "hawser.dev/node-ports-for";

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = v1::Service)]
#[serde(from = "v1::Service")]
pub struct Service {
    pub metadata: ObjectMeta,
    pub r#type: ServiceType,
    /// Its TCP ports.
    pub ports: Vec<ServicePort>,
    /// Where a node says whether it has a pod. Only a local Service of type `LoadBalancer` has one. Without
    /// it, the default check finds out too, since a node without a pod drops the connection.
    pub health_port: Option<u16>,
    /// Not a map, which would take several times the memory.
    pub selector: Box<[(String, String)]>,
    pub publishes_not_ready: bool,
    /// The value of [`ORIGINAL_LABEL`].
    pub original: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ServiceType {
    /// Headless ones too.
    ClusterIp,
    /// Or a `LoadBalancer` that gets node ports.
    NodePort,
    LoadBalancerWithoutNodePorts,
    ExternalName,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ServicePort {
    pub name: Option<String>,
    pub number: i32,
    pub target: IntOrString,
    pub on_node: Option<u16>,
    pub app_protocol: Option<Box<str>>,
}

impl From<v1::Service> for Service {
    fn from(v1::Service { mut metadata, spec, .. }: v1::Service) -> Self {
        let spec = spec.unwrap_or_default();
        let node_port = |port: Option<i32>| u16::try_from(port?).ok().filter(|port| *port != 0);
        let ports =
            spec.ports.into_iter().flatten().filter(|port| port.protocol.as_deref().is_none_or(|is| is == "TCP"));
        let ports = ports.map(|port| ServicePort {
            name: port.name.filter(|name| !name.is_empty()),
            number: port.port,
            target: port.target_port.unwrap_or(IntOrString::Int(port.port)),
            on_node: node_port(port.node_port),
            app_protocol: port.app_protocol.map(Into::into),
        });
        let original = metadata.labels.as_mut().and_then(|labels| labels.remove(ORIGINAL_LABEL));
        let owner_references = metadata.owner_references.take().filter(|_| original.is_some());
        Self {
            metadata: ObjectMeta { uid: metadata.uid.take(), owner_references, ..super::slim(metadata) },
            r#type: match (spec.type_.as_deref(), spec.allocate_load_balancer_node_ports) {
                (Some("LoadBalancer"), Some(false)) => ServiceType::LoadBalancerWithoutNodePorts,
                (Some("NodePort" | "LoadBalancer"), _) => ServiceType::NodePort,
                (Some("ExternalName"), _) => ServiceType::ExternalName,
                _ => ServiceType::ClusterIp,
            },
            ports: ports.collect(),
            health_port: node_port(spec.health_check_node_port),
            selector: spec.selector.into_iter().flatten().collect(),
            publishes_not_ready: spec.publish_not_ready_addresses == Some(true),
            original,
        }
    }
}

impl Service {
    pub fn port(&self, number: i32) -> Option<&ServicePort> {
        self.ports.iter().find(|port| port.number == number)
    }

    pub fn routes_like(&self, other: &Self) -> bool {
        (&self.metadata.annotations, self.r#type, &self.ports, self.health_port, &self.original)
            == (&other.metadata.annotations, other.r#type, &other.ports, other.health_port, &other.original)
            && self.selector.is_empty() == other.selector.is_empty()
    }
}
