//! Decides whether the object has an accelerator, and what to do about it.
//!
//! `update` orders the work on one that is ours, and `binding` plans a guest's group. Both leave the groups to `traffic`,
//! which asks `resolve` which endpoints may be added and which removed, and `safety` what must wait.

mod address_type;
mod adoption;
mod binding;
mod dns;
mod drains;
mod groups;
mod guests;
mod listeners;
mod losses;
mod resolve;
mod safety;
mod selectors;
mod traffic;
mod update;

pub use binding::{BindingInput, Sibling};
use hawser_core::{
    Cause, Clock, ClusterIdentity, Event, IgnoredFields, Problem, Ready, digest,
    resource::ownership::Ownership,
    tags::{self, TagMatch},
    text,
};
pub use resolve::Resolver;

use crate::{
    api::{ADOPT, GlobalAcceleratorStatus, Kind},
    desired::Desired,
    marks,
    model::{self, Accelerator, Found, Live, Observed, Record},
    ownership::{self, ObjectOwner},
    step::{NewAccelerator, Step},
};

type Plan = hawser_core::Plan<Step, Record>;

/// Everything that the planner looks at, beside the desired accelerator.
#[derive(Clone)]
pub struct PlanInput<'a> {
    pub kind: Kind,
    pub observed: &'a Observed,
    pub record: &'a Record,
    pub known_arn: Option<String>,
    pub reported: Option<&'a GlobalAcceleratorStatus>,
    pub owner: ObjectOwner<'a>,
    pub cluster: &'a ClusterIdentity,
    /// The object was restored a short while ago.
    pub is_restoring: bool,
    /// The real one, which a restore changes.
    pub uid: &'a str,
    /// The value of the annotation that asks for another try.
    pub reconcile_at: Option<&'a str>,
    /// The annotation that lifts the holds on traffic is set.
    pub allows_loss: bool,
    pub ignored: &'a IgnoredFields,
    pub clock: Clock,
}

