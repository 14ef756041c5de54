//! Decides whether the object has a resource, and whether that is its to change.

use hawser_core::{
    Amendment, Clock, ClusterIdentity, IgnoredFields, Key, Plan, Problem, Ready,
    resource::ownership::Ownership,
    tags::{self, Owner, TagMatch, Tags},
    text,
};
use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use super::{Found, ManagementPolicy, Observed, Origin, Record, Resource, Target};
use crate::{
    ack::{ADOPTED, ADOPTION_FIELDS, ADOPTION_POLICY, tags::namespace_of},
    api::ResourceMetadata,
    arn::RamArn,
};

/// How long something that RAM says it made, but that we never saw, may stay unlisted. What is
/// deleted stays listed for hours, so such an absence is almost surely lag.
const UNSEEN_WINDOW: SignedDuration = SignedDuration::from_mins(5);

/// Everything that a planner looks at, beside the spec.
pub struct PlanInput<'a, R: Resource> {
    pub observed: &'a Observed<R>,
    pub record: &'a Record<R::Notes>,
    /// The ARN in status. Users can edit annotations but not status, so only this one is proof.
    pub reported: Option<RamArn>,
    pub owner: Owner,
    pub cluster: &'a ClusterIdentity,
    pub namespace: &'a str,
    pub management: ManagementPolicy,
    /// The other objects that manage what was found.
    pub rivals: &'a [Key],
    /// Anybody could adopt, so a forged record would gain them nothing.
    pub is_adoption_allowed: bool,
    pub was_settled: bool,
    pub ignored: &'a IgnoredFields,
    pub clock: Clock,
}

/// What the status is to describe.
pub enum Shown<'a, R> {
    Resource(&'a R),
    NothingYet(ResourceMetadata),
    AsStored,
}

impl<'a, R: Resource> PlanInput<'a, R> {
    /// A read-only object's resource counts as its own here. It is never planned a step.
    pub fn ownership(&self) -> Ownership<&'a R> {
        let ambiguous = |reason, arns: &[RamArn], rest: String| {
            Ownership::Unknown(Problem::terminal(reason, format!("{} all have {rest}", text::some_of(arns, " and "))))
        };
        let found = match &self.observed.found {
            Found::One(found) => &**found,
            Found::Nothing => return self.without_resource(),
            Found::Several(arns) => {
                let rest =
                    format!("this object's tags; remove the tags {} and {} from all but one", tags::ID, tags::NAME);
                return ambiguous("AmbiguousShare", arns, rest);
            }
            Found::Namesakes(arns) => {
                let rest = format!(r#"that name; choose one by annotating {ADOPTION_FIELDS}={{"arn": "<ARN>"}}"#);
                return ambiguous("AmbiguousName", arns, rest);
            }
        };
        let may_be_replaced =
            self.record.arn.is_some() && self.record.origin == Origin::Made && !self.management.must_exist;
        if found.is_deleted() && !may_be_replaced {
            return self.without_resource();
        }
        if (self.management.adopts || self.management.takes_spec) && !found.is_active() {
            let message = format!("{} is {}; waiting to adopt it", found.arn(), found.state());
            return Ownership::Unknown(Problem::waiting("Adopting", message));
        }
        let refusal = self
            .disown(found)
            .and_then(|problem| if self.management.is_read_only { self.elsewhere(found) } else { Some(problem) });
        match refusal {
            Some(problem) => Ownership::NotOurs(problem),
            None if found.is_deleted() => Ownership::Absent,
            None => Ownership::Ours(found),
        }
    }

    fn disown(&self, found: &R) -> Option<Problem> {
        let (arn, origin) = (found.arn(), self.record.origin);
        let (is_recorded, is_reported) = (self.record.arn.as_ref() == Some(arn), self.reported.as_ref() == Some(arn));
        let (is_proven, is_restored) =
            (is_reported && origin != Origin::Observed, self.reported.is_none() && self.is_adoption_allowed);
        let inherits =
            self.management.adopts || (origin == Origin::Inherited && is_recorded && (is_reported || is_restored));
        let not_owned = |message: String| Some(Problem::terminal("NotOwned", message));
        match self.owner.judge(found.tags()) {
            TagMatch::Ours => None,
            _ if self.is_successor(found) => self.contest(arn),
            TagMatch::Unmarked if is_proven => self.contest(arn),
            _ if inherits && tags::is_released(found.tags()) => self.contest(arn),
            TagMatch::Unmarked if inherits => self.elsewhere(found).or_else(|| self.contest(arn)),
            TagMatch::Unmarked => not_owned(format!(
                "nothing shows that {arn} was created for this object; to manage it anyway, create the object \
                 with the annotation {ADOPTION_POLICY}"
            )),
            // Within a namespace, we would see the other object if it were still there.
            TagMatch::Foreign { .. } if inherits && self.owner.is_neighbour_of(found.tags()) => self.contest(arn),
            TagMatch::Foreign { key, value } => not_owned(format!(
                "{arn} belongs to another object, by its tag {key}={}; if that one is gone, remove the hawser.dev \
                 tags and adopt it, and if it is this one, correct the tag or --cluster-name",
                text::quote(&value)
            )),
        }
    }

