//! Lays the user's controls over a plan: which steps may be sent, and what to report. Pure.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};
use serde_json::json;

use super::inputs::{Inputs, left_to_other_cluster, retained};
use crate::{
    digest::digest,
    kube::Event,
    problem::{Cause, Next, Outcome, Problem},
    reconcile::{Amendment, Conclusion, Managed, Options, Plan, RejectedStep, Step, needs_any, run::step_digest},
    resource::{
        controls::{self, Drift},
        record::StoredRecord,
        tags::{self, WantedTags},
    },
    text,
};

/// A rejection may come from something that we can't see, such as a tag policy, so the step is tried again now and then.
const REJECTION_LASTS: SignedDuration = SignedDuration::from_hours(10);

pub(super) struct Decision<M: Managed> {
    pub steps: Vec<M::Step>,
    pub deferred: Vec<M::Step>,
    pub stored: StoredRecord<M::Record>,
    pub amendment: Option<Amendment>,
    pub conclusion: Conclusion,
}

pub(super) fn decide<M: Managed>(
    options: &Options<M>,
    inputs: &Inputs<'_, M>,
    observed: &M::Observed,
    rejected: &[RejectedStep],
) -> Decision<M> {
    let (Inputs { cx, controls, .. }, is_deleting) = (inputs, inputs.desired.is_none());
    let mut plan = match options.on_retain {
        Some(plan_retention) if inputs.is_retaining() => plan_retention(cx, observed),
        _ => M::plan(cx, inputs.goal(), observed),
    };
    if let Some(owner) = plan.marked_for.as_ref().filter(|owner| !cx.cluster.may_write(owner)) {
        let outcome = if is_deleting { Ok(left_to_other_cluster()) } else { Err(cx.cluster.refusal(owner)) };
        plan = Plan { marked_for: plan.marked_for, ..Plan::new(cx.record.clone(), outcome) };
    }
    let pause = pause(controls.paused, plan.is_paused);
    let is_stuck = plan.outcome.as_ref().is_err_and(|problem| matches!(problem.next, Next::Blocked | Next::Terminal));
    if inputs.is_retaining() && (is_stuck || pause.is_some() || inputs.hold.is_some()) {
        plan = Plan::new(plan.record, Ok(retained()));
    }
    plan.report.events.extend(plan.amendment.as_ref().and_then(|amendment| amendment.overrides(&json!(cx.object))));
    let stored = stored_after(options, inputs, &mut plan);
    let has_drifted = was_settled(inputs, &plan) && !plan.steps.iter().all(Step::is_maintenance);
    let steps = || text::some_of(plan.steps.iter().map(Step::summary), "; ");
    let drift = has_drifted.then(|| {
        Event::warning("Drifted", format!("the cloud was changed from outside; the repair is to {}", steps()))
    });

    let hold = match &pause {
        _ if plan.steps.is_empty() => None,
        Some(pause) => {
            Some(Problem::blocked("Paused", format!("{pause}. Held back: {}", steps())).because(Cause::Paused))
        }
        None if inputs.hold.is_some() => inputs.hold.clone(),
        None if has_drifted && controls.drift == Drift::Report => {
            let message =
                format!("the cloud was changed from outside; annotate {}=repair to {}", controls::DRIFT, steps());
            Some(Problem::blocked("Drifted", message).because(Cause::Drifted))
        }
        None => None,
    };

    let (steps, rejection) = without_rejected(plan.steps, if hold.is_some() { &[] } else { rejected }, cx.clock.now);
    let is_held = hold.is_some() || (rejection.is_some() && steps.is_empty());
    if is_held && is_deleting {
        // What they were told still holds for as long as the deletion is held back.
        plan.report.dependents.clear();
    }
    let conclusion = Conclusion::new(hold.or(rejection).map_or(plan.outcome, Err), plan.report);
    let conclusion = Conclusion { is_held, resync_soon: plan.resync_soon, pause, drift, ..conclusion };
    Decision { steps, deferred: plan.deferred, stored, amendment: plan.amendment, conclusion }
}

fn is_transient(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|problem| matches!(problem.next, Next::Waiting | Next::Retry))
}

fn settled_digest<M: Managed>(inputs: &Inputs<'_, M>, plan: &Plan<M::Step, M::Record>) -> Option<String> {
    let desired = inputs.digest.as_ref()?;
    Some(plan.shortfall.as_ref().map_or_else(|| desired.clone(), |shortfall| digest(&(desired, shortfall))))
}

/// Whether the cloud has matched these inputs before, as far as it can.
fn was_settled<M: Managed>(inputs: &Inputs<'_, M>, plan: &Plan<M::Step, M::Record>) -> bool {
    let Inputs { cx, stored, .. } = inputs;
    cx.was_settled
        || (stored.settled.is_some() && stored.settled == settled_digest(inputs, plan) && !cx.cluster.is_claiming)
}

