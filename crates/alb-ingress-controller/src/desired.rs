//! A class and its Ingresses in; what the load balancer should be, and each tenant's warnings, out.

mod backend;
mod canary;
mod class;
mod cluster;
mod foreign;
mod ingress;
mod options;
mod path;
mod tls;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    net::Ipv4Addr,
};

pub use cluster::{Cluster, Policy};
use hawser_core::{Key, Problem};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;

use self::ingress::Tenant;
use crate::{
    api::{
        IngressClass, Node,
        annotations::{Layer, Place},
    },
    names,
    node_ports::{self, Backend},
    routing::{self, Limit, Pool, Protocol, Rejection, Route, Table},
    spec::{Defaults, LoadBalancerSpec, ProjectConfig},
};

/// Its JSON form is stored as a digest, like the spec's.
#[derive(Debug, Serialize)]
pub struct Desired {
    #[serde(flatten)]
    pub spec: LoadBalancerSpec,
    /// In the order of admission.
    pub members: Vec<Member>,
    /// About the class itself.
    pub warnings: Vec<String>,
    /// How many pools all routes would take, those past the limit included.
    #[serde(skip)]
    pub pools_wanted: usize,
}

/// An Ingress of the class.
#[derive(Debug, Serialize)]
pub struct Member {
    pub key: Key,
    /// So that an Ingress which was replaced by its like still counts as a change.
    pub uid: Option<String>,
    /// At least one of its routes is in the table.
    pub is_admitted: bool,
    pub warnings: Vec<String>,
    /// The warnings that have no bearing on the load balancer.
    #[serde(skip)]
    pub advice: Vec<String>,
    /// Those over which a request can reach one of its backends.
    #[serde(skip)]
    pub protocols: BTreeSet<Protocol>,
}

/// `defaults` hold unless the class chooses others.
pub fn desired(
    class: &IngressClass,
    defaults: Defaults,
    cluster: &Cluster<'_>,
    project: &ProjectConfig,
    now: Timestamp,
) -> Result<Desired, Problem> {
    let class_layer = Layer { place: Place::Class, meta: &class.metadata };
    let mut warnings: Vec<String> = class_layer.remarks().collect();
    let (ingresses, class) = (cluster.members(class), class::read(class_layer, defaults, cluster, &mut warnings)?);

    let mut tenants: Vec<Tenant<'_>> = ingresses.map(|ingress| Tenant::read(ingress, &class, cluster)).collect();
    tenants.sort_by_cached_key(|tenant| (tenant.ingress.creation_timestamp(), Key::of(tenant.ingress)));
    if cluster.policy.exclusive_hosts {
        keep_to_own_hosts(&mut tenants);
    }
    tenants.sort_by_key(|tenant| Reverse(tenant.priority));
    let routes = tenants.iter().flat_map(|tenant| tenant.routes.iter().chain(&tenant.canary_routes));
    let wanted = routes
        .filter(|(_, route)| route.precedence != routing::RoutePrecedence::Shield)
        .map(|(_, route)| &route.rule.pool);
    let pools_wanted = wanted.collect::<BTreeSet<_>>().len();
    let mut table = admit(&mut tenants);
    if canary::place(&mut tenants) {
        table = admit(&mut tenants);
    }

    let (targets, eligible) = targets(&cluster.nodes);
    if eligible > Limit::TARGETS.most {
        warnings.push(format!(
            "{}, so only the youngest nodes get traffic. \
             A Service with externalTrafficPolicy Local needs pods on those, or the policy Cluster",
            Limit::TARGETS
        ));
    } else if targets.is_empty() && !table.0.is_empty() {
        warnings.push("no Node with an IPv4 InternalIP can take traffic; the targets stay as they are".to_owned());
    }

    let requirements = tenants.iter_mut().filter_map(|tenant| tls::requirement(tenant, cluster, now)).collect();
    let refused = refused(&tenants, &class.name, cluster);
    let members = tenants.into_iter().map(Tenant::into_member).collect();
    let spec =
        LoadBalancerSpec { project: project.clone(), balancer: class.balancer, table, targets, requirements, refused };
    Ok(Desired { spec, members, warnings, pools_wanted })
}

fn refused(tenants: &[Tenant<'_>], class: &str, cluster: &Cluster<'_>) -> BTreeMap<Backend, Timestamp> {
    let admitted = tenants.iter().flat_map(|tenant| {
        tenant.routes.iter().filter(|(_, route)| !route.is_closed).filter_map(|(field, _)| tenant.refused.get(field))
    });
    let retry_at = |backend: &Backend| Some(cluster.refusals.get(&node_ports::key(class, &backend.service))?.retry_at);
    admitted.filter_map(|backend| Some((backend.clone(), retry_at(backend)?))).collect()
}

/// Goes by age alone, since any tenant can give itself a priority.
fn keep_to_own_hosts(oldest_first: &mut [Tenant<'_>]) {
    let mut owners = HashMap::new();
    for Tenant { ingress, routes, warnings, .. } in oldest_first {
        let namespace = ingress.metadata.namespace.as_deref().unwrap_or_default();
        routes.retain(|(field, Route { host, .. })| {
            let owner = *owners.entry(host.clone()).or_insert(namespace);
            if owner != namespace {
                warnings
                    .push(format!("{field}: not served, since host {host} belongs to namespace {owner}; use another"));
            }
            owner == namespace
        });
    }
}

/// Leaves each tenant with only the routes that were admitted.
fn admit(tenants: &mut [Tenant<'_>]) -> Table {
    let routes =
        tenants.iter().flat_map(|tenant| tenant.routes.iter().map(|(_, route)| (tenant.ingress, route.clone())));
    let (sources, routes): (Vec<_>, Vec<_>) = routes.unzip();
    let (table, results) = routing::admit(&routes);
    let source = |index: usize| sources.get(index).map(|ingress| Key::of(*ingress).to_string()).unwrap_or_default();

    let mut results = results.into_iter();
    for Tenant { routes, warnings, .. } in tenants {
        routes.retain(|(field, Route { port, protocol, host, rule, .. })| {
            let fault = match results.next() {
                Some(Ok(())) => return true,
                Some(Err(Rejection::Unneeded)) | None => return false,
                Some(Err(Rejection::Taken(by))) => {
                    format!("not served, since Ingress {} has {host}{} first; change one", source(by), rule.path)
                }
                Some(Err(Rejection::Protocol(by))) => format!(
                    "not served over {protocol}, since Ingress {} has port {port} for the other protocol; use another",
                    source(by)
                ),
                Some(Err(Rejection::Limit(limit))) if rule.pool == Pool::DEAD => {
                    format!("cannot answer 503 either, since {limit}; its requests may reach another rule")
                }
                Some(Err(Rejection::Limit(limit))) => {
                    format!("not served, since {limit}; move it to another IngressClass")
                }
            };
            warnings.push(format!("{field}: {fault}"));
            false
        });
    }
    table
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
