//! Compatibility with the controller that ours replaces, whose annotations, conditions and Events people rely on.

use crate::{
    kube::Event,
    problem::Outcome,
    resource::{
        conditions::Condition,
        controls::{Annotations, UpstreamPolicy},
    },
};

pub trait Upstream: Send + Sync {
    /// The deletion policy in upstream's annotations.
    fn deletion_policy(&self, _object: &Annotations, _namespace: &Annotations) -> UpstreamPolicy {
        UpstreamPolicy::default()
    }

    /// Upstream's annotation for the fields whose drift is ignored.
    fn ignore_drift_key(&self) -> Option<&'static str> {
        None
    }

    /// Upstream's conditions for this outcome. One of a standard type replaces the core's.
    fn conditions(&self, _outcome: &Outcome) -> Vec<Condition> {
        Vec::new()
    }

    /// The types of those. One that an outcome does not have is removed.
    fn condition_types(&self) -> &'static [&'static str] {
        &[]
    }

    /// The Event that upstream sends for this outcome. It replaces the core's.
    fn event(&self, _outcome: &Outcome, _is_deleting: bool) -> Option<Event> {
        None
    }

    /// The reporting controller and the usual action of upstream's Events.
    fn reporter(&self) -> Option<(&'static str, &'static str)> {
        None
    }
}

pub(super) struct NoUpstream;

impl Upstream for NoUpstream {}
