//! The receiver's calls to RAM.

use std::{collections::HashMap, sync::Arc, time::Instant};

use aws_sdk_ram::types::ResourceOwner;
use hawser_core::{
    Effects, Event, Lister, Problem, Step as _,
    aws::{AccountId, CallError},
};

use parking_lot::Mutex;

use super::model::{Answer, Invitation, Observed, Offer, Offers, PENDING, Record, Share, Step};
use crate::{
    arn::RamArn,
    cloud::{AccountRegion, Ram, Session, classify, fresh_token, list_all, only, require, timestamp, unknown_as_empty},
};

const SETTLED_OTHERWISE: &[&str] =
    &["ResourceShareInvitationAlreadyRejected", "ResourceShareInvitationExpired", "ResourceShareInvitationArnNotFound"];
const ALREADY_ACCEPTED: &[&str] = &["ResourceShareInvitationAlreadyAccepted"];
const NOT_PERMITTED: &[&str] = &["OperationNotPermitted"];

/// Lists what other accounts offer to this one.
pub struct Received {
    pub ram: Arc<Ram>,
    pub searches: Arc<Searches>,
}

pub struct Listing {
    pub account: AccountId,
    pub offers: Offers,
}

/// RAM cannot list invitations by sender or name. So the objects that search at one time share one listing.
#[derive(Default)]
pub struct Searches(Mutex<HashMap<AccountRegion, Arc<tokio::sync::Mutex<Option<Search>>>>>);

struct Search {
    began: Instant,
    offers: Arc<Offers>,
}

impl Searches {
    /// From a listing that began after `since`.
    pub async fn offers(
        &self,
        scope: &AccountRegion,
        session: &Session,
        since: Instant,
    ) -> Result<Arc<Offers>, CallError> {
        let slot = Arc::clone(self.0.lock().entry(scope.clone()).or_default());
        let mut latest = slot.lock().await;
        let search = match latest.take().filter(|search| search.began >= since) {
            Some(search) => search,
            None => Search { began: Instant::now(), offers: Arc::new(all_offers(session).await?) },
        };
        Ok(Arc::clone(&latest.insert(search).offers))
    }

    fn forget(&self, scope: &AccountRegion) {
        self.0.lock().remove(scope);
    }
}

impl Lister for Received {
    type Scope = AccountRegion;
    type Listing = Listing;
    const NAME: &str = "received";

    fn forget(&self, scope: &AccountRegion, _: &[&AccountRegion]) {
        self.ram.forget(scope);
        self.searches.forget(scope);
    }

    async fn list(&self, scope: &AccountRegion) -> Result<Listing, Problem> {
        self.searches.forget(scope);
        let session = self.ram.session(scope).await?;
        Ok(Listing { offers: offers(&session, None, true).await?, account: session.account })
    }

    async fn has_changed(&self, scope: &AccountRegion, listing: &Listing) -> Result<bool, Problem> {
        let invited = invitations(&self.ram.session(scope).await?, None).await?;
        let was_listed =
            |arn, now: &Offer| listing.offers.get(arn).is_some_and(|then| then.invitations == now.invitations);
        Ok(!invited.iter().all(|(arn, offer)| was_listed(arn, offer)))
    }
}

impl Listing {
    pub fn lookup(&self, arn: RamArn) -> Observed {
        let offer = self.offers.get(arn.as_str()).cloned().unwrap_or_default();
        Observed { arn, account: self.account.clone(), offer }
    }
}

/// How much of the share's content a reconcile has a use for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    None,
    WhenVisible,
    AlsoWhenPending,
}

pub async fn observe(session: &Session, arn: RamArn, content: Content) -> Result<Observed, Problem> {
    let mut offer = Offer::default();
    if arn.owner != session.account {
        offer = offers(session, Some(arn.as_str()), content != Content::None)
            .await?
            .remove(arn.as_str())
            .unwrap_or_default();
    }
    if content == Content::AlsoWhenPending
        && !offer.is_visible()
        && let Some(pending) = offer.invitations.iter().find(|invitation| invitation.state == PENDING)
    {
        let request = session.client.list_pending_invitation_resources().resource_share_invitation_arn(&pending.arn);
        let resources = list_all!(session, "ListPendingInvitationResources", request, resources)?;
        offer.resources = sorted(resources.into_iter().filter_map(|resource| resource.arn).collect());
    }
    Ok(Observed { arn, account: session.account.clone(), offer })
}

pub async fn all_offers(session: &Session) -> Result<Offers, CallError> {
    offers(session, None, false).await
}

