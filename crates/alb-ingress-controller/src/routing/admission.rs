//! Merges many tenants' routes into one table that STACKIT will take. What is live goes first, and then what came first.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::Key;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{
    Incumbents, Limit, MAX_BACKENDS, Owners, Pool, Protocol, Rule, SharedHosts, Table, Turns,
    challenges::Queue,
    draft::{Draft, Placed},
    incumbents::Standing,
    rivals::{claims, favourites},
};

#[derive(Clone, Debug, Serialize)]
pub struct Route {
    pub source: Key,
    /// It counts only against routes of the same namespace.
    pub priority: i64,
    pub port: u16,
    pub protocol: Protocol,
    pub host: String,
    pub rule: Rule,
    pub precedence: RoutePrecedence,
    /// It stands in for a check that is not made, so its requests must reach no other rule.
    pub is_closed: bool,
}

impl Route {
    pub fn namespace(&self) -> &str {
        self.source.namespace.as_deref().unwrap_or_default()
    }

    pub fn is_shield(&self) -> bool {
        self.precedence == RoutePrecedence::Shield
    }
}

/// Of two routes that are otherwise equal, the one that is listed first here goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum RoutePrecedence {
    Full,
    /// Yields to any full claim, without complaint.
    Fallback,
    /// Goes beside a claim that was admitted.
    Canary,
    /// Placed only where its requests would otherwise reach another rule.
    Shield,
    /// A challenge. It gets a pool that is left, and leaves the rest of its host to the wildcard that served it.
    Guest,
    /// Never placed. It only keeps a host for its namespace.
    Withheld,
}

/// What a class's administrator has decided.
#[derive(Clone, Debug)]
pub struct Terms {
    pub shared: SharedHosts,
    /// They keep their protocol, and always have room for a listener.
    pub ports: BTreeMap<u16, Protocol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Admitted,
    /// It answers 503, since no pool is free.
    Waiting,
    Refused(Rejection),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The port speaks the other protocol, for this source or else for the class.
    Protocol(Option<Key>),
    /// This source has the same port, host and path.
    Taken(Key),
    Owned {
        host: String,
        namespace: String,
    },
    Limit(Limit),
    Unneeded,
}

pub struct Admitted {
    pub table: Table,
    /// One for each route.
    pub verdicts: Vec<Verdict>,
    pub owners: Owners,
    /// For the next admission's [`Incumbents`].
    pub claims: BTreeSet<String>,
    pub turns: Turns,
    pub backends: usize,
}

/// `routes` are in their order of arrival.
pub fn admit(routes: &[Route], terms: &Terms, incumbents: &Incumbents, now: Timestamp) -> Admitted {
    let owners = Owners::of(routes, &terms.shared, incumbents);
    let is_challenge = |route: &Route| route.precedence == RoutePrecedence::Guest;
    let queue = Queue::new(routes.iter().filter(|route| is_challenge(route)), &incumbents.turns, now);
    let mut order = incumbents.standings(routes);
    let favourites = favourites(&order, &incumbents.claims);
    order.sort_by_cached_key(|(_, route, standing)| {
        let position = is_challenge(route).then(|| queue.position(route, *standing == Standing::Live));
        // Whether a shield is needed depends on all other routes.
        (position, route.is_shield(), *standing, route.precedence)
    });

    let run = |without| {
        let (draft, backends, pools) = Default::default();
        let most_if_changed = incumbents.backends().max(MAX_BACKENDS);
        let mut admission = Admission { terms, owners: &owners, most_if_changed, without, draft, backends, pools };
        let mut verdicts = BTreeMap::new();
        for (index, route, standing) in &order {
            let verdict = match favourites.get(index) {
                Some(favourite) => Err(outranked(route, favourite)),
                None => admission.place(*index, route, *standing),
            };
            verdicts.insert(*index, verdict.unwrap_or_else(Verdict::Refused));
        }
        let dropped = admission.drop_dead_without_pool();
        verdicts.extend(dropped.iter().map(|placed| (placed.index, Verdict::Refused(Rejection::Limit(Limit::POOLS)))));
        (admission, verdicts, dropped)
    };
    let (mut admission, mut verdicts, dropped) = run(None);
    // The backend that such requests would reach may be the very one that the check was to guard.
    let exposed = dropped.iter().filter(|placed| placed.route.is_closed).find_map(|Placed { route, .. }| {
        admission.draft.covering(route).filter(|cover| cover.route.namespace() == route.namespace())
    });
    if let Some(cover) = exposed {
        (admission, verdicts, _) = run(Some(&cover.route.rule.pool));
    }

    let Admission { draft, backends, pools, .. } = admission;
    let verdicts: Vec<Verdict> = verdicts.into_values().collect();
    let claims = claims(routes, &verdicts, &incumbents.claims);
    let challenges =
        routes.iter().zip(&verdicts).filter(|(route, _)| is_challenge(route) && route.rule.pool != Pool::DEAD);
    let outcomes = challenges.filter_map(|(route, verdict)| match verdict {
        Verdict::Admitted => Some((route, true)),
        Verdict::Waiting | Verdict::Refused(Rejection::Limit(Limit::POOLS)) => Some((route, false)),
        Verdict::Refused(_) => None,
    });
    let turns = queue.turns_after(&outcomes.collect::<Vec<_>>());
    let table = draft.finish(&owners, pools.len() < Limit::POOLS.most);
    Admitted { table, verdicts, claims, turns, backends: backends.len(), owners }
}

