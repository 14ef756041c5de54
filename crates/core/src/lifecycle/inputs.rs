//! Reads everything that a pass takes from the cluster.

use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::{Reconciler, Scope, Subject};
use crate::{
    Problem, Stored,
    controls::{Annotations, Controls, DeletionPolicy},
    digest,
    identity::{self, Ledger},
};

pub(super) enum Task<'a, R: Reconciler> {
    Reconcile(Inputs<'a, R>),
    /// The object is being deleted and its resource stays. That needs no call, so it works even
    /// when the cloud can't be reached.
    Retain,
}

pub(super) struct Inputs<'a, R: Reconciler> {
    pub subject: Subject<'a, R>,
    pub ledger: Ledger<R::Record>,
    pub controls: Controls,
    pub scope: Scope<R>,
    /// None while the object is being deleted.
    pub desired: Option<R::Desired>,
    /// Of `desired`.
    pub digest: Option<String>,
}

impl<'a, R: Reconciler> Task<'a, R> {
    pub fn read(
        reconciler: &R,
        stored: &'a Stored<R::Object>,
        namespace: &'a Annotations,
        defaults: Controls,
    ) -> Result<Self, Problem> {
        let annotations = stored.annotations();
        let controls = defaults.overridden_by(annotations, namespace, R::peer_policy(annotations, namespace))?;
        let is_deleting = stored.meta().deletion_timestamp.is_some();
        let is_retained = is_deleting && controls.deletion == DeletionPolicy::Retain;
        if is_retained && !(R::MARKS_RETAINED && stored.decoded().is_some()) {
            return Ok(Self::Retain);
        }
        let object = match stored {
            Stored::Decoded(object) => object,
            Stored::Undecodable(object) => {
                let message =
                    format!("{}; correct that field, and check that the CRD is this controller's", object.fault);
                return Err(Problem::terminal("Undecodable", message));
            }
        };
        let (identity, ledger) = identity::read::<R::Record>(&R::Object::kind(&()), object.meta())?;
        let (record, now) = (ledger.record.clone(), Timestamp::now());
        let mut subject =
            Subject { object, namespace, identity, record, now, was_settled: false, is_polling: false, is_retained };

        let desired = (!is_deleting).then(|| reconciler.desired(&subject)).transpose()?;
        let scope = reconciler.scope(&subject)?;
        let digest = desired.as_ref().map(digest);
        subject.was_settled = digest.is_some() && digest == ledger.settled;
        Ok(Self::Reconcile(Inputs { subject, ledger, controls, scope, desired, digest }))
    }
}

/// Covers all that a person can change on the object, and none of its status. So our own status
/// write is no reason for a pass, and can't cut a backoff short.
pub(super) fn object_digest(object: &impl Resource) -> String {
    let meta = object.meta();
    digest(&(&meta.uid, meta.generation, &meta.labels, &meta.annotations, &meta.finalizers, &meta.deletion_timestamp))
}

/// Covers what the task took from other objects.
pub(super) fn task_digest<R: Reconciler>(task: &Result<Task<'_, R>, Problem>) -> String {
    match task {
        Ok(Task::Reconcile(inputs)) => {
            digest(&(&inputs.digest, inputs.desired.as_ref().map(R::advice_digest), inputs.scope.to_string()))
        }
        Ok(Task::Retain) => String::new(),
        Err(problem) => digest(problem),
    }
}
