//! A table in the making, which still knows whose each rule is.

use std::collections::{BTreeMap, BTreeSet};

use super::{Limit, Listener, Owners, Path, Pool, Route, RoutePrecedence, Rule, Table, patterns};

#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub index: usize,
    pub route: &'a Route,
    /// It answers 503 or redirects, whatever pool it asked for.
    pub is_dead: bool,
}

type Hosts<'a> = BTreeMap<&'a str, Vec<Placed<'a>>>;

#[derive(Default)]
pub(super) struct Draft<'a> {
    /// By port. The rules of a host are in no order.
    pub listeners: BTreeMap<u16, Hosts<'a>>,
    /// Of all ports.
    pub hosts: BTreeSet<&'a str>,
}

impl<'a> Draft<'a> {
    pub fn insert(&mut self, placed: Placed<'a>) {
        let Route { port, host, .. } = placed.route;
        self.listeners.entry(*port).or_default().entry(host).or_default().push(placed);
        self.hosts.insert(host);
    }

    pub fn placed(&self) -> impl Iterator<Item = Placed<'a>> {
        self.listeners.values().flat_map(BTreeMap::values).flatten().copied()
    }

    /// Those on the route's port and host.
    pub fn beside(&self, route: &Route) -> &[Placed<'a>] {
        self.listeners.get(&route.port).and_then(|hosts| hosts.get(route.host.as_str())).map_or(&[], Vec::as_slice)
    }

    /// The rule that gets the route's requests without it.
    pub fn covering(&self, route: &Route) -> Option<Placed<'a>> {
        let rules = rules_for(self.listeners.get(&route.port)?, &route.host).iter();
        let matching = rules.filter(|placed| {
            placed.route.rule.when.is_empty() && placed.route.rule.path.matches(route.rule.path.text())
        });
        matching.min_by_key(|placed| placed.route.rule.order()).copied()
    }

    /// `has_dead_pool` is false only if backends take all pools.
    pub fn finish(&self, owners: &Owners, has_dead_pool: bool) -> Table {
        let own = self.placed().filter(|placed| !is_guest(placed)).map(|placed| placed.route.host.as_str());
        let exclusive: BTreeSet<&str> = own.filter(|host| !owners.shared.contains(host)).collect();
        let listeners = self.listeners.iter().filter_map(|(port, hosts)| {
            let protocol = hosts.values().flatten().next()?.route.protocol;
            let (guests, regular): (Hosts<'_>, Hosts<'_>) =
                hosts.clone().into_iter().partition(|(_, rules)| rules.iter().all(is_guest));
            let is_caught = |host: &str| {
                exclusive.contains(host)
                    && rules_for(&regular, host).iter().any(|placed| !owners.has(host, placed.route.namespace()))
            };
            let mut listener = Listener { protocol, hosts: regular.iter().map(entry).collect() };

            // A host that its namespace serves only on other ports must not fall to another's wildcard here.
            let caught =
                exclusive.iter().filter(|host| has_dead_pool && !hosts.contains_key(**host) && is_caught(host));
            let room = Limit::HOSTS.most.saturating_sub(hosts.len());
            let shield = |host: &&str| ((*host).to_owned(), vec![Rule::unavailable(Path::prefix("/"))]);
            listener.hosts.extend(caught.take(room).map(shield));

            // A host that has only guests gets the rules that its entry would hide.
            let guests: Vec<_> = guests
                .iter()
                .map(entry)
                .map(|(host, mut rules)| {
                    let mut lent = listener.rules_for(&host).to_vec();
                    lent.retain(|lent| !is_caught(&host) && rules.iter().all(|own| own.path != lent.path));
                    rules.extend(lent);
                    rules.truncate(Limit::RULES.most);
                    (host, rules)
                })
                .collect();
            listener.hosts.extend(guests);
            Some((*port, listener))
        });
        Table(listeners.collect())
    }
}

fn is_guest(placed: &Placed<'_>) -> bool {
    placed.route.precedence == RoutePrecedence::Guest
}

fn rules_for<'h, 'a>(hosts: &'h Hosts<'a>, host: &str) -> &'h [Placed<'a>] {
    patterns(host).find_map(|pattern| hosts.get(pattern.as_str())).map_or(&[], Vec::as_slice)
}

fn entry((host, placed): (&&str, &Vec<Placed<'_>>)) -> (String, Vec<Rule>) {
    let rule = |Placed { route: Route { rule, .. }, is_dead, .. }: &Placed<'_>| Rule {
        pool: if *is_dead { Pool::DEAD } else { rule.pool.clone() },
        ..rule.clone()
    };
    let mut rules: Vec<Rule> = placed.iter().map(rule).collect();
    rules.sort_by(|one, other| one.order().cmp(&other.order()));
    ((*host).to_owned(), rules)
}
