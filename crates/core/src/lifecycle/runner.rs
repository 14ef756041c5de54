//! Says when an object gets a pass.
//!
//! Anything may wake an object, and waking is cheap. A pass, with its live read, follows only if
//! an input changed, a timer ran out, or the sweep's listing disagrees with what the object says.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Namespace;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    Preview, Reconciler, Scope, Waker,
    decision::decide,
    inputs::{Inputs, Task, object_digest, task_digest},
    memory::{Attempt, Memory},
    pass::Pass,
    seats::Seats,
    status::{self, Pruned},
    writer::has_finalizer,
};
use crate::{
    Cache, Key, Problem, Stored, Sweeps,
    app::Process,
    controls::Annotations,
    metrics::METRICS,
    queue::{Lane, Queue},
    sweep::Sweep,
};

/// A [`Runner`] of any kind, as the commands see it.
pub(crate) trait Job: Send + Sync {
    fn kind(&self) -> String;
    fn keys(&self) -> Vec<Key>;
    /// The objects that a [`Waker`] has woken since the last call. Only for when the job is not running.
    fn take_woken(&self) -> Vec<Key>;
    /// Returns once `stop` has fired and the passes under way have ended.
    fn run(self: Arc<Self>, stop: CancellationToken) -> BoxFuture<'static, ()>;
    fn preview(&self, keys: Vec<Key>) -> BoxFuture<'_, Vec<Preview>>;
}

pub(crate) struct Runner<R: Reconciler> {
    pub(super) process: Arc<Process>,
    pub(super) reconciler: R,
    pub(super) objects: Cache<R::Object>,
    pub(super) pruned: Pruned,
    /// The `controller` label of its metrics.
    pub(super) label: String,
    pub(super) seats: Seats<Scope<R>>,
    /// None for a cluster-scoped kind, and for one that keeps no record.
    namespaces: Option<Cache<Namespace>>,
    sweeps: Arc<Sweeps<R::Lister>>,
    queue: Arc<Queue>,
    /// Boxed, since up to half of a table's slots are empty.
    memories: Mutex<HashMap<Key, Box<Memory>>>,
    subscriptions: Mutex<HashMap<Key, Arc<Sweep<R::Lister>>>>,
}

impl<R: Reconciler> Job for Runner<R> {
    fn kind(&self) -> String {
        R::Object::kind(&()).into_owned()
    }

    fn keys(&self) -> Vec<Key> {
        self.objects.select(|key, object| Self::is_due_attention(object).then(|| key.clone()))
    }

    fn take_woken(&self) -> Vec<Key> {
        self.queue.drain()
    }

    fn run(self: Arc<Self>, stop: CancellationToken) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            self.listen();
            let workers = self.process.settings.concurrency;
            METRICS.max_workers.with([&self.label]).inc_by(workers.into());
            // Touched so that they read zero, not absent, on a controller that never failed.
            for counter in [&METRICS.errors, &METRICS.terminal_errors] {
                counter.with([&self.label]);
            }
            let (desks, mut turns) = (Arc::new(Semaphore::new(workers.into())), JoinSet::new());
            let next = || async { Some((Arc::clone(&desks).acquire_owned().await.ok()?, self.queue.take().await)) };
            while let Some((desk, (key, lane))) = stop.run_until_cancelled(next()).await.flatten() {
                turns.spawn(Arc::clone(&self).work(key, lane, desk, stop.clone()));
                while turns.try_join_next().is_some() {}
                // Most wakes await nothing, and ten thousand of them must not starve the Lease.
                tokio::task::yield_now().await;
            }
            turns.join_all().await;
        })
    }

    fn preview(&self, keys: Vec<Key>) -> BoxFuture<'_, Vec<Preview>> {
        Box::pin(self.preview_all(keys))
    }
}

impl<R: Reconciler> Runner<R> {
    pub fn new(
        process: Arc<Process>,
        reconciler: R,
        objects: Cache<R::Object>,
        namespaces: Option<Cache<Namespace>>,
        sweeps: Arc<Sweeps<R::Lister>>,
    ) -> Arc<Self> {
        let label = R::Object::kind(&()).to_lowercase();
        let (pruned, queue, memories, subscriptions) = Default::default();
        Arc::new(Self {
            seats: Seats::new(process.settings.concurrency),
            process,
            reconciler,
            objects,
            pruned,
            label,
            namespaces,
            sweeps,
            queue,
            memories,
            subscriptions,
        })
    }

