//! Plugs the load balancer into the core: one pass serves a class and all of its Ingresses.

mod steps;
mod watches;

use std::time::Duration;

use hawser_core::{App, Byline, Effects, Problem, Reconciler, Stored, Subject, Sweeps, digest, identity};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

pub use watches::Watches;

use self::steps::ClassSteps;
use crate::{
    api::{CONTROLLER, IngressClass},
    cloud::{Cloud, Listing},
    desired::{self, Defaults, Desired},
    model::{Observed, Record, Site},
    names,
    plan::{self, Plan, Situation, Step},
    status::INGRESS_WARNING,
};

pub fn wire(app: &mut App, watches: &Watches, cloud: Cloud, site: Site, debounce: Duration) {
    let settings = app.settings();
    let sweeps = Sweeps::new(cloud.clone(), settings);
    let reconciler = Balancing {
        watches: watches.clone(),
        cloud,
        site,
        debounce,
        cluster: settings.cluster_name().map(str::to_owned),
        visibility_window: settings.signed_visibility_window(),
    };
    watches.wake(&app.reconcile(reconciler, &watches.classes, &sweeps));
}

struct Balancing {
    watches: Watches,
    cloud: Cloud,
    site: Site,
    debounce: Duration,
    cluster: Option<String>,
    visibility_window: SignedDuration,
}

impl Balancing {
    fn with_situation(
        &self,
        subject: &Subject<'_, Self>,
        observed: &Observed,
        plan: impl FnOnce(Situation<'_>) -> Plan,
    ) -> Plan {
        self.watches.with_objects(|ingresses, services| {
            plan(Situation {
                id: &subject.identity.id,
                class: &subject.identity.name,
                object: subject.object,
                cluster: self.cluster.as_deref(),
                record: &subject.record,
                observed,
                ingresses,
                services,
                now: subject.now,
                visibility_window: self.visibility_window,
            })
        })
    }

    fn desired_with(&self, subject: &Subject<'_, Self>, defaults: Defaults) -> Result<Desired, Problem> {
        let Subject { object: class, now, .. } = subject;
        self.watches.with_cluster(class, |cluster| desired::desired(class, defaults, cluster, &self.site, *now))
    }

    /// Two classes with one id would take each other's certificates for orphans. The older keeps it.
    fn check_id(&self, subject: &Subject<'_, Self>) -> Result<(), Problem> {
        let id = &subject.identity.id;
        let rank = |class: &IngressClass| {
            (class.metadata.uid.as_ref() != Some(id), class.creation_timestamp(), class.name_any())
        };
        let mut holders = self.watches.classes.select(|key, other| {
            let other = other.decoded().filter(|other| rank(other) < rank(subject.object))?;
            (identity::id_of(other).as_ref() == Some(id)).then(|| key.clone())
        });
        holders.pop().map_or(Ok(()), |holder| {
            let message =
                format!("IngressClass {holder} has the same id; remove the annotation {} from this one", identity::ID);
            Err(Problem::terminal(plan::NOT_OWNED, message))
        })
    }
}

fn load_balancer_name(Subject { identity, record, .. }: &Subject<'_, Balancing>) -> String {
    // The record is an annotation, so anything may stand there.
    let recorded = record.name.clone().filter(|name| names::is_name(name));
    recorded.unwrap_or_else(|| names::load_balancer(&identity.id, &identity.name))
}

impl Reconciler for Balancing {
    type Object = IngressClass;
    type Lister = Cloud;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Step;
    type Status = ();

    const FINALIZER: &str = CONTROLLER;
    const CAN_DRIFT: bool = true;
    const HAS_STATUS: bool = false;

    fn debounce(&self) -> Duration {
        self.debounce
    }

    fn byline(reason: &str) -> Byline {
        let action = match reason {
            INGRESS_WARNING => "ReconcilingALB",
            plan::DELETING => "DeletingALB",
            _ => "Reconciling",
        };
        Byline { reporter: Some("ingressclass-controller"), action }
    }

    fn handles(object: &Stored<IngressClass>) -> bool {
        object.decoded().and_then(|class| class.spec.as_ref()?.controller.as_deref()) == Some(CONTROLLER)
    }

    async fn prepare(&self, class: &IngressClass) -> Result<(), Problem> {
        self.watches.read_secrets(class).await
    }

    fn scope(&self, subject: &Subject<'_, Self>) -> Result<String, Problem> {
        self.check_id(subject)?;
        let home = self.site.home();
        match &subject.record.home {
            Some(recorded) if *recorded != home && subject.record.has_load_balancer() => {
                let fix =
                    format!("restore the cloud config, or remove the annotation {} to start anew", identity::RECORD);
                Err(Problem::terminal(
                    "ProjectMismatch",
                    format!("its load balancer is in {recorded}, not in {home}; {fix}"),
                ))
            }
            _ => Ok(home),
        }
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        self.desired_with(subject, subject.record.defaults(None))
    }

    fn advice_digest(desired: &Desired) -> String {
        digest(&desired.members.iter().map(|member| &member.advice).collect::<Vec<_>>())
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        _: &String,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        self.cloud.observe(&subject.identity.id, &load_balancer_name(subject), desired).await
    }

    fn recall(&self, subject: &Subject<'_, Self>, _: &Desired, listing: &Listing) -> Option<Observed> {
        self.cloud.recall(&subject.identity.id, &load_balancer_name(subject), listing)
    }

    fn plan(&self, subject: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan {
        self.with_situation(subject, observed, |situation| match situation.defaults() {
            defaults if defaults == subject.record.defaults(None) => situation.plan(desired),
            // The class has just turned out to have a load balancer that its record does not know of.
            defaults => match self.desired_with(subject, defaults) {
                Ok(desired) => situation.plan(&desired),
                Err(problem) => Plan::new(subject.record.clone(), Err(problem)),
            },
        })
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, observed: &Observed) -> Plan {
        self.with_situation(subject, observed, |situation| situation.plan_deletion())
    }

    fn intend(step: &Step, record: &mut Record, now: Timestamp) {
        plan::intend(step, record, now);
    }

    async fn apply(
        &self,
        subject: &Subject<'_, Self>,
        _: &String,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let cluster = ClassSteps { class: &subject.identity.name, watches: &self.watches };
        self.cloud.apply(&subject.identity.id, step, &cluster, effects).await
    }

    fn status(&self, _: &Subject<'_, Self>, _: Option<&Desired>, _: &Observed) {}
}
