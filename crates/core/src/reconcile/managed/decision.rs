//! Lays the user's controls over a plan: which steps may be sent, and what to report. Pure.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::inputs::Inputs;
use crate::{
    kube::Event,
    problem::{Cause, Problem},
    reconcile::{Amendment, Conclusion, Managed, Options, RejectedStep, Step, needs_any, run::step_digest},
    resource::{
        controls::{self, DeletionPolicy, Drift},
        record::StoredRecord,
        tags,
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
        Some(plan_retention) if is_deleting && controls.deletion == DeletionPolicy::Retain => {
            plan_retention(cx, observed)
        }
        _ => M::plan(cx, inputs.goal(), observed),
    };
    let pause = pause(controls.paused, plan.is_paused);
    let has_drifted = cx.was_settled && !plan.steps.iter().all(Step::is_maintenance);
    let steps = || text::some_of(plan.steps.iter().map(Step::summary), "; ");
    let drift = has_drifted.then(|| {
        Event::warning("Drifted", format!("the cloud was changed from outside; the repair is to {}", steps()))
    });

    let hold = match &pause {
        _ if plan.steps.is_empty() => None,
        Some(pause) => {
            Some(Problem::blocked("Paused", format!("{pause}. Held back: {}", steps())).because(Cause::Paused))
        }
        None if has_drifted && controls.drift == Drift::Report => {
            let message =
                format!("the cloud was changed from outside; annotate {}=repair to {}", controls::DRIFT, steps());
            Some(Problem::blocked("Drifted", message).because(Cause::Drifted))
        }
        None => None,
    };

    let mut stored = inputs.stored.clone();
    stored.record = plan.record;
    if options.detects_drift && !is_deleting && !cx.was_settled {
        // Cleared while an edit is under way, or undoing the edit would be mistaken for drift.
        stored.settled = inputs.digest.clone().filter(|_| plan.steps.is_empty() && plan.outcome.is_ok());
    }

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