    pub fn waker(&self) -> Waker {
        let objects = self.objects.clone();
        Waker::new(Arc::clone(&self.queue), move || {
            objects.select(|key, object| R::handles(object).then(|| key.clone()))
        })
    }

    pub(super) fn check_leading(&self) -> Result<(), Problem> {
        if self.process.may_write() { Ok(()) } else { Err(Problem::retry("NotLeading", "the Lease has run out")) }
    }

    fn is_due_attention(object: &Stored<R::Object>) -> bool {
        R::handles(object) && (object.meta().deletion_timestamp.is_none() || has_finalizer::<R>(object))
    }

    fn listen(self: &Arc<Self>) {
        let (waker, objects) = (self.waker(), self.objects.clone());
        waker.follow(&self.objects, |object| vec![Key::of(object)]);
        if let Some(namespaces) = &self.namespaces {
            waker.follow(namespaces, move |namespace| objects.keys_in(&namespace.name_any(), ""));
        }

        let runner: Weak<Self> = Arc::downgrade(self);
        self.sweeps.on_sweep(move |scope, succeeded| {
            if let Some(runner) = runner.upgrade() {
                runner.after_sweep(scope, succeeded);
            }
        });

        for key in self.keys() {
            self.queue.push(key, Lane::Routine);
        }
    }

    fn after_sweep(&self, scope: &Scope<R>, succeeded: bool) {
        let subscriptions = self.subscriptions.lock();
        let keys = subscriptions.iter().filter(|(_, sweep)| sweep.scope == *scope).map(|(key, _)| key);
        if !succeeded {
            // The longest unchecked few read for themselves. So the fault shows in status, and
            // drift is still found, without every object calling a cloud that is already failing.
            let mut memories = self.memories.lock();
            let mut resting: Vec<_> = memories
                .iter_mut()
                .filter(|(key, memory)| {
                    memory.due.is_none() && subscriptions.get(key).is_some_and(|s| s.scope == *scope)
                })
                .map(|(_, memory)| memory)
                .collect();
            resting.sort_by_key(|memory| memory.checked_at);
            for memory in resting.into_iter().take(self.process.settings.concurrency.into()) {
                memory.due = Some(Instant::now());
            }
        }
        for key in keys {
            self.queue.push(key.clone(), Lane::Routine);
        }
    }

    /// `desk` bounds the work that belongs to no scope. A pass gives it up for a seat in its own.
    async fn work(self: Arc<Self>, key: Key, lane: Lane, desk: OwnedSemaphorePermit, stop: CancellationToken) {
        let Some(_turn) = stop.run_until_cancelled(self.process.turn.read()).await else { return };
        let mut memory = self.memories.lock().remove(&key).unwrap_or_default();
        let due = if let Some(object) = self.objects.get(&key).filter(|object| Self::is_due_attention(object)) {
            // What was there at the start is a backlog. Only what has come since is news.
            memory.is_urgent |= memory.seen.is_none() && lane == Lane::Urgent;
            let due = match memory.gather(self.reconciler.debounce(), Instant::now()) {
                None => self.attend(&key, object, &mut memory, desk).await,
                put_off => put_off,
            };
            self.memories.lock().insert(key.clone(), memory);
            due
        } else {
            self.subscriptions.lock().remove(&key);
            self.count(&mut memory, None);
            METRICS.replace_readings(&mut memory.readings, Vec::new());
            None
        };
        self.queue.finish(key, due);
        for called in self.seats.call_next() {
            self.queue.push(called, Lane::Urgent);
        }
    }

