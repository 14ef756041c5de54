use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommonStatus, yes};
use crate::zone::ZoneId;

/// The resource's autoshift settings.
#[derive(Clone, Debug, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "zonalshift.hawser.dev",
    version = "v1alpha1",
    kind = "ZonalAutoshift",
    shortname = "zas",
    doc = "Lets AWS shift a resource away from an impaired zone, and sets up the practice runs that this requires.",
    status = "ZonalAutoshiftStatus",
    validation = Rule::new("has(self.spec)").message("spec is required"),
    printcolumn = r#"{"name":"Autoshift","type":"string","jsonPath":".status.autoshiftStatus"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Last-Practice","type":"string","jsonPath":".status.lastPracticeRun.outcome"}"#,
    printcolumn = r#"{"name":"Resource","type":"string","priority":1,"jsonPath":".spec.resourceArn"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ZonalAutoshiftSpec {
    /// The EKS cluster, load balancer or Auto Scaling group. It cannot be changed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("resourceArn cannot be changed; delete this object and create another"))]
    pub resource_arn: String,
    /// Whether AWS may shift traffic by itself. Practice runs take place either way.
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub practice_run: Option<PracticeRun>,
    /// Take over a practice run configuration that something else made.
    #[serde(default)]
    pub adopt: bool,
    /// Whether deleting this object turns autoshift and practice runs off (Delete) or leaves them (Retain).
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

/// AWS shifts traffic away from one zone for about 30 minutes each week. Required unless enabled is false.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PracticeRun {
    /// ARNs of CloudWatch alarms that fail a practice run, and end it.
    #[schemars(length(min = 1, max = 10))]
    pub outcome_alarms: Vec<String>,
    /// ARNs of CloudWatch alarms that keep one from starting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10))]
    pub blocking_alarms: Vec<String>,
    /// Days without one, such as 2030-12-24, in UTC.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 15))]
    pub blocked_dates: Vec<String>,
    /// Weekly times without one, such as Mon:09:00-Mon:17:00, in UTC and within one day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 15))]
    pub blocked_windows: Vec<String>,
    /// The only weekly times for one, in the same form. Not together with blockedWindows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 15))]
    pub allowed_windows: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Retain,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZonalAutoshiftStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Whether this object made or adopted the practice run configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owned: Option<bool>,
    /// ENABLED or DISABLED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoshift_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_practice_run: Option<LastPracticeRun>,
}

/// The latest practice run that ARC has listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastPracticeRun {
    /// When it began.
    pub start_time: Time,
    /// The zone that traffic left.
    pub zone_id: ZoneId,
    /// PENDING while it runs, and then SUCCEEDED, FAILED, INTERRUPTED or CAPACITY_CHECK_FAILED.
    pub outcome: String,
}
