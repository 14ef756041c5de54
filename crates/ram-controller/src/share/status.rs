//! The owner's status fields.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    desired::Desired,
    model::{Associations, Found, Phase, Share},
    plan::{Situation, Standing},
};
use crate::api::{AssociationStatus, CommonStatus, InvitationStatus, ResourceMetadata, ResourceShareStatus};

/// An ARN gets here only once its share was seen to be ours, because the planner takes it as proof.
pub fn status(
    situation: &Situation<'_>,
    desired: Option<&Desired>,
    stored: Option<&ResourceShareStatus>,
) -> ResourceShareStatus {
    match (situation.standing(), &situation.observed.found) {
        (Standing::Ours(share), _) => describe(share, desired),
        (Standing::Absent { .. }, Found::Share(deleted)) => describe(deleted, desired),
        (Standing::Absent { is_lost: false }, _) => not_made_yet(situation),
        _ => stored.cloned().unwrap_or_default(),
    }
}

fn not_made_yet(situation: &Situation<'_>) -> ResourceShareStatus {
    let owner_account_id = situation.observed.account.to_string();
    let metadata = ResourceMetadata {
        arn: None,
        owner_account_id,
        region: situation.observed.region.to_string(),
        partition: None,
    };
    ResourceShareStatus { common: common(metadata), ..ResourceShareStatus::default() }
}

fn describe(share: &Share, desired: Option<&Desired>) -> ResourceShareStatus {
    let kinds = [
        ("PRINCIPAL", &share.principals, desired.map(|desired| &desired.principals)),
        ("RESOURCE", &share.resources, desired.map(|desired| &desired.resources)),
        ("SOURCE", &share.sources, desired.map(|desired| &desired.sources)),
    ];
    ResourceShareStatus {
        common: common(share.arn.metadata(&share.arn.owner)),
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

fn common(metadata: ResourceMetadata) -> CommonStatus {
    CommonStatus { ack_resource_metadata: Some(metadata), ..CommonStatus::default() }
}
