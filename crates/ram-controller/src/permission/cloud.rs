//! An author's calls to RAM.

use std::{collections::BTreeMap, sync::Arc};

use aws_sdk_ram::types::PermissionTypeFilter;
use hawser_core::{
    Effects, Lister, Problem, Step as _,
    aws::{AccountId, Region},
    cloud::CloudError,
    record::Identity,
};

use super::{
    model::{Found, Notes, Observed, Permission, Record, Template},
    step::{NewPermission, Step},
};
use crate::{
    arn::RamArn,
    cloud::{
        AccountRegion, Ram, Session, classify, fresh_token, list_all, returned_arn, sdk_tags, tags_from, timestamp,
    },
    owned::{Lookup, Resource, Target, fail_create},
};

/// A listing's entry and a read's reply are two types in the SDK, with the same fields.
/// The state is left empty where RAM does not give it.
macro_rules! convert {
    ($session:expr, $from:expr, $operation:literal) => {
        Permission {
            arn: returned_arn(RamArn::permission($from.arn().unwrap_or_default()), $operation)?,
            name: $session.calls.require($operation, "name", $from.name())?.to_owned(),
            resource_type: $session.calls.require($operation, "resourceType", $from.resource_type())?.to_owned(),
            state: $from.status.as_ref().map(|state| state.as_str().to_owned()).unwrap_or_default(),
            version: $session.version($operation, $from.version())?,
            is_type_default: $from.is_resource_type_default.unwrap_or(false),
            managed_by: $from.permission_type().map(|type_| type_.as_str().to_owned()),
            feature_set: $from.feature_set().map(|set| set.as_str().to_owned()),
            created: timestamp($from.creation_time),
            updated: timestamp($from.last_updated_time),
            tags: tags_from($from.tags),
            template: Template::default(),
            other_versions: Vec::new(),
            shares: BTreeMap::new(),
        }
    };
}

/// Lists the permissions that the account has written, in one listing.
pub struct Authored(pub Arc<Ram>);

pub struct Listing {
    account: AccountId,
    region: Region,
    permissions: Vec<Listed>,
}

struct Listed {
    permission: Permission,
    /// It came with its state and its tags, which AWS's examples leave out.
    is_whole: bool,
}

impl Lister for Authored {
    type Scope = AccountRegion;
    type Listing = Listing;
    const NAME: &str = "permissions";

    fn forget(&self, scope: &AccountRegion, _: &[&AccountRegion]) {
        self.0.forget(scope);
    }

    async fn list(&self, scope: &AccountRegion) -> Result<Listing, Problem> {
        let session = self.0.session(scope).await?;
        Ok(Listing { permissions: list(&session).await?, account: session.account, region: session.region })
    }
}

impl Listing {
    /// None unless the permission is missing, or is listed whole and still has the version that was read last.
    pub fn lookup(&self, lookup: &Lookup<'_>, names: &[&str], notes: &Notes) -> Option<Observed> {
        let arn = sought_arn(lookup);
        let is_sought = |Listed { permission, .. }: &&Listed| {
            arn.map_or_else(|| names.contains(&permission.name.as_str()), |arn| permission.arn == *arn)
        };
        let mut found = match self.permissions.iter().find(is_sought) {
            Some(Listed { is_whole: false, .. }) => return None,
            listed => listed.map(|listed| listed.permission.clone()),
        };
        if let Some(found) = &mut found {
            let is_same =
                |known: &&super::model::Version| (known.number, known.created) == (found.version, found.created);
            found.template.digest.clone_from(&notes.settled_version.as_ref().filter(is_same)?.template);
        }
        Some(Observed { account: self.account.clone(), region: self.region.clone(), found: found.into(), context: () })
    }
}

fn sought_arn<'a>(lookup: &'a Lookup<'_>) -> Option<&'a RamArn> {
    lookup.arn.as_ref().or(lookup.target.and_then(Target::arn))
}

/// Without an ARN, finds the first of `names` that is taken.
pub async fn observe(session: Session, lookup: &Lookup<'_>, names: &[&str]) -> Result<Observed, Problem> {
    let arn = match sought_arn(lookup) {
        Some(arn) => Some(arn.clone()),
        None if names.is_empty() => None,
        None => {
            let listed: Vec<Permission> = list(&session).await?.into_iter().map(|listed| listed.permission).collect();
            names.iter().find_map(|name| listed.iter().find(|one| one.name == *name)).map(|one| one.arn.clone())
        }
    };
    let found = match arn.filter(|arn| arn.owner == session.account) {
        Some(arn) => read(&session, arn.as_str()).await?.into(),
        None => Found::Nothing,
    };
    Ok(Observed { account: session.account, region: session.region, found, context: () })
}

/// Each of the account's own, read in full.
pub async fn read_all(session: &Session) -> Result<Vec<Permission>, Problem> {
    let mut permissions = Vec::new();
    for Listed { permission, .. } in list(session).await? {
        permissions.extend(read(session, permission.arn.as_str()).await?);
    }
    Ok(permissions)
}