/// The record to store with this plan. It also adds the end of a claim to the plan's amendment.
fn stored_after<M: Managed>(
    options: &Options<M>,
    inputs: &Inputs<'_, M>,
    plan: &mut Plan<M::Step, M::Record>,
) -> StoredRecord<M::Record> {
    let (Inputs { cx, .. }, mut stored) = (inputs, inputs.stored.clone());
    stored.record = plan.record.clone();
    let Some(desired) = &inputs.desired else { return stored };
    let is_settled = plan.steps.is_empty() && plan.outcome.is_ok();
    let is_at_rest = plan.shortfall.is_some() && plan.steps.is_empty() && !is_transient(&plan.outcome);
    stored.is_creating &= !(is_settled || is_at_rest);
    if options.detects_drift && (is_settled || is_at_rest) {
        stored.settled = settled_digest(inputs, plan);
    } else if !was_settled(inputs, plan) {
        // Cleared while an edit is under way, or undoing the edit would be mistaken for drift.
        stored.settled = None;
    }
    // A key that left the spec stays on record until its tag is seen to be gone.
    if is_settled {
        stored.tag_keys.clear();
    }
    stored.tag_keys.extend((options.tags)(desired).into_iter().flat_map(WantedTags::keys));
    if is_settled && cx.object.meta().uid.as_ref() != Some(&cx.identity.id) {
        stored.restored_as = cx.object.uid();
    }

    // A claim lasts until the resource is seen to have our mark, or to need none.
    let is_here =
        plan.marked_for.as_ref().map_or(is_settled || !cx.cluster.is_claiming, |mark| *mark == cx.cluster.uid);
    if is_here && cx.cluster.mark().is_some() {
        stored.cluster = cx.cluster.mark();
        if cx.cluster.is_claiming && cx.object.annotations().contains_key(controls::CLAIM) {
            plan.amendment.get_or_insert_default().annotations.insert(controls::CLAIM.to_owned(), None);
        }
    }
    stored
}

/// The steps without those that were rejected or that depend on one that was, and the first rejection.
fn without_rejected<R, S: Step<R>>(
    steps: Vec<S>,
    rejected: &[RejectedStep],
    now: Timestamp,
) -> (Vec<S>, Option<Problem>) {
    let (mut due, mut stopped, mut problem) = (Vec::new(), Vec::new(), None);
    for step in steps {
        let forbids =
            |old: &&RejectedStep| now.duration_since(old.at) < REJECTION_LASTS && old.digest == step_digest(&step);
        let rejection = rejected.iter().find(forbids).filter(|_| !needs_any(&step, &due));
        if rejection.is_some() || needs_any(&step, &stopped) {
            problem = problem.or(rejection.map(|rejection| rejection.problem.clone()));
            stopped.push(step);
        } else {
            due.push(step);
        }
    }
    (due, problem)
}

pub(super) fn pause(by_annotation: bool, by_tag: bool) -> Option<String> {
    let cause = match (by_annotation, by_tag) {
        (false, false) => return None,
        (true, false) => format!("the annotation {}", controls::PAUSED),
        (false, true) => format!("the cloud tag {}", tags::PAUSED),
        (true, true) => format!("the annotation {} and the cloud tag {}", controls::PAUSED, tags::PAUSED),
    };
    Some(format!("no cloud writes are made, deletion included, until you remove {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reconcile::Dependency;

    /// Needs the earlier steps that start with the same letter.
    struct Named(&'static str);

    impl std::fmt::Display for Named {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(self.0)
        }
    }

    impl Step for Named {
        fn operation(&self) -> &'static str {
            self.0
        }

        fn depends_on(&self, earlier: &Self) -> Dependency {
            Dependency::success_if(self.0.get(..1) == earlier.0.get(..1))
        }
    }

    #[test]
    fn a_rejection_stops_what_depends_on_it_until_it_may_be_cured() {
        let (digest, problem) = (step_digest(&Named("a1")), Problem::terminal("Rejected", "no"));
        let rejected = [RejectedStep { digest, problem, at: Timestamp::UNIX_EPOCH }];
        for (planned, hours, due) in
            [("a1 b1 a2", 0, "b1"), ("b1 a1", 0, "b1"), ("a0 a1", 0, "a0 a1"), ("a1 a2", 10, "a1 a2")]
        {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
            let (steps, problem) = without_rejected(planned.split(' ').map(Named).collect(), &rejected, now);
            assert_eq!((text::join(steps, " ").as_str(), problem.is_some()), (due, due != planned));
        }
    }
}
