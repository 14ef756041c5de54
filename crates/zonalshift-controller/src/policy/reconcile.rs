//! Plugs a policy into the core.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use hawser_core::{
    App, Cache, Context, Effects, Goal, Managed, NoStep, Options, Plan, Problem, Ready, Report, ResyncMode, Stored,
    Trigger, text,
};
use k8s_openapi::jiff::Timestamp;

use super::{
    events,
    status::{ENFORCED, PolicyReport, SHIFTED},
};
use crate::{
    api::{FINALIZER, PolicyPhase, ZonalShiftPolicy},
    arn::ResourceArn,
    cluster::{PolicyState, Record, RoomState, SharedState, parse_policy},
};

pub fn wire(app: &mut App, shared: &Arc<SharedState>) -> Trigger {
    let options = Options::<PolicyReconciler> {
        // Each poll of ARC enqueues the policies.
        resync: ResyncMode::Never,
        detects_drift: false,
        owns_cloud_resource: false,
        condition_types: &[SHIFTED, ENFORCED],
        // Patching a thousand nodes must not write the status a thousand times. Each snapshot reads every
        // node, so at a fixed rate the cost of a shift would grow with the square of the cluster.
        debounce: |policies| Duration::from_millis(policies.0.steps_due.load(Ordering::Relaxed).clamp(200, 2000) as u64),
        ..Options::default()
    };
    app.manage(PolicyReconciler(Arc::clone(shared)), &shared.policies, options)
}

/// The shortest interval of the policies that name a resource.
pub fn poll_interval(policies: &Cache<ZonalShiftPolicy>) -> impl Fn(&ResourceArn) -> Option<Duration> + use<> {
    let policies = policies.clone();
    move |arn| {
        let specs = policies.select(|_, policy| parse_policy(&policy.decoded()?.spec).ok());
        specs.into_iter().filter(|policy| policy.arns.contains(arn)).map(|policy| policy.poll_interval).min()
    }
}

pub struct PolicyReconciler(Arc<SharedState>);

impl PolicyReconciler {
    fn report(&self, policy: &ZonalShiftPolicy) -> PolicyReport {
        let (shared, now) = (&self.0, Timestamp::now());
        let own = PolicyState::of(&Stored::Decoded(policy.clone()), |arn| shared.polls.last_poll(arn), now);
        shared.snapshot(&shared.states(now), now, RoomState::Unknown, |snapshot| PolicyReport::of(&own, snapshot))
    }
}

impl Managed for PolicyReconciler {
    type Object = ZonalShiftPolicy;
    type Record = Record;
    /// It is worked out from memory whenever the policy is enqueued, and is written only if it has changed.
    type Desired = PolicyReport;
    type Observed = PolicyReport;
    type Step = NoStep;

    const FINALIZER: &str = FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<PolicyReport, Problem> {
        self.0.follow();
        self.0.polls.until_asked(&self.0.cloud, &parse_policy(&cx.object.spec)?.arns).await;
        Ok(self.report(cx.object))
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, PolicyReport>) -> Result<PolicyReport, Problem> {
        Ok(goal.desired().cloned().unwrap_or_else(|| self.report(cx.object)))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, PolicyReport>, policy: &PolicyReport) -> Plan<NoStep, Record> {
        let outcome = match (goal, policy.failures.first()) {
            (Goal::Present(_), None) => Ok(Ready::new(
                "Following",
                format!("ARC answers for {}", text::count(policy.status.sources.len(), "resource")),
            )),
            (Goal::Present(_), Some(first)) => {
                let problem = Problem::retry(first.reason, text::some_of(&policy.failures, "; "));
                Err(Problem { operation: first.operation, ..problem })
            }
            (Goal::Deleted, _)
                if policy.record.zone_id.is_none() && policy.status.phase != Some(PolicyPhase::Releasing) =>
            {
                Ok(Ready::new("Released", "no node or NodePool is marked for this policy"))
            }
            (Goal::Deleted, _) => {
                let message = "the policy is deleted once its nodes and NodePools are restored";
                Err(Problem::waiting("Releasing", message).poll_within(Duration::from_secs(2)))
            }
        };
        let report = Report {
            events: events::events(policy, &cx.object.status.clone().unwrap_or_default()),
            gauges: events::gauges(&cx.identity.name, policy),
            conditions: policy.conditions(),
            ..Report::default()
        };
        Plan { report, ..Plan::new(policy.record.clone(), outcome) }.with_status(&policy.status)
    }

    async fn apply(&self, _: &Context<'_, Self>, step: &NoStep, _: &mut Effects<Record>) -> Result<(), Problem> {
        match *step {}
    }
}
