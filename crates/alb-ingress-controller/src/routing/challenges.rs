//! ACME challenges take turns when there are more of them than free pools.
//!
//! cert-manager keeps a challenge that cannot pass for as long as it likes, so none may keep its pool while others wait.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Protocol, Route, claim};

/// Where an ACME server looks for proof that a host is ours.
pub const CHALLENGE_PATH: &str = "/.well-known/acme-challenge/";
/// It always asks over HTTP, and always on port 80.
pub const CHALLENGE_LISTENER: (u16, Protocol) = (80, Protocol::Http);

/// Long enough for an update of the load balancer, cert-manager's own check and the ACME server's.
const TURN: SignedDuration = SignedDuration::from_mins(10);

/// When each challenge's latest turn began. It is empty while none has to wait.
pub type Turns = BTreeMap<String, Timestamp>;

pub(super) struct Queue<'a> {
    turns: &'a Turns,
    by_namespace: BTreeMap<&'a str, Timestamp>,
    now: Timestamp,
}

fn key(route: &Route) -> String {
    claim(route.namespace(), &format!("{}{}", route.host, route.rule.path.text()))
}

impl<'a> Queue<'a> {
    pub fn new(challenges: impl Iterator<Item = &'a Route>, turns: &'a Turns, now: Timestamp) -> Self {
        let mut by_namespace = BTreeMap::new();
        for (route, began) in challenges.filter_map(|route| Some((route, *turns.get(&key(route))?))) {
            let latest = by_namespace.entry(route.namespace()).or_insert(began);
            *latest = began.max(*latest);
        }
        Self { turns, by_namespace, now }
    }

    fn is_in_turn(&self, began: Timestamp) -> bool {
        self.now.duration_since(began) < TURN
    }

    /// The least goes first: one whose turn it is, then the namespace and the challenge that have waited longest.
    pub fn position(&self, route: &Route, is_live: bool) -> (bool, Option<Timestamp>, Option<Timestamp>) {
        let began = self.turns.get(&key(route)).copied();
        let is_waiting = !began.map_or(is_live, |began| self.is_in_turn(began));
        (is_waiting, self.by_namespace.get(route.namespace()).copied(), began)
    }

    /// The turns to store, given each challenge and whether it got a pool.
    pub fn turns_after(&self, outcomes: &[(&Route, bool)]) -> Turns {
        let turns = outcomes.iter().filter_map(|(route, is_served)| {
            let began = self.turns.get(&key(route)).copied();
            let begins = *is_served && !began.is_some_and(|began| self.is_in_turn(began));
            Some((key(route), if begins { self.now } else { began? }))
        });
        if outcomes.iter().all(|(_, is_served)| *is_served) { Turns::new() } else { turns.collect() }
    }
}
