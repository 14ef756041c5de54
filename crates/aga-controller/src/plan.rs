//! Decides whether the object has an accelerator, and what to do about it.
//!
//! `update` orders the work on one that is ours, `listeners` and `groups` plan its parts, and
//! `resolve` says which endpoints may be added and which removed.

mod address_type;
mod groups;
mod listeners;
mod resolve;
mod update;

use hawser_core::{
    Notice, Problem, Ready, digest,
    tags::{self, Ownership},
    text,
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
pub use resolve::Resolver;

use crate::{
    api::{ADOPT, GlobalAcceleratorStatus},
    desired::Desired,
    model::{self, Accelerator, Found, Live, Observed, Record},
    ownership::{self, Claim},
    step::{NewAccelerator, Step},
};

type Plan = hawser_core::Plan<Step, Record>;

pub const DEPLOYING: &str = "Deploying";
pub const DISABLING: &str = "Disabling";
pub const ENDPOINT_UNRESOLVED: &str = "EndpointUnresolved";

/// Everything that the planner looks at, beside the desired accelerator.
pub struct Situation<'a> {
    pub observed: &'a Observed,
    pub record: &'a Record,
    pub known_arn: Option<String>,
    pub reported: Option<&'a GlobalAcceleratorStatus>,
    pub claim: Claim<'a>,
    /// The real one, which a restore changes.
    pub uid: &'a str,
    /// The value of the annotation that asks for another try.
    pub nudge: Option<&'a str>,
    pub now: Timestamp,
    pub visibility_window: SignedDuration,
}

