//! What is fixed when a load balancer is made. It is never replaced to change that, since its address would go.

use super::render::address_of;
use crate::{
    api::annotations::{EXTERNAL_ADDRESS, INTERNAL},
    owner::Owner,
    spec::{Address, LoadBalancerSpec},
    stackit::wire::LoadBalancer,
};

/// The address to send, and a warning for each thing that stays other than desired.
pub fn settle(owner: &Owner, live: &LoadBalancer, spec: &LoadBalancerSpec) -> (Address, Vec<String>) {
    let fix = format!(
        "STACKIT cannot change that, so undo the edit or move the {} to a new {}",
        owner.members(),
        owner.kind()
    );
    let [internal, external] = [INTERNAL, EXTERNAL_ADDRESS].map(|key| format!("metadata.annotations[{key}]"));
    let external = if owner.is_gateway() { "spec.addresses".to_owned() } else { external };
    let (held, wanted) = (address_of(live), &spec.balancer.address);
    let at = live.address().map(|address| format!(" at {address}")).unwrap_or_default();
    let (address, conflict) = match (&held, wanted) {
        _ if held == *wanted => (wanted, None),
        (Address::Ephemeral, Address::Static(address)) if *address == live.external_address => (wanted, None),
        (Address::Private, _) => (&held, Some((internal, format!("is still internal{at}")))),
        (_, Address::Private) => (&held, Some((internal, format!("is still public{at}")))),
        (Address::Ephemeral, _) => (&held, Some((external, format!("keeps its ephemeral address{at}")))),
        (Address::Static(_), _) => (&held, Some((external, format!("keeps its static address{at}")))),
    };
    let mut warnings = Vec::new();
    warnings.extend(conflict.map(|(field, state)| format!("{field}: the load balancer {state}. {fix}")));
    if !live.networks.iter().any(|network| network.network_id.eq_ignore_ascii_case(&spec.project.network)) {
        let network = &spec.project.network;
        warnings
            .push(format!("applicationLoadBalancer.networkId: the load balancer is not in network {network}. {fix}"));
    }
    (address.clone(), warnings)
}