/// One share's offer, or every share's. The resync and a reconcile read alike, so they can't disagree.
async fn offers(session: &Session, arn: Option<&str>, with_resources: bool) -> Result<Offers, CallError> {
    let mut offers = invitations(session, arn).await?;
    for share in session.shares(ResourceOwner::OtherAccounts, arn).await? {
        let state = require!(session, "GetResourceShares", share.status)?.as_str().to_owned();
        offers.entry(require!(session, "GetResourceShares", share.resource_share_arn)?).or_default().share =
            Some(Share { name: share.name, state });
    }
    if with_resources && offers.values().any(Offer::is_visible) {
        let request = session.client.list_resources().resource_owner(ResourceOwner::OtherAccounts);
        let request = request.set_resource_share_arns(only(arn));
        for resource in list_all!(session, "ListResources", request, resources)? {
            let share = resource.resource_share_arn().or(arn);
            let offer = offers.get_mut(session.calls.require("ListResources", "resourceShareArn", share)?);
            if let Some(offer) = offer.filter(|offer| offer.is_visible()) {
                offer.resources.extend(resource.arn);
            }
        }
        for offer in offers.values_mut() {
            offer.resources = sorted(std::mem::take(&mut offer.resources));
        }
    }
    Ok(offers)
}

async fn invitations(session: &Session, arn: Option<&str>) -> Result<Offers, CallError> {
    const OPERATION: &str = "GetResourceShareInvitations";
    let request = session.client.get_resource_share_invitations().set_resource_share_arns(only(arn));
    let listed = list_all!(session, OPERATION, request, resource_share_invitations);
    let mut listed = if arn.is_some() { unknown_as_empty(listed) } else { listed }?;
    listed.sort_by_key(|one| {
        std::cmp::Reverse((timestamp(one.invitation_timestamp), one.resource_share_invitation_arn.clone()))
    });

    let mut offers = Offers::new();
    for invitation in listed {
        offers.entry(require!(session, OPERATION, invitation.resource_share_arn)?).or_default().invitations.push(
            Invitation {
                arn: require!(session, OPERATION, invitation.resource_share_invitation_arn)?,
                state: require!(session, OPERATION, invitation.status)?.as_str().to_owned(),
                sent: timestamp(invitation.invitation_timestamp),
                share_name: invitation.resource_share_name,
                addressee: invitation.receiver_arn,
            },
        );
    }
    Ok(offers)
}

fn sorted(mut arns: Vec<String>) -> Vec<String> {
    arns.sort_unstable();
    arns.dedup();
    arns
}

pub async fn apply(session: &Session, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
    let Session { client, calls, .. } = session;
    match step {
        Step::Accept { invitation, is_spare, .. } => {
            let request = client.accept_resource_share_invitation().resource_share_invitation_arn(&invitation.arn);
            let sent = calls.write(step.operation(), request.client_token(fresh_token()).send()).await;
            after_accepting(sent.map(drop), invitation, *is_spare, effects)
        }
        Step::ConfigMap(_) => Ok(()),
        Step::Reject { invitation } => {
            let request = client.reject_resource_share_invitation().resource_share_invitation_arn(invitation);
            match calls.write(step.operation(), request.client_token(fresh_token()).send()).await {
                Err(error) if error.is(ALREADY_ACCEPTED) => Err(read_again(&error)),
                // An invitation for another role is not ours to reject, and gives us no access.
                Err(error) if !error.is(SETTLED_OTHERWISE) && !error.is(NOT_PERMITTED) => Err(error.into()),
                _ => Ok(()),
            }
        }
        Step::Leave { share, account } => {
            let request =
                client.disassociate_resource_share().resource_share_arn(share.as_str()).principals(account.as_str());
            match calls.write(step.operation(), request.client_token(fresh_token()).send()).await {
                Err(error) if error.is(NOT_PERMITTED) => {
                    let message = format!(
                        "access remains until account {} removes {account} from the share: {error}",
                        share.owner
                    );
                    effects.events.push(Event::warning("LeaveRefused", message));
                    Ok(())
                }
                Err(error) if !error.is(&["UnknownResource"]) => Err(error.into()),
                _ => Ok(()),
            }
        }
    }
}

fn after_accepting(
    sent: Result<(), CallError>,
    invitation: &Invitation,
    is_spare: bool,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    let error = match sent {
        Err(error) if !error.is(ALREADY_ACCEPTED) => error,
        _ => {
            effects.record.answers.insert(invitation.arn.clone(), Answer::Accepted);
            return Ok(());
        }
    };
    // Left in the record, the request would claim as ours an acceptance that somebody makes later.
    effects.undo_if_refused(&error);
    match &invitation.addressee {
        // A denial may only be a gap in our own policy, so the last way in is not given up for one.
        Some(addressee) if error.is(NOT_PERMITTED) || (error.is_denied() && is_spare) => {
            effects.record.answers.insert(invitation.arn.clone(), Answer::Refused);
            effects
                .events
                .push(Event::warning("InvitationRefused", format!("skipping the invitation for {addressee}: {error}")));
            Ok(())
        }
        _ if error.is(SETTLED_OTHERWISE) => Err(read_again(&error)),
        _ => Err(classify(error)),
    }
}

fn read_again(error: &CallError) -> Problem {
    Problem::waiting("InvitationChanged", format!("{error}; reading it again"))
}