fn outranked(route: &Route, holder: &Route) -> Rejection {
    match (route.precedence, holder.precedence) {
        (RoutePrecedence::Fallback, RoutePrecedence::Full)
        | (RoutePrecedence::Shield | RoutePrecedence::Withheld, _) => Rejection::Unneeded,
        _ => Rejection::Taken(holder.source.clone()),
    }
}

struct Admission<'a> {
    terms: &'a Terms,
    owners: &'a Owners,
    /// A class that has more backends than it may keeps them, and may swap one for another.
    most_if_changed: usize,
    /// A backend that has to make room for the dead pool.
    without: Option<&'a Pool>,
    draft: Draft<'a>,
    backends: BTreeSet<&'a Pool>,
    /// Those of the backends and the challenges.
    pools: BTreeSet<&'a Pool>,
}

impl<'a> Admission<'a> {
    fn place(&mut self, index: usize, route: &'a Route, standing: Standing) -> Result<Verdict, Rejection> {
        if route.precedence == RoutePrecedence::Withheld || (route.is_shield() && self.draft.covering(route).is_none())
        {
            return Err(Rejection::Unneeded);
        }
        self.check_conflicts(route, standing)?;
        self.check_limits(route, standing)?;

        let pool = Some(&route.rule.pool).filter(|pool| **pool != Pool::DEAD);
        let has_pool = pool.is_some_and(|pool| self.has_pool_for(pool, route.precedence, standing));
        if has_pool {
            self.pools.extend(pool);
            self.backends.extend(pool.filter(|_| route.precedence != RoutePrecedence::Guest));
        }
        self.draft.insert(Placed { index, route, is_dead: !has_pool });
        Ok(if has_pool || pool.is_none() { Verdict::Admitted } else { Verdict::Waiting })
    }

    fn check_conflicts(&self, route: &Route, standing: Standing) -> Result<(), Rejection> {
        let Route { port, protocol, host, rule, .. } = route;
        if let Some((host, namespace)) = self.owners.obstacle(route) {
            return Err(Rejection::Owned { host: host.to_owned(), namespace: namespace.to_owned() });
        }
        let opener = self.draft.listeners.get(port).and_then(|hosts| hosts.values().flatten().next());
        let is_class_port = |wanted: &Protocol| wanted != protocol && standing == Standing::New;
        if self.terms.ports.get(port).is_some_and(is_class_port) {
            return Err(Rejection::Protocol(None));
        } else if let Some(opener) = opener.filter(|opener| opener.route.protocol != *protocol) {
            return Err(Rejection::Protocol(Some(opener.route.source.clone())));
        }
        let mut beside = self.draft.beside(route).iter().map(|placed| placed.route);
        if let Some(holder) = beside.find(|other| (&other.rule.path, &other.rule.when) == (&rule.path, &rule.when)) {
            return Err(outranked(route, holder));
        }
        // Namespaces that shared a host keep their requests when that ends.
        let may_take = standing != Standing::New || route.precedence > RoutePrecedence::Fallback;
        let robbed = self.draft.covering(route).map(|cover| cover.route.namespace());
        match robbed.filter(|other| !may_take && *other != route.namespace() && self.owners.has(host, other)) {
            Some(namespace) => Err(Rejection::Owned { host: host.clone(), namespace: namespace.to_owned() }),
            None => Ok(()),
        }
    }

    fn check_limits(&self, route: &Route, standing: Standing) -> Result<(), Rejection> {
        let Draft { listeners, hosts } = &self.draft;
        let (listener, rules, is_new) =
            (listeners.get(&route.port), self.draft.beside(route), standing == Standing::New);
        let unopened = self.terms.ports.keys().filter(|port| !listeners.contains_key(port));
        let reserved = if is_new && !self.terms.ports.contains_key(&route.port) { unopened.count() } else { 0 };
        // Beside a wildcard, any host may need an entry on any port.
        let has_wildcard = hosts.first().into_iter().chain([&route.host.as_str()]).any(|host| host.starts_with('*'));
        for (limit, used, needs_one) in [
            (Limit::LISTENERS, listeners.len() + reserved, listener.is_none()),
            (Limit::HOSTS, listener.map_or(0, BTreeMap::len), rules.is_empty()),
            (Limit::HOSTS, hosts.len(), is_new && has_wildcard && !hosts.contains(route.host.as_str())),
            (Limit::RULES, rules.len(), true),
        ] {
            if needs_one && used >= limit.most {
                return Err(Rejection::Limit(limit));
            }
        }
        Ok(())
    }

    fn has_pool_for(&self, pool: &Pool, precedence: RoutePrecedence, standing: Standing) -> bool {
        let needs_dead_pool =
            || self.backends.len() <= MAX_BACKENDS || self.draft.placed().any(|placed| placed.is_dead);
        let most = match (precedence, standing) {
            (RoutePrecedence::Guest, _) => Limit::POOLS.most - usize::from(needs_dead_pool()),
            (_, Standing::Live) => Limit::POOLS.most,
            (_, Standing::Changed) => self.most_if_changed,
            (_, Standing::Unserved | Standing::New) => MAX_BACKENDS,
        };
        self.without != Some(pool) && (self.pools.contains(pool) || self.pools.len() < most)
    }

    /// Only a class that came with more backends than it may have can be that full.
    fn drop_dead_without_pool(&mut self) -> Vec<Placed<'a>> {
        if self.pools.len() < Limit::POOLS.most {
            return Vec::new();
        }
        let (dead, served): (Vec<_>, Vec<_>) = self.draft.placed().partition(|placed| placed.is_dead);
        self.draft = Draft::default();
        for placed in served {
            self.draft.insert(placed);
        }
        dead
    }
}
