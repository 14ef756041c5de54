//! The permissions attached to shares.

use serde_json::json;

use super::{
    Reply, Request,
    catalogue::Permission,
    names,
    paging::page,
    state::{Share, State},
};
use crate::{wire::Error, world::epoch_seconds};

/// Attaches the permission's default version.
pub fn put(share: &mut Share, permission: &Permission, may_replace: bool) -> Result<(), Error> {
    if permission.is_deleted || permission.is_deprecated {
        let status = permission.status(permission.default_version());
        return Err(Error::new("InvalidParameter", format!("The permission {} is {status}.", permission.arn)));
    }
    let attached = (permission.arn.clone(), permission.default_version());
    let resource_type = permission.resource_type.to_lowercase();
    if !may_replace && share.permissions.get(&resource_type).is_some_and(|before| *before != attached) {
        let message = format!("The resource share already has a permission for {}.", permission.resource_type);
        return Err(Error::new("InvalidParameter", message));
    }
    share.former_permissions.extend(share.permissions.insert(resource_type, attached.clone()));
    share.former_permissions.remove(&attached);
    Ok(())
}

pub fn attach(state: &mut State, request: &Request<'_>) -> Reply {
    state.change(request, |share, state| {
        let permission = state.catalogue.find(request.required("permissionArn")?, request)?;
        if request.number("permissionVersion").is_some_and(|version| version != permission.default_version()) {
            return Err(Error::new("InvalidParameter", "Only the default version of a permission can be attached."));
        }
        put(share, permission, request.flag("replace").unwrap_or(false))?;
        Ok(json!({ "returnValue": true }))
    })
}

pub fn detach(state: &mut State, request: &Request<'_>) -> Reply {
    state.change(request, |share, state| {
        let permission = state.catalogue.find(request.required("permissionArn")?, request)?;
        let resource_type = permission.resource_type.to_lowercase();
        if share.permissions.get(&resource_type).is_none_or(|(arn, _)| *arn != permission.arn) {
            let kind =
                if request.settings.aws.detaching_twice_is_invalid { "InvalidParameter" } else { "UnknownResource" };
            return Err(Error::new(kind, format!("The permission {} has already been disassociated.", permission.arn)));
        }
        if share
            .live(&share.resources, request)
            .any(|resource| names::type_of(resource).eq_ignore_ascii_case(&resource_type))
        {
            return Err(Error::new(
                "OperationNotPermitted",
                "The resource share still has resources of this permission's type.",
            ));
        }
        share.former_permissions.extend(share.permissions.remove(&resource_type));
        Ok(json!({ "returnValue": true }))
    })
}

fn attached<'a>(share: &'a Share, state: &'a State) -> impl Iterator<Item = (&'a Permission, u64)> {
    share.permissions.values().filter_map(|(arn, version)| Some((state.catalogue.0.get(arn)?, *version)))
}

pub fn list_attached(state: &State, request: &Request<'_>) -> Reply {
    let is_party = |share: &Share, request: &Request<'_>| share.is_owned(request) || share.is_received(request);
    let share = state.share(request.required("resourceShareArn")?, request, is_party)?;
    page(request, "permissions", attached(share, state).map(|entry| (&entry.0.arn, entry)), |(permission, version)| {
        if request.settings.aws.describes_attached_permissions {
            return permission.describe(version);
        }
        json!({
            "arn": permission.arn,
            "version": version.to_string(),
            "resourceType": permission.resource_type,
            "status": "ASSOCIATED",
            "lastUpdatedTime": epoch_seconds(share.updated),
        })
    })
}

pub fn list_associations(state: &State, request: &Request<'_>) -> Reply {
    if request.text("permissionArn").is_none() && !request.settings.aws.lists_all_permission_associations {
        return Err(Error::new("InvalidParameter", "permissionArn is required."));
    }
    let shares =
        state.shares.values().filter(|share| share.is_owned(request) && request.admits("resourceShareArn", &share.arn));
    let lists_ended = request.settings.aws.lists_ended_permission_associations
        && request.admits("associationStatus", "DISASSOCIATED");
    let all = shares.flat_map(|share| {
        let present = share.permissions.values().filter(|_| request.admits("associationStatus", "ASSOCIATED"));
        let entries = present.chain(share.former_permissions.iter().filter(move |_| lists_ended));
        entries.filter_map(move |(arn, version)| Some((share, state.catalogue.0.get(arn)?, *version)))
    });
    let listed = all.filter(|(_, permission, version)| {
        request.admits("permissionArn", &permission.arn)
            && request.admits_type(&permission.resource_type)
            && request.number("permissionVersion").is_none_or(|wanted| wanted == *version)
            && request.flag("defaultVersion").is_none_or(|wanted| wanted == (*version == permission.default_version()))
    });
    page(
        request,
        "permissions",
        listed.map(|entry| ((&entry.0.arn, &entry.1.arn, entry.2), entry)),
        |(share, permission, version)| {
            json!({
                "arn": permission.arn,
                "permissionVersion": version.to_string(),
                "defaultVersion": version == permission.default_version(),
                "resourceType": permission.resource_type,
                "status": permission.status(version),
                "featureSet": "STANDARD",
                "lastUpdatedTime": epoch_seconds(share.updated),
                "resourceShareArn": share.arn,
            })
        },
    )
}
