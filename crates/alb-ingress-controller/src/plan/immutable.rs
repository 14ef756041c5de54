//! What is fixed when a load balancer is made. It is never replaced to change that, since its address would go.

use super::render::address_of;
use crate::{
    api::annotations::{EXTERNAL_ADDRESS, INTERNAL},
    spec::{Address, LoadBalancerSpec},
    stackit::wire::LoadBalancer,
};

const FIX: &str = "STACKIT cannot change that, so undo the edit or move the Ingresses to a new IngressClass";

/// The address to send, and a warning for each thing that stays other than desired.
pub fn settle(live: &LoadBalancer, spec: &LoadBalancerSpec) -> (Address, Vec<String>) {
    let (held, wanted) = (address_of(live), &spec.balancer.address);
    let at = live.address().map(|address| format!(" at {address}")).unwrap_or_default();
    let (address, conflict) = match (&held, wanted) {
        _ if held == *wanted => (wanted, None),
        (Address::Ephemeral, Address::Static(address)) if *address == live.external_address => (wanted, None),
        (Address::Private, _) => (&held, Some((INTERNAL, format!("is still internal{at}")))),
        (_, Address::Private) => (&held, Some((INTERNAL, format!("is still public{at}")))),
        (Address::Ephemeral, _) => (&held, Some((EXTERNAL_ADDRESS, format!("keeps its ephemeral address{at}")))),
        (Address::Static(_), _) => (&held, Some((EXTERNAL_ADDRESS, format!("keeps its static address{at}")))),
    };
    let mut warnings = Vec::new();
    warnings
        .extend(conflict.map(|(key, state)| format!("metadata.annotations[{key}]: the load balancer {state}. {FIX}")));
    if !live.networks.iter().any(|network| network.network_id.eq_ignore_ascii_case(&spec.project.network)) {
        let network = &spec.project.network;
        warnings
            .push(format!("applicationLoadBalancer.networkId: the load balancer is not in network {network}. {FIX}"));
    }
    (address.clone(), warnings)
}
