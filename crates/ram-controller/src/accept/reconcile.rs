//! Plugs the receiver's state machine into the core, once for each kind that can accept.

use std::{marker::PhantomData, sync::Arc};

use hawser_core::{
    App, Cache, Context, Effects, Goal, Managed, Options, Plan, Problem, Ready, Resync, ResyncMode, Resyncs, Trigger,
    aws::{AccountId, Region},
    conditions::Condition,
    digest,
};
use kube::ResourceExt;

use super::{
    cloud::{self, Content, Listing, Received, Searches},
    config_map::{ConfigMaps, Kept},
    desired::{Desired, desired},
    export,
    model::{Observed, PENDING, Record, Step},
    plan::PlanInput,
    siblings::{Accepter, Sibling, Siblings, affected},
    status::{self, is_accepted, owned, status},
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
    keeps_config_maps: bool,
) {
    let (siblings, searches, config_maps) =
        (Siblings::new(accepters, shares), Arc::default(), ConfigMaps::watch(app, keeps_config_maps));
    let resyncs = app.resyncs(Received { ram: Arc::clone(&accounts.ram), searches: Arc::clone(&searches) });
    export::wire(app, accounts, &siblings);
    let common = Shared { accounts: Arc::clone(accounts), siblings, searches, config_maps };

    let of_accepters = manage(app, &common, accepters, &resyncs);
    of_accepters.watch(accepters, affected(&common.siblings.accepters));
    of_accepters.watch(shares, affected(&common.siblings.accepters));
    common.config_maps.report_to(&of_accepters);
    let of_shares = manage(app, &common, shares, &resyncs);
    of_shares.watch(accepters, affected(&common.siblings.shares));
    of_shares.watch(shares, affected(&common.siblings.shares));
}

fn manage<K: Accepter>(
    app: &mut App,
    shared: &Shared,
    objects: &Cache<K>,
    resyncs: &Arc<Resyncs<Received>>,
) -> Trigger {
    let options = Options::<AccepterReconciler<K>> {
        filter: Box::new(|object| {
            K::IS_EXCLUSIVE || object.decoded().is_some_and(|object| object.share_arn().is_some())
        }),
        resync: ResyncMode::listing(resyncs),
        // The share is the owner's to change, so a new invitation is not drift.
        detects_drift: false,
        advisory_inputs: |desired| desired.surroundings.clone(),
        ..ack::options()
    };
    let trigger = app.manage(AccepterReconciler { shared: shared.clone(), kind: PhantomData }, objects, options);
    shared.accounts.enqueue_on_change(&trigger);
    trigger
}

#[derive(Clone)]
struct Shared {
    accounts: Arc<Accounts>,
    siblings: Siblings,
    searches: Arc<Searches>,
    config_maps: ConfigMaps,
}

pub struct AccepterReconciler<K> {
    shared: Shared,
    kind: PhantomData<K>,
}

/// What RAM shows, with what the cluster says about the object.
pub enum Evidence {
    Share(Box<ShareEvidence>),
    /// `spec.from` stands for no one share.
    NoShare {
        account: AccountId,
        region: Region,
        problem: Problem,
    },
    /// Neither did it ever, so a deletion has nothing to undo.
    Nothing,
}

pub struct ShareEvidence {
    observed: Observed,
    record: Record,
    siblings: Vec<Sibling>,
    config_maps: Kept,
    role_selected: Option<Condition>,
}

impl<K: Accepter> AccepterReconciler<K> {
    async fn session(&self, cx: &Context<'_, Self>, record: &Record) -> Result<Session, Problem> {
        let session = self.shared.accounts.ram.session(&self.scope(cx)?).await?;
        session.check_account(record.account.as_ref()).map(|()| session)
    }

