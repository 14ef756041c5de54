//! The loop that takes a reconciler's keys from its queue.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, future::BoxFuture, stream};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{Engine, ObjectState, Preview, Priority, Queue, ScopeLimiter, Upstream};
use crate::{
    kube::{Key, Source},
    metrics::METRICS,
    problem::Problem,
};

/// A reconciler of any kind, as the workers and the commands see it.
pub(crate) trait Job: Send + Sync {
    fn workers(&self) -> &Workers;
    fn keys(&self) -> Vec<Key>;
    fn has(&self, key: &Key) -> bool;
    fn debounce(&self) -> Duration;
    fn lacks_status(&self) -> bool {
        false
    }
    /// Called once, before any key is taken.
    fn start(self: Arc<Self>) {}
    /// Reconciles the key if it needs that, and returns when to take it again if nothing enqueues it sooner.
    fn process<'a>(
        &'a self,
        key: &'a Key,
        state: &'a mut ObjectState,
        permit: OwnedSemaphorePermit,
    ) -> BoxFuture<'a, Option<Instant>>;
    fn forget(&self, _key: &Key) {}
    /// A digest of all that the key's reconcile takes from the cluster.
    fn inputs<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Option<String>>;

    fn preview(&self, key: Key) -> BoxFuture<'_, Option<Preview>>;
}

pub(crate) struct Workers {
    pub kind: String,
    pub(super) engine: Arc<Engine>,
    pub(super) upstream: &'static dyn Upstream,
    /// The `controller` label of its metrics.
    pub(super) label: String,
    pub(super) queue: Queue,
    pub(super) limiter: ScopeLimiter,
    /// The kinds that it watches.
    pub(super) sources: Mutex<Vec<Box<dyn Source>>>,
    /// Boxed, since up to half of a table's slots are empty.
    pub(super) states: Mutex<HashMap<Key, Box<ObjectState>>>,
}

impl Workers {
    pub(super) fn new(engine: &Arc<Engine>, kind: &str, upstream: &'static dyn Upstream) -> Self {
        let (limiter, (queue, sources, states)) = (ScopeLimiter::new(engine.flags.concurrency), Default::default());
        Self {
            kind: kind.to_owned(),
            engine: Arc::clone(engine),
            upstream,
            label: kind.to_lowercase(),
            queue,
            limiter,
            sources,
            states,
        }
    }

    pub(super) fn check_sources(&self) -> Result<(), Problem> {
        self.sources.lock().iter().try_for_each(|source| source.check())
    }
}

impl dyn Job {
    /// Returns once `stop` has fired and the reconciles under way have ended.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let Workers { engine, label, queue, .. } = self.workers();
        Arc::clone(&self).start();
        self.enqueue_all();
        METRICS.max_workers.with([label]).inc_by(engine.flags.concurrency.into());
        // Touched so that they read zero, not absent, on a controller that never failed.
        for counter in [&METRICS.errors, &METRICS.terminal_errors] {
            counter.with([label]);
        }
        let (permits, mut tasks) = (Arc::new(Semaphore::new(engine.flags.concurrency.into())), JoinSet::new());
        let next = || async { Some((Arc::clone(&permits).acquire_owned().await.ok()?, queue.take().await)) };
        while let Some((permit, (key, priority))) = stop.run_until_cancelled(next()).await.flatten() {
            tasks.spawn(Arc::clone(&self).work(key, priority, permit, stop.clone()));
            while tasks.try_join_next().is_some() {}
            // Most keys await nothing, and ten thousand of them must not starve the Lease.
            tokio::task::yield_now().await;
        }
        tasks.join_all().await;
    }

    async fn work(
        self: Arc<Self>,
        key: Key,
        priority: Priority,
        permit: OwnedSemaphorePermit,
        stop: CancellationToken,
    ) {
        let Workers { engine, label, queue, limiter, states, .. } = self.workers();
        let Some(_draining) = stop.run_until_cancelled(engine.drain_lock.read()).await else { return };
        let (mut state, mut due) = (states.lock().remove(&key).unwrap_or_default(), None);
        if self.has(&key) {
            if state.inputs.is_none() && priority == Priority::Urgent {
                state.priority = Priority::New;
            }
            due = match state.debounce(self.debounce(), Instant::now()) {
                None => self.process(&key, &mut state, permit).await,
                put_off => put_off,
            };
            states.lock().insert(key.clone(), state);
        } else {
            self.forget(&key);
            state.count(label, None);
            METRICS.replace_gauges(&mut state.gauges, Vec::new());
        }
        queue.finish(key, due);
        limiter.next_ready().into_iter().for_each(|key| queue.push(key, Priority::Urgent));
    }

    pub fn enqueue_all(&self) {
        self.keys().into_iter().for_each(|key| self.workers().queue.push(key, Priority::Routine));
    }

    pub async fn preview_all(&self, keys: Vec<Key>) -> Vec<Preview> {
        let previews: Vec<_> = keys.into_iter().map(|key| self.preview(key)).collect();
        let previews = stream::iter(previews).buffered(self.workers().engine.flags.concurrency.into());
        previews.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }
}
