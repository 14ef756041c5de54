//! Says when a managed object is reconciled.
//!
//! Anything may enqueue an object. A reconcile, with its live read, follows only if an input changed, a timer
//! ran out, or the resync's listing disagrees with what the object says.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Namespace;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

use super::{
    decision::{Decision, decide},
    inputs::{Inputs, Task},
    listing::{AnyResyncs, AnySubscription},
    lost::Lost,
    status::{self, Pruned},
    writer::has_metadata,
};
use crate::{
    backoff::jitter,
    kube::{Cache, Key, Stored, client::CallError},
    metrics::METRICS,
    problem::Next,
    reconcile::{
        Conclusion, Engine, Job, Managed, ObjectState, Options, Preview, Priority, ResyncMode, StatusStyle, Trigger,
        Workers, run::dry_run_event,
    },
    resource::{controls, finalizer, record},
};

pub(crate) struct ManagedRunner<M: Managed> {
    pub(super) managed: M,
    pub(super) options: Options<M>,
    pub(super) objects: Cache<M::Object>,
    /// None for a cluster-scoped kind.
    pub(super) namespaces: Option<Cache<Namespace>>,
    pub(super) workers: Workers,
    pub(super) pruned: Pruned,
    pub(super) lost: Arc<Lost<M::Object>>,
    subscriptions: Mutex<HashMap<Key, Arc<dyn AnySubscription<M>>>>,
}

impl<M: Managed> Job for ManagedRunner<M> {
    fn workers(&self) -> &Workers {
        &self.workers
    }

    fn keys(&self) -> Vec<Key> {
        self.objects.select(|key, object| self.is_ours(object).then(|| key.clone()))
    }

    fn has(&self, key: &Key) -> bool {
        [self.lost.deleted(key), self.objects.get(key)].iter().flatten().any(|object| self.is_ours(object))
    }

    fn lacks_status(&self) -> bool {
        self.options.status == StatusStyle::NoStatus
    }

    fn debounce(&self) -> Duration {
        (self.options.debounce)(&self.managed)
    }

    fn start(self: Arc<Self>) {
        let (runner, objects) = (Arc::downgrade(&self), self.objects.clone());
        let trigger = Trigger(runner.clone());
        trigger.watch(&self.objects, |object| vec![Key::of(object)]);
        let deleter = runner.clone();
        self.objects.on_delete(move |last| {
            let Some(runner) = deleter.upgrade() else { return };
            runner.lost.note_deletion(last, runner.options.owns_cloud_resource && !runner.workers.engine.flags.dry_run);
            // A reply may have taken the object out of the cache already, which then reports no change.
            runner.workers.queue.push(Key::of(last), Priority::Urgent);
        });
        if let Some(namespaces) = &self.namespaces {
            trigger.watch(namespaces, move |namespace| objects.keys_in(&namespace.name_any(), ""));
        }
        if let Some(resyncs) = self.resyncs() {
            resyncs.listen(Box::new(move |scope, succeeded| {
                runner.upgrade().inspect(|runner| runner.after_resync(scope, succeeded));
            }));
        }
    }

    fn process<'a>(
        &'a self,
        key: &'a Key,
        state: &'a mut ObjectState,
        permit: OwnedSemaphorePermit,
    ) -> BoxFuture<'a, Option<Instant>> {
        Box::pin(self.reconcile_if_needed(key, state, permit))
    }

    fn forget(&self, key: &Key) {
        self.subscriptions.lock().remove(key);
        self.lost.forget(key);
    }

    fn inputs<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let object = self.objects.get(key)?;
            let namespace = self.namespace_of(&object, false).await;
            let task_digest = self.task_digest(&object, &self.read_task(&object, &namespace).await);
            Some(Self::inputs_digest(&*object, &task_digest))
        })
    }

    fn preview(&self, key: Key) -> BoxFuture<'_, Option<Preview>> {
        Box::pin(async move {
            let object = self.objects.get(&key)?;
            let unplanned = |outcome| (Vec::new(), Vec::new(), Conclusion::unplanned(outcome));
            let planned = async {
                let namespace = self.namespace_of(&object, false).await;
                let inputs = match self.read_task(&object, &namespace).await? {
                    Task::Reconcile(inputs) => inputs,
                    Task::Retain(ready) => return Ok(unplanned(Ok(ready))),
                };
                let observed = self.managed.observe(&inputs.cx, inputs.goal()).await?;
                let Decision { steps, deferred, conclusion, .. } = decide(&self.options, &inputs, &observed, &[]);
                Ok((steps, deferred, conclusion))
            };
            let (steps, deferred, mut conclusion) = planned.await.unwrap_or_else(|problem| unplanned(Err(problem)));
            conclusion.report.events.extend(controls::misspelt(object.annotations(), self.options.annotations));
            Some(Preview::new(&self.workers.kind, &key, &steps, &deferred, conclusion))
        })
    }
}

