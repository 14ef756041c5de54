//! What is seen in AWS, and what is remembered of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::{
    Child, Problem,
    aws::{AccountId, Region},
    tags::Tags,
};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{AddressType, Affinity, FlowLogs, GlobalAccelerator, HealthCheck, IpSet, PortOverride},
    ports::Ports,
};

/// What must survive a crash or a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// It stays after the accelerator is lost, since the token of the next create is made from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// When a create was sent whose accelerator has not been seen yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_sent_at: Option<Timestamp>,
    /// The load balancer that each Service, Ingress and Gateway last had.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub endpoints: BTreeMap<String, String>,
    /// The load balancers that each selector last matched.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub matches: BTreeMap<String, Vec<String>>,
    /// The UID of the object that saw those. To a restored one, a missing Service may be on its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_by: Option<String>,
    /// The attachment that each endpoint was last sent with, by [`endpoint_key`]. AWS lists only those that would do.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attachments: BTreeMap<String, String>,
    /// The client IP preservation that each endpoint was last sent with, by [`endpoint_key`], where AWS does not report it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub preservation: BTreeMap<String, bool>,
    /// The digest of the inputs for which a change of address type was sent. AWS may yet undo it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversion: Option<String>,
    /// The endpoints that must be healthy before those that they replace can go, by [`endpoint_key`].
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub awaited: BTreeSet<String>,
    /// The group that a binding manages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    /// The ARNs of the listeners that this reconcile has created, for the steps after them.
    #[serde(skip)]
    pub new_listeners: BTreeMap<Ports, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bound {
    /// Its ARN.
    pub listener: String,
    pub region: Region,
}

impl Record {
    /// An object that is taken over has its ARN only in status. Neither place is proof: the tags are.
    pub fn known_arn(&self, object: &GlobalAccelerator) -> Option<String> {
        let reported = || object.status.as_ref()?.accelerator_arn.clone();
        self.arn.clone().or_else(reported).filter(|arn| !arn.is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub found: Found,
    /// Only of the regions in which something has to be looked up.
    pub inventories: Vec<Arc<Inventory>>,
    /// By ARN, the tags of the load balancers in each region that has a selector.
    pub balancer_tags: BTreeMap<String, Arc<BTreeMap<String, Tags>>>,
    /// The endpoints that show some sign of being gone.
    pub suspects: BTreeSet<String>,
    /// The listeners of the load balancer whose ports are to be discovered, by ELB's name for the protocol.
    pub served_ports: Vec<(String, u16)>,
    /// Why one of those is missing, if it is. Then only what rests on it waits.
    pub elb_failure: Option<Problem>,
    /// By ARN, why a load balancer that a selector matches may not be added.
    pub withheld: BTreeMap<String, String>,
    /// The load balancers in the record whose Service, Ingress or Gateway is gone, or its grant.
    pub vanished: BTreeSet<String>,
    /// The object's `DNSEndpoint`, or why there can be none.
    pub dns: Option<Result<Child, Problem>>,
}

impl Observed {
    /// The ARNs of the load balancers that have all these tags. None if the region's tags are unknown.
    pub fn matches(&self, region: &Region, wanted: &Tags) -> Option<Vec<&String>> {
        let has_all = |tags: &Tags| wanted.iter().all(|(key, value)| tags.get(key) == Some(value));
        Some(
            self.balancer_tags
                .get(region.as_str())?
                .iter()
                .filter(|(_, tags)| has_all(tags))
                .map(|(arn, _)| arn)
                .collect(),
        )
    }
}

/// All of one account's load balancers in one region.
#[derive(Debug)]
pub struct Inventory {
    /// None is the accelerator's.
    pub account: Option<AccountId>,
    pub region: Region,
    pub load_balancers: Vec<LoadBalancer>,
}

/// Its name is a word in status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Resolved,
    /// It is not known where its load balancer is.
    Pending,
    /// Its load balancer takes no traffic yet.
    Provisioning,
    NotFound,
    NotGranted,
    NoLoadBalancer,
    TooManyMatches,
}

/// What an endpoint in the spec comes down to.
#[derive(Clone, Debug)]
pub struct Resolution {
    pub state: State,
    /// What belongs in the group. In doubt, that is the load balancer that it had before.
    pub id: Option<String>,
    /// The load balancer that it had before, and that must now go.
    pub withdrawn: Option<String>,
    pub why: Option<String>,
}

impl Resolution {
    pub fn resolved(id: &str) -> Self {
        Self { state: State::Resolved, id: Some(id.to_owned()), withdrawn: None, why: None }
    }

