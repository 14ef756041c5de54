use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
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
    printcolumn = r#"{"name":"Resource","type":"string","priority":1,"jsonPath":".spec.resourceArn"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("has(self.duration) != has(self.expiresAt)").message("set exactly one of duration, such as 1h30m, and expiresAt"))]
#[serde(rename_all = "camelCase")]
pub struct ZonalShiftSpec {
    /// The EKS cluster, load balancer or Auto Scaling group. It cannot be changed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("resourceArn cannot be changed; delete this object and create another"))]
    pub resource_arn: String,
    /// The zone to leave, by name (us-east-1a) or id (use1-az4). It cannot be changed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("awayFrom cannot be changed; delete this object and create another"))]
    pub away_from: String,
    /// How long after this object's creation the shift ends, such as 90m or 1h30m. At most 72h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<String>,
    /// When the shift ends, such as 2030-01-31T17:00:00Z. Unlike a duration, this is safe to create again from Git.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// Shown with the shift in AWS. At most 85 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 85))]
    pub comment: Option<String>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ShiftPhase {
    Pending,
    Starting,
    Active,
    Expired,
    Canceled,
}
