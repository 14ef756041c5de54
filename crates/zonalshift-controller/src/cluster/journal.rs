//! What only this process knows. Losing it costs a backoff or restarts a wait, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    ClusterPlan,
    fence::Change,
    step::{Action, Step},
};
use crate::zone::ZoneId;

const REVERTS_COUNT_FOR: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// The pools that were fenced, and when each fence was put back after a revert.
    fenced: BTreeMap<String, (ZoneId, Vec<Timestamp>)>,
    /// When a pool with held nodes was first seen without any trace of its fence.
    noticed: BTreeMap<String, Timestamp>,
    /// Why the last patch of an object failed, by [`Step::target`].
    pub failures: BTreeMap<String, String>,
}

impl Journal {
    pub fn has_fenced(&self, pool: &str, zone: &ZoneId) -> bool {
        self.fenced.get(pool).is_some_and(|(fenced, _)| fenced == zone)
    }

    pub fn repairs(&self, pool: &str) -> &[Timestamp] {
        self.fenced.get(pool).map_or(&[], |(_, repairs)| repairs)
    }

    pub fn noticed(&self, pool: &str) -> Option<Timestamp> {
        self.noticed.get(pool).copied()
    }

    pub fn note_success(&mut self, step: &Step, now: Timestamp) {
        self.failures.remove(&step.target());
        if let Action::Pool(Change::Fence { fence, is_repair, .. }) = &step.action {
            let mut repairs = self.fenced.remove(&step.name).map(|(_, repairs)| repairs).unwrap_or_default();
            repairs.extend(is_repair.then_some(now));
            self.fenced.insert(step.name.clone(), (fence.zone.id.clone(), repairs));
        }
    }

    /// Starts the waits that `changes` needs, and forgets what it has no more use for.
    pub fn keep_for(&mut self, changes: &ClusterPlan, now: Timestamp) {
        let due: BTreeSet<String> = changes.steps.iter().map(Step::target).collect();
        self.failures.retain(|target, _| due.contains(target));
        self.fenced.retain(|name, (_, repairs)| {
            repairs.retain(|at| now.duration_since(*at) < REVERTS_COUNT_FOR);
            changes.pools.iter().any(|pool| pool.name == *name && pool.is_wanted)
        });
        let traceless = changes.pools.iter().filter(|pool| pool.has_lost_its_mark);
        self.noticed = traceless.map(|pool| (pool.name.clone(), self.noticed(&pool.name).unwrap_or(now))).collect();
    }
}
