//! What is kept of each Node, `NodePool` and `NodeClaim`. The rest is dropped as it is read.

use hawser_core::{
    Problem, impl_resource,
    resource::format::{self, Unreadable},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    RoomState,
    fence::{self, PoolMark},
    marks::{self, NodeMark},
};
use crate::{
    amount::{Amount, Quantities},
    zone::{ID_LABEL, Labels, NAME_LABEL, ZoneMap},
};

pub const POOL_LABEL: &str = "karpenter.sh/nodepool";
const CONTROL_PLANE_LABEL: &str = "node-role.kubernetes.io/control-plane";
/// The labels of a node that every survey reads.
const NODE_LABELS: [&str; 5] = [ID_LABEL, NAME_LABEL, POOL_LABEL, CONTROL_PLANE_LABEL, marks::EXCLUDE];

/// The cluster at one moment.
#[derive(Clone, Default)]
pub struct View<'a> {
    pub nodes: Vec<&'a Node>,
    pub pools: Vec<&'a NodePool>,
    /// Only those that are drifted for their requirements.
    pub drifted: Vec<&'a NodeClaim>,
    pub zones: ZoneMap,
    /// Why `pools` may lack some, if it may.
    pub pools_unknown: Option<Problem>,
    pub are_claims_unknown: bool,
    /// For the pods of the zone that is acted on.
    pub room: RoomState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Whole")]
pub struct Node {
    /// With only the [`NODE_LABELS`].
    metadata: ObjectMeta,
    /// Every label, a line of `KEY=VALUE` each. As a map, they would be most of the process's memory.
    all_labels: Box<str>,
    /// Untyped, since the whole list is written back.
    pub taints: Vec<Value>,
    pub is_cordoned: bool,
    pub is_ready: bool,
    pub allocatable: Amount,
    pub mark: Option<NodeMark>,
    /// Its mark is in a later release's format, so it is left as it is.
    pub has_later_mark: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Whole")]
pub struct NodePool {
    metadata: ObjectMeta,
    pub provider: Provider,
    pub taints: Vec<Value>,
    /// What its limits leave. None for a pool with `replicas`, which launches nothing for a pod.
    pub headroom: Option<Amount>,
    pub template_labels: Labels,
    pub requirements: Vec<Value>,
    /// None without `spec.disruption`.
    pub budgets: Option<Vec<Value>>,
    pub mark: Option<PoolMark>,
    /// Its mark is in a later release's format, so it and its nodes are left as they are.
    pub has_later_mark: bool,
    /// Whether `managedFields` has an entry of ours.
    pub lists_us: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Whole")]
pub struct NodeClaim {
    metadata: ObjectMeta,
    pub is_drifted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Provider {
    Aws,
    /// One of EKS Auto Mode's built-in pools, which cannot be changed.
    BuiltIn,
    Other,
}

#[derive(Deserialize)]
struct Whole {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Option<Vec<Value>>,
    /// A Node's.
    allocatable: Quantities,
    /// What a pool's nodes have in all.
    resources: Quantities,
}

impl Whole {
    fn list(&self, path: &str) -> Vec<Value> {
        self.spec.pointer(path).and_then(Value::as_array).cloned().unwrap_or_default()
    }

    fn true_condition(&self, type_: &str) -> Option<&Value> {
        self.status.conditions.iter().flatten().find(|found| found["type"] == type_ && found["status"] == "True")
    }

    /// A mark that can't be read counts as none, so what it covered is left as somebody else's.
    fn mark<T: for<'a> Deserialize<'a>>(&self, key: &str) -> Option<T> {
        format::read(self.annotation(key)?).ok()
    }

