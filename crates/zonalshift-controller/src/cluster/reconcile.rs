//! Plugs the planner into the core, as the reconciler of one subject that stands for the cluster.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use hawser_core::{
    App, Dependent, Effects, Key, NoSweep, Notice, Outcome, Plan, Problem, Ready, Reconciler, Revisions, Stored,
    Subject, Sweeps, Waker,
    metrics::{self, Counter, Labelled},
    text,
};
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;
use serde::Serialize;

use super::{
    Course, Node, NodePool,
    fence::Change,
    forecast,
    objects::{Cluster, NodeClaim},
    step::{Action, Step},
};
use crate::{
    survey::{Survey, Surveyor},
    zone::Zone,
};

static REVERTS: LazyLock<Labelled<Counter, 1>> =
    LazyLock::new(|| metrics::counter("zonalshift_fence_reverts", ["nodepool"], "Times that a fence was put back"));

pub fn wire(app: &mut App, surveyor: &Arc<Surveyor>, policies: Waker, away_from: Option<String>) {
    let name = app.settings().cluster_name().unwrap_or("local").to_owned();
    let cluster = app.stand_in(Cluster { metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() } });
    let reconciler = Enforcing { surveyor: Arc::clone(surveyor), policies: policies.clone(), away_from };
    let waker = app.reconcile(reconciler, &cluster, &Sweeps::new(NoSweep, app.settings()));
    // Both work from the same survey, so the same things wake them.
    for waker in [waker, policies] {
        waker.follow_with_all(&surveyor.policies, |_, _| false);
        waker.follow_with_all(&surveyor.caches.nodes, Node::is_like);
        waker.follow_with_all(&surveyor.caches.pools, NodePool::is_like);
        waker.follow_with_all(&surveyor.caches.claims, NodeClaim::is_like);
        waker.follow_sweeps(&surveyor.polls.sweeps);
    }
}

struct Enforcing {
    surveyor: Arc<Surveyor>,
    policies: Waker,
    away_from: Option<String>,
}

/// All that the planner reads is in memory, so it runs on every wake. A pass follows only if this differs.
#[derive(Serialize)]
struct Desired {
    course: Course,
    zone: Option<Zone>,
    frozen_by: String,
    /// When a shift runs out, unless ARC answers first.
    lapses_at: Option<Timestamp>,
    #[serde(skip)]
    notes: Vec<String>,
    #[serde(skip)]
    policies: Revisions,
}

impl Desired {
    fn outcome(&self, now: Timestamp) -> Outcome {
        let waits = || self.course.pools.iter().filter_map(|pool| pool.wait.as_ref());
        let deadline = waits().map(|(_, until)| *until).chain(self.lapses_at).min();
        let limit = deadline.map_or(Duration::MAX, |until| until.duration_since(now).try_into().unwrap_or_default());
        let waiting = |reason, message: &str| Err(Problem::waiting(reason, message).poll_within(limit));
        match (&self.zone, self.lapses_at) {
            _ if !self.course.steps.is_empty() => waiting("Patching", "patches are under way"),
            _ if self.course.has_leftovers && !self.frozen_by.is_empty() => {
                waiting("Frozen", &format!("nothing is released until the wishes of {} are known", self.frozen_by))
            }
            _ if waits().next().is_some() => waiting("Waiting", &text::some_of(waits().map(|(why, _)| why), "; ")),
            (_, Some(end)) => waiting("Blind", &format!("unless ARC answers, the shift counts as over at {end}")),
            _ if let Some(problem) = self.course.later_marks() => Err(problem),
            (Some(zone), None) => {
                Ok(Ready::new("Shifted", format!("all that the policies ask for {zone} is in place")))
            }
            (None, None) => Ok(Ready::new("Idle", "no zone is being avoided")),
        }
    }
}

impl Enforcing {
    /// Tells the pool, and each policy that lists it.
    fn warn(&self, pool: &str, notice: &Notice) -> Vec<Dependent> {
        let Surveyor { caches, policies, .. } = &*self.surveyor;
        let on_pool = caches.pools.get(&Key::new(None, pool)).and_then(|pool| pool.decoded().map(Dependent::new));
        let on_policies = policies.select(|_, policy| {
            let policy = policy.decoded()?;
            policy.status.as_ref()?.node_pools.iter().any(|listed| listed.name == pool).then(|| Dependent::new(policy))
        });
        let mut dependents: Vec<_> = on_pool.into_iter().chain(on_policies).collect();
        for dependent in &mut dependents {
            dependent.notices.push(notice.clone());
        }
        dependents
    }
}

