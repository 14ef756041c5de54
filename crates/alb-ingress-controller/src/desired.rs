//! A class and its Ingresses in, or a [`gateway`] and its routes; what the load balancer should be, and each tenant's warnings, out.
//!
//! That takes two steps. [`Inputs::read`] looks only at the cluster. [`Inputs::resolve`] decides between tenants, for
//! which it must know what is live.

mod backend;
mod balancer;
mod canary;
mod class;
mod cluster;
mod foreign;
pub mod gateway;
mod health_check;
mod ingress;
mod leaving;
mod options;
mod path;
mod redirects;
mod resolve;
mod responder;
mod tenant;
mod tls;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
    sync::Arc,
};

pub use backend::namespaced_key;
pub use balancer::lifted_restriction;
pub use cluster::{Cluster, Policy};
use hawser_core::{Key, Problem};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;

use self::{responder::Responder, tenant::Tenant};
use crate::{
    api::{
        IngressClass, Node,
        annotations::{Layer, Place},
    },
    model::{Leaving, Record},
    names,
    node_ports::Backend,
    owner::Owner,
    routing::{Limit, Owners, Protocol, Route, Terms, Turns},
    spec::{Balancer, Defaults, LoadBalancerSpec, ProjectConfig, TlsRequirement},
};

/// What the objects behind one load balancer ask for.
#[derive(Debug)]
pub struct Inputs {
    owner: Owner,
    project: ProjectConfig,
    balancer: Balancer,
    terms: Terms,
    /// In their order of arrival, which priorities change only within a namespace.
    tenants: Vec<Tenant>,
    /// Only a Gateway has them. An Ingress opens its own ports, and brings its own certificates.
    listeners: Option<Listeners>,
    targets: BTreeMap<Ipv4Addr, String>,
    responder: Option<Responder>,
    /// The responder's backend, if its node port was refused, and when to ask again.
    refused: Option<(Backend, Timestamp)>,
    /// The namespace of the Service behind each node port.
    port_owners: BTreeMap<u16, Arc<str>>,
    warnings: Vec<String>,
    pub leaving: Leaving,
    now: Timestamp,
}

#[derive(Debug)]
struct Listeners {
    /// They match no real request. Each keeps a listener's port open, and its hostname apart from other listeners'.
    placeholders: Vec<Route>,
    requirements: Vec<TlsRequirement>,
    owners: Owners,
}

/// Its JSON form is stored as a digest, like the spec's.
#[derive(Debug, Serialize)]
pub struct Desired {
    #[serde(flatten)]
    pub spec: LoadBalancerSpec,
    pub members: Vec<Member>,
    /// About the class or the Gateway itself.
    pub warnings: Vec<String>,
    /// A digest of the tenants that did not get all they asked for. Beside other live routes, they might.
    #[serde(skip_serializing_if = "Option::is_none")]
    contested: Option<String>,
    /// How many pools all routes would take, those past the limit included.
    #[serde(skip)]
    pub pools_wanted: usize,
    #[serde(skip)]
    pub host_claims: BTreeSet<String>,
    #[serde(skip)]
    pub challenge_turns: Turns,
}

/// An `HTTPRoute` of the Gateway, an Ingress of the class, or one that is leaving it.
#[derive(Debug, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Member {
    pub key: Key,
    /// So that an Ingress which was replaced by its like still counts as a change.
    pub uid: Option<String>,
    /// At least one of its routes is in the table, and is not closed.
    pub is_admitted: bool,
    pub warnings: Vec<String>,
    /// The warnings that have no bearing on the load balancer.
    #[serde(skip)]
    pub advice: Vec<String>,
    /// Those over which a request gets what the Ingress asks for, a redirect to HTTPS aside.
    #[serde(skip)]
    pub protocols: BTreeSet<Protocol>,
    #[serde(skip)]
    pub redirects_to_https: bool,
    /// Those of its routes in the table.
    #[serde(skip)]
    pub hosts: BTreeSet<String>,
    /// The hosts on which a route of its differs from the live one.
    #[serde(skip)]
    pub changed_hosts: BTreeSet<String>,
    /// How many of its routes answer 503.
    #[serde(skip)]
    pub unavailable: usize,
    #[serde(skip)]
    pub is_leaving: bool,
    #[serde(skip)]
    pub has_address: bool,
    /// It changes with any edit that could make STACKIT accept its routes.
    #[serde(skip)]
    pub revision: String,
}

impl Member {
    pub fn is_served(&self) -> bool {
        !self.protocols.is_empty()
    }
}

