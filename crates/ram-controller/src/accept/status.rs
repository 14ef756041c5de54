//! The receiver's status fields.

use hawser_core::{
    aws::{AccountId, Region},
    conditions::{Condition, Truth},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    model::{ACCEPTED, Observed, PENDING, Record},
    resources,
};
use crate::api::{InvitationStatus, OWNED, ResourceMetadata, ResourceShareAccepterStatus};

pub fn status(
    observed: &Observed,
    record: &Record,
    reported: Option<&InvitationStatus>,
) -> ResourceShareAccepterStatus {
    let Observed { arn, account, offer } = observed;
    let invitations = offer.invitations_after(record);
    let first_in = |state| invitations.iter().find(|invitation| invitation.state == state);
    // Where the share is visible, a rejected or expired invitation is not how the account got in.
    let current =
        first_in(PENDING).or_else(|| if offer.is_visible() { first_in(ACCEPTED) } else { invitations.first() });

    let mut invitation = match current {
        Some(current) => InvitationStatus {
            invitation_arn: Some(current.arn.clone()),
            state: Some(current.state.clone()),
            invitation_time: current.sent.map(Time),
            share_name: current.share_name.clone(),
            ..InvitationStatus::default()
        },
        None => reported.filter(|reported| is_accepted(reported)).cloned().unwrap_or_default(),
    };
    if offer.share.is_some() || invitation.invitation_arn.is_some() {
        invitation.sender_account_id = Some(arn.owner.to_string());
        invitation.receiver_account_id = Some(account.to_string());
    }
    invitation.share_name = offer.share.as_ref().and_then(|share| share.name.clone()).or(invitation.share_name);
    invitation.share_status = offer.share.as_ref().map(|share| share.state.clone());
    invitation.resources.clone_from(&offer.resources);
    invitation.resources_by_type = resources::for_status(&offer.resources);

    ResourceShareAccepterStatus { ack: arn.metadata(account).into(), invitation }
}

pub fn without_share(account: &AccountId, region: &Region) -> ResourceShareAccepterStatus {
    let metadata = ResourceMetadata {
        arn: None,
        owner_account_id: account.to_string(),
        region: region.to_string(),
        partition: None,
    };
    ResourceShareAccepterStatus { ack: metadata.into(), ..ResourceShareAccepterStatus::default() }
}

pub fn is_accepted(reported: &InvitationStatus) -> bool {
    reported.state.as_deref() == Some(ACCEPTED)
}

pub fn owned(record: &Record) -> Condition {
    if record.must_leave() {
        Condition::new(OWNED, Truth::True, "Joined", "deleting this object takes the account out of the share")
    } else {
        Condition::new(OWNED, Truth::False, "NotJoined", "this object has neither accepted nor adopted the share")
    }
}
