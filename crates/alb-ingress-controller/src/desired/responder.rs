//! The pool that leads to the responder.

use hawser_core::Key;
use k8s_openapi::jiff::Timestamp;

use super::{
    Cluster,
    backend::{self, Fault},
};
use crate::{owner::Owner, routing::Pool};

#[derive(Debug)]
pub(super) struct Responder {
    /// The load balancer does not say who it is, so each has its own port.
    pub port: u16,
    pub pool: Pool,
}

/// None if no responder is installed.
pub(super) fn find(owner: &Owner, cluster: &Cluster<'_>, now: Timestamp) -> Result<Option<Responder>, Fault> {
    let Some(directory) = cluster.directory else { return Ok(None) };
    let key = Key::of(directory);
    let service = cluster.services.get(&key).ok_or_else(|| format!("there is no Service {key}; upgrade the chart"))?;
    let held = directory.port_of(owner);
    if let Some(refusal) = cluster.refusals.get(&key).filter(|refusal| held.is_none() && now < refusal.retry_at) {
        return Err(format!("ConfigMap {key} cannot be written: {}", refusal.cause).into());
    }
    let mut ports = service.ports.iter().filter_map(|port| u16::try_from(port.number).ok());
    let port = held.or_else(|| ports.find(|port| directory.is_free(*port))).ok_or_else(|| {
        format!(
            "each port of the responder {key} serves another load balancer; give this {} a release of its own",
            owner.noun()
        )
    })?;
    let number = i32::from(port);
    let (on_node, _) = backend::node_port(service, |port| port.number == number, &port.to_string(), owner, cluster)?;
    Ok(Some(Responder { port, pool: Pool { is_responder: true, ..Pool::plain(on_node) } }))
}
