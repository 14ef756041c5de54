use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AckStatus, InvitationStatus};

/// Either a share to create, given a name, or one to join, given acceptInvitation.
#[derive(Clone, Debug, Default, CustomResource, KubeSchema, Serialize, Deserialize)]
#[kube(
    group = "ram.services.k8s.aws",
    version = "v1alpha1",
    kind = "ResourceShare",
    shortname = "ramshare",
    namespaced,
    doc = "A share in AWS Resource Access Manager.",
    status = "ResourceShareStatus",
    validation = Rule::new("(has(self.spec) && has(self.spec.acceptInvitation)) == (has(oldSelf.spec) && has(oldSelf.spec.acceptInvitation))")
        .message("a ResourceShare cannot switch between name and acceptInvitation; delete this object and create another"),
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='ACK.ResourceSynced')].reason"}"#,
    printcolumn = r#"{"name":"ARN","type":"string","jsonPath":".status.ackResourceMetadata.arn"}"#,
    printcolumn = r#"{"name":"Invitations","type":"string","jsonPath":".status.invitations"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='Ready')].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(
    validation = Rule::new("has(self.name) != has(self.acceptInvitation)")
        .message("set exactly one of name, to create a share, and acceptInvitation, to join one"),
    validation = Rule::new("!has(self.acceptInvitation) || !(has(self.allowExternalPrincipals) || has(self.principals) || has(self.resourceARNs) || has(self.sources) || has(self.permissionARNs) || has(self.permissionRefs) || has(self.tags))")
        .message("with acceptInvitation, remove allowExternalPrincipals, principals, resourceARNs, sources, permissionARNs, permissionRefs and tags: only the share's owner sets them"),
    validation = Rule::new("!has(self.acceptInvitation) || !(has(self.resourceRefs) || has(self.retainSharingOnAccountLeaveOrganization))")
        .message("with acceptInvitation, remove resourceRefs and retainSharingOnAccountLeaveOrganization: only the share's owner sets them")
)]
#[serde(rename_all = "camelCase")]
pub struct ResourceShareSpec {
    /// The name of the share to create. Changing it renames the share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether principals outside the owner's Organization may be added. If omitted, a new share
    /// allows them and an existing one keeps its setting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_external_principals: Option<bool>,
    /// Who gets access: account ids; ARNs of organizations, units, roles or users; or service principals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub principals: Vec<String>,
    /// The ARNs of the resources to share.
    #[serde(rename = "resourceARNs", default, skip_serializing_if = "Vec::is_empty")]
    pub resource_arns: Vec<String>,
    /// Objects in this namespace whose resources are shared too. The controller must be set up to read their kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub resource_refs: Vec<ResourceRef>,
    /// Whether an account keeps its access when it leaves the Organization. RAM takes it only when the share is created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain_sharing_on_account_leave_organization: Option<bool>,
    /// The accounts, ARNs, organization ids or organization paths that service principals may act for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// At most one permission for each resource type. A type without one gets its default.
    #[serde(rename = "permissionARNs", default, skip_serializing_if = "Vec::is_empty")]
    pub permission_arns: Vec<String>,
    /// Permission objects, in place of permissionARNs. The share follows their new versions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permission_refs: Vec<Reference>,
    /// The share's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_invitation: Option<AcceptInvitation>,
}

#[derive(Clone, Debug, KubeSchema, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.name) != has(self.selector)").message("set exactly one of name and selector"))]
#[serde(rename_all = "camelCase")]
pub struct ResourceRef {
    /// Such as ec2.services.k8s.aws/v1alpha1. Only its group counts.
    pub api_version: String,
    /// Such as TransitGateway.
    pub kind: String,
    /// One object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Every object that has these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
}

/// Joins another account's share, as a ResourceShareAccepter does.
#[derive(Clone, Debug, KubeSchema, Serialize, Deserialize)]
pub struct AcceptInvitation {
    /// The ARN of the share, from its owner. It cannot be changed.
    #[serde(rename = "shareARN")]
    #[x_kube(validation = Rule::new("self == oldSelf").message("shareARN cannot be changed; delete this object and create another"))]
    pub share_arn: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    pub from: Option<ReferenceTarget>,
}

/// A Permission object.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReferenceTarget {
    /// The object's name.
    pub name: Option<String>,
    /// By default the share's own. Another needs the controller's --enable-cross-namespace.
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tag {
    pub key: Option<String>,
    pub value: Option<String>,
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceShareStatus {
    #[serde(flatten)]
    pub ack: AckStatus,
    /// PENDING, ACTIVE, FAILED, DELETING or DELETED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// What AWS says about the status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_message: Option<String>,
    /// The account that owns the share.
    #[serde(rename = "owningAccountID", skip_serializing_if = "Option::is_none")]
    pub owning_account_id: Option<String>,
    /// How the share was made, such as STANDARD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature_set: Option<String>,
    /// When the share was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_time: Option<Time>,
    /// When the share was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_updated_time: Option<Time>,
    /// The state of each principal, resource and source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub associations: Vec<AssociationStatus>,
    /// How the invited principals have answered, such as "8 accepted, 1 pending, 1 expired".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invitations: Option<String>,
    /// Each object that spec.resourceRefs names or selects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_refs: Vec<ResourceRefStatus>,
    #[serde(flatten)]
    pub invitation: InvitationStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AssociationStatus {
    /// PRINCIPAL, RESOURCE or SOURCE.
    #[serde(rename = "type")]
    pub type_: String,
    /// The principal, resource or source.
    pub entity: String,
    /// AWS's word for the state, such as ASSOCIATING, ASSOCIATED or FAILED.
    pub status: String,
    /// What AWS says about the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invitation: Option<Invited>,
}

/// What has become of a principal's invitation. An expired one has been sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Invited {
    Accepted,
    Pending,
    Expired,
    Declined,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResourceRefStatus {
    /// Its kind, group and name.
    pub object: String,
    /// The ARN that is shared for it, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// Why its present ARN is not taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}
