//! What a managed kind may opt into.

use std::time::Duration;

use crate::{
    kube::Stored,
    problem::Problem,
    reconcile::{Context, Dependent, Managed, NoUpstream, Plan, ResyncMode, Upstream},
    resource::tags::WantedTags,
};

type Filter<K> = Box<dyn Fn(&Stored<K>) -> bool + Send + Sync>;
type Planner<M> = fn(&Context<'_, M>, &<M as Managed>::Observed) -> Plan<<M as Managed>::Step, <M as Managed>::Record>;

/// Set what differs, and end with `..Options::default()`.
pub struct Options<M: Managed> {
    /// Which objects are this reconciler's, where a kind is shared. By default all are.
    pub filter: Filter<M::Object>,
    pub resync: ResyncMode<M>,
    /// Whether a step that no edit called for means that somebody changed our resource. It is on by default.
    pub detects_drift: bool,
    pub status: StatusStyle,
    /// The types of the conditions that plans report. One that a plan lacks is removed. Without a plan they become `Unknown`.
    pub condition_types: &'static [&'static str],
    /// The kind's own annotations under `hawser.dev/`. Unknown ones get a warning.
    pub annotations: &'static [&'static str],
    /// The annotations that prevent a write, such as one that makes the object read-only. A misspelt one holds all steps.
    pub guards: &'static [&'static str],
    /// The fields that `hawser.dev/ignore-drift` may name, without list indexes. The planner heeds [`Context::ignored`].
    pub ignorable: &'static [&'static str],
    /// Turn it off for a kind that acts only within its own cluster. A copy in another cluster then works like the original.
    pub owns_cloud_resource: bool,
    /// The tags that are wanted. Their keys are recorded, and come back in [`Context::tag_keys`].
    pub tags: fn(&M::Desired) -> Option<&WantedTags>,
    pub upstream: &'static dyn Upstream,
    /// How long changes are gathered before a reconcile. More changes do not make it longer.
    pub debounce: fn(&M) -> Duration,
    /// Plans the last writes to a resource that is retained. By default it is not even read. If they keep failing,
    /// the object goes without them.
    pub on_retain: Option<Planner<M>>,
    /// What the objects that it serves are told when a reconcile fails, with or without a plan.
    pub on_error: fn(&M, &M::Object, &Problem) -> Vec<Dependent>,
    /// A digest of inputs that `Desired` does not serialise. A change to it is reconciled, but is no edit.
    pub advisory_inputs: fn(&M::Desired) -> String,
}

impl<M: Managed> Default for Options<M> {
    fn default() -> Self {
        Self {
            filter: Box::new(|_| true),
            resync: ResyncMode::Periodic,
            detects_drift: true,
            status: StatusStyle::Kstatus,
            condition_types: &[],
            annotations: &[],
            guards: &[],
            ignorable: &[],
            owns_cloud_resource: true,
            tags: |_| None,
            upstream: &NoUpstream,
            debounce: |_| Duration::ZERO,
            on_retain: None,
            on_error: |_, _, _| Vec::new(),
            advisory_inputs: |_| String::new(),
        }
    }
}

/// What the core writes to a kind's status, beside what its plan reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StatusStyle {
    /// `Ready`, `Reconciling`, `Stalled`, `Paused` and `observedGeneration`.
    Kstatus,
    /// Nothing, for a kind whose conditions another specification defines, such as a Gateway.
    OwnConditions,
    /// The kind has no status. Events tell how each reconcile ends.
    NoStatus,
}