impl<M: Managed> ManagedRunner<M> {
    pub fn new(
        engine: &Arc<Engine>,
        managed: M,
        options: Options<M>,
        objects: Cache<M::Object>,
        namespaces: Option<Cache<Namespace>>,
    ) -> Self {
        let workers = Workers::new(engine, &M::Object::kind(&()), options.upstream);
        let lost = Arc::new(Lost::new(M::FINALIZER));
        let changes = Arc::clone(&lost);
        objects.on_set(move |_, before, after| {
            if let (Some(before), Some(after)) = (before, after) {
                changes.note_change(before, after);
            }
        });

        Self {
            managed,
            options,
            objects,
            namespaces,
            workers,
            pruned: Pruned::default(),
            lost,
            subscriptions: Mutex::default(),
        }
    }

    pub(super) fn resyncs(&self) -> Option<&dyn AnyResyncs<M>> {
        if let ResyncMode::Listing(listing) = &self.options.resync { Some(&*listing.0) } else { None }
    }

    fn is_ours(&self, object: &Stored<M::Object>) -> bool {
        (self.options.filter)(object)
            && (object.meta().deletion_timestamp.is_none() || finalizer::is_on(object, M::FINALIZER))
    }

    fn after_resync(&self, scope: &str, succeeded: bool) {
        let subscriptions = self.subscriptions.lock();
        let is_in_scope = |key: &Key| subscriptions.get(key).is_some_and(|subscription| subscription.scope() == scope);
        if !succeeded {
            // The longest unchecked few read for themselves. So the fault shows in status, and
            // drift is still found, without every object calling a cloud that is already failing.
            let mut states = self.workers.states.lock();
            let mut idle: Vec<_> =
                states.iter_mut().filter(|(key, state)| state.due.is_none() && is_in_scope(key)).collect();
            idle.sort_by_key(|(_, state)| state.checked_at);
            for (_, state) in idle.into_iter().take(self.workers.engine.flags.concurrency.into()) {
                state.due = Some(Instant::now());
            }
        }
        for key in subscriptions.keys().filter(|key| is_in_scope(key)) {
            self.workers.queue.push(key.clone(), Priority::Routine);
        }
    }

    async fn reconcile_if_needed(
        &self,
        key: &Key,
        state: &mut ObjectState,
        permit: OwnedSemaphorePermit,
    ) -> Option<Instant> {
        let is_first = state.inputs.is_none();
        let object = match self.deleted_early(key).await {
            Ok(deleted) => deleted.or_else(|| self.objects.get(key)).filter(|object| self.is_ours(object))?,
            Err(_) => return Some(Instant::now() + self.workers.engine.flags.poll().max),
        };
        // A policy that was set a moment before a deletion may still be on its way here on another watch.
        let namespace = self.namespace_of(&object, object.meta().deletion_timestamp.is_some()).await;
        let task = self.read_task(&object, &namespace).await;
        let mut task_digest = self.task_digest(&object, &task);
        let has_changed = state.set_inputs(Self::inputs_digest(&*object, &task_digest));

        let inputs = if let Ok(Task::Reconcile(inputs)) = &task { Some(inputs) } else { None };
        let subscription = self.subscribe(key, inputs);
        let is_needed = match (state.due, inputs.zip(subscription.as_deref())) {
            _ if has_changed => true,
            (Some(due), _) => due <= Instant::now(),
            (None, Some((inputs, subscription))) => self.needs_reconcile(&object, inputs, subscription, state),
            (None, None) => is_first,
        };
        let priority = match std::mem::take(&mut state.priority) {
            _ if has_changed => Priority::Urgent,
            _ if state.attempt.is_underway() => Priority::Underway,
            earlier => earlier,
        };
        if !is_needed {
            return state.due;
        }

        let (scope, is_valid) = (inputs.and_then(|inputs| inputs.scope.clone()), inputs.is_some());
        state.due_since = state.due_since.filter(|_| !has_changed).or_else(|| Some(std::time::Instant::now()));
        if scope.as_ref().is_some_and(|scope| !self.workers.limiter.try_start(scope, key, priority)) {
            (state.due, state.priority) = (Some(Instant::now()), priority);
            return None;
        }
        // A reconcile in a scope counts against that scope's limit, and not against the kind's.
        let _permit = scope.is_none().then_some(permit);
        // Boxed, or every key that is taken would carry the whole of a reconcile.
        let left = Box::pin(self.reconcile(key, Arc::clone(&object), task, subscription, state)).await;
        scope.inspect(|scope| self.workers.limiter.finish(scope));

        // Our own change to the spec is no edit, or a step that has just failed would be repeated at once.
        if left.meta().generation != object.meta().generation {
            task_digest = self.task_digest(&left, &self.read_task(&left, &namespace).await);
        }
        state.inputs = Some(Self::inputs_digest(&*left, &task_digest));
        if matches!(self.options.resync, ResyncMode::Periodic) && is_valid {
            let (engine, now) = (&self.workers.engine, Instant::now());
            state.due.get_or_insert_with(|| engine.next_resync(now, jitter(engine.flags.resync_interval)));
        }
        state.due
    }

