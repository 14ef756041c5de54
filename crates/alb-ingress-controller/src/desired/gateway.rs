//! A Gateway, its `ListenerSet`s and their routes as [`Inputs`], with a verdict on each.
//!
//! `listeners` decides which listeners stand, `attachment` which routes each takes, `rules` what a route's rules do, and
//! `table` puts those in the specification's order. From there on, a Gateway is treated like a class.

mod attachment;
mod listeners;
mod matches;
mod related;
mod rules;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

use std::net::Ipv4Addr;

use hawser_core::{Key, text};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
pub use related::Related;
pub use verdict::{Fault, ListenerVerdict, RouteVerdict, SetVerdict, Verdicts};

use self::listeners::Listener;
use super::{Cluster, Inputs, Listeners, balancer, responder, tenant::Tenant};
use crate::{
    api::{
        Gateway, GatewayClass, Parent,
        annotations::{self, Layer, Place},
    },
    owner::Owner,
    routing::{Owners, Protocol, SharedHosts, Terms},
    spec::{Address, Balancer, ProjectConfig},
};

pub fn read(
    gateway: &Gateway,
    related: &Related<'_>,
    cluster: &Cluster<'_>,
    project: &ProjectConfig,
    now: Timestamp,
) -> (Inputs, Verdicts) {
    let (owner, metadata) = (Owner::of(&Key::of(gateway)), gateway.merged_metadata());
    let layer = Layer { place: Place::Gateway, meta: &metadata };
    let mut warnings: Vec<String> = layer.remarks().collect();
    let mut listeners = listeners::read(gateway, related, cluster, now, &mut warnings);
    let balancer = read_balancer(gateway, related.class, layer, &mut warnings);
    let refusal = balancer.as_ref().err().cloned().or_else(|| without_listeners(&listeners));

    let responder = responder::find(&owner, cluster, now);
    let reader = rules::Reader { owner: &owner, related, cluster, has_responder: matches!(responder, Ok(Some(_))) };
    let mut routes = related.routes.clone();
    routes.sort_by_cached_key(|route| (route.creation_timestamp(), Key::of(*route).to_string()));
    let has_address = gateway.status.pointer("/addresses/0").is_some();
    let (mut verdicts, mut attached) = (Vec::new(), Vec::new());
    for route in routes {
        let (parents, hostnames) = attachment::attach(route, gateway, related, &listeners);
        let (mut tenant, mut verdict) =
            (Tenant { has_address, ..Tenant::new(route) }, RouteVerdict::new(route, parents));
        let matches = reader.read(route, &mut tenant, &mut verdict);
        if verdict.dropped.len() < route.spec.rules.len() {
            let taking = listeners.iter_mut().enumerate().filter(|(index, _)| hostnames.contains_key(index));
            taking.for_each(|(_, listener)| listener.verdict.attached_routes += 1);
        }
        verdicts.push(verdict);
        attached.extend((!hostnames.is_empty()).then_some(table::Attached { tenant, hostnames, matches }));
    }

    let (tenants, placeholders) = table::build(&listeners, attached);
    let standing = || listeners.iter().filter(|listener| listener.verdict.refusal.is_none());
    let ports = standing().filter_map(|listener| Some((listener.spec.port, listener.protocol?)));
    let terms = Terms { shared: SharedHosts::All, ports: ports.collect() };
    let secured = standing().filter(|listener| listener.protocol == Some(Protocol::Https));
    let owners = Owners::listed(secured.map(|listener| (listener.host(), listener.namespace())));
    let requirements = standing().filter_map(Listener::requirement).collect();
    let inputs = Inputs::new(owner, balancer.unwrap_or_default(), terms, cluster, project, warnings, now);
    let inputs = Inputs { listeners: Some(Listeners { placeholders, requirements, owners }), ..inputs };

    let listeners_of = |parent: Parent| {
        listeners.iter().filter(|listener| listener.parent == parent).map(|listener| listener.verdict.clone()).collect()
    };
    let sets = related.sets.iter().map(|set| SetVerdict {
        key: Key::of(*set),
        generation: set.metadata.generation,
        is_allowed: related.is_allowed(gateway, set),
        listeners: listeners_of(Parent::ListenerSet(Key::of(*set))),
    });
    let own = listeners_of(Parent::Gateway(Key::of(gateway)));
    (
        inputs.with_tenants(tenants, responder),
        Verdicts { refusal, listeners: own, sets: sets.collect(), routes: verdicts },
    )
}

