//! Reads everything that a reconcile takes from the cluster.

use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt, api::ObjectMeta};

use crate::{
    digest::digest,
    kube::{Key, Stored},
    problem::{Cause, Problem, Ready},
    reconcile::{Clock, Context, Dependent, Engine, Goal, Managed, ManagedRunner},
    resource::{
        cluster::ClusterIdentity,
        controls::{self, Annotations, Controls, DELETION_POLICY, DeletionPolicy},
        ignored::IgnoredFields,
        record::{self, StoredRecord},
        spelling,
    },
    text,
};

#[expect(clippy::large_enum_variant, reason = "one lives on the stack, for one reconcile")]
pub(super) enum Task<'a, M: Managed> {
    Reconcile(Inputs<'a, M>),
    /// The object is being deleted and its resource stays. That needs no call, so it works even
    /// when the cloud can't be reached.
    Retain(Ready),
}

pub(super) struct Inputs<'a, M: Managed> {
    pub cx: Context<'a, M>,
    pub stored: StoredRecord<M::Record>,
    pub controls: Controls,
    /// Why no step may be sent, whatever the plan.
    pub hold: Option<Problem>,
    pub scope: Option<String>,
    /// None while the object is being deleted.
    pub desired: Option<M::Desired>,
    /// Of `desired`.
    pub digest: Option<String>,
}

pub(super) fn retained() -> Ready {
    Ready::new("Retained", "the cloud resource is left in place")
}

pub(super) fn left_to_other_cluster() -> Ready {
    Ready::new("Retained", "the cloud resource belongs to another cluster, and is left as it is")
}

impl<M: Managed> Inputs<'_, M> {
    pub fn is_retaining(&self) -> bool {
        self.desired.is_none() && self.controls.deletion == DeletionPolicy::Retain
    }

    pub fn goal(&self) -> Goal<'_, M::Desired> {
        self.desired.as_ref().map_or(Goal::Deleted, Goal::Present)
    }
}

impl<M: Managed> ManagedRunner<M> {
    /// The annotations of the object's namespace.
    pub(super) async fn namespace_of(
        &self,
        object: &Stored<M::Object>,
        is_read_live: bool,
    ) -> Result<Annotations, Problem> {
        let (Some(namespaces), Some(name)) = (&self.namespaces, object.meta().namespace.as_deref()) else {
            return Ok(Annotations::new());
        };
        let key = Key::new(None, name);
        let namespace = match namespaces.get(&key).filter(|_| !is_read_live) {
            Some(cached) => Some(cached),
            None => namespaces.read_live(&key).await.map_err(|error| error.into_problem("get the namespace"))?,
        };
        // Only an object that went early can outlast its namespace, whose policy is then unknown.
        let unknown = || [(DELETION_POLICY.to_owned(), "retain".to_owned())].into();
        Ok(namespace.map_or_else(unknown, |namespace| namespace.annotations().clone()))
    }

