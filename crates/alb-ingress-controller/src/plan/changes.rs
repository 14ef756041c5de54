//! Compares two load balancers by what they do, and not by names or by an order that makes no difference.
//!
//! The one comparison decides whether to write and says what the write is for, so a plan cannot hide a change.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::text;
use ipnet::IpNet;
use itertools::Itertools;

use super::{
    pools::pool_of,
    render::{IDLE_LISTENER, address_of, conditions_of, path_of, protocol_of},
};
use crate::{
    names,
    node_ports::Backend,
    routing::{self, HealthCheck, NodePort, Pool, Trust, origin},
    spec::Address,
    stackit::wire::{Host, Listener, LoadBalancer, Rule},
};

/// In the order in which they are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Setting,
    Listener,
    Certificate,
    Route,
    Target,
}

const DEAD: &str = "503";
const SOURCE: &str = "allowed source";

/// What there is, and how it is.
type Facts = BTreeMap<(Topic, String), String>;

#[derive(Debug, Default)]
pub struct Changes {
    pub lines: Vec<String>,
    /// Those with a route that changes.
    pub hosts: BTreeSet<String>,
    /// The routes and certificates that would stop being served.
    pub losses: Vec<String>,
    /// The lines for those, and for the sources that would be shut out.
    pub destructive: Vec<String>,
}

/// What a load balancer's own fields do not say.
pub struct Lookups<'a> {
    /// Names a certificate, given its id.
    pub title: &'a dyn Fn(&str) -> String,
    /// Whether the certificate with this id is valid for this host.
    pub covers: &'a dyn Fn(&str, &str) -> bool,
    /// The routes that the responder redirects, before and after. To its others it answers 503.
    pub redirects: [BTreeSet<Route>; 2],
}

/// A port, a host and a path.
pub type Route = (u16, String, String);

pub fn between(
    live: Option<&LoadBalancer>,
    wanted: &LoadBalancer,
    pending: &BTreeMap<String, Backend>,
    lookups: &Lookups<'_>,
) -> Changes {
    let (mut routes, [old_redirects, new_redirects]) = (BTreeMap::new(), &lookups.redirects);
    let before = live.map(|live| facts(live, pending, lookups.title, &mut routes)).unwrap_or_default();
    let after = facts(wanted, pending, lookups.title, &mut routes);
    let certificates = |facts: &Facts| facts.keys().filter(|(topic, _)| *topic == Topic::Certificate).count();
    let is_needed = |subject: &str| live.is_some_and(|live| leaves_host_uncovered(subject, live, wanted, lookups));

    let mut changes = Changes::default();
    for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (topic, subject) = key;
        let told = match (before.get(key), after.get(key)) {
            (old, new) if old == new => continue,
            (Some(old), Some(new)) => format!("change {subject}: {new} (was {old})"),
            (None, Some(new)) if !new.is_empty() => format!("add {subject}: {new}"),
            (None, _) => format!("add {subject}"),
            (Some(_), None) => format!("remove {subject}"),
        };
        changes.lines.push(text::message(&told));
        changes.hosts.extend(routes.get(key).map(|(_, host, _)| host.clone()));

        let is_served = |facts: &Facts, redirects: &BTreeSet<Route>| {
            facts.get(key).is_some_and(|how| {
                !how.starts_with(DEAD) || routes.get(key).is_some_and(|route| redirects.contains(route))
            })
        };
        let is_lost = match topic {
            Topic::Route => is_served(&before, old_redirects) && !is_served(&after, new_redirects),
            Topic::Certificate => {
                before.contains_key(key) && (certificates(&after) < certificates(&before) || is_needed(subject))
            }
            _ => false,
        };
        changes.losses.extend(is_lost.then(|| subject.clone()));
        let shuts_out = subject.strip_prefix(SOURCE).is_some_and(|range| shuts_out(range.trim(), &before, &after));
        changes.destructive.extend((is_lost || shuts_out).then(|| text::message(&told)));
    }
    changes
}

