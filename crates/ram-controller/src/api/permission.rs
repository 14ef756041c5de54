use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AckStatus, Tag};

/// What receivers may do with shared resources of one type.
// The fields are optional here because an object that adopts has no spec at all.
#[derive(Clone, Debug, Default, CustomResource, JsonSchema, Serialize, Deserialize)]
#[kube(
    group = "ram.services.k8s.aws",
    version = "v1alpha1",
    kind = "Permission",
    shortname = "rampermission",
    namespaced,
    doc = "A customer managed permission in AWS Resource Access Manager.",
    status = "PermissionStatus",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='ACK.ResourceSynced')].reason"}"#,
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.resourceType"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#,
    printcolumn = r#"{"name":"ARN","type":"string","priority":1,"jsonPath":".status.ackResourceMetadata.arn"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "policyTemplate", "resourceType"]))]
pub struct PermissionSpec {
    /// Up to 36 letters, digits, '_', '.' and '-', unique in the account and region. RAM cannot change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The type that it is for, such as ec2:IpamPool. RAM cannot change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_type: Option<String>,
    /// A JSON object with Effect, Action and perhaps Condition. Changing its meaning makes a new version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_template: Option<String>,
    /// The permission's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionStatus {
    #[serde(flatten)]
    pub ack: AckStatus,
    /// ATTACHABLE, UNATTACHABLE, DEPRECATED, DELETING or DELETED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The number of the version that shares get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether that version is the default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_version: Option<bool>,
    /// Whether shares that name no permission for the type get this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_resource_type_default: Option<bool>,
    /// Who manages it, such as CUSTOMER_MANAGED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_type: Option<String>,
    /// How it was made, such as STANDARD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature_set: Option<String>,
    /// When it was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_time: Option<Time>,
    /// When it was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_updated_time: Option<Time>,
}
