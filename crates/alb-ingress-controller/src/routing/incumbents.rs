//! What a load balancer serves already, which comes before anything new.

use std::collections::BTreeSet;

use super::{Pool, Route, Rule, Table, Turns};

#[derive(Default)]
pub struct Incumbents {
    /// With the dead pool in place of the responder's.
    pub table: Table,
    /// A [`claim`](super::claim) for each namespace and host. A load balancer does not say whose its rules are.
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
    /// The live rule with the route's port, protocol, host, path and header.
    pub fn rule_for(&self, Route { port, protocol, host, rule, .. }: &Route) -> Option<&Rule> {
        let listener = self.table.0.get(port).filter(|listener| listener.protocol == *protocol)?;
        listener.hosts.get(host)?.iter().find(|live| live.path == rule.path && live.header == rule.header)
    }

    pub(super) fn standing(&self, route: &Route) -> Standing {
        match self.rule_for(route) {
            Some(live) if live.pool == route.rule.pool => Standing::Live,
            Some(live) if live.pool == Pool::DEAD => Standing::Unserved,
            Some(_) => Standing::Changed,
            None => Standing::New,
        }
    }

    /// Whether the live rule is this route's, as far as its node port tells. Any broken route looks like any other,
    /// so those count only on a load balancer that has no claims yet.
    pub(super) fn serves(&self, route: &Route) -> bool {
        self.rule_for(route).is_some_and(|live| live.pool.port == route.rule.pool.port)
            && (route.rule.pool != Pool::DEAD || self.claims.is_empty())
    }

    pub(super) fn backends(&self) -> usize {
        let rules = self.table.rules().filter(|(_, _, rule)| rule.pool != Pool::DEAD && !rule.path.is_challenge());
        rules.map(|(_, _, rule)| &rule.pool).collect::<BTreeSet<_>>().len()
    }
}
