//! Which namespace a host belongs to.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::digest;

use super::{ANY_HOST, Incumbents, Route, host_matches, patterns};

/// The hosts that belong to nobody, as they are written in a rule.
#[derive(Clone, Debug)]
pub enum SharedHosts {
    All,
    Only(BTreeSet<String>),
}

impl SharedHosts {
    pub fn contains(&self, host: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(hosts) => hosts.contains(host),
        }
    }
}

/// What is stored to say that `subject` is the namespace's. Its size is fixed, so no tenant can overfill the record.
pub fn claim(namespace: &str, subject: &str) -> String {
    digest(&(namespace, subject)).chars().take(20).collect()
}

#[derive(Clone, Debug)]
pub struct Owners {
    pub shared: SharedHosts,
    /// A host has several only if they all served it while it was shared.
    by_host: BTreeMap<String, BTreeSet<String>>,
}

impl Owners {
    /// `routes` are in their order of arrival.
    pub(super) fn of(routes: &[Route], shared: &SharedHosts, incumbents: &Incumbents) -> Self {
        let mut owners = Self { shared: shared.clone(), by_host: BTreeMap::new() };
        let exclusive = || routes.iter().filter(|route| !shared.contains(&route.host));
        let mut seen = BTreeSet::new();
        let wanted: Vec<_> = exclusive().filter(|route| seen.insert((route.namespace(), &route.host))).collect();

        for route in wanted.iter().filter(|route| incumbents.claims.contains(&claim(route.namespace(), &route.host))) {
            owners.add(route);
        }
        let unclaimed = exclusive().filter(|route| !owners.by_host.contains_key(&route.host));
        for route in incumbents.served(&unclaimed.collect::<Vec<_>>()) {
            owners.add(route);
        }
        for route in wanted {
            if owners.obstacle(route).is_none() {
                owners.add(route);
            }
        }
        owners
    }

    /// Where hosts are given out by listeners, and not by routes. Each comes with its namespace, and the first has it.
    pub fn listed<'a>(hosts: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut by_host: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (host, namespace) in hosts {
            by_host.entry(host.to_owned()).or_insert_with(|| [namespace.to_owned()].into());
        }
        Self { shared: SharedHosts::Only(BTreeSet::new()), by_host }
    }

    fn add(&mut self, route: &Route) {
        self.by_host.entry(route.host.clone()).or_default().insert(route.namespace().to_owned());
    }

    /// The host or wildcard that decides over `name`, and its namespaces. Rules without a host own no name.
    fn deciding(&self, name: &str) -> Option<(&String, &BTreeSet<String>)> {
        let mut patterns = patterns(name).filter(|pattern| pattern != ANY_HOST || name == ANY_HOST);
        patterns.find_map(|pattern| self.by_host.get_key_value(&pattern)).filter(|_| !self.shared.contains(name))
    }

    pub fn has(&self, name: &str, namespace: &str) -> bool {
        self.deciding(name).is_some_and(|(_, owners)| owners.contains(namespace))
    }

    /// The host or wildcard by which `name` is another namespace's, and that namespace.
    pub fn other_than(&self, name: &str, namespace: &str) -> Option<(&str, &str)> {
        let (host, owners) = self.deciding(name).filter(|(_, owners)| !owners.contains(namespace))?;
        Some((host, owners.first()?))
    }

    /// The same for a route. A new wildcard must have no other namespace's host below it, or it would take all
    /// the names beside that one.
    pub(super) fn obstacle(&self, route: &Route) -> Option<(&str, &str)> {
        let (host, namespace) = (route.host.as_str(), route.namespace());
        let is_new_wildcard = host.starts_with("*.") && !self.shared.contains(host) && !self.by_host.contains_key(host);
        let mut below = self.by_host.iter().take_while(|_| is_new_wildcard);
        let below = below.find(|(name, owners)| host_matches(host, name) && !owners.contains(namespace));
        self.other_than(host, namespace).or_else(|| Some((below?.0.as_str(), below?.1.first()?.as_str())))
    }
}
