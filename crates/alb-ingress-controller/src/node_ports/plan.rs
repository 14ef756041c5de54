//! What our Services and their `EndpointSlice`s should be, and the writes that get there. Pure.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Edit, Key, text};
use k8s_openapi::{api::discovery::v1::EndpointPort, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::{Kind, Write, key, suffix};
use crate::{
    api::{EndpointSlice, MANAGED_BY, ORIGINAL_LABEL, SERVICE_NAME, SLICE_MANAGER, Service, ServicePort, ServiceType},
    owner::Owner,
};

/// Gives these ports of `original` a node port, on `own` if the load balancer has such a Service already.
pub fn open(
    owner: &Owner,
    class: Option<OwnerReference>,
    original: &Service,
    own: Option<&Service>,
    numbers: &BTreeSet<i32>,
) -> Write {
    let (key, opens) = (key(owner, &Key::of(original)), numbers.iter().copied().collect());
    let kept = own.into_iter().flat_map(|own| &own.ports).filter(|port| !numbers.contains(&port.number));
    let added = numbers.iter().filter_map(|number| original.port(*number));
    let ports: Vec<ServicePort> = kept.cloned().chain(added.map(|port| own_port(port, None))).collect();
    let purpose = format!("{} of Service {}", listed(numbers), original.name_any());
    if let Some(own) = own {
        let description = format!("open a node port on Service {key} for {purpose}");
        return Write { opens, ..patch(Kind::Service, own, description, json!({ "spec": ports_spec(&ports) })) };
    }
    let manifest = json!({
        "apiVersion": "v1",
        "kind": "Service",
        // None of the original's labels, by which Helm, Argo CD or a ServiceMonitor would take it for theirs.
        "metadata": {
            "name": &*key.name,
            "labels": { ORIGINAL_LABEL: original.name_any() },
            "ownerReferences": owners(None, class, original),
        },
        "spec": {
            "type": "NodePort",
            "ipFamilies": ["IPv4"],
            "selector": selector(original),
            "publishNotReadyAddresses": original.publishes_not_ready,
            "ports": ports.iter().map(port_spec).collect::<Value>(),
        },
    });
    let description = format!("create NodePort Service {key} for {purpose}");
    Write { kind: Kind::Service, key, edit: Edit::Create(manifest), description, opens }
}

/// Takes away the node ports that are not in use, and the Service with the last of them.
pub fn close(own: &Service, in_use: &BTreeSet<u16>) -> Option<Write> {
    let (key, is_in_use) = (Key::of(own), |port: &ServicePort| port.on_node.is_some_and(|port| in_use.contains(&port)));
    let (kept, spare): (Vec<_>, Vec<_>) = own.ports.iter().cloned().partition(is_in_use);
    if kept.is_empty() {
        return Some(delete(Kind::Service, own, format!("delete NodePort Service {key}")));
    }
    let description = format!("close {} of Service {key}", listed(&spare.iter().map(|port| port.number).collect()));
    (!spare.is_empty()).then(|| patch(Kind::Service, own, description, json!({ "spec": ports_spec(&kept) })))
}

/// Makes `own` lead where `original` does. A port that the original has lost stays until its route has gone.
pub(super) fn follow(own: &Service, original: &Service, class: Option<OwnerReference>) -> Option<Write> {
    let follow =
        |port: &ServicePort| original.port(port.number).map_or(port.clone(), |theirs| own_port(theirs, port.on_node));
    let (ports, owners) = (own.ports.iter().map(follow).collect::<Vec<_>>(), owners(Some(own), class, original));
    let is_alike = (&ports, &original.selector, original.publishes_not_ready, ServiceType::NodePort)
        == (&own.ports, &own.selector, own.publishes_not_ready, own.r#type);
    if is_alike && owners == own.owner_references() {
        return None;
    }
    let dropped = own.selector.iter().map(|(label, _)| (label.as_str(), None));
    let set = original.selector.iter().map(|(label, value)| (label.as_str(), Some(value)));
    let labels = (!original.selector.is_empty()).then(|| dropped.chain(set).collect::<BTreeMap<_, _>>());
    let spec = json!({
        "type": "NodePort",
        "selector": labels,
        "publishNotReadyAddresses": original.publishes_not_ready,
        "ports": ports.iter().map(port_spec).collect::<Value>(),
    });
    let description = format!("make Service {} follow Service {}", Key::of(own), original.name_any());
    Some(patch(Kind::Service, own, description, json!({ "metadata": { "ownerReferences": owners }, "spec": spec })))
}

/// Gives `own` a copy of each slice of an original that has no selector. `slices` are those of their namespace.
pub(super) fn copy_slices(own: &Service, original: &Service, slices: &[&EndpointSlice]) -> Vec<Write> {
    let of = |service: &Service| {
        let name = service.metadata.name.clone();
        slices.iter().copied().filter(move |slice| slice.service == name)
    };
    let mut copies: BTreeMap<Key, _> =
        of(own).filter(|slice| slice.is_ours).map(|copy| (Key::of(copy), copy)).collect();
    let (mut writes, owners) = (Vec::new(), Vec::from_iter(own.owner_ref(&())));
    for source in of(original).filter(|slice| slice.is_ipv4 && original.selector.is_empty()) {
        let ports: Vec<EndpointPort> = own.ports.iter().filter_map(|port| slice_port(source, original, port)).collect();
        if ports.is_empty() {
            continue;
        }
        let name = format!("{}-{}", own.name_any(), suffix(&source.metadata.name));
        let key = Key::new(own.metadata.namespace.as_deref(), &name);
        let manifest = json!({
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {
                "name": name,
                "labels": { SERVICE_NAME: own.name_any(), MANAGED_BY: SLICE_MANAGER },
                "ownerReferences": owners,
            },
            "addressType": "IPv4",
            "endpoints": source.endpoints,
            "ports": ports,
        });
        let description = format!("copy EndpointSlice {} to {key}", source.name_any());
        match copies.remove(&key) {
            Some(copy)
                if (&copy.endpoints, &copy.ports, copy.owner_references()) == (&source.endpoints, &ports, &owners) => {}
            Some(copy) => writes.push(patch(Kind::EndpointSlice, copy, description, manifest)),
            None => {
                let edit = Edit::Create(manifest);
                writes.push(Write { kind: Kind::EndpointSlice, key, edit, description, opens: Vec::new() });
            }
        }
    }
    let stale =
        copies.into_iter().map(|(key, copy)| delete(Kind::EndpointSlice, copy, format!("delete EndpointSlice {key}")));
    writes.into_iter().chain(stale).collect()
}

/// A slice's ports are matched to its Service's by name.
fn slice_port(source: &EndpointSlice, original: &Service, own: &ServicePort) -> Option<EndpointPort> {
    let name = original.port(own.number)?.name.as_deref().unwrap_or_default();
    let theirs = source.ports.iter().find(|port| port.name.as_deref().unwrap_or_default() == name)?;
    Some(EndpointPort { name: own.name.clone(), ..theirs.clone() })
}

/// Not under the original's name, which a ServiceMonitor that selects every Service would scrape.
fn own_port(original: &ServicePort, on_node: Option<u16>) -> ServicePort {
    ServicePort { name: Some(format!("alb-{}", original.number)), on_node, app_protocol: None, ..original.clone() }
}

fn port_spec(port: &ServicePort) -> Value {
    json!({ "name": port.name, "port": port.number, "targetPort": port.target, "nodePort": port.on_node })
}

fn ports_spec(ports: &[ServicePort]) -> Value {
    json!({ "type": "NodePort", "ports": ports.iter().map(port_spec).collect::<Value>() })
}

fn selector(service: &Service) -> Value {
    service.selector.iter().cloned().collect()
}

/// Kubernetes collects it only once both are gone. So it outlasts its original for as long as a route leads to
/// it, and outlasts a class that was retained or released. A Gateway cannot own across namespaces, so its class does.
fn owners(own: Option<&Service>, class: Option<OwnerReference>, original: &Service) -> Vec<OwnerReference> {
    let mut owners = own.map(|own| own.owner_references().to_vec()).unwrap_or_default();
    for owner in class.into_iter().chain(original.owner_ref(&())) {
        if owners.iter().all(|known| known.uid != owner.uid) {
            owners.retain(|known| (&known.kind, &known.name) != (&owner.kind, &owner.name));
            owners.push(owner);
        }
    }
    owners
}

fn listed(ports: &BTreeSet<i32>) -> String {
    format!("{} {}", if ports.len() == 1 { "port" } else { "ports" }, text::join(ports, ", "))
}

fn patch(kind: Kind, read: &impl Resource, description: String, merge_patch: Value) -> Write {
    let edit = Edit::Patch { version: read.meta().resource_version.clone(), merge_patch };
    Write { kind, key: Key::of(read), edit, description, opens: Vec::new() }
}

fn delete(kind: Kind, read: &impl Resource, description: String) -> Write {
    let edit = Edit::Delete { version: read.meta().resource_version.clone() };
    Write { kind, key: Key::of(read), edit, description, opens: Vec::new() }
}
