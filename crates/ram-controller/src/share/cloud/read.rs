//! Reads one share. The sweep uses the same calls without a filter, so the two can't disagree.

use std::collections::HashMap;

use aws_sdk_ram::types::{self, ResourceOwner, ResourceShareAssociationType, TagFilter};
use hawser_core::{Problem, aws::CallError, tags};

use super::Clues;
use crate::{
    arn::ShareArn,
    cloud::{Session, classify, list_all, only, timestamp},
    share::{
        desired::Desired,
        model::{Association, Associations, Catalogue, Found, Observed, Permission, Share},
        plan::types_to_reset,
    },
};

/// By share ARN.
pub(super) type Shares = HashMap<String, Share>;

/// Without `desired`, reads only what a deletion needs.
pub async fn observe(session: Session, clues: &Clues<'_>, desired: Option<&Desired>) -> Result<Observed, Problem> {
    let mut found = find(&session, clues).await?;
    let mut catalogue = Catalogue::new();
    if let Some(desired) = desired {
        if let Found::Share(share) = &mut found
            && share.is_active()
        {
            let arn = share.arn.to_string();
            add_associations(&session, Some(&arn), vec![share]).await?;
            share.permissions = Some(attached_permissions(&session, &arn).await?);

            catalogue
                .extend(share.permissions.iter().flatten().map(|attached| (attached.arn.clone(), attached.clone())));
            for resource_type in types_to_reset(desired, share) {
                catalogue.extend(list_permissions(&session, Some(resource_type)).await?);
            }
        }
        for arn in &desired.permissions {
            if !catalogue.contains_key(arn) {
                catalogue.insert(arn.clone(), permission(&session, arn).await?);
            }
        }
    }
    Ok(Observed { account: session.account, region: session.region, found, catalogue })
}

async fn find(session: &Session, clues: &Clues<'_>) -> Result<Found, Problem> {
    let mut recorded = None;
    if let Some(arn) = &clues.arn {
        recorded = shares(session.shares(ResourceOwner::SelfValue, Some(arn.as_str())).await?)?.remove(arn.as_str());
    }
    if let Some(share) = recorded.take_if(|share| !share.is_deleted()) {
        return Ok(Found::Share(Box::new(share)));
    }
    let by_id = TagFilter::builder().tag_key(tags::ID).tag_values(&clues.identity.id).build();
    let request = session.client.get_resource_shares().resource_owner(ResourceOwner::SelfValue).tag_filters(by_id);
    let tagged = shares(list_all!(session, "GetResourceShares", request, resource_shares)?)?;
    Ok(clues.choose(recorded, tagged.into_values()))
}

pub(super) fn shares(listed: Vec<types::ResourceShare>) -> Result<Shares, Problem> {
    let convert = |share: types::ResourceShare| {
        let arn = share_arn(share.resource_share_arn(), "GetResourceShares")?;
        let tags = share.tags.into_iter().flatten().filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default())));
        let share = Share {
            name: share.name.unwrap_or_default(),
            state: share.status.map(|state| state.as_str().to_owned()).unwrap_or_default(),
            state_message: share.status_message,
            allows_external: share.allow_external_principals.unwrap_or(true),
            feature_set: share.feature_set.map(|set| set.as_str().to_owned()),
            created: timestamp(share.creation_time),
            updated: timestamp(share.last_updated_time),
            tags: tags.collect(),
            principals: Associations::new(),
            resources: Associations::new(),
            sources: Associations::new(),
            permissions: None,
            arn,
        };
        Ok((share.arn.to_string(), share))
    };
    listed.into_iter().map(convert).collect()
}

pub(super) fn share_arn(returned: Option<&str>, operation: &'static str) -> Result<ShareArn, Problem> {
    let unreadable =
        |fault| Problem::retry("CloudError", format!("ram:{operation} gave a reply that can't be read: {fault}"));
    ShareArn::parse(returned.unwrap_or_default()).map_err(|fault| unreadable(fault).during(operation))
}

/// Fills in the principals, resources and sources of the active ones among `shares`.
pub(super) async fn add_associations(
    session: &Session,
    arn: Option<&str>,
    shares: Vec<&mut Share>,
) -> Result<(), CallError> {
    type Kind = fn(&mut Share) -> &mut Associations;
    let mut shares: HashMap<String, &mut Share> =
        shares.into_iter().filter(|share| share.is_active()).map(|share| (share.arn.to_string(), share)).collect();
    let mut add = |kind: Kind, share_arn: Option<String>, entity: Option<String>, association: Association| {
        if let (Some(share), Some(entity)) = (shares.get_mut(&share_arn.unwrap_or_default()), entity) {
            let listed = kind(share);
            // An entity that was removed and added again may be listed twice.
            if listed.get(&entity).is_none_or(|other| association.phase() < other.phase()) {
                listed.insert(entity, association);
            }
        }
    };

    let kinds: [(_, Kind); 2] = [
        (ResourceShareAssociationType::Principal, |share| &mut share.principals),
        (ResourceShareAssociationType::Resource, |share| &mut share.resources),
    ];
    for (type_, kind) in kinds {
        let request =
            session.client.get_resource_share_associations().association_type(type_).set_resource_share_arns(only(arn));
        for listed in list_all!(session, "GetResourceShareAssociations", request, resource_share_associations)? {
            let state = listed.status.map(|state| state.as_str().to_owned()).unwrap_or_default();
            let association =
                Association { state, message: listed.status_message, is_external: listed.external.unwrap_or(true) };
            add(kind, listed.resource_share_arn, listed.associated_entity, association);
        }
    }
    let request = session.client.list_source_associations().set_resource_share_arns(only(arn));
    for listed in list_all!(session, "ListSourceAssociations", request, source_associations)? {
        let association = Association {
            state: listed.status.unwrap_or_default(),
            message: listed.status_message,
            is_external: false,
        };
        add(|share| &mut share.sources, listed.resource_share_arn, listed.source_id, association);
    }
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
        Some((arn.clone(), Permission { arn, resource_type: listed.resource_type.unwrap_or_default(), is_default }))
    };
    listed.into_iter().filter_map(convert).collect()
}

async fn permission(session: &Session, arn: &str) -> Result<Permission, Problem> {
    let read = session.calls.read("GetPermission", || session.client.get_permission().permission_arn(arn).send()).await;
    let detail = match read {
        Err(error) if error.is(&["UnknownResource"]) => None,
        read => read.map_err(classify)?.permission,
    };
    let convert = |detail: types::ResourceSharePermissionDetail| {
        let is_default = detail.is_resource_type_default.unwrap_or(false);
        Some(Permission { arn: arn.to_owned(), resource_type: detail.resource_type?, is_default })
    };
    // Not terminal: it is often being created at the same time.
    detail.and_then(convert).ok_or_else(|| {
        let message = format!(
            "spec.permissionARNs: account {} has no permission {arn}; create it, or correct the ARN",
            session.account
        );
        Problem::retry("PermissionNotFound", message).during("GetPermission")
    })
}
