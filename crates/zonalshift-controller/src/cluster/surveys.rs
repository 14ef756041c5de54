//! Reads the pods while a zone is acted on: all of them until the capacity check has passed, and the Pending ones throughout.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use hawser_core::{App, Lister, Problem, Resyncs, Subscription, Trigger, decoded};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    Caches, Room, RoomState,
    workloads::{Readers, StuckPod},
};
use crate::{api::PendingPods, zone::Zone};

const INTERVAL: Duration = Duration::from_secs(30);
/// The taints wait for the capacity check. After this long, it goes by the count of nodes alone.
const DEADLINE: Duration = Duration::from_secs(20);
const MAX_WORKLOADS: usize = 20;

pub struct Surveys {
    room: Followed<RoomLister>,
    pending: Followed<PendingLister>,
}

/// A resync of one zone at a time.
struct Followed<L: Lister> {
    resyncs: Arc<Resyncs<L>>,
    subscription: Mutex<Option<Arc<Subscription<L>>>>,
}

impl<L: Lister<Scope = Zone>> Followed<L> {
    fn new(app: &App, lister: L) -> Self {
        Self { resyncs: app.resyncs(lister), subscription: Mutex::default() }
    }

    fn follow(&self, zone: Option<&Zone>) -> Option<Arc<Subscription<L>>> {
        let subscription = zone.map(|zone| self.resyncs.subscribe(zone));
        self.subscription.lock().clone_from(&subscription);
        subscription
    }
}

impl Surveys {
    pub fn new(app: &App, readers: &Readers, caches: &Caches) -> Self {
        Self {
            room: Followed::new(app, RoomLister(readers.clone(), caches.clone())),
            pending: Followed::new(app, PendingLister(readers.clone(), caches.clone())),
        }
    }

    pub fn report_to(&self, trigger: &Trigger) {
        trigger.watch_resyncs(&self.room.resyncs);
        trigger.watch_resyncs(&self.pending.resyncs);
    }

    /// Measures this zone from now on, and no other.
    pub fn room(&self, zone: Option<&Zone>) -> RoomState {
        let Some(subscription) = self.room.follow(zone) else { return RoomState::Unknown };
        match subscription.latest() {
            Some(latest) => RoomState::Known(latest.listing),
            None if subscription.failure().is_some() => RoomState::Unknown,
            None => RoomState::Measuring,
        }
    }

    /// The same for the pods that have become Pending `since`. Until they have been read, it is what was `stored`.
    pub fn pending(
        &self,
        zone: Option<&Zone>,
        since: Option<Timestamp>,
        stored: impl FnOnce() -> Option<PendingPods>,
    ) -> Option<PendingPods> {
        let subscription = self.pending.follow(zone).filter(|subscription| subscription.failure().is_none())?;
        let Some(latest) = subscription.latest() else { return stored() };
        let stuck = || latest.listing.iter().filter(|pod| Some(pod.since) >= since);
        let workloads: BTreeSet<&String> = stuck().map(|pod| &pod.workload).collect();
        Some(PendingPods {
            count: stuck().count(),
            workloads: workloads.into_iter().take(MAX_WORKLOADS).cloned().collect(),
        })
    }
}

struct RoomLister(Readers, Caches);

impl Lister for RoomLister {
    type Scope = Zone;
    type Listing = Room;

    const NAME: &str = "pods";

    async fn list(&self, zone: &Zone) -> Result<Room, Problem> {
        let (nodes, pools) = (self.1.nodes.all(|_| true), self.1.pools.all(|_| true));
        let (nodes, pools): (Vec<_>, Vec<_>) = (decoded(&nodes).collect(), decoded(&pools).collect());
        let room = tokio::time::timeout(DEADLINE, self.0.room(zone, &nodes, &pools)).await;
        room.map_err(|_| {
            Problem::retry(
                "KubernetesError",
                "the pods were not listed in time, so the capacity check counts only nodes",
            )
        })?
    }

    fn interval(&self, _: &Zone) -> Option<Duration> {
        Some(INTERVAL)
    }
}

struct PendingLister(Readers, Caches);

impl Lister for PendingLister {
    type Scope = Zone;
    type Listing = Vec<StuckPod>;

    const NAME: &str = "pending-pods";

    async fn list(&self, zone: &Zone) -> Result<Vec<StuckPod>, Problem> {
        let nodes = self.1.nodes.all(|node| zone.holds(kube::ResourceExt::labels(node)));
        self.0.stuck(&decoded(&nodes).collect::<Vec<_>>()).await
    }

    fn interval(&self, _: &Zone) -> Option<Duration> {
        Some(INTERVAL)
    }
}
