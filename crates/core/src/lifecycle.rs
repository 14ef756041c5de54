//! The one lifecycle, and the seam that a controller plugs into it.
//!
//! - `runner` says when an object gets a pass, and `memory` is what it knows between passes.
//! - `seats` shares the passes out between scopes.
//! - `inputs` and `decision` are the pure front of a pass; `pass` is its I/O; `exit` is its end.
//! - `writer`, `status`, `dependents` and `announce` are its writes to Kubernetes.
//! - `side_by_side` sends steps that need not wait for each other.
//! - `preview` is the front of a pass alone, for `plan`.

mod announce;
mod decision;
mod dependents;
mod exit;
mod inputs;
mod memory;
mod pass;
mod preview;
mod runner;
mod seats;
mod side_by_side;
mod status;
mod waker;
mod writer;

use std::{fmt::Display, time::Duration};

pub use dependents::Dependent;
use k8s_openapi::jiff::Timestamp;
pub(crate) use preview::Preview;
pub(crate) use runner::{Job, Runner};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use waker::Waker;

use crate::{
    Byline, Lister, Notice, Object, Outcome, Problem, Stored,
    conditions::Condition,
    controls::{Annotations, PeerPolicy},
    identity::Identity,
    metrics::Reading,
    text,
};

type Scope<R> = <<R as Reconciler>::Lister as Lister>::Scope;
type Listing<R> = <<R as Reconciler>::Lister as Lister>::Listing;

/// All that a controller says about one thing that it manages. Only its async methods may do I/O.
pub trait Reconciler: Send + Sync + Sized + 'static {
    type Object: Object;
    type Lister: Lister;
    /// What must survive a crash or a restore. It is stored in an annotation.
    type Record: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    /// The validated inputs. Its digest tells an edit from drift and is stored, so a field added
    /// later should not be serialised while it is unused.
    type Desired: Serialize + Send + Sync;
    type Observed: Send + Sync;
    type Step: Step;
    /// The kind's own status fields. Conditions and the observed generation are the core's.
    type Status: Serialize;

    const FINALIZER: &str;
    /// The types that [`peer_conditions`](Self::peer_conditions) may return, beside the standard ones.
    const PEER_CONDITIONS: &[&str] = &[];
    /// Whether a step that no edit called for means that somebody changed our resource.
    const CAN_DRIFT: bool;
    /// False for a kind that has no status. Events then tell how each pass ends.
    const HAS_STATUS: bool = true;
    /// Whether a retained resource is written to. [`plan_deletion`](Self::plan_deletion) then plans that too.
    const MARKS_RETAINED: bool = false;
    /// Its own annotations under `hawser.dev/`.
    const CONTROLS: &[&str] = &[];
    /// False for a subject that gets no finalizer, record or Event, such as one made by [`App::stand_in`](crate::App::stand_in).
    const IS_STORED: bool = true;
    /// Whether steps go side by side, as far as [`Step::awaits`] lets them. Such steps have no [`Effects`].
    const IS_CONCURRENT: bool = false;

    /// How long changes are gathered before a pass. More changes do not make it longer.
    fn debounce(&self) -> Duration {
        Duration::ZERO
    }

    fn byline(_reason: &str) -> Byline {
        Byline { reporter: None, action: "Reconcile" }
    }

    /// Whether this object is this reconciler's, where a kind is shared.
    fn handles(object: &Stored<Self::Object>) -> bool;

    /// The deletion policy in the peer's annotations.
    fn peer_policy(_object: &Annotations, _namespace: &Annotations) -> PeerPolicy {
        PeerPolicy::default()
    }

    /// Reads from the cluster what [`desired`](Self::desired) needs and no watch brings.
    fn prepare(&self, _object: &Self::Object) -> impl Future<Output = Result<(), Problem>> + Send {
        std::future::ready(Ok(()))
    }

    /// Where the resource lives. Deletion needs this too, so it must not need a valid spec.
    fn scope(&self, subject: &Subject<'_, Self>) -> Result<Scope<Self>, Problem>;

    /// False where no listing can bring news for the object, so that none is made for its sake.
    fn is_swept(_subject: &Subject<'_, Self>) -> bool {
        true
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Self::Desired, Problem>;

    /// A digest of what `desired` does not serialise, since it changes only what is said. A change to it
    /// brings a pass, but is no edit that would lift a hold on drift.
    fn advice_digest(_desired: &Self::Desired) -> String {
        String::new()
    }

    /// Reads the cloud. There is no `desired` while the object is being deleted.
    fn observe(
        &self,
        subject: &Subject<'_, Self>,
        scope: &Scope<Self>,
        desired: Option<&Self::Desired>,
    ) -> impl Future<Output = Result<Self::Observed, Problem>> + Send;

    /// What [`observe`](Self::observe) would find, if the sweep's listing can tell.
    fn recall(
        &self,
        subject: &Subject<'_, Self>,
        desired: &Self::Desired,
        listing: &Listing<Self>,
    ) -> Option<Self::Observed>;

    fn plan(
        &self,
        subject: &Subject<'_, Self>,
        desired: &Self::Desired,
        observed: &Self::Observed,
    ) -> Plan<Self::Step, Self::Record>;

    /// The finalizer goes once the steps have succeeded, if the plan's outcome is ready.
    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Self::Observed) -> Plan<Self::Step, Self::Record>;

    /// Notes in `record` what must be stored before `step` is sent.
    fn intend(step: &Self::Step, record: &mut Self::Record, now: Timestamp);

    /// Carries out one step. Its effects count even when it fails.
    fn apply(
        &self,
        subject: &Subject<'_, Self>,
        scope: &Scope<Self>,
        step: &Self::Step,
        effects: &mut Effects<Self::Record>,
    ) -> impl Future<Output = Result<(), Problem>> + Send;

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Self::Desired>,
        observed: &Self::Observed,
    ) -> Self::Status;

    /// The peer's conditions. One of a standard type replaces the core's.
    fn peer_conditions(_outcome: &Outcome, _advisory: Option<&Notice>) -> Vec<Condition> {
        Vec::new()
    }

    /// The reason of the Event that the peer sends for this outcome, where people filter by it.
    fn peer_event(_outcome: &Outcome, _is_deleting: bool) -> Option<&'static str> {
        None
    }
}

