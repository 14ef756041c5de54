//! What makes a request invalid by itself. A problem starts with the path of its field.

mod listeners;
mod pools;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, hash::Hash, net::Ipv4Addr, ops::RangeInclusive};

use ipnet::IpNet;
use uuid::{Uuid, Variant};

use super::model::{Labels, LoadBalancer, Network};
use crate::settings::StackitSettings;

type Verdict = Result<(), String>;

pub fn load_balancer(balancer: &LoadBalancer, settings: &StackitSettings) -> Verdict {
    let LoadBalancer { options, external_address, listeners, target_pools, .. } = balancer;
    name("name", &balancer.name)?;
    labels(&balancer.labels)?;
    require(settings.plan_ids.contains(&balancer.plan_id), "planId", "no such plan")?;
    each("networks", &balancer.networks, 1..=1, network)?;

    let ways = [!external_address.is_empty(), options.ephemeral_address, options.private_network_only];
    let one_way = "set exactly one of it, options.ephemeralAddress and options.privateNetworkOnly";
    require(ways.into_iter().filter(|is_set| *is_set).count() == 1, "externalAddress", one_way)?;
    let is_address = external_address.is_empty() || external_address.parse::<Ipv4Addr>().is_ok();
    require(is_address, "externalAddress", "not an IPv4 address")?;
    let ranges = "options.accessControl.allowedSourceRanges";
    count(ranges, balancer.source_ranges(), 0..=100)?;
    require(balancer.source_ranges().iter().all(|range| range.parse::<IpNet>().is_ok()), ranges, "not in CIDR form")?;

    each("targetPools", target_pools, 0..=20, |pool| pools::pool(pool, settings))?;
    require(are_unique(target_pools.iter().map(|pool| &pool.name)), "targetPools", "names must be unique")?;
    each("listeners", listeners, 1..=20, |listener| listeners::listener(listener, target_pools, settings))?;
    require(are_unique(listeners.iter().map(|listener| &listener.name)), "listeners", "names must be unique")?;
    let has_own_ports = are_unique(listeners.iter().map(|listener| listener.port));
    require(has_own_ports || settings.allows_duplicate_ports, "listeners", "ports must be unique")
}

fn network(network: &Network) -> Verdict {
    let is_id = Uuid::parse_str(&network.network_id).is_ok_and(|id| {
        id.get_version_num() == 4 && id.get_variant() == Variant::RFC4122 && id.to_string() == network.network_id
    });
    require(is_id, "networkId", "not a version 4 UUID in lower case")?;
    require(network.role == "ROLE_LISTENERS_AND_TARGETS", "role", "only ROLE_LISTENERS_AND_TARGETS is supported")
}

pub fn name(field: &str, name: &str) -> Verdict {
    let is_valid = is_word(name, "-") && !name.bytes().any(|byte| byte.is_ascii_uppercase());
    require(is_valid, field, "must be 1 to 63 lower-case letters, digits and inner dashes")
}

pub fn labels(labels: &Labels) -> Verdict {
    require(labels.len() <= 64, "labels", "at most 64 are allowed")?;
    labels.iter().try_for_each(|(key, value)| {
        let field = format!("labels[{key}]");
        require(is_word(key, "-_."), &field, "not a valid key")?;
        require(!key.starts_with("stackit-"), &field, "the prefix stackit- is reserved")?;
        require(value.is_empty() || is_word(value, "-_."), &field, "not a valid value")
    })
}

pub fn length(field: &str, text: &str, most: usize) -> Verdict {
    require((1..=most).contains(&text.chars().count()), field, &format!("must be 1 to {most} characters long"))
}

/// Up to 63 letters and digits, with `inner` characters between them.
fn is_word(text: &str, inner: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || inner.contains(c))
}

fn are_unique<T: Eq + Hash>(mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    items.all(|item| seen.insert(item))
}

fn require(holds: bool, field: &str, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(format!("{field}: {problem}")) }
}

fn count<T>(field: &str, items: &[T], allowed: RangeInclusive<usize>) -> Verdict {
    let (least, most) = allowed.into_inner();
    require((least..=most).contains(&items.len()), field, &format!("must have {least} to {most} items"))
}

fn each<T>(field: &str, items: &[T], allowed: RangeInclusive<usize>, check: impl Fn(&T) -> Verdict) -> Verdict {
    count(field, items, allowed)?;
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, item)| check(item).map_err(|problem| format!("{field}[{index}].{problem}")))
}

fn within<T>(field: &str, item: Option<&T>, check: impl Fn(&T) -> Verdict) -> Verdict {
    item.map_or(Ok(()), check).map_err(|problem| format!("{field}.{problem}"))
}
