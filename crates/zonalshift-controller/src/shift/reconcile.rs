//! Plugs a shift into the core.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use hawser_core::{
    App, Cache, Context, Effects, Goal, Managed, Options, Plan, Problem, Resync, ResyncMode, decoded, record,
};
use kube::ResourceExt;
use serde::Serialize;

use super::{
    cloud,
    desired::{Times, desired},
    model::{Desired, Observed, Record, ShiftMatcher, marker},
    status::{self, APPLIED, FOLLOWED},
    targets::{self, Finder, Wanted},
    together::{self, Seen, SeenTarget, Targeted},
};
use crate::{
    api::{FINALIZER, ShiftType, ZonalShift, ZonalShiftPolicy, ZonalShiftStatus},
    arn::ResourceArn,
    cloud::Resource,
    cluster::{SharedState, parse_policy},
    polls::Poller,
    zone::{self, Zone},
};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub fn wire(app: &mut App, shared: &Arc<SharedState>, shifts: &Cache<ZonalShift>) {
    let options = Options {
        resync: ResyncMode::listing(&shared.polls.resyncs),
        // Whoever changes or cancels a shift in the console is dealing with an outage, and is not overruled.
        detects_drift: false,
        condition_types: &[APPLIED, FOLLOWED],
        ..Options::default()
    };
    let reconciler = ShiftReconciler { shared: Arc::clone(shared), shifts: shifts.clone(), finder: Finder::new(app) };
    app.manage(reconciler, shifts, options)
        .watch_all_optional(&shared.policies, |now, before| now.metadata.generation == before.metadata.generation);
}

/// A resource is polled often while a shift that has not ended names it.
pub fn poll_interval(shifts: &Cache<ZonalShift>) -> impl Fn(&ResourceArn) -> Option<Duration> + use<> {
    let by_arn = shifts.index(|shift| ResourceArn::parse(&shift.spec.resource_arn).ok().map(|arn| arn.to_string()));
    let record =
        |shift: &ZonalShift| record::record_of::<Record, _>(shift).unwrap_or_default().or_status(shift.status.as_ref());
    move |arn| decoded(&by_arn.get(arn.as_str())).any(|shift| !record(shift).is_over()).then_some(POLL_INTERVAL)
}

pub struct ShiftReconciler {
    shared: Arc<SharedState>,
    shifts: Cache<ZonalShift>,
    finder: Finder,
}

#[derive(Serialize)]
pub struct Wishes {
    shift: Desired,
    targets: Vec<Wanted>,
    /// Whether a policy will act on it. None while the policies cannot be listed.
    is_followed: Option<bool>,
}

fn record(cx: &Context<'_, ShiftReconciler>) -> Record {
    let mut record = cx.record.clone().or_status(cx.object.status.as_ref());
    record.created_at = record.created_at.or(cx.object.creation_timestamp().map(|time| time.0));
    record
}

impl ShiftReconciler {
    fn is_followed(&self, arn: &ResourceArn) -> bool {
        let follows = |policy: &ZonalShiftPolicy| {
            let counts = policy.spec.shift_types.as_ref().is_none_or(|types| types.contains(&ShiftType::Manual));
            counts && !policy.spec.dry_run && parse_policy(&policy.spec).is_ok_and(|policy| policy.arns.contains(arn))
        };
        !self.shared.policies.all(follows).is_empty()
    }

    fn naming_rival(&self, observed: Observed) -> Observed {
        let has_started = |object: &ZonalShift, id: &str| {
            let record = record::record_of::<Record, _>(object).unwrap_or_default();
            record.targets.values().chain([&record]).any(|one| one.shift.as_ref().is_some_and(|shift| shift.id == id))
        };
        let rival_object = observed
            .rival
            .as_ref()
            .and_then(|rival| Some(self.shifts.all(|object| has_started(object, &rival.id)).first()?.name_any()));
        Observed { rival_object, ..observed }
    }

    /// The inner error is the user's. Only EC2 can say that a zone does not exist.
    fn zone(&self, arn: &ResourceArn, typed: &str) -> Result<Result<Zone, String>, Problem> {
        let failure = match self.shared.cloud.zones.of(&arn.region) {
            Some(Ok(zones)) => return Ok(zones.find(typed)),
            Some(Err(failure)) => failure.message,
            None => "EC2 has not answered".to_owned(),
        };
        let zone = self.shared.zones().find(typed).ok().or_else(|| Some(Zone { id: zone::as_id(typed)?, name: None }));
        let message = format!("spec.awayFrom: a zone's name needs EC2, though its id would not: {failure}");
        zone.map(Ok).ok_or_else(|| Problem::retry("ZoneUnresolved", message))
    }
}

impl Managed for ShiftReconciler {
    type Object = ZonalShift;
    type Record = Record;
    /// None once the shift is over, whatever the spec then says.
    type Desired = Option<Wishes>;
    type Observed = Seen;
    type Step = Targeted;

