//! What the cluster says about the Services, Ingresses and Gateways that endpoints name.

use std::collections::BTreeSet;

use derive_more::Display;
use hawser_core::{App, Cache, Index, Key, Object, Presence, ReferenceGrant, Stored, Trigger, aws::balancers, text};
use kube::{Resource, ResourceExt};
use serde::Serialize;

use crate::api::{
    EndpointSpec, EndpointType, HasGroups, Kind, Protocol,
    related::{Entry, Gateway, Ingress, Port, Service},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
#[display("{type_} {key}")]
pub struct Reference {
    pub type_: EndpointType,
    pub key: Key,
}

/// The object that an endpoint is in, as a `ReferenceGrant` sees it.
#[derive(Clone, Copy)]
pub struct Referrer<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
}

impl<'a> Referrer<'a> {
    pub fn of<K: HasGroups>(object: &'a K) -> Self {
        Self { kind: K::KIND, namespace: object.meta().namespace.as_deref().unwrap_or_default() }
    }
}

/// What a reference leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum RefStatus {
    Hostname(String),
    NoHostname,
    Unreadable,
    /// Why the cluster cannot say.
    Unknown(String),
    Missing,
    NotLoadBalancer,
    NotGranted,
}

pub type ServedPorts = BTreeSet<(Protocol, u16)>;

pub struct ResolvedRef {
    pub ref_status: RefStatus,
    pub ports: ServedPorts,
}

pub struct Sources {
    services: Cache<Service>,
    ingresses: Cache<Ingress>,
    gateways: Cache<Gateway>,
    grants: Cache<ReferenceGrant>,
    /// The three kinds, by their load balancers.
    by_balancer: (Index<Service>, Index<Ingress>, Index<Gateway>),
}

impl Sources {
    pub fn watch(app: &mut App) -> Self {
        let services = app.watch_related(Presence::Required, None).checked_by_reader();
        let ingresses = app.watch_related(Presence::Required, None).checked_by_reader();
        let gateways = app.watch_related(Presence::Optional, None).checked_by_reader();
        let grants = app.watch_related(Presence::Optional, None).checked_by_reader();
        let by_balancer = (
            services.index(|one| balancer(of_service(one))),
            ingresses.index(|one| balancer(of_ingress(one))),
            gateways.index(|one| balancer(of_gateway(one))),
        );
        Self { services, ingresses, gateways, grants, by_balancer }
    }

    /// Has each change enqueue the objects that it may affect.
    pub fn report_to<K: HasGroups>(&self, trigger: &Trigger, objects: &Cache<K>) {
        let objects = &objects.index(|object| {
            let references =
                object.endpoints().filter_map(|(_, endpoint)| Reference::of(endpoint, &object.namespace()?));
            let by_id =
                object.endpoints().filter_map(|(_, endpoint)| balancers::of_arn(endpoint.endpoint_id.as_ref()?));
            references.map(|reference| reference.to_string()).chain(by_id).collect::<Vec<_>>()
        });
        trigger.watch(&self.services, referrers(EndpointType::Service, of_service, objects));
        trigger.watch(&self.ingresses, referrers(EndpointType::Ingress, of_ingress, objects));
        trigger.watch(&self.gateways, referrers(EndpointType::Gateway, of_gateway, objects));
        trigger.watch_all(&self.grants, ReferenceGrant::grants_like);
    }

    /// The objects whose load balancer has the name and the region in this ARN.
    pub fn holders(&self, id: &str) -> Vec<Reference> {
        let (balancer, (services, ingresses, gateways)) =
            (balancers::of_arn(id).unwrap_or_default(), &self.by_balancer);
        let keys = [
            (EndpointType::Service, services.keys(&balancer)),
            (EndpointType::Ingress, ingresses.keys(&balancer)),
            (EndpointType::Gateway, gateways.keys(&balancer)),
        ];
        keys.into_iter().flat_map(|(type_, keys)| keys.into_iter().map(move |key| Reference { type_, key })).collect()
    }

    /// Whether the object that a [`Reference`] printed like this named is known to have no load balancer any more, or no grant.
    pub fn has_vanished(&self, from: Referrer<'_>, printed: &str) -> bool {
        let parse = || {
            let (type_, key) = printed.split_once(' ')?;
            let (type_, (namespace, name)) = (serde_json::from_value(type_.into()).ok()?, key.split_once('/')?);
            Some(Reference { type_, key: Key::new(Some(namespace), name) })
        };
        parse().is_some_and(|reference| {
            matches!(
                self.look_up(from, &reference).ref_status,
                RefStatus::Missing | RefStatus::NotLoadBalancer | RefStatus::NotGranted
            )
        })
    }

    /// Why `from` may not use the load balancer with this ARN: it is, or may be, that of an object which it could not name.
    pub fn withheld(&self, from: Referrer<'_>, id: &str) -> Option<String> {
        let holders = balancers::of_arn(id).map(|_| self.holders(id))?;
        let may_name =
            |holder| !matches!(self.look_up(from, holder).ref_status, RefStatus::NotGranted | RefStatus::Unknown(_));
        if holders.iter().any(may_name) {
            return None;
        }
        let unlisted =
            self.services.check_listed().and(self.ingresses.check_listed()).and(self.gateways.check_listed()).err();
        let held = |holder| {
            format!("{id} is the load balancer of {holder}; add a ReferenceGrant for that object in its namespace")
        };
        holders
            .first()
            .map(held)
            .or_else(|| Some(format!("{id} may be another namespace's load balancer: {}", unlisted?)))
    }

