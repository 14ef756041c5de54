//! Plugs a shift into the core.

use std::{sync::Arc, time::Duration};

use hawser_core::{App, Cache, Context, Effects, Goal, Managed, Options, Problem, Resync, ResyncMode, decoded, record};
use kube::ResourceExt;

use super::{
    cloud,
    desired::{Times, desired},
    model::{Desired, Observed, Record, ShiftMatcher, Step, marker},
    plan::{Plan, PlanInput},
    status::{self, APPLIED},
};
use crate::{
    api::{FINALIZER, ZonalShift},
    arn::ResourceArn,
    cloud::{Resource, is_not_managed},
    cluster::SharedState,
    polls::Poller,
    zone::{self, Zone},
};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub fn wire(app: &mut App, shared: &Arc<SharedState>, shifts: &Cache<ZonalShift>) {
    let options = Options {
        resync: ResyncMode::listing(&shared.polls.resyncs),
        // Whoever changes or cancels a shift in the console is dealing with an outage, and is not overruled.
        detects_drift: false,
        condition_types: &[APPLIED],
        ..Options::default()
    };
    app.manage(ShiftReconciler(Arc::clone(shared)), shifts, options);
}

/// A resource is polled often while a shift that has not ended names it.
pub fn poll_interval(shifts: &Cache<ZonalShift>) -> impl Fn(&ResourceArn) -> Option<Duration> + use<> {
    let by_arn = shifts.index(|shift| ResourceArn::parse(&shift.spec.resource_arn).ok().map(|arn| arn.to_string()));
    let record =
        |shift: &ZonalShift| record::record_of::<Record, _>(shift).unwrap_or_default().or_status(shift.status.as_ref());
    move |arn| decoded(&by_arn.get(arn.as_str())).any(|shift| record(shift).ended.is_none()).then_some(POLL_INTERVAL)
}

pub struct ShiftReconciler(Arc<SharedState>);

fn record(cx: &Context<'_, ShiftReconciler>) -> Record {
    let mut record = cx.record.clone().or_status(cx.object.status.as_ref());
    record.created_at = record.created_at.or(cx.object.creation_timestamp().map(|time| time.0));
    record
}

fn matcher<'a>(cx: &Context<'_, ShiftReconciler>, record: &'a Record) -> ShiftMatcher<'a> {
    ShiftMatcher { id: record.shift.as_ref().map(|shift| shift.id.as_str()), marker: marker(&cx.identity.id) }
}

impl ShiftReconciler {
    /// The inner error is the user's. Only EC2 can say that a zone does not exist.
    fn zone(&self, arn: &ResourceArn, typed: &str) -> Result<Result<Zone, String>, Problem> {
        let failure = match self.0.cloud.zones.of(&arn.region) {
            Some(Ok(zones)) => return Ok(zones.find(typed)),
            Some(Err(failure)) => failure.message,
            None => "EC2 has not answered".to_owned(),
        };
        let zone = self.0.zones().find(typed).ok().or_else(|| Some(Zone { id: zone::as_id(typed)?, name: None }));
        let message = format!("spec.awayFrom: a zone's name needs EC2, though its id would not: {failure}");
        zone.map(Ok).ok_or_else(|| Problem::retry("ZoneUnresolved", message))
    }
}

impl Managed for ShiftReconciler {
    type Object = ZonalShift;
    type Record = Record;
    /// None once the shift is over, whatever the spec then says.
    type Desired = Option<Desired>;
    type Observed = Observed;
    type Step = Step;

    const FINALIZER: &str = FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Option<Desired>, Problem> {
        let (record, spec, arn, now) = (record(cx), &cx.object.spec, self.scope(cx)?, cx.clock.now);
        if record.ended.is_some() {
            return Ok(None);
        }
        self.0.cloud.zones.load(&arn.region).await;
        let zone = match &record.shift {
            Some(shift) => Ok(shift.zone.clone()),
            None => self.zone(&arn, &spec.away_from)?,
        };
        let times = Times { created: record.created_at.unwrap_or(now), running_at: record.shift.map(|_| now) };
        desired(spec, zone, &marker(&cx.identity.id), &times).map(Some)
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Option<Desired>>) -> Result<Observed, Problem> {
        let (cloud, arn, record) = (&self.0.cloud, self.scope(cx)?, record(cx));
        let (matcher, mut observed) = (matcher(cx, &record), Observed::default());
        let is_past = goal.desired().and_then(Option::as_ref).is_none_or(|desired| cx.clock.now >= desired.terms.end);
        // A cancel needs no read, so it works for as long as ARC takes any call at all.
        let is_cancel = matches!(goal, Goal::Deleted) && record.shift.is_some();
        if record.ended.is_some() || (is_past && !record.may_have_started()) || is_cancel {
            return Ok(observed);
        }
        match cloud.resource(&arn).await {
            Ok(resource) => observed = Observed::of(&resource, &matcher),
            Err(problem) if is_not_managed(&problem) && is_past => {}
            Err(problem) => return Err(problem),
        }
        if observed.ours.is_none() && record.may_have_started() {
            observed.ours = cloud::search(cloud, &arn, &matcher).await?;
        }
        Ok(observed)
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Option<Desired>>, observed: &Observed) -> Plan {
        let input = PlanInput { record: record(cx), observed, clock: cx.clock };
        let mut plan = match goal {
            Goal::Present(desired) => input.plan(desired.as_ref()),
            Goal::Deleted => input.plan_deletion(),
        };
        let status = status::status(&plan.record, goal.desired().and_then(Option::as_ref), observed);
        plan.report.conditions.push(status::applied(&status, observed));
        plan.report.events = status::events(&status, cx.object.status.as_ref());
        plan.with_status(&status)
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let arn = self.scope(cx)?;
        let result = cloud::apply(&self.0.cloud, &arn, step, effects).await;
        // Even a write whose reply was lost may concern the policies.
        self.0.polls.resyncs.resync_now(&arn);
        result
    }
}

impl Resync for ShiftReconciler {
    type Lister = Poller;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&cx.object.spec.resource_arn).map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Option<Desired>, resource: &Resource) -> Option<Observed> {
        let record = record(cx);
        Some(Observed::of(resource, &matcher(cx, &record)))
            .filter(|observed| observed.ours.is_some() || !record.may_have_started())
    }

    fn needs_resync(cx: &Context<'_, Self>) -> bool {
        record(cx).ended.is_none()
    }
}
