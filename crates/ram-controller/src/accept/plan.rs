//! The receiver's state table and deletion table. In both, the first row that matches wins.

use std::time::Duration;

use hawser_core::{Event, Outcome, Problem, Ready, Report, text};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    desired::Desired,
    model::{ACCEPTED, EXPIRED, Invitation, Observed, PENDING, REJECTED, Record, Step},
    siblings::Sibling,
};
use crate::arn::RamArn;

type Plan = hawser_core::Plan<Step, Record>;

/// How long after acceptance a share may stay invisible before that counts as a revocation.
pub const PROPAGATION_WINDOW: SignedDuration = SignedDuration::from_mins(5);
const PROPAGATION_POLL: Duration = Duration::from_secs(5);

/// Everything that both tables look at.
pub struct PlanInput<'a> {
    observed: &'a Observed,
    invitations: Vec<Invitation>,
    /// With this observation taken in.
    record: Record,
    /// The status tells of an accepted invitation, which AWS may have purged since.
    reported_accepted: bool,
    now: Timestamp,
}

impl<'a> PlanInput<'a> {
    pub fn new(observed: &'a Observed, record: &Record, reported_accepted: bool, now: Timestamp) -> Self {
        let offer = &observed.offer;
        let mut record = record.clone();
        record
            .answers
            .retain(|arn, _| offer.invitations.iter().any(|listed| listed.arn == *arn && listed.state == PENDING));
        let invitations = offer.invitations_after(&record);

        if offer.is_visible() {
            record.first_visible_at.get_or_insert(now);
        } else if record.first_visible_at.or(record.accept_requested_at).is_none()
            && invitations.first().is_some_and(|newest| newest.state == ACCEPTED)
        {
            record.acceptance_seen_at.get_or_insert(now);
        }
        Self { observed, invitations, record, reported_accepted, now }
    }

    pub fn plan(mut self, desired: &Desired) -> Plan {
        let Observed { arn, account, offer } = self.observed;
        if arn.owner == *account {
            let fix = "put it in a namespace that is served with the receiving account's credentials";
            let message =
                format!("the controller acts as account {account}, which owns this share and cannot accept it; {fix}");
            return Plan::new(self.record, Err(Problem::terminal("OwnShare", message)));
        }
        if (desired.adopts || desired.inherits_in.contains(account)) && offer.is_visible() && !self.record.must_leave()
        {
            (self.record.adopted, self.record.account) = (true, Some(account.clone()));
        }

        let has_other_way_in = offer.is_visible() || self.pending().any(|invitation| invitation.addressee.is_none());
        let accept = |invitation: &Invitation| Step::Accept {
            invitation: invitation.clone(),
            account: account.clone(),
            is_spare: has_other_way_in && invitation.addressee.is_some(),
        };
        let steps: Vec<Step> = self.pending().map(accept).collect();
        let (steps, outcome) = match (steps.is_empty(), desired.is_read_only) {
            (true, _) => (steps, self.without_pending_invitation()),
            (false, true) => {
                let message = "an invitation is pending, but the object is read-only; accept it by hand, or remove the annotation";
                (Vec::new(), Err(Problem::blocked("InvitationPending", message)))
            }
            (false, false) => {
                (steps, Err(Problem::waiting("Accepting", format!("accepting the invitation from {}", arn.owner))))
            }
        };
        Plan { steps, resync_soon: outcome.is_err(), ..Plan::new(self.record, outcome) }
    }

    fn without_pending_invitation(&self) -> Outcome {
        let Observed { arn, account, offer } = self.observed;
        let owner = &arn.owner;
        let was_accepted = self.has(ACCEPTED) || self.reported_accepted || self.record.accept_requested_at.is_some();
        if offer.is_visible() {
            return Ok(if was_accepted {
                Ready::new("Accepted", format!("account {account} has joined the share from {owner}"))
            } else {
                Ready::new("AlreadyShared", format!("account {account} already has access to the share from {owner}"))
            });
        }
        self.understood()?;
        self.propagated()?;

        let ask = format!("ask account {owner} to invite {account} again");
        let was_in = self.has(ACCEPTED) || self.reported_accepted || self.record.first_visible_at.is_some();
        Err(match self.invitations.first().map(|newest| newest.state.as_str()) {
            Some(REJECTED) => Problem::terminal("InvitationRejected", format!("the invitation was rejected; {ask}")),
            Some(EXPIRED) => Problem::terminal("InvitationExpired", format!("the invitation has expired; {ask}")),
            _ if was_in => Problem::terminal("AccessRevoked", self.loss()),
            _ if !self.record.answers.is_empty() => Problem::blocked(
                "InvitationPending",
                format!(
                    "the only invitations are for other roles or users; ask account {owner} to invite {account} itself"
                ),
            ),
            _ => Problem::terminal(
                "NoInvitation",
                format!(
                    "account {account} has no invitation to this share in {}, and no access to it; \
                     ask account {owner} to add {account} as a principal, and the invitation will be accepted when it arrives",
                    arn.region
                ),
            ),
        })
    }

