use hawser_core::conditions::CommonStatus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller last saw.
#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GlobalAcceleratorStatus {
    /// The accelerator's ARN.
    #[serde(rename = "acceleratorARN", skip_serializing_if = "Option::is_none")]
    pub accelerator_arn: Option<String>,
    /// The name that resolves to the IPv4 addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns_name: Option<String>,
    /// The name that resolves to all four addresses of a dual-stack accelerator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dual_stack_dns_name: Option<String>,
    /// The static addresses, by family.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ip_sets: Vec<IpSet>,
    /// IN_PROGRESS, DEPLOYED or DELETING.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Each endpoint in the spec, and what has become of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<EndpointStatus>,
    /// Each delegated region, and the groups that are there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegations: Vec<DelegationStatus>,
    #[serde(flatten)]
    pub common: CommonStatus,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IpSet {
    /// IPv4 or IPv6.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_address_family: Option<String>,
    /// The addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ip_addresses: Vec<String>,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
pub struct EndpointStatus {
    /// The listener's protocol and ports, such as "TCP 80,443". Absent while they can't be discovered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listener: Option<String>,
    /// The group's region.
    pub region: String,
    /// What the spec names, such as "Service web/shop".
    pub target: String,
    /// Resolved, Pending, Provisioning, NotFound, NotGranted, NoLoadBalancer or TooManyMatches.
    pub resolution: String,
    /// Why it is not resolved, and the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Its id in AWS.
    #[serde(rename = "endpointID", skip_serializing_if = "Option::is_none")]
    pub endpoint_id: Option<String>,
    /// The weight that AWS reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<i32>,
    /// INITIAL, HEALTHY or UNHEALTHY. Absent while it is not in the group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<String>,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
pub struct DelegationStatus {
    /// The region.
    pub region: String,
    /// The cluster that it is delegated to.
    pub cluster: String,
    /// The namespace in that cluster.
    pub namespace: String,
    /// Absent until the guest has joined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<DelegatedGroup>,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DelegatedGroup {
    /// The listener's protocol and ports.
    pub listener: String,
    /// The dial that AWS reports.
    pub traffic_dial_percentage: i64,
    /// How many of its endpoints have a weight.
    pub endpoints: i64,
    /// How many of those are healthy.
    pub healthy_endpoints: i64,
}
