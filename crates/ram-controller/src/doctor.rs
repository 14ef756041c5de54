//! What `doctor` asks of RAM.

use aws_sdk_ram::types::{ResourceOwner, ResourceShareAssociationType};
use hawser_core::{
    Check, CheckResult,
    aws::{Caller, Role},
};

use crate::{
    accounts::Accounts,
    ack,
    cloud::{AccountRegion, Session},
    flags::AckKind,
};

const NOBODY: &str = "00000000-0000-4000-8000-000000000000";

pub async fn check(accounts: &Accounts, left_out: &[AckKind]) -> Vec<Check> {
    let Some(region) = accounts.ram.aws.default_region() else {
        return vec![Check::new("region", Err(ack::no_region()))];
    };
    let mut checks = vec![accounts.ram.aws.check_identity(region).await];
    if checks.iter().any(|check| matches!(check.result, CheckResult::Fault(_))) {
        return checks;
    }
    checks.extend(accounts.roles.check_namespaces());
    let roles = accounts.roles.all();
    let callers = roles.iter().map(|arn| (format!("as {arn}, "), Role::parse(arn).map(Caller::Role)));
    for (who, caller) in [(String::new(), Ok(Caller::Own))].into_iter().chain(callers) {
        let (region, endpoint) = (region.clone(), accounts.rules.endpoint.clone());
        let scope = caller.map(|caller| AccountRegion { region, caller, endpoint });
        let session = async { accounts.ram.session(&scope?).await.map_err(|problem| problem.message) };
        let session = match session.await {
            Ok(session) => session,
            Err(fault) => {
                checks.push(Check::new(format!("{who}sts:AssumeRole"), Err(fault)));
                continue;
            }
        };
        for (kinds, Check { subject, result }) in reads(&session).await {
            let kinds: Vec<&AckKind> = kinds.iter().filter(|kind| !left_out.contains(kind)).collect();
            let needed = format!("it is needed for {}", hawser_core::text::join(&kinds, " and "));
            let result = match result {
                _ if kinds.is_empty() => continue,
                // Among several roles, each is usually allowed only its own side.
                CheckResult::Fault(fault) if !roles.is_empty() => CheckResult::Note(format!("{fault}; {needed}")),
                CheckResult::Fault(fault) => {
                    CheckResult::Fault(format!("{fault}; {needed}, which --reconcile-resources can leave out"))
                }
                other => other,
            };
            checks.push(Check { subject: format!("{who}{subject}"), result });
        }
    }
    checks
}

/// Each read, with the kinds that make it. Where one needs an ARN, it is of something that does not exist.
async fn reads(Session { client, calls, account, region, .. }: &Session) -> Vec<(&'static [AckKind], Check)> {
    use AckKind::{Permission, ResourceShare as Share, ResourceShareAccepter as Accepter};
    let arn = |kind: &str| format!("arn:{}:ram:{region}:{account}:{kind}/{NOBODY}", region.partition());
    let shares = client.get_resource_shares().resource_owner(ResourceOwner::SelfValue);
    let associations =
        client.get_resource_share_associations().association_type(ResourceShareAssociationType::Principal);
    let attached = client.list_resource_share_permissions().resource_share_arn(arn("resource-share"));
    let pending =
        client.list_pending_invitation_resources().resource_share_invitation_arn(arn("resource-share-invitation"));
    let received = client.list_resources().resource_owner(ResourceOwner::OtherAccounts);
    let versions = client.list_permission_versions().permission_arn(arn("permission"));
    let sources = calls.probe("ListSourceAssociations", client.list_source_associations().send()).await;
    let (uses, permission) =
        (client.list_permission_associations(), client.get_permission().permission_arn(arn("permission")));
    vec![
        (&[Share, Accepter], calls.probe("GetResourceShares", shares.send()).await),
        (&[Share], calls.probe("GetResourceShareAssociations", associations.send()).await),
        (&[Share], sources.excused("Only a share with a service principal needs it")),
        (&[Share], calls.probe("ListResourceSharePermissions", attached.send()).await),
        (&[Share, Permission], calls.probe("ListPermissions", client.list_permissions().send()).await),
        (&[Share, Permission], calls.probe("ListPermissionAssociations", uses.send()).await),
        (&[Share, Permission], calls.probe("GetPermission", permission.send()).await),
        (&[Permission], calls.probe("ListPermissionVersions", versions.send()).await),
        (&[Accepter], calls.probe("GetResourceShareInvitations", client.get_resource_share_invitations().send()).await),
        (&[Accepter], calls.probe("ListPendingInvitationResources", pending.send()).await),
        (&[Accepter], calls.probe("ListResources", received.send()).await),
    ]
}
