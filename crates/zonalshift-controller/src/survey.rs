//! Gathers what is in memory into one picture. Policies report on it and the cluster acts on it,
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
    api::ZonalShiftPolicy,
    arn::ResourceArn,
    cloud::Cloud,
    cluster::{self, Caches, Course, Journal, Patience, Stance, View},
    policy::{self, Follower},
    polls::Polls,
    zone::ZoneMap,
};

pub struct Surveyor {
    pub cloud: Arc<Cloud>,
    pub polls: Polls,
    pub policies: Cache<ZonalShiftPolicy>,
    pub caches: Caches,
    pub journal: Mutex<Journal>,
    pub patience: Patience,
    pub is_rehearsal: bool,
    /// As of the last survey.
    pub steps_due: AtomicUsize,
}

pub struct Survey<'a> {
    pub followers: &'a [Follower],
    pub view: &'a View<'a>,
    pub journal: &'a Journal,
    pub stance: Stance<'a>,
    pub course: Course,
    pub patience: Patience,
    pub now: Timestamp,
}

impl Surveyor {
    /// Has ARC polled for every resource that a policy names, and returns those.
    pub fn follow(&self) -> Vec<ResourceArn> {
        let mut revisions: HashMap<ResourceArn, String> = HashMap::new();
        for policy in decoded(&self.policies.all(|_| true)) {
            // An edit may follow a fix in AWS, or shorten the interval, so it does not wait for the next poll.
            let revision = digest(&(policy.uid(), policy.metadata.generation, policy.annotations().get(RECONCILE_AT)));
            for arn in policy::desired(&policy.spec).map(|policy| policy.arns).unwrap_or_default() {
                revisions.entry(arn).or_default().push_str(&revision);
            }
        }
        self.polls.follow(&revisions);
        revisions.into_keys().collect()
    }

    pub fn followers(&self, now: Timestamp) -> Vec<Follower> {
        self.policies.select(|_, policy| Some(Follower::of(policy, |arn| self.polls.heard(arn), now)))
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

    pub fn survey<T>(&self, followers: &[Follower], now: Timestamp, read: impl FnOnce(&Survey<'_>) -> T) -> T {
        let Caches { nodes, pools, claims } = &self.caches;
        let (nodes, pools, claims) = (nodes.all(|_| true), pools.all(|_| true), claims.all(|claim| claim.is_drifted));
        let view = &View {
            nodes: decoded(&nodes).collect(),
            pools: decoded(&pools).collect(),
            drifted: decoded(&claims).collect(),
            zones: self.zones(),
        };
        let stance = Stance::of(followers, view, self.is_rehearsal);

        let mut journal = self.journal.lock();
        let course = cluster::plan(&stance, view, &journal, self.patience, now);
        journal.keep_for(&course, now);
        self.steps_due.store(course.steps.len(), Ordering::Relaxed);
        read(&Survey { followers, view, journal: &journal, stance, course, patience: self.patience, now })
    }
}
