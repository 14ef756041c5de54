//! What a planner returns: steps to send, and a report to publish.

use derive_more::Display;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Amendment, Dependent};
use crate::{
    kube::Event,
    metrics::GaugeSample,
    problem::{Outcome, Ready},
    resource::{conditions::Condition, ownership::Ownership},
    text,
};

/// What a planner concludes. `S` is its step, and `R` its record.
#[derive(Debug)]
pub struct Plan<S, R = ()> {
    /// In order. A step is skipped if one that it [depends on](Step::depends_on) fails.
    pub steps: Vec<S>,
    /// What a later reconcile will send, once the cloud has finished working. Only the `plan` command shows these.
    pub deferred: Vec<S>,
    /// How things stand once the steps have been sent. While it is [`Problem::waiting`], the object is requeued.
    pub outcome: Outcome,
    /// The record, with what this observation adds to it.
    pub record: R,
    pub amendment: Option<Amendment>,
    /// The resource carries the pause tag.
    pub is_paused: bool,
    /// The cluster that the resource is marked for. If that is another one, the core drops the plan.
    pub marked_for: Option<String>,
    /// What of the inputs cannot be applied for now, if the plan applies all the rest. Any text will do. For as long as it
    /// stays the same, a step is drift, though the object is not ready.
    pub shortfall: Option<String>,
    /// The object waits for something to appear in the cloud, so its scope is listed more often.
    pub resync_soon: bool,
    pub report: Report,
}

/// What a plan tells people, beside its outcome.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The kind's own status fields. If there are none, the stored ones stay.
    pub status: Option<Value>,
    pub conditions: Vec<Condition>,
    /// Each is sent once, however many plans in a row have it.
    pub events: Vec<Event>,
    pub dependents: Vec<Dependent>,
    pub gauges: Vec<GaugeSample>,
    /// Lines that only the `plan` command prints.
    pub notes: Vec<String>,
}

impl<S, R> Plan<S, R> {
    pub fn new(record: R, outcome: Outcome) -> Self {
        let (steps, deferred, amendment, is_paused, marked_for, shortfall, resync_soon, report) = Default::default();
        Self { steps, deferred, outcome, record, amendment, is_paused, marked_for, shortfall, resync_soon, report }
    }

    /// The plan for an object that is being deleted. Only a resource that is ours reaches `delete`.
    ///
    /// The finalizer is removed once the steps of a plan with a ready outcome have succeeded.
    pub fn deletion<T>(record: R, ownership: Ownership<T>, delete: impl FnOnce(T, &mut Self)) -> Self {
        let mut plan = Self::new(record, Ok(Ready::new("Deleted", "the object has nothing left in the cloud")));
        match ownership {
            Ownership::Ours(resource) => delete(resource, &mut plan),
            Ownership::Absent => {}
            Ownership::NotOurs(problem) => {
                plan.report.events.push(Event::warning("NotDeleted", format!("nothing was deleted: {problem}")));
            }
            Ownership::Unknown(problem) => plan.outcome = Err(problem),
        }
        plan
    }

    pub fn with_steps(mut self, steps: impl IntoIterator<Item = S>) -> Self {
        self.steps.extend(steps);
        self
    }

    pub fn with_status(mut self, status: &impl Serialize) -> Self {
        self.report.status = Some(json!(status));
        self
    }
}

/// One write, as data. It prints as one line that a person can read. `R` is the reconciler's record.
pub trait Step<R = ()>: std::fmt::Display + Send + Sync {
    /// The cloud's name for the call.
    fn operation(&self) -> &'static str;

    /// One line for each change, where a single call makes many.
    fn details(&self) -> &[String] {
        &[]
    }

    /// The step's line, with the first of its details.
    fn summary(&self) -> String {
        match self.details() {
            [] => self.to_string(),
            details => format!("{self}: {}", text::some_of(details, "; ")),
        }
    }

    /// Whether it gives up an address or an ARN, revokes access, or takes away a route or the last live endpoint.
    fn is_destructive(&self) -> bool {
        !self.destructive_details().is_empty()
    }

    /// Those of its [`details`](Self::details) that do.
    fn destructive_details(&self) -> &[String] {
        &[]
    }

    /// Whether it makes the resource. The steps that complete one follow the spec even where drift is ignored.
    fn is_create(&self) -> bool {
        false
    }

    /// Whether it only tidies up after earlier steps, and so is no sign of drift.
    fn is_maintenance(&self) -> bool {
        false
    }

    fn depends_on(&self, _earlier: &Self) -> Dependency {
        Dependency::Success
    }

    /// Notes what must be stored before the step is sent, such as the time of a create. See [`Effects`](crate::Effects).
    fn before_send(&self, _record: &mut R, _now: Timestamp) {}
}

/// What a step needs of an earlier step in its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// Nothing, so an [`Aggregate`](crate::Aggregate) may send the two at once.
    None,
    /// The earlier step must have ended, and may have failed.
    Attempt,
    Success,
}

impl Dependency {
    /// `Success` if `is_needed`, and otherwise `Attempt`.
    pub fn success_if(is_needed: bool) -> Self {
        if is_needed { Self::Success } else { Self::Attempt }
    }
}

pub(super) fn needs_any<'a, R, S: Step<R> + 'a>(step: &S, earlier: impl IntoIterator<Item = &'a S>) -> bool {
    earlier.into_iter().any(|earlier| step.depends_on(earlier) == Dependency::Success)
}

/// The step of a kind that only reports.
#[derive(Display)]
pub enum NoStep {}

impl<R> Step<R> for NoStep {
    fn operation(&self) -> &'static str {
        match *self {}
    }
}
