//! What is kept of the pods: the zone's own by workload, and only sums and labels of the others. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use hawser_core::digest;
use k8s_openapi::api::core::v1::NodeSelector;
use kube::{Resource, ResourceExt};

use super::{
    objects::{PersistentVolume, Pod},
    placement::Placement,
    spread::Spread,
};
use crate::{amount::Amount, cluster::Node, zone::Zone};

type NodesByLabels = HashMap<Box<str>, Vec<usize>>;

pub struct Census<'a> {
    pub zone: &'a Zone,
    pub nodes: &'a [&'a Node],
    indexes: HashMap<&'a str, usize>,
    /// By the namespace and name of their claims.
    volumes: HashMap<(String, String), Arc<NodeSelector>>,
    /// Most volumes are alike, and so are most placements. These hold each once, by its digest.
    reaches: HashMap<String, Arc<NodeSelector>>,
    pub placements: HashMap<String, Placement>,
    /// For each node outside the zone, what its pods request, by their priority.
    used: HashMap<usize, BTreeMap<i32, Amount>>,
    /// By namespace and labels, the nodes of the pods outside the zone. None if they are not wanted.
    labelled: Option<HashMap<String, NodesByLabels>>,
    /// The zone's pods, by their workload and a digest of all else.
    pub displaced: BTreeMap<(String, String), Displaced>,
}

/// Pods that the scheduler cannot tell apart.
pub struct Displaced {
    pub namespace: String,
    pub count: u64,
    pub priority: i32,
    pub request: Amount,
    /// A key of [`Census::placements`].
    pub placement: String,
    pub spreads: Vec<Spread>,
}

impl<'a> Census<'a> {
    pub fn new(zone: &'a Zone, nodes: &'a [&'a Node], with_labels: bool) -> Self {
        let indexes =
            nodes.iter().enumerate().filter_map(|(index, node)| Some((node.meta().name.as_deref()?, index))).collect();
        let (volumes, reaches, placements, used, displaced) = Default::default();
        Self {
            zone,
            nodes,
            indexes,
            volumes,
            reaches,
            placements,
            used,
            labelled: with_labels.then(HashMap::new),
            displaced,
        }
    }

    pub fn add_volume(&mut self, volume: &PersistentVolume) {
        if let Some((claim, reach)) = volume.binding() {
            let reach = self.reaches.entry(digest(reach)).or_insert_with(|| Arc::new(reach.clone()));
            self.volumes.insert(claim, Arc::clone(reach));
        }
    }

    /// After the volumes.
    pub fn add_pod(&mut self, pod: &Pod) {
        let Some(&index) = self.indexes.get(pod.node.as_str()).filter(|_| pod.meta().deletion_timestamp.is_none())
        else {
            return;
        };
        let namespace = pod.namespace().unwrap_or_default();
        if !self.nodes.get(index).is_some_and(|node| self.zone.holds(node.labels())) {
            let used = self.used.entry(index).or_default().entry(pod.priority).or_default();
            *used = used.plus(pod.request);
            if let Some(labelled) = &mut self.labelled {
                let lines: String = pod.labels().iter().flat_map(|(key, value)| [key, "=", value, "\n"]).collect();
                labelled.entry(namespace).or_default().entry(lines.into()).or_default().push(index);
            }
        } else if pod.is_replaced && !pod.placement.tolerates_shift(self.zone) {
            let reach = |claim: &String| {
                self.volumes.get(&(namespace.clone(), claim.clone())).map(|reach| NodeSelector::clone(reach))
            };
            let placement =
                Placement { volumes: pod.claims.iter().filter_map(reach).collect(), ..pod.placement.clone() };
            let (key, &Pod { priority, request, .. }) = (digest(&placement), pod);
            self.placements.entry(key.clone()).or_insert(placement);
            let alike = self.displaced.entry((pod.workload.clone(), digest(&(&key, priority, request, &pod.spreads))));
            let spreads = if self.labelled.is_some() { pod.spreads.clone() } else { Vec::new() };
            alike.or_insert(Displaced { namespace, count: 0, priority, request, placement: key, spreads }).count += 1;
        }
    }

    /// What a pod of this priority can have on a node, once it has preempted what it may.
    pub fn free(&self, index: usize, priority: i32) -> Amount {
        let used = self.used.get(&index).into_iter().flat_map(|used| used.range(priority..));
        used.fold(self.nodes.get(index).map(|node| node.allocatable).unwrap_or_default(), |free, (_, used)| {
            free.minus(*used)
        })
    }

    /// The labels of the namespace's pods outside the zone, as lines of `KEY=VALUE`, with their nodes.
    pub fn neighbours(&self, namespace: &str) -> impl Iterator<Item = (&str, &[usize])> {
        let pods = self.labelled.as_ref().and_then(|labelled| labelled.get(namespace));
        pods.into_iter().flatten().map(|(labels, nodes)| (&**labels, nodes.as_slice()))
    }
}
