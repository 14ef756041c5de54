//! What the owner sees and remembers.

use std::collections::BTreeMap;

use hawser_core::{
    aws::{AccountId, Region},
    tags::Tags,
};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::arn::ShareArn;

#[derive(Clone, Debug)]
pub struct Observed {
    /// The account that the controller acts as.
    pub account: AccountId,
    pub region: Region,
    pub found: Found,
    pub catalogue: Catalogue,
}

#[derive(Clone, Debug)]
pub enum Found {
    Nothing,
    /// The recorded share, even if it is deleted, unless a live one has this object's tags.
    Share(Box<Share>),
    /// Live shares that all have this object's tags.
    Several(Vec<ShareArn>),
}

#[derive(Clone, Debug)]
pub struct Share {
    pub arn: ShareArn,
    pub name: String,
    pub state: String,
    pub state_message: Option<String>,
    pub allows_external: bool,
    pub feature_set: Option<String>,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub tags: Tags,
    pub principals: Associations,
    pub resources: Associations,
    pub sources: Associations,
    /// None where a sweep could not list them.
    pub permissions: Option<Vec<Permission>>,
}

impl Share {
    pub fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }

    pub fn is_deleted(&self) -> bool {
        self.state == "DELETED"
    }
}

/// By principal, resource or source.
pub type Associations = BTreeMap<String, Association>;

#[derive(Clone, Debug)]
pub struct Association {
    pub state: String,
    pub message: Option<String>,
    /// Outside the owner's Organization.
    pub is_external: bool,
}

/// What a state means to the planner. From the most to the least present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Associated,
    Associating,
    /// Suspended, restoring, or in a state that is new to us: present, but not well.
    Unhealthy,
    Disassociating,
    Failed,
    Disassociated,
}

impl Association {
    pub fn phase(&self) -> Phase {
        match self.state.as_str() {
            "ASSOCIATED" => Phase::Associated,
            "ASSOCIATING" => Phase::Associating,
            "DISASSOCIATING" => Phase::Disassociating,
            "FAILED" => Phase::Failed,
            "DISASSOCIATED" => Phase::Disassociated,
            _ => Phase::Unhealthy,
        }
    }

    pub fn is_present(&self) -> bool {
        self.phase() <= Phase::Unhealthy
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    pub arn: String,
    /// As RAM spells it. Compare it ignoring case.
    pub resource_type: String,
    pub is_default: bool,
}

/// Permissions that a plan may attach, by ARN.
pub type Catalogue = BTreeMap<String, Permission>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<ShareArn>,
    /// Goes into the create's idempotency token. It advances only once the last create is known
    /// to have been refused, or its share to be gone.
    #[serde(skip_serializing_if = "is_zero")]
    pub attempt: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<Creation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<Retries>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// A create that was, or may have been, sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Creation {
    pub requested_at: Timestamp,
    pub account: AccountId,
    pub region: Region,
    /// RAM has said that the token was used before, so a share was made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_confirmed: bool,
}

/// When each declined or failed association was last tried again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// The digest of the inputs at the time. An edit wipes the slate.
    pub inputs: String,
    pub at: BTreeMap<String, Timestamp>,
}

impl Record {
    /// The share to look for first. Status is asked only where nothing was ever recorded.
    pub fn known_arn<'a>(&'a self, reported: Option<&'a ShareArn>) -> Option<&'a ShareArn> {
        self.arn.as_ref().or(reported.filter(|_| *self == Self::default()))
    }

    /// Where the share is or may be, once that is settled.
    pub fn home(&self, reported: Option<&ShareArn>) -> Option<(AccountId, Region)> {
        let of_arn = self.known_arn(reported).map(|arn| (arn.owner.clone(), arn.region.clone()));
        of_arn.or_else(|| self.create.as_ref().map(|create| (create.account.clone(), create.region.clone())))
    }
}
