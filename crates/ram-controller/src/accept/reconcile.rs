//! Plugs the receiver's state machine into the core, once for each kind that can accept.

use std::{marker::PhantomData, sync::Arc};

use hawser_core::{
    App, Cache, Effects, Notice, Outcome, Plan, Problem, Reconciler, Stored, Subject, Sweeps,
    conditions::Condition,
    controls::{Annotations, PeerPolicy},
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{
    claims::{self, Accepter, Claims},
    cloud::{self, Content, Listing, Received},
    desired::{Desired, desired},
    model::{Observed, PENDING, Record, Step},
    plan::{self, Situation},
    status::{is_accepted, status},
};
use crate::{
    accounts::{Accounts, Home, Place},
    ack,
    api::{ResourceShare, ResourceShareAccepter, ResourceShareAccepterStatus},
};

pub fn wire(
    app: &mut App,
    accounts: &Arc<Accounts>,
    accepters: &Cache<ResourceShareAccepter>,
    shares: &Cache<ResourceShare>,
) {
    let sweeps = Sweeps::new(Received(Arc::clone(&accounts.ram)), app.settings());
    let claims = Claims { accepters: accepters.clone(), shares: shares.clone() };
    wire_kind(app, accounts, &claims, accepters, &sweeps);
    wire_kind(app, accounts, &claims, shares, &sweeps);
}

fn wire_kind<K: Accepter>(
    app: &mut App,
    accounts: &Arc<Accounts>,
    claims: &Claims,
    objects: &Cache<K>,
    sweeps: &Arc<Sweeps<Received>>,
) {
    let reconciler = Accepting { accounts: Arc::clone(accounts), claims: claims.clone(), kind: PhantomData };
    let waker = app.reconcile(reconciler, objects, sweeps);
    accounts.wake_on_change(&waker);
    let (on_accepter, on_share) = (objects.clone(), objects.clone());
    waker.follow(&claims.accepters, move |changed| claims::affected(changed, &on_accepter));
    waker.follow(&claims.shares, move |changed| claims::affected(changed, &on_share));
}

struct Accepting<K> {
    accounts: Arc<Accounts>,
    claims: Claims,
    kind: PhantomData<K>,
}

fn situation<'a, K: Accepter>(subject: &Subject<'_, Accepting<K>>, observed: &'a Observed) -> Situation<'a> {
    Situation::new(observed, &subject.record, subject.object.reported().is_some_and(is_accepted), subject.now)
}

impl<K: Accepter> Reconciler for Accepting<K> {
    type Object = K;
    type Lister = Received;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Step;
    type Status = ResourceShareAccepterStatus;

    const FINALIZER: &str = K::FINALIZER;
    const PEER_CONDITIONS: &[&str] = ack::CONDITIONS;
    /// The share is the owner's to change, and a new invitation is news, not drift.
    const CAN_DRIFT: bool = false;

    fn handles(object: &Stored<K>) -> bool {
        object.decoded().map_or(K::IS_EXCLUSIVE, |object| object.share_arn().is_some())
    }

    fn peer_policy(object: &Annotations, namespace: &Annotations) -> PeerPolicy {
        ack::deletion_policy(object, namespace)
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<Place, Problem> {
        let home = Home { account: subject.record.account.clone(), region: Some(subject.object.share()?.region) };
        self.accounts.place(subject.object, subject.namespace, home)
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let share = subject.object.share()?;
        self.accounts.rules.gates.admit(subject.object.annotations())?;
        desired(&share, subject.object.annotations(), &self.claims.others(&share, subject.object))
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        place: &Place,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let session = self.accounts.ram.session(place).await?;
        session.check_account(subject.record.account.as_ref())?;
        let content = match desired {
            None => Content::None,
            Some(Desired { is_read_only: false, .. }) => Content::WhenVisible,
            Some(Desired { is_read_only: true, .. }) => Content::AlsoWhenPending,
        };
        cloud::observe(session, subject.object.share()?, content).await
    }

    fn recall(&self, subject: &Subject<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Observed> {
        let mut observed = listing.recall(subject.object.share().ok()?);
        let offer = &mut observed.offer;
        // No bulk call lists what a pending invitation holds, so what was last read stands.
        if desired.is_read_only && !offer.is_visible() && offer.invitations.iter().any(|listed| listed.state == PENDING)
        {
            offer.resources.clone_from(&subject.object.reported()?.resources);
        }
        subject.record.account.as_ref().is_none_or(|account| *account == observed.account).then_some(observed)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Step, Record> {
        Plan { conditions: self.accounts.conditions(subject.object), ..situation(subject, observed).plan(desired) }
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan<Step, Record> {
        situation(subject, observed).plan_deletion(&self.claims.others(&observed.arn, subject.object))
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
        cloud::apply(&self.accounts.ram.session(place).await?, step, &subject.record, effects).await
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        _: Option<&Desired>,
        observed: &Observed,
    ) -> ResourceShareAccepterStatus {
        status(observed, &subject.record, subject.object.reported())
    }

    fn peer_conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
        ack::conditions(outcome, advisory)
    }
}
