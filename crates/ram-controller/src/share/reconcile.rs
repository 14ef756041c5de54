//! Plugs the owner's side into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Effects, Findings, Notice, Outcome, Plan, Problem, Reconciler, Stored, Subject, Sweeps,
    conditions::Condition,
    controls::{self, Annotations, PeerPolicy},
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{
    cloud::{self, Listing, Owned},
    desired::{self, Desired},
    model::{Observed, Record, Share},
    plan,
    references::{self, References},
    status::status,
    step::Step,
};
use crate::{
    accounts::{Accounts, Place},
    ack::{self, tags::TagRules},
    api::{ResourceShare, ResourceShareStatus},
    owned::{Keeper, Keeps},
};

pub fn wire(
    app: &mut App,
    accounts: &Arc<Accounts>,
    tags: &TagRules,
    shares: &Cache<ResourceShare>,
    references: References,
) {
    let settings = app.settings();
    let sweeps = Sweeps::new(Owned::new(Arc::clone(&accounts.ram), settings.sweep_interval), settings);
    let (permissions, referrers) = (references.permissions.clone(), shares.clone());
    let reconciler = Sharing { keeper: Keeper::new(accounts, shares, tags, settings), references };
    let waker = app.reconcile(reconciler, shares, &sweeps);
    waker.follow(&permissions, move |changed| references::affected(changed, &referrers));
    accounts.wake_on_change(&waker);
}

struct Sharing {
    keeper: Keeper<Self>,
    references: References,
}

impl Keeps for Sharing {
    type Resource = Share;

    fn name_in_spec(share: &ResourceShare) -> Option<&str> {
        share.spec.name.as_deref()
    }

    fn is_owner(share: &ResourceShare) -> bool {
        share.spec.accept_invitation.is_none()
    }
}

impl Reconciler for Sharing {
    type Object = ResourceShare;
    type Lister = Owned;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Step;
    type Status = ResourceShareStatus;

    const FINALIZER: &str = super::FINALIZER;
    const PEER_CONDITIONS: &[&str] = ack::CONDITIONS;
    const CAN_DRIFT: bool = true;

    fn handles(object: &Stored<ResourceShare>) -> bool {
        object.decoded().is_none_or(Self::is_owner)
    }

    fn peer_policy(object: &Annotations, namespace: &Annotations) -> PeerPolicy {
        ack::deletion_policy(object, namespace)
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<Place, Problem> {
        self.keeper.place(subject)
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let (stance, spec, mut findings) = (self.keeper.stance(subject)?, &subject.object.spec, Findings::default());
        let tags = self.keeper.tagging(subject, &mut findings, if stance.heeds_spec() { &spec.tags } else { &[] });
        if !stance.heeds_spec() {
            return Ok(Desired { tags, stance, ..Desired::default() });
        }
        let reconcile_at = subject.object.annotations().get(controls::RECONCILE_AT).cloned();
        let mut desired = Desired { reconcile_at, stance, ..desired::desired(spec, tags, findings)? };
        desired.permissions.extend(self.references.resolve(subject.object)?);
        desired.versions = self.references.versions(&desired.permissions);
        Ok(desired)
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        place: &Place,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let clues = self.keeper.clues(subject, desired.map(|desired| &desired.stance));
        cloud::observe(self.keeper.session(subject, place).await?, &clues, desired).await
    }

    fn recall(&self, subject: &Subject<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Observed> {
        let observed = listing.recall(&self.keeper.clues(subject, Some(&desired.stance)), desired)?;
        Keeper::is_at_home(subject, &observed.account).then_some(observed)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Step, Record> {
        let mut conditions = self.keeper.accounts.conditions(subject.object);
        conditions.extend(desired.has_references.then(references::resolved));
        Plan { conditions, ..self.keeper.situation(subject, Some(&desired.stance), observed).plan(desired) }
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan<Step, Record> {
        self.keeper.situation(subject, None, observed).plan_deletion()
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
        cloud::apply(&self.keeper.session(subject, place).await?, step, &subject.identity, &mut effects.record).await
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Desired>,
        observed: &Observed,
    ) -> ResourceShareStatus {
        let situation = self.keeper.situation(subject, desired.map(|desired| &desired.stance), observed);
        status(situation.shown(), desired, subject.object.status.as_ref())
    }

    fn peer_conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
        ack::conditions(outcome, advisory).into_iter().chain(references::unresolved(outcome)).collect()
    }
}
