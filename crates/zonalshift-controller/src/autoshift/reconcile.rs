//! Plugs an autoshift into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Context, Effects, Event, Goal, Index, Managed, Options, Problem, Resync, ResyncMode, Resyncs,
    conditions::{Condition, READY},
    decoded,
    resource::ownership,
};
use kube::ResourceExt;

use super::{
    cloud,
    desired::{Desired, IGNORABLE, desired},
    export,
    plan::{self, Plan, Record, Step},
};
use crate::{
    api::{DeletionPolicy, FINALIZER, ZonalAutoshift, ZonalAutoshiftStatus},
    arn::ResourceArn,
    cloud::{Cloud, Resource, explain, is_not_managed},
    polls::Poller,
};

pub fn wire(app: &mut App, cloud: &Arc<Cloud>, autoshifts: &Cache<ZonalAutoshift>, resyncs: &Arc<Resyncs<Poller>>) {
    let by_arn =
        autoshifts.index(|object| ResourceArn::parse(&object.spec.resource_arn).ok().map(|arn| arn.to_string()));
    export::wire(app, cloud, &by_arn);
    let reconciler = AutoshiftReconciler { cloud: Arc::clone(cloud), by_arn, resyncs: Arc::clone(resyncs) };
    let trigger = app.manage(
        reconciler,
        autoshifts,
        Options { resync: ResyncMode::listing(resyncs), ignorable: IGNORABLE, ..Options::default() },
    );
    // Only one that comes or goes can change which is the oldest.
    trigger.watch_all(autoshifts, |now, before| now.uid() == before.uid());
}

pub struct AutoshiftReconciler {
    cloud: Arc<Cloud>,
    by_arn: Index<ZonalAutoshift>,
    resyncs: Arc<Resyncs<Poller>>,
}

fn reports_ownership(object: &ZonalAutoshift) -> bool {
    object.status.as_ref().is_some_and(|status| status.owned == Some(true))
}

/// `kubectl replace` drops annotations and keeps status.
fn record(cx: &Context<'_, AutoshiftReconciler>) -> Record {
    Record { owned: cx.record.owned || reports_ownership(cx.object), ..cx.record }
}

impl AutoshiftReconciler {
    fn lost_to(&self, object: &ZonalAutoshift, arn: &ResourceArn) -> Option<String> {
        ownership::lost_to(object, decoded(&self.by_arn.get(arn.as_str())), reports_ownership)
            .map(|key| key.to_string())
    }
}

impl Managed for AutoshiftReconciler {
    type Object = ZonalAutoshift;
    type Record = Record;
    type Desired = Desired;
    /// None only for a deletion that has nothing to delete.
    type Observed = Option<Resource>;
    type Step = Step;

    const FINALIZER: &str = FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        desired(&cx.object.spec, self.lost_to(cx.object, &self.scope(cx)?))
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Option<Resource>, Problem> {
        let (arn, is_deleting) = (self.scope(cx)?, goal.desired().is_none());
        let is_ours_to_delete = || {
            record(cx).owned
                && cx.object.spec.deletion_policy == DeletionPolicy::Delete
                && self.lost_to(cx.object, &arn).is_none()
        };
        if is_deleting && !is_ours_to_delete() {
            return Ok(None);
        }
        match self.cloud.resource(&arn).await {
            Err(problem) if is_deleting && is_not_managed(&problem) => Ok(None),
            read => read.map(Some),
        }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, observed: &Option<Resource>) -> Plan {
        let mut plan = match goal.desired().zip(observed.as_ref()) {
            Some((desired, resource)) => {
                plan::plan(record(cx), &desired.clone().heeding(&cx.ignored, resource), resource)
            }
            None => plan::plan_deletion(record(cx), observed.as_ref(), cx.clock),
        };
        let was_ready =
            cx.object.status.as_ref().and_then(|status| status.common.condition(READY)).is_some_and(Condition::is_true);
        if let (Goal::Present(_), Ok(ready), false) = (goal, &plan.outcome, was_ready) {
            plan.report.events.push(Event::normal("AutoshiftConfigured", &ready.message));
        }
        let state = observed
            .as_ref()
            .map(|resource| if resource.is_autoshift_enabled == Some(true) { "ENABLED" } else { "DISABLED" });
        let (owned, autoshift_status) = (Some(plan.record.owned), state.map(str::to_owned));
        plan.with_status(&ZonalAutoshiftStatus { owned, autoshift_status, ..ZonalAutoshiftStatus::default() })
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let arn = self.scope(cx)?;
        let result = cloud::apply(&self.cloud, &arn, step).await;
        // That ends an autoshift, which the policies must learn at once.
        if matches!(step, Step::Switch(false)) {
            self.resyncs.resync_now(&arn);
        }
        result.inspect_err(|error| effects.undo_if_refused(error)).map_err(|error| explain(error, &arn))
    }
}

impl Resync for AutoshiftReconciler {
    type Lister = Poller;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&cx.object.spec.resource_arn).map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn lookup(&self, _: &Context<'_, Self>, _: &Desired, resource: &Resource) -> Option<Option<Resource>> {
        Some(Some(resource.clone()))
    }
}