    pub(super) async fn read_task<'a>(
        &self,
        object: &'a Stored<M::Object>,
        namespace: &'a Result<Annotations, Problem>,
    ) -> Result<Task<'a, M>, Problem> {
        let (Engine { connection, flags, .. }, annotations) = (&*self.workers.engine, object.annotations());
        let namespace = namespace.as_ref().map_err(Problem::clone)?;
        let upstream = self.options.upstream.deletion_policy(annotations, namespace);
        let mut controls = flags.controls().overridden_by(annotations, namespace, &upstream)?;
        let Some(deleted_at) = &object.meta().deletion_timestamp else {
            return self.read_inputs(object, namespace, controls).await.map(Task::Reconcile);
        };
        let mut protection = controls::protection(annotations);
        if (controls.deletion == DeletionPolicy::Delete || protection.is_some()) && self.options.owns_cloud_resource {
            let went_with_crd = connection.went_with_crd::<M::Object>(deleted_at).await;
            if went_with_crd.map_err(|error| error.into_problem("check that the CRD is not being deleted"))? {
                (controls.deletion, protection) = (DeletionPolicy::Retain, None);
            }
        }
        protection.map_or(Ok(()), Err)?;
        let is_retained = controls.deletion == DeletionPolicy::Retain;
        if is_retained && self.options.on_retain.is_none() {
            return Ok(Task::Retain(retained()));
        }
        match self.read_inputs(object, namespace, controls).await {
            Err(problem) if problem.cause == Cause::OtherCluster => Ok(Task::Retain(left_to_other_cluster())),
            Err(_) if is_retained => Ok(Task::Retain(retained())),
            Ok(_)
                if !is_retained
                    && let Some(doubt) = controls::doubt_about_deletion(annotations, namespace, upstream) =>
            {
                Err(doubt)
            }
            inputs => inputs.map(Task::Reconcile),
        }
    }

    async fn read_inputs<'a>(
        &self,
        stored_object: &'a Stored<M::Object>,
        namespace: &'a Annotations,
        controls: Controls,
    ) -> Result<Inputs<'a, M>, Problem> {
        self.workers.check_sources()?;
        let object = match stored_object {
            Stored::Decoded(object) => object,
            Stored::Undecodable(object) => {
                let message =
                    format!("{}; correct that field, and check that the CRD is this controller's", object.fault);
                return Err(Problem::terminal("Undecodable", message).because(Cause::InvalidInput));
            }
        };
        let (flags, meta, annotations) = (&self.workers.engine.flags, object.meta(), object.annotations());
        let restored =
            self.lost.annotations(stored_object).map(|all| ObjectMeta { annotations: Some(all), ..meta.clone() });
        let (identity, stored) = record::read::<M::Record>(&self.workers.kind, restored.as_ref().unwrap_or(meta))?;
        let cluster = self.cluster_of(annotations, stored.cluster.as_deref()).await?;
        let signed = |duration: Duration| duration.try_into().unwrap_or(SignedDuration::MAX);
        let clock = Clock { now: Timestamp::now(), visibility_window: signed(flags.visibility_window) };
        let age = meta.creation_timestamp.as_ref().map(|created| clock.now.duration_since(created.0));
        let is_in_grace = age.unwrap_or_default() < signed(flags.restore_grace) && stored.restored_as != meta.uid;
        let (record, tag_keys, (was_settled, is_polling)) =
            (stored.record.clone(), stored.tag_keys.clone(), (false, false));
        let ignored = match meta.deletion_timestamp {
            None => IgnoredFields::read(annotations, self.options.upstream.ignore_drift_key(), self.options.ignorable)?,
            Some(_) => IgnoredFields::default(),
        };
        let mut cx = Context {
            object,
            namespace,
            identity,
            record,
            cluster,
            tag_keys,
            ignored: if stored.is_creating { IgnoredFields::default() } else { ignored.clone() },
            is_in_grace,
            clock,
            was_settled,
            is_polling,
            due_since: std::time::Instant::now(),
        };

        let desired = if meta.deletion_timestamp.is_some() { None } else { Some(self.managed.desired(&cx).await?) };
        let scope = self.resyncs().map(|resyncs| resyncs.scope(&self.managed, &cx)).transpose()?;
        // To stop ignoring a field is an edit.
        let digest = desired
            .as_ref()
            .map(|desired| if ignored.is_empty() { digest(desired) } else { digest(&(desired, &ignored)) });
        // A claim's mark must not be taken for drift.
        cx.was_settled = digest.is_some() && digest == stored.settled && !cx.cluster.is_claiming;
        cx.clock.now = Timestamp::now();
        let mut guards = [controls::PAUSED, controls::IGNORE_DRIFT].iter().chain(self.options.guards);
        let hold = guards.find_map(|key| spelling::misspelling(annotations, "annotation", key));
        let hold = hold.or_else(|| record::check_room(annotations).err().filter(|_| desired.is_some()));
        Ok(Inputs { cx, stored, controls, hold, scope, desired, digest })
    }

    /// Fails for an object that was recorded in another cluster, and has not been claimed.
    async fn cluster_of(&self, object: &Annotations, recorded: Option<&str>) -> Result<ClusterIdentity, Problem> {
        let Engine { connection, flags, .. } = &*self.workers.engine;
        if !self.options.owns_cloud_resource {
            return Ok(ClusterIdentity::default());
        }
        let is_required = recorded.is_some() || object.contains_key(controls::CLAIM) || !flags.claim_from.is_empty();
        let uid = connection.cluster_uid(is_required).await?;
        let cluster = ClusterIdentity::new(uid).with_claims(object, recorded, &flags.claim_from);
        match recorded.filter(|recorded| !cluster.may_write(recorded)) {
            Some(owner) => Err(cluster.refusal(owner)),
            None => Ok(cluster),
        }
    }

    /// Whether the object's namespace is being deleted. Its watch may be behind that of what it has lost already.
    pub(super) async fn is_namespace_terminating(&self, name: &str) -> Result<bool, Problem> {
        let Some(namespaces) = &self.namespaces else { return Ok(false) };
        let live = namespaces
            .read_live(&Key::new(None, name))
            .await
            .map_err(|error| error.into_problem("get the namespace"))?;
        Ok(live.is_none_or(|live| live.meta().deletion_timestamp.is_some()))
    }

    /// Covers all that a person can change on the object, and what the task took from other objects. It leaves the
    /// status out, so our own status write causes no reconcile and cannot cut a backoff short.
    pub(super) fn inputs_digest(object: &impl Resource, task_digest: &str) -> String {
        let meta = object.meta();
        let own =
            (&meta.uid, meta.generation, &meta.labels, &meta.annotations, &meta.finalizers, &meta.deletion_timestamp);
        digest(&(own, task_digest))
    }

    pub(super) fn told_of(&self, object: &Stored<M::Object>, problem: &Problem) -> Vec<Dependent> {
        object.decoded().map(|object| (self.options.on_error)(&self.managed, object, problem)).unwrap_or_default()
    }

    pub(super) fn task_digest(&self, object: &Stored<M::Object>, task: &Result<Task<'_, M>, Problem>) -> String {
        match task {
            Ok(Task::Reconcile(inputs)) => {
                digest(&(&inputs.digest, inputs.desired.as_ref().map(self.options.advisory_inputs), &inputs.scope))
            }
            Ok(Task::Retain(_)) => String::new(),
            Err(problem) => digest(&(problem, text::join(self.told_of(object, problem), ","))),
        }
    }
}