/// Whether some client loses access by this range coming or going. With no range, everybody is let in.
fn shuts_out(range: &str, before: &Facts, after: &Facts) -> bool {
    let ranges = |facts: &Facts| -> Vec<IpNet> {
        facts.keys().filter_map(|(_, subject)| subject.strip_prefix(SOURCE)?.trim().parse().ok()).collect()
    };
    let (old, new) = (ranges(before), ranges(after));
    let is_let_in = |clients: IpNet| new.is_empty() || new.iter().any(|range| range.contains(&clients));
    if old.is_empty() { !is_let_in(IpNet::default()) } else { range.parse().is_ok_and(|range| !is_let_in(range)) }
}

fn certificate_on(title: &str, port: u16) -> String {
    format!("certificate {title} on port {port}")
}

/// Whether a host that the certificate `subject` covers is left with none that does.
fn leaves_host_uncovered(subject: &str, live: &LoadBalancer, wanted: &LoadBalancer, lookups: &Lookups<'_>) -> bool {
    live.listeners.iter().any(|listener| {
        let remaining = wanted.listener(listener.port).map(Listener::certificate_ids).unwrap_or_default();
        let mut leaving = listener
            .certificate_ids()
            .iter()
            .filter(|id| certificate_on(&(lookups.title)(id), listener.port) == subject);
        leaving.any(|id| {
            let mut served = listener.hosts().iter().filter(|host| (lookups.covers)(id, &host.host));
            served.any(|host| !remaining.iter().any(|id| (lookups.covers)(id, &host.host)))
        })
    })
}

/// Notes in `places` where each route is.
fn facts(
    balancer: &LoadBalancer,
    pending: &BTreeMap<String, Backend>,
    title: impl Fn(&str) -> String,
    places: &mut BTreeMap<(Topic, String), Route>,
) -> Facts {
    let mut facts = settings(balancer);
    let pools = balancer.target_pools.iter().map(|rendered| {
        let mut pool = pool_of(rendered);
        pool.port = pending.get(&rendered.name).cloned().map_or(pool.port, NodePort::Pending);
        (rendered.name.as_str(), describe(&pool))
    });
    let pools: BTreeMap<&str, String> = pools.collect();
    for listener in
        balancer.listeners.iter().filter(|listener| listener.name != IDLE_LISTENER || !listener.hosts().is_empty())
    {
        let Listener { port, waf_config_name, .. } = listener;
        let protocol = listener.protocol.trim_start_matches("PROTOCOL_");
        let firewall =
            if waf_config_name.is_empty() { String::new() } else { format!(" behind firewall {waf_config_name}") };
        add(&mut facts, Topic::Listener, format!("listener on port {port}"), format!("{protocol}{firewall}"));
        for id in listener.certificate_ids() {
            add(&mut facts, Topic::Certificate, certificate_on(&title(id), *port), String::new());
        }
        for host in listener.hosts() {
            for (what, how, path) in routes(&origin(protocol_of(listener), &host.host, *port), host, &pools) {
                places.insert((Topic::Route, what.clone()), (*port, host.host.clone(), path));
                add(&mut facts, Topic::Route, what, how);
            }
        }
    }
    targets(&mut facts, balancer);
    facts
}

fn add(facts: &mut Facts, topic: Topic, what: String, how: String) {
    let mut key = (topic, what);
    if facts.contains_key(&key) {
        key.1.insert_str(0, "duplicate ");
    }
    facts.insert(key, how);
}

fn settings(balancer: &LoadBalancer) -> Facts {
    let address = match address_of(balancer) {
        Address::Ephemeral => "public and ephemeral".to_owned(),
        Address::Static(address) => format!("{address}, static"),
        Address::Private => "private".to_owned(),
    };
    let ranges = balancer.options.access_control.allowed_source_ranges.iter();
    let ranges =
        ranges.map(|range| range.parse::<IpNet>().map_or_else(|_| range.clone(), |range| range.trunc().to_string()));
    let labels = balancer.labels.iter().filter(|(key, _)| !names::is_stackits_label(key));
    let labels = labels.map(|(key, value)| (format!("label {key}"), value.clone()));
    let sinks = balancer.options.observability.iter().filter_map(|(name, sink)| {
        let field = |name| sink.get(name)?.as_str();
        Some((format!("push of {name}"), format!("to {} as {}", field("pushUrl")?, field("credentialsRef")?)))
    });
    [("address".to_owned(), address), ("plan".to_owned(), balancer.plan_id.clone())]
        .into_iter()
        .chain(ranges.map(|range| (format!("{SOURCE} {range}"), String::new())))
        .chain(labels)
        .chain(sinks)
        .map(|(what, how)| ((Topic::Setting, what), how))
        .collect()
}