    /// The last state of an object that went in spite of our finalizer. It comes before a successor with its name.
    async fn deleted_early(&self, key: &Key) -> Result<Option<Arc<Stored<M::Object>>>, CallError> {
        let Some(last) = self.lost.deleted(key) else { return Ok(None) };
        // It may only have left this process's selector.
        if self.objects.read_live(key).await?.is_some_and(|live| live.uid() == last.uid()) {
            self.lost.forget(key);
            return Ok(None);
        }
        Ok(Some(last))
    }

    fn subscribe(&self, key: &Key, inputs: Option<&Inputs<'_, M>>) -> Option<Arc<dyn AnySubscription<M>>> {
        let subscription = inputs.and_then(|inputs| self.resyncs()?.subscribe(&self.managed, &inputs.cx));
        match &subscription {
            Some(subscription) => drop(self.subscriptions.lock().insert(key.clone(), Arc::clone(subscription))),
            None => drop(self.subscriptions.lock().remove(key)),
        }
        subscription
    }

    /// Whether the resync fails to prove that there is nothing to do.
    fn needs_reconcile(
        &self,
        object: &Stored<M::Object>,
        inputs: &Inputs<'_, M>,
        subscription: &dyn AnySubscription<M>,
        state: &mut ObjectState,
    ) -> bool {
        if state.attempt.rejected_metadata.is_some() {
            return false;
        }
        let is_unchecked = state.checked_at.is_none();
        // Only what an earlier process finished can wait for the first listing.
        let was_finished =
            || inputs.desired.is_some() && finalizer::is_on(object, M::FINALIZER) && status::is_current(object);
        if is_unchecked && !was_finished() {
            return true;
        }
        let Some(listed) = subscription.listed() else { return is_unchecked && subscription.has_failed() };
        if state.checked_at >= Some(listed.end) || state.last_cloud_write >= Some(listed.start) {
            return false;
        }
        state.checked_at = Some(listed.end);
        let lookup = |desired| subscription.lookup(&self.managed, &inputs.cx, desired);
        let Some(observed) = inputs.desired.as_ref().and_then(lookup) else { return true };
        let decision = decide(&self.options, inputs, &observed, &state.attempt.rejected_steps);
        let would_write = self.would_write(object, inputs, &decision, state);
        if !would_write {
            state.waiter = decision.conclusion.resync_soon.then(|| subscription.waiter());
            state.count(&self.workers.label, Some(&decision.conclusion.outcome));
            METRICS.replace_gauges(&mut state.gauges, decision.conclusion.report.gauges);
        }
        would_write
    }

    /// Whether a reconcile that came to `decision` would write anything, anywhere.
    fn would_write(
        &self,
        object: &Stored<M::Object>,
        inputs: &Inputs<'_, M>,
        decision: &Decision<M>,
        state: &ObjectState,
    ) -> bool {
        let Decision { steps, stored, conclusion, .. } = decision;
        let steps = if conclusion.is_held { &[] } else { steps.as_slice() };
        if self.workers.engine.flags.dry_run {
            let mut conclusion = conclusion.clone();
            conclusion.report.events.extend(steps.iter().map(dry_run_event));
            return !conclusion.was_emitted(state);
        }
        !steps.is_empty()
            || decision.amendment.is_some()
            || conclusion.outcome.as_ref().is_err_and(|problem| matches!(problem.next, Next::Waiting | Next::Retry))
            || !has_metadata::<M>(object, &record::annotations(&inputs.cx.identity, stored))
            || self.status_due(object, &object.status(), conclusion, state).is_some()
            || conclusion.report.dependents.iter().any(|dependent| dependent.is_due(&state.attempt))
            || (self.options.status == StatusStyle::NoStatus && !conclusion.was_emitted(state))
    }
}