    /// RAM seldom tells a receiver whether a share was deleted, or only it was removed.
    fn loss(&self) -> String {
        let Observed { arn: RamArn { owner, .. }, account, offer } = self.observed;
        let what = if offer.is_deleted() {
            "has deleted the share".to_owned()
        } else {
            format!("has deleted the share, or removed {account} from it")
        };
        let next = if self.record.share.is_some() {
            "Once it shares under the same name again, that is accepted"
        } else {
            "A new invitation to this ARN is accepted. A share that is made again has another ARN; to follow it, create an accepter with spec.from, and delete this one"
        };
        format!("access is lost: account {owner} {what}. {next}")
    }

    /// The deletion policy and read-only objects never get here: the core retains them.
    pub fn plan_deletion(self, others: &[Sibling]) -> Plan {
        let Observed { arn, account, offer } = self.observed;
        let must_leave = self.record.must_leave();
        let done = |message: &str| Ok(Ready::new("Released", message));
        if let Err(problem) = self.understood() {
            return Plan::new(self.record, Err(problem));
        }

        let may_be_here = |sibling: &Sibling| sibling.account.as_ref().is_none_or(|theirs| theirs == account);
        let live: Vec<&Sibling> = others.iter().filter(|sibling| sibling.is_live && may_be_here(sibling)).collect();
        if let Some(heir) = live.first() {
            let has_duty_to_pass_on = must_leave && (offer.is_visible() || self.propagated().is_err());
            let outcome = if has_duty_to_pass_on && !live.iter().any(|sibling| sibling.must_leave) {
                let message = format!("waiting for {} to take over the share; see its status", heir.object);
                Err(Problem::waiting("HandingOver", message))
            } else {
                done(&format!("the account stays in the share for {}", heir.object))
            };
            return Plan::new(self.record, outcome);
        }

        let reject = |invitation: &Invitation| Step::Reject { invitation: invitation.arn.clone() };
        let mut steps: Vec<Step> = self.pending().map(reject).collect();
        let mut events = Vec::new();
        if offer.is_visible() && must_leave {
            steps.push(Step::Leave { share: arn.clone(), account: account.clone() });
        } else if offer.is_visible() {
            let message =
                format!("account {account} stays in the share, because this object neither accepted nor adopted it");
            events.push(Event::normal("AccessKept", message));
        }
        let outcome = self.propagated().and(done("this object gives the account no more access to the share"));
        Plan { steps, report: Report { events, ..Report::default() }, ..Plan::new(self.record, outcome) }
    }

    fn understood(&self) -> Result<(), Problem> {
        self.observed.offer.unknown_state().map_or(Ok(()), |state| {
            let fix = "if it lasts, upgrade the controller";
            Err(Problem::retry("CloudError", format!("RAM reports the unknown state {}; {fix}", text::quote(state))))
        })
    }

    /// An error while an accepted share has yet to show.
    fn propagated(&self) -> Result<(), Problem> {
        let accepted_at = self.record.accept_requested_at.or(self.record.acceptance_seen_at);
        let is_recent = accepted_at.is_some_and(|at| self.now.duration_since(at) < PROPAGATION_WINDOW);
        if self.has(ACCEPTED)
            && is_recent
            && self.record.first_visible_at.is_none()
            && !self.observed.offer.is_deleted()
        {
            let message = "the invitation is accepted; waiting for the share to become visible";
            return Err(Problem::waiting("Propagating", message).poll_within(PROPAGATION_POLL));
        }
        Ok(())
    }

    fn pending(&self) -> impl Iterator<Item = &Invitation> {
        self.invitations.iter().filter(|invitation| invitation.state == PENDING)
    }

    fn has(&self, state: &str) -> bool {
        self.invitations.iter().any(|invitation| invitation.state == state)
    }
}

#[cfg(test)]
mod tests;