impl<'a> PlanInput<'a> {
    pub fn ownership(&self) -> Ownership<&'a Live> {
        match &self.observed.found {
            Found::Whole(live) if self.owner.owns(&live.tags) => Ownership::Ours(live),
            Found::Whole(live) => Ownership::NotOurs(self.not_owned(live)),
            Found::Deploying(_) => Ownership::Unknown(deploying()),
            Found::InOtherAccount(problem) => Ownership::Unknown(problem.clone()),
            Found::Several(arns) => {
                let (arns, key) = (text::some_of(arns, " and "), ownership::STACK);
                let message = format!("{arns} all have this object's tags; remove the tag {key} from all but one");
                Ownership::Unknown(Problem::terminal("AmbiguousAccelerator", message))
            }
            Found::Nothing if self.clock.is_pending(self.record.create_sent_at) => {
                let window = self.clock.visibility_window;
                let message = format!("a create was sent; waiting up to {window:#} for its accelerator to be listed");
                Ownership::Unknown(Problem::waiting("CreateUnconfirmed", message))
            }
            Found::Nothing => Ownership::Absent,
        }
    }

    pub fn plan(&self, desired: &Desired) -> Plan {
        let refuse = |why: String| Err(Problem::terminal("AdoptionRefused", format!("annotation {ADOPT}: {why}")));
        let plan = match (self.ownership(), &desired.adopt) {
            (Ownership::Ours(Live { accelerator, .. }), Some(adopt)) if *adopt != accelerator.arn => {
                refuse(format!("this object already has {}; remove the annotation", accelerator.arn))
            }
            (Ownership::Ours(live), _) => self.update(desired, live, live),
            (Ownership::NotOurs(_), _)
                if let Found::Whole(live) = &self.observed.found
                    && self.is_claimed(live) =>
            {
                self.adopt(desired, live)
            }
            (_, Some(adopt))
                if let Found::Whole(live) = &self.observed.found
                    && *adopt == live.accelerator.arn =>
            {
                self.adopt(desired, live)
            }
            (Ownership::Absent, Some(adopt)) => {
                refuse(format!("this account has no {adopt}; correct it, or remove it to get a new accelerator"))
            }
            (Ownership::Absent, None) => self.create(desired),
            (Ownership::NotOurs(problem) | Ownership::Unknown(problem), _) => Err(problem),
        };
        self.finish(plan.unwrap_or_else(|problem| Plan::new(self.record.clone(), Err(problem))))
    }

    /// `tagged` is `live` with this object's tags.
    fn update(&self, desired: &Desired, live: &Live, tagged: &Live) -> Result<Plan, Problem> {
        let Some(amendment) = adoption::fill_in(self, desired, live) else {
            let is_guests = |region: &str| {
                desired.delegations.contains_key(region) || marks::guests(&live.tags).contains_key(region)
            };
            return drains::first(update::plan(self, desired, tagged), self.record, live, |_, region| {
                !is_guests(region)
            });
        };
        let waiting =
            Problem::waiting("Adopting", format!("adopting {}, and filling in the spec from it", live.accelerator.arn));
        Ok(Plan { amendment: Some(amendment), ..Plan::new(self.record.clone(), Err(waiting)) })
    }

    /// Whether it is this object's from a cluster with another name or region, and is being moved here.
    fn is_claimed(&self, live: &Live) -> bool {
        self.cluster.is_claiming && self.owner.is_named_by(&live.tags)
    }

    fn create(&self, desired: &Desired) -> Result<Plan, Problem> {
        let Desired { name, address_type, addresses, .. } = desired.clone();
        let (id, lost, tags) = (&self.owner.identity.id, &self.known_arn, desired.tags.tags.clone());
        let is_enabled = !desired.is_disabled;
        let accelerator = Accelerator { name: name.clone(), address_type, is_enabled, ..Accelerator::default() };
        let mut plan = update::plan(
            &PlanInput { ignored: IgnoredFields::NONE, ..self.clone() },
            desired,
            &Live { accelerator, tags: tags.clone(), ..Live::default() },
        )?;

        // The first token is upstream's. Sent again after a loss, it could return the dead ARN.
        let token = lost.as_ref().map_or_else(|| id.clone(), |lost| digest(&(id, lost)));
        let tags = desired.tags.marked(tags);
        let new =
            NewAccelerator { name, is_enabled, address_type, addresses, tags, token, is_replacement: lost.is_some() };
        plan.steps.insert(0, Step::Create(new));
        Ok(plan)
    }

    fn adopt(&self, desired: &Desired, live: &Live) -> Result<Plan, Problem> {
        if self.has_other_owner(live) && !self.is_claimed(live) {
            return Err(self.not_owned(live));
        }
        let mut tags = desired.tags.diff(&live.tags).set;
        tags.extend(desired.tags.marked(live.tags.clone()).remove_entry(tags::CLUSTER_UID));
        let mut adopted = live.clone();
        adopted.tags.extend(tags.clone());
        let mut plan = self.update(desired, live, &adopted)?;
        plan.steps.insert(0, Step::Adopt { arn: live.accelerator.arn.clone(), tags });
        let outcome = if plan.amendment.is_some() { plan.outcome } else { Err(deploying()) };
        Ok(Plan { outcome, is_paused: tags::is_paused(&live.tags), marked_for: tags::cluster_of(&live.tags), ..plan })
    }

    fn has_other_owner(&self, live: &Live) -> bool {
        matches!(self.owner.tags().judge(&live.tags), TagMatch::Foreign { .. }) && !tags::is_released(&live.tags)
    }

    fn not_owned(&self, live: &Live) -> Problem {
        let arn = &live.accelerator.arn;
        let message = match self.owner.tags().judge(&live.tags) {
            TagMatch::Foreign { key, value } if self.has_other_owner(live) => format!(
                "{arn} has another owner, by its tag {key}={}; delete that object with the deletion policy retain, \
                 or check --cluster-name and --aws-region",
                text::quote(&value)
            ),
            _ => format!("{arn} lacks this object's tags; to take it up, annotate {ADOPT} with that ARN"),
        };
        Problem::terminal("NotOwned", message)
    }

    pub fn plan_deletion(&self) -> Plan {
        self.plan_end(|live, plan| tear_down(live, dns::withdrawal(self.observed), plan))
    }

    pub fn plan_retention(&self) -> Plan {
        self.plan_end(|live, plan| {
            plan.steps.extend((!tags::is_released(&live.tags)).then_some(Step::Release));
            plan.outcome = Ok(Ready::new("Retained", format!("{} is kept, and released", live.accelerator.arn)));
        })
    }

    fn plan_end(&self, end: impl FnOnce(&Live, &mut Plan)) -> Plan {
        let is_deploying = matches!(self.observed.found, Found::Deploying(_));
        let ownership = if is_deploying { Ownership::Unknown(disabling()) } else { self.ownership() };
        let dangling = dns::withdrawal(self.observed).filter(|_| matches!(ownership, Ownership::Absent));
        let mut plan = Plan::deletion(self.record.clone(), ownership, end);
        plan.steps.extend(dangling);
        self.finish(plan)
    }

    /// Records the accelerator that was found and heeds its pause tag, or tells of its loss.
    fn finish(&self, mut plan: Plan) -> Plan {
        match self.ownership() {
            Ownership::Ours(live) => {
                (plan.record.arn, plan.record.create_sent_at) = (Some(live.accelerator.arn.clone()), None);
                (plan.is_paused, plan.marked_for) = (tags::is_paused(&live.tags), tags::cluster_of(&live.tags));
            }
            Ownership::Absent if plan.outcome.is_err() => {
                plan.record.arn.clone_from(&self.known_arn);
                plan.report.events.extend(self.loss());
            }
            _ => {}
        }
        plan
    }

    fn loss(&self) -> Option<Event> {
        let GlobalAcceleratorStatus { accelerator_arn, ip_sets, .. } = self.reported?;
        let (arn, addresses) = (accelerator_arn.as_ref()?, text::join(model::addresses(ip_sets), ", "));
        let message =
            format!("{arn} was deleted from outside, with its addresses {addresses}; update DNS and firewalls");
        Some(Event::warning("AddressesLost", message))
    }
}

