//! Reads one share. The resync uses the same calls without a filter, so the two can't disagree.

use std::collections::HashMap;

use aws_sdk_ram::types::{self, ResourceOwner, ResourceShareAssociationType, TagFilter};
use hawser_core::{
    Problem,
    aws::{CallError, Service},
    tags,
};
use parking_lot::Mutex;

use super::{choose, permissions};
use crate::{
    arn::RamArn,
    cloud::{Session, list_all, only, require, returned_arn, tags_from, timestamp, unknown_as_empty},
    owned::{Lookup, Resource, Target},
    share::{
        desired::Desired,
        model::{Association, Associations, Catalogue, Found, Member, Observed, Role, Share},
        plan::types_to_reset,
        principal::is_invitable,
    },
};

/// Without `desired`, reads only what a deletion needs. Also returns why the permissions are unknown, if they are.
pub async fn observe(
    session: Session,
    lookup: &Lookup<'_>,
    desired: Option<&Desired>,
) -> Result<(Observed, Option<Problem>), Problem> {
    let mut found = find(&session, lookup).await?;
    let mut catalogue = Ok(Catalogue::new());
    if let Some(desired) = desired {
        let mut share = if let Found::One(share) = &mut found {
            Some(&mut **share).filter(|share| share.is_active())
        } else {
            None
        };
        if let Some(share) = &mut share {
            let arn = share.arn.to_string();
            let unread_sources = each_member(&session, Some(&arn), |of, member| {
                if of == arn {
                    share.add(member);
                }
            })
            .await?;
            if let Some(refusal) = unread_sources.filter(|_| share.may_have_sources(desired)) {
                return Err(refusal.into());
            }
        }
        catalogue = read_permissions(&session, share, desired).await;
    }
    let (unread, context) = (catalogue.as_ref().err().cloned(), catalogue.unwrap_or_default());
    Ok((Observed { account: session.account, region: session.region, found, context }, unread))
}

/// Those that the share has, and those that it may be given.
async fn read_permissions(
    session: &Session,
    share: Option<&mut Share>,
    desired: &Desired,
) -> Result<Catalogue, Problem> {
    let mut catalogue = Catalogue::new();
    if let Some(share) = share {
        share.permissions = Some(permissions::attached(session, share.arn.as_str()).await?);
        catalogue.extend(share.permissions.iter().flatten().map(|attached| (attached.arn.clone(), attached.clone())));
        for resource_type in types_to_reset(desired, share).filter(|_| desired.management.heeds_spec()) {
            catalogue.extend(permissions::list(session, Some(resource_type)).await?);
        }
    }
    for arn in &desired.permissions {
        if !catalogue.contains_key(arn) {
            catalogue.insert(arn.clone(), permissions::declared(session, arn, desired).await?);
        }
    }
    Ok(catalogue)
}

async fn find(session: &Session, lookup: &Lookup<'_>) -> Result<Found, Problem> {
    let mut recorded = None;
    if let Some(arn) = &lookup.arn {
        recorded =
            shares(session, session.shares(ResourceOwner::SelfValue, Some(arn.as_str())).await?)?.remove(arn.as_str());
    }
    if let Some(share) = recorded.take_if(|share| !share.is_deleted()) {
        return Ok(Found::One(Box::new(share)));
    }
    let by_name = TagFilter::builder().tag_key(tags::NAME).tag_values(&lookup.identity.name).build();
    let request = session.client.get_resource_shares().resource_owner(ResourceOwner::SelfValue).tag_filters(by_name);
    let tagged = shares(session, list_all!(session, "GetResourceShares", request, resource_shares)?)?;
    let sought = match (choose(lookup, recorded, tagged.into_values()), lookup.target) {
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
    Ok(Found::among(shares(session, sought)?.into_values(), Found::Namesakes))
}

/// By ARN.
fn shares(session: &Session, listed: Vec<types::ResourceShare>) -> Result<HashMap<String, Share>, Problem> {
    listed.into_iter().map(|listed| share(&session.calls, listed).map(|share| (share.arn.to_string(), share))).collect()
}

/// Without its members and permissions.
pub(super) fn share(calls: &Service, listed: types::ResourceShare) -> Result<Share, Problem> {
    const OPERATION: &str = "GetResourceShares";
    Ok(Share {
        arn: returned_arn(RamArn::share(listed.resource_share_arn().unwrap_or_default()), OPERATION)?,
        name: calls.require(OPERATION, "name", listed.name)?,
        state: calls.require(OPERATION, "status", listed.status)?.as_str().to_owned(),
        state_message: listed.status_message,
        allows_external: calls.require(OPERATION, "allowExternalPrincipals", listed.allow_external_principals)?,
        retains_on_leave: listed
            .resource_share_configuration
            .and_then(|set| set.retain_sharing_on_account_leave_organization)
            == Some(true),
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
///
/// Returns why sources were left out, if they were: that call is new, and not every partition or policy has it.
pub(super) async fn each_member(
    session: &Session,
    arn: Option<&str>,
    take: impl FnMut(&str, Member),
) -> Result<Option<CallError>, CallError> {
    const ASSOCIATIONS: &str = "GetResourceShareAssociations";
    const SOURCES: &str = "ListSourceAssociations";
    let take = Mutex::new(take);
    // Boxed, since one result is held for each member of every share.
    let found = |entry: Result<(String, Member), CallError>| {
        entry.map(|(share, member)| take.lock()(&share, member)).map_err(Box::new)
    };
    let all_found = |results: Vec<Result<(), Box<CallError>>>| {
        results.into_iter().collect::<Result<(), _>>().map_err(|error| *error)
    };
    for (type_, role) in [
        (ResourceShareAssociationType::Principal, Role::Principal),
        (ResourceShareAssociationType::Resource, Role::Resource),
    ] {
        let member = |listed: types::ResourceShareAssociation| {
            let entity = require!(session, ASSOCIATIONS, listed.associated_entity)?;
            let state = require!(session, ASSOCIATIONS, listed.status)?.as_str().to_owned();
            let is_external = is_invitable(&entity) && require!(session, ASSOCIATIONS, listed.external)?;
            let association = Association { state, message: listed.status_message, is_external };
            Ok((require!(session, ASSOCIATIONS, listed.resource_share_arn)?, Member(role, entity, association)))
        };
        let request =
            session.client.get_resource_share_associations().association_type(type_).set_resource_share_arns(only(arn));
        all_found(list_all!(session, ASSOCIATIONS, request, resource_share_associations, |listed| found(member(
            listed
        )))?)?;
    }
    let source = |listed: types::AssociatedSource| {
        let (state, message) = (require!(session, SOURCES, listed.status)?, listed.status_message);
        let source = require!(session, SOURCES, listed.source_id)?;
        let member = Member(Role::Source, source, Association { state, message, is_external: false });
        Ok((require!(session, SOURCES, listed.resource_share_arn)?, member))
    };
    let request = session.client.list_source_associations().set_resource_share_arns(only(arn));
    match list_all!(session, SOURCES, request, source_associations, |listed| found(source(listed))) {
        Err(error) if error.is_refusal() => Ok(Some(error)),
        listed => all_found(listed?).map(|()| None),
    }
}
