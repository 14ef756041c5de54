//! Plugs an autoshift into the core.

use std::{sync::Arc, time::Duration};

use hawser_core::{App, Cache, Effects, Notice, Problem, Reconciler, Stored, Subject, Sweeps, conditions::READY};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{
    cloud,
    desired::{Desired, desired},
    plan::{self, Plan, Record, Step},
};
use crate::{
    api::{DeletionPolicy, FINALIZER, ZonalAutoshift, ZonalAutoshiftStatus},
    arn::ResourceArn,
    cloud::{Cloud, NOT_MANAGED, Resource, explain},
    polls::Poller,
};

pub fn wire(app: &mut App, cloud: &Arc<Cloud>, autoshifts: &Cache<ZonalAutoshift>, sweeps: &Arc<Sweeps<Poller>>) {
    let (cloud, visibility_window) = (Arc::clone(cloud), app.settings().visibility_window);
    let reconciler =
        Configuring { cloud, autoshifts: autoshifts.clone(), sweeps: Arc::clone(sweeps), visibility_window };
    // Only one that comes or goes can change which is the oldest.
    app.reconcile(reconciler, autoshifts, sweeps).follow_with_all(autoshifts, |now, before| now.uid() == before.uid());
}

struct Configuring {
    cloud: Arc<Cloud>,
    autoshifts: Cache<ZonalAutoshift>,
    sweeps: Arc<Sweeps<Poller>>,
    visibility_window: Duration,
}

/// `kubectl replace` drops annotations and keeps status.
fn record(subject: &Subject<'_, Configuring>) -> Record {
    let says_owned = subject.object.status.as_ref().is_some_and(|status| status.owned == Some(true));
    Record { owned: subject.record.owned || says_owned, ..subject.record }
}

impl Configuring {
    fn elder(&self, object: &ZonalAutoshift, arn: &ResourceArn) -> Option<String> {
        // Creation times are whole seconds. Within one, whoever got there first stays.
        let rank = |object: &ZonalAutoshift| {
            let is_owner = object.status.as_ref().is_some_and(|status| status.owned == Some(true));
            (object.creation_timestamp().map_or(Timestamp::MAX, |time| time.0), !is_owner, object.name_any())
        };
        let namesakes = self
            .autoshifts
            .select(|_, other| other.decoded().filter(|other| arn.is(&other.spec.resource_arn)).map(rank));
        namesakes.into_iter().min().map(|(.., name)| name).filter(|name| *name != object.name_any())
    }
}

impl Reconciler for Configuring {
    type Object = ZonalAutoshift;
    type Lister = Poller;
    type Record = Record;
    type Desired = Desired;
    /// None only for a deletion that has nothing to delete.
    type Observed = Option<Resource>;
    type Step = Step;
    type Status = ZonalAutoshiftStatus;

    const FINALIZER: &str = FINALIZER;
    const CAN_DRIFT: bool = true;

    fn handles(_: &Stored<ZonalAutoshift>) -> bool {
        true
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<ResourceArn, Problem> {
        ResourceArn::parse(&subject.object.spec.resource_arn)
            .map_err(|fault| Problem::invalid("spec.resourceArn", fault))
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        desired(&subject.object.spec, self.elder(subject.object, &self.scope(subject)?))
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        arn: &ResourceArn,
        desired: Option<&Desired>,
    ) -> Result<Option<Resource>, Problem> {
        let is_ours_to_delete = || {
            record(subject).owned
                && subject.object.spec.deletion_policy == DeletionPolicy::Delete
                && self.elder(subject.object, arn).is_none()
        };
        if desired.is_none() && !is_ours_to_delete() {
            return Ok(None);
        }
        match self.cloud.resource(arn).await {
            Err(problem) if desired.is_none() && problem.reason == NOT_MANAGED => Ok(None),
            read => read.map(Some),
        }
    }

    fn recall(&self, _: &Subject<'_, Self>, _: &Desired, resource: &Resource) -> Option<Option<Resource>> {
        Some(Some(resource.clone()))
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Option<Resource>) -> Plan {
        let mut plan = plan::plan(record(subject), desired, observed.as_ref().unwrap_or(&Resource::default()));
        let mut conditions = subject.object.status.iter().flat_map(|status| &status.common.conditions);
        let was_ready = conditions.any(|condition| condition.type_ == READY && condition.status == "True");
        if let (Ok(ready), false) = (&plan.outcome, was_ready) {
            plan.notices.push(Notice::normal("AutoshiftConfigured", &ready.message));
        }
        plan
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Option<Resource>) -> Plan {
        let visible_before = subject.now.checked_sub(self.visibility_window).unwrap_or(Timestamp::MIN);
        plan::plan_deletion(record(subject), observed.as_ref(), visible_before)
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        if matches!(step, Step::Create(..)) {
            *record = Record { owned: true, attempted_at: Some(now) };
        }
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        arn: &ResourceArn,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let result = cloud::apply(&self.cloud, arn, step).await;
        match (step, &result) {
            // What somebody else made in the meantime must not pass for ours.
            (Step::Create(..), Err(error)) if !error.may_have_happened() => effects.record = record(subject),
            // That ends an autoshift, which is news for the policies.
            (Step::Switch(false), _) => self.sweeps.hasten(arn),
            _ => {}
        }
        result.map_err(|error| explain(error, arn))
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Desired>,
        observed: &Option<Resource>,
    ) -> ZonalAutoshiftStatus {
        let record = desired.map_or_else(|| record(subject), |desired| self.plan(subject, desired, observed).record);
        let state = observed
            .as_ref()
            .map(|resource| if resource.is_autoshift_enabled == Some(true) { "ENABLED" } else { "DISABLED" });
        ZonalAutoshiftStatus {
            owned: Some(record.owned),
            autoshift_status: state.map(str::to_owned),
            ..ZonalAutoshiftStatus::default()
        }
    }
}