    pub fn failed(state: State, why: String) -> Self {
        Self { state, id: None, withdrawn: None, why: Some(why) }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Found {
    #[default]
    Nothing,
    /// The ARNs of accelerators that all have the object's tags.
    Several(Vec<String>),
    /// The known ARN is of an account that the controller does not act as.
    InOtherAccount(Problem),
    /// A poll read no further, because AWS is still working.
    Deploying(Accelerator),
    Whole(Box<Live>),
}

impl Found {
    pub fn live(&self) -> Option<&Live> {
        if let Self::Whole(live) = self { Some(live) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Accelerator {
    pub arn: String,
    pub name: String,
    pub address_type: AddressType,
    pub is_enabled: bool,
    pub is_deployed: bool,
    pub ip_sets: Vec<IpSet>,
    pub dns_name: Option<String>,
    pub dual_stack_dns_name: Option<String>,
    /// AWS's latest word on a change of address type.
    pub last_event: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Live {
    pub accelerator: Accelerator,
    pub tags: Tags,
    /// In the order of their ports.
    pub listeners: Vec<LiveListener>,
    /// They are read only for a spec that sets them.
    pub flow_logs: FlowLogs,
    pub flow_logs_failure: Option<Problem>,
    /// By id, an attachment that lets the accelerator use another account's endpoint.
    pub attachments: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct LiveListener {
    pub arn: String,
    pub ports: Ports,
    pub affinity: Affinity,
    /// By region.
    pub groups: BTreeMap<String, LiveGroup>,
}

#[derive(Clone, Debug, Default)]
pub struct LiveGroup {
    pub arn: String,
    pub dial: f32,
    pub overrides: BTreeSet<PortOverride>,
    pub health_check: HealthCheck,
    /// By id.
    pub endpoints: BTreeMap<String, LiveEndpoint>,
}

#[derive(Clone, Debug)]
pub struct LiveEndpoint {
    pub weight: i32,
    /// AWS's examples leave it out.
    pub preserves_client_ip: Option<bool>,
    pub health: Option<String>,
}

#[derive(Clone, Debug)]
pub struct LoadBalancer {
    pub arn: String,
    pub hostname: String,
    /// ELB's word, such as `provisioning` or `active`.
    pub state: String,
    pub is_ipv4_only: bool,
}

impl LiveListener {
    pub fn id(&self) -> &str {
        self.arn.rsplit('/').next().unwrap_or_default()
    }
}

impl LiveGroup {
    pub fn weighted(&self) -> impl Iterator<Item = (&String, &LiveEndpoint)> {
        self.endpoints.iter().filter(|(_, endpoint)| endpoint.weight > 0)
    }

    pub fn is_open(&self) -> bool {
        self.dial > 0.0 && self.weighted().next().is_some()
    }

    pub fn serves(&self) -> bool {
        self.dial > 0.0 && self.weighted().any(|(_, endpoint)| endpoint.is_healthy())
    }

    /// Whether the listener's traffic would do at least as well with only the `others`.
    pub fn may_close<'a>(&self, mut others: impl Iterator<Item = &'a Self>) -> bool {
        !self.is_open() || others.any(|other| if self.serves() { other.serves() } else { other.is_open() })
    }

    /// The nearest whole number.
    pub fn percentage(dial: f32) -> u8 {
        (0..100).find(|whole| f32::from(*whole) + 0.5 > dial).unwrap_or(100)
    }
}

impl LiveEndpoint {
    /// One whose health AWS does not report is not waited for.
    pub fn is_healthy(&self) -> bool {
        self.health.as_deref().is_none_or(|health| health == "HEALTHY")
    }

    pub fn is_unhealthy(&self) -> bool {
        self.health.as_deref() == Some("UNHEALTHY")
    }
}

impl Live {
    /// Fills in the client IP preservation that AWS left out from `sent`, and returns the entries that this took.
    pub fn restore_preservation(&mut self, sent: &BTreeMap<String, bool>) -> BTreeMap<String, bool> {
        let mut taken = BTreeMap::new();
        for LiveListener { ports, groups, .. } in &mut self.listeners {
            let endpoints = groups.values_mut().flat_map(|group| &mut group.endpoints);
            for (id, endpoint) in endpoints.filter(|(_, endpoint)| endpoint.preserves_client_ip.is_none()) {
                endpoint.preserves_client_ip = sent.get(&endpoint_key(ports, id)).copied();
                taken.extend(endpoint.preserves_client_ip.map(|value| (endpoint_key(ports, id), value)));
            }
        }
        taken
    }

    /// Each with its listener and its region.
    pub fn groups(&self) -> impl Iterator<Item = (&LiveListener, &String, &LiveGroup)> {
        self.listeners
            .iter()
            .flat_map(|listener| listener.groups.iter().map(move |(region, group)| (listener, region, group)))
    }

    pub fn endpoint_ids(&self) -> impl Iterator<Item = &String> {
        self.groups().flat_map(|(.., group)| group.endpoints.keys())
    }
}

/// Names one endpoint of one group.
pub fn endpoint_key(listener: &Ports, id: &str) -> String {
    format!("{listener} {id}")
}

pub fn addresses(ip_sets: &[IpSet]) -> impl Iterator<Item = &String> {
    ip_sets.iter().flat_map(|set| &set.ip_addresses)
}
