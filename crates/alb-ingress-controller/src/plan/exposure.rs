//! Exposes nothing more while a class asks for a restriction that is not in effect. Nodes, certificates and the
//! routes that are live still follow the cluster.

use hawser_core::Problem;

use super::render::{IDLE_LISTENER, address_of, conditions_of, idle_listener, path_of};
use crate::{
    api::annotations::INTERNAL,
    owner::Owner,
    spec::{Address, LoadBalancerSpec},
    stackit::wire::{Host, LoadBalancer},
};

/// Why nothing may be exposed, if that is so.
pub fn doubt(owner: &Owner, live: Option<&LoadBalancer>, spec: &LoadBalancerSpec) -> Option<Problem> {
    let is_public =
        spec.balancer.address == Address::Private && live.is_some_and(|live| address_of(live) != Address::Private);
    let message = format!(
        "annotation {INTERNAL}: the load balancer is public, so it gets no new route; undo the edit, or move the {} to a new {}",
        owner.members(),
        owner.kind()
    );
    spec.balancer.doubt.clone().or_else(|| is_public.then(|| Problem::terminal("StillPublic", message)))
}

/// Takes the new routes out of `body`, and puts back the restrictions that it would lift. Returns whether it had any such route.
pub fn restrain(body: &mut LoadBalancer, live: &LoadBalancer, spec: &LoadBalancerSpec) -> bool {
    let (ranges, is_misspelt) = (&mut body.options.access_control.allowed_source_ranges, spec.balancer.doubt.is_some());
    if ranges.is_empty() && is_misspelt {
        ranges.clone_from(&live.options.access_control.allowed_source_ranges);
    }
    let mut has_new_routes = false;
    for listener in &mut body.listeners {
        let before = live.listener(listener.port).cloned().unwrap_or_default();
        if listener.waf_config_name.is_empty() && is_misspelt {
            listener.waf_config_name.clone_from(&before.waf_config_name);
        }
        if let Some(hosts) = listener.http.as_mut().and_then(|http| http.hosts.as_mut()) {
            has_new_routes |= keep_live_routes(hosts, before.hosts());
        }
    }
    body.listeners.retain(|listener| listener.name == IDLE_LISTENER || !listener.hosts().is_empty());
    if body.listeners.is_empty() {
        body.listeners.push(idle_listener());
    }
    has_new_routes
}

fn keep_live_routes(hosts: &mut Vec<Host>, live: &[Host]) -> bool {
    let mut has_dropped = false;
    for Host { host, rules, .. } in hosts.iter_mut() {
        let (before, count) = (live.iter().filter(|live| live.host == *host).flat_map(|live| &live.rules), rules.len());
        rules.retain(|rule| {
            before.clone().any(|old| path_of(old) == path_of(rule) && conditions_of(old) == conditions_of(rule))
        });
        has_dropped |= rules.len() < count;
    }
    hosts.retain(|host| !host.rules.is_empty());
    has_dropped
}
