//! Lays the desired state over a live load balancer. What it says nothing about stays as it is.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    chain::Authority,
    names,
    node_ports::Backend,
    routing::{self, NodePort, Path, Pool, Protocol, Trust},
    spec::{Address, LoadBalancerSpec},
    stackit::wire::{self, HealthCheck, LoadBalancer, Target, TargetPool, TlsConfig},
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

    let mut pools = Pools { live, targets: targets(live, spec), rendered: BTreeMap::new() };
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
    let pending = pools.rendered.iter().filter_map(|(wanted, pool)| match &wanted.port {
        NodePort::Pending(backend) => Some((pool.name.clone(), backend.clone())),
        NodePort::Open(_) => None,
    });
    let pending = pending.collect();
    body.target_pools = pools.rendered.into_values().collect();
    body.target_pools.sort_by(|one, other| one.name.cmp(&other.name));
    (body, pending)
}

pub fn idle_listener() -> wire::Listener {
    finish(wire::Listener::default(), IDLE_LISTENER.to_owned(), 80, Protocol::Http, Vec::new())
}

/// Gives the pool `pending` its node port, and the name that goes with that.
pub fn fill_in_port(body: &mut LoadBalancer, pending: &str, port: u16) {
    let Some(mut pool) = body.pool(pending).cloned() else { return };
    pool.target_port = port;
    pool.name = free_name(&pool_of(&pool), |name| body.pool(name).is_some());
    let hosts = body.listeners.iter_mut().filter_map(|listener| listener.http.as_mut()?.hosts.as_mut()).flatten();
    for rule in hosts.flat_map(|host| &mut host.rules).filter(|rule| rule.target_pool == pending) {
        rule.target_pool.clone_from(&pool.name);
    }
    body.target_pools.retain(|pool| pool.name != pending);
    body.target_pools.push(pool);
    body.target_pools.sort_by(|one, other| one.name.cmp(&other.name));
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
        let headers: Vec<_> =
            wanted.header.iter().map(|header| json!({ "name": header.name, "exactMatch": header.value })).collect();
        let is_same = |rule: &&wire::Rule| {
            path_of(rule) == wanted.path && rule.headers == headers && rule.query_parameters.is_empty()
        };
        let mut rule = live.rules.iter().find(is_same).cloned().unwrap_or_default();
        rule.headers = headers;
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

/// No path matches everything.
pub fn path_of(rule: &wire::Rule) -> Path {
    match (rule.path.exact_match.as_str(), rule.path.prefix.as_str()) {
        ("", "") => Path::prefix("/"),
        ("", prefix) => Path::Prefix(prefix.to_owned()),
        (exact, _) => Path::Exact(exact.to_owned()),
    }
}

/// A cluster without nodes is more likely misread than real, so the live targets stay then.
fn targets(live: &LoadBalancer, spec: &LoadBalancerSpec) -> Vec<Target> {
    let live = live.target_pools.iter().flat_map(|pool| &pool.targets);
    let live: BTreeMap<&str, &Target> = live.map(|target| (target.ip.as_str(), target)).collect();
    if spec.targets.is_empty() {
        return live.into_values().take(routing::Limit::TARGETS.most).cloned().collect();
    }
    let targets = spec.targets.iter().map(|(ip, name)| {
        let ip = ip.to_string();
        let rest = live.get(ip.as_str()).map(|target| target.rest.clone()).unwrap_or_default();
        Target { display_name: name.clone(), ip, rest }
    });
    let mut targets: Vec<Target> = targets.collect();
    targets.sort_by(|one, other| one.ip.cmp(&other.ip));
    targets
}

struct Pools<'a> {
    live: &'a LoadBalancer,
    targets: Vec<Target>,
    rendered: BTreeMap<&'a Pool, TargetPool>,
}

impl<'a> Pools<'a> {
    fn name_for(&mut self, wanted: &'a Pool) -> String {
        if let Some(pool) = self.rendered.get(wanted) {
            return pool.name.clone();
        }
        let port = if let NodePort::Open(port) = wanted.port { port } else { 0 };
        let on_port = || self.live.target_pools.iter().filter(|pool| pool.target_port == port);
        let is_taken =
            |name: &str| self.live.pool(name).is_some() || self.rendered.values().any(|pool| pool.name == name);
        // Under its live name a pool keeps its connections and what its health checks have learnt.
        let mut pool = on_port().find(|pool| pool_of(pool) == *wanted).cloned().unwrap_or_else(|| {
            let kin = on_port().next().cloned().unwrap_or_default();
            TargetPool {
                name: free_name(wanted, is_taken),
                target_port: port,
                tls_config: tls(wanted.tls.as_ref()),
                active_health_check: health_check(wanted),
                ..kin
            }
        });
        pool.targets.clone_from(&self.targets);
        self.rendered.entry(wanted).or_insert(pool).name.clone()
    }
}

fn free_name(wanted: &Pool, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = if let NodePort::Open(port) = wanted.port { format!("port-{port}") } else { "pending".to_owned() };
    let mut name = match wanted {
        _ if *wanted == Pool::DEAD => "no-backend".to_owned(),
        Pool { tls: None, health_port: None, .. } => stem.clone(),
        _ => format!("{stem}-{}", names::short(&hawser_core::digest(wanted))),
    };
    while is_taken(&name) {
        name = format!("{stem}-{}", names::short(&hawser_core::digest(&name)));
    }
    name
}

/// What a live pool does, in our terms.
pub fn pool_of(live: &TargetPool) -> Pool {
    let TlsConfig { enabled, skip_certificate_validation, custom_ca, .. } = &live.tls_config;
    let unreadable = |_| Authority { digest: hawser_core::digest(custom_ca), pem: custom_ca.as_str().into() };
    let tls = enabled.then(|| match custom_ca.as_str() {
        _ if *skip_certificate_validation => Trust::Anyone,
        "" => Trust::System,
        // Upstream sends the PEM as it is, so that may come back too.
        stored => Trust::Custom(
            Authority::parse(&BASE64_STANDARD.decode(stored).unwrap_or_else(|_| stored.into()))
                .unwrap_or_else(unreadable),
        ),
    });
    Pool {
        port: NodePort::Open(live.target_port),
        tls,
        health_port: Some(live.active_health_check.alt_port).filter(|port| *port != 0),
    }
}

fn tls(trust: Option<&Trust>) -> TlsConfig {
    TlsConfig {
        enabled: trust.is_some(),
        skip_certificate_validation: trust == Some(&Trust::Anyone),
        custom_ca: if let Some(Trust::Custom(authority)) = trust {
            BASE64_STANDARD.encode(&*authority.pem)
        } else {
            String::new()
        },
        ..TlsConfig::default()
    }
}

fn health_check(pool: &Pool) -> HealthCheck {
    let Some(alt_port) = pool.health_port else { return HealthCheck::default() };
    // kube-proxy answers in plain HTTP, and the check would otherwise take on the pool's TLS.
    let plain = pool.tls.as_ref().map(|_| ("tls", json!({ "enabled": false })));
    let http = [("path", json!("/healthz")), ("okStatuses", json!(["200"]))].into_iter().chain(plain);
    HealthCheck {
        alt_port,
        interval: "5s".to_owned(),
        interval_jitter: "1s".to_owned(),
        timeout: "3s".to_owned(),
        healthy_threshold: 1,
        unhealthy_threshold: 3,
        http_health_checks: http.collect::<Value>(),
        ..HealthCheck::default()
    }
}
