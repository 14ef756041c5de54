//! Lays the routes' matches out by port and host, in the specification's order.
//!
//! The load balancer picks one host and never looks at another. So each host repeats the rules of the wildcards above it,
//! but only those of its own listener.

use std::{cmp::Reverse, collections::HashMap};

use hawser_core::Key;
use itertools::Itertools;

use super::{attachment::Hostnames, listeners::Listener, rules::Match};
use crate::{
    desired::tenant::Tenant,
    routing::{Limit, Path, Protocol, Route, RoutePrecedence, Rule, patterns},
};

/// STACKIT may not take a host that has no rule.
const NO_ROUTE: &str = "/.well-known/hawser/no-route";

/// Hosts times rules could be any number, so admission gets only the oldest of each. Those are more than it can take, and
/// one namespace cannot be all of them.
const MAX_CANDIDATES: usize = 300;
const MAX_OF_NAMESPACE: usize = MAX_CANDIDATES / 2;

pub(super) struct Attached<'a> {
    pub tenant: Tenant,
    pub hostnames: Hostnames<'a>,
    pub matches: Vec<Match<'a>>,
}

/// One match, for one of its route's hostnames.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    /// The indexes of the route and of the match.
    place: (usize, usize),
    namespace: &'a str,
    hostname: &'a str,
    asked: &'a Match<'a>,
}

impl Candidate<'_> {
    /// A match that STACKIT cannot express is widened. It must not take from another namespace what a plain one could not.
    fn order(&self, all: &[&Self]) -> impl Ord + use<> {
        let (own, hostname) = (&self.asked.requests, (!self.hostname.starts_with('*'), self.hostname.len()));
        let robs = |other: &&Self| {
            other.namespace != self.namespace && other.place < self.place && own.take_all_of(&other.asked.requests)
        };
        let precedence =
            if own.fault.is_some() && all.iter().any(robs) { own.plain_precedence() } else { own.precedence };
        (Reverse((hostname, precedence)), self.place)
    }
}

/// `attached` are oldest first. Returns their tenants, and the listeners' placeholders.
pub(super) fn build(listeners: &[Listener<'_>], attached: Vec<Attached<'_>>) -> (Vec<Tenant>, Vec<Route>) {
    let split = |Attached { tenant, hostnames, matches }| ((tenant.key.namespace.clone(), hostnames, matches), tenant);
    let (routes, mut tenants): (Vec<_>, Vec<_>) = attached.into_iter().map(split).unzip();
    let standing = || listeners.iter().enumerate().filter(|(_, listener)| listener.verdict.refusal.is_none());
    let by_host: HashMap<_, _> =
        standing().map(|(index, one)| ((one.spec.port, one.host().to_owned()), index)).collect();
    let mut placeholders = Vec::new();
    for (index, listener) in standing() {
        let (port, Some(protocol)) = (listener.spec.port, listener.protocol) else { continue };
        let covering =
            |host: &str| patterns(host).filter_map(|pattern| by_host.get(&(port, pattern))).collect::<Vec<_>>();
        let mut hosts = Hosts::default();
        for (route, (namespace, hostnames, matches)) in routes.iter().enumerate().filter(|_| listener.is_served()) {
            let namespace = namespace.as_deref().unwrap_or_default();
            // A more specific listener has all the requests for its hostname.
            let own =
                hostnames.get(&index).into_iter().flatten().filter(|one| covering(one.common).first() == Some(&&index));
            for hostname in own {
                let candidate =
                    |(place, asked)| Candidate { place: (route, place), namespace, hostname: hostname.asked, asked };
                if let Some(limit) = hosts.add(hostname.common, namespace, matches.iter().enumerate().map(candidate)) {
                    let fault = format!(
                        "spec.hostnames: {} is not served, since {limit}; move it to another Gateway",
                        hostname.common
                    );
                    tenants.get_mut(route).into_iter().for_each(|tenant| tenant.warnings.push(fault.clone()));
                }
            }
        }
        for host in &hosts.order {
            for (candidate, sequence) in hosts.candidates_of(host).into_iter().zip(1..) {
                let rule = Rule { sequence, ..candidate.asked.rule(port, protocol) };
                let Some(tenant) = tenants.get_mut(candidate.place.0) else { continue };
                tenant.routes.push((candidate.asked.field.clone(), route(&tenant.key, (port, protocol), host, rule)));
            }
        }
        if hosts.order.is_empty() || covering(listener.host()).iter().any(|other| **other != index) {
            let rule = Rule::unavailable(Path::Exact(NO_ROUTE.to_owned()));
            placeholders.push(route(listener.parent.key(), (port, protocol), listener.host(), rule));
        }
    }
    (tenants, placeholders)
}

fn route(source: &Key, (port, protocol): (u16, Protocol), host: &str, rule: Rule) -> Route {
    let precedence = if rule.path.is_challenge() { RoutePrecedence::Guest } else { RoutePrecedence::Full };
    Route {
        source: source.clone(),
        priority: 0,
        port,
        protocol,
        host: host.to_owned(),
        precedence,
        is_closed: rule.is_invalid,
        rule,
    }
}

/// Those of one listener.
#[derive(Default)]
struct Hosts<'a> {
    order: Vec<&'a str>,
    by_namespace: HashMap<&'a str, usize>,
    candidates: HashMap<&'a str, Vec<Candidate<'a>>>,
}

impl<'a> Hosts<'a> {
    /// Returns the limit that leaves no hope for them, if there is one.
    fn add(
        &mut self,
        host: &'a str,
        namespace: &'a str,
        mut candidates: impl Iterator<Item = Candidate<'a>>,
    ) -> Option<Limit> {
        if !self.candidates.contains_key(host) {
            let own = self.by_namespace.entry(namespace).or_default();
            if room(self.order.len(), *own) == 0 {
                return Some(Limit::HOSTS);
            }
            *own += 1;
            self.order.push(host);
        }
        let known = self.candidates.entry(host).or_default();
        let own = known.iter().filter(|other| other.namespace == namespace).count();
        known.extend(candidates.by_ref().take(room(known.len(), own)));
        candidates.next().map(|_| Limit::RULES)
    }

    fn candidates_of(&self, host: &str) -> Vec<&Candidate<'a>> {
        let mut lists = patterns(host).dedup().filter_map(|pattern| self.candidates.get(pattern.as_str()));
        let mut all: Vec<_> = lists.next().into_iter().flatten().collect();
        all.extend(lists.flatten().k_smallest_by_key(MAX_CANDIDATES, |candidate| candidate.place));
        all.iter().copied().sorted_by_cached_key(|candidate| candidate.order(&all)).collect()
    }
}

fn room(all: usize, of_namespace: usize) -> usize {
    MAX_CANDIDATES.saturating_sub(all).min(MAX_OF_NAMESPACE.saturating_sub(of_namespace))
}
