//! Reads one share. The sweep uses the same calls without a filter, so the two can't disagree.

use std::collections::HashMap;

use aws_sdk_ram::types::{self, ResourceOwner, ResourceShareAssociationType, TagFilter};
use hawser_core::{Problem, aws::CallError, tags};
use parking_lot::Mutex;

use super::choose;
use crate::{
    arn::RamArn,
    cloud::{Session, list_all, only, returned_arn, tags_from, timestamp, unknown_as_empty, version_number},
    owned::{Clues, Resource, Target},
    share::{
        desired::Desired,
        model::{Association, Associations, Catalogue, Found, Member, Observed, Permission, Role, Share},
        plan::types_to_reset,
    },
};

/// Without `desired`, reads only what a deletion needs.
pub async fn observe(session: Session, clues: &Clues<'_>, desired: Option<&Desired>) -> Result<Observed, Problem> {
    let mut found = find(&session, clues).await?;
    let mut catalogue = Catalogue::new();
    if let Some(desired) = desired {
        if let Found::One(share) = &mut found
            && share.is_active()
        {
            let arn = share.arn.to_string();
            each_member(&session, Some(&arn), |of, member| {
                if of == arn {
                    share.add(member);
                }
            })
            .await?;
            share.permissions = Some(attached_permissions(&session, &arn).await?);

            catalogue
                .extend(share.permissions.iter().flatten().map(|attached| (attached.arn.clone(), attached.clone())));
            for resource_type in types_to_reset(desired, share).filter(|_| desired.stance.heeds_spec()) {
                catalogue.extend(list_permissions(&session, Some(resource_type)).await?);
            }
        }
        for arn in &desired.permissions {
            if !catalogue.contains_key(arn) {
                catalogue.insert(arn.clone(), permission(&session, arn, desired.permissions_path()).await?);
            }
        }
    }
    Ok(Observed { account: session.account, region: session.region, found, context: catalogue })
}

async fn find(session: &Session, clues: &Clues<'_>) -> Result<Found, Problem> {
    let mut recorded = None;
    if let Some(arn) = &clues.arn {
        recorded = shares(session.shares(ResourceOwner::SelfValue, Some(arn.as_str())).await?)?.remove(arn.as_str());
    }
    if let Some(share) = recorded.take_if(|share| !share.is_deleted()) {
        return Ok(Found::One(Box::new(share)));
    }
    let by_id = TagFilter::builder().tag_key(tags::ID).tag_values(&clues.identity.id).build();
    let request = session.client.get_resource_shares().resource_owner(ResourceOwner::SelfValue).tag_filters(by_id);
    let tagged = shares(list_all!(session, "GetResourceShares", request, resource_shares)?)?;
    let sought = match (choose(clues, recorded, tagged.into_values()), clues.target) {
        (Found::Nothing, Some(Target::Arn(arn))) => {
            session.shares(ResourceOwner::SelfValue, Some(arn.as_str())).await?
        }
        (Found::Nothing, Some(Target::Name(name))) => {
            let request = session.client.get_resource_shares().resource_owner(ResourceOwner::SelfValue).name(name);
            let mut named = unknown_as_empty(list_all!(session, "GetResourceShares", request, resource_shares))?;
            named.retain(|share| share.name.as_ref() == Some(name));
            named
        }
        (found, _) => return Ok(found),
    };
    Ok(Found::among(shares(sought)?.into_values(), Found::Namesakes))
}

/// By ARN.
fn shares(listed: Vec<types::ResourceShare>) -> Result<HashMap<String, Share>, Problem> {
    listed.into_iter().map(|listed| share(listed).map(|share| (share.arn.to_string(), share))).collect()
}

/// Without its members and permissions.
pub(super) fn share(listed: types::ResourceShare) -> Result<Share, Problem> {
    Ok(Share {
        arn: returned_arn(RamArn::share(listed.resource_share_arn().unwrap_or_default()), "GetResourceShares")?,
        name: listed.name.unwrap_or_default(),
        state: listed.status.map(|state| state.as_str().to_owned()).unwrap_or_default(),
        state_message: listed.status_message,
        allows_external: listed.allow_external_principals.unwrap_or(true),
        feature_set: listed.feature_set.map(|set| set.as_str().to_owned()),
        created: timestamp(listed.creation_time),
        updated: timestamp(listed.last_updated_time),
        tags: tags_from(listed.tags),
        principals: Associations::new(),
        resources: Associations::new(),
        sources: Associations::new(),
        permissions: None,
    })
}

