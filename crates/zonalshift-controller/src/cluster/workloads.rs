//! What becomes of the pods when a zone is lost. Pods are read a page at a time, and never watched.
//!
//! - `objects` is what is read of each kind, and `census` what is kept of it.
//! - `placement` says where a pod may go; `outlook` and `spread` say how many fit there.
//!
//! Every bound here is one that the scheduler cannot beat, so a finding is never a guess.

mod census;
mod objects;
mod outlook;
mod placement;
mod services;
mod spread;

use std::sync::Arc;

use hawser_core::{Access, App, Cache, Filter, Problem};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::Mutex;

use self::{
    census::Census,
    objects::{EndpointSlice, PersistentVolume, Pod},
    outlook::Outlook,
    services::Services,
};
use crate::{
    cluster::{Node, NodePool, Room},
    zone::Zone,
};

/// More would drown the first, which are the gravest.
const MAX_FINDINGS: usize = 200;

#[derive(Clone)]
pub struct Readers {
    pods: Cache<Pod>,
    volumes: Cache<PersistentVolume>,
    slices: Cache<EndpointSlice>,
    /// Held during a rehearsal, so that several take no more memory than one.
    turn: Arc<Mutex<()>>,
}

/// A pod that cannot be scheduled, and that a node in the zone would take.
pub struct StuckPod {
    pub workload: String,
    pub since: Timestamp,
}

impl Readers {
    pub fn new(app: &mut App) -> Self {
        app.needs(&Access::to::<Pod>(&["list"]));
        app.needs(&Access::to::<PersistentVolume>(&["list"]));
        app.needs(&Access::to::<EndpointSlice>(&["list"]));
        Self { pods: app.unwatched(), volumes: app.unwatched(), slices: app.unwatched(), turn: Arc::default() }
    }

    async fn census<'a>(&self, zone: &'a Zone, nodes: &'a [&Node], with_labels: bool) -> Result<Census<'a>, Problem> {
        let mut census = Census::new(zone, nodes, with_labels);
        self.volumes.scan(Filter::default(), |volume| census.add_volume(volume)).await?;
        let running =
            Filter { fields: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed", ..Filter::default() };
        self.pods.scan(running, |pod| census.add_pod(pod)).await?;
        Ok(census)
    }

    pub async fn room(&self, zone: &Zone, nodes: &[&Node], pools: &[&NodePool]) -> Result<Room, Problem> {
        Ok(Outlook::new(&self.census(zone, nodes, false).await?, pools).room())
    }

    /// The room, and all that would go wrong, each with its fix. What could not be read is a finding too.
    pub async fn rehearse(&self, zone: &Zone, nodes: &[&Node], pools: &[&NodePool]) -> (Option<Room>, Vec<String>) {
        let _turn = self.turn.lock().await;
        let mut services = Services::new(zone, nodes);
        let read = self.slices.scan(Filter::default(), |slice| services.add(slice)).await;
        let mut findings =
            read.map_or_else(|problem| vec![format!("Services were not checked: {problem}")], |()| services.findings());
        let mut room = None;
        match self.census(zone, nodes, true).await {
            Ok(census) => {
                let outlook = Outlook::new(&census, pools);
                room = Some(outlook.room());
                findings.extend(outlook.findings());
            }
            Err(problem) => findings.push(format!("pods were not checked: {problem}")),
        }
        let more = findings.drain(MAX_FINDINGS.min(findings.len())..).count();
        findings.extend((more > 0).then(|| format!("and {more} more findings")));
        (room, findings)
    }

    /// `nodes` are the zone's.
    pub async fn stuck(&self, nodes: &[&Node]) -> Result<Vec<StuckPod>, Problem> {
        let mut stuck = Vec::new();
        let note = |pod: &Pod| {
            let would_take = |node: &&Node| pod.placement.admits(node) && node.allocatable.holds(pod.request) > 0;
            let since = pod.turned_away_at.filter(|_| nodes.iter().any(would_take));
            stuck.extend(since.map(|since| StuckPod { workload: pod.workload.clone(), since }));
        };
        self.pods.scan(Filter { fields: "spec.nodeName=,status.phase=Pending", ..Filter::default() }, note).await?;
        Ok(stuck)
    }
}