    fn evidence(&self, cx: &Context<'_, Self>, observed: Observed, config_maps: Kept) -> Evidence {
        let (Shared { accounts, siblings, .. }, object) = (&self.shared, cx.object);
        // Where anybody may adopt, a forged record gains nothing.
        let record =
            object.record_about(&observed.arn, cx.record.clone(), accounts.rules.gates.adoption || cx.is_polling);
        let siblings = siblings.naming(&observed.arn, observed.offer.name(), object.meta());
        Evidence::Share(Box::new(ShareEvidence {
            observed,
            record,
            siblings,
            config_maps,
            role_selected: accounts.role_selected(object),
        }))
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
        let (Shared { accounts, siblings, config_maps, .. }, object) = (&self.shared, cx.object);
        let share = object.current_share(&cx.record)?;
        accounts.rules.gates.admit(object.annotations())?;
        let others = share.as_ref().map(|share| siblings.naming(share, None, object.meta())).unwrap_or_default();
        let region = share.map_or_else(|| self.scope(cx).map(|scope| scope.region), |share| Ok(share.region))?;
        let surroundings = digest(&config_maps.cached(object, object.config_map_name()));
        Ok(Desired { surroundings, ..desired(&region, object.annotations(), &others)? })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Evidence, Problem> {
        let content = match goal {
            Goal::Deleted => Content::None,
            Goal::Present(Desired { is_read_only: false, .. }) => Content::WhenVisible,
            Goal::Present(Desired { is_read_only: true, .. }) => Content::AlsoWhenPending,
        };
        // One whose `spec.from` is invalid has never had a share.
        let current = if cx.object.sender().is_some_and(|sender| sender.is_err()) {
            None
        } else {
            cx.object.current_share(&cx.record)?
        };
        let sender = goal.desired().and(cx.object.sender()).transpose()?;
        if current.is_none() && sender.is_none() {
            return Ok(Evidence::Nothing);
        }
        let (session, mut observed) = (self.session(cx, &cx.record).await?, None);
        if let Some(arn) = &current {
            observed = Some(cloud::observe(&session, arn.clone(), content).await?);
        }
        if let Some(sender) = sender.filter(|sender| {
            !observed.as_ref().is_some_and(|one| sender.stays_with(&one.offer, &cx.record, cx.clock.now))
        }) {
            let offers = self.shared.searches.offers(&self.scope(cx)?, &session, cx.due_since).await?;
            match sender.choose(&offers, current.as_ref(), &session.account, &session.region) {
                Ok(arn) if Some(&arn) == current.as_ref() => {}
                Ok(arn) => observed = Some(cloud::observe(&session, arn, content).await?),
                Err(problem) => {
                    return Ok(Evidence::NoShare { account: session.account, region: session.region, problem });
                }
            }
        }
        let config_maps =
            self.shared.config_maps.read(cx.object, goal.desired().and(cx.object.config_map_name())).await;
        Ok(observed.map_or(Evidence::Nothing, |observed| self.evidence(cx, observed, config_maps)))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, evidence: &Evidence) -> Plan<Step, Record> {
        let ShareEvidence { observed, record, siblings, config_maps, role_selected } = match evidence {
            Evidence::Share(evidence) => &**evidence,
            Evidence::Nothing => {
                return Plan::new(cx.record.clone(), Ok(Ready::new("Released", "this object has joined no share")));
            }
            Evidence::NoShare { account, region, problem } => {
                let plan = Plan { resync_soon: true, ..Plan::new(cx.record.clone(), Err(problem.clone())) };
                return plan.with_status(&status::without_share(account, region));
            }
        };
        let reported =
            cx.object.reported().filter(|_| cx.object.reported_arn().is_none_or(|arn| arn == observed.arn.as_str()));
        let input = PlanInput::new(observed, record, reported.is_some_and(is_accepted), cx.clock.now);
        let status = status(observed, record, reported);
        let Some(mut desired) = goal.desired().cloned() else {
            return input.plan_deletion(siblings).with_status(&status);
        };
        // The object may have turned to another share since that was read.
        desired.inherits_in.retain(|account| {
            siblings.iter().any(|sibling| sibling.must_leave && sibling.account.as_ref() == Some(account))
        });

        let mut plan = input.plan(&desired).with_status(&status);
        match config_maps.steps(&observed.offer, &mut plan.record) {
            Ok(steps) => plan.steps.extend(steps),
            Err(problem) => plan.outcome = plan.outcome.and(Err(problem)),
        }
        plan.report.conditions.extend(role_selected.clone().into_iter().chain([owned(&plan.record)]));
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        match step {
            Step::ConfigMap(edit) => self.shared.config_maps.write(edit).await,
            step => cloud::apply(&self.session(cx, &effects.record).await?, step, effects).await,
        }
    }
}

impl<K: Accepter> Resync for AccepterReconciler<K> {
    type Lister = Received;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<AccountRegion, Problem> {
        let share =
            cx.object.current_share(&cx.record).or_else(|problem| cx.object.sender().map(|_| None).ok_or(problem))?;
        let location = RecordedLocation { account: cx.record.account.clone(), region: share.map(|share| share.region) };
        self.shared.accounts.scope(cx.object, cx.namespace, location)
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Evidence> {
        if cx.record.account.as_ref().is_some_and(|account| *account != listing.account) {
            return None;
        }
        let current = cx.object.current_share(&cx.record).ok()?;
        let mut observed = current.clone().map(|arn| listing.lookup(arn));
        let sender = cx.object.sender().and_then(Result::ok);
        if let Some(sender) = sender.filter(|sender| {
            !observed.as_ref().is_some_and(|one| sender.stays_with(&one.offer, &cx.record, cx.clock.now))
        }) {
            let (account, region) = (listing.account.clone(), self.scope(cx).ok()?.region);
            match sender.choose(&listing.offers, current.as_ref(), &account, &region) {
                Ok(arn) => observed = Some(listing.lookup(arn)),
                Err(problem) => return Some(Evidence::NoShare { account, region, problem }),
            }
        }
        let offer = &mut observed.as_mut()?.offer;
        // No bulk call lists what a pending invitation holds, so what was last read stands.
        if desired.is_read_only && !offer.is_visible() && offer.has(PENDING) {
            offer.resources.clone_from(&cx.object.reported()?.resources);
        }
        Some(self.evidence(cx, observed?, self.shared.config_maps.cached(cx.object, cx.object.config_map_name())))
    }
}
