use hawser_core::conditions::CommonStatus;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EndpointSpec, EndpointStatus, GroupSpec, HealthCheck, MAX_ITEMS, PortOverride, Protocol, spec::whole};

/// Which group it is, and what it should be. Endpoints that are not named here are removed.
#[derive(Clone, Debug, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "aga.hawser.dev",
    version = "v1alpha1",
    kind = "EndpointGroupBinding",
    shortname = "egb",
    namespaced,
    doc = "One region's endpoint group, in an accelerator whose owner has delegated that region to this namespace.",
    status = "BindingStatus",
    printcolumn = r#"{"name":"Region","type":"string","jsonPath":".status.region"}"#,
    printcolumn = r#"{"name":"Dial","type":"integer","jsonPath":".status.trafficDialPercentage"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Healthy","type":"string","jsonPath":".status.conditions[?(@.type=='Healthy')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"DNS-Name","type":"string","jsonPath":".status.dnsName"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='Ready')].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("self.acceleratorARN == oldSelf.acceleratorARN && self.listener == oldSelf.listener && has(self.region) == has(oldSelf.region) && (!has(self.region) || self.region == oldSelf.region)")
    .message("acceleratorARN, listener and region cannot be changed; create another binding, and then delete this one"))]
#[serde(rename_all = "camelCase")]
pub struct EndpointGroupBindingSpec {
    /// The accelerator's ARN. It cannot be changed.
    #[serde(rename = "acceleratorARN")]
    #[schemars(length(max = 255))]
    pub accelerator_arn: String,
    pub listener: ListenerRef,
    /// If omitted or empty, the cluster's region. It cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub region: Option<String>,
    /// How much of the traffic that would go to this region does. The rest goes to the other groups.
    #[serde(default = "whole::<100>")]
    #[schemars(with = "i32", range(min = 0, max = 100))]
    pub traffic_dial_percentage: u8,
    /// Listener ports whose traffic goes to another port of the endpoints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub port_overrides: Vec<PortOverride>,
    /// Where the traffic goes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub endpoints: Vec<EndpointSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_check: Option<HealthCheck>,
}

impl EndpointGroupBindingSpec {
    pub fn group(&self) -> GroupSpec {
        let Self { region, traffic_dial_percentage, port_overrides, endpoints, health_check, .. } = self.clone();
        GroupSpec { region, traffic_dial_percentage, port_overrides, endpoints, health_check }
    }
}

/// The listener. The group gets the traffic of all its ports. It cannot be changed.
#[derive(Clone, Copy, Debug, JsonSchema, Serialize, Deserialize)]
pub struct ListenerRef {
    /// Its protocol.
    pub protocol: Protocol,
    /// Any one of its ports.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub port: u16,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BindingStatus {
    /// The group's ARN.
    #[serde(rename = "endpointGroupARN", skip_serializing_if = "Option::is_none")]
    pub endpoint_group_arn: Option<String>,
    /// The group's region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The dial that AWS reports. It is 0 while the region is drained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic_dial_percentage: Option<i64>,
    /// The accelerator's name that resolves to its IPv4 addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns_name: Option<String>,
    /// The name that resolves to all four addresses of a dual-stack accelerator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dual_stack_dns_name: Option<String>,
    /// Each endpoint in the spec, and what has become of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<EndpointStatus>,
    #[serde(flatten)]
    pub common: CommonStatus,
}
