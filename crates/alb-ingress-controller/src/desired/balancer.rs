//! What the annotations of a class or a Gateway say about the load balancer as a whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use hawser_core::{Problem, parse_url, resource::spelling, text};
use ipnet::IpNet;

use crate::{
    api::annotations::{self, Annotation, Layer, read_optional, switch},
    names,
    spec::{Address, Balancer, Sink},
};

const RESTRICTIONS: [Annotation; 3] = [annotations::INTERNAL, annotations::SOURCE_RANGES, annotations::FIREWALL];
const DEFAULT_PLAN: &str = "p10";
const MAX_SOURCE_RANGES: usize = 100;

pub(super) fn read(owner: Layer<'_>, warnings: &mut Vec<String>) -> Result<Balancer, String> {
    let layers = &[owner];
    Ok(Balancer {
        address: address(owner, warnings)?,
        plan: read_optional(layers, annotations::PLAN, name)?.unwrap_or_else(|| DEFAULT_PLAN.to_owned()),
        source_ranges: annotations::read(layers, annotations::SOURCE_RANGES, source_ranges)?.unwrap_or_default(),
        firewall: read_optional(layers, annotations::FIREWALL, name)?,
        sinks: sinks(owner)?,
        doubt: doubt(owner),
    })
}

/// One that `before` has, and that `after` lacks or has with another value.
pub fn lifted_restriction(before: Layer<'_>, after: Layer<'_>) -> Option<Annotation> {
    let value = |layer: Layer<'_>, key| {
        let words = layer.find(key).into_iter().flat_map(|found| annotations::words(found.value));
        words.filter(|word| switch(word) != Ok(false)).map(str::to_ascii_lowercase).collect::<BTreeSet<_>>()
    };
    RESTRICTIONS.into_iter().find(|key| !value(before, *key).is_empty() && value(before, *key) != value(after, *key))
}

fn doubt(owner: Layer<'_>) -> Option<Problem> {
    let mut missing = RESTRICTIONS.into_iter().filter(|key| owner.find(*key).is_none());
    missing.find_map(|key| spelling::misspelling(owner.meta.annotations.as_ref()?, "annotation", &key.to_string()))
}

fn sinks(owner: Layer<'_>) -> Result<BTreeMap<&'static str, Sink>, String> {
    let mut sinks = BTreeMap::new();
    for (name, url_key, credentials_key) in [
        ("logs", annotations::LOGS_URL, annotations::LOGS_CREDENTIALS),
        ("metrics", annotations::METRICS_URL, annotations::METRICS_CREDENTIALS),
    ] {
        // Its fault is told without the value, which may hold a password.
        let url = owner.find(url_key).filter(|found| !found.value.is_empty());
        let url = url.map(|found| parse_url(found.value).map_err(|fix| found.fault(fix))).transpose()?;
        match (url, read_optional(&[owner], credentials_key, self::name)?) {
            (Some(push_url), Some(credentials_ref)) => drop(sinks.insert(name, Sink { push_url, credentials_ref })),
            (None, None) => {}
            _ => return Err(format!("metadata.annotations[{url_key}, {credentials_key}]: set both, or neither")),
        }
    }
    Ok(sinks)
}

fn address(owner: Layer<'_>, warnings: &mut Vec<String>) -> Result<Address, String> {
    let parse = |address: &str| address.parse::<Ipv4Addr>().map_err(|_| "write a public IPv4 address of the project");
    let external = read_optional(&[owner], annotations::EXTERNAL_ADDRESS, parse)?;
    if annotations::read(&[owner], annotations::INTERNAL, switch)? != Some(true) {
        return Ok(external.map_or(Address::Ephemeral, |address| Address::Static(address.to_string())));
    }
    let ignored = external.and(owner.find(annotations::EXTERNAL_ADDRESS));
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
