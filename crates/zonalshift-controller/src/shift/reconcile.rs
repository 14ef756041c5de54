//! Plugs a shift into the core.

use std::{sync::Arc, time::Duration};

use hawser_core::{App, Cache, Effects, Problem, Reconciler, Stored, Subject, Sweeps, identity};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{
    cloud,
    desired::{Times, desired},
    model::{Claim, Desired, Observed, Record, Step, marker},
    plan::{Plan, Situation},
    status::{self, APPLIED},
};
use crate::{
    api::{FINALIZER, ZonalShift, ZonalShiftStatus},
    arn::ResourceArn,
    cloud::{NOT_MANAGED, Resource},
    polls::Poller,
    survey::Surveyor,
    zone::{self, Zone},
};

pub fn wire(app: &mut App, surveyor: &Arc<Surveyor>, shifts: &Cache<ZonalShift>, sweeps: &Arc<Sweeps<Poller>>) {
    let reconciler = Shifting { surveyor: Arc::clone(surveyor), visibility_window: app.settings().visibility_window };
    app.reconcile(reconciler, shifts, sweeps);
}

pub fn has_ended(shift: &ZonalShift) -> bool {
    identity::record_of::<Record, _>(shift).unwrap_or_default().or_status(shift.status.as_ref()).ended.is_some()
}

struct Shifting {
    surveyor: Arc<Surveyor>,
    visibility_window: Duration,
}

fn record(subject: &Subject<'_, Shifting>) -> Record {
    let mut record = subject.record.clone().or_status(subject.object.status.as_ref());
    record.created_at = record.created_at.or(subject.object.creation_timestamp().map(|time| time.0));
    record
}

fn claim<'a>(subject: &Subject<'_, Shifting>, record: &'a Record) -> Claim<'a> {
    Claim { id: record.shift.as_ref().map(|shift| shift.id.as_str()), marker: marker(&subject.identity.id) }
}

impl Shifting {
    /// The inner error is the user's. Only EC2 can say that a zone does not exist.
    fn zone(&self, arn: &ResourceArn, typed: &str) -> Result<Result<Zone, String>, Problem> {
        let failure = match self.surveyor.cloud.zones.of(&arn.region) {
            Some(Ok(zones)) => return Ok(zones.find(typed)),
            Some(Err(failure)) => failure.message,
            None => "EC2 has not answered".to_owned(),
        };
        let zone =
            self.surveyor.zones().find(typed).ok().or_else(|| Some(Zone { id: zone::as_id(typed)?, name: None }));
        let message = format!("spec.awayFrom: a zone's name needs EC2, though its id would not: {failure}");
        zone.map(Ok).ok_or_else(|| Problem::retry("ZoneUnresolved", message))
    }

    fn decide(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Option<Desired>>,
        observed: &Observed,
    ) -> (Plan, ZonalShiftStatus) {
        let situation = Situation {
            record: record(subject),
            observed,
            now: subject.now,
            visibility_window: self.visibility_window,
        };
        let mut plan = match desired {
            Some(desired) => situation.plan(desired.as_ref()),
            None => situation.plan_deletion(),
        };
        let status = status::status(&plan.record, desired.and_then(Option::as_ref), observed);
        plan.conditions.push(status::applied(&status, observed));
        plan.notices = status::notices(&status, subject.object.status.as_ref());
        (plan, status)
    }
}

impl Reconciler for Shifting {
    type Object = ZonalShift;
    type Lister = Poller;
    type Record = Record;
    /// None once the shift is over, whatever the spec then says.
    type Desired = Option<Desired>;
    type Observed = Observed;
    type Step = Step;
    type Status = ZonalShiftStatus;

    const FINALIZER: &str = FINALIZER;
    const PEER_CONDITIONS: &[&str] = &[APPLIED];
    /// Whoever changes or cancels a shift in the console is dealing with an outage, and is not overruled.
    const CAN_DRIFT: bool = false;

    fn handles(_: &Stored<ZonalShift>) -> bool {
        true
    }

    async fn prepare(&self, shift: &ZonalShift) -> Result<(), Problem> {
        if let (Ok(arn), false) = (ResourceArn::parse(&shift.spec.resource_arn), has_ended(shift)) {
            self.surveyor.cloud.zones.load(&arn.region).await;
        }
        Ok(())
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&subject.object.spec.resource_arn)
            .map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn is_swept(subject: &Subject<'_, Self>) -> bool {
        record(subject).ended.is_none()
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Option<Desired>, Problem> {
        let (record, spec) = (record(subject), &subject.object.spec);
        let zone = match &record.shift {
            _ if record.ended.is_some() => return Ok(None),
            Some(shift) => Ok(shift.zone.clone()),
            None => self.zone(&self.scope(subject)?, &spec.away_from)?,
        };
        let times =
            Times { created: record.created_at.unwrap_or(subject.now), running_at: record.shift.map(|_| subject.now) };
        desired(spec, zone, &marker(&subject.identity.id), &times).map(Some)
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        arn: &ResourceArn,
        desired: Option<&Option<Desired>>,
    ) -> Result<Observed, Problem> {
        let (cloud, record) = (&self.surveyor.cloud, record(subject));
        let (claim, mut observed) = (claim(subject, &record), Observed::default());
        let is_past = desired.and_then(Option::as_ref).is_none_or(|desired| subject.now >= desired.terms.end);
        // A cancel needs no read, so it works for as long as ARC takes any call at all.
        if record.ended.is_some()
            || (is_past && !record.may_have_started())
            || (desired.is_none() && record.shift.is_some())
        {
            return Ok(observed);
        }
        match cloud.resource(arn).await {
            Ok(resource) => observed = Observed::of(&resource, &claim),
            Err(problem) if problem.reason == NOT_MANAGED && is_past => {}
            Err(problem) => return Err(problem),
        }
        if observed.ours.is_none() && record.may_have_started() {
            observed.ours = cloud::search(cloud, arn, &claim).await?;
        }
        Ok(observed)
    }

    fn recall(&self, subject: &Subject<'_, Self>, _: &Option<Desired>, resource: &Resource) -> Option<Observed> {
        let record = record(subject);
        Some(Observed::of(resource, &claim(subject, &record)))
            .filter(|observed| observed.ours.is_some() || !record.may_have_started())
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Option<Desired>, observed: &Observed) -> Plan {
        self.decide(subject, Some(desired), observed).0
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan {
        self.decide(subject, None, observed).0
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        match step {
            Step::Start(_) => record.attempted_at = Some(now),
            Step::Update { changes, .. } => record.unconfirmed = Some(*changes),
            Step::Cancel { .. } => {}
        }
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        arn: &ResourceArn,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let result = cloud::apply(&self.surveyor.cloud, arn, step, &subject.record, &mut effects.record).await;
        // Even a write whose reply was lost may be news for the policies.
        self.surveyor.polls.sweeps.hasten(arn);
        result
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Option<Desired>>,
        observed: &Observed,
    ) -> ZonalShiftStatus {
        self.decide(subject, desired, observed).1
    }
}