/// What the observation proves.
pub enum Standing<'a> {
    Ours(&'a Live),
    /// Ours at the last pass, and AWS is still working.
    Deploying(&'a Accelerator),
    NotOurs(&'a Live),
    Absent,
    Unsure(Problem),
}

impl<'a> Situation<'a> {
    pub fn standing(&self) -> Standing<'a> {
        let window = self.visibility_window;
        match &self.observed.found {
            Found::Whole(live) if self.claim.owns(&live.tags) => Standing::Ours(live),
            Found::Whole(live) => Standing::NotOurs(live),
            Found::Deploying(accelerator) => Standing::Deploying(accelerator),
            Found::Several(arns) => {
                let (arns, key) = (text::some_of(arns, " and "), ownership::STACK);
                let message = format!("{arns} all have this object's tags; remove the tag {key} from all but one");
                Standing::Unsure(Problem::terminal("AmbiguousAccelerator", message))
            }
            Found::Nothing if self.record.create_sent_at.is_some_and(|at| self.now.duration_since(at) < window) => {
                let message = format!("a create was sent; waiting up to {window:#} for its accelerator to show");
                Standing::Unsure(Problem::waiting("CreateUnconfirmed", message))
            }
            Found::Nothing => Standing::Absent,
        }
    }

    pub fn plan(&self, desired: &Desired) -> Plan {
        let refuse = |why: String| Err(Problem::terminal("AdoptionRefused", format!("annotation {ADOPT}: {why}")));
        let plan = match (self.standing(), &desired.adopt) {
            (Standing::Ours(Live { accelerator, .. }), Some(adopt)) if *adopt != accelerator.arn => {
                refuse(format!("this object already has {}; remove the annotation", accelerator.arn))
            }
            (Standing::Ours(live), _) => update::plan(self, desired, live),
            (Standing::NotOurs(live), Some(adopt)) if *adopt == live.accelerator.arn => self.adopt(desired, live),
            (Standing::NotOurs(live), _) => Err(self.not_owned(live)),
            (Standing::Absent, Some(adopt)) => {
                refuse(format!("this account has no {adopt}; correct it, or remove it to get a new accelerator"))
            }
            (Standing::Absent, None) => self.create(desired),
            (Standing::Deploying(_), _) => Err(deploying()),
            (Standing::Unsure(problem), _) => Err(problem),
        };
        self.finish(plan.unwrap_or_else(|problem| Plan::new(self.record.clone(), Err(problem))))
    }

    fn create(&self, desired: &Desired) -> Result<Plan, Problem> {
        let Desired { name, address_type, addresses, .. } = desired.clone();
        let (id, lost, tags) = (&self.claim.identity.id, &self.known_arn, desired.tags.tags.clone());
        let accelerator = Accelerator { name: name.clone(), address_type, is_enabled: true, ..Accelerator::default() };
        let mut plan = update::plan(self, desired, &Live { accelerator, tags: tags.clone(), ..Live::default() })?;

        // The first token is upstream's. Sent again after a loss, it could return the dead ARN.
        let token = lost.as_ref().map_or_else(|| id.clone(), |lost| digest(&(id, lost)));
        let new = NewAccelerator { name, address_type, addresses, tags, token, is_replacement: lost.is_some() };
        plan.steps.insert(0, Step::Create(new));
        Ok(plan)
    }

    fn adopt(&self, desired: &Desired, live: &Live) -> Result<Plan, Problem> {
        if self.has_other_owner(live) {
            return Err(self.not_owned(live));
        }
        let tags = desired.tags.diff(&live.tags).set;
        let mut adopted = live.clone();
        adopted.tags.extend(tags.clone());
        let mut plan = update::plan(self, desired, &adopted)?;
        plan.steps.insert(0, Step::Adopt { arn: live.accelerator.arn.clone(), tags });
        Ok(Plan { outcome: Err(deploying()), is_paused: tags::is_paused(&live.tags), ..plan })
    }

    fn has_other_owner(&self, live: &Live) -> bool {
        matches!(self.claim.judge(&live.tags), Ownership::Foreign { .. }) && !ownership::is_released(&live.tags)
    }

    fn not_owned(&self, live: &Live) -> Problem {
        let arn = &live.accelerator.arn;
        let message = match self.claim.judge(&live.tags) {
            Ownership::Foreign { key, value } if self.has_other_owner(live) => format!(
                "{arn} has another owner, by its tag {key}={}; delete that object with the deletion policy retain, \
                 or check --cluster-name and --aws-region",
                text::quote(&value)
            ),
            _ => format!("{arn} lacks this object's tags; to take it up, annotate {ADOPT} with that ARN"),
        };
        Problem::terminal("NotOwned", message)
    }

    pub fn plan_deletion(&self, is_retained: bool) -> Plan {
        let mut plan = Plan::new(self.record.clone(), Ok(Ready::new("Deleted", "the object has no accelerator now")));
        match self.standing() {
            Standing::Ours(live) if is_retained => {
                plan.steps.extend((!ownership::is_released(&live.tags)).then_some(Step::Release));
                plan.outcome = Ok(Ready::new("Retained", format!("{} is kept, and released", live.accelerator.arn)));
            }
            Standing::Ours(live) => tear_down(live, &mut plan),
            Standing::Deploying(_) => plan.outcome = Err(disabling()),
            Standing::Absent => {}
            Standing::NotOurs(live) => {
                plan.notices.push(Notice::warning("NotDeleted", format!("left alone: {}", self.not_owned(live))));
            }
            Standing::Unsure(_) if is_retained && matches!(self.observed.found, Found::Several(_)) => {}
            Standing::Unsure(problem) => plan.outcome = Err(problem),
        }
        self.finish(plan)
    }

    /// Records the accelerator that was found and heeds its pause tag, or tells of its loss.
    fn finish(&self, mut plan: Plan) -> Plan {
        match self.standing() {
            Standing::Ours(live) => {
                (plan.record.arn, plan.record.create_sent_at) = (Some(live.accelerator.arn.clone()), None);
                plan.is_paused = tags::is_paused(&live.tags);
            }
            Standing::Absent if plan.outcome.is_err() => {
                plan.record.arn.clone_from(&self.known_arn);
                plan.notices.extend(self.loss());
            }
            _ => {}
        }
        plan
    }

    fn loss(&self) -> Option<Notice> {
        let GlobalAcceleratorStatus { accelerator_arn, ip_sets, .. } = self.reported?;
        let (arn, addresses) = (accelerator_arn.as_ref()?, text::join(model::addresses(ip_sets), ", "));
        let message =
            format!("{arn} was deleted from outside, with its addresses {addresses}; update DNS and firewalls");
        Some(Notice::warning("AddressesLost", message))
    }
}

/// AWS deletes an accelerator only once it is disabled, empty and deployed. Any write restarts
/// that wait, so all the others go out together.
fn tear_down(Live { accelerator, listeners, .. }: &Live, plan: &mut Plan) {
    plan.steps.extend(accelerator.is_enabled.then_some(Step::Disable));
    plan.steps.extend(listeners.iter().flat_map(listeners::delete));
    let delete = Step::Delete { addresses: model::addresses(&accelerator.ip_sets).cloned().collect() };
    if plan.steps.is_empty() && accelerator.is_deployed {
        plan.steps.push(delete);
    } else {
        plan.deferred.push(delete);
        plan.outcome = Err(disabling());
    }
}

fn deploying() -> Problem {
    Problem::waiting(DEPLOYING, "AWS is deploying the accelerator, which takes a minute or two")
}

fn disabling() -> Problem {
    Problem::waiting(DISABLING, "waiting for the accelerator to be disabled, so that it can be deleted")
}

#[cfg(test)]
mod tests;
