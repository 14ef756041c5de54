//! Decides whether the object has a share, and what to do about it.

mod associations;
mod permissions;
mod update;

use hawser_core::{
    Notice, Problem, Ready,
    tags::{self, Owner, Ownership},
    text,
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
pub use permissions::types_to_reset;

use super::{
    desired::Desired,
    model::{Creation, Found, Observed, Record, Share},
    step::{NewShare, Step},
};
use crate::arn::ShareArn;

type Plan = hawser_core::Plan<Step, Record>;

/// How long a share that RAM says it made, but that we never saw, may stay unlisted. A deleted
/// share stays listed for hours, so such an absence is almost surely lag.
const UNSEEN_WINDOW: SignedDuration = SignedDuration::from_mins(5);

/// Everything that the planner looks at, beside the desired share.
pub struct Situation<'a> {
    pub observed: &'a Observed,
    pub record: &'a Record,
    /// The ARN in status. Users can edit annotations but not status, so only this one is proof.
    pub reported: Option<ShareArn>,
    pub owner: Owner,
    pub was_settled: bool,
    pub now: Timestamp,
    pub visibility_window: SignedDuration,
}

/// What the observation proves.
pub enum Standing<'a> {
    Ours(&'a Share),
    /// The object has no share. It had one, if `is_lost`.
    Absent {
        is_lost: bool,
    },
    /// The share at hand is not ours to change or delete.
    NotOurs(Problem),
    /// Nothing is proven.
    Unsure(Problem),
}

impl<'a> Situation<'a> {
    pub fn standing(&self) -> Standing<'a> {
        match &self.observed.found {
            Found::Several(arns) => {
                let arns = text::some_of(arns, " and ");
                let message =
                    format!("{arns} all have this object's tags; remove the tag {} from all but one", tags::ID);
                Standing::Unsure(Problem::terminal("AmbiguousShare", message))
            }
            Found::Share(share) => match self.disown(share) {
                Some(problem) => Standing::NotOurs(problem),
                None if share.is_deleted() => Standing::Absent { is_lost: true },
                None => Standing::Ours(share),
            },
            Found::Nothing => self.without_share(),
        }
    }

    fn disown(&self, share: &Share) -> Option<Problem> {
        let arn = &share.arn;
        match self.owner.judge(&share.tags) {
            Ownership::Ours => None,
            Ownership::Unmarked if self.record.arn.as_ref() == Some(arn) && self.reported.as_ref() == Some(arn) => None,
            Ownership::Unmarked => Some(not_made_here(arn)),
            Ownership::Foreign { key, value } => {
                let (value, fix) = (text::quote(&value), "if it is this object's, correct the tag or --cluster-name");
                Some(Problem::terminal(
                    "NotOwned",
                    format!("{arn} belongs to another object, by its tag {key}={value}; {fix}"),
                ))
            }
        }
    }

    fn without_share(&self) -> Standing<'a> {
        let Record { arn, create, .. } = self.record;
        if let (None, Some(reported)) = (arn, self.record.known_arn(self.reported.as_ref())) {
            return Standing::NotOurs(not_made_here(reported));
        }
        let was_made = arn.is_some() || create.as_ref().is_some_and(|create| create.is_confirmed);
        let was_seen = arn.is_some() && *arn == self.reported;
        let window =
            if was_made && !was_seen { UNSEEN_WINDOW.max(self.visibility_window) } else { self.visibility_window };
        if create.as_ref().is_none_or(|create| self.now.duration_since(create.requested_at) >= window) {
            return Standing::Absent { is_lost: was_made };
        }
        Standing::Unsure(if was_made {
            Problem::waiting("Creating", "waiting for RAM to list the new share")
        } else {
            let message = format!(
                "the reply to a create was lost; waiting up to {window:#} for the share to show before going on"
            );
            Problem::waiting("CreateUnconfirmed", message)
        })
    }

    pub fn plan(&self, desired: &Desired) -> Plan {
        let plan = permissions::by_type(desired, &self.observed.catalogue).and_then(|_| match self.standing() {
            Standing::Ours(share) => self.plan_for(share, desired),
            Standing::Absent { is_lost } => Ok(self.create(desired, is_lost)),
            Standing::NotOurs(problem) | Standing::Unsure(problem) => Err(problem),
        });
        self.finish(plan.unwrap_or_else(|problem| Plan::new(self.record.clone(), Err(problem))))
    }

    fn plan_for(&self, share: &Share, desired: &Desired) -> Result<Plan, Problem> {
        let (state, words) = (&share.state, share.state_message.as_deref().unwrap_or("RAM gives no reason"));
        match state.as_str() {
            "ACTIVE" => update::plan(self, share, desired),
            "FAILED" => Err(Problem::terminal(
                "ShareFailed",
                format!("the share has failed: {words}; delete the object and create it again"),
            )),
            "PENDING" => Err(Problem::waiting("Creating", "waiting for the share to become active")),
            _ => Err(Problem::waiting("ShareInactive", format!("the share is {state}"))),
        }
    }

    fn create(&self, desired: &Desired, is_replacement: bool) -> Plan {
        let (members, later) = associations::for_new_share(desired);
        let create = Step::Create(Box::new(NewShare {
            account: self.observed.account.clone(),
            region: self.observed.region.clone(),
            name: desired.name.clone(),
            allows_external: desired.allows_external,
            members,
            permissions: desired.permissions.iter().cloned().collect(),
            tags: desired.tags.tags.clone(),
            is_replacement,
        }));
        let outcome = Err(Problem::waiting("Creating", "waiting for the share to become active"));
        Plan { steps: [create].into_iter().chain(later).collect(), ..Plan::new(self.record.clone(), outcome) }
    }

    pub fn plan_deletion(&self) -> Plan {
        let mut plan = Plan::new(self.record.clone(), Ok(Ready::new("Deleted", "the object has no share any more")));
        match self.standing() {
            Standing::Ours(share) => {
                plan.steps.extend((share.state != "DELETING").then(|| Step::Delete(share.arn.clone())));
                plan.outcome = Err(Problem::waiting("Deleting", "waiting for the share to be deleted"));
            }
            Standing::Absent { .. } => {}
            Standing::NotOurs(problem) => {
                plan.notices.push(Notice::warning("NotDeleted", format!("nothing was deleted: {problem}")));
            }
            Standing::Unsure(problem) => plan.outcome = Err(problem),
        }
        self.finish(plan)
    }

    /// Records the share that was found, and heeds its pause tag.
    fn finish(&self, mut plan: Plan) -> Plan {
        if let Standing::Ours(share) = self.standing() {
            plan.record.arn = Some(share.arn.clone());
            plan.is_paused = tags::is_paused(&share.tags);
        }
        plan
    }
}

fn not_made_here(arn: &ShareArn) -> Problem {
    let fix = "adoption is not supported, so leave it to the controller that made it, or recreate the object to get a new share";
    Problem::terminal("NotOwned", format!("nothing shows that {arn} was created for this object; {fix}"))
}

/// What must be on the object before `step` is sent.
pub fn intend(step: &Step, record: &mut Record, now: Timestamp) {
    if let Step::Create(share) = step {
        let (account, region) = (share.account.clone(), share.region.clone());
        *record = Record {
            attempt: record.attempt.wrapping_add(share.is_replacement.into()),
            create: Some(Creation { requested_at: now, account, region, is_confirmed: false }),
            ..Record::default()
        };
    }
}

#[cfg(test)]
mod tests;
