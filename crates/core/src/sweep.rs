//! The sweep: one bulk listing per scope, in place of a timer per object.
//!
//! A scope is swept for as long as an object subscribes to it. So a controller that only accepts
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

use crate::{
    Problem, Settings,
    backoff::{Ramp, jitter},
    metrics::METRICS,
};

/// While an object expects news, how often [`Lister::has_news`] is asked.
const NEWS_INTERVAL: Duration = Duration::from_secs(10);
/// While an object expects news, the longest time between full sweeps.
const EXPECTANT_INTERVAL: Duration = Duration::from_mins(1);

/// Lists one side of a cloud API in bulk.
pub trait Lister: Send + Sync + 'static {
    /// What one listing covers, such as a region.
    type Scope: Clone + Eq + Hash + Display + Send + Sync;
    type Listing: Send + Sync;

    /// Names the sweep in logs and metrics.
    const NAME: &str;
    /// Whether a listing is let go as the next begins, so that two are never held. There is then
    /// no [`latest`](Sweep::latest) while a sweep is under way or failing.
    const IS_BULKY: bool = false;

    /// Everything, or an error: a partial listing would read as absence.
    fn list(&self, scope: &Self::Scope) -> impl Future<Output = Result<Self::Listing, Problem>> + Send;

    /// For a scope that must be listed more often than `--sweep-interval` says.
    fn interval(&self, _scope: &Self::Scope) -> Option<Duration> {
        None
    }

    /// A cheap look at whether what objects are waiting for has changed since `listing`.
    fn has_news(
        &self,
        _scope: &Self::Scope,
        _listing: &Self::Listing,
    ) -> impl Future<Output = Result<bool, Problem>> + Send {
        std::future::ready(Ok(false))
    }
}

/// For a reconciler that subscribes to no sweep.
pub struct NoSweep;

impl Lister for NoSweep {
    type Scope = &'static str;
    type Listing = ();

    const NAME: &str = "none";

    async fn list(&self, _: &Self::Scope) -> Result<(), Problem> {
        Ok(())
    }
}

pub struct Snapshot<T> {
    pub(crate) began: Instant,
    pub(crate) ended: Instant,
    pub listing: T,
}

type Listener<S> = Box<dyn Fn(&S, bool) + Send + Sync>;

/// The sweeps of one [`Lister`]. Several reconcilers may share them.
pub struct Sweeps<L: Lister> {
    lister: L,
    interval: Duration,
    backoff: Ramp,
    running: Mutex<HashMap<L::Scope, Weak<Sweep<L>>>>,
    listeners: Mutex<Vec<Listener<L::Scope>>>,
}

/// One scope's sweep. It ends once nobody holds it.
pub struct Sweep<L: Lister> {
    pub(crate) scope: L::Scope,
    /// Each object that expects news holds a clone.
    pub(crate) expectation: Arc<()>,
    progress: watch::Sender<Progress<L::Listing>>,
    /// Cuts the pause before the next try short.
    haste: Arc<Notify>,
}

struct Progress<T> {
    tries: u64,
    latest: Option<Arc<Snapshot<T>>>,
    failure: Option<Problem>,
}

impl<L: Lister> Sweep<L> {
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

    fn is_expectant(&self) -> bool {
        Arc::strong_count(&self.expectation) > 1
    }
}

impl<L: Lister> Sweeps<L> {
    pub fn new(lister: L, settings: &Settings) -> Arc<Self> {
        let interval = settings.sweep_interval;
        let backoff = Ramp { max: settings.backoff().max.min(interval), ..settings.backoff() };
        Arc::new(Self { lister, interval, backoff, running: Mutex::default(), listeners: Mutex::default() })
    }

    /// Calls `listener` after each sweep, with its scope and whether it succeeded.
    pub(crate) fn on_sweep(&self, listener: impl Fn(&L::Scope, bool) + Send + Sync + 'static) {
        self.listeners.lock().push(Box::new(listener));
    }

