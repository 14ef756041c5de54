//! From an Ingress's backend to a pool: the node port, and how it is spoken to.

use hawser_core::{Key, check_name, text};
use k8s_openapi::{api::networking::v1::IngressBackend, jiff::Timestamp};

use super::Cluster;
use crate::{
    api::{
        Service, ServicePort, ServiceType,
        annotations::{self, Found, Layer, Place, switch},
    },
    chain::Authority,
    node_ports::{self, Backend},
    owner::Owner,
    routing::{HealthCheck, NodePort, Pool, Trust},
};

/// Why a backend cannot be reached, with the fix.
pub(super) struct Fault {
    pub message: String,
    /// Set if Kubernetes would not open a node port for it, with when to ask again.
    pub refused: Option<(Backend, Timestamp)>,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { message, refused: None }
    }
}

/// The Service, the node port that leads to it, and the port for health checks if it has one.
pub(super) fn resolve<'a>(
    backend: &IngressBackend,
    namespace: Option<&str>,
    owner: &Owner,
    cluster: &Cluster<'a>,
) -> Result<(&'a Service, NodePort, Option<u16>), Fault> {
    let reference =
        backend.service.as_ref().ok_or_else(|| "a resource cannot be a backend; name a Service".to_owned())?;
    let (name, key) = (&reference.name, Key::new(namespace, &reference.name));
    let service = cluster.services.get(&key).ok_or_else(|| format!("there is no Service {name}; create it"))?;
    let wanted = reference.port.clone().unwrap_or_default();
    let wanted_name = wanted.name.filter(|name| !name.is_empty());
    let title = wanted_name.clone().unwrap_or_else(|| wanted.number.unwrap_or_default().to_string());
    let is_wanted =
        |port: &ServicePort| wanted.number == Some(port.number) || (wanted_name.is_some() && wanted_name == port.name);
    node_port(service, is_wanted, &title, owner, cluster).map(|(port, health_port)| (*service, port, health_port))
}

/// The node port that leads to the port called `title`, and the port for health checks if there is one.
pub(super) fn node_port(
    service: &Service,
    is_wanted: impl Fn(&ServicePort) -> bool,
    title: &str,
    owner: &Owner,
    cluster: &Cluster<'_>,
) -> Result<(NodePort, Option<u16>), Fault> {
    let (key, opens_ports) = (Key::of(service), cluster.policy.node_port_services);
    let name = &key.name;
    match service.r#type {
        ServiceType::ExternalName => {
            return Err(format!(
                "Service {name} is an ExternalName, which no node port can lead to; name one with endpoints"
            )
            .into());
        }
        ServiceType::ClusterIp if !opens_ports => {
            return Err(format!("Service {name} has no node ports; set its type to NodePort").into());
        }
        _ => {}
    }

    let port = service.ports.iter().find(|port| is_wanted(port));
    let port = port.ok_or_else(|| format!("Service {name} has no TCP port {title}; add it, or name another"))?;
    let backend = Backend { service: key.clone(), port: port.number };
    match port.on_node {
        Some(on_node) => Ok((NodePort::Open(on_node), service.health_port)),
        // Only in a file given to `plan`.
        None if service.r#type == ServiceType::NodePort => Ok((NodePort::Pending(backend), None)),
        None if opens_ports => Ok((own_node_port(service, backend, owner, cluster)?, None)),
        None => Err(format!("port {title} of Service {name} has no nodePort; set one").into()),
    }
}

