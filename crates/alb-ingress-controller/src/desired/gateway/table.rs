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

/// Hosts times rules could be any number. Admission chooses among the oldest, of which there are more than can be served.
const MAX_HOSTS: usize = 2 * Limit::HOSTS.most;
const MAX_RULES: usize = 2 * Limit::RULES.most;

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
    hostname: &'a str,
    asked: &'a Match<'a>,
}

impl Candidate<'_> {
    fn order(&self) -> impl Ord + use<> {
        let hostname = (!self.hostname.starts_with('*'), self.hostname.len());
        (Reverse((hostname, self.asked.requests.precedence)), self.place)
    }
}

/// `attached` are oldest first. Returns their tenants, and the listeners' placeholders.
pub(super) fn build(listeners: &[Listener<'_>], attached: Vec<Attached<'_>>) -> (Vec<Tenant>, Vec<Route>) {
    let (mut tenants, routes): (Vec<_>, Vec<_>) =
        attached.into_iter().map(|one| (one.tenant, (one.hostnames, one.matches))).unzip();
    let standing = || listeners.iter().enumerate().filter(|(_, listener)| listener.verdict.refusal.is_none());
    let by_host: HashMap<_, _> =
        standing().map(|(index, one)| ((one.spec.port, one.host().to_owned()), index)).collect();
    let mut placeholders = Vec::new();
    for (index, listener) in standing() {
        let (port, Some(protocol)) = (listener.spec.port, listener.protocol) else { continue };
        let covering =
            |host: &str| patterns(host).filter_map(|pattern| by_host.get(&(port, pattern))).collect::<Vec<_>>();
        let mut hosts = Hosts::default();
        for (route, (hostnames, matches)) in routes.iter().enumerate().filter(|_| listener.is_served()) {
            // A more specific listener has all the requests for its hostname.
            let own =
                hostnames.get(&index).into_iter().flatten().filter(|one| covering(one.common).first() == Some(&&index));
            for hostname in own {
                let candidate = |(place, asked)| Candidate { place: (route, place), hostname: hostname.asked, asked };
                if let Some(limit) = hosts.add(hostname.common, matches.iter().enumerate().map(candidate)) {
                    let fault = format!(
                        "spec.hostnames: {} is not served, since {limit}; move it to another Gateway",
                        hostname.common
                    );
                    tenants.get_mut(route).into_iter().for_each(|tenant| tenant.warnings.push(fault.clone()));
                }
            }
        }
        for host in &hosts.order {
            for (candidate, rule) in hosts.rules_of(host, port, protocol) {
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
    candidates: HashMap<&'a str, Vec<Candidate<'a>>>,
}

impl<'a> Hosts<'a> {
    /// Returns the limit that leaves no hope for them, if there is one.
    fn add(&mut self, host: &'a str, candidates: impl Iterator<Item = Candidate<'a>>) -> Option<Limit> {
        match self.candidates.get(host) {
            Some(known) if known.len() >= MAX_RULES => return Some(Limit::RULES),
            None if self.order.len() >= MAX_HOSTS => return Some(Limit::HOSTS),
            None => self.order.push(host),
            Some(_) => {}
        }
        self.candidates.entry(host).or_default().extend(candidates);
        None
    }

    /// Without those that no request could reach.
    fn rules_of(&self, host: &str, port: u16, protocol: Protocol) -> Vec<(Candidate<'a>, Rule)> {
        let lists = patterns(host).dedup().filter_map(|pattern| self.candidates.get(pattern.as_str()));
        let mut rules: Vec<(Candidate<'_>, Rule)> = Vec::new();
        let oldest = lists.flatten().k_smallest_by_key(3 * MAX_RULES, |candidate| candidate.place);
        for candidate in oldest.sorted_by_key(|candidate| candidate.order()) {
            let rule = Rule { sequence: rules.len() + 1, ..candidate.asked.rule(port, protocol) };
            if !rules.iter().any(|(_, earlier)| earlier.hides(&rule)) {
                rules.push((*candidate, rule));
            }
        }
        rules
    }
}
