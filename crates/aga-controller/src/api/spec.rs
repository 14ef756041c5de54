use std::collections::BTreeMap;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::GlobalAcceleratorStatus;

/// The longest list that is read. It is ten times AWS's quotas, some of which can be raised.
pub const MAX_ITEMS: usize = 100;

/// What the accelerator should be. Listeners, groups and endpoints that are not named here are removed.
#[derive(Clone, Debug, Default, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "aga.k8s.aws",
    version = "v1beta1",
    kind = "GlobalAccelerator",
    shortname = "aga",
    namespaced,
    doc = "An accelerator in AWS Global Accelerator: static addresses in front of load balancers.",
    status = "GlobalAcceleratorStatus",
    printcolumn = r#"{"name":"Accelerator-Name","type":"string","jsonPath":".spec.name"}"#,
    printcolumn = r#"{"name":"DNS-Name","type":"string","jsonPath":".status.dnsName"}"#,
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.ipAddressType"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.status"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Healthy","type":"string","jsonPath":".status.conditions[?(@.type=='Healthy')].status"}"#,
    printcolumn = r#"{"name":"ARN","type":"string","priority":1,"jsonPath":".status.acceleratorARN"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='Ready')].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct GlobalAcceleratorSpec {
    /// The name in AWS. If omitted, it is made from the cluster, the namespace and the object's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64), regex(pattern = "^[a-zA-Z0-9._-]{1,64}$"))]
    pub name: Option<String>,
    /// If false, the accelerator keeps its addresses and takes no traffic. If omitted, it is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// DUAL_STACK adds two IPv6 addresses, and needs every endpoint to be dual-stack. It changes in place.
    #[serde(default)]
    pub ip_address_type: AddressType,
    /// One or two IPv4 addresses from a range that you brought to AWS. If it was created with one, they change in place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 2))]
    pub ip_addresses: Vec<String>,
    /// The accelerator's tags.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// The ports that clients connect to, and where their traffic goes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub listeners: Vec<ListenerSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow_logs: Option<FlowLogs>,
    /// The regions whose endpoint groups are managed by EndpointGroupBindings, usually in other clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub delegations: Vec<Delegation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns: Option<Dns>,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
pub struct Delegation {
    /// A region in which no listener of this spec has a group.
    #[schemars(length(max = 255))]
    pub region: String,
    /// The --cluster-name of the controller that serves the bindings.
    #[schemars(length(max = 190))]
    pub cluster: String,
    /// The namespace of the bindings.
    #[schemars(length(max = 63))]
    pub namespace: String,
}

/// Records for external-dns to publish, kept in a DNSEndpoint that has this object's name.
#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
pub struct Dns {
    /// The names that are to lead to the accelerator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub hostnames: Vec<String>,
}

impl GlobalAcceleratorSpec {
    /// The listener and its endpoint, if there is just one of each and something to discover.
    pub fn discovery(&self) -> Option<(&ListenerSpec, &EndpointSpec)> {
        let [listener] = self.listeners.as_slice() else { return None };
        let [group] = listener.endpoint_groups.as_slice() else { return None };
        let [endpoint] = group.endpoints.as_slice() else { return None };
        (listener.protocol.is_none() || listener.port_ranges.is_empty()).then_some((listener, endpoint))
    }
}

#[derive(Clone, Debug, KubeSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListenerSpec {
    /// If omitted, it is discovered. That needs exactly one listener, one group and one endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// If omitted, they are discovered, as the protocol is. Ranges of one protocol may not overlap.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 10))]
    #[x_kube(validation = Rule::new("self.all(p, p.fromPort > p.toPort || self.exists_one(q, p.fromPort <= q.toPort && q.fromPort <= p.toPort))")
        .message("these ranges overlap; give each port once"))]
    pub port_ranges: Vec<PortRange>,
    /// SOURCE_IP sends all of a client's connections to one endpoint.
    #[serde(default)]
    pub client_affinity: Affinity,
    /// At most one group for each region.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoint_groups: Vec<GroupSpec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, KubeSchema, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("self.fromPort <= self.toPort").message("fromPort is above toPort; swap them"))]
