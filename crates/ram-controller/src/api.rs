//! The custom resources. Their comments are the descriptions in the CRDs.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

mod accepter;
mod field_export;
mod permission;

mod share;

pub use accepter::{
    InvitationStatus, ReceivedResource, ResourceShareAccepter, ResourceShareAccepterSpec, ResourceShareAccepterStatus,
    SenderSpec,
};
pub use field_export::{FieldExport, FieldExportSpec};
use hawser_core::{
    Object,
    aws::AccountId,
    conditions::{CommonStatus, Condition},
};
pub use permission::{Permission, PermissionSpec, PermissionStatus};
use schemars::JsonSchema;

use serde::{Deserialize, Serialize};
pub use share::{
    AssociationStatus, Invited, ResourceRef, ResourceRefStatus, ResourceShare, ResourceShareSpec, ResourceShareStatus,
    Tag,
};

/// Whether the object may change or leave what its status names. Users can't edit status, so this is the proof. A reconcile
/// that fails leaves it as it is.
pub const OWNED: &str = "Owned";

/// A kind that stands for something in RAM.
pub trait Reporting: Object {
    fn ack_status(&self) -> Option<&AckStatus>;

    fn reported_arn(&self) -> Option<&str> {
        self.ack_status()?.ack_resource_metadata.as_ref()?.arn.as_deref()
    }

    fn reported_account(&self) -> Option<AccountId> {
        AccountId::parse(&self.ack_status()?.ack_resource_metadata.as_ref()?.owner_account_id).ok()
    }

    /// What the condition [`OWNED`] says, if there is one.
    fn owns(&self) -> Option<bool> {
        self.ack_status()?.common.condition(OWNED).map(Condition::is_true)
    }

    /// The condition of this type, if it is true of the present generation.
    fn holds(&self, type_: &str) -> Option<&Condition> {
        let is_current = |seen| Some(seen) == self.meta().generation;
        let condition = self.ack_status()?.common.condition(type_);
        condition.filter(|one| one.is_true() && one.observed_generation.is_none_or(is_current))
    }
}

macro_rules! reporting {
    ($($kind:ty),+) => {$(
        impl Reporting for $kind {
            fn ack_status(&self) -> Option<&AckStatus> {
                Some(&self.status.as_ref()?.ack)
            }
        }
    )+};
}

reporting!(Permission, ResourceShare, ResourceShareAccepter);

// The part of status that every kind has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AckStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack_resource_metadata: Option<ResourceMetadata>,
    #[serde(flatten)]
    pub common: CommonStatus,
}

impl From<ResourceMetadata> for AckStatus {
    fn from(metadata: ResourceMetadata) -> Self {
        Self { ack_resource_metadata: Some(metadata), ..Self::default() }
    }
}

/// Where the resource is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResourceMetadata {
    /// The resource's ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    /// The account that the controller acts as: the owner when creating, the receiver when accepting.
    #[serde(rename = "ownerAccountID")]
    pub owner_account_id: String,
    /// The resource's region.
    pub region: String,
    /// The resource's partition, such as aws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}