/// The account's own. RAM may also list those that other accounts share with it.
async fn list(session: &Session) -> Result<Vec<Listed>, Problem> {
    let request = session.client.list_permissions().permission_type(PermissionTypeFilter::CustomerManaged);
    let mut permissions = Vec::new();
    for listed in list_all!(session, "ListPermissions", request, permissions)? {
        if listed.default_version != Some(false) && listed.status() != Some("DELETED") {
            let is_whole = listed.status.is_some() && listed.tags.is_some();
            permissions.push(Listed { permission: convert!(session, listed, "ListPermissions"), is_whole });
        }
    }
    permissions.retain(|listed| listed.permission.arn.owner == session.account);
    Ok(permissions)
}

async fn read(session: &Session, arn: &str) -> Result<Option<Permission>, Problem> {
    const VERSIONS: &str = "ListPermissionVersions";
    let Some(mut detail) = session.permission(arn).await? else { return Ok(None) };
    let text = detail.permission.take();
    let mut permission = convert!(session, detail, "GetPermission");
    if !permission.is_active() && !permission.state.is_empty() {
        return Ok(Some(permission));
    }
    let request = session.client.list_permission_versions().permission_arn(arn);
    for listed in list_all!(session, VERSIONS, request, permissions)? {
        match (session.version(VERSIONS, listed.version())?, listed.status()) {
            (version, Some(state)) if version == permission.version && permission.state.is_empty() => {
                // It has stopped being the default since the first read.
                permission.state = state.replace("UNATTACHABLE", "ATTACHABLE");
            }
            (_, Some("DELETING" | "DELETED")) => {}
            // One that has become the default since the first read is never to be pruned.
            (version, _) if version == permission.version || listed.default_version == Some(true) => {}
            (version, _) => permission.other_versions.push(version),
        }
    }
    session.calls.require("GetPermission", "status", (!permission.state.is_empty()).then_some(()))?;
    if permission.is_active() {
        permission.template = Template::new(&session.calls.require("GetPermission", "permission", text)?);
        permission.other_versions.sort_unstable();
        let associations = session.permission_associations(Some(arn)).await?;
        permission.shares = associations.into_iter().map(|(share, _, version)| (share, version)).collect();
    }
    Ok(Some(permission))
}

pub async fn apply(
    session: &Session,
    step: &Step,
    identity: &Identity,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    let (client, token) = (&session.client, fresh_token());
    let arn = effects.record.arn.as_ref().map(ToString::to_string);
    macro_rules! send {
        ($request:expr) => {
            session.calls.write(step.operation(), $request.send()).await.map(drop)
        };
    }
    let sent = match step {
        Step::Create(new) => return create(session, new, identity, effects).await,
        Step::AddVersion { template, .. } => {
            let request = client.create_permission_version().set_permission_arn(arn);
            send!(request.policy_template(template).client_token(token))
        }
        Step::Prune(version) => {
            let request = client.delete_permission_version().set_permission_version(i32::try_from(*version).ok());
            send!(request.set_permission_arn(arn).client_token(token))
        }
        Step::Tag(tags) => send!(client.tag_resource().set_resource_arn(arn).set_tags(Some(sdk_tags(tags)))),
        Step::Untag(keys) => send!(client.untag_resource().set_resource_arn(arn).set_tag_keys(Some(keys.clone()))),
        Step::Delete(_) => send!(client.delete_permission().set_permission_arn(arn).client_token(token)),
    };
    let Err(error) = sent else { return Ok(()) };
    match step {
        // Gone already, behind a read that lagged.
        Step::Prune(_) | Step::Delete(_) if error.is(&["UnknownResource"]) => return Ok(()),
        // Shares of other accounts can have it too, and are not listed.
        Step::Prune(version) if error.is(&["OperationNotPermitted"]) => {
            effects.record.notes.versions_used_elsewhere.insert(*version);
            return Ok(());
        }
        Step::Delete(_) if error.is(&["OperationNotPermitted"]) => {
            let fix = "if it is shared with other accounts, it is deleted once none of their shares has it";
            return Err(error.into_retry("StillAttached", fix));
        }
        _ => effects.undo_if_refused(&error),
    }
    Err(classify(error))
}

async fn create(
    session: &Session,
    new: &NewPermission,
    identity: &Identity,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    const OPERATION: &str = "CreatePermission";
    let request = (session.client.create_permission())
        .name(&new.name)
        .resource_type(&new.resource_type)
        .policy_template(&new.template)
        .set_tags(Some(sdk_tags(&new.tags)))
        .client_token(identity.token(effects.record.attempt));
    match session.calls.write(OPERATION, request.send()).await {
        Ok(reply) => {
            let arn = reply.permission().and_then(|permission| permission.arn());
            effects.record.arn = Some(returned_arn(RamArn::permission(arn.unwrap_or_default()), OPERATION)?);
            Ok(())
        }
        // It may be our own, from a create whose reply was lost. Its tags will tell.
        Err(error) if error.is(&["PermissionAlreadyExists"]) => {
            Err(Problem::waiting("Creating", format!("{error}; waiting for RAM to list it")))
        }
        Err(error) => Err(fail_create(effects, error)),
    }
}
