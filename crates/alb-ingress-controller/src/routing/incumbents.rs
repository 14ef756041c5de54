//! What a load balancer serves already, which comes before anything new.

use std::collections::{BTreeMap, BTreeSet};

use super::{Pool, Route, Rule, Table, Turns};

#[derive(Default)]
pub struct Incumbents {
    /// With the dead pool in place of the responder's.
    pub table: Table,
    /// A [`claim`](super::claim) for each namespace and host, and for each path that is disputed. A load balancer does not say whose its rules are.
    pub claims: BTreeSet<String>,
    pub turns: Turns,
}

/// How a route compares with the live rule for the same requests. The first goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Live,
    /// That rule leads to another pool, which this route may be about to free.
    Changed,
    /// That rule answers 503.
    Unserved,
    New,
}

impl Incumbents {
    /// The live rule with the route's port, protocol, host, path and conditions.
    pub fn rule_for(&self, Route { port, protocol, host, rule, .. }: &Route) -> Option<&Rule> {
        let listener = self.table.0.get(port).filter(|listener| listener.protocol == *protocol)?;
        listener.hosts.get(host)?.iter().find(|live| live.path == rule.path && live.when == rule.when)
    }

    /// Each route with its index. A pool that is freed makes room for one other, so a second counts as unserved.
    pub(super) fn standings<'a>(&self, routes: &'a [Route]) -> Vec<(usize, &'a Route, Standing)> {
        let mut all: Vec<_> =
            routes.iter().enumerate().map(|(index, route)| (index, route, self.standing(route))).collect();
        let live = all.iter().filter(|(_, _, standing)| *standing == Standing::Live);
        let mut successors: BTreeMap<&Pool, &Pool> =
            live.map(|(_, route, _)| (&route.rule.pool, &route.rule.pool)).collect();
        for (_, route, standing) in all.iter_mut().filter(|(_, route, _)| route.rule.pool != Pool::DEAD) {
            let old = self.rule_for(route).filter(|_| *standing == Standing::Changed);
            if old.is_some_and(|old| **successors.entry(&old.pool).or_insert(&route.rule.pool) != route.rule.pool) {
                *standing = Standing::Unserved;
            }
        }
        all
    }

    fn standing(&self, route: &Route) -> Standing {
        match self.rule_for(route) {
            Some(live) if live.pool == route.rule.pool => Standing::Live,
            Some(live) if live.pool == Pool::DEAD => Standing::Unserved,
            Some(_) => Standing::Changed,
            None => Standing::New,
        }
    }

    /// Those of `routes` that a live rule was made for, as far as its node port tells. Before there are claims, a rule
    /// whose node port no route has counts for all that ask for it, since its own may be about to answer 503.
    pub(super) fn served<'a>(&self, routes: &[&'a Route]) -> Vec<&'a Route> {
        let with_rules = routes.iter().filter_map(|route| Some((*route, self.rule_for(route)?)));
        let (sure, unsure): (Vec<_>, Vec<_>) =
            with_rules.partition(|(route, live)| live.pool.port == route.rule.pool.port && live.pool != Pool::DEAD);
        let place = |route: &'a Route| (route.port, &route.host, route.rule.path.text());
        let explained: BTreeSet<_> = sure.iter().map(|(route, _)| place(route)).collect();
        let unsure = unsure.iter().filter(|(route, _)| self.claims.is_empty() && !explained.contains(&place(route)));
        sure.iter().chain(unsure).map(|(route, _)| *route).collect()
    }

    pub(super) fn backends(&self) -> usize {
        let rules = self.table.rules().filter(|(_, _, rule)| rule.pool != Pool::DEAD && !rule.path.is_challenge());
        rules.map(|(_, _, rule)| &rule.pool).collect::<BTreeSet<_>>().len()
    }
}
