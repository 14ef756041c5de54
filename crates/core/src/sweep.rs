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
use tokio::time::{Instant, sleep, sleep_until};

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

    /// Everything, or an error: a partial listing would read as absence.
    fn list(&self, scope: &Self::Scope) -> impl Future<Output = Result<Self::Listing, Problem>> + Send;

    /// A cheap look at whether what objects are waiting for has changed since `listing`.
    fn has_news(
        &self,
        _scope: &Self::Scope,
        _listing: &Self::Listing,
    ) -> impl Future<Output = Result<bool, Problem>> + Send {
        std::future::ready(Ok(false))
    }
}

pub(crate) struct Snapshot<T> {
    pub began: Instant,
    pub ended: Instant,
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
pub(crate) struct Sweep<L: Lister> {
    pub scope: L::Scope,
    /// Each object that expects news holds a clone.
    pub expectation: Arc<()>,
    progress: Mutex<Progress<L::Listing>>,
}

struct Progress<T> {
    has_tried: bool,
    latest: Option<Arc<Snapshot<T>>>,
}

impl<L: Lister> Sweep<L> {
    pub fn latest(&self) -> Option<Arc<Snapshot<L::Listing>>> {
        self.progress.lock().latest.clone()
    }

    pub fn has_tried(&self) -> bool {
        self.progress.lock().has_tried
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

    pub(crate) fn subscribe(self: &Arc<Self>, scope: &L::Scope) -> Arc<Sweep<L>> {
        let mut running = self.running.lock();
        if let Some(sweep) = running.get(scope).and_then(Weak::upgrade) {
            return sweep;
        }
        let progress = Mutex::new(Progress { has_tried: false, latest: None });
        let sweep = Arc::new(Sweep { scope: scope.clone(), expectation: Arc::default(), progress });
        running.retain(|_, sweep| sweep.strong_count() > 0);
        running.insert(scope.clone(), Arc::downgrade(&sweep));
        tokio::spawn(Arc::clone(self).repeat(Arc::downgrade(&sweep), format!("{}/{scope}", L::NAME)));
        sweep
    }

    async fn repeat(self: Arc<Self>, subscription: Weak<Sweep<L>>, label: String) {
        let (mut failures, mut last_problem) = (0, None);
        while let Some(sweep) = subscription.upgrade() {
            let result = self.sweep(&sweep, &label).await;
            let is_expectant = sweep.is_expectant();
            drop(sweep);
            let Err(problem) = result else {
                (failures, last_problem) = (0, None);
                self.rest(&subscription).await;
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
            sleep(if is_expectant { pause.min(NEWS_INTERVAL) } else { pause }).await;
            (failures, last_problem) = (failures.saturating_add(1), Some(problem.message));
        }
        // Left standing, the last success would age into a false alarm.
        METRICS.last_sweep.remove([&label]);
    }

    async fn sweep(&self, sweep: &Sweep<L>, label: &str) -> Result<(), Problem> {
        let began = Instant::now();
        let result = self.lister.list(&sweep.scope).await.map(|listing| {
            sweep.progress.lock().latest = Some(Arc::new(Snapshot { began, ended: Instant::now(), listing }));
            METRICS.last_sweep.with([label]).set(Timestamp::now().as_second());
        });
        sweep.progress.lock().has_tried = true;
        METRICS.sweeps.with([label, if result.is_ok() { "success" } else { "error" }]).inc();
        for listener in self.listeners.lock().iter() {
            listener(&sweep.scope, result.is_ok());
        }
        result
    }

    /// Returns when the next sweep is due, or there is news, or the last subscriber has gone.
    async fn rest(&self, subscription: &Weak<Sweep<L>>) {
        let start = Instant::now();
        let due = start + jitter(self.interval);
        loop {
            sleep_until(due.min(Instant::now() + NEWS_INTERVAL)).await;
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
