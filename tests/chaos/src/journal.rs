//! Every call that a case's controllers make, and the oracle's verdict after each write.

use std::{sync::Arc, time::Instant};

use harness::wait;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::{
    oracle::{Oracle, Resource},
    scenario::Scenario,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Cluster,
    Cloud,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Lease,
    /// A write that the server did not take.
    Refused,
    Committed,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub replica: usize,
    /// When it reached the proxy.
    pub at: Instant,
    pub side: Side,
    /// The cloud's operation, or the like of `resourceshares.main.status`.
    pub target: String,
    pub effect: Effect,
}

impl Call {
    pub fn is_write(&self) -> bool {
        matches!(self.effect, Effect::Refused | Effect::Committed)
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.target, if self.effect == Effect::Refused { " (refused)" } else { "" })
    }
}

pub struct Journal {
    scenario: Arc<dyn Scenario>,
    calls: Mutex<Vec<Call>>,
    oracle: Mutex<Oracle>,
    /// The first, which stands whatever happens later.
    failure: Mutex<Option<anyhow::Error>>,
}

impl Journal {
    pub fn new(scenario: Arc<dyn Scenario>) -> anyhow::Result<Self> {
        let oracle = Mutex::new(Oracle::new(scenario.list_resources()?));
        Ok(Self { scenario, calls: Mutex::default(), oracle, failure: Mutex::default() })
    }

    /// Blocks while a write's outcome is judged.
    pub fn record(&self, call: Call) {
        if call.effect == Effect::Committed
            && call.side == self.side()
            && let Err(failure) = self.list_resources()
        {
            self.failure.lock().get_or_insert(failure.context(format!("after {}", call.target)));
        }
        self.calls.lock().push(call);
    }

    /// What exists now, if the oracle allows it.
    pub fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        // Held throughout, so that no listing is judged after a later one.
        let mut oracle = self.oracle.lock();
        // The API server may be restarting.
        let now = wait::until("a listing", || Ok(self.scenario.list_resources().ok()))
            .or_else(|_| self.scenario.list_resources())?;
        oracle.judge(&now)?;
        Ok(now)
    }

    /// Where the scenario's resources are.
    pub fn side(&self) -> Side {
        self.scenario.side()
    }

    pub fn check(&self) -> anyhow::Result<()> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }

    pub fn oracle(&self) -> MutexGuard<'_, Oracle> {
        self.oracle.lock()
    }

    /// For [`since`](Self::since).
    pub fn mark(&self) -> usize {
        self.calls.lock().len()
    }

    pub fn since(&self, mark: usize) -> MappedMutexGuard<'_, [Call]> {
        MutexGuard::map(self.calls.lock(), |calls| calls.get_mut(mark..).unwrap_or_default())
    }

    /// The committed writes, each numbered among those to its target: `CreateListener.2`.
    pub fn writes_since(&self, mark: usize) -> Vec<String> {
        let calls = self.since(mark);
        let targets: Vec<&String> =
            calls.iter().filter(|call| call.effect == Effect::Committed).map(|call| &call.target).collect();
        let number = |index, target| targets.iter().take(index + 1).filter(|earlier| *earlier == target).count();
        targets.iter().enumerate().map(|(index, target)| format!("{target}.{}", number(index, target))).collect()
    }
}