/// Why a class of ours is not accepted. To ignore a setting there could expose what was meant to be closed.
pub fn class_fault(class: &GatewayClass) -> Option<String> {
    let annotation = class.annotations().keys().find(|key| annotations::is_ours(key));
    let field = annotation.map(|key| format!("metadata.annotations[{key}]"));
    let field = field.or_else(|| class.spec.parameters_ref.as_ref().map(|_| "spec.parametersRef".to_owned()))?;
    Some(format!("{field}: a GatewayClass takes no settings; remove it, and annotate each Gateway"))
}

fn read_balancer(
    gateway: &Gateway,
    class: Option<&GatewayClass>,
    layer: Layer<'_>,
    warnings: &mut Vec<String>,
) -> Result<Balancer, Fault> {
    let spec = &gateway.spec;
    if let Some(fault) = class.and_then(class_fault) {
        return Err(Fault::new("Invalid", format!("in GatewayClass {}, {fault}", spec.gateway_class_name)));
    } else if spec.infrastructure.parameters_ref.is_some() {
        let message = "spec.infrastructure.parametersRef: no kind is supported; remove it, and use annotations";
        return Err(Fault::new("InvalidParameters", message));
    } else if !spec.tls.is_empty() {
        return Err(Fault::new(
            "Invalid",
            "spec.tls: STACKIT can neither check nor send a client certificate; remove it",
        ));
    }
    let balancer = balancer::read(layer, warnings).map_err(|fault| Fault::new("Invalid", fault))?;
    Ok(match static_address(gateway)? {
        None => balancer,
        Some(_) if balancer.address == Address::Private => {
            let message =
                format!("spec.addresses: STACKIT chooses an internal address; remove it, or {}", annotations::INTERNAL);
            return Err(Fault::new(Fault::ADDRESS_NOT_USABLE, message));
        }
        Some(address) => Balancer { address: Address::Static(address.to_string()), ..balancer },
    })
}

/// It cannot be changed later, so nothing is made while there is any doubt about it.
fn static_address(gateway: &Gateway) -> Result<Option<Ipv4Addr>, Fault> {
    let addresses = &gateway.spec.addresses;
    let types = addresses.iter().filter_map(|address| address.r#type.as_deref());
    if let Some(other) = types.into_iter().find(|kind| *kind != "IPAddress") {
        let message = format!("spec.addresses: the type {} is not supported; use IPAddress", text::quote(other));
        return Err(Fault::new("UnsupportedAddress", message));
    }
    let unusable = |fault: String| Fault::new(Fault::ADDRESS_NOT_USABLE, format!("spec.addresses: {fault}"));
    match addresses.as_slice() {
        [] => Ok(None),
        [one] if one.value.is_empty() => Ok(None),
        [one] => text::trim(&one.value).parse().map(Some).map_err(|_| {
            unusable(format!("{} cannot be used; write a public IPv4 address of the project", text::quote(&one.value)))
        }),
        _ => Err(unusable("a load balancer has only one address; keep one".to_owned())),
    }
}

fn without_listeners(listeners: &[Listener<'_>]) -> Option<Fault> {
    let own = listeners.iter().filter(|listener| matches!(listener.parent, Parent::Gateway(_)));
    let faults: Vec<_> =
        own.map(|listener| Some(&listener.verdict.refusal.as_ref()?.message)).collect::<Option<_>>()?;
    Some(Fault::new(Fault::LISTENERS_NOT_VALID, format!("no listener is valid: {}", text::some_of(faults, "; "))))
}
