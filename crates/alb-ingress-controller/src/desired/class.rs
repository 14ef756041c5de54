//! What a class says about its load balancer.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use hawser_core::{Problem, check_name, parse_url, resource::spelling, text};
use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;

use super::{
    Cluster, backend, health_check,
    options::Options,
    tls::{self, Offer},
};
use crate::{
    api::annotations::{self, Layer, read_optional, switch},
    names,
    routing::{ANY_HOST, CHALLENGE_LISTENER, Protocol, SharedHosts, Terms},
    spec::{Address, Balancer, Defaults, Sink},
};

const DEFAULT_PLAN: &str = "p10";
const MAX_SOURCE_RANGES: usize = 100;

pub(super) struct Class<'a> {
    pub name: String,
    pub layer: Layer<'a>,
    pub options: Options,
    pub balancer: Balancer,
    pub terms: Terms,
    /// Set if it names a default certificate, even one that cannot be used.
    pub default_offer: Option<Offer>,
    pub has_responder: bool,
}

/// Any fault stops the class, since a guess could expose what was meant to be closed.
pub(super) fn read<'a>(
    class: Layer<'a>,
    defaults: Defaults,
    cluster: &Cluster<'_>,
    now: Timestamp,
    warnings: &mut Vec<String>,
) -> Result<Class<'a>, Problem> {
    let layers = &[class];
    let mut read = || {
        read_optional(layers, annotations::NETWORK_MODE, network_mode)?;
        let defaults = read_optional(layers, annotations::ROUTING_DEFAULTS, Defaults::parse)?.unwrap_or(defaults);
        // What Ingresses inherit is checked here, so that one typo does not take all their routes away.
        let options = Options::read(layers, defaults)?;
        backend::trust(layers, cluster)?;
        health_check::read(layers)?;
        let balancer = Balancer {
            address: address(class, warnings)?,
            plan: read_optional(layers, annotations::PLAN, name)?.unwrap_or_else(|| DEFAULT_PLAN.to_owned()),
            source_ranges: annotations::read(layers, annotations::SOURCE_RANGES, source_ranges)?.unwrap_or_default(),
            firewall: read_optional(layers, annotations::FIREWALL, name)?,
            sinks: sinks(class)?,
            doubt: doubt(class),
        };
        let listed = read_optional(layers, annotations::SHARED_HOSTS, shared_hosts)?;
        let usual = if cluster.policy.exclusive_hosts { SharedHosts::Only(BTreeSet::new()) } else { SharedHosts::All };
        let ports = [CHALLENGE_LISTENER, (options.http_port, Protocol::Http), (options.https_port, Protocol::Https)];
        let terms = Terms { shared: listed.unwrap_or(usual), ports: ports.into() };
        let default_offer = tls::default_offer(class, cluster, now, warnings)?;
        let name = class.meta.name.clone().unwrap_or_default();
        Ok(Class { name, layer: class, options, balancer, terms, default_offer, has_responder: false })
    };
    read().map_err(|fault: String| {
        Problem::terminal("InvalidIngressClass", format!("{fault}. Until then the load balancer stays as it is"))
    })
}

fn doubt(class: Layer<'_>) -> Option<Problem> {
    let restrictions = [annotations::INTERNAL, annotations::SOURCE_RANGES, annotations::FIREWALL];
    let mut missing = restrictions.into_iter().filter(|key| class.find(*key).is_none());
    missing.find_map(|key| spelling::misspelling(class.meta.annotations.as_ref()?, "annotation", &key.to_string()))
}

fn shared_hosts(list: &str) -> Result<SharedHosts, String> {
    let hosts: BTreeSet<_> =
        annotations::words(list).map(|host| host.trim_end_matches('.').to_ascii_lowercase()).collect();
    match hosts.iter().find(|host| *host != ANY_HOST && !is_host(host)) {
        Some(other) => {
            Err(format!("write {} as it stands in a rule, and separate hosts by commas", text::quote(other)))
        }
        None if hosts.contains("all") => Ok(SharedHosts::All),
        None => Ok(SharedHosts::Only(hosts)),
    }
}

pub(super) fn is_host(host: &str) -> bool {
    host.len() <= 253 && check_name(host.strip_prefix("*.").unwrap_or(host)).is_ok()
}

fn sinks(class: Layer<'_>) -> Result<BTreeMap<&'static str, Sink>, String> {
    let mut sinks = BTreeMap::new();
    for (name, url_key, credentials_key) in [
        ("logs", annotations::LOGS_URL, annotations::LOGS_CREDENTIALS),
        ("metrics", annotations::METRICS_URL, annotations::METRICS_CREDENTIALS),
    ] {
        // Its fault is told without the value, which may hold a password.
        let url = class.find(url_key).filter(|found| !found.value.is_empty());
        let url = url.map(|found| parse_url(found.value).map_err(|fix| found.fault(fix))).transpose()?;
        match (url, read_optional(&[class], credentials_key, self::name)?) {
            (Some(push_url), Some(credentials_ref)) => drop(sinks.insert(name, Sink { push_url, credentials_ref })),
            (None, None) => {}
            _ => return Err(format!("metadata.annotations[{url_key}, {credentials_key}]: set both, or neither")),
        }
    }
    Ok(sinks)
}

fn network_mode(mode: &str) -> Result<(), &'static str> {
    if mode.eq_ignore_ascii_case("NodePort") { Ok(()) } else { Err("only NodePort is supported") }
}

fn address(class: Layer<'_>, warnings: &mut Vec<String>) -> Result<Address, String> {
    let parse = |address: &str| address.parse::<Ipv4Addr>().map_err(|_| "write a public IPv4 address of the project");
    let external = read_optional(&[class], annotations::EXTERNAL_ADDRESS, parse)?;
    if annotations::read(&[class], annotations::INTERNAL, switch)? != Some(true) {
        return Ok(external.map_or(Address::Ephemeral, |address| Address::Static(address.to_string())));
    }
    let ignored = external.and(class.find(annotations::EXTERNAL_ADDRESS));
    warnings.extend(
        ignored.map(|found| found.fault(format!("has no effect beside {}; remove one", annotations::INTERNAL))),
    );
    Ok(Address::Private)
}

fn name(name: &str) -> Result<String, &'static str> {
    Some(name.to_ascii_lowercase()).filter(|name| names::is_name(name)).ok_or(names::NAME_FORM)
}

pub(super) fn range(item: &str) -> Option<IpNet> {
    item.parse().or_else(|_| item.parse::<IpAddr>().map(IpNet::from)).ok()
}

fn source_ranges(list: &str) -> Result<BTreeSet<String>, String> {
    let mut ranges = BTreeSet::new();
    for item in annotations::words(list) {
        let range = range(item).ok_or_else(|| {
            format!("write {} as a range such as 203.0.113.0/24, and separate ranges by commas", text::quote(item))
        })?;
        ranges.insert(range.trunc().to_string());
        if ranges.len() > MAX_SOURCE_RANGES {
            return Err(format!("STACKIT allows {MAX_SOURCE_RANGES} ranges, so merge some"));
        }
    }
    // An empty list could mean everybody or nobody.
    if ranges.is_empty() {
        Err("list a range, or remove the annotation to let everybody in".into())
    } else {
        Ok(ranges)
    }
}