/// AWS deletes an accelerator only once it is disabled, empty and deployed. Any write restarts
/// that wait, so all the others go out together.
fn tear_down(live @ Live { accelerator, listeners, .. }: &Live, dns: Option<Step>, plan: &mut Plan) {
    plan.steps.extend(dns.into_iter().chain(guests::undelegations(live, |_| true)));
    plan.steps.extend(accelerator.is_enabled.then_some(Step::Disable));
    plan.steps.extend(listeners.iter().flat_map(listeners::delete));
    losses::mark(plan, listeners, &[]);
    let delete = Step::Delete { addresses: model::addresses(&accelerator.ip_sets).cloned().collect() };
    if let Some(problem) = guests::against_deletion(live) {
        // A guest keeps its group for as long as the listener has another that does not serve.
        let is_idle = |step: &Step| guests::deletes_idle_group(live, step);
        (plan.steps, plan.deferred) = std::mem::take(&mut plan.steps).into_iter().chain([delete]).partition(is_idle);
        (plan.outcome, plan.resync_soon) = (Err(problem), true);
    } else if plan.steps.is_empty() && accelerator.is_deployed {
        plan.steps.push(delete);
    } else {
        plan.deferred.push(delete);
        plan.outcome = Err(disabling());
    }
}

pub fn deploying() -> Problem {
    Problem::waiting("Deploying", "AWS is deploying the accelerator, which takes a minute or two")
}

pub fn disabling() -> Problem {
    Problem::waiting("Disabling", "waiting for the accelerator to be disabled, so that it can be deleted")
        .because(Cause::Deleting)
}

#[cfg(test)]
mod tests;
