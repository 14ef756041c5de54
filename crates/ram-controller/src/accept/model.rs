//! What the receiver sees, remembers and does.

use std::collections::{BTreeMap, HashMap};

use derive_more::Display;
use hawser_core::{ChildEdit, Dependency, Edit, aws::AccountId};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::arn::RamArn;

pub const PENDING: &str = "PENDING";
pub const ACCEPTED: &str = "ACCEPTED";
pub const REJECTED: &str = "REJECTED";
pub const EXPIRED: &str = "EXPIRED";

#[derive(Clone, Debug)]
pub struct Observed {
    pub arn: RamArn,
    /// The account that the controller acts as.
    pub account: AccountId,
    pub offer: Offer,
}

/// By share ARN.
pub type Offers = HashMap<String, Offer>;

/// All that RAM shows the receiver of one share.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub share: Option<Share>,
    /// Newest first.
    pub invitations: Vec<Invitation>,
    pub resources: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Share {
    pub name: Option<String>,
    pub state: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invitation {
    pub arn: String,
    pub state: String,
    pub sent: Option<Timestamp>,
    pub share_name: Option<String>,
    /// The role or user that it is for, unless it is for the account.
    pub addressee: Option<String>,
}

impl Offer {
    pub fn is_visible(&self) -> bool {
        self.share.as_ref().is_some_and(|share| share.state == "ACTIVE")
    }

    pub fn name(&self) -> Option<&str> {
        self.share
            .as_ref()
            .and_then(|share| share.name.as_deref())
            .or_else(|| self.invitations.first()?.share_name.as_deref())
    }

    pub fn has(&self, state: &str) -> bool {
        self.invitations.iter().any(|invitation| invitation.state == state)
    }

    pub fn is_deleted(&self) -> bool {
        self.share.as_ref().is_some_and(|share| share.state == "DELETED" || share.state == "DELETING")
    }

    /// A state that this version does not know, if it leaves open whether the account has access.
    pub fn unknown_state(&self) -> Option<&str> {
        let of_share = self.share.as_ref().map(|share| share.state.as_str());
        let of_invitation = self.invitations.first().map(|newest| newest.state.as_str()).filter(|_| !self.is_visible());
        of_share
            .filter(|state| !["ACTIVE", "DELETED", "DELETING", "FAILED", PENDING].contains(state))
            .or(of_invitation.filter(|state| ![PENDING, ACCEPTED, REJECTED, EXPIRED].contains(state)))
    }

    /// The invitations in the light of our own answers, which a lagging read may not show yet.
    /// Those that we were not allowed to accept are left out.
    pub fn invitations_after(&self, record: &Record) -> Vec<Invitation> {
        let answered = |invitation: &Invitation| match record.answers.get(&invitation.arn) {
            Some(Answer::Refused) => None,
            Some(Answer::Accepted) => Some(Invitation { state: ACCEPTED.to_owned(), ..invitation.clone() }),
            None => Some(invitation.clone()),
        };
        self.invitations.iter().filter_map(answered).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// The account that joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
    /// The share that `spec.from` stands for, and that the other fields are about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<RamArn>,
    /// Stored before accepting, so that a crash can't hide that it was this object that joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_requested_at: Option<Timestamp>,
    /// When somebody else's acceptance was first seen, while the share was not yet visible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance_seen_at: Option<Timestamp>,
    /// When the share was first visible since the last acceptance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_visible_at: Option<Timestamp>,
    /// The object took over the duty to leave, by adoption or from another object.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
    /// By invitation ARN, for as long as RAM lists the invitation as pending.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Answer>,
    /// By its key in the `ConfigMap`, the one resource of each type that is named there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub named: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Accepted,
    /// It is for a role that we are not.
    Refused,
}

impl Record {
    /// Whether deleting the object should take the account out of the share.
    pub fn must_leave(&self) -> bool {
        self.accept_requested_at.is_some() || self.adopted
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Step {
    #[display("accept invitation {} for {}", invitation.arn, invitation.addressee.as_deref().unwrap_or(account.as_str()))]
    Accept {
        invitation: Invitation,
        account: AccountId,
        /// The account has another way in, so this one may be given up on.
        is_spare: bool,
    },
    #[display("reject invitation {invitation}")]
    Reject {
        invitation: String,
    },
    #[display("take account {account} out of share {share}")]
    Leave {
        share: RamArn,
        account: AccountId,
    },
    ConfigMap(ChildEdit),
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Accept { .. } => "AcceptResourceShareInvitation",
            Self::Reject { .. } => "RejectResourceShareInvitation",
            Self::Leave { .. } => "DisassociateResourceShare",
            Self::ConfigMap(_) => "WriteConfigMap",
        }
    }

    fn is_destructive(&self) -> bool {
        matches!(self, Self::Leave { .. } | Self::ConfigMap(ChildEdit { edit: Edit::Delete { .. }, .. }))
    }

    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(matches!(self, Self::ConfigMap(_)) == matches!(earlier, Self::ConfigMap(_)))
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        if let Self::Accept { account, .. } = self {
            record.account = Some(account.clone());
            (record.accept_requested_at, record.acceptance_seen_at, record.first_visible_at) = (Some(now), None, None);
        }
    }
}