    /// Without a grant, not even the object's existence is given away.
    pub fn look_up(&self, from: Referrer<'_>, reference: &Reference) -> ResolvedRef {
        let Reference { type_, key } = reference;
        let allows = |grant: &ReferenceGrant| allows(grant, from, reference);
        if key.namespace.as_deref() != Some(from.namespace) && self.grants.all(allows).is_empty() {
            let is_unreadable = |key: &Key| self.grants.get(key).is_some_and(|grant| grant.decoded().is_none());
            let unreadable =
                self.grants.keys_in(key.namespace.as_deref().unwrap_or_default(), "").into_iter().find(is_unreadable);
            let doubt = unreadable.map(|grant| format!("ReferenceGrant {grant} cannot be decoded"));
            return self
                .grants
                .check_listed()
                .err()
                .map(|problem| problem.message)
                .or(doubt)
                .map_or(RefStatus::NotGranted, RefStatus::Unknown)
                .into();
        }
        match type_ {
            EndpointType::Service => read(&self.services, key, of_service),
            EndpointType::Ingress => read(&self.ingresses, key, of_ingress),
            EndpointType::Gateway => read(&self.gateways, key, of_gateway),
            EndpointType::Id | EndpointType::Selector => RefStatus::Missing.into(),
        }
    }
}

impl Reference {
    /// No object has a capital in its name, so any letter case will do.
    pub fn of(endpoint: &EndpointSpec, own_namespace: &str) -> Option<Self> {
        let clean = |part: &Option<String>| Some(text::trim(part.as_ref()?).to_lowercase()).filter(|p| !p.is_empty());
        let namespace = clean(&endpoint.namespace).unwrap_or_else(|| own_namespace.to_owned());
        Some(Self { type_: endpoint.type_, key: Key::new(Some(&namespace), &clean(&endpoint.name)?) })
    }
}

impl From<RefStatus> for ResolvedRef {
    fn from(ref_status: RefStatus) -> Self {
        Self { ref_status, ports: ServedPorts::new() }
    }
}

fn referrers<K: Object, R: Object>(
    type_: EndpointType,
    source: fn(&K) -> ResolvedRef,
    index: &Index<R>,
) -> impl Fn(&Stored<K>) -> Vec<Key> + use<K, R> {
    let index = index.clone();
    move |changed| {
        let names = changed.decoded().map(source).and_then(balancer).into_iter();
        names
            .chain([Reference { type_, key: Key::of(changed) }.to_string()])
            .flat_map(|name| index.keys(&name))
            .collect()
    }
}

fn balancer(resolved: ResolvedRef) -> Option<String> {
    if let RefStatus::Hostname(hostname) = resolved.ref_status { balancers::of_hostname(&hostname) } else { None }
}

fn allows(grant: &ReferenceGrant, from: Referrer<'_>, Reference { type_, key }: &Reference) -> bool {
    let group = match type_ {
        EndpointType::Ingress => Ingress::group(&()),
        EndpointType::Gateway => Gateway::group(&()),
        EndpointType::Service | EndpointType::Id | EndpointType::Selector => Service::group(&()),
    };
    grant.allows((from.kind.group(), &from.kind.to_string()), from.namespace, (&group, type_.as_str()), key)
}

fn read<K: Object>(cache: &Cache<K>, key: &Key, source: fn(&K) -> ResolvedRef) -> ResolvedRef {
    match cache.get(key) {
        Some(stored) => stored.decoded().map_or_else(|| RefStatus::Unreadable.into(), source),
        None => cache
            .check_listed()
            .map_or_else(|problem| RefStatus::Unknown(problem.message), |()| RefStatus::Missing)
            .into(),
    }
}

fn of_service(service: &Service) -> ResolvedRef {
    if service.spec.type_ != "LoadBalancer" {
        return RefStatus::NotLoadBalancer.into();
    }
    let entries = &service.status.load_balancer.ingress;
    let reported = entries.first().map(|entry| &entry.ports).filter(|ports| !ports.is_empty());
    source(entries.iter().map(|entry| &entry.hostname), reported.unwrap_or(&service.spec.ports))
}

/// An ALB may have an NLB in front of it, and the status then names both.
fn of_ingress(ingress: &Ingress) -> ResolvedRef {
    let entries = &ingress.status.load_balancer.ingress;
    let alb = entries.iter().rfind(|entry| entry.hostname.contains("elb.amazonaws"));
    let Some(Entry { hostname, ports }) = alb.or_else(|| entries.iter().find(|entry| !entry.hostname.is_empty()))
    else {
        return RefStatus::NoHostname.into();
    };
    ResolvedRef { ports: ports.iter().map(|port| (Protocol::Tcp, port.port)).collect(), ..source([hostname], &[]) }
}

fn of_gateway(gateway: &Gateway) -> ResolvedRef {
    let hostnames = gateway.status.addresses.iter().filter(|address| address.type_ == "Hostname");
    source(hostnames.map(|address| &address.value), &gateway.spec.listeners)
}

fn source<'a>(hostnames: impl IntoIterator<Item = &'a String>, ports: &[Port]) -> ResolvedRef {
    let hostname = hostnames.into_iter().find(|hostname| !hostname.is_empty());
    let served = |port: &Port| (if port.protocol == "UDP" { Protocol::Udp } else { Protocol::Tcp }, port.port);
    ResolvedRef {
        ref_status: hostname.cloned().map_or(RefStatus::NoHostname, RefStatus::Hostname),
        ports: ports.iter().map(served).collect(),
    }
}

#[cfg(test)]
mod tests;
