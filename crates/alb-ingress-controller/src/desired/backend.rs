//! From an Ingress's backend to a pool: the node port, and how it is spoken to.

use hawser_core::{Key, check_name, text};
use k8s_openapi::api::networking::v1::IngressBackend;

use super::Cluster;
use crate::{
    api::{
        Service,
        annotations::{self, Found, Layer, Place, switch},
    },
    chain::Authority,
    routing::Trust,
};

/// The Service, and its node port.
pub(super) fn resolve<'a>(
    backend: &IngressBackend,
    namespace: Option<&str>,
    cluster: &Cluster<'a>,
) -> Result<(&'a Service, u16), String> {
    let reference = backend.service.as_ref().ok_or("a resource cannot be a backend; name a Service")?;
    let name = &reference.name;
    let service = cluster.services.get(&Key::new(namespace, name));
    let service = service.ok_or_else(|| format!("there is no Service {name}; create it"))?;
    let ports =
        service.ports.as_ref().ok_or_else(|| format!("Service {name} has no node ports; set its type to NodePort"))?;

    let wanted = reference.port.clone().unwrap_or_default();
    let wanted_name = wanted.name.filter(|name| !name.is_empty());
    let port = ports
        .iter()
        .find(|port| wanted.number == Some(port.number) || (wanted_name.is_some() && wanted_name == port.name));
    let title = wanted_name.unwrap_or_else(|| wanted.number.unwrap_or_default().to_string());
    let port = port.ok_or_else(|| format!("Service {name} has no TCP port {title}; add it, or name another"))?;
    let on_node = port.on_node.ok_or_else(|| format!("port {title} of Service {name} has no nodePort; set one"))?;
    Ok((service, on_node))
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
            let key = secret_key(reference)?;
            let in_secret = |fault| format!("in Secret {}, {fault}", key.name);
            (reference, cluster.secret(&key).and_then(|content| content.authority.clone().map_err(in_secret)))
        }
        [None, Some(inline)] => (inline, Authority::parse(inline.value.as_bytes())),
        [None, None] => return Ok(None),
    };
    authority.map(|authority| Some((found, authority))).map_err(|fault| found.fault(fault))
}

/// Only a class, which an administrator writes, may reach into a namespace.
pub(super) fn secret_key(reference: Found<'_>) -> Result<Key, String> {
    let Layer { place, meta } = reference.layer;
    reference.parse(|value| {
        let value = value.to_ascii_lowercase();
        let parts = value.split_once('/').map(|(namespace, name)| (text::trim(namespace), text::trim(name)));
        let own = meta.namespace.as_deref().unwrap_or_default();
        let (namespace, name) = match (place, parts) {
            (Place::Class, None) => return Err("write NAMESPACE/NAME".to_owned()),
            (Place::Ingress | Place::Service, Some((namespace, _))) if namespace != own => {
                return Err("name a Secret in this namespace".to_owned());
            }
            _ => parts.unwrap_or((own, &value)),
        };
        check_name(namespace).and(check_name(name)).map(|()| Key::new(Some(namespace), name))
    })
}
