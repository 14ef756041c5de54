//! Where the zone's pods can go once it is closed, and which of them will stay Pending. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hawser_core::text;
use itertools::Itertools;
use kube::ResourceExt;

use super::{
    census::{Census, Displaced},
    placement::Placement,
};
use crate::{
    amount::Amount,
    cluster::{Node, NodePool, Room},
    zone::{NAME_LABEL, Zone, ZoneMap},
};

/// What takes the pods of one placement, outside the zone.
#[derive(Default)]
pub struct Hosts<'a> {
    /// Indexes of the census's nodes.
    pub nodes: Vec<usize>,
    /// The index of a pool, and a zone into which it may launch.
    pub launches: Vec<(usize, &'a Zone)>,
}

impl Hosts<'_> {
    fn pools(&self) -> impl Iterator<Item = usize> {
        self.launches.iter().map(|(pool, _)| *pool).dedup()
    }

    fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.launches.is_empty()
    }
}

pub struct Outlook<'a> {
    census: &'a Census<'a>,
    pools: &'a [&'a NodePool],
    /// Where a pool is taken to have subnets: the other zones that have a node, that a pool names, or that may exist.
    zones: Vec<Zone>,
}

impl<'a> Outlook<'a> {
    pub fn new(census: &'a Census<'a>, pools: &'a [&'a NodePool]) -> Self {
        Self { census, pools, zones: other_zones(census, pools) }
    }

    fn hosts(&self, placement: &Placement) -> Hosts<'_> {
        let Census { zone, nodes, .. } = self.census;
        let is_open =
            |node: &&Node| node.is_ready && !node.is_cordoned && !zone.holds(node.labels()) && placement.admits(node);
        let launches = self
            .pools
            .iter()
            .enumerate()
            .cartesian_product(&self.zones)
            .filter(|((_, pool), zone)| placement.may_launch(pool, zone));
        Hosts {
            nodes: nodes.iter().positions(is_open).collect(),
            launches: launches.map(|((index, _), zone)| (index, zone)).collect(),
        }
    }

    /// Calls `visit` with each workload's displaced pods, one placement at a time.
    fn each(&self, mut visit: impl FnMut(&'a str, &'a Displaced, &Placement, &Hosts<'_>)) {
        let by_placement: HashMap<_, _> = self.census.displaced.iter().into_group_map_by(|(_, pods)| &pods.placement);
        // The choosiest go first, so that others do not take the only room that they have.
        let placed = by_placement.into_iter().filter_map(|(key, all)| {
            let placement = self.census.placements.get(key)?;
            Some(((self.hosts(placement).nodes.len(), key), placement, all))
        });
        for (_, placement, all) in placed.sorted_by_key(|(order, ..)| *order) {
            let hosts = self.hosts(placement);
            for ((workload, _), pods) in all {
                visit(workload, pods, placement, &hosts);
            }
        }
    }

    fn headroom(&self, pool: usize) -> Amount {
        self.pools.get(pool).and_then(|pool| pool.headroom).unwrap_or_default()
    }

    /// Whether no other zone would do, whatever nodes it had.
    fn is_pinned(&self, placement: &Placement, hosts: &Hosts<'_>) -> bool {
        hosts.is_empty() && placement.is_confined_to(self.census.zone)
    }

    /// By putting each pod on the first node that has room for it.
    pub fn room(&self) -> Room {
        let (mut room, mut taken) = (Room::default(), HashMap::<(bool, usize), Amount>::new());
        self.each(|_, pods, placement, hosts| {
            if self.is_pinned(placement, hosts) {
                return;
            }
            let nodes = hosts.nodes.iter().map(|node| ((false, *node), self.census.free(*node, pods.priority)));
            let mut left = pods.count;
            for (host, free) in nodes.chain(hosts.pools().map(|pool| ((true, pool), self.headroom(pool)))) {
                let taken = taken.entry(host).or_default();
                let count = free.minus(*taken).holds(pods.request).min(left);
                (*taken, left) = (taken.plus(pods.request.times(count)), left - count);
                if left == 0 {
                    break;
                }
            }
            let is_in_group = |node: &usize| self.census.nodes.get(*node).is_some_and(|node| node.pool().is_none());
            let may_grow = if left > 0 && hosts.nodes.iter().any(is_in_group) { left } else { 0 };
            let add = |sum: Amount, count| sum.plus(pods.request.times(count));
            room = Room {
                wanted: add(room.wanted, pods.count),
                placed: add(room.placed, pods.count - left),
                unsure: add(room.unsure, may_grow),
            };
        });
        room
    }

    pub fn findings(&self) -> Vec<String> {
        let mut pending = BTreeMap::<(&str, String), u64>::new();
        let (mut wanted, mut usable, mut highest) = (Amount::default(), BTreeSet::new(), i32::MIN);
        self.each(|workload, pods, placement, hosts| {
            if let Some((most, why)) = self.bound(pods, placement, hosts).filter(|(most, _)| *most < pods.count) {
                *pending.entry((workload, why)).or_default() += pods.count - most;
            } else {
                (wanted, highest) = (wanted.plus(pods.request.times(pods.count)), highest.max(pods.priority));
                usable.extend(
                    hosts.nodes.iter().map(|node| (false, *node)).chain(hosts.pools().map(|pool| (true, pool))),
                );
            }
        });
        let free = usable
            .into_iter()
            .map(|(is_pool, index)| if is_pool { self.headroom(index) } else { self.census.free(index, highest) });
        let free = free.fold(Amount::default(), Amount::plus);
        let overall = (free.holds(wanted) == 0).then(|| {
let missing = wanted.minus(free);
format!("some pods will be Pending: together they request {wanted}, and the other zones lack {missing} or pod slots; {MORE_ROOM}")
});
        let each = pending.into_iter().map(|((workload, why), count)| {
            format!(
                "{workload}: {} will be Pending, since {why}",
                text::count(count.try_into().unwrap_or(usize::MAX), "pod")
            )
        });
        overall.into_iter().chain(each).collect()
    }

    /// The most of these pods that can be scheduled, by the tightest rule, and why.
    fn bound(&self, pods: &Displaced, placement: &Placement, hosts: &Hosts<'_>) -> Option<(u64, String)> {
        if hosts.is_empty() {
            let without_volumes = Placement { volumes: Vec::new(), ..placement.clone() };
            let why = if self.hosts(&without_volumes).is_empty() {
                "no node or NodePool in another zone matches its node affinity and tolerations; widen those, or add such nodes elsewhere"
            } else {
                "a volume is in the zone; make sure that the other replicas can do without, or use storage that spans zones"
            };
            return Some((0, why.to_owned()));
        }
        let free = hosts
            .nodes
            .iter()
            .map(|node| self.census.free(*node, pods.priority))
            .chain(hosts.pools().map(|pool| self.headroom(pool)));
        let fitting = free.map(|free| free.holds(pods.request)).fold(0, u64::saturating_add);
        let by_room = (fitting, format!("each requests {}, which does not fit elsewhere; {MORE_ROOM}", pods.request));
        pods.spreads
            .iter()
            .filter_map(|spread| spread.bound(self.census, pods, placement, hosts))
            .chain([by_room])
            .min_by_key(|(most, _)| *most)
    }
}

const MORE_ROOM: &str = "add nodes or raise the NodePools' limits, unless Cluster Autoscaler can add them";

fn other_zones(census: &Census<'_>, pools: &[&NodePool]) -> Vec<Zone> {
    let mut known = ZoneMap::default();
    census.nodes.iter().for_each(|node| known.learn_labels(node.labels()));
    let on_nodes = census.nodes.iter().filter_map(|node| node.label(NAME_LABEL));
    let rules = pools
        .iter()
        .flat_map(|pool| &pool.requirements)
        .filter(|entry| entry["key"] == NAME_LABEL && entry["operator"] == "In");
    // A zone that is known only by name has that for an id.
    on_nodes
        .chain(rules.filter_map(|entry| entry["values"].as_array()).flatten().filter_map(|name| name.as_str()))
        .for_each(|name| known.learn(name, name));
    // Most VPCs span three, and a small cluster need not have a node in each.
    if known.zones().count() < 3 {
        known.learn("another zone", "another zone");
    }
    known.zones().filter(|zone| !census.zone.is_called(&zone.id.0)).collect()
}