fn own_node_port(
    original: &Service,
    backend: Backend,
    owner: &Owner,
    cluster: &Cluster<'_>,
) -> Result<NodePort, Fault> {
    let (key, name) = (node_ports::key(owner, &backend.service), &backend.service.name);
    let own = cluster.services.get(&key);
    if own.is_some_and(|own| !node_ports::is_for(owner, own)) {
        return Err(format!(
            "Service {} has the name that the NodePort Service for {name} needs; rename or delete it",
            key.name
        )
        .into());
    }
    if let Some(on_node) = own.and_then(|own| own.port(backend.port)?.on_node) {
        return Ok(NodePort::Open(on_node));
    }
    if original.selector.is_empty() && !cluster.policy.sees_endpoint_slices {
        return Err(format!(
            "Service {name} has no selector, and the controller may not list EndpointSlices; grant that"
        )
        .into());
    }
    match cluster.refusals.get(&key) {
        Some(refusal) => Err(Fault {
            message: format!(
                "Kubernetes would not open a node port for Service {name}: {}; allow that, and it is tried again",
                refusal.cause
            ),
            refused: Some((backend, refusal.retry_at)),
        }),
        None => Ok(NodePort::Pending(backend)),
    }
}

pub(super) fn pool(
    port: NodePort,
    health_port: Option<u16>,
    tls: Option<Trust>,
    check: Option<Box<HealthCheck>>,
) -> Pool {
    // A node without a pod fails a check through the node port too.
    let health_port = health_port.filter(|_| check.as_ref().is_none_or(|check| check.http.is_none()));
    Pool { tls, health_port, check, ..Pool::plain(port) }
}

/// None for plain HTTP.
pub(super) fn trust(layers: &[Layer<'_>], cluster: &Cluster<'_>) -> Result<Option<Trust>, String> {
    // The old spelling only chose one of three kinds of trust, so `false` there turns nothing off.
    let switches = layers.iter().filter_map(|layer| layer.find(annotations::TLS_ENABLED));
    let is_enabled = switches.into_iter().find(|found| !(found.is_former && switch(found.value) == Ok(false)));
    let is_enabled = is_enabled.map(|found| found.parse(switch)).transpose()?;
    if is_enabled == Some(false) {
        return Ok(None);
    }
    let skips = annotations::read(layers, annotations::TLS_SKIP, switch)? == Some(true);
    match authority(layers, cluster)? {
        Some((found, _)) if skips => Err(found.fault(format!("contradicts {}; remove one", annotations::TLS_SKIP))),
        Some((_, authority)) => Ok(Some(Trust::Custom(authority))),
        None if skips => Ok(Some(Trust::Anyone)),
        None => Ok(is_enabled.map(|_| Trust::System)),
    }
}

fn authority<'a>(layers: &[Layer<'a>], cluster: &Cluster<'_>) -> Result<Option<(Found<'a>, Authority)>, String> {
    let mut given =
        layers.iter().map(|layer| [annotations::TLS_CA_SECRET, annotations::TLS_CA].map(|key| layer.find(key)));
    let nearest = given.find(|pair| pair.iter().any(Option::is_some)).unwrap_or_default();
    let (found, authority) = match nearest.map(|found| found.filter(|found| !found.value.is_empty())) {
        [Some(reference), _] => {
            let key = namespaced_key(reference)?;
            let in_secret = |fault| format!("in Secret {}, {fault}", key.name);
            (reference, cluster.secret(&key).and_then(|content| content.authority.clone().map_err(in_secret)))
        }
        [None, Some(inline)] => (inline, Authority::parse(inline.value.as_bytes())),
        [None, None] => return Ok(None),
    };
    authority.map(|authority| Some((found, authority))).map_err(|fault| found.fault(fault))
}

/// Only a class, which an administrator writes, may reach into a namespace.
pub fn namespaced_key(reference: Found<'_>) -> Result<Key, String> {
    let Layer { place, meta } = reference.layer;
    reference.parse(|value| {
        let value = value.to_ascii_lowercase();
        let parts = value.split_once('/').map(|(namespace, name)| (text::trim(namespace), text::trim(name)));
        let own = meta.namespace.as_deref().unwrap_or_default();
        let (namespace, name) = match (place, parts) {
            (Place::Class, None) => return Err("write NAMESPACE/NAME".to_owned()),
            (_, Some((namespace, _))) if place != Place::Class && namespace != own => {
                return Err("name a Secret in this namespace".to_owned());
            }
            _ => parts.unwrap_or((own, &value)),
        };
        check_name(namespace).and(check_name(name)).map(|()| Key::new(Some(namespace), name))
    })
}
