//! Gathers what is in memory into one snapshot. Policies report on it and the cluster acts on it,
//! so the two never disagree.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use hawser_core::{Cache, controls::RECONCILE_AT, decoded, digest};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;

use crate::{
    api::{PendingPods, ZonalShiftPolicy},
    arn::ResourceArn,
    cloud::Cloud,
    cluster::{
        self, Caches, ClusterPlan, EffectivePolicy, Journal, PolicyState, Readers, ReleaseTimeouts, RoomState, Surveys,
        View, desired::choose, parse_policy,
    },
    polls::Polls,
    zone::{ZoneId, ZoneMap},
};

pub struct SharedState {
    pub cloud: Arc<Cloud>,
    pub polls: Polls,
    pub policies: Cache<ZonalShiftPolicy>,
    pub caches: Caches,
    pub readers: Readers,
    pub surveys: Surveys,
    pub journal: Mutex<Journal>,
    pub timeouts: ReleaseTimeouts,
    pub is_preview: bool,
    /// As of the last snapshot.
    pub steps_due: AtomicUsize,
}

pub struct ClusterSnapshot<'a> {
    pub states: &'a [PolicyState],
    pub view: &'a View<'a>,
    pub journal: &'a Journal,
    pub effective: EffectivePolicy<'a>,
    pub changes: ClusterPlan,
    pub pending: Option<PendingPods>,
    pub timeouts: ReleaseTimeouts,
    pub now: Timestamp,
}

impl SharedState {
    /// Has ARC polled for every resource that a policy names, and returns those.
    pub fn follow(&self) -> Vec<ResourceArn> {
        let mut revisions: HashMap<ResourceArn, String> = HashMap::new();
        for policy in decoded(&self.policies.all(|_| true)) {
            // An edit may follow a fix in AWS, or shorten the interval, so it does not wait for the next poll.
            let revision = digest(&(policy.uid(), policy.metadata.generation, policy.annotations().get(RECONCILE_AT)));
            for arn in parse_policy(&policy.spec).map(|policy| policy.arns).unwrap_or_default() {
                revisions.entry(arn).or_default().push_str(&revision);
            }
        }
        self.polls.follow(&revisions);
        revisions.into_keys().collect()
    }

    pub fn states(&self, now: Timestamp) -> Vec<PolicyState> {
        self.policies.select(|_, policy| Some(PolicyState::of(policy, |arn| self.polls.last_poll(arn), now)))
    }

    /// From EC2, else from nodes that have both labels, else from what policies have stored.
    pub fn zones(&self) -> ZoneMap {
        let mut zones = self.cloud.zones.all();
        for node in decoded(&self.caches.nodes.all(|_| true)) {
            zones.learn_labels(node.labels());
        }
        let stored = self.policies.select(|_, policy| policy.decoded()?.status.as_ref()?.zone.clone());
        for zone in &stored {
            zones.learn_zone(zone);
        }
        zones
    }

    /// `rehearsed` is the room in a preview, which reads no pods by itself.
    pub fn snapshot<T>(
        &self,
        states: &[PolicyState],
        now: Timestamp,
        rehearsed: RoomState,
        read: impl FnOnce(&ClusterSnapshot<'_>) -> T,
    ) -> T {
        let Caches { nodes, pools, claims } = &self.caches;
        let (pools_unknown, are_claims_unknown) = (pools.check_listed().err(), claims.check_listed().is_err());
        let (nodes, pools, claims) = (nodes.all(|_| true), pools.all(|_| true), claims.all(|claim| claim.is_drifted));
        let zones = self.zones();
        let is_surveyed = |id: &&ZoneId| !self.is_preview && states.iter().any(|state| state.is_active_for(id));
        let zone = choose(states).filter(is_surveyed).map(|id| zones.zone(id));
        let measured = zone.as_ref().filter(|zone| states.iter().any(|state| state.needs_room(&zone.id)));
        let view = &View {
            nodes: decoded(&nodes).collect(),
            pools: decoded(&pools).collect(),
            drifted: decoded(&claims).collect(),
            zones,
            room: if self.is_preview { rehearsed } else { self.surveys.room(measured) },
            pools_unknown,
            are_claims_unknown,
        };
        let effective = EffectivePolicy::of(states, view, self.is_preview);

        let pending = self.surveys.pending(zone.as_ref(), effective.since, || {
            states.iter().find_map(|state| state.stored.pending_pods.clone())
        });
        let mut journal = self.journal.lock();
        let changes = cluster::plan(&effective, view, &journal, self.timeouts, now);
        journal.keep_for(&changes, now);
        self.steps_due.store(changes.steps.len(), Ordering::Relaxed);
        read(&ClusterSnapshot {
            states,
            view,
            journal: &journal,
            effective,
            changes,
            pending,
            timeouts: self.timeouts,
            now,
        })
    }
}
