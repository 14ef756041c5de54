//! Plugs the planner into the core, as an aggregate with one key: all policies are reconciled together.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use hawser_core::{
    Aggregate, App, Dependent, Event, Key, Outcome, Plan, Problem, Ready, Report, Trigger, decoded,
    metrics::{self, Counter, Labelled},
    text,
};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, api::ObjectMeta};
use serde::Serialize;

use super::{
    ClusterPlan, Node, NodePool, PolicyState, RoomState,
    fence::Change,
    forecast,
    objects::NodeClaim,
    step::{Action, Step},
};
use crate::{
    cluster::{ClusterSnapshot, SharedState},
    zone::{ID_LABEL, NAME_LABEL, Zone},
};

static REVERTS: LazyLock<Labelled<Counter, 1>> =
    LazyLock::new(|| metrics::counter("zonalshift_fence_reverts", ["nodepool"], "Times that a fence was put back"));

/// A shift that is not happening.
pub enum Rehearsal {
    /// The zone as it was typed.
    AwayFrom(String),
    /// Only what would go wrong is shown, under each zone's name.
    EachZone,
}

pub fn wire(app: &mut App, shared: &Arc<SharedState>, policies: Trigger, rehearsal: Option<Rehearsal>) {
    let key = Key::new(None, app.settings().cluster_name().unwrap_or("local"));
    let reconciler = ClusterReconciler { key, shared: Arc::clone(shared), policies: policies.clone(), rehearsal };
    let trigger = app.aggregate(reconciler, Duration::from_millis(50));
    // Both work from the same snapshot, so the same changes enqueue them.
    for trigger in [trigger, policies] {
        trigger.watch_all(&shared.policies, |_, _| false);
        trigger.watch_all(&shared.caches.nodes, Node::is_like);
        trigger.watch_all(&shared.caches.pools, NodePool::is_like);
        trigger.watch_all(&shared.caches.claims, NodeClaim::is_like);
        trigger.watch_resyncs(&shared.polls.resyncs);
        shared.surveys.report_to(&trigger);
    }
}

struct ClusterReconciler {
    key: Key,
    shared: Arc<SharedState>,
    policies: Trigger,
    rehearsal: Option<Rehearsal>,
}

/// Which policies exist, and at which generation.
type Revisions = BTreeSet<(Option<String>, Option<i64>)>;

fn revision(metadata: &ObjectMeta) -> (Option<String>, Option<i64>) {
    (metadata.uid.clone(), metadata.generation)
}

#[derive(Serialize)]
struct Desired {
    changes: ClusterPlan,
    zone: Option<Zone>,
    frozen_by: String,
    /// When a shift runs out, unless ARC answers first.
    lapses_at: Option<Timestamp>,
    #[serde(skip)]
    report: Report,
    #[serde(skip)]
    policies: Revisions,
}

impl Desired {
    fn outcome(&self, now: Timestamp) -> Outcome {
        let waits = || self.changes.pools.iter().filter_map(|pool| pool.wait.as_ref());
        let deadline = waits().map(|(_, until)| *until).chain(self.lapses_at).min();
        let limit = deadline.map_or(Duration::MAX, |until| until.duration_since(now).try_into().unwrap_or_default());
        let waiting = |reason, message: &str| Err(Problem::waiting(reason, message).poll_within(limit));
        let frozen_by = &self.frozen_by;
        match (&self.zone, self.lapses_at) {
            _ if !self.changes.steps.is_empty() => waiting("Patching", "patches are under way"),
            _ if self.changes.has_leftovers && !frozen_by.is_empty() => waiting(
                "Frozen",
                &format!("nothing is released while policy {frozen_by} is paused, invalid or still storing its zone"),
            ),
            _ if waits().next().is_some() => waiting("Waiting", &text::some_of(waits().map(|(why, _)| why), "; ")),
            (_, Some(end)) => waiting("Blind", &format!("unless ARC answers, the shift counts as over at {end}")),
            _ if let Some(problem) = self.changes.later_marks() => Err(problem),
            (Some(zone), None) => {
                Ok(Ready::new("Shifted", format!("all that the policies ask for {zone} is in place")))
            }
            (None, None) => Ok(Ready::new("Idle", "no zone is being avoided")),
        }
    }
}

impl ClusterReconciler {
    /// Adds the shift to `states`, and what it would do to the workloads to `report`.
    async fn rehearse(
        &self,
        typed: &str,
        states: &mut Vec<PolicyState>,
        report: &mut Report,
    ) -> Result<RoomState, Problem> {
        let SharedState { caches, readers, .. } = &*self.shared;
        let zone = self.shared.zones().find(typed).map_err(|fault| Problem::invalid("--away-from", fault))?;
        report.notes = forecast::assume(states, &zone, Timestamp::now());
        let (nodes, pools) = (caches.nodes.all(|_| true), caches.pools.all(|_| true));
        let (nodes, pools): (Vec<_>, Vec<_>) = (decoded(&nodes).collect(), decoded(&pools).collect());
        let (room, findings) = readers.rehearse(&zone, &nodes, &pools).await;
        report.events.extend(findings.iter().map(|finding| Event::warning("Rehearsal", finding)));
        Ok(room.map_or(RoomState::Unknown, RoomState::Known))
    }

