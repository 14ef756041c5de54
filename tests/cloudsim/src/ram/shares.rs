//! Shares themselves.

use serde_json::{Value, json};

use super::{
    Reply, Request, associations, names,
    paging::page,
    permissions,
    state::{Share, Side, State},
    tags,
};
use crate::{wire::Error, world::epoch_seconds};

const MAX_SHARES: usize = 25_000;

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let mut share = Share {
        arn: request.arn(&format!("resource-share/{}", crate::ids::uuid())),
        owner: request.caller.account.clone(),
        region: request.caller.region.clone(),
        name: request.required("name")?.to_owned(),
        allows_external: request.flag("allowExternalPrincipals").unwrap_or(true),
        retains_on_leave: request
            .input
            .pointer("/resourceShareConfiguration/retainSharingOnAccountLeaveOrganization")
            .and_then(Value::as_bool),
        created: request.now,
        updated: request.now,
        ..Share::default()
    };
    let is_live = |other: &&Share| other.is_owned(request) && other.deleted.is_none();
    if state.shares.len() >= MAX_SHARES && state.shares.values().filter(is_live).count() >= MAX_SHARES {
        return Err(Error::new("ResourceShareLimitExceeded", "You have reached the limit of resource shares."));
    }
    tags::add(&mut share.tags, request)?;
    for permission in request.list("permissionArns") {
        permissions::put(&mut share, state.catalogue.find(permission, request)?, false)?;
    }
    associations::add(&mut share, state, request)?;
    let output = json!({ "resourceShare": describe(&share, request) });
    state.keep(share);
    Ok(output)
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    state.change(request, |share, _| {
        share.name = request.text("name").unwrap_or(&share.name).to_owned();
        share.allows_external = request.flag("allowExternalPrincipals").unwrap_or(share.allows_external);
        share.updated = request.now;
        let is_external =
            |principal: &str| share.principals.get(principal).is_some_and(|association| association.is_external);
        if !share.allows_external && share.live(&share.principals, request).any(is_external) {
            return Err(Error::new("OperationNotPermitted", "The resource share still has external principals."));
        }
        Ok(json!({ "resourceShare": describe(share, request) }))
    })
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    state.change(request, |share, _| {
        (share.deleted, share.updated) = (Some(request.now), request.now);
        share.former_permissions.extend(std::mem::take(&mut share.permissions).into_values());
        for invitation in &mut share.invitations {
            invitation.withdrawn.get_or_insert(request.now);
        }
        Ok(json!({ "returnValue": true }))
    })
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let has_tag = |share: &Share, filter: &Value| {
        let value = filter.get("tagKey").and_then(Value::as_str).and_then(|key| share.tags.get(key));
        let wanted = filter.get("tagValues").and_then(Value::as_array).filter(|values| !values.is_empty());
        share.is_owned(request)
            && value.is_some_and(|value| wanted.is_none_or(|wanted| wanted.iter().any(|one| one == value)))
    };
    let mut shares = candidates(state, request)?;
    shares.retain(|share| request.admits("name", &share.name));
    if let Some(name) = request.text("name").filter(|_| shares.is_empty() && request.settings.aws.unknown_name_is_error)
    {
        return Err(Error::new("UnknownResource", format!("ResourceShare {name} could not be found.")));
    }
    shares.retain(|share| {
        request.admits("resourceShareStatus", share.status(request))
            && request.items("tagFilters").iter().all(|filter| has_tag(share, filter))
            && request
                .text("permissionArn")
                .is_none_or(|wanted| share.permissions.values().any(|(arn, _)| arn == wanted))
    });
    page(request, "resourceShares", shares.into_iter().map(|share| (&share.arn, share)), |share| {
        describe(share, request)
    })
}

/// The shares on the caller's side, less some that a search by tag alone would not find.
fn candidates<'a>(state: &'a State, request: &Request<'_>) -> Result<Vec<&'a Share>, Error> {
    let side = side(request)?;
    let values = request.input.pointer("/tagFilters/0/tagValues").and_then(Value::as_array);
    let is_by_tag_alone = request.text("name").is_none() && request.share_filter()?.is_empty();
    let Some(values) = values.filter(|values| is_by_tag_alone && !values.is_empty()) else {
        return state.select(request, side);
    };
    let arns = state.index.tagged_with(values.iter().filter_map(Value::as_str));
    Ok(arns.into_iter().filter_map(|arn| state.shares.get(arn)).filter(|share| side(share, request)).collect())
}

pub fn list_resources(state: &State, request: &Request<'_>) -> Reply {
    resources_of(&state.select(request, side(request)?)?, request)
}

pub fn resources_of(shares: &[&Share], request: &Request<'_>) -> Reply {
    let wanted = request.list("resourceArns");
    let resources = shares
        .iter()
        .flat_map(|share| share.resources.iter().map(move |(arn, association)| (*share, arn, association)));
    let listed = resources.filter(|(share, arn, association)| {
        share.association_status(arn, association, request) == "ASSOCIATED"
            && request.admits_type(&names::type_of(arn))
            && (wanted.is_empty() || wanted.contains(&arn.as_str()))
    });
    page(request, "resources", listed.map(|entry| ((&entry.0.arn, entry.1), entry)), |(share, arn, association)| {
        json!({
            "arn": arn,
            "type": names::type_of(arn),
            "resourceShareArn": share.arn,
            "status": "AVAILABLE",
            "resourceRegionScope": "REGIONAL",
            "creationTime": epoch_seconds(association.began),
            "lastUpdatedTime": epoch_seconds(association.began),
        })
    })
}

fn side(request: &Request<'_>) -> Result<Side, Error> {
    match request.required("resourceOwner")? {
        "SELF" => Ok(Share::is_owned),
        "OTHER-ACCOUNTS" => Ok(Share::is_received),
        _ => Err(Error::new("InvalidParameter", "resourceOwner must be SELF or OTHER-ACCOUNTS")),
    }
}

fn describe(share: &Share, request: &Request<'_>) -> Value {
    json!({
        "resourceShareArn": share.arn,
        "name": share.name,
        "owningAccountId": share.owner,
        "allowExternalPrincipals": share.allows_external,
        "status": share.status(request),
        "tags": (share.owner == request.caller.account).then(|| tags::describe(&share.tags)),
        "creationTime": epoch_seconds(share.created),
        "lastUpdatedTime": epoch_seconds(share.updated),
        "featureSet": "STANDARD",
        "resourceShareConfiguration": share.retains_on_leave.map(|retains| json!({ "retainSharingOnAccountLeaveOrganization": retains })),
    })
}
