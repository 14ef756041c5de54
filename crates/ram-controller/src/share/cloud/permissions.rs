//! Reads the permissions that a share has, and those that it may be given.

use aws_sdk_ram::types::{PermissionStatus, ResourceSharePermissionSummary};
use hawser_core::{Problem, aws::CallError};

use crate::{
    cloud::{Session, has_ended, list_all, require},
    share::{
        desired::Desired,
        model::{Catalogue, Permission},
    },
};

const LIST: &str = "ListPermissions";

/// In the order of their ARNs.
pub(super) async fn attached(session: &Session, share: &str) -> Result<Vec<Permission>, CallError> {
    const OPERATION: &str = "ListResourceSharePermissions";
    let request = session.client.list_resource_share_permissions().resource_share_arn(share);
    let mut attached = Catalogue::new();
    for listed in
        list_all!(session, OPERATION, request, permissions)?.into_iter().filter(|one| !has_ended(one.status()))
    {
        let version = session.version(OPERATION, listed.version())?;
        let (arn, resource_type) =
            (require!(session, OPERATION, listed.arn)?, require!(session, OPERATION, listed.resource_type)?);
        let is_default = is_default(session, &arn, &resource_type, listed.is_resource_type_default).await?;
        attached.insert(arn.clone(), Permission { arn, resource_type, is_default, version });
    }
    Ok(attached.into_values().collect())
}

/// Only `ListPermissions` is known to say which permission is its type's default.
async fn is_default(session: &Session, arn: &str, resource_type: &str, said: Option<bool>) -> Result<bool, CallError> {
    let known = || evident(arn, said).or_else(|| session.type_defaults.lock().get(arn).copied());
    if known().is_none() {
        list(session, Some(resource_type)).await?;
    }
    // One that AWS no longer lists for the type is not its default.
    Ok(known().unwrap_or_else(|| {
        session.type_defaults.lock().insert(arn.to_owned(), false);
        false
    }))
}

/// A customer's permission is never a default.
fn evident(arn: &str, said: Option<bool>) -> Option<bool> {
    said.or((!arn.contains(":ram::aws:permission/")).then_some(false))
}

pub(super) async fn list(session: &Session, resource_type: Option<&str>) -> Result<Catalogue, CallError> {
    let request = session.client.list_permissions().set_resource_type(resource_type.map(str::to_owned));
    let convert = |listed: ResourceSharePermissionSummary| {
        let version = session.version(LIST, listed.version())?;
        let (arn, resource_type) =
            (require!(session, LIST, listed.arn)?, require!(session, LIST, listed.resource_type)?);
        let is_default =
            session.calls.require(LIST, "isResourceTypeDefault", evident(&arn, listed.is_resource_type_default))?;
        Ok((arn.clone(), Permission { arn, resource_type, is_default, version }))
    };
    let catalogue = list_all!(session, LIST, request, permissions)?
        .into_iter()
        .map(convert)
        .collect::<Result<Catalogue, CallError>>()?;
    let of_aws = catalogue.values().filter(|listed| evident(&listed.arn, None).is_none());
    session.type_defaults.lock().extend(of_aws.map(|listed| (listed.arn.clone(), listed.is_default)));
    Ok(catalogue)
}

/// One that the spec names.
pub(super) async fn declared(session: &Session, arn: &str, desired: &Desired) -> Result<Permission, Problem> {
    const OPERATION: &str = "GetPermission";
    let detail = session.permission(arn).await?.filter(|detail| detail.status != Some(PermissionStatus::Deleted));
    if let (None, Some(resource_type)) = (&detail, desired.expected.get(arn)) {
        return Ok(Permission {
            arn: arn.to_owned(),
            resource_type: resource_type.clone(),
            is_default: false,
            version: 1,
        });
    }
    let path = desired.permissions_path();
    // Not terminal: it is often being created at the same time.
    let detail = detail.ok_or_else(|| {
        let message = format!(
            "{path}: account {} has no permission {arn} in {}; create it there, or name another",
            session.account, session.region
        );
        Problem::retry("PermissionNotFound", message).during(OPERATION)
    })?;
    let version = session.version(OPERATION, detail.version())?;
    let resource_type = require!(session, OPERATION, detail.resource_type)?;
    let is_default = is_default(session, arn, &resource_type, detail.is_resource_type_default).await?;
    Ok(Permission { arn: arn.to_owned(), resource_type, is_default, version })
}
