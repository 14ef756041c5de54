use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AckStatus;

/// The share to join: by its sender and its name, or by its ARN.
#[derive(Clone, Debug, Default, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "ram.services.k8s.aws",
    version = "v1alpha1",
    kind = "ResourceShareAccepter",
    shortname = "ramaccepter",
    namespaced,
    doc = "Joins a share that another account owns, and leaves it again when deleted.",
    status = "ResourceShareAccepterStatus",
    validation = Rule::new("has(self.spec) || !has(oldSelf.spec)").message("spec cannot be removed; delete the object instead"),
    printcolumn = r#"{"name":"Share-ARN","type":"string","jsonPath":".status.ackResourceMetadata.arn"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.invitationStatus"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='ACK.ResourceSynced')].reason"}"#,
    printcolumn = r#"{"name":"Sender","type":"string","priority":1,"jsonPath":".status.senderAccountID"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(
    validation = Rule::new("has(self.shareARN) != has(self.from)").message("set exactly one of from and shareARN"),
    validation = Rule::new("has(self.from) == has(oldSelf.from)")
        .message("an accepter cannot switch between from and shareARN; create another, and then delete this one")
)]
#[serde(rename_all = "camelCase")]
pub struct ResourceShareAccepterSpec {
    /// The ARN of the share, from its owner. It cannot be changed.
    #[serde(rename = "shareARN", skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new("self == oldSelf").message("shareARN cannot be changed; delete this object and create another"))]
    pub share_arn: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new("self == oldSelf").message("from cannot be changed; create another object, and then delete this one"))]
    pub from: Option<SenderSpec>,
    /// A ConfigMap to create in this namespace, and to keep the ids and ARNs of the shared resources in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub config_map_name: Option<String>,
}

/// The share of this name from this account, whatever its ARN. It cannot be changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SenderSpec {
    /// The 12 digits of the account that owns the share.
    #[serde(rename = "ownerAccountID")]
    #[schemars(length(max = 64))]
    pub owner_account_id: String,
    /// The name that the owner gave the share. Letter case counts.
    #[schemars(length(max = 1024))]
    pub share_name: String,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ResourceShareAccepterStatus {
    #[serde(flatten)]
    pub ack: AckStatus,
    #[serde(flatten)]
    pub invitation: InvitationStatus,
}

// The receiver's view of a share, in both kinds that can accept one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InvitationStatus {
    /// The invitation's ARN. It is kept after AWS purges an accepted invitation.
    #[serde(rename = "invitationARN", skip_serializing_if = "Option::is_none")]
    pub invitation_arn: Option<String>,
    /// PENDING, ACCEPTED, REJECTED or EXPIRED.
    #[serde(rename = "invitationStatus", skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// When the invitation was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invitation_time: Option<Time>,
    /// The account that owns the share.
    #[serde(rename = "senderAccountID", skip_serializing_if = "Option::is_none")]
    pub sender_account_id: Option<String>,
    /// The account that the share is for.
    #[serde(rename = "receiverAccountID", skip_serializing_if = "Option::is_none")]
    pub receiver_account_id: Option<String>,
    /// The name that the owner gave the share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_name: Option<String>,
    /// The share's own status, such as ACTIVE, while the receiver can see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_status: Option<String>,
    /// The ARNs of the shared resources, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    /// The first 100 of each type and 500 in all, by the service and type in their ARNs, such as ec2:transit-gateway.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resources_by_type: BTreeMap<String, Vec<ReceivedResource>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReceivedResource {
    /// The resource's ARN.
    pub arn: String,
    /// The last part of the ARN, such as tgw-0a1.
    pub id: String,
}
