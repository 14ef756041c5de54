//! Lays the desired state over a live load balancer. What it says nothing about stays as it is.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::pools::{Pools, pool_of};
use crate::{
    node_ports::Backend,
    routing::{self, Condition, Conditions, Cookie, Path, Pool, Protocol, Table},
    spec::{Address, LoadBalancerSpec},
    stackit::wire::{self, LoadBalancer},
};

/// The API wants at least one listener.
pub const IDLE_LISTENER: &str = "dummy-port-80";

/// A load balancer that has only what cannot be changed later.
pub fn foundation(name: String, spec: &LoadBalancerSpec) -> LoadBalancer {
    let (network_id, role) = (spec.project.network.clone(), "ROLE_LISTENERS_AND_TARGETS".to_owned());
    let mut body = LoadBalancer {
        name,
        networks: vec![wire::Network { network_id, role, ..Default::default() }],
        // STACKIT would otherwise look for the nodes' servers to add a security group to.
        disable_target_security_group_assignment: true,
        ..LoadBalancer::default()
    };
    set_address(&mut body, &spec.balancer.address);
    body
}

pub fn address_of(live: &LoadBalancer) -> Address {
    if live.options.private_network_only {
        Address::Private
    } else if live.options.ephemeral_address {
        Address::Ephemeral
    } else {
        Address::Static(live.external_address.clone())
    }
}

/// The API takes exactly one of the three, though it returns an ephemeral address too.
pub fn set_address(body: &mut LoadBalancer, address: &Address) {
    body.options.private_network_only = *address == Address::Private;
    body.options.ephemeral_address = *address == Address::Ephemeral;
    body.external_address = if let Address::Static(address) = address { address.clone() } else { String::new() };
}

/// `certificates` has the ids for each HTTPS port. A port without any is left out.
/// Also returns the pools that have no node port yet, by name.
pub fn render(
    live: &LoadBalancer,
    spec: &LoadBalancerSpec,
    certificates: &BTreeMap<u16, Vec<String>>,
) -> (LoadBalancer, BTreeMap<String, Backend>) {
    let mut body = live.clone();
    body.plan_id.clone_from(&spec.balancer.plan);
    body.options.access_control.allowed_source_ranges = spec.balancer.source_ranges.iter().cloned().collect();

    let sinks = spec.balancer.sinks.iter();
    body.options.observability.extend(sinks.map(|(name, sink)| ((*name).to_owned(), json!(sink))));

    let mut pools = Pools::new(live, spec);
    let listeners = spec.table.0.iter().filter_map(|(port, wanted)| {
        let mut listener = live.listener(*port).cloned().unwrap_or_default();
        listener.https = match wanted.protocol {
            Protocol::Http => None,
            Protocol::Https => {
                let mut https = listener.https.unwrap_or_default();
                https
                    .certificate_config
                    .certificate_ids
                    .clone_from(certificates.get(port).filter(|ids| !ids.is_empty())?);
                Some(https)
            }
        };
        let hosts = wanted.hosts.iter().map(|(name, rules)| host(listener.hosts(), name, rules, &mut pools)).collect();
        listener.waf_config_name = spec.balancer.firewall.clone().unwrap_or_default();
        Some(finish(listener, format!("port-{port}"), *port, wanted.protocol, hosts))
    });
    body.listeners = listeners.collect();
    if body.listeners.is_empty() {
        body.listeners.push(idle_listener());
    }
    let (target_pools, pending) = pools.finish();
    (LoadBalancer { target_pools, ..body }, pending)
}

/// What a live load balancer routes, in our terms. The responder's pool reads as the dead one.
pub fn table_of(live: &LoadBalancer) -> Table {
    let pools: BTreeMap<&str, Pool> =
        live.target_pools.iter().map(|pool| (pool.name.as_str(), pool_of(pool))).collect();
    let rule = |rule: &wire::Rule| {
        let wire::Cookie { name, ttl, .. } = &rule.cookie_persistence;
        let seconds = ttl.trim_end_matches('s').parse().unwrap_or_default();
        routing::Rule {
            pool: pools.get(rule.target_pool.as_str()).filter(|pool| !pool.is_responder).cloned().unwrap_or(Pool::DEAD),
            websocket: rule.web_socket,
            cookie: (!name.is_empty()).then(|| Cookie { name: name.clone(), seconds }),
            when: conditions_of(rule),
            ..routing::Rule::unavailable(path_of(rule))
        }
    };
    let listeners = live.listeners.iter().map(|listener| {
        let hosts = listener.hosts().iter().map(|host| (host.host.clone(), host.rules.iter().map(rule).collect()));
        (listener.port, routing::Listener { protocol: protocol_of(listener), hosts: hosts.collect() })
    });
    Table(listeners.collect())
}

pub fn protocol_of(listener: &wire::Listener) -> Protocol {
    if listener.protocol == "PROTOCOL_HTTPS" { Protocol::Https } else { Protocol::Http }
}

pub fn idle_listener() -> wire::Listener {
    finish(wire::Listener::default(), IDLE_LISTENER.to_owned(), 80, Protocol::Http, Vec::new())
}

fn finish(
    listener: wire::Listener,
    name: String,
    port: u16,
    protocol: Protocol,
    hosts: Vec<wire::Host>,
) -> wire::Listener {
    let http = Some(wire::Http { hosts: Some(hosts), ..listener.http.unwrap_or_default() });
    wire::Listener { name, port, protocol: format!("PROTOCOL_{protocol}"), http, ..listener }
}

fn host<'a>(live: &[wire::Host], name: &str, rules: &'a [routing::Rule], pools: &mut Pools<'a>) -> wire::Host {
    let live = live.iter().find(|host| host.host == name).cloned().unwrap_or_default();
    let rules = rules.iter().map(|wanted| {
        let is_same = |rule: &&wire::Rule| path_of(rule) == wanted.path && conditions_of(rule) == wanted.when;
        let mut rule = live.rules.iter().find(is_same).cloned().unwrap_or_default();
        let condition = |Condition { name, value }: &Condition| json!({ "name": name, "exactMatch": value });
        rule.headers = wanted.when.headers.iter().map(condition).collect();
        rule.query_parameters = wanted.when.query.iter().map(condition).collect();
        match &wanted.path {
            Path::Exact(path) => rule.path.exact_match.clone_from(path),
            Path::Prefix(path) => rule.path.prefix.clone_from(path),
        }
        rule.target_pool = pools.name_for(&wanted.pool);
        rule.web_socket = wanted.websocket;
        rule.cookie_persistence = wanted.cookie.as_ref().map_or_else(wire::Cookie::default, |cookie| wire::Cookie {
            name: cookie.name.clone(),
            ttl: format!("{}s", cookie.seconds),
            rest: rule.cookie_persistence.rest.clone(),
        });
        rule
    });
    wire::Host { host: name.to_owned(), rules: rules.collect(), rest: live.rest }
}

pub fn conditions_of(rule: &wire::Rule) -> Conditions {
    let read = |condition: &Value| {
        let field = |name| condition.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        Condition { name: field("name"), value: field("exactMatch") }
    };
    Conditions::new(rule.headers.iter().map(read).collect(), rule.query_parameters.iter().map(read).collect())
}

/// No path matches everything.
pub fn path_of(rule: &wire::Rule) -> Path {
    match (rule.path.exact_match.as_str(), rule.path.prefix.as_str()) {
        ("", "") => Path::prefix("/"),
        ("", prefix) => Path::Prefix(prefix.to_owned()),
        (exact, _) => Path::Exact(exact.to_owned()),
    }
}