    /// Tells the pool, and each policy that lists it.
    fn warn(&self, pool: &str, event: &Event) -> Vec<Dependent> {
        let SharedState { caches, policies, .. } = &*self.shared;
        let on_pool = caches.pools.get(&Key::new(None, pool)).and_then(|pool| pool.decoded().map(Dependent::new));
        let on_policies = policies.select(|_, policy| {
            let policy = policy.decoded()?;
            policy.status.as_ref()?.node_pools.iter().any(|listed| listed.name == pool).then(|| Dependent::new(policy))
        });
        on_pool.into_iter().chain(on_policies).map(|dependent| dependent.with_events([event.clone()])).collect()
    }
}

impl Aggregate for ClusterReconciler {
    type Snapshot = Desired;
    type Step = Step;

    const KIND: &str = "Cluster";

    fn keys(&self) -> Vec<Key> {
        if !matches!(self.rehearsal, Some(Rehearsal::EachZone)) {
            return vec![self.key.clone()];
        }
        let zone = |node: &Node| Some(Key::new(None, node.label(NAME_LABEL).or(node.label(ID_LABEL))?));
        let zones: BTreeSet<Key> =
            self.shared.caches.nodes.select(|_, node| zone(node.decoded()?)).into_iter().collect();
        if zones.is_empty() { vec![self.key.clone()] } else { zones.into_iter().collect() }
    }

    async fn snapshot(&self, key: &Key) -> Result<Desired, Problem> {
        let (shared, arns) = (&*self.shared, self.shared.follow());
        shared.polls.step_down_if_cut_off();
        // A real reconcile waits for nothing: it goes by what the policies have stored.
        if shared.is_preview {
            shared.polls.until_asked(&shared.cloud, &arns).await;
        }
        if self.rehearsal.is_some() {
            let regions =
                arns.iter().map(|arn| &arn.region).chain(shared.cloud.aws.default_region().filter(|_| arns.is_empty()));
            join_all(regions.map(|region| shared.cloud.zones.load(region))).await;
        }

        let policies = shared.policies.select(|_, policy| Some(revision(policy.meta()))).into_iter().collect();
        let now = Timestamp::now();
        let (mut states, mut report) = (shared.states(now), Report::default());
        let room = match &self.rehearsal {
            None => RoomState::Unknown,
            Some(Rehearsal::AwayFrom(typed)) => self.rehearse(typed, &mut states, &mut report).await?,
            Some(Rehearsal::EachZone) if *key == self.key => {
                return Err(Problem::invalid("--each-zone", "no node has a zone label"));
            }
            Some(Rehearsal::EachZone) => self.rehearse(&key.name, &mut states, &mut report).await?,
        };
        Ok(shared.snapshot(&states, now, room, |snapshot: &ClusterSnapshot<'_>| {
            report.notes.extend(forecast::notes(snapshot));
            for pool in &snapshot.changes.pools {
                if let Some((reason, message)) = &pool.warning {
                    let event = Event::warning(reason, message);
                    report.dependents.extend(self.warn(&pool.name, &event));
                    report.events.push(event);
                }
            }
            Desired {
                changes: if matches!(self.rehearsal, Some(Rehearsal::EachZone)) {
                    ClusterPlan::default()
                } else {
                    snapshot.changes.clone()
                },
                zone: snapshot.effective.zone.clone().filter(|_| !snapshot.effective.acting.is_empty()),
                frozen_by: text::join(&snapshot.effective.frozen_by, ", "),
                lapses_at: states.iter().filter_map(|state| state.lapses_at).min(),
                report,
                policies,
            }
        }))
    }

    fn plan(desired: &Desired, now: Timestamp) -> Plan<Step> {
        Plan {
            steps: desired.changes.steps.clone(),
            deferred: desired.changes.deferred.clone(),
            report: desired.report.clone(),
            ..Plan::new((), desired.outcome(now))
        }
    }

    /// A watch that is behind may not show the policy that still wants the marks.
    async fn confirm(&self, desired: &Desired) -> Result<(), Problem> {
        if desired.changes.steps.iter().any(Step::releases)
            && self.shared.policies.list_live().await?.iter().map(revision).collect::<Revisions>() != desired.policies
        {
            return Err(Problem::waiting("Stale", "the watch of zonalshiftpolicies is behind"));
        }
        Ok(())
    }

    fn announce(&self, step: &Step) -> Option<Dependent> {
        let Action::Node { marks, set, undone, .. } = &step.action else { return None };
        let event = match marks.as_ref().filter(|_| !set.is_empty()) {
            Some(marks) => Event::warning("ZoneShifted", format!("{} is shifted away from, so: {step}", marks.zone.0)),
            None if !undone.is_empty() => {
                Event::normal("ZoneReleased", format!("no policy asks for its marks any more, so: {step}"))
            }
            None => return None,
        };
        let node = self.shared.caches.nodes.get(&Key::new(None, &step.name))?;
        Some(Dependent::new(node.decoded()?).with_events([event]))
    }

    async fn apply(&self, step: &Step) -> Result<(), Problem> {
        let result = self.shared.caches.apply(step).await;
        let mut journal = self.shared.journal.lock();
        self.policies.enqueue_all();
        if let Err(problem) = result {
            let message = text::message(&format!("{}: {problem}", step.target()));
            journal.failures.insert(step.target(), message.clone());
            return Err(Problem { reason: "PatchFailed", message, ..problem });
        }
        journal.note_success(step, Timestamp::now());
        if matches!(step.action, Action::Pool(Change::Fence { is_repair: true, .. })) {
            REVERTS.with([&step.name]).inc();
        }
        Ok(())
    }
}
