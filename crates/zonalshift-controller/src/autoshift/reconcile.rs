//! Plugs an autoshift into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Context, Effects, Event, Goal, Index, Managed, Options, Problem, Resync, ResyncMode, Resyncs,
    conditions::{Condition, READY},
    decoded,
    resource::ownership,
    text,
};
use kube::ResourceExt;

use super::{
    cloud,
    desired::{Desired, IGNORABLE, desired},
    export,
    plan::{self, Plan, Record, Step},
    practice::{self, History, Request, START},
};
use crate::{
    api::{DeletionPolicy, FINALIZER, LastPracticeRun, ZonalAutoshift, ZonalAutoshiftStatus},
    arn::ResourceArn,
    cloud::{Cloud, Resource, explain, is_not_managed},
    polls::Poller,
};

pub fn wire(app: &mut App, cloud: &Arc<Cloud>, autoshifts: &Cache<ZonalAutoshift>, resyncs: &Arc<Resyncs<Poller>>) {
    let by_arn =
        autoshifts.index(|object| ResourceArn::parse(&object.spec.resource_arn).ok().map(|arn| arn.to_string()));
    export::wire(app, cloud, &by_arn);
    let reconciler = AutoshiftReconciler {
        cloud: Arc::clone(cloud),
        by_arn,
        resyncs: Arc::clone(resyncs),
        history: History::default(),
    };
    let trigger = app.manage(
        reconciler,
        autoshifts,
        Options {
            resync: ResyncMode::listing(resyncs),
            ignorable: IGNORABLE,
            annotations: &[START],
            ..Options::default()
        },
    );
    // Only one that comes or goes can change which is the oldest.
    trigger.watch_all(autoshifts, |now, before| now.uid() == before.uid());
}

pub struct AutoshiftReconciler {
    cloud: Arc<Cloud>,
    by_arn: Index<ZonalAutoshift>,
    resyncs: Arc<Resyncs<Poller>>,
    history: History,
}

fn reports_ownership(object: &ZonalAutoshift) -> bool {
    object.status.as_ref().is_some_and(|status| status.owned == Some(true))
}

/// `kubectl replace` drops annotations and keeps status.
fn record(cx: &Context<'_, AutoshiftReconciler>) -> Record {
    Record { owned: cx.record.owned || reports_ownership(cx.object), ..cx.record.clone() }
}

fn last_run(object: &ZonalAutoshift) -> Option<&LastPracticeRun> {
    object.status.as_ref()?.last_practice_run.as_ref()
}

type Observed = (Option<Resource>, Option<LastPracticeRun>);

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
    /// There is no resource only for a deletion that has nothing to delete.
    type Observed = Observed;
    type Step = Step;

    const FINALIZER: &str = FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let arn = self.scope(cx)?;
        let mut desired = desired(&cx.object.spec, self.lost_to(cx.object, &arn))?;
        if let Some(value) = text::given(cx.object.annotations().get(START)) {
            desired.request = Some(Request::read(&self.cloud, &arn, value).await);
        }
        Ok(desired)
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Observed, Problem> {
        let (arn, is_deleting) = (self.scope(cx)?, goal.desired().is_none());
        let is_ours_to_delete = || {
            record(cx).owned
                && cx.object.spec.deletion_policy == DeletionPolicy::Delete
                && self.lost_to(cx.object, &arn).is_none()
        };
        if is_deleting && !is_ours_to_delete() {
            return Ok((None, None));
        }
        match self.cloud.resource(&arn).await {
            Err(problem) if is_deleting && is_not_managed(&problem) => Ok((None, None)),
            Err(problem) => Err(problem),
            Ok(resource) if is_deleting => Ok((Some(resource), last_run(cx.object).cloned())),
            Ok(resource) => {
                let last = self.history.last(&self.cloud, &arn, &resource, last_run(cx.object)).await;
                Ok((Some(resource), last))
            }
        }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, (observed, last): &Observed) -> Plan {
        let mut plan = match goal.desired().zip(observed.as_ref()) {
            Some((desired, resource)) => {
                let mut plan = plan::plan(record(cx), &desired.clone().heeding(&cx.ignored, resource), resource);
                practice::plan(&mut plan, desired.request.as_ref());
                plan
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
        plan.report.events.extend(practice::event(last.as_ref(), last_run(cx.object)));
        plan.with_status(&ZonalAutoshiftStatus {
            owned,
            autoshift_status,
            last_practice_run: last.clone(),
            ..ZonalAutoshiftStatus::default()
        })
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let arn = self.scope(cx)?;
        let result = cloud::apply(&self.cloud, &arn, step).await;
        // These end or start a shift, which the policies must learn at once.
        if matches!(step, Step::Switch(false) | Step::Practise { .. }) {
            self.resyncs.resync_now(&arn);
        }
        if let (Step::Practise { .. }, Err(error)) = (step, &result) {
            effects.events.push(practice::refusal(error));
            return Ok(());
        }
        result.inspect_err(|error| effects.undo_if_refused(error)).map_err(|error| explain(error, &arn))
    }
}

impl Resync for AutoshiftReconciler {
    type Lister = Poller;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&cx.object.spec.resource_arn).map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Desired, resource: &Resource) -> Option<Observed> {
        Some((Some(resource.clone()), self.history.known(&self.scope(cx).ok()?, resource, last_run(cx.object)).ok()?))
    }
}