    /// Returns when the object is next due, if time alone is to wake it.
    async fn attend(
        &self,
        key: &Key,
        object: Arc<Stored<R::Object>>,
        memory: &mut Memory,
        desk: OwnedSemaphorePermit,
    ) -> Option<Instant> {
        let (namespace, lookup) = match self.gather_inputs(&object).await {
            Ok(annotations) => (annotations, Ok(())),
            Err(problem) => (Annotations::new(), Err(problem)),
        };
        let task = lookup.and_then(|()| self.read_task(&object, &namespace));
        let seen = (object_digest(&*object), task_digest(&task));
        let has_changed = memory.seen.as_ref().is_some_and(|before| *before != seen);
        if has_changed {
            memory.attempt = Attempt::default();
        }

        let sweep = self.subscribe(key, &task);
        let needs_pass = match (memory.due, &task, &sweep) {
            _ if has_changed => true,
            (Some(due), ..) => due <= Instant::now(),
            (None, Ok(Task::Reconcile(inputs)), Some(sweep)) => self.review(&object, inputs, sweep, memory),
            (None, ..) => memory.seen.is_none(),
        };
        let is_urgent = std::mem::take(&mut memory.is_urgent) || has_changed;
        memory.seen = Some(seen.clone());
        if !needs_pass {
            return memory.due;
        }

        let scope = match &task {
            Ok(Task::Reconcile(inputs)) => Some(inputs.scope.clone()),
            _ => None,
        };
        let lane = match (memory.owes_status, is_urgent) {
            (true, _) => Lane::Owed,
            (false, true) => Lane::Urgent,
            (false, false) => Lane::Routine,
        };
        if scope.as_ref().is_some_and(|scope| !self.seats.take(scope, key, lane)) {
            (memory.due, memory.is_urgent) = (Some(Instant::now()), is_urgent);
            return None;
        }
        let _desk = scope.is_none().then_some(desk);
        let expectation = sweep.map(|sweep| Arc::clone(&sweep.expectation));
        // Boxed, or every wake would carry the whole of a pass.
        let left = Box::pin(Pass::new(self, Arc::clone(&object), memory).run(task, expectation)).await;
        if let Some(scope) = &scope {
            self.seats.leave(scope);
        }
        // Our own change to the spec is no edit, or a step that has just failed would be repeated at once.
        let is_amended = left.meta().generation != object.meta().generation;
        let inputs = if is_amended { task_digest(&self.read_task(&left, &namespace)) } else { seen.1 };
        memory.seen = Some((object_digest(&*left), inputs));
        memory.due
    }

    /// Whether the sweep fails to prove that there is nothing to do.
    fn review(
        &self,
        object: &Stored<R::Object>,
        inputs: &Inputs<'_, R>,
        sweep: &Sweep<R::Lister>,
        memory: &mut Memory,
    ) -> bool {
        if memory.attempt.rejected_metadata.is_some() {
            return false;
        }
        let is_unchecked = memory.checked_at.is_none();
        // Only what an earlier process finished can wait for the first listing.
        if is_unchecked && !(inputs.desired.is_some() && has_finalizer::<R>(object) && status::is_current(object)) {
            return true;
        }
        let Some(snapshot) = sweep.latest() else { return is_unchecked && sweep.failure().is_some() };
        if memory.checked_at >= Some(snapshot.ended) || memory.last_cloud_write >= Some(snapshot.began) {
            return false;
        }
        memory.checked_at = Some(snapshot.ended);
        let recall = |desired| self.reconciler.recall(&inputs.subject, desired, &snapshot.listing);
        let Some(observed) = inputs.desired.as_ref().and_then(recall) else { return true };
        let decision = decide(&self.reconciler, inputs, &observed, &memory.attempt.refusals);
        let is_at_rest = self.is_at_rest(object, inputs, &decision, memory);
        if is_at_rest {
            memory.expectation = decision.report.expects_news.then(|| Arc::clone(&sweep.expectation));
            self.count(memory, Some(&decision.report.outcome));
        }
        !is_at_rest
    }

    fn subscribe(&self, key: &Key, task: &Result<Task<'_, R>, Problem>) -> Option<Arc<Sweep<R::Lister>>> {
        let inputs = match task {
            Ok(Task::Reconcile(inputs)) if R::is_swept(&inputs.subject) => inputs,
            _ => {
                self.subscriptions.lock().remove(key);
                return None;
            }
        };
        let sweep = self.sweeps.subscribe(&inputs.scope);
        self.subscriptions.lock().insert(key.clone(), Arc::clone(&sweep));
        Some(sweep)
    }

    pub(super) fn read_task<'a>(
        &self,
        object: &'a Stored<R::Object>,
        namespace: &'a Annotations,
    ) -> Result<Task<'a, R>, Problem> {
        Task::read(&self.reconciler, object, namespace, self.process.settings.controls())
    }

    /// Makes the reads that a task needs, and returns the annotations of the object's namespace.
    pub(super) async fn gather_inputs(&self, object: &Stored<R::Object>) -> Result<Annotations, Problem> {
        let namespace = self.namespace_of(object).await?;
        if let Some(object) = object.decoded().filter(|object| object.meta().deletion_timestamp.is_none()) {
            self.reconciler.prepare(object).await?;
        }
        Ok(namespace)
    }

    /// The annotations of the object's namespace. A deletion reads them live, since a policy set
    /// a moment before may still be on its way here on another watch.
    async fn namespace_of(&self, object: &Stored<R::Object>) -> Result<Annotations, Problem> {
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
}
