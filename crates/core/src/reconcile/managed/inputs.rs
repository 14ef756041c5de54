//! Reads everything that a reconcile takes from the cluster.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use crate::{
    digest::digest,
    kube::{Key, Stored},
    problem::{Cause, Problem},
    reconcile::{Clock, Context, Goal, Managed, ManagedRunner},
    resource::{
        controls::{Annotations, Controls, DeletionPolicy},
        record::{self, StoredRecord},
    },
};

#[expect(clippy::large_enum_variant, reason = "one lives on the stack, for one reconcile")]
pub(super) enum Task<'a, M: Managed> {
    Reconcile(Inputs<'a, M>),
    /// The object is being deleted and its resource stays. That needs no call, so it works even
    /// when the cloud can't be reached.
    Retain,
}

pub(super) struct Inputs<'a, M: Managed> {
    pub cx: Context<'a, M>,
    pub stored: StoredRecord<M::Record>,
    pub controls: Controls,
    pub scope: Option<String>,
    /// None while the object is being deleted.
    pub desired: Option<M::Desired>,
    /// Of `desired`.
    pub digest: Option<String>,
}

impl<M: Managed> Inputs<'_, M> {
    pub fn goal(&self) -> Goal<'_, M::Desired> {
        self.desired.as_ref().map_or(Goal::Deleted, Goal::Present)
    }
}

impl<M: Managed> ManagedRunner<M> {
    /// The annotations of the object's namespace. A deletion reads them live, since a policy set
    /// a moment before may still be on its way here on another watch.
    pub(super) async fn namespace_of(&self, object: &Stored<M::Object>) -> Result<Annotations, Problem> {
        let (Some(namespaces), Some(name)) = (&self.namespaces, object.meta().namespace.as_deref()) else {
            return Ok(Annotations::new());
        };
        let key = Key::new(None, name);
        let namespace = match namespaces.get(&key).filter(|_| object.meta().deletion_timestamp.is_none()) {
            Some(cached) => Some(cached),
            None => namespaces.read_live(&key).await.map_err(|error| error.into_problem("get the namespace"))?,
        };
        Ok(namespace.map(|namespace| namespace.annotations().clone()).unwrap_or_default())
    }

    pub(super) async fn read_task<'a>(
        &self,
        object: &'a Stored<M::Object>,
        namespace: &'a Result<Annotations, Problem>,
    ) -> Result<Task<'a, M>, Problem> {
        let (flags, annotations) = (&self.workers.engine.flags, object.annotations());
        let namespace = namespace.as_ref().map_err(Problem::clone)?;
        let upstream = self.options.upstream.deletion_policy(annotations, namespace);
        let controls = flags.controls().overridden_by(annotations, namespace, upstream)?;
        let is_deleting = object.meta().deletion_timestamp.is_some();
        let is_retained = is_deleting && controls.deletion == DeletionPolicy::Retain;
        let object = match object {
            Stored::Decoded(object) if !is_retained || self.options.on_retain.is_some() => object,
            Stored::Undecodable(object) if !is_retained => {
                let message =
                    format!("{}; correct that field, and check that the CRD is this controller's", object.fault);
                return Err(Problem::terminal("Undecodable", message).because(Cause::InvalidInput));
            }
            _ => return Ok(Task::Retain),
        };
        let (identity, stored) = record::read::<M::Record>(&self.workers.kind, object.meta())?;
        let visibility_window = flags.visibility_window.try_into().unwrap_or(SignedDuration::MAX);
        let (record, clock) = (stored.record.clone(), Clock { now: Timestamp::now(), visibility_window });
        let mut cx = Context { object, namespace, identity, record, clock, was_settled: false, is_polling: false };

        let desired = if is_deleting { None } else { Some(self.managed.desired(&cx).await?) };
        let scope = self.resyncs().map(|resyncs| resyncs.scope(&self.managed, &cx)).transpose()?;
        let digest = desired.as_ref().map(digest);
        (cx.was_settled, cx.clock.now) = (digest.is_some() && digest == stored.settled, Timestamp::now());
        Ok(Task::Reconcile(Inputs { cx, stored, controls, scope, desired, digest }))
    }

    /// Covers all that a person can change on the object, and what the task took from other objects. It leaves the
    /// status out, so our own status write causes no reconcile and cannot cut a backoff short.
    pub(super) fn inputs_digest(object: &impl Resource, task_digest: &str) -> String {
        let meta = object.meta();
        let own =
            (&meta.uid, meta.generation, &meta.labels, &meta.annotations, &meta.finalizers, &meta.deletion_timestamp);
        digest(&(own, task_digest))
    }

    pub(super) fn task_digest(&self, task: &Result<Task<'_, M>, Problem>) -> String {
        match task {
            Ok(Task::Reconcile(inputs)) => {
                digest(&(&inputs.digest, inputs.desired.as_ref().map(self.options.advisory_inputs), &inputs.scope))
            }
            Ok(Task::Retain) => String::new(),
            Err(problem) => digest(problem),
        }
    }
}