impl Inputs {
    /// `defaults` hold unless the class chooses others.
    pub fn read(
        class: &IngressClass,
        defaults: Defaults,
        record: &Record,
        cluster: &Cluster<'_>,
        project: &ProjectConfig,
        now: Timestamp,
    ) -> Result<Self, Problem> {
        let class_layer = Layer { place: Place::Class, meta: &class.metadata };
        let mut warnings: Vec<String> = class_layer.remarks().collect();
        let (members, leavers) = (cluster.members(class), cluster.leavers(class, record));
        let mut class = class::read(class_layer, defaults, cluster, now, &mut warnings)?;
        let responder = responder::find(&class.owner, cluster, now);
        class.has_responder = matches!(responder, Ok(Some(_)));

        let (leavers, leaving) = leaving::within_grace(leavers, &class, record, now);
        let ingresses = members.map(|ingress| (ingress, None)).chain(leavers);
        let tenants = ingresses.map(|(ingress, notice)| {
            let has_address = ingress.has_address(record.address.as_deref());
            Tenant { leaving_notice: notice, has_address, ..ingress::read(ingress, &class, cluster, now) }
        });
        let tenants = in_order(tenants.collect());
        let inputs = Self::new(class.owner, class.balancer, class.terms, cluster, project, warnings, now);
        Ok(Self { leaving, ..inputs.with_tenants(tenants, responder) })
    }

    /// Without tenants.
    fn new(
        owner: Owner,
        balancer: Balancer,
        terms: Terms,
        cluster: &Cluster<'_>,
        project: &ProjectConfig,
        mut warnings: Vec<String>,
        now: Timestamp,
    ) -> Self {
        let (targets, eligible) = targets(&cluster.nodes);
        if eligible > Limit::TARGETS.most {
            warnings.push(format!(
                "{}, so only the youngest nodes get traffic. \
                 A Service with externalTrafficPolicy Local needs pods on those, or the policy Cluster",
                Limit::TARGETS
            ));
        }
        let port_owners = cluster
            .services
            .iter()
            .flat_map(|(key, service)| service.ports.iter().filter_map(|port| port.on_node.zip(key.namespace.clone())));
        let (project, port_owners, (tenants, listeners, responder, refused, leaving)) =
            (project.clone(), port_owners.collect(), Default::default());
        Self {
            owner,
            project,
            balancer,
            terms,
            tenants,
            listeners,
            targets,
            responder,
            refused,
            port_owners,
            warnings,
            leaving,
            now,
        }
    }

    fn with_tenants(mut self, tenants: Vec<Tenant>, responder: Result<Option<Responder>, backend::Fault>) -> Self {
        self.tenants = tenants;
        match responder {
            Ok(responder) => self.responder = responder,
            Err(fault) if self.asks_for_redirect() => {
                self.warnings.push(format!("nothing is redirected, since {}", fault.message));
                self.refused = fault.refused;
            }
            Err(_) => {}
        }
        self
    }

    pub fn has_leavers(&self) -> bool {
        self.tenants.iter().any(|tenant| tenant.leaving_notice.is_some())
    }

    /// As it will be once every Ingress that has moved to another class has had its grace.
    pub fn without_leavers(mut self) -> Self {
        self.tenants.retain(|tenant| tenant.leaving_notice.is_none());
        self
    }

    pub fn asks_for_redirect(&self) -> bool {
        self.tenants.iter().any(|tenant| tenant.asks_for_redirect)
    }
}

/// Oldest first. An Ingress goes before those of its own namespace that have a lower priority, and takes the place of
/// the oldest of them.
fn in_order(mut tenants: Vec<Tenant>) -> Vec<Tenant> {
    tenants.sort_by(|one, other| (one.created, &one.key).cmp(&(other.created, &other.key)));
    let mut places: BTreeMap<_, BTreeMap<i64, usize>> = BTreeMap::new();
    let place = |(index, tenant): (usize, Tenant)| {
        let earlier = places.entry(tenant.key.namespace.clone()).or_default();
        let place = earlier.range(..tenant.priority).map(|(_, place)| *place).min().unwrap_or(index);
        earlier.entry(tenant.priority).or_insert(place);
        ((place, Reverse(tenant.priority)), tenant)
    };
    let mut keyed: Vec<_> = tenants.into_iter().enumerate().map(place).collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, tenant)| tenant).collect()
}

/// The youngest nodes, which are the last to be replaced, and how many could have been chosen.
fn targets(nodes: &[&Node]) -> (BTreeMap<Ipv4Addr, String>, usize) {
    let mut nodes = nodes.to_vec();
    nodes.sort_by_key(|node| (Reverse(&node.metadata.creation_timestamp), &node.metadata.name));
    let mut eligible = BTreeSet::new();
    let mut targets: Vec<_> =
        nodes.iter().filter_map(|node| Some((node.target.filter(|ip| eligible.insert(*ip))?, *node))).collect();
    targets.truncate(Limit::TARGETS.most);
    (targets.into_iter().map(|(ip, node)| (ip, names::target(&node.name_any()))).collect(), eligible.len())
}

#[cfg(test)]
mod tests;