    /// Whether the tags are those of an earlier object with this namespace and name, or of this one before it lost its id.
    fn is_successor(&self, found: &R) -> bool {
        let (live, owner) = (found.tags(), &self.owner);
        let is_proven = self.reported.as_ref() == Some(found.arn()) && self.record.origin != Origin::Observed;
        let is_claimed = self.cluster.is_claiming && owner.is_named_by(live);
        owner.succeeds(live, self.cluster)
            || is_claimed
            || (is_proven && owner.is_namesake_of(live) && owner.is_neighbour_of(live))
    }

    /// Why the resource may not even be watched from this namespace, if it may not.
    fn elsewhere(&self, found: &R) -> Option<Problem> {
        let arn = found.arn();
        if self.rivals.iter().any(|rival| rival.namespace.as_deref() != Some(self.namespace)) {
            return self.contest(arn);
        }
        let (key, namespace) = namespace_of(found.tags()).filter(|(_, namespace)| *namespace != self.namespace)?;
        let fix = "have its object there deleted with the deletion policy retain, or change the tag";
        let message = format!("{arn} belongs to another namespace, by its tag {key}={}; {fix}", text::quote(namespace));
        Some(Problem::terminal("NotOwned", message))
    }

    fn is_left_by_ack(&self) -> bool {
        self.record.arn.is_none() && self.record.known_arn(self.reported.as_ref()).is_some()
    }

    fn contest(&self, arn: &RamArn) -> Option<Problem> {
        let fix = "delete the object that should not have it, with the deletion policy retain";
        let message = format!("{arn} is also the {} of {}; {fix}", R::NOUN, text::some_of(self.rivals, " and "));
        (!self.rivals.is_empty()).then(|| Problem::terminal("AlreadyManaged", message))
    }

    fn was_made(&self) -> bool {
        self.record.arn.is_some() || self.record.create.as_ref().is_some_and(|create| create.is_confirmed)
    }

