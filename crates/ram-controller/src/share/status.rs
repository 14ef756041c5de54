//! The owner's status fields.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::text;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    desired::Desired,
    model::{Association, Associations, Phase, Retries, Share},
};
use crate::{
    api::{AssociationStatus, InvitationStatus, Invited, ResourceShareStatus},
    owned::Shown,
};

pub fn status(
    shown: Shown<'_, Share>,
    desired: Option<&Desired>,
    stored: Option<&ResourceShareStatus>,
    retries: Option<&Retries>,
) -> ResourceShareStatus {
    match shown {
        Shown::Resource(share) => {
            let mut status = describe(share, desired);
            let earlier = stored.filter(|stored| {
                stored
                    .ack
                    .ack_resource_metadata
                    .as_ref()
                    .is_some_and(|place| place.arn.as_deref() == Some(share.arn.as_str()))
            });
            add_invitations(&mut status, share, desired, earlier, retries);
            status
        }
        Shown::NothingYet(metadata) => ResourceShareStatus { ack: metadata.into(), ..ResourceShareStatus::default() },
        Shown::AsStored => stored.cloned().unwrap_or_default(),
    }
}

fn describe(share: &Share, desired: Option<&Desired>) -> ResourceShareStatus {
    let kinds = [
        ("PRINCIPAL", &share.principals, desired.map(|desired| &desired.principals)),
        ("RESOURCE", &share.resources, desired.map(|desired| &desired.resources)),
        ("SOURCE", &share.sources, desired.map(|desired| &desired.sources)),
    ];
    ResourceShareStatus {
        ack: share.arn.metadata(&share.arn.owner).into(),
        status: Some(share.state.clone()),
        status_message: share.state_message.clone(),
        owning_account_id: Some(share.arn.owner.to_string()),
        feature_set: share.feature_set.clone(),
        creation_time: share.created.map(Time),
        last_updated_time: share.updated.map(Time),
        associations: kinds.into_iter().flat_map(|(type_, live, wanted)| associations(type_, live, wanted)).collect(),
        invitations: None,
        resource_refs: Vec::new(),
        invitation: InvitationStatus::default(),
    }
}

/// RAM tells an owner only that an association has ended. So an unanswered invitation counts as expired, unless it ends again
/// sooner than one could expire.
fn add_invitations(
    status: &mut ResourceShareStatus,
    share: &Share,
    desired: Option<&Desired>,
    earlier: Option<&ResourceShareStatus>,
    retries: Option<&Retries>,
) {
    let earlier: BTreeMap<&String, Invited> = earlier
        .iter()
        .flat_map(|earlier| &earlier.associations)
        .filter_map(|one| Some((&one.entity, one.invitation?)))
        .collect();
    // RAM may stop listing one that has ended.
    let unlisted = earlier.keys().filter(|entity| {
        !share.principals.contains_key(**entity) && desired.is_some_and(|desired| desired.principals.contains(**entity))
    });
    let ended = |entity: &&String| AssociationStatus {
        type_: "PRINCIPAL".to_owned(),
        entity: (*entity).clone(),
        status: "DISASSOCIATED".to_owned(),
        message: None,
        invitation: None,
    };
    status.associations.extend(unlisted.map(ended));

    for one in status.associations.iter_mut().filter(|one| one.type_ == "PRINCIPAL") {
        let (live, before) = (share.principals.get(&one.entity), earlier.get(&one.entity));
        let was_asked_again = retries.is_some_and(|retries| retries.at.contains_key(&one.entity));
        one.invitation = match (live.map_or(Phase::Disassociated, Association::phase), before) {
            _ if live.is_some_and(|live| !live.is_external) => None,
            (Phase::Associated, _) => Some(Invited::Accepted),
            (Phase::Associating, Some(Invited::Expired)) => Some(Invited::Expired),
            (Phase::Associating, _) => Some(Invited::Pending),
            (Phase::Disassociated, Some(Invited::Pending | Invited::Expired)) if !was_asked_again => {
                Some(Invited::Expired)
            }
            (Phase::Disassociated, _) => Some(Invited::Declined),
            _ => None,
        };
    }
    let counts =
        [Invited::Accepted, Invited::Pending, Invited::Expired, Invited::Declined].into_iter().filter_map(|state| {
            let count = status.associations.iter().filter(|one| one.invitation == Some(state)).count();
            (count > 0).then(|| format!("{count} {state:?}").to_lowercase())
        });
    status.invitations = Some(text::join(counts, ", ")).filter(|summary| !summary.is_empty());
}

/// RAM goes on listing associations that have ended. They are shown only while the spec wants them.
fn associations(type_: &str, live: &Associations, wanted: Option<&BTreeSet<String>>) -> Vec<AssociationStatus> {
    live.iter()
        .filter(|(entity, association)| {
            association.phase() < Phase::Failed || wanted.is_some_and(|wanted| wanted.contains(*entity))
        })
        .map(|(entity, association)| AssociationStatus {
            type_: type_.to_owned(),
            entity: entity.clone(),
            status: association.state.clone(),
            message: association.message.clone(),
            invitation: None,
        })
        .collect()
}
