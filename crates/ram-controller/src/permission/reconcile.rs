//! Plugs permissions into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Effects, Findings, Notice, Outcome, Plan, Problem, Reconciler, Stored, Subject, Sweeps,
    conditions::Condition,
    controls::{Annotations, PeerPolicy},
};
use k8s_openapi::jiff::Timestamp;

use super::{
    cloud::{self, Authored, Listing},
    desired::{Desired, desired},
    model::{self, Observed, Record},
    plan,
    status::status,
    step::Step,
};
use crate::{
    accounts::{Accounts, Place},
    ack::{self, tags::TagRules},
    api::{Permission, PermissionStatus},
    owned::{Keeper, Keeps, Target},
};

pub fn wire(app: &mut App, accounts: &Arc<Accounts>, tags: &TagRules, permissions: &Cache<Permission>) {
    let sweeps = Sweeps::new(Authored(Arc::clone(&accounts.ram)), app.settings());
    let reconciler = Authoring(Keeper::new(accounts, permissions, tags, app.settings()));
    accounts.wake_on_change(&app.reconcile(reconciler, permissions, &sweeps));
}

struct Authoring(Keeper<Self>);

/// The names to look under while no ARN is known. One that is taken can't be created.
fn names<'a>(record: &'a Record, desired: Option<&'a Desired>) -> Vec<&'a str> {
    let wanted = desired.and_then(|desired| match &desired.stance.target {
        Some(Target::Name(name)) => Some(name),
        _ => desired.stance.heeds_spec().then_some(&desired.name),
    });
    record.notes.requested_name.iter().filter(|_| record.create.is_some()).chain(wanted).map(String::as_str).collect()
}

impl Keeps for Authoring {
    type Resource = model::Permission;

    fn name_in_spec(permission: &Permission) -> Option<&str> {
        permission.spec.name.as_deref()
    }

    fn is_owner(_: &Permission) -> bool {
        true
    }
}

impl Reconciler for Authoring {
    type Object = Permission;
    type Lister = Authored;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Step;
    type Status = PermissionStatus;

    const FINALIZER: &str = super::FINALIZER;
    const PEER_CONDITIONS: &[&str] = ack::CONDITIONS;
    const CAN_DRIFT: bool = true;

    fn handles(_: &Stored<Permission>) -> bool {
        true
    }

    fn peer_policy(object: &Annotations, namespace: &Annotations) -> PeerPolicy {
        ack::deletion_policy(object, namespace)
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<Place, Problem> {
        self.0.place(subject)
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let (stance, spec, mut findings) = (self.0.stance(subject)?, &subject.object.spec, Findings::default());
        let tags = self.0.tagging(subject, &mut findings, if stance.heeds_spec() { &spec.tags } else { &[] });
        if stance.heeds_spec() {
            desired(spec, tags, stance, findings)
        } else {
            Ok(Desired { tags, stance, ..Desired::default() })
        }
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        place: &Place,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let clues = self.0.clues(subject, desired.map(|desired| &desired.stance));
        cloud::observe(self.0.session(subject, place).await?, &clues, &names(&subject.record, desired)).await
    }

    fn recall(&self, subject: &Subject<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Observed> {
        let (clues, record) = (self.0.clues(subject, Some(&desired.stance)), &subject.record);
        let observed = listing.recall(&clues, &names(record, Some(desired)), &record.notes)?;
        Keeper::is_at_home(subject, &observed.account).then_some(observed)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Step, Record> {
        let conditions = self.0.accounts.conditions(subject.object);
        Plan { conditions, ..self.0.situation(subject, Some(&desired.stance), observed).plan(desired) }
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan<Step, Record> {
        self.0.situation(subject, None, observed).plan_deletion()
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        plan::intend(step, record, now);
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        place: &Place,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        cloud::apply(&self.0.session(subject, place).await?, step, &subject.identity, &mut effects.record).await
    }

    fn status(&self, subject: &Subject<'_, Self>, desired: Option<&Desired>, observed: &Observed) -> PermissionStatus {
        let situation = self.0.situation(subject, desired.map(|desired| &desired.stance), observed);
        status(situation.shown(), subject.object.status.as_ref())
    }

    fn peer_conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
        ack::conditions(outcome, advisory)
    }
}
