//! What a class says about its load balancer.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr},
};

use hawser_core::{Problem, resource::spelling, text};
use ipnet::IpNet;

use super::{Cluster, backend, options::Options};
use crate::{
    api::annotations::{self, Layer, read_optional, switch},
    names,
    spec::{Address, Balancer, Defaults},
};

const DEFAULT_PLAN: &str = "p10";
const MAX_SOURCE_RANGES: usize = 100;

pub(super) struct Class<'a> {
    pub name: String,
    pub layer: Layer<'a>,
    pub options: Options,
    pub balancer: Balancer,
}

/// Any fault stops the class, since a guess could expose what was meant to be closed.
pub(super) fn read<'a>(
    class: Layer<'a>,
    defaults: Defaults,
    cluster: &Cluster<'_>,
    warnings: &mut Vec<String>,
) -> Result<Class<'a>, Problem> {
    let layers = &[class];
    let mut read = || {
        read_optional(layers, annotations::NETWORK_MODE, network_mode)?;
        let defaults = read_optional(layers, annotations::ROUTING_DEFAULTS, Defaults::parse)?.unwrap_or(defaults);
        // What Ingresses inherit is checked here, so that one typo does not take all their routes away.
        let options = Options::read(layers, defaults)?;
        backend::trust(layers, cluster)?;
        let balancer = Balancer {
            address: address(class, warnings)?,
            plan: read_optional(layers, annotations::PLAN, name)?.unwrap_or_else(|| DEFAULT_PLAN.to_owned()),
            source_ranges: annotations::read(layers, annotations::SOURCE_RANGES, source_ranges)?.unwrap_or_default(),
            firewall: read_optional(layers, annotations::FIREWALL, name)?,
            doubt: doubt(class),
        };
        Ok(Class { name: class.meta.name.clone().unwrap_or_default(), layer: class, options, balancer })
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
        let range =
            range(item).ok_or_else(|| format!("write {} as a range such as 203.0.113.0/24", text::quote(item)))?;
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
