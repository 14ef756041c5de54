//! The custom resources. Their comments are the descriptions in the CRDs.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

mod accepter;
mod share;

pub use accepter::{InvitationStatus, ResourceShareAccepter, ResourceShareAccepterStatus};
use hawser_core::conditions::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use share::{AssociationStatus, ResourceShare, ResourceShareSpec, ResourceShareStatus};

// The part of status that every kind has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack_resource_metadata: Option<ResourceMetadata>,
    /// Ready, Reconciling, Stalled and Paused, and ACK's conditions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The generation of the object that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// Where the share is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResourceMetadata {
    /// The share's ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// The account that the controller acts as: the owner when creating, the receiver when accepting.
    #[serde(rename = "ownerAccountID")]
    pub owner_account_id: String,
    /// The share's region.
    pub region: String,
    /// The share's partition, such as aws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}