fn routes(origin: &str, host: &Host, pools: &BTreeMap<&str, String>) -> Vec<(String, String, String)> {
    if host.rules.is_empty() {
        return vec![(format!("empty host {origin}"), String::new(), String::new())];
    }
    let (mut routes, mut earlier) = (Vec::new(), Vec::<routing::Rule>::new());
    for rule in &host.rules {
        let Rule { target_pool, web_socket, cookie_persistence: cookie, .. } = rule;
        let own = routing::Rule { when: conditions_of(rule), ..routing::Rule::unavailable(path_of(rule)) };
        let mut how =
            vec![pools.get(target_pool.as_str()).cloned().unwrap_or_else(|| format!("unknown pool {target_pool}"))];
        how.extend(web_socket.then(|| "WebSocket".to_owned()));
        let ttl = if cookie.ttl.is_empty() { "0s" } else { &cookie.ttl };
        how.extend((!cookie.name.is_empty()).then(|| format!("cookie {} for {ttl}", cookie.name)));
        let title = |rule: &routing::Rule| format!("{}{}", rule.path, rule.when);
        // Of two rules that share some requests the first wins, so any order but the usual one is a fact.
        let overlaps = |first: &routing::Rule| first.path.hides(&own.path) || own.path.hides(&first.path);
        let unusual = earlier.iter().filter(|first| overlaps(first) && first.order() > own.order());
        match earlier.iter().find(|first| first.hides(&own)) {
            Some(hider) => how.push(format!("hidden by {}", title(hider))),
            None => how.extend(unusual.map(|first| format!("after {}", title(first))).sorted()),
        }
        routes.push((format!("route {origin}{}", title(&own)), how.join(", "), own.path.to_string()));
        earlier.push(own);
    }
    routes
}

fn describe(pool: &Pool) -> String {
    if *pool == Pool::DEAD {
        return DEAD.to_owned();
    }
    let tls = match &pool.tls {
        None => String::new(),
        Some(Trust::System) => " over TLS".to_owned(),
        Some(Trust::Custom(authority)) => format!(" over TLS with CA {}", names::short(&authority.digest)),
        Some(Trust::Anyone) => " over unverified TLS".to_owned(),
    };
    let health = pool.health_port.map(|port| format!(", health on port {port}")).unwrap_or_default();
    let check = pool.check.as_deref().map(describe_check).unwrap_or_default();
    let responder = if pool.is_responder { format!("{DEAD} or a redirect, from ") } else { String::new() };
    match &pool.port {
        NodePort::Open(port) => format!("{responder}node port {port}{tls}{health}{check}"),
        NodePort::Pending(backend) => format!("{responder}a new node port for {backend}{tls}{check}"),
    }
}

fn describe_check(check: &HealthCheck) -> String {
    let HealthCheck { http, interval_seconds, timeout_seconds, healthy_threshold, unhealthy_threshold } = check;
    let http =
        http.as_ref().map(|(path, statuses)| format!(" at {path} for {}", statuses.join(" or "))).unwrap_or_default();
    format!(
        ", checked{http} every {interval_seconds}s within {timeout_seconds}s, \
         up after {healthy_threshold} and down after {unhealthy_threshold}"
    )
}

/// Only pools that a rule leads to count.
fn targets(facts: &mut Facts, balancer: &LoadBalancer) {
    let rules = balancer.listeners.iter().flat_map(Listener::hosts).flat_map(|host| &host.rules);
    let used: BTreeSet<&str> = rules.map(|rule| rule.target_pool.as_str()).collect();
    let pools: Vec<_> = used.into_iter().filter_map(|name| balancer.pool(name)).collect();
    let mut counts = BTreeMap::new();
    for target in pools.iter().flat_map(|pool| &pool.targets) {
        *counts.entry(&target.ip).or_insert(0) += 1;
    }
    for (ip, count) in counts {
        let how = if count == pools.len() { "in every pool" } else { "in only some pools" };
        facts.insert((Topic::Target, format!("target {ip}")), how.to_owned());
    }
}
