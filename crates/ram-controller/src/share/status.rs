//! The owner's status fields.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    desired::Desired,
    model::{Associations, Phase, Share},
};
use crate::{
    api::{AssociationStatus, InvitationStatus, ResourceShareStatus},
    owned::Shown,
};

pub fn status(
    shown: Shown<'_, Share>,
    desired: Option<&Desired>,
    stored: Option<&ResourceShareStatus>,
) -> ResourceShareStatus {
    match shown {
        Shown::Resource(share) => describe(share, desired),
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
        invitation: InvitationStatus::default(),
    }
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
        })
        .collect()
}
