//! Excerpts of the kinds that specs refer to. Every one in the cluster is cached, so they keep
//! only what is read.

use hawser_core::GATEWAY_GROUP;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

macro_rules! excerpt {
    ($kind:ident, $group:expr, $version:literal, $plural:literal, { $($field:ident: $type:ty),+ }) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $kind {
            metadata: ObjectMeta,
            $(pub $field: $type),+
        }

        hawser_core::impl_resource!($kind: NamespaceResourceScope, $group, $version, $plural);
    };
}

excerpt!(Service, "", "v1", "services", { spec: ServiceSpec, status: BalancedStatus });
excerpt!(Ingress, "networking.k8s.io", "v1", "ingresses", { status: BalancedStatus });
excerpt!(Gateway, GATEWAY_GROUP, "v1", "gateways", { spec: GatewaySpec, status: GatewayStatus });
excerpt!(DNSEndpoint, "externaldns.k8s.io", "v1alpha1", "dnsendpoints", { spec: serde_json::Value });

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    #[serde(rename = "type")]
    pub type_: String,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancedStatus {
    pub load_balancer: Entries,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entries {
    pub ingress: Vec<Entry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub hostname: String,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Port {
    pub port: u16,
    pub protocol: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GatewaySpec {
    pub listeners: Vec<Port>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GatewayStatus {
    pub addresses: Vec<Address>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Address {
    #[serde(rename = "type")]
    pub type_: String,
    pub value: String,
}
