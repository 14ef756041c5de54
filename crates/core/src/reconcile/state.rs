//! What the engine knows of an object between reconciles. Losing it costs one reconcile, and nothing else.

use std::{collections::HashSet, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use super::{Priority, ReconcileFlags};
use crate::{
    metrics::{GaugeSample, METRICS},
    problem::{Next, Outcome, Problem},
};

const OPTIONAL_RETRIES: u32 = 3;
/// About five minutes of them. What takes longer may never end, and must not starve new objects.
const POLLS_WITH_PRIORITY: u32 = 12;

#[derive(Debug, Default)]
pub(crate) struct ObjectState {
    /// A digest of the inputs, as the last reconcile left them.
    pub(super) inputs: Option<String>,
    pub(super) due: Option<Instant>,
    /// What a reconcile that waits for its scope was enqueued with.
    pub(super) priority: Priority,
    /// Since when that reconcile has been due.
    pub(super) due_since: Option<std::time::Instant>,

    /// Up to when the resync's listings have been taken into account.
    pub(super) checked_at: Option<Instant>,
    pub(super) last_cloud_write: Option<Instant>,
    /// Held while the object wants its scope listed more often.
    pub(super) waiter: Option<Arc<()>>,
    /// Digests of the last plan's Events, so that the next sends only those that are new.
    pub(super) emitted: HashSet<String>,
    /// A digest of the last outcome.
    pub(super) outcome: Option<String>,
    /// A digest of the last warning or outcome that was sent as an Event, for as long as that is how things stand.
    pub(super) last_event: Option<String>,
    pub(super) gauges: Vec<GaugeSample>,
    pub(super) attempt: Attempt,
    /// The `state` label under which the object is counted.
    counted_as: Option<&'static str>,
    debounced_until: Option<Instant>,
}

impl ObjectState {
    /// Until when the key is put off, if it is. So two reconciles are always `debounce` apart.
    pub(super) fn debounce(&mut self, debounce: Duration, now: Instant) -> Option<Instant> {
        let until = self.debounced_until.unwrap_or(now + debounce);
        self.debounced_until = (now < until).then_some(until);
        self.debounced_until
    }

    /// Returns whether they differ from the last ones. New inputs get a fresh attempt.
    pub(super) fn set_inputs(&mut self, inputs: String) -> bool {
        let has_changed = self.inputs.as_ref().is_some_and(|before| *before != inputs);
        if has_changed {
            self.attempt = Attempt::default();
        }
        self.inputs = Some(inputs);
        has_changed
    }

    /// Moves the object to the count for its outcome, or out of the counts.
    pub(super) fn count(&mut self, label: &str, outcome: Option<&Outcome>) {
        let state = outcome.map(|outcome| match outcome.as_ref().map_err(|problem| problem.next) {
            Ok(_) => "ready",
            Err(Next::Waiting) => "working",
            Err(Next::Blocked) => "blocked",
            Err(Next::Retry) => "retrying",
            Err(Next::Terminal) => "stalled",
        });
        for (state, change) in [(std::mem::replace(&mut self.counted_as, state), -1), (state, 1)] {
            if let Some(state) = state {
                METRICS.objects.with([label, state]).inc_by(change);
            }
        }
    }
}

/// The part that a change of inputs resets.
#[derive(Debug, Default)]
pub(super) struct Attempt {
    failures: u32,
    polls: u32,
    /// How many reconciles in a row have met a conflict.
    conflicts: u32,
    /// The last reconcile sent all its steps, and left the cloud working.
    pub is_polling: bool,
    pub rejected_steps: Vec<RejectedStep>,
    /// Why Kubernetes rejected the finalizer or the annotations.
    pub rejected_metadata: Option<Problem>,
    /// The digests of the statuses that Kubernetes rejected.
    pub rejected_statuses: HashSet<String>,
}

/// A step that the cloud called invalid. It is not sent again, unless after a step that may cure it.
#[derive(Debug)]
pub(super) struct RejectedStep {
    pub digest: String,
    pub problem: Problem,
    pub at: Timestamp,
}

fn advance(count: &mut u32) -> u32 {
    std::mem::replace(count, count.saturating_add(1))
}

impl Attempt {
    /// Whether a failure is not worth another try, for work that may be left undone.
    pub fn is_hopeless(&self, problem: &Problem) -> bool {
        match problem.next {
            Next::Waiting => false,
            Next::Retry => self.failures >= OPTIONAL_RETRIES,
            Next::Blocked | Next::Terminal => true,
        }
    }

    /// One conflict is ordinary. More in a row mean that a cache is behind, which haste does not cure.
    pub fn delay_after_conflict(&mut self, flags: &ReconcileFlags) -> Duration {
        advance(&mut self.conflicts).checked_sub(1).map_or(Duration::ZERO, |count| flags.backoff().delay(count))
    }

    /// Whether the cloud is working on something that was begun lately, and that should end before more is begun.
    pub fn is_underway(&self) -> bool {
        self.is_polling && self.polls <= POLLS_WITH_PRIORITY
    }

    /// How long until the next reconcile, if this outcome calls for one.
    pub fn delay_after(&mut self, outcome: &Outcome, flags: &ReconcileFlags) -> Option<Duration> {
        self.conflicts = 0;
        match outcome {
            // Waiting does not clear the failures, or a step that fails between polls would never back off.
            Err(Problem { next: Next::Waiting, poll_limit, .. }) => {
                Some(flags.poll().delay(advance(&mut self.polls)).min(poll_limit.unwrap_or(Duration::MAX)))
            }
            Err(Problem { next: Next::Retry, .. }) => Some(flags.backoff().delay(advance(&mut self.failures))),
            Ok(_) | Err(Problem { next: Next::Blocked | Next::Terminal, .. }) => {
                (self.failures, self.polls) = (0, 0);
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{problem::Ready, reconcile::fixtures};

    #[test]
    fn a_burst_gets_one_reconcile_per_debounce_and_is_never_starved() {
        let (mut state, start, second) = (ObjectState::default(), Instant::now(), Duration::from_secs(1));
        let reconciles = (0..50).filter(|tenth| state.debounce(second, start + second * *tenth / 10).is_none());
        assert_eq!(reconciles.collect::<Vec<_>>(), [10, 21, 32, 43]);
        assert_eq!(ObjectState::default().debounce(Duration::ZERO, start), None);
    }

    #[test]
    fn failures_and_polls_back_off_separately_until_the_object_settles() {
        let (retry, waiting) = (Err(Problem::retry("R", "")), Err(Problem::waiting("W", "")));
        let eager = Err(Problem::waiting("W", "").poll_within(Duration::from_secs(5)));
        let (mut attempt, flags) = (Attempt::default(), fixtures::flags(&[]));
        for (outcome, seconds) in [
            (&retry, Some(1.0)),
            (&retry, Some(2.0)),
            (&waiting, Some(2.0)),
            (&waiting, Some(4.0)),
            (&eager, Some(5.0)),
            (&retry, Some(4.0)),
            (&Ok(Ready::new("Synced", "")), None),
            (&retry, Some(1.0)),
            (&Err(Problem::terminal("T", "")), None),
            (&Err(Problem::blocked("B", "")), None),
        ] {
            let delay = attempt.delay_after(outcome, &flags).map(|delay| delay.as_secs_f64());
            assert!(delay >= seconds && delay <= seconds.map(|seconds| seconds * 1.25), "{outcome:?}: {delay:?}");
        }
    }
}
