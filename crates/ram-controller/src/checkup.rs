//! What `doctor` asks of RAM.

use aws_sdk_ram::types::{ResourceOwner, ResourceShareAssociationType};
use hawser_core::{Finding, aws::Role};

use crate::{
    accounts::{Access, Accounts, Place},
    ack::{self, flags::Kind},
    cloud::Session,
};

const NOBODY: &str = "00000000-0000-4000-8000-000000000000";

pub async fn examine(accounts: &Accounts, left_out: &[Kind]) -> Vec<(String, Finding)> {
    let Some(region) = accounts.ram.default_region() else {
        return vec![("region".to_owned(), Finding::Fault(ack::no_region().message))];
    };
    let mut findings = vec![accounts.ram.examine_identity(region).await];
    if findings.iter().any(|(_, finding)| matches!(finding, Finding::Fault(_))) {
        return findings;
    }
    let roles = accounts.roles();
    let accesses = roles.iter().map(|arn| (format!("as {arn}, "), Role::parse(arn).map(Access::Role)));
    for (who, access) in [(String::new(), Ok(Access::Own))].into_iter().chain(accesses) {
        let place =
            access.map(|access| Place { region: region.clone(), access, endpoint: accounts.rules.endpoint.clone() });
        let session = async { accounts.ram.session(&place?).await.map_err(|problem| problem.message) };
        let session = match session.await {
            Ok(session) => session,
            Err(fault) => {
                findings.push((format!("{who}sts:AssumeRole"), Finding::Fault(fault)));
                continue;
            }
        };
        for (kinds, (action, finding)) in reads(&session).await {
            let kinds: Vec<&Kind> = kinds.iter().filter(|kind| !left_out.contains(kind)).collect();
            let needed = format!("it is needed for {}", hawser_core::text::join(&kinds, " and "));
            let finding = match finding {
                _ if kinds.is_empty() => continue,
                // Among several roles, each is usually allowed only its own side.
                Finding::Fault(fault) if !roles.is_empty() => Finding::Note(format!("{fault}; {needed}")),
                Finding::Fault(fault) => {
                    Finding::Fault(format!("{fault}; {needed}, which --reconcile-resources can leave out"))
                }
                other => other,
            };
            findings.push((format!("{who}{action}"), finding));
        }
    }
    findings
}

/// Each read, with the kinds that make it. Where one needs an ARN, it is of something that does not exist.
async fn reads(Session { client, calls, account, region, .. }: &Session) -> Vec<(&'static [Kind], (String, Finding))> {
    use Kind::{Permission, ResourceShare as Share, ResourceShareAccepter as Accepter};
    let arn = |kind: &str| format!("arn:{}:ram:{region}:{account}:{kind}/{NOBODY}", region.partition());
    let shares = client.get_resource_shares().resource_owner(ResourceOwner::SelfValue);
    let associations =
        client.get_resource_share_associations().association_type(ResourceShareAssociationType::Principal);
    let attached = client.list_resource_share_permissions().resource_share_arn(arn("resource-share"));
    let pending =
        client.list_pending_invitation_resources().resource_share_invitation_arn(arn("resource-share-invitation"));
    let received = client.list_resources().resource_owner(ResourceOwner::OtherAccounts);
    let versions = client.list_permission_versions().permission_arn(arn("permission"));
    let (action, finding) = calls.probe("ListSourceAssociations", client.list_source_associations().send()).await;
    let sources = (action, finding.excused("Only a share with a service principal needs it"));
    vec![
        (&[Share, Accepter], calls.probe("GetResourceShares", shares.send()).await),
        (&[Share], calls.probe("GetResourceShareAssociations", associations.send()).await),
        (&[Share], sources),
        (&[Share], calls.probe("ListResourceSharePermissions", attached.send()).await),
        (&[Share, Permission], calls.probe("ListPermissions", client.list_permissions().send()).await),
        (
            &[Share, Permission],
            calls.probe("ListPermissionAssociations", client.list_permission_associations().send()).await,
        ),
        (
            &[Share, Permission],
            calls.probe("GetPermission", client.get_permission().permission_arn(arn("permission")).send()).await,
        ),
        (&[Permission], calls.probe("ListPermissionVersions", versions.send()).await),
        (&[Accepter], calls.probe("GetResourceShareInvitations", client.get_resource_share_invitations().send()).await),
        (&[Accepter], calls.probe("ListPendingInvitationResources", pending.send()).await),
        (&[Accepter], calls.probe("ListResources", received.send()).await),
    ]
}
