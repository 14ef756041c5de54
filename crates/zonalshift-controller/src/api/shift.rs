use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommonStatus;
use crate::zone::Zone;

/// The shift to start.
#[derive(Clone, Debug, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "zonalshift.hawser.dev",
    version = "v1alpha1",
    kind = "ZonalShift",
    shortname = "zs",
    doc = "Shifts a resource's traffic away from one zone. Deleting it cancels the shift.",
    status = "ZonalShiftStatus",
    validation = Rule::new("has(self.spec)").message("spec is required"),
    printcolumn = r#"{"name":"Away-From","type":"string","jsonPath":".spec.awayFrom"}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Expires","type":"string","jsonPath":".status.expiryTime"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Followed","type":"string","jsonPath":".status.conditions[?(@.type=='Followed')].status"}"#,
    printcolumn = r#"{"name":"Resource","type":"string","priority":1,"jsonPath":".spec.resourceArn"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("has(self.duration) != has(self.expiresAt)").message("set exactly one of duration, such as 1h30m, and expiresAt"))]
#[x_kube(validation = Rule::new("self.resourceArn.lowerAscii().contains(self.awayFrom.lowerAscii().find('[a-z]+(-[a-z]+)+-[0-9]+'))").message("awayFrom is not a zone of the region in resourceArn"))]
#[serde(rename_all = "camelCase")]
pub struct ZonalShiftSpec {
    /// The EKS cluster, load balancer or Auto Scaling group. It cannot be changed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("resourceArn cannot be changed; delete this object and create another"))]
    #[x_kube(validation = Rule::new("self.matches('(?i)arn:[^:]+:[^:]+:[^:]+:[0-9]{12}:.')").message("give the ARN of an EKS cluster, a load balancer or an Auto Scaling group"))]
    #[schemars(length(max = 2048))]
    pub resource_arn: String,
    /// The zone to leave, by name (us-east-1a) or id (use1-az4). It cannot be changed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("awayFrom cannot be changed; delete this object and create another"))]
    #[x_kube(validation = Rule::new("self.matches('(?i)([0-9][a-h]|-az[0-9]+)[^a-z0-9]*$')").message("give a zone's name, such as us-east-1a, or its id, such as use1-az4"))]
    #[schemars(length(max = 64))]
    pub away_from: String,
    /// How long after this object's creation the shift ends, such as 90m or 1h30m. At most 72h.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new("self.matches('^([0-9]{1,6}[hms]){1,3}$') ? duration(self) <= duration('72h') : self.matches('(?i)[0-9] *[a-z:]') && !self.matches('^([4-9]|[1-9][0-9]+)d$')").message("give a duration of up to 72h, such as 90m or 1h30m"))]
    #[schemars(length(max = 64))]
    pub duration: Option<String>,
    /// When the shift ends, such as 2030-01-31T17:00:00Z. Unlike a duration, this is safe to create again from Git.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// Shown with the shift in AWS. At most 85 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 85))]
    pub comment: Option<String>,
    /// Load balancers to shift too. They leave the zone first, and come back last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub targets: Vec<Target>,
}

/// An ARN, or the load balancers of Services or Ingresses.
#[derive(Clone, Debug, Default, KubeSchema, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.arn) ? !has(self.kind) && !has(self.name) && !has(self.selector) : has(self.kind) && has(self.name) != has(self.selector)").message("give either arn, or kind with one of name and selector"))]
#[x_kube(validation = Rule::new("!has(self.name) || has(self.__namespace__)").message("give the namespace of the object that is named"))]
pub struct Target {
    /// A load balancer in the region of resourceArn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// Service or Ingress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<TargetKind>,
    /// Required with name. With a selector, the default is all namespaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Selects the objects by label. An empty one selects all that have a load balancer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TargetKind {
    Service,
    Ingress,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetStatus {
    /// The object, the ARN or the entry of the spec that it stands for.
    pub target: String,
    /// The load balancer, if it was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// The phase of its own shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<ShiftPhase>,
    /// ARC's id for that shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zonal_shift_id: Option<String>,
    /// Why it is not shifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZonalShiftStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Pending, Starting or Active; or Expired or Canceled, which are final.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<ShiftPhase>,
    /// ARC's id for the shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zonal_shift_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// When the shift began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When ARC ends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expiry_time: Option<Time>,
    /// The state of each load balancer in spec.targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<TargetStatus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ShiftPhase {
    Pending,
    Starting,
    Active,
    Expired,
    Canceled,
}