impl Reconciler for Enforcing {
    type Object = Cluster;
    type Lister = NoSweep;
    type Record = ();
    type Desired = Desired;
    type Observed = ();
    type Step = Step;
    type Status = ();

    const FINALIZER: &str = "";
    const CAN_DRIFT: bool = false;
    const HAS_STATUS: bool = false;
    const IS_STORED: bool = false;
    const IS_CONCURRENT: bool = true;

    fn debounce(&self) -> Duration {
        Duration::from_millis(50)
    }

    fn handles(_: &Stored<Cluster>) -> bool {
        true
    }

    async fn prepare(&self, _: &Cluster) -> Result<(), Problem> {
        let Surveyor { polls, cloud, is_rehearsal, .. } = &*self.surveyor;
        let arns = self.surveyor.follow();
        polls.step_down_if_blind();
        // A real pass waits for nothing: it goes by what the policies have stored.
        if *is_rehearsal {
            polls.until_asked(cloud, &arns).await;
        }
        if self.away_from.is_some() {
            let regions = arns.iter().map(|arn| &arn.region).chain(cloud.default_region().filter(|_| arns.is_empty()));
            join_all(regions.map(|region| cloud.zones.load(region))).await;
        }
        Ok(())
    }

    fn scope(&self, _: &Subject<'_, Self>) -> Result<&'static str, Problem> {
        Ok("cluster")
    }

    fn is_swept(_: &Subject<'_, Self>) -> bool {
        false
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let policies = self.surveyor.policies.revisions();
        let (mut followers, mut notes) = (self.surveyor.followers(subject.now), Vec::new());
        if let Some(typed) = &self.away_from {
            let zone = self.surveyor.zones().find(typed).map_err(|fault| Problem::invalid("--away-from", fault))?;
            notes = forecast::suppose(&mut followers, &zone, subject.now);
        }
        Ok(self.surveyor.survey(&followers, subject.now, |survey: &Survey<'_>| {
            notes.extend(forecast::notes(survey));
            Desired {
                course: survey.course.clone(),
                zone: survey.stance.zone.clone().filter(|_| !survey.stance.orders.is_empty()),
                frozen_by: text::join(&survey.stance.frozen_by, ", "),
                lapses_at: followers.iter().filter_map(|follower| follower.lapses_at).min(),
                notes,
                policies,
            }
        }))
    }

    async fn observe(&self, _: &Subject<'_, Self>, _: &&'static str, desired: Option<&Desired>) -> Result<(), Problem> {
        match desired.filter(|desired| desired.course.steps.iter().any(Step::releases)) {
            // A watch that is behind may not show the policy that still wants the marks.
            Some(desired) if !self.surveyor.is_rehearsal => self.surveyor.policies.confirm(&desired.policies).await,
            _ => Ok(()),
        }
    }

    fn recall(&self, _: &Subject<'_, Self>, _: &Desired, (): &()) -> Option<()> {
        None
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, (): &()) -> Plan<Step, ()> {
        let mut plan = Plan::new((), desired.outcome(subject.now));
        (plan.steps, plan.notes) = (desired.course.steps.clone(), desired.notes.clone());
        for pool in &desired.course.pools {
            if let Some((reason, message)) = &pool.warning {
                let notice = Notice::warning(reason, message);
                plan.dependents.extend(self.warn(&pool.name, &notice));
                plan.notices.push(notice);
            }
        }
        plan
    }

    fn plan_deletion(&self, _: &Subject<'_, Self>, (): &()) -> Plan<Step, ()> {
        Plan::new((), Ok(Ready::new("Idle", "nothing deletes this subject")))
    }

    fn intend(_: &Step, (): &mut (), _: Timestamp) {}

    async fn apply(
        &self,
        _: &Subject<'_, Self>,
        _: &&'static str,
        step: &Step,
        _: &mut Effects<()>,
    ) -> Result<(), Problem> {
        let result = self.surveyor.caches.apply(step).await;
        let mut journal = self.surveyor.journal.lock();
        self.policies.wake_all();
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

    fn status(&self, _: &Subject<'_, Self>, _: Option<&Desired>, (): &()) {}
}