/// Hands `take` each member of one share, or of all, with the ARN of its share, as its page arrives.
pub(super) async fn each_member(
    session: &Session,
    arn: Option<&str>,
    take: impl FnMut(&str, Member),
) -> Result<(), CallError> {
    let take = Mutex::new(take);
    let found = |share: Option<String>, role, entity: Option<String>, association| {
        if let Some((share, entity)) = share.zip(entity) {
            take.lock()(&share, Member(role, entity, association));
        }
    };
    for (type_, role) in [
        (ResourceShareAssociationType::Principal, Role::Principal),
        (ResourceShareAssociationType::Resource, Role::Resource),
    ] {
        let member = |listed: types::ResourceShareAssociation| {
            let state = listed.status.map(|state| state.as_str().to_owned()).unwrap_or_default();
            let association =
                Association { state, message: listed.status_message, is_external: listed.external.unwrap_or(true) };
            found(listed.resource_share_arn, role, listed.associated_entity, association);
        };
        let request =
            session.client.get_resource_share_associations().association_type(type_).set_resource_share_arns(only(arn));
        list_all!(session, "GetResourceShareAssociations", request, resource_share_associations, member)?;
    }
    let source = |listed: types::AssociatedSource| {
        let (state, message) = (listed.status.unwrap_or_default(), listed.status_message);
        let association = Association { state, message, is_external: false };
        found(listed.resource_share_arn, Role::Source, listed.source_id, association);
    };
    let request = session.client.list_source_associations().set_resource_share_arns(only(arn));
    list_all!(session, "ListSourceAssociations", request, source_associations, source)?;
    Ok(())
}

pub(super) async fn attached_permissions(session: &Session, share: &str) -> Result<Vec<Permission>, CallError> {
    let request = session.client.list_resource_share_permissions().resource_share_arn(share);
    Ok(catalogue(list_all!(session, "ListResourceSharePermissions", request, permissions)?).into_values().collect())
}

pub(super) async fn list_permissions(session: &Session, resource_type: Option<&str>) -> Result<Catalogue, CallError> {
    let request = session.client.list_permissions().set_resource_type(resource_type.map(str::to_owned));
    Ok(catalogue(list_all!(session, "ListPermissions", request, permissions)?))
}

fn catalogue(listed: Vec<types::ResourceSharePermissionSummary>) -> Catalogue {
    let convert = |listed: types::ResourceSharePermissionSummary| {
        let (arn, is_default) = (listed.arn?, listed.is_resource_type_default.unwrap_or(false));
        let (resource_type, version) =
            (listed.resource_type.unwrap_or_default(), version_number(listed.version.as_deref()));
        Some((arn.clone(), Permission { arn, resource_type, is_default, version }))
    };
    listed.into_iter().filter_map(convert).collect()
}

async fn permission(session: &Session, arn: &str, path: &str) -> Result<Permission, Problem> {
    let is_deleted =
        |detail: &types::ResourceSharePermissionDetail| detail.status == Some(types::PermissionStatus::Deleted);
    let detail = session.permission(arn).await?.filter(|detail| !is_deleted(detail));
    let convert = |detail: types::ResourceSharePermissionDetail| {
        let is_default = detail.is_resource_type_default.unwrap_or(false);
        let version = version_number(detail.version());
        Some(Permission { arn: arn.to_owned(), resource_type: detail.resource_type?, is_default, version })
    };
    // Not terminal: it is often being created at the same time.
    detail.and_then(convert).ok_or_else(|| {
        let message = format!(
            "{path}: account {} has no permission {arn} in {}; create it there, or name another",
            session.account, session.region
        );
        Problem::retry("PermissionNotFound", message).during("GetPermission")
    })
}
