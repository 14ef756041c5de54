//! Plugs the receiver's state machine into the core, once for each kind that can accept.

use std::{marker::PhantomData, sync::Arc};

use hawser_core::{
    App, Cache, Context, Effects, Goal, Managed, Options, Plan, Problem, Resync, ResyncMode, Resyncs, Trigger,
    conditions::Condition,
};
use kube::ResourceExt;

use super::{
    cloud::{self, Content, Listing, Received},
    desired::{Desired, desired},
    export,
    model::{Observed, PENDING, Record, Step},
    plan::PlanInput,
    siblings::{Accepter, Sibling, Siblings, affected},
    status::{is_accepted, owned, status},
};
use crate::{
    accounts::{Accounts, RecordedLocation},
    ack,
    api::{ResourceShare, ResourceShareAccepter},
    cloud::{AccountRegion, Session},
};

pub fn wire(
    app: &mut App,
    accounts: &Arc<Accounts>,
    accepters: &Cache<ResourceShareAccepter>,
    shares: &Cache<ResourceShare>,
) {
    let resyncs = app.resyncs(Received(Arc::clone(&accounts.ram)));
    let siblings = Siblings::new(accepters, shares);
    export::wire(app, accounts, &siblings);
    let of_accepters = manage(app, accounts, &siblings, accepters, &resyncs);
    of_accepters.watch(accepters, affected(&siblings.accepters));
    of_accepters.watch(shares, affected(&siblings.accepters));
    let of_shares = manage(app, accounts, &siblings, shares, &resyncs);
    of_shares.watch(accepters, affected(&siblings.shares));
    of_shares.watch(shares, affected(&siblings.shares));
}

fn manage<K: Accepter>(
    app: &mut App,
    accounts: &Arc<Accounts>,
    siblings: &Siblings,
    objects: &Cache<K>,
    resyncs: &Arc<Resyncs<Received>>,
) -> Trigger {
    let options = Options::<AccepterReconciler<K>> {
        filter: Box::new(|object| object.decoded().map_or(K::IS_EXCLUSIVE, |object| object.share_arn().is_some())),
        resync: ResyncMode::listing(resyncs),
        // The share is the owner's to change, so a new invitation is not drift.
        detects_drift: false,
        ..ack::options()
    };
    let reconciler =
        AccepterReconciler { accounts: Arc::clone(accounts), siblings: siblings.clone(), kind: PhantomData };
    let trigger = app.manage(reconciler, objects, options);
    accounts.enqueue_on_change(&trigger);
    trigger
}

pub struct AccepterReconciler<K> {
    accounts: Arc<Accounts>,
    siblings: Siblings,
    kind: PhantomData<K>,
}

/// What RAM shows, with what the cluster says about the object.
pub struct Evidence {
    observed: Observed,
    record: Record,
    siblings: Vec<Sibling>,
    role_selected: Option<Condition>,
}

impl<K: Accepter> AccepterReconciler<K> {
    async fn session(&self, cx: &Context<'_, Self>, record: &Record) -> Result<Session, Problem> {
        let session = self.accounts.ram.session(&self.scope(cx)?).await?;
        session.check_account(record.account.as_ref()).map(|()| session)
    }

    fn evidence(&self, cx: &Context<'_, Self>, observed: Observed) -> Evidence {
        // Where anybody may adopt, a forged record gains nothing.
        let (object, is_trusted) = (cx.object, self.accounts.rules.gates.adoption || cx.is_polling);
        let record = object.with_proven_duty(cx.record.clone(), is_trusted);
        Evidence {
            observed,
            record,
            siblings: self.siblings.of(object),
            role_selected: self.accounts.role_selected(object),
        }
    }
}

impl<K: Accepter> Managed for AccepterReconciler<K> {
    type Object = K;
    type Record = Record;
    type Desired = Desired;
    type Observed = Evidence;
    type Step = Step;

    const FINALIZER: &str = K::FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let share = cx.object.share()?;
        self.accounts.rules.gates.admit(cx.object.annotations())?;
        desired(&share, cx.object.annotations(), &self.siblings.of(cx.object))
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Evidence, Problem> {
        let content = match goal {
            Goal::Deleted => Content::None,
            Goal::Present(Desired { is_read_only: false, .. }) => Content::WhenVisible,
            Goal::Present(Desired { is_read_only: true, .. }) => Content::AlsoWhenPending,
        };
        let observed = cloud::observe(self.session(cx, &cx.record).await?, cx.object.share()?, content).await?;
        Ok(self.evidence(cx, observed))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, evidence: &Evidence) -> Plan<Step, Record> {
        let (Evidence { observed, record, siblings, role_selected }, reported) = (evidence, cx.object.reported());
        let input = PlanInput::new(observed, record, reported.is_some_and(is_accepted), cx.clock.now);
        let status = status(observed, record, reported);
        let Goal::Present(desired) = goal else { return input.plan_deletion(siblings).with_status(&status) };
        let mut plan = input.plan(desired).with_status(&status);
        plan.report.conditions.extend(role_selected.clone().into_iter().chain([owned(&plan.record)]));
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        cloud::apply(&self.session(cx, &effects.record).await?, step, effects).await
    }
}

impl<K: Accepter> Resync for AccepterReconciler<K> {
    type Lister = Received;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<AccountRegion, Problem> {
        let location = RecordedLocation { account: cx.record.account.clone(), region: Some(cx.object.share()?.region) };
        self.accounts.scope(cx.object, cx.namespace, location)
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Evidence> {
        let mut observed = listing.lookup(cx.object.share().ok()?);
        let offer = &mut observed.offer;
        // No bulk call lists what a pending invitation holds, so what was last read stands.
        if desired.is_read_only && !offer.is_visible() && offer.invitations.iter().any(|listed| listed.state == PENDING)
        {
            offer.resources.clone_from(&cx.object.reported()?.resources);
        }
        let is_same_account = cx.record.account.as_ref().is_none_or(|account| *account == observed.account);
        is_same_account.then(|| self.evidence(cx, observed))
    }
}
