//! Finds the Services whose ready endpoints are all in the zone. Pure.

use std::collections::{BTreeMap, HashSet};

use hawser_core::{Key, text};
use itertools::Itertools;
use kube::ResourceExt;

use super::objects::EndpointSlice;
use crate::{cluster::Node, zone::Zone};

pub struct Services<'a> {
    zone: &'a Zone,
    /// The zone's.
    nodes: HashSet<String>,
    /// For each Service that has a ready endpoint, whether all of them are in the zone.
    are_confined: BTreeMap<Key, bool>,
}

impl<'a> Services<'a> {
    pub fn new(zone: &'a Zone, nodes: &[&Node]) -> Self {
        let nodes = nodes.iter().filter(|node| zone.holds(node.labels())).map(|node| node.name_any()).collect();
        Self { zone, nodes, are_confined: BTreeMap::new() }
    }

    pub fn add(&mut self, slice: &EndpointSlice) {
        let Some(name) = slice.labels().get("kubernetes.io/service-name") else { return };
        let ready = slice
            .endpoints
            .iter()
            .flatten()
            .filter(|one| one.conditions.as_ref().and_then(|conditions| conditions.ready) != Some(false));
        for endpoint in ready {
            let is_here = endpoint.zone.as_ref().is_some_and(|zone| self.zone.is_called(zone))
                || endpoint.node_name.as_ref().is_some_and(|node| self.nodes.contains(node));
            *self.are_confined.entry(Key::new(slice.namespace().as_deref(), name)).or_insert(true) &= is_here;
        }
    }

    pub fn findings(&self) -> Vec<String> {
        let is_dns = |key: &Key| {
            key.namespace.as_deref() == Some("kube-system") && ["kube-dns", "coredns"].contains(&&*key.name)
        };
        let confined = self.are_confined.iter().filter(|(_, is_confined)| **is_confined).map(|(key, _)| key);
        let finding = |key: &Key| {
            let stake = if is_dns(key) { ", and every pod needs it for DNS" } else { "" };
            text::message(&format!(
                "Service {key}: all its ready endpoints are in the zone{stake}; run two or more replicas, and spread them over zones"
            ))
        };
        confined.sorted_by_key(|key| !is_dns(key)).map(finding).collect()
    }
}
