use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommonStatus;
use crate::zone::{Zone, ZoneId};

/// What to follow, and what to do during a shift.
#[derive(Clone, Debug, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "zonalshift.hawser.dev",
    version = "v1alpha1",
    kind = "ZonalShiftPolicy",
    shortname = "zsp",
    doc = "Keeps this cluster out of a zone for as long as ARC shifts a resource away from it.",
    status = "ZonalShiftPolicyStatus",
    validation = Rule::new("has(self.spec)").message("spec is required; give it resourceArns"),
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Zone","type":"string","jsonPath":".status.zone.name"}"#,
    printcolumn = r#"{"name":"Zone-ID","type":"string","jsonPath":".status.zone.id"}"#,
    printcolumn = r#"{"name":"Enforcement","type":"string","jsonPath":".status.conditions[?(@.type=='Enforced')].reason"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Pending","type":"integer","jsonPath":".status.pendingPods.count"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ZonalShiftPolicySpec {
    /// The EKS clusters, load balancers or Auto Scaling groups whose shifts are followed.
    #[schemars(length(min = 1, max = 10))]
    pub resource_arns: Vec<String>,
    /// The types of shift that count. All do by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4))]
    pub shift_types: Option<Vec<ShiftType>>,
    /// How often ARC is asked. At least 1s.
    #[serde(default = "ten_seconds")]
    pub poll_interval: String,
    /// While ARC can't be reached, how long an autoshift or experiment outlasts the last answer.
    #[serde(default = "six_hours")]
    pub max_staleness: String,
    /// Only report in status and Events. Turning it on releases what the policy holds.
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    pub nodes: NodeRules,
    #[serde(default)]
    pub node_pools: NodePoolRules,
    #[serde(default)]
    pub safety: Safety,
}

fn ten_seconds() -> String {
    "10s".to_owned()
}

fn six_hours() -> String {
    "6h".to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum ShiftType {
    Manual,
    Autoshift,
    PracticeRun,
    FisExperiment,
}

/// What is done to the zone's nodes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[expect(clippy::struct_excessive_bools, reason = "they are the API's switches")]
pub struct NodeRules {
    /// Which nodes. All by default, but never those of the control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// Annotate them so that neither Karpenter nor Cluster Autoscaler removes them.
    pub hold: bool,
    /// Taint them with zonalshift.hawser.dev/shifted:NoSchedule.
    pub taint: bool,
    /// Cordon them. A cordon has no owner, so one that somebody repeats during the shift is lifted too.
    pub cordon: bool,
    /// Label them so that they stop being instance targets of load balancers.
    pub exclude_from_load_balancers: bool,
}

impl Default for NodeRules {
    fn default() -> Self {
        Self { selector: None, hold: true, taint: true, cordon: false, exclude_from_load_balancers: false }
    }
}

/// What is done to Karpenter's NodePools.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NodePoolRules {
    /// Which NodePools. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// Stop them launching into the zone. If false, no NodePool is written.
    pub fence: bool,
    /// Stop Flux reconciling a fenced NodePool. That also holds back your own changes to it.
    pub pause_flux: bool,
    /// Which voluntary disruption a fenced NodePool is spared: All, or only that for Drift.
    pub pause_disruption: PauseDisruption,
}

impl Default for NodePoolRules {
    fn default() -> Self {
        Self { selector: None, fence: true, pause_flux: false, pause_disruption: PauseDisruption::All }
    }
}

// The stronger is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum PauseDisruption {
    Drift,
    All,
}

/// How much must be left outside the zone before its nodes are tainted, cordoned or excluded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[expect(clippy::struct_field_names, reason = "they are the API's")]
pub struct Safety {
    /// Selected nodes outside the zone that are Ready and not cordoned.
    #[schemars(with = "i32", range(min = 0))]
    pub min_ready_nodes: usize,
    /// The same, as a share of all selected nodes.
    #[schemars(with = "i32", range(min = 0, max = 100))]
    pub min_ready_percent: usize,
    /// The share of the CPU and memory that the zone's pods request which must fit on nodes that they can use, or within
    /// the limits of such NodePools. If it is not set, it is 25, and nodes outside any NodePool are taken to scale up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0, max = 100))]
    pub min_room_percent: Option<u64>,
}

impl Safety {
    pub fn min_room_percent(self) -> u64 {
        self.min_room_percent.unwrap_or(25)
    }
}

impl Default for Safety {
    fn default() -> Self {
        Self { min_ready_nodes: 1, min_ready_percent: 25, min_room_percent: None }
    }
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZonalShiftPolicyStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Idle, Shifted or Releasing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<PolicyPhase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// ARC's last answer for each resource.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<NodeCounts>,
    /// The NodePools that the shift concerns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub node_pools: Vec<PoolStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_pods: Option<PendingPods>,
}

/// The pods that cannot be scheduled, and that a node in the zone would take. It is absent if pods cannot be listed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PendingPods {
    /// How many there are.
    #[schemars(with = "i64")]
    pub count: usize,
    /// Up to 20 of their workloads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PolicyPhase {
    Idle,
    Shifted,
    Releasing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceStatus {
    /// The resource.
    pub arn: String,
    /// When ARC answered. It is refreshed when the answer changes, and every 5 minutes during a shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_success_time: Option<Time>,
    /// Its active shifts, whether or not they count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<ShiftStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShiftStatus {
    /// ARC's id. An autoshift has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Manual, Autoshift, PracticeRun or FisExperiment.
    #[serde(rename = "type")]
    pub type_: ShiftType,
    /// The zone that traffic leaves.
    pub zone_id: ZoneId,
    /// False while another shift takes precedence.
    pub applied: bool,
    /// When it began.
    pub start_time: Time,
    /// When it ends. Autoshifts and practice runs name no fixed time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expiry_time: Option<Time>,
}

/// The policy's nodes in the zone.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeCounts {
    /// Those that it selects, and those of the NodePools that it fences.
    #[schemars(with = "i64")]
    pub in_zone: usize,
    /// Of those, how many the autoscalers will leave alone.
    #[schemars(with = "i64")]
    pub held: usize,
    /// Of those, how many have our taint.
    #[schemars(with = "i64")]
    pub tainted: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PoolStatus {
    /// The NodePool.
    pub name: String,
    /// Fenced, Pinned, Skipped, Contested or Releasing.
    pub state: PoolState,
    /// Why it was skipped, or what its fence does not achieve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PoolState {
    Fenced,
    Pinned,
    Skipped,
    Contested,
    Releasing,
}
