//! Plugs the accelerator into the core.

use std::{collections::HashMap, sync::Arc};

use hawser_core::{
    App, Byline, Cache, Effects, Notice, Outcome, Plan, Problem, Reconciler, Stored, Subject, Sweeps, aws::Region,
    conditions::Condition, controls, identity,
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::{
    api::{ADOPT, GlobalAccelerator, GlobalAcceleratorStatus},
    cloud::{ACCOUNT_MISMATCH, Accelerators, Cloud, Clues, Listing, Needs},
    desired::{self, Context, Desired, Tagging},
    model::{Observed, Record},
    ownership::{Claim, Cluster},
    peer,
    plan::{Situation, Standing},
    sources::Sources,
    status,
    step::Step,
};

pub const FINALIZER: &str = "aga.k8s.aws/resources";

pub fn wire(app: &mut App, cloud: Arc<Cloud>, cluster: Cluster, tagging: Tagging, objects: &Cache<GlobalAccelerator>) {
    let (sources, watched) = (Arc::new(Sources::watch(app)), objects.clone());
    let looked_up = Arc::clone(&sources);
    let lister = Accelerators::new(Arc::clone(&cloud), Box::new(move || holdings(&watched, &looked_up)));
    let sweeps = Sweeps::new(lister, app.settings());
    let visibility_window = app.settings().signed_visibility_window();
    let reconciler = Accelerating { cloud, sources: Arc::clone(&sources), cluster, tagging, visibility_window };
    sources.report_to(&app.reconcile(reconciler, objects, &sweeps), objects);
}

/// The accelerator of any one object.
pub fn any_arn(objects: &Cache<GlobalAccelerator>) -> Option<String> {
    objects.select(|_, object| known_arn(object.decoded()?)).pop()
}

fn known_arn(object: &GlobalAccelerator) -> Option<String> {
    identity::record_of::<Record, _>(object).unwrap_or_default().known_arn(object)
}

fn holdings(objects: &Cache<GlobalAccelerator>, sources: &Sources) -> HashMap<String, Needs> {
    let holding = |object: &GlobalAccelerator| Some((known_arn(object)?, Needs::of(object, sources)));
    objects.select(|_, object| holding(object.decoded()?)).into_iter().collect()
}

struct Accelerating {
    cloud: Arc<Cloud>,
    sources: Arc<Sources>,
    cluster: Cluster,
    tagging: Tagging,
    visibility_window: SignedDuration,
}

impl Accelerating {
    fn claim<'a>(&'a self, subject: &'a Subject<'_, Self>) -> Claim<'a> {
        Claim { cluster: &self.cluster, identity: &subject.identity }
    }

    fn situation<'a>(&'a self, subject: &'a Subject<'_, Self>, observed: &'a Observed) -> Situation<'a> {
        Situation {
            observed,
            record: &subject.record,
            known_arn: subject.record.known_arn(subject.object),
            reported: subject.object.status.as_ref(),
            claim: self.claim(subject),
            uid: subject.object.metadata.uid.as_deref().unwrap_or_default(),
            nudge: subject.object.annotations().get(controls::RECONCILE_AT).map(String::as_str),
            now: subject.now,
            visibility_window: self.visibility_window,
        }
    }
}

impl Reconciler for Accelerating {
    type Object = GlobalAccelerator;
    type Lister = Accelerators;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Step;
    type Status = GlobalAcceleratorStatus;

    const FINALIZER: &str = FINALIZER;
    const PEER_CONDITIONS: &[&str] = &[peer::ACCELERATOR_DISABLING];
    const CAN_DRIFT: bool = true;
    const MARKS_RETAINED: bool = true;
    const CONTROLS: &[&str] = &[ADOPT];

    fn byline(_: &str) -> Byline {
        Byline { reporter: Some(peer::EVENT_SOURCE), action: "Reconcile" }
    }

    fn handles(_: &Stored<GlobalAccelerator>) -> bool {
        true
    }

    fn scope(&self, _: &Subject<'_, Self>) -> Result<Region, Problem> {
        Ok(self.cluster.region.clone())
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let look_up = &|reference: &_| self.sources.look_up(&subject.identity.namespace, reference);
        desired::desired(subject.object, &Context { claim: self.claim(subject), tagging: &self.tagging, look_up })
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        _: &Region,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let clues = Clues {
            known_arn: subject.record.known_arn(subject.object),
            adopt: desired.and_then(|desired| desired.adopt.as_deref()),
            claim: self.claim(subject),
            is_polling: subject.is_polling,
        };
        let needs = desired.map(|_| Needs::of(subject.object, &self.sources)).unwrap_or_default();
        match self.cloud.observe(&clues, &needs).await {
            // Retaining is the way out for an object whose accelerator is out of reach.
            Err(problem) if subject.is_retained && problem.reason == ACCOUNT_MISMATCH => Ok(Observed::default()),
            observed => observed,
        }
    }

    fn recall(&self, subject: &Subject<'_, Self>, _: &Desired, listing: &Listing) -> Option<Observed> {
        let observed =
            listing.recall(&subject.record.known_arn(subject.object)?, &Needs::of(subject.object, &self.sources))?;
        // Whose it is, if not ours, is for the accelerator's own tags to say.
        matches!(self.situation(subject, &observed).standing(), Standing::Ours(_)).then_some(observed)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Step, Record> {
        self.situation(subject, observed).plan(desired)
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan<Step, Record> {
        self.situation(subject, observed).plan_deletion(subject.is_retained)
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        if matches!(step, Step::Create(_)) {
            record.create_sent_at = Some(now);
        }
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        _: &Region,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let created = self.cloud.apply(step, self.claim(subject), &mut effects.record).await?;
        if subject.object.metadata.deletion_timestamp.is_none() {
            effects.status = status::after(step, created.as_ref());
        }
        Ok(())
    }

    fn status(
        &self,
        subject: &Subject<'_, Self>,
        desired: Option<&Desired>,
        observed: &Observed,
    ) -> GlobalAcceleratorStatus {
        status::status(&self.situation(subject, observed), desired)
    }

    fn peer_conditions(outcome: &Outcome, _: Option<&Notice>) -> Vec<Condition> {
        peer::conditions(outcome)
    }

    fn peer_event(outcome: &Outcome, is_deleting: bool) -> Option<&'static str> {
        peer::event(outcome, is_deleting)
    }
}
