//! Merges many tenants' routes into one table that STACKIT will take. First come, first served.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Header, Limit, Listener, Path, Pool, Protocol, Rule, Table};

#[derive(Clone, Debug)]
pub struct Route {
    pub port: u16,
    pub protocol: Protocol,
    pub host: String,
    pub rule: Rule,
    pub precedence: RoutePrecedence,
    /// It answers 503 in place of a check that is not made, so its requests must reach no other rule.
    pub is_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutePrecedence {
    Full,
    /// Leaves the rest of its host to the wildcard that served it, unless others claim that host too.
    Guest,
    /// Yields to any full claim, without complaint.
    Fallback,
    /// Goes beside a claim that was admitted, and comes after all of those.
    Canary,
    /// Placed only where its requests would otherwise reach another rule.
    Shield,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The port speaks the other protocol, for the claim with this index.
    Protocol(usize),
    /// The claim with this index has the same port, host and path.
    Taken(usize),
    Limit(Limit),
    Unneeded,
}

/// The table, and what became of each claim.
pub fn admit(routes: &[Route]) -> (Table, Vec<Result<(), Rejection>>) {
    let (table, results) = admit_within(routes, 0);
    let falls_through = |(route, result): (&Route, &Result<(), Rejection>)| {
        route.is_closed && *result == Err(Rejection::Limit(Limit::POOLS)) && route.is_covered_by(&table)
    };
    if routes.iter().zip(&results).any(falls_through) { admit_within(routes, 1) } else { (table, results) }
}

impl Route {
    fn is_covered_by(&self, table: &Table) -> bool {
        let (Path::Exact(path) | Path::Prefix(path)) = &self.rule.path;
        table.route(self.port, &self.host, path).is_some()
    }
}

fn admit_within(routes: &[Route], reserved_pools: usize) -> (Table, Vec<Result<(), Rejection>>) {
    let mut results = vec![Err(Rejection::Unneeded); routes.len()];
    let mut admission = Admission { reserved_pools, ..Admission::default() };
    for round in [
        &[RoutePrecedence::Full, RoutePrecedence::Guest][..],
        &[RoutePrecedence::Fallback],
        &[RoutePrecedence::Canary],
        &[RoutePrecedence::Shield],
    ] {
        for (index, (route, result)) in routes.iter().zip(&mut results).enumerate() {
            if round.contains(&route.precedence) {
                *result = admission.place(index, route);
            }
        }
    }

    // The dead pool gets the last slot or none, so that a broken route never costs a working one its pool.
    let has_room = admission.live_pools.len() < Limit::POOLS.most;
    let mut table = Table::default();
    let mut owned = BTreeSet::new();
    for (route, result) in routes.iter().zip(&mut results).filter(|(_, result)| result.is_ok()) {
        if route.rule.pool == Pool::DEAD && !has_room {
            *result = Err(Rejection::Limit(Limit::POOLS));
            continue;
        }
        insert(&mut table, route);
        if route.precedence != RoutePrecedence::Guest {
            owned.insert((route.port, route.host.as_str()));
        }
    }
    for (port, listener) in &mut table.0 {
        listener.hosts.values_mut().for_each(|rules| rules.sort_by(|one, other| one.order().cmp(&other.order())));
        lend_rules(listener, |host| owned.contains(&(*port, host)));
    }
    (table, results)
}

#[derive(Default)]
struct Admission<'a> {
    /// In no order, and with routes that may yet find no pool.
    draft: Table,
    live_pools: BTreeSet<&'a Pool>,
    reserved_pools: usize,
    openers: HashMap<u16, usize>,
    holders: HashMap<Match<'a>, (usize, RoutePrecedence)>,
}

/// The port, host, path and header.
type Match<'a> = (u16, &'a str, &'a Path, Option<&'a Header>);

impl<'a> Admission<'a> {
    fn place(&mut self, index: usize, route: &'a Route) -> Result<(), Rejection> {
        let Route { port, protocol, host, rule, precedence, .. } = route;
        if *precedence == RoutePrecedence::Shield && !route.is_covered_by(&self.draft) {
            return Err(Rejection::Unneeded);
        }
        let listener = self.draft.0.get(port);
        if let Some((_, opener)) = listener.filter(|open| open.protocol != *protocol).zip(self.openers.get(port)) {
            return Err(Rejection::Protocol(*opener));
        }
        let matched = (*port, host.as_str(), &rule.path, rule.header.as_ref());
        match (self.holders.get(&matched), precedence) {
            (None, _) => {}
            (Some((_, RoutePrecedence::Full)), RoutePrecedence::Fallback) | (Some(_), RoutePrecedence::Shield) => {
                return Err(Rejection::Unneeded);
            }
            (Some((holder, _)), _) => return Err(Rejection::Taken(*holder)),
        }

        let rules = listener.and_then(|listener| listener.hosts.get(host));
        let is_live = rule.pool != Pool::DEAD;
        for (limit, used, needs_one) in [
            (Limit::LISTENERS, self.draft.0.len(), listener.is_none()),
            (Limit::HOSTS, listener.map_or(0, |listener| listener.hosts.len()), rules.is_none()),
            (Limit::RULES, rules.map_or(0, Vec::len), true),
            (
                Limit::POOLS,
                self.live_pools.len() + self.reserved_pools,
                is_live && !self.live_pools.contains(&rule.pool),
            ),
        ] {
            if needs_one && used >= limit.most {
                return Err(Rejection::Limit(limit));
            }
        }

        insert(&mut self.draft, route);
        self.live_pools.extend(is_live.then_some(&rule.pool));
        self.openers.entry(*port).or_insert(index);
        self.holders.insert(matched, (index, *precedence));
        Ok(())
    }
}

fn insert(table: &mut Table, route: &Route) {
    let listener = table.0.entry(route.port).or_insert(Listener { protocol: route.protocol, hosts: BTreeMap::new() });
    listener.hosts.entry(route.host.clone()).or_default().push(route.rule.clone());
}

/// Gives each host that has only guests the rules that its entry would hide.
fn lend_rules(listener: &mut Listener, is_owned: impl Fn(&str) -> bool) {
    let mut borrowers: Vec<_> = listener.hosts.extract_if(.., |host, _| !is_owned(host)).collect();
    for (host, rules) in &mut borrowers {
        let mut lent = listener.rules_for(host).to_vec();
        lent.retain(|lent| rules.iter().all(|own| own.path != lent.path));
        rules.extend(lent);
        rules.truncate(Limit::RULES.most);
    }
    listener.hosts.extend(borrowers);
}
