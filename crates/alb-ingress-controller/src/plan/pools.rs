//! Pools, as the API has them and in our terms.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    chain::Authority,
    names,
    node_ports::Backend,
    routing::{self, NodePort, Pool, Trust},
    spec::LoadBalancerSpec,
    stackit::wire::{HealthCheck, LoadBalancer, Target, TargetPool, TlsConfig},
};

/// What the name of the responder's pool starts with.
const RESPONDER: &str = "responder";
/// In the name of a pool whose health check came from annotations. Any other pool's check is left as it is.
const CHECKED: &str = "-check";

/// Gives the pool `pending` its node port, and the name that goes with that.
pub fn fill_in_port(body: &mut LoadBalancer, pending: &str, port: u16) {
    let Some(mut pool) = body.pool(pending).cloned() else { return };
    pool.target_port = port;
    pool.name = free_name(&pool_of(&pool), |name| name != pending && body.pool(name).is_some());
    let hosts = body.listeners.iter_mut().filter_map(|listener| listener.http.as_mut()?.hosts.as_mut()).flatten();
    for rule in hosts.flat_map(|host| &mut host.rules).filter(|rule| rule.target_pool == pending) {
        rule.target_pool.clone_from(&pool.name);
    }
    body.target_pools.retain(|pool| pool.name != pending);
    body.target_pools.push(pool);
    body.target_pools.sort_by(|one, other| one.name.cmp(&other.name));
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

pub struct Pools<'a> {
    live: &'a LoadBalancer,
    targets: Vec<Target>,
    rendered: BTreeMap<&'a Pool, TargetPool>,
}

impl<'a> Pools<'a> {
    pub fn new(live: &'a LoadBalancer, spec: &LoadBalancerSpec) -> Self {
        Self { live, targets: targets(live, spec), rendered: BTreeMap::new() }
    }

    /// Also returns those that have no node port yet, by name.
    pub fn finish(self) -> (Vec<TargetPool>, BTreeMap<String, Backend>) {
        let pending = self.rendered.iter().filter_map(|(wanted, pool)| match &wanted.port {
            NodePort::Pending(backend) => Some((pool.name.clone(), backend.clone())),
            NodePort::Open(_) => None,
        });
        let pending = pending.collect();
        let mut pools: Vec<_> = self.rendered.into_values().collect();
        pools.sort_by(|one, other| one.name.cmp(&other.name));
        (pools, pending)
    }

    pub fn name_for(&mut self, wanted: &'a Pool) -> String {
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
    let mut stem = match wanted.port {
        _ if wanted.is_responder => RESPONDER.to_owned(),
        NodePort::Open(port) => format!("port-{port}"),
        NodePort::Pending(_) => "pending".to_owned(),
    };
    stem.extend(wanted.check.as_ref().map(|_| CHECKED));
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
    let health_port = Some(live.active_health_check.alt_port).filter(|port| *port != 0);
    let check = live.name.contains(CHECKED).then(|| check_of(&live.active_health_check)).map(Box::new);
    Pool {
        port: NodePort::Open(live.target_port),
        tls,
        health_port,
        check,
        is_responder: live.name.starts_with(RESPONDER),
    }
}

fn check_of(live: &HealthCheck) -> routing::HealthCheck {
    let seconds = |text: &str| text.trim_end_matches('s').parse().unwrap_or_default();
    let field = |name| live.http_health_checks.get(name).filter(|_| live.alt_port == 0).cloned();
    let http = field("path").zip(field("okStatuses")).and_then(|pair| serde_json::from_value(json!(pair)).ok());
    routing::HealthCheck {
        http,
        interval_seconds: seconds(&live.interval),
        timeout_seconds: seconds(&live.timeout),
        healthy_threshold: live.healthy_threshold,
        unhealthy_threshold: live.unhealthy_threshold,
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
    if pool.health_port.is_none() && pool.check.is_none() {
        return HealthCheck::default();
    }
    let check = pool.check.as_deref().cloned().unwrap_or_default();
    let http = match (check.http, pool.health_port, &pool.tls) {
        (Some((path, statuses)), ..) => json!({ "path": path, "okStatuses": statuses }),
        (None, Some(_), None) => json!({ "path": "/healthz", "okStatuses": ["200"] }),
        // kube-proxy answers in plain HTTP, and the check would otherwise take on the pool's TLS.
        (None, Some(_), Some(_)) => json!({ "path": "/healthz", "okStatuses": ["200"], "tls": { "enabled": false } }),
        (None, None, _) => Value::Null,
    };
    HealthCheck {
        alt_port: pool.health_port.unwrap_or_default(),
        interval: format!("{}s", check.interval_seconds),
        interval_jitter: "1s".to_owned(),
        timeout: format!("{}s", check.timeout_seconds),
        healthy_threshold: check.healthy_threshold,
        unhealthy_threshold: check.unhealthy_threshold,
        http_health_checks: http,
        ..HealthCheck::default()
    }
}