/// One cloud write, as data. It prints as one line that a person can read.
pub trait Step: Display + Send + Sync {
    /// The cloud's name for the call.
    fn operation(&self) -> &'static str;

    /// One line for each change, where a single call makes many.
    fn details(&self) -> &[String] {
        &[]
    }

    /// Whether it only tidies up after earlier steps, and so is no sign of drift.
    fn is_upkeep(&self) -> bool {
        false
    }

    /// Whether `later` must wait if this step fails.
    fn holds_back(&self, _later: &Self) -> bool {
        true
    }

    /// Where steps go side by side: whether this one goes only once `earlier` has been tried.
    fn awaits(&self, _earlier: &Self) -> bool {
        true
    }

    /// The line, with the first of the details.
    fn summary(&self) -> String {
        match self.details() {
            [] => self.to_string(),
            details => format!("{self}: {}", text::some_of(details, "; ")),
        }
    }
}

/// The object of a pass, as it was when the pass began.
pub struct Subject<'a, R: Reconciler> {
    pub object: &'a R::Object,
    /// The annotations of the object's namespace.
    pub namespace: &'a Annotations,
    pub identity: Identity,
    pub record: R::Record,
    pub now: Timestamp,
    /// Whether the cloud has matched these very inputs before. False until they are known.
    pub was_settled: bool,
    /// The last pass had these very inputs, sent all its steps, and left the cloud working.
    pub is_polling: bool,
    /// The object is being deleted, and its resource is to stay.
    pub is_retained: bool,
}

/// What a planner concludes.
#[derive(Debug)]
pub struct Plan<Step, Record> {
    /// In order. One that fails [holds back](self::Step::holds_back) the rest.
    pub steps: Vec<Step>,
    /// What a later pass will send, once the cloud has finished working. Only `plan` shows these.
    pub deferred: Vec<Step>,
    /// How things stand once the steps have been sent.
    pub outcome: Outcome,
    /// The record, with what this observation adds to it.
    pub record: Record,
    pub amendment: Option<Amendment>,
    pub notices: Vec<Notice>,
    /// Worth showing in status, though it does not make the object unready.
    pub advisory: Option<Notice>,
    /// The resource carries the pause tag.
    pub is_paused: bool,
    /// The object waits for something to appear, so the sweep should look often.
    pub expects_news: bool,
    /// The objects that it serves, where there is something to tell them.
    pub dependents: Vec<Dependent>,
    pub readings: Vec<Reading>,
    /// The kind's own, which rest on an observation. Their types belong in [`Reconciler::PEER_CONDITIONS`].
    pub conditions: Vec<Condition>,
    /// What only `plan` prints.
    pub notes: Vec<String>,
}

impl<Step, Record> Plan<Step, Record> {
    pub fn new(record: Record, outcome: Outcome) -> Self {
        Self {
            steps: Vec::new(),
            deferred: Vec::new(),
            outcome,
            record,
            amendment: None,
            notices: Vec::new(),
            advisory: None,
            is_paused: false,
            expects_news: false,
            dependents: Vec::new(),
            readings: Vec::new(),
            conditions: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// A change to the object itself, as adoption makes. It is stored in one write with the record.
#[derive(Debug, Default)]
pub struct Amendment {
    pub annotations: Annotations,
    /// A merge patch.
    pub spec: Option<Value>,
}

/// What a step leaves behind, beside its change in the cloud.
pub struct Effects<Record> {
    /// Stored as soon as the step returns.
    pub record: Record,
    /// Why a step did not work, where that should not hold back the next.
    pub notices: Vec<Notice>,
    /// A merge patch of the status, which was made from what was observed before the step.
    pub status: Option<Value>,
}
