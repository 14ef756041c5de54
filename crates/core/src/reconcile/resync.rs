//! Resyncs, which find drift with one bulk listing per scope, in place of a timer per object.
//!
//! A scope is resynced for as long as an object subscribes to it. So a controller that only accepts
//! shares never lists, and needs no permission to list, the shares that its account owns.

use std::{
    collections::HashMap,
    fmt::Display,
    hash::Hash,
    sync::{Arc, Weak},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout, timeout_at},
};

use super::Engine;
use crate::{
    backoff::{Backoff, jitter},
    metrics::METRICS,
    problem::Problem,
};

/// While an object waits for something to appear, how often [`Lister::has_changed`] is asked.
const CHANGE_CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// While an object waits for something to appear, the longest time between full resyncs.
const SHORT_INTERVAL: Duration = Duration::from_mins(1);

/// Lists one side of a cloud API in bulk.
pub trait Lister: Send + Sync + 'static {
    /// What one listing covers, such as a region.
    type Scope: Clone + Eq + Hash + Display + Send + Sync;
    type Listing: Send + Sync;

    /// Names the resync in logs and metrics.
    const NAME: &str;
    /// Whether a listing is let go as the next begins, so that two are never held. There is then
    /// no [`latest`](Subscription::latest) while a resync is under way or failing.
    const DROP_BEFORE_RELIST: bool = false;

    /// Everything, or an error: a partial listing would read as absence.
    fn list(&self, scope: &Self::Scope) -> impl Future<Output = Result<Self::Listing, Problem>> + Send;

    /// For a scope that must be listed more often than `--sweep-interval` says.
    fn interval(&self, _scope: &Self::Scope) -> Option<Duration> {
        None
    }

    /// The resync of `scope` has ended, so its clients can go. The `others` are still being resynced.
    fn forget(&self, _scope: &Self::Scope, _others: &[&Self::Scope]) {}

    /// A cheap check of whether what objects are waiting for has changed since `listing`.
    fn has_changed(
        &self,
        _scope: &Self::Scope,
        _listing: &Self::Listing,
    ) -> impl Future<Output = Result<bool, Problem>> + Send {
        std::future::ready(Ok(false))
    }
}

pub struct Snapshot<T> {
    pub(crate) began: Instant,
    pub(crate) ended: Instant,
    pub listing: T,
}

pub(super) type Listener = Box<dyn Fn(&str, bool) + Send + Sync>;

/// The resyncs of one [`Lister`]. Several reconcilers may share them.
pub struct Resyncs<L: Lister> {
    lister: L,
    engine: Arc<Engine>,
    running: Mutex<HashMap<L::Scope, Weak<Subscription<L>>>>,
    listeners: Mutex<Vec<Listener>>,
}

/// One scope's resync. It ends once nobody holds it.
pub struct Subscription<L: Lister> {
    scope: L::Scope,
    pub(super) label: String,
    /// Each object that waits for something to appear holds a clone.
    pub(crate) waiters: Arc<()>,
    progress: watch::Sender<Progress<L::Listing>>,
    /// Cuts the delay before the next try short.
    interrupt: Arc<Notify>,
}

impl<L: Lister> Drop for Subscription<L> {
    fn drop(&mut self) {
        self.interrupt.notify_one();
    }
}

struct Progress<T> {
    tries: u64,
    latest: Option<Arc<Snapshot<T>>>,
    failure: Option<Problem>,
}

impl<L: Lister> Subscription<L> {
    pub fn latest(&self) -> Option<Arc<Snapshot<L::Listing>>> {
        self.progress.borrow().latest.clone()
    }

    /// Why the last try failed, if it did.
    pub fn failure(&self) -> Option<Problem> {
        self.progress.borrow().failure.clone()
    }

    pub fn tries(&self) -> u64 {
        self.progress.borrow().tries
    }

    pub async fn until_tried(&self, times: u64) {
        // The sender is ours, so the channel can't close.
        drop(self.progress.subscribe().wait_for(|progress| progress.tries >= times).await);
    }

    fn has_waiters(&self) -> bool {
        Arc::strong_count(&self.waiters) > 1
    }
}

impl<L: Lister> Resyncs<L> {
    pub(crate) fn new(lister: L, engine: Arc<Engine>) -> Arc<Self> {
        Arc::new(Self { lister, engine, running: Mutex::default(), listeners: Mutex::default() })
    }

    /// Calls `listener` after each resync, with its scope and whether it succeeded.
    pub(crate) fn on_resync(&self, listener: impl Fn(&str, bool) + Send + Sync + 'static) {
        self.listeners.lock().push(Box::new(listener));
    }