    fn has_later_mark(&self, key: &str) -> bool {
        matches!(self.annotation(key).map(format::read::<()>), Some(Err(Unreadable::Later(_))))
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    fn excerpt(self, kept: &[&str]) -> ObjectMeta {
        let ObjectMeta { name, uid, resource_version, labels, annotations, creation_timestamp, .. } = self.metadata;
        let annotations = Some(only(annotations.unwrap_or_default(), kept));
        ObjectMeta { annotations, creation_timestamp, labels, name, resource_version, uid, ..ObjectMeta::default() }
    }
}

/// A new map, since `retain` would keep the old one's memory.
fn only(entries: Labels, kept: &[&str]) -> Labels {
    entries.into_iter().filter(|(key, _)| kept.contains(&key.as_str())).collect()
}

impl From<Whole> for Node {
    fn from(mut whole: Whole) -> Self {
        let labels = whole.metadata.labels.take().unwrap_or_default();
        let all_labels: String = labels.iter().flat_map(|(key, value)| [key, "=", value, "\n"]).collect();
        whole.metadata.labels = Some(only(labels, &NODE_LABELS));
        Self {
            all_labels: all_labels.as_str().into(),
            taints: whole.list("/taints"),
            is_cordoned: whole.spec.get("unschedulable").is_some_and(|value| *value == true),
            is_ready: whole.true_condition("Ready").is_some(),
            allocatable: Amount::default().with(&whole.status.allocatable),
            mark: whole.mark(marks::APPLIED),
            has_later_mark: whole.has_later_mark(marks::APPLIED),
            metadata: whole.excerpt(&[marks::DO_NOT_DISRUPT, marks::SCALE_DOWN_DISABLED]),
        }
    }
}

impl From<Whole> for NodePool {
    fn from(whole: Whole) -> Self {
        let mut managers = whole.metadata.managed_fields.iter().flatten();
        let labels = whole.spec.pointer("/template/metadata/labels");
        let manager = whole.metadata.labels.as_ref().and_then(|labels| labels.get("app.kubernetes.io/managed-by"));
        let limits =
            whole.spec.get("limits").and_then(|limits| Quantities::deserialize(limits).ok()).unwrap_or_default();
        let used = Amount::default().with(&whole.status.resources);
        Self {
            provider: match whole.spec.pointer("/template/spec/nodeClassRef/group").and_then(Value::as_str) {
                Some("karpenter.k8s.aws") => Provider::Aws,
                Some("eks.amazonaws.com") if manager.is_some_and(|manager| manager == "eks") => Provider::BuiltIn,
                _ => Provider::Other,
            },
            taints: whole.list("/template/spec/taints"),
            headroom: whole.spec.get("replicas").is_none().then(|| Amount::UNLIMITED.with(&limits).minus(used)),
            template_labels: labels.and_then(|labels| Labels::deserialize(labels).ok()).unwrap_or_default(),
            requirements: whole.list("/template/spec/requirements"),
            budgets: whole.spec.get("disruption").map(|_| whole.list("/disruption/budgets")),
            mark: whole.mark(fence::MARK),
            has_later_mark: whole.has_later_mark(fence::MARK),
            lists_us: managers.any(|entry| entry.manager.as_deref() == Some(fence::MANAGER)),
            metadata: whole.excerpt(&[fence::FLUX]),
        }
    }
}

impl From<Whole> for NodeClaim {
    fn from(mut whole: Whole) -> Self {
        let is_drifted = whole.true_condition("Drifted").is_some_and(|found| found["reason"] == "RequirementsDrifted");
        let labels = whole.metadata.labels.take().filter(|_| is_drifted).unwrap_or_default();
        whole.metadata.labels = Some(only(labels, &[POOL_LABEL, ID_LABEL, NAME_LABEL]));
        Self { metadata: whole.excerpt(&[]), is_drifted }
    }
}

impl Node {
    pub fn pool(&self) -> Option<&str> {
        self.labels().get(POOL_LABEL).map(String::as_str)
    }

    pub fn is_control_plane(&self) -> bool {
        self.labels().contains_key(CONTROL_PLANE_LABEL)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.all_labels.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn labels_among(&self, keys: &[String]) -> Labels {
        keys.iter().filter_map(|key| Some((key.clone(), self.label(key)?.to_owned()))).collect()
    }

    /// True across a heartbeat, and any other change to what is not kept.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.all_labels, self.annotations(), &self.taints, self.is_cordoned, self.is_ready, &self.mark)
            == (&other.all_labels, other.annotations(), &other.taints, other.is_cordoned, other.is_ready, &other.mark)
            && self.has_later_mark == other.has_later_mark
    }
}

impl NodePool {
    pub fn is_like(&self, other: &Self) -> bool {
        (self.labels(), self.annotations(), &self.mark, self.has_later_mark, self.lists_us)
            == (other.labels(), other.annotations(), &other.mark, other.has_later_mark, other.lists_us)
            && (self.provider, &self.template_labels, &self.requirements, &self.budgets)
                == (other.provider, &other.template_labels, &other.requirements, &other.budgets)
    }
}

impl NodeClaim {
    pub fn pool(&self) -> Option<&str> {
        self.labels().get(POOL_LABEL).map(String::as_str)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.labels(), self.is_drifted) == (other.labels(), other.is_drifted)
    }
}

impl_resource!(Node: ClusterResourceScope, "", "v1", "nodes");
impl_resource!(NodePool: ClusterResourceScope, "karpenter.sh", "v1", "nodepools");
impl_resource!(NodeClaim: ClusterResourceScope, "karpenter.sh", "v1", "nodeclaims");