#[serde(rename_all = "camelCase")]
pub struct PortRange {
    /// The first port.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub from_port: u16,
    /// The last port, which is included.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub to_port: u16,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupSpec {
    /// If omitted or empty, the cluster's region. Another region takes only the types EndpointID and LoadBalancerSelector.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub region: Option<String>,
    /// How much of the traffic that would go to this region does. The rest goes to the other groups.
    #[serde(default = "whole::<100>")]
    #[schemars(with = "i32", range(min = 0, max = 100))]
    pub traffic_dial_percentage: u8,
    /// Listener ports whose traffic goes to another port of the endpoints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub port_overrides: Vec<PortOverride>,
    /// Where the traffic goes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<EndpointSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_check: Option<HealthCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PortOverride {
    /// One of this listener's ports.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub listener_port: u16,
    /// A port that no listener has, and that no other listener port is sent to.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub endpoint_port: u16,
}

#[derive(Clone, Debug, KubeSchema, Serialize, Deserialize)]
#[x_kube(
    validation = Rule::new("self.type != 'EndpointID' || (has(self.endpointID) && !has(self.name))")
        .message("type EndpointID takes an endpointID and no name"),
    validation = Rule::new("self.type in ['EndpointID', 'LoadBalancerSelector'] || (has(self.name) && !has(self.endpointID))")
        .message("types Service, Ingress and Gateway take a name and no endpointID")
)]
pub struct EndpointSpec {
    /// An object whose load balancer gets the traffic, EndpointID for something in AWS, or LoadBalancerSelector.
    #[serde(rename = "type")]
    pub type_: EndpointType,
    /// A load balancer's ARN, an Elastic IP's allocation id or an instance id, in the group's region.
    #[serde(rename = "endpointID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub endpoint_id: Option<String>,
    /// The name of the Service, Ingress or Gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// If omitted, this object's. Another namespace must hold a ReferenceGrant that allows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// For a LoadBalancerSelector: the tags that a load balancer in the group's region must all have. Each match gets the weight.
    #[serde(rename = "matchTags", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_tags: BTreeMap<String, String>,
    /// Its share of the group's traffic, against the other weights. 0 drains it.
    #[serde(default = "whole::<128>")]
    #[schemars(with = "i32", range(min = 0, max = 255))]
    pub weight: u8,
    /// Whether the endpoint sees the client's address. Internal load balancers need it on; Elastic IPs
    /// and Network Load Balancers without security groups need it off.
    #[serde(rename = "clientIPPreservationEnabled", default = "yes")]
    pub preserves_client_ip: bool,
    /// The cross-account attachment that lets this account use another account's endpoint.
    #[serde(rename = "attachmentARN", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub attachment_arn: Option<String>,
}

/// How instances and Elastic IPs are checked; load balancers report their own health. A setting that
/// is omitted stays as it is in AWS.
#[derive(Clone, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheck {
    /// The port that is checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<i32>,
    /// The protocol of the check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<HealthProtocol>,
    /// The path that is requested. It needs the protocol HTTP or HTTPS.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub path: Option<String>,
    /// The time between checks: 10 or 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = [10, 30]))]
    pub interval_seconds: Option<i32>,
    /// How many checks in a row change an endpoint's health.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10))]
    pub threshold_count: Option<i32>,
}

/// Flow logs. If this or one of its fields is omitted, that setting stays as it is in AWS.
#[derive(Clone, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowLogs {
    /// Whether they are written.
    pub enabled: bool,
    /// The name of the bucket. It is needed to enable them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub s3_bucket: Option<String>,
    /// The folder within the bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub s3_prefix: Option<String>,
}

/// An enum whose variants have one spelling, in manifests, in AWS and in messages.
macro_rules! words {
    ($name:ident: $first:ident = $first_word:literal $(, $variant:ident = $word:literal)+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, JsonSchema, Serialize, Deserialize)]
        #[derive(derive_more::Display)]
        #[display("{}", self.as_str())]
        pub enum $name {
            #[default]
            #[serde(rename = $first_word)]
            $first,
            $(#[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    Self::$first => $first_word,
                    $(Self::$variant => $word),+
                }
            }
        }
    };
}

words!(AddressType: Ipv4 = "IPV4", DualStack = "DUAL_STACK");
words!(Protocol: Tcp = "TCP", Udp = "UDP");
words!(Affinity: None = "NONE", SourceIp = "SOURCE_IP");
words!(HealthProtocol: Tcp = "TCP", Http = "HTTP", Https = "HTTPS");
words!(EndpointType: Id = "EndpointID", Service = "Service", Ingress = "Ingress", Gateway = "Gateway", Selector = "LoadBalancerSelector");

pub(super) fn whole<const N: u8>() -> u8 {
    N
}

fn yes() -> bool {
    true
}