    /// Has `scope` listed again at once, if it is being resynced.
    pub fn resync_now(&self, scope: &L::Scope) {
        if let Some(subscription) = self.running.lock().get(scope).and_then(Weak::upgrade) {
            subscription.interrupt.notify_one();
        }
    }

    pub fn subscribe(self: &Arc<Self>, scope: &L::Scope) -> Arc<Subscription<L>> {
        let mut running = self.running.lock();
        if let Some(subscription) = running.get(scope).and_then(Weak::upgrade) {
            return subscription;
        }
        let progress = watch::Sender::new(Progress { tries: 0, latest: None, failure: None });
        let (waiters, interrupt) = Default::default();
        let subscription =
            Arc::new(Subscription { scope: scope.clone(), label: scope.to_string(), waiters, progress, interrupt });
        running.insert(scope.clone(), Arc::downgrade(&subscription));
        tokio::spawn(Arc::clone(self).repeat(Arc::downgrade(&subscription), scope.clone()));
        subscription
    }

    async fn repeat(self: Arc<Self>, weak: Weak<Subscription<L>>, scope: L::Scope) {
        let (flags, label) = (&self.engine.flags, format!("{}/{scope}", L::NAME));
        let backoff = Backoff { max: flags.backoff().max.min(flags.resync_interval), ..flags.backoff() };
        let (mut failures, mut last_problem) = (0, None);
        while let Some(subscription) = weak.upgrade() {
            let result = self.list(&subscription, &label).await;
            let (has_waiters, interrupt) = (subscription.has_waiters(), Arc::clone(&subscription.interrupt));
            drop(subscription);
            let Err(problem) = result else {
                (failures, last_problem) = (0, None);
                self.wait(&weak, &scope, &interrupt).await;
                continue;
            };
            if last_problem.as_ref() != Some(&problem.message) {
                let (operation, cause) = (problem.operation, problem.traced());
                tracing::error!(scope = label, operation, cause, "the resync failed");
            }
            let delay = backoff.delay(failures);
            let delay = if has_waiters { delay.min(CHANGE_CHECK_INTERVAL) } else { delay };
            drop(timeout(delay, interrupt.notified()).await);
            (failures, last_problem) = (failures.saturating_add(1), Some(problem.message));
        }
        self.end(&scope, &label);
    }

    fn end(&self, scope: &L::Scope, label: &str) {
        let mut running = self.running.lock();
        running.retain(|_, subscription| subscription.strong_count() > 0);
        if !running.contains_key(scope) {
            // Left standing, the last success would age into a false alarm.
            METRICS.last_resync.remove([label]);
            METRICS.resyncs.remove([label, "success"]);
            METRICS.resyncs.remove([label, "error"]);
            self.lister.forget(scope, &running.keys().collect::<Vec<_>>());
        }
    }

    async fn list(&self, subscription: &Subscription<L>, label: &str) -> Result<(), Problem> {
        let began = Instant::now();
        if L::DROP_BEFORE_RELIST {
            subscription.progress.send_modify(|progress| progress.latest = None);
        }
        let result = self.lister.list(&subscription.scope).await.map(|listing| {
            METRICS.last_resync.with([label]).set(Timestamp::now().as_second());
            Arc::new(Snapshot { began, ended: Instant::now(), listing })
        });
        subscription.progress.send_modify(|progress| {
            progress.tries += 1;
            progress.latest = result.clone().ok().or(progress.latest.take());
            progress.failure = result.clone().err();
        });
        METRICS.resyncs.with([label, if result.is_ok() { "success" } else { "error" }]).inc();
        for listener in self.listeners.lock().iter() {
            listener(&subscription.label, result.is_ok());
        }
        result.map(drop)
    }

    /// Returns when the next resync is due, or something has changed, or the last subscriber has gone.
    async fn wait(&self, weak: &Weak<Subscription<L>>, scope: &L::Scope, interrupt: &Notify) {
        let (start, share) = (Instant::now(), jitter(Duration::from_secs(1)).as_secs_f64());
        loop {
            let interval = self.lister.interval(scope).unwrap_or(Duration::MAX).min(self.engine.flags.resync_interval);
            let due = self.engine.next_resync(start, interval.mul_f64(share));
            if timeout_at(due.min(Instant::now() + CHANGE_CHECK_INTERVAL), interrupt.notified()).await.is_ok() {
                return;
            }
            let Some(subscription) = weak.upgrade().filter(|_| Instant::now() < due) else { return };
            let Some(snapshot) = subscription.latest().filter(|_| subscription.has_waiters()) else { continue };
            // A check that fails ends the wait too: the resync after it reports the cause.
            if start.elapsed() >= SHORT_INTERVAL
                || self.lister.has_changed(&subscription.scope, &snapshot.listing).await != Ok(false)
            {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests;
