//! Carries out one step.

use aws_sdk_ram::types::ResourceShareConfiguration;
use hawser_core::{Effects, Problem, Step as _, record::Identity};
use k8s_openapi::jiff::Timestamp;

use crate::{
    arn::RamArn,
    cloud::{Session, classify, fresh_token, returned_arn, sdk_tags},
    owned::fail_create,
    share::{
        model::Record,
        step::{Members, NewShare, Step},
    },
};

pub async fn apply(
    session: &Session,
    step: &Step,
    identity: &Identity,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    let client = &session.client;
    let arn = effects.record.arn.as_ref().map(ToString::to_string);
    macro_rules! send {
        ($request:expr) => {
            session.calls.write(step.operation(), $request.set_resource_share_arn(arn).send()).await.map(drop)
        };
    }
    macro_rules! with_members {
        ($request:expr, $members:expr) => {{
            let Members { principals, resources, sources } = $members;
            $request.set_principals(some(principals)).set_resource_arns(some(resources)).set_sources(some(sources))
        }};
    }

    let token = fresh_token();
    let sent = match step {
        Step::Create(share) => return create(session, share, identity, effects).await,
        Step::Rename(name) => send!(client.update_resource_share().name(name).client_token(token)),
        Step::AllowExternal(allows) => {
            send!(client.update_resource_share().allow_external_principals(*allows).client_token(token))
        }
        Step::Associate { members, .. } => {
            send!(with_members!(client.associate_resource_share(), members).client_token(token))
        }
        Step::Disassociate(members) => {
            send!(with_members!(client.disassociate_resource_share(), members).client_token(token))
        }
        Step::Attach { permission, .. } | Step::Move { permission, .. } => {
            let request = client.associate_resource_share_permission().permission_arn(permission);
            send!(request.replace(true).client_token(token))
        }
        Step::Detach(permission) => {
            send!(client.disassociate_resource_share_permission().permission_arn(permission).client_token(token))
        }
        Step::Tag(tags) => send!(client.tag_resource().set_tags(Some(sdk_tags(tags)))),
        Step::Untag(keys) => send!(client.untag_resource().set_tag_keys(Some(keys.clone()))),
        Step::Delete(_) => send!(client.delete_resource_share().client_token(token)),
    };

    match (sent, step) {
        (Ok(()), Step::Associate { again, .. }) => {
            if let Some(retries) = &mut effects.record.notes.retries {
                retries.at.extend(again.iter().map(|entity| (entity.clone(), Timestamp::now())));
            }
            Ok(())
        }
        // Probably deleted already, behind a read that lagged. Only a read may prove it.
        (Err(error), Step::Delete(_)) if error.is(&["InvalidStateTransition", "UnknownResource"]) => {
            Err(Problem::waiting("Deleting", format!("{error}; reading the share again")))
        }
        (Err(error), Step::Detach(_))
            if error.is(&["UnknownResource"]) || error.message.contains("already been disassociated") =>
        {
            Err(Problem::waiting("Updating", format!("{error}; reading the share again")))
        }
        (sent, _) => sent.map_err(classify),
    }
}

async fn create(
    session: &Session,
    share: &NewShare,
    identity: &Identity,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    const OPERATION: &str = "CreateResourceShare";
    let Members { principals, resources, sources } = &share.members;
    let request =
        (session.client.create_resource_share())
            .name(&share.name)
            .allow_external_principals(share.allows_external)
            .set_principals(some(principals))
            .set_resource_arns(some(resources))
            .set_sources(some(sources))
            .set_permission_arns(some(&share.permissions))
            .set_resource_share_configuration(share.retains_on_leave.then(|| {
                ResourceShareConfiguration::builder().retain_sharing_on_account_leave_organization(true).build()
            }))
            .set_tags(Some(sdk_tags(&share.tags)))
            .client_token(identity.token(effects.record.attempt));

    let reply = session.calls.write(OPERATION, request.send()).await.map_err(|error| fail_create(effects, error))?;
    let arn = reply.resource_share().and_then(|share| share.resource_share_arn());
    effects.record.arn = Some(returned_arn(RamArn::share(arn.unwrap_or_default()), OPERATION)?);
    Ok(())
}

/// An empty list is left out of the request.
fn some(items: &[String]) -> Option<Vec<String>> {
    (!items.is_empty()).then(|| items.to_vec())
}