    fn without_resource(&self) -> Ownership<&'a R> {
        let (Record { arn, create, .. }, noun, mut clock) = (self.record, R::NOUN, self.clock);
        if self.was_made() && (arn.is_none() || *arn != self.reported) {
            clock.visibility_window = clock.visibility_window.max(UNSEEN_WINDOW);
        }
        if !clock.is_pending(create.as_ref().map(|create| create.requested_at)) {
            return Ownership::Absent;
        }
        Ownership::Unknown(if self.was_made() {
            Problem::waiting("Creating", format!("waiting for RAM to list the new {noun}"))
        } else {
            let wait = format!("waiting up to {:#} for the {noun} to be listed", clock.visibility_window);
            Problem::waiting("CreateUnconfirmed", format!("the reply to a create was lost; {wait}"))
        })
    }

    /// Why an object that has no resource may not make one, if it may not.
    fn missing(&self) -> Option<Problem> {
        let (Observed { account, region, .. }, target, noun) =
            (self.observed, self.management.target.as_ref(), R::NOUN);
        let is_elsewhere = target.and_then(Target::arn).is_some_and(|arn| arn.owner != *account);
        if !(self.management.must_exist || is_elsewhere || self.record.origin != Origin::Made || self.is_left_by_ack())
        {
            return None;
        }
        let message = match (self.record.known_arn(self.reported.as_ref()), target) {
            (Some(arn), _) => format!(
                "{arn} is gone, and what was not made here is not made again; create the object anew, to get \
                 a new {noun} or to adopt another"
            ),
            (None, Some(target)) => {
                format!(
                    "account {account} owns no {noun} {target} in {region}; correct the annotation {ADOPTION_FIELDS}"
                )
            }
            (None, None) => format!("the object has no {noun}; to have one made, remove the annotation {ADOPTED}"),
        };
        Some(Problem::terminal("NotFound", message))
    }

    /// Plans by who owns the resource. `spec_of` is the merge patch that makes a spec say what is there.
    pub fn plan_by<S>(
        &self,
        create: impl FnOnce(bool) -> Vec<S>,
        update: impl FnOnce(&R) -> Result<Plan<S, Record<R::Notes>>, Problem>,
        spec_of: impl FnOnce(&R) -> Value,
    ) -> Plan<S, Record<R::Notes>> {
        let (ownership, noun) = (self.ownership(), R::NOUN);
        let only = |outcome| Plan::new(self.record.clone(), outcome);
        let mut plan = match &ownership {
            Ownership::Ours(found) if self.management.is_read_only => {
                only(Ok(Ready::new("Observed", format!("the {noun} is {}; the object is read-only", found.state()))))
            }
            Ownership::Ours(found) => update(found).unwrap_or_else(|problem| only(Err(problem))),
            Ownership::Absent if let Some(problem) = self.missing() => only(Err(problem)),
            Ownership::Absent => {
                only(Err(Problem::waiting("Creating", format!("waiting for the {noun} to become active"))))
                    .with_steps(create(self.was_made()))
            }
            Ownership::NotOurs(problem) | Ownership::Unknown(problem) => only(Err(problem.clone())),
        };
        if let Ownership::Ours(found) = ownership {
            let ManagementPolicy { adopts, takes_spec, is_read_only, .. } = self.management;
            let is_adopted = adopts || (takes_spec && !is_read_only);
            let annotations = is_adopted.then(|| (ADOPTED.to_owned(), Some("true".to_owned()))).into_iter().collect();
            let spec = takes_spec.then(|| spec_of(found));
            plan.amendment = (adopts || takes_spec).then_some(Amendment { annotations, spec, id: None });
            if is_adopted && takes_spec {
                let message = format!("adopting {}, and filling in the spec from it", found.arn());
                plan.outcome = Err(Problem::waiting("Adopting", message));
            }
        }
        self.finish(plan)
    }

    /// `delete` gives the steps for a resource that is ours, and why the object is not gone yet.
    pub fn plan_deletion_by<S>(&self, delete: impl FnOnce(&R) -> (Option<S>, Problem)) -> Plan<S, Record<R::Notes>> {
        self.finish(Plan::deletion(self.record.clone(), self.ownership(), |found, plan| {
            let (step, problem) = delete(found);
            (plan.steps, plan.outcome) = (step.into_iter().collect(), Err(problem));
        }))
    }

    /// Tags the resource as released. `tag` makes the step.
    pub fn plan_retention<S>(&self, tag: fn(Tags) -> S) -> Plan<S, Record<R::Notes>> {
        self.finish(Plan::deletion(self.record.clone(), self.ownership(), |found, plan| {
            plan.steps.extend(self.owner.release(found.tags(), self.cluster).filter(|_| found.is_active()).map(tag));
            plan.outcome = Ok(Ready::new("Retained", format!("{} is kept, and released", found.arn())));
        }))
    }

    /// Records what was found, and heeds its pause tag.
    fn finish<S>(&self, mut plan: Plan<S, Record<R::Notes>>) -> Plan<S, Record<R::Notes>> {
        if let Ownership::Ours(found) = self.ownership() {
            (plan.record.arn, plan.record.origin) = (Some(found.arn().clone()), self.origin(found));
            (plan.is_paused, plan.marked_for) = (tags::is_paused(found.tags()), tags::cluster_of(found.tags()));
        }
        plan
    }

    /// How the object came by `found`, which is ours or watched.
    pub fn origin(&self, found: &R) -> Origin {
        let is_marked = self.owner.judge(found.tags()) == TagMatch::Ours;
        if self.disown(found).is_some() {
            Origin::Observed
        } else if self.record.arn.as_ref() == Some(found.arn()) && !self.management.adopts {
            self.record.origin
        } else if is_marked || (self.is_successor(found) && found.tags().contains_key(tags::ID)) {
            Origin::Made
        } else {
            Origin::Inherited
        }
    }

    /// An ARN gets into status only once it was seen to be the object's, because it is then proof.
    pub fn shown(&self) -> Shown<'a, R> {
        let Observed { account, region, found, .. } = self.observed;
        match (self.ownership(), found) {
            (Ownership::Ours(found), _) => Shown::Resource(found),
            (Ownership::Absent, Found::One(deleted)) if self.missing().is_none() => Shown::Resource(deleted),
            (_, Found::One(found)) if found.is_deleted() && self.reported.as_ref() == Some(found.arn()) => {
                Shown::Resource(found)
            }
            (Ownership::Absent, _) if self.missing().is_none() && !self.was_made() => {
                let (owner_account_id, region) = (account.to_string(), region.to_string());
                Shown::NothingYet(ResourceMetadata { arn: None, owner_account_id, region, partition: None })
            }
            _ => Shown::AsStored,
        }
    }
}
