//! Lays the controls over a planner's plan: which steps may go, and what to report. Pure.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Amendment, Dependent, Reconciler, Step, inputs::Inputs};
use crate::{
    Next, Notice, Outcome, Problem,
    conditions::Condition,
    controls::{self, Drift},
    digest,
    identity::Ledger,
    metrics::Reading,
    tags, text,
};

/// A refusal may rest on something that we can't see, such as a tag policy, so it is put to the
/// test again now and then.
const REFUSAL_STANDS_FOR: SignedDuration = SignedDuration::from_hours(10);

pub(super) const DRIFTED: &str = "Drifted";

pub(super) struct Decision<R: Reconciler> {
    pub steps: Vec<R::Step>,
    pub deferred: Vec<R::Step>,
    /// The steps are not to be sent; the report's outcome says why.
    pub is_held: bool,
    pub ledger: Ledger<R::Record>,
    pub amendment: Option<Amendment>,
    pub report: Report,
}

/// What the exit tells the world.
#[derive(Clone, Debug)]
pub(super) struct Report {
    pub outcome: Outcome,
    /// The kind's own status fields. Without an observation, the stored ones stand.
    pub fields: Option<Value>,
    pub advisory: Option<Notice>,
    /// Why the object is paused, if it is.
    pub pause: Option<String>,
    pub notices: Vec<Notice>,
    pub expects_news: bool,
    pub dependents: Vec<Dependent>,
    pub readings: Vec<Reading>,
    pub conditions: Vec<Condition>,
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(outcome: Outcome) -> Self {
        let (fields, advisory, pause, notices, expects_news, dependents, readings, conditions, notes) =
            Default::default();
        Self { outcome, fields, advisory, pause, notices, expects_news, dependents, readings, conditions, notes }
    }

    /// An object that waits for something to appear may be stalled, but nothing has gone wrong.
    pub fn is_error(&self) -> bool {
        self.outcome.as_ref().is_err_and(|problem| match problem.next {
            Next::Retry => true,
            Next::Terminal => !self.expects_news,
            Next::Waiting | Next::Blocked => false,
        })
    }
}

/// A step that the cloud called invalid. It is not sent again, unless after a step that may cure it.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    step: String,
    problem: Problem,
    at: Timestamp,
}

impl Refusal {
    pub fn new(step: &impl Step, problem: Problem, at: Timestamp) -> Self {
        Self { step: step_digest(step), problem, at }
    }

    pub fn is_of(&self, step: &impl Step) -> bool {
        self.step == step_digest(step)
    }
}

/// The steps without those that were refused or that these hold back, and the first refusal.
fn without_refused<S: Step>(steps: Vec<S>, refusals: &[Refusal], now: Timestamp) -> (Vec<S>, Option<Problem>) {
    let (mut due, mut stopped, mut problem) = (Vec::new(), Vec::new(), None);
    for step in steps {
        let rests_on = |earlier: &[S]| earlier.iter().any(|earlier| earlier.holds_back(&step));
        let forbids = |refusal: &&Refusal| now.duration_since(refusal.at) < REFUSAL_STANDS_FOR && refusal.is_of(&step);
        let refusal = refusals.iter().find(forbids).filter(|_| !rests_on(&due));
        if refusal.is_some() || rests_on(&stopped) {
            problem = problem.or(refusal.map(|refusal| refusal.problem.clone()));
            stopped.push(step);
        } else {
            due.push(step);
        }
    }
    (due, problem)
}

fn step_digest(step: &impl Step) -> String {
    digest(&(step.to_string(), step.details()))
}

pub(super) fn decide<R: Reconciler>(
    reconciler: &R,
    inputs: &Inputs<'_, R>,
    observed: &R::Observed,
    refusals: &[Refusal],
) -> Decision<R> {
    let Inputs { subject, controls, .. } = inputs;
    let mut plan = match &inputs.desired {
        Some(desired) => reconciler.plan(subject, desired, observed),
        None => reconciler.plan_deletion(subject, observed),
    };
    let pause = pause(controls.paused, plan.is_paused);
    let has_drifted = subject.was_settled && !plan.steps.iter().all(Step::is_upkeep);
    let steps = || text::some_of(plan.steps.iter().map(Step::summary), "; ");

    let hold = plan.steps.first().and_then(|_| {
        if let Some(pause) = &pause {
            Some(Problem::blocked("Paused", format!("{pause}. Held back: {}", steps())))
        } else if has_drifted && controls.drift == Drift::Report {
            let message =
                format!("the cloud was changed from outside; annotate {}=repair to {}", controls::DRIFT, steps());
            Some(Problem::blocked(DRIFTED, message))
        } else {
            None
        }
    });
    if has_drifted {
        plan.notices.push(Notice::warning(
            DRIFTED,
            format!("the cloud was changed from outside; the repair is to {}", steps()),
        ));
    }

    let mut ledger = inputs.ledger.clone();
    ledger.record = plan.record;
    if R::CAN_DRIFT && inputs.desired.is_some() && !subject.was_settled {
        // Cleared while an edit is under way, or undoing the edit would be mistaken for drift.
        ledger.settled = inputs.digest.clone().filter(|_| plan.steps.is_empty() && plan.outcome.is_ok());
    }

    let (steps, refusal) = without_refused(plan.steps, if hold.is_some() { &[] } else { refusals }, subject.now);
    let is_held = hold.is_some() || (refusal.is_some() && steps.is_empty());
    if is_held && inputs.desired.is_none() {
        // What they were told still holds for as long as the deletion is held back.
        plan.dependents.clear();
    }
    let report = Report {
        outcome: hold.or(refusal).map_or(plan.outcome, Err),
        fields: Some(json!(reconciler.status(subject, inputs.desired.as_ref(), observed))),
        advisory: plan.advisory,
        pause,
        notices: plan.notices,
        expects_news: plan.expects_news,
        dependents: plan.dependents,
        readings: plan.readings,
        conditions: plan.conditions,
        notes: plan.notes,
    };
    Decision { steps, deferred: plan.deferred, is_held, ledger, amendment: plan.amendment, report }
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

    /// Holds back the steps that start with the same letter.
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

        fn holds_back(&self, later: &Self) -> bool {
            self.0.get(..1) == later.0.get(..1)
        }
    }

    #[test]
    fn a_refusal_stops_what_rests_on_it_until_it_may_be_cured() {
        let refusals = [Refusal::new(&Named("a1"), Problem::terminal("Rejected", "no"), Timestamp::UNIX_EPOCH)];
        for (planned, hours, due) in
            [("a1 b1 a2", 0, "b1"), ("b1 a1", 0, "b1"), ("a0 a1", 0, "a0 a1"), ("a1 a2", 10, "a1 a2")]
        {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
            let (steps, problem) = without_refused(planned.split(' ').map(Named).collect(), &refusals, now);
            assert_eq!((text::join(steps, " ").as_str(), problem.is_some()), (due, due != planned));
        }
    }
}