    const FINALIZER: &str = FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Option<Wishes>, Problem> {
        let (record, spec, arn, now) = (record(cx), &cx.object.spec, self.scope(cx)?, cx.clock.now);
        if record.ended.is_some() {
            return Ok(None);
        }
        self.shared.cloud.zones.load(&arn.region).await;
        let zone = match &record.shift {
            Some(shift) => Ok(shift.zone.clone()),
            None => self.zone(&arn, &spec.away_from)?,
        };
        let times = Times { created: record.created_at.unwrap_or(now), running_at: record.shift.map(|_| now) };
        let shift = desired(spec, zone, &marker(&cx.identity.id), &times)?;
        Ok(Some(Wishes {
            shift,
            targets: targets::parse(&spec.targets, &arn.region),
            is_followed: self.shared.policies.check_listed().is_ok().then(|| self.is_followed(&arn)),
        }))
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Option<Wishes>>) -> Result<Seen, Problem> {
        let (cloud, arn, record, marker) = (&self.shared.cloud, self.scope(cx)?, record(cx), marker(&cx.identity.id));
        let wishes = goal.desired().and_then(Option::as_ref);
        let read = async |arn: &ResourceArn, record: &Record, is_wanted: bool| {
            let end = wishes.map(|wishes| wishes.shift.terms.end).filter(|_| is_wanted);
            Ok(self.naming_rival(cloud::observe(cloud, arn, record, &marker, end, cx.clock.now).await?))
        };
        let own = read(&arn, &record, true).await;
        let wanted = wishes.map_or(&[][..], |wishes| &wishes.targets);
        if wanted.is_empty() && record.targets.is_empty() {
            return Ok(Seen { own: Ok(own?), targets: Vec::new(), faults: Vec::new() });
        }

        let mut resolved = self.finder.resolve(cloud, wanted, &arn.region).await;
        resolved.found.remove(arn.as_str());
        let shown = |arn: &String| {
            cx.object.status.iter().flat_map(|status| &status.targets).find(|target| target.arn.as_ref() == Some(arn))
        };
        let (resolved, record, read) = (&resolved, &record, &read);
        let arns: BTreeSet<&String> = resolved.found.keys().chain(record.targets.keys()).collect();
        let targets =
            arns.into_iter().filter_map(|key| Some((key, ResourceArn::parse(key).ok()?))).map(|(key, arn)| {
                let name = resolved.found.get(key).or(shown(key).map(|shown| &shown.target)).unwrap_or(key).clone();
                let known = record.targets.get(key).cloned().unwrap_or_default();
                let is_wanted = wishes.is_none()
                    || resolved.found.contains_key(key)
                    || (resolved.is_partial && known.may_have_started());
                async move { SeenTarget { observed: read(&arn, &known, is_wanted).await, arn, name, is_wanted } }
            });
        let targets = join_all(targets.collect::<Vec<_>>()).await;
        Ok(Seen { own, targets, faults: resolved.faults.clone() })
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Option<Wishes>>, seen: &Seen) -> Plan<Targeted, Record> {
        let wishes = goal.desired().and_then(Option::as_ref);
        let desired = wishes.map(|wishes| &wishes.shift);
        let (mut plan, targets) = together::plan(&record(cx), desired, matches!(goal, Goal::Deleted), seen, cx.clock);
        let observed = &seen.own.clone().unwrap_or_default();
        let status = ZonalShiftStatus { targets, ..status::status(&plan.record, desired, observed) };
        plan.report.conditions.push(status::applied(&status, observed));
        plan.report.events = status::events(&status, cx.object.status.as_ref());
        if let Some(is_followed) = wishes.and_then(|wishes| wishes.is_followed).filter(|_| plan.record.ended.is_none())
        {
            status::tell_if_followed(&mut plan, is_followed);
        }
        plan.with_status(&status)
    }

    async fn apply(
        &self,
        cx: &Context<'_, Self>,
        Targeted { target, step }: &Targeted,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let arn = self.scope(cx)?;
        let result = cloud::apply(&self.shared.cloud, &arn, target.as_ref(), step, effects).await;
        // Even a write whose reply was lost may concern the policies.
        self.shared.polls.resyncs.resync_now(target.as_ref().unwrap_or(&arn));
        result
    }
}

impl Resync for ShiftReconciler {
    type Lister = Poller;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&cx.object.spec.resource_arn).map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Option<Wishes>, resource: &Resource) -> Option<Seen> {
        let record = record(cx);
        let own = self.naming_rival(Observed::of(resource, &ShiftMatcher::new(&record, &marker(&cx.identity.id))));
        let is_all = cx.object.spec.targets.is_empty()
            && record.targets.is_empty()
            && (own.ours.is_some() || !record.may_have_started());
        is_all.then(|| Seen { own: Ok(own), targets: Vec::new(), faults: Vec::new() })
    }

    fn needs_resync(cx: &Context<'_, Self>) -> bool {
        !record(cx).is_over()
    }
}