    /// Has `scope` listed again at once, if it is being swept.
    pub fn hasten(&self, scope: &L::Scope) {
        if let Some(sweep) = self.running.lock().get(scope).and_then(Weak::upgrade) {
            sweep.haste.notify_one();
        }
    }

    pub fn subscribe(self: &Arc<Self>, scope: &L::Scope) -> Arc<Sweep<L>> {
        let mut running = self.running.lock();
        if let Some(sweep) = running.get(scope).and_then(Weak::upgrade) {
            return sweep;
        }
        let progress = watch::Sender::new(Progress { tries: 0, latest: None, failure: None });
        let (expectation, haste) = Default::default();
        let sweep = Arc::new(Sweep { scope: scope.clone(), expectation, progress, haste });
        running.retain(|_, sweep| sweep.strong_count() > 0);
        running.insert(scope.clone(), Arc::downgrade(&sweep));
        tokio::spawn(Arc::clone(self).repeat(Arc::downgrade(&sweep), format!("{}/{scope}", L::NAME)));
        sweep
    }

    async fn repeat(self: Arc<Self>, subscription: Weak<Sweep<L>>, label: String) {
        let (mut failures, mut last_problem) = (0, None);
        while let Some(sweep) = subscription.upgrade() {
            let result = self.sweep(&sweep, &label).await;
            let (is_expectant, haste, scope) = (sweep.is_expectant(), Arc::clone(&sweep.haste), sweep.scope.clone());
            drop(sweep);
            let Err(problem) = result else {
                (failures, last_problem) = (0, None);
                self.rest(&subscription, &scope, &haste).await;
                continue;
            };
            if last_problem.as_ref() != Some(&problem.message) {
                tracing::error!(
                    scope = label,
                    operation = problem.operation,
                    cause = problem.traced(),
                    "the sweep failed"
                );
            }
            let pause = self.backoff.pause(failures);
            drop(timeout(if is_expectant { pause.min(NEWS_INTERVAL) } else { pause }, haste.notified()).await);
            (failures, last_problem) = (failures.saturating_add(1), Some(problem.message));
        }
        // Left standing, the last success would age into a false alarm.
        METRICS.last_sweep.remove([&label]);
    }

    async fn sweep(&self, sweep: &Sweep<L>, label: &str) -> Result<(), Problem> {
        let began = Instant::now();
        if L::IS_BULKY {
            sweep.progress.send_modify(|progress| progress.latest = None);
        }
        let result = self.lister.list(&sweep.scope).await.map(|listing| {
            METRICS.last_sweep.with([label]).set(Timestamp::now().as_second());
            Arc::new(Snapshot { began, ended: Instant::now(), listing })
        });
        sweep.progress.send_modify(|progress| {
            progress.tries += 1;
            progress.latest = result.clone().ok().or(progress.latest.take());
            progress.failure = result.clone().err();
        });
        METRICS.sweeps.with([label, if result.is_ok() { "success" } else { "error" }]).inc();
        for listener in self.listeners.lock().iter() {
            listener(&sweep.scope, result.is_ok());
        }
        result.map(drop)
    }

    /// Returns when the next sweep is due, or there is news, or the last subscriber has gone.
    async fn rest(&self, subscription: &Weak<Sweep<L>>, scope: &L::Scope, haste: &Notify) {
        let (start, share) = (Instant::now(), jitter(Duration::from_secs(1)).as_secs_f64());
        loop {
            let due = start + self.lister.interval(scope).unwrap_or(Duration::MAX).min(self.interval).mul_f64(share);
            if timeout_at(due.min(Instant::now() + NEWS_INTERVAL), haste.notified()).await.is_ok() {
                return;
            }
            let Some(sweep) = subscription.upgrade().filter(|_| Instant::now() < due) else { return };
            let Some(snapshot) = sweep.latest().filter(|_| sweep.is_expectant()) else { continue };
            // A look that fails ends the rest too: the sweep after it reports the cause.
            if start.elapsed() >= EXPECTANT_INTERVAL
                || self.lister.has_news(&sweep.scope, &snapshot.listing).await != Ok(false)
            {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests;
