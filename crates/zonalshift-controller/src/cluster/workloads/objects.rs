//! What is read of each Pod, `PersistentVolume` and `EndpointSlice`.

use hawser_core::impl_resource;
use k8s_openapi::{
    api::{
        core::v1::{
            Affinity, NodeSelector, ObjectReference, PodCondition, Toleration, TopologySpreadConstraint,
            VolumeNodeAffinity,
        },
        discovery::v1::Endpoint,
    },
    jiff::Timestamp,
};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{placement::Placement, spread::Spread};
use crate::{
    amount::{Amount, Quantities},
    zone::Labels,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "WholePod")]
pub struct Pod {
    metadata: ObjectMeta,
    /// Such as `Deployment shop/web`.
    pub workload: String,
    /// Whether something makes another in its place, wherever that fits.
    pub is_replaced: bool,
    pub node: String,
    pub priority: i32,
    pub request: Amount,
    /// Without its volumes.
    pub placement: Placement,
    pub spreads: Vec<Spread>,
    pub claims: Vec<String>,
    /// When the scheduler first found no node for it, if a taint or a cordon is among the reasons.
    pub turned_away_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WholePod {
    metadata: ObjectMeta,
    spec: PodSpec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: String,
    priority: i32,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    resources: Resources,
    overhead: Quantities,
    node_selector: Labels,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    topology_spread_constraints: Vec<TopologySpreadConstraint>,
    volumes: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    resources: Resources,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    conditions: Vec<PodCondition>,
}

impl PodSpec {
    /// An init container runs alone, but for the sidecars before it.
    fn request(&self) -> Amount {
        let of = |container: &Container| Amount::default().with(&container.resources.requests);
        let (mut sidecars, mut peak) = (Amount::default(), Amount::default());
        for container in &self.init_containers {
            peak = peak.at_least(sidecars.plus(of(container)));
            if container.restart_policy == "Always" {
                sidecars = sidecars.plus(of(container));
            }
        }
        let running = self.containers.iter().map(of).fold(sidecars, Amount::plus);
        running.at_least(peak).with(&self.resources.requests).plus(Amount::ONE_POD.with(&self.overhead))
    }
}

impl From<WholePod> for Pod {
    fn from(WholePod { metadata, spec, status }: WholePod) -> Self {
        let ObjectMeta { name, namespace, labels, owner_references, deletion_timestamp, .. } = metadata;
        let owner = owner_references.into_iter().flatten().find(|owner| owner.controller == Some(true));
        let (kind, owner) =
            owner.map_or(("Pod".to_owned(), name.clone().unwrap_or_default()), |owner| (owner.kind, owner.name));
        let hash = labels.as_ref().and_then(|labels| labels.get("pod-template-hash")).filter(|_| kind == "ReplicaSet");
        let deployment = hash.and_then(|hash| owner.strip_suffix(hash)?.strip_suffix('-'));
        let (kind, owner) = deployment.map_or((kind.as_str(), owner.as_str()), |name| ("Deployment", name));
        let is_turned_away = |condition: &&PodCondition| {
            let says = |word: &str| condition.message.as_ref().is_some_and(|message| message.contains(word));
            condition.reason.as_deref() == Some("Unschedulable") && (says("taint") || says("unschedulable"))
        };
        let claim = |volume: &Value| Some(volume.pointer("/persistentVolumeClaim/claimName")?.as_str()?.to_owned());
        let (request, own) = (spec.request(), labels.clone().unwrap_or_default());
        let required = spec
            .affinity
            .node_affinity
            .and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution);
        Self {
            workload: format!("{kind} {}/{owner}", namespace.as_deref().unwrap_or_default()),
            is_replaced: !["Pod", "DaemonSet", "Node"].contains(&kind) && deletion_timestamp.is_none(),
            node: spec.node_name,
            priority: spec.priority,
            request,
            placement: Placement {
                selector: spec.node_selector,
                affinity: required,
                tolerations: spec.tolerations,
                volumes: Vec::new(),
            },
            spreads: Spread::all(spec.topology_spread_constraints, spec.affinity.pod_anti_affinity, &own),
            claims: spec.volumes.iter().filter_map(claim).collect(),
            turned_away_at: status
                .conditions
                .iter()
                .find(is_turned_away)
                .and_then(|condition| Some(condition.last_transition_time.as_ref()?.0)),
            metadata: ObjectMeta { deletion_timestamp, labels, name, namespace, ..ObjectMeta::default() },
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PersistentVolume {
    metadata: ObjectMeta,
    spec: VolumeSpec,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    claim_ref: ObjectReference,
    node_affinity: VolumeNodeAffinity,
}

impl PersistentVolume {
    /// Its claim's namespace and name, and the nodes that can reach it.
    pub fn binding(&self) -> Option<((String, String), &NodeSelector)> {
        let VolumeSpec { claim_ref, node_affinity } = &self.spec;
        Some(((claim_ref.namespace.clone()?, claim_ref.name.clone()?), node_affinity.required.as_ref()?))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndpointSlice {
    metadata: ObjectMeta,
    pub endpoints: Option<Vec<Endpoint>>,
}

impl_resource!(Pod: NamespaceResourceScope, "", "v1", "pods");
impl_resource!(PersistentVolume: ClusterResourceScope, "", "v1", "persistentvolumes");
impl_resource!(EndpointSlice: NamespaceResourceScope, "discovery.k8s.io", "v1", "endpointslices");
