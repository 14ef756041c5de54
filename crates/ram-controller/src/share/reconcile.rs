//! Plugs the owner's side into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Effects, Notice, Outcome, Plan, Problem, Reconciler, Stored, Subject, Sweeps,
    aws::{AccountId, Region},
    conditions::Condition,
    controls::{Annotations, PeerPolicy},
    tags::{Owner, TagPolicy},
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{
    cloud::{self, Clues, Listing, Owned},
    desired::{self, Desired},
    model::{Observed, Record},
    plan::{self, Situation},
    status::status,
    step::Step,
};
use crate::{
    ack,
    api::{ResourceShare, ResourceShareStatus},
    arn::ShareArn,
    cloud::Ram,
};

pub fn wire(app: &mut App, ram: &Arc<Ram>, tags: TagPolicy, shares: &Cache<ResourceShare>) {
    let settings = app.settings();
    let sweeps = Sweeps::new(Owned::new(Arc::clone(ram), settings.sweep_interval), settings);
    let reconciler = Sharing {
        ram: Arc::clone(ram),
        tags,
        cluster: settings.cluster_name().map(str::to_owned),
        visibility_window: settings.visibility_window.try_into().unwrap_or(SignedDuration::MAX),
    };
    app.reconcile(reconciler, shares, &sweeps);
}

struct Sharing {
    ram: Arc<Ram>,
    tags: TagPolicy,
    cluster: Option<String>,
    visibility_window: SignedDuration,
}

impl Sharing {
    fn owner(&self, subject: &Subject<'_, Self>) -> Owner {
        Owner::new(&subject.identity, self.cluster.as_deref())
    }

    fn clues<'a>(&self, subject: &'a Subject<'_, Self>) -> Clues<'a> {
        let arn = subject.record.known_arn(reported_arn(subject).as_ref()).cloned();
        Clues { arn, identity: &subject.identity, owner: self.owner(subject) }
    }

    fn situation<'a>(&self, subject: &'a Subject<'_, Self>, observed: &'a Observed) -> Situation<'a> {
        Situation {
            observed,
            record: &subject.record,
            reported: reported_arn(subject),
            owner: self.owner(subject),
            was_settled: subject.was_settled,
            now: subject.now,
            visibility_window: self.visibility_window,
        }
    }
}

fn reported_arn(subject: &Subject<'_, Sharing>) -> Option<ShareArn> {
    ShareArn::parse(subject.object.status.as_ref()?.common.ack_resource_metadata.as_ref()?.arn.as_deref()?).ok()
}

fn home(subject: &Subject<'_, Sharing>) -> Option<(AccountId, Region)> {
    subject.record.home(reported_arn(subject).as_ref())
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
        object.decoded().is_none_or(|share| share.spec.accept_invitation.is_none())
    }

    fn peer_policy(object: &Annotations, namespace: &Annotations) -> PeerPolicy {
        ack::deletion_policy(object, namespace)
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<Region, Problem> {
        if let Some((_, region)) = home(subject) {
            return Ok(region);
        }
        let asked = ack::asked_region(subject.object.annotations(), subject.namespace)?;
        asked.or_else(|| self.ram.default_region().cloned()).ok_or_else(ack::no_region)
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        ack::check_namespace(subject.namespace)?;
        desired::check_annotations(subject.object.annotations())?;
        let desired = desired::desired(&subject.object.spec, &self.tags, &self.owner(subject))?;
        ack::check_region(subject.object.annotations(), &self.scope(subject)?).map(|()| desired)
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        region: &Region,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let session = self.ram.session(region).await?;
        session.check_account(home(subject).map(|(account, _)| account).as_ref())?;
        cloud::observe(session, &self.clues(subject), desired).await
    }

    fn recall(&self, subject: &Subject<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Observed> {
        let observed = listing.recall(&self.clues(subject), desired)?;
        home(subject).is_none_or(|(account, _)| account == observed.account).then_some(observed)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Step, Record> {
        self.situation(subject, observed).plan(desired)
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan<Step, Record> {
        self.situation(subject, observed).plan_deletion()
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        plan::intend(step, record, now);
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        region: &Region,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        cloud::apply(&self.ram.session(region).await?, step, &subject.identity, &mut effects.record).await
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Desired>,
        observed: &Observed,
    ) -> ResourceShareStatus {
        status(&self.situation(subject, observed), desired, subject.object.status.as_ref())
    }

    fn peer_conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
        ack::conditions(outcome, advisory)
    }
}
