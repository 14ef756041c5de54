//! The lifecycle of a kind that has a finalizer.
//!
//! - `runner` says when an object is reconciled, and `inputs` reads what that takes from the cluster.
//! - `decision` lays the user's controls over the plan.
//! - `lifecycle` is the reconcile itself. It writes to the object through `writer` and `status`.
//! - `lost` keeps what a replace or an early deletion takes from an object.

mod decision;
mod inputs;
mod lifecycle;
mod listing;
mod lost;
mod options;
mod runner;
mod status;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeSet;

pub use listing::{Resync, ResyncMode};
pub use options::{Options, StatusStyle};
pub(crate) use runner::ManagedRunner;
use serde::{Serialize, de::DeserializeOwned};

use super::{Clock, Effects, Plan, Step};
use crate::{
    kube::Object,
    problem::Problem,
    resource::{cluster::ClusterIdentity, controls::Annotations, ignored::IgnoredFields, record::Identity},
};

/// A reconciler of one kind. The core supplies the finalizer, the record, conditions, Events, retries, pausing,
/// `plan` and `--dry-run`. What is optional is in [`Options`].
pub trait Managed: Send + Sync + Sized + 'static {
    type Object: Object;
    /// What must survive a crash or a restore: a struct, or `()`. It is stored in an annotation.
    type Record: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    /// The validated inputs. Their digest is stored, to tell an edit from drift. So never rename a field, and do
    /// not serialise a new one while it is unused.
    type Desired: Serialize + Send + Sync;
    type Observed: Send + Sync;
    type Step: Step<Self::Record>;

    const FINALIZER: &str;

    /// Validates the spec, and joins it with what other objects say. It runs whenever the object is enqueued,
    /// so it should read only caches. It does not run for an object that is being deleted.
    fn desired(&self, cx: &Context<'_, Self>) -> impl Future<Output = Result<Self::Desired, Problem>> + Send;

    /// Reads the cloud. A read that fails must be an error, and never "not there".
    fn observe(
        &self,
        cx: &Context<'_, Self>,
        goal: Goal<'_, Self::Desired>,
    ) -> impl Future<Output = Result<Self::Observed, Problem>> + Send;

    /// Decides what to do. It has no `self`, so it can reach no client, cache or clock.
    fn plan(
        cx: &Context<'_, Self>,
        goal: Goal<'_, Self::Desired>,
        observed: &Self::Observed,
    ) -> Plan<Self::Step, Self::Record>;

    /// Sends one step.
    fn apply(
        &self,
        cx: &Context<'_, Self>,
        step: &Self::Step,
        effects: &mut Effects<Self::Record>,
    ) -> impl Future<Output = Result<(), Problem>> + Send;
}

/// What is to become of the cloud resource.
pub enum Goal<'a, D> {
    Present(&'a D),
    /// The object is being deleted. Its spec may be invalid, so there is nothing desired.
    Deleted,
}

impl<'a, D> Goal<'a, D> {
    pub fn desired(&self) -> Option<&'a D> {
        match self {
            Self::Present(desired) => Some(desired),
            Self::Deleted => None,
        }
    }
}

/// The object that is being reconciled, as it was when the reconcile began.
pub struct Context<'a, M: Managed> {
    pub object: &'a M::Object,
    /// The annotations of the object's namespace.
    pub namespace: &'a Annotations,
    pub identity: Identity,
    pub record: M::Record,
    pub cluster: ClusterIdentity,
    /// The keys of the tags that were set for the object before. See [`Options::tags`].
    pub tag_keys: BTreeSet<String>,
    /// The fields of an existing resource whose value in the cloud stands. See [`Options::ignorable`].
    pub ignored: IgnoredFields,
    /// The object is young. So if it was restored, the objects that it refers to may still be on their way.
    pub is_in_grace: bool,
    pub clock: Clock,
    /// Whether the cloud has matched these very inputs before. It is false in [`Managed::desired`].
    pub was_settled: bool,
    /// The last reconcile had these very inputs, sent all its steps, and left the cloud working.
    pub is_polling: bool,
    /// When this reconcile became due. A read that began later is as good as one of its own, so objects may share it.
    pub due_since: std::time::Instant,
}
