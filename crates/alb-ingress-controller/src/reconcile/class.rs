//! Plugs the load balancer into the core: one reconcile serves a class and all of its Ingresses.

mod steps;
mod watches;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hawser_core::{
    App, Context, Effects, Goal, Index, Key, Managed, Options, Problem, Resync, ResyncMode, StatusStyle, Stored,
    decoded, digest, record, resource::ownership,
};
use kube::Resource;
use serde::Serialize;
pub use watches::Watches;

use self::steps::ClassSteps;
use crate::{
    api::{CONTROLLER, Ingress, IngressClass, Service, controller_of},
    cloud::{Cloud, Listing},
    decide::{Decision, after_grace, decide},
    desired::{Desired, Inputs},
    model::{Failure, Observed, Record},
    names,
    plan::{IGNORABLE, Plan, PlanInput, Step},
    predecessor::Successor,
    responder::Directory,
    routing::Incumbents,
    spec::{Defaults, ProjectConfig},
    status::{self, CLASS_WARNING, StackitController},
};

pub fn wire(app: &mut App, watches: &Watches, cloud: Cloud, project: ProjectConfig, debounce: Duration) {
    let options = Options::<IngressClassReconciler> {
        filter: Box::new(|class| class.decoded().and_then(controller_of) == Some(CONTROLLER)),
        resync: ResyncMode::listing(&app.resyncs(cloud.clone())),
        status: StatusStyle::NoStatus,
        upstream: &StackitController,
        ignorable: IGNORABLE,
        on_retain: Some(|cx, snapshot| snapshot.plan_input(cx, &[]).plan_retention()),
        debounce: |reconciler| reconciler.debounce,
        advisory_inputs: |wanted| {
            let advice: Vec<_> = wanted.desired.members.iter().map(|member| &member.advice).collect();
            digest(&(advice, wanted.directory.as_deref().and_then(Stored::decoded).map(|directory| &directory.entries)))
        },
        on_error: |reconciler, class, problem| {
            reconciler
                .watches
                .with_cluster(&[].into(), |cluster| status::not_updated(class, cluster.members(class), problem))
        },
        ..Options::default()
    };
    let (by_id, cluster) = (watches.classes.index(record::id_of), app.settings().cluster_name().map(str::to_owned));
    let reconciler = IngressClassReconciler {
        watches: watches.clone(),
        by_id,
        cloud,
        project,
        debounce,
        cluster,
        is_plan: app.settings().is_plan,
    };
    watches.report_to(&app.manage(reconciler, &watches.classes, options));
}

pub struct IngressClassReconciler {
    watches: Watches,
    by_id: Index<IngressClass>,
    cloud: Cloud,
    project: ProjectConfig,
    debounce: Duration,
    cluster: Option<String>,
    is_plan: bool,
}

#[derive(Serialize)]
pub struct Wanted {
    /// As it would be on an empty load balancer. Its digest tells an edit from drift, so nothing live may go into it.
    #[serde(flatten)]
    desired: Desired,
    #[serde(skip)]
    inputs: Inputs,
    /// For `plan`: the same without the Ingresses that are leaving.
    #[serde(skip)]
    later: Option<Inputs>,
    /// The version that the responder's port was chosen from.
    #[serde(skip)]
    directory: Option<Arc<Stored<Directory>>>,
}

/// What STACKIT shows, with the objects that a plan may write to.
pub struct Snapshot {
    observed: Observed,
    cluster: Option<String>,
    ingresses: Vec<Arc<Stored<Ingress>>>,
    services: Vec<Arc<Stored<Service>>>,
    /// In place of what was desired, if the class turns out to have a load balancer with other routing defaults.
    revised: Option<Wanted>,
    directory: Option<Arc<Stored<Directory>>>,
}

impl Snapshot {
    fn plan_input<'a>(
        &'a self,
        cx: &'a Context<'_, IngressClassReconciler>,
        services: &'a [&'a Service],
    ) -> PlanInput<'a> {
        static NONE: BTreeMap<String, Failure> = BTreeMap::new();
        let id = self.observed.predecessor.as_ref().unwrap_or(&cx.identity.id);
        PlanInput {
            id,
            here: &cx.cluster,
            is_restoring: cx.is_in_grace && cx.object.metadata.uid.as_ref() != Some(id),
            class: &cx.identity.name,
            owner: cx.object.owner_ref(&()),
            warning_reason: CLASS_WARNING,
            cluster: self.cluster.as_deref(),
            record: &cx.record,
            observed: &self.observed,
            services,
            directory: self.directory.as_deref().and_then(Stored::decoded),
            set_aside: &NONE,
            ignored: &cx.ignored,
            clock: cx.clock,
        }
    }
}

impl IngressClassReconciler {
    async fn desired_with(&self, cx: &Context<'_, Self>, defaults: Defaults) -> Result<Wanted, Problem> {
        let secrets = self.watches.read_secrets(cx.object, &cx.record).await?;
        let read = || {
            self.watches.with_cluster(&secrets, |cluster| {
                Inputs::read(cx.object, defaults, &cx.record, cluster, &self.project, cx.clock.now)
            })
        };
        let inputs = read()?;
        let later = (self.is_plan && inputs.has_leavers()).then(read).transpose()?.map(Inputs::without_leavers);
        if inputs.asks_for_redirect() {
            self.watches.directory.check_listed()?;
        }
        let directory = self.watches.directory.all(|_| true).pop();
        Ok(Wanted { desired: inputs.resolve(&Incumbents::default(), &[].into()), inputs, later, directory })
    }

    /// Also returns the routing defaults of its load balancer, if the class was taken to have others.
    fn snapshot(&self, cx: &Context<'_, Self>, observed: Observed) -> (Snapshot, Option<Defaults>) {
        let (ingresses, services) = (self.watches.ingresses.all(|_| true), self.watches.writable_services());
        let (cluster, directory) = (self.cluster.clone(), self.watches.directory.all(|_| true).pop());
        let snapshot = Snapshot { observed, cluster, ingresses, services, revised: None, directory };
        let defaults = snapshot.plan_input(cx, &[]).defaults();
        let is_revised = defaults != cx.record.defaults(None) && cx.object.metadata.deletion_timestamp.is_none();
        (snapshot, is_revised.then_some(defaults))
    }

    /// Two classes with one id would take each other's certificates for orphans.
    fn check_id(&self, cx: &Context<'_, Self>) -> Result<(), Problem> {
        let (id, rivals) = (&cx.identity.id, self.by_id.get(&cx.identity.id));
        let taken = |winner: Key| {
            let message =
                format!("IngressClass {winner} has the same id; remove the annotation {} from this one", record::ID);
            Problem::terminal("NotOwned", message)
        };
        let winner = ownership::lost_to(cx.object, decoded(&rivals), |class| class.metadata.uid.as_ref() == Some(id));
        winner.map(taken).map_or(Ok(()), Err)
    }
}

fn load_balancer_name(Context { identity, record, .. }: &Context<'_, IngressClassReconciler>) -> String {
    // The record is an annotation, so anything may stand there.
    let recorded = record.name.clone().filter(|name| names::is_name(name));
    recorded.unwrap_or_else(|| names::load_balancer(&identity.id, &identity.name))
}

impl Managed for IngressClassReconciler {
    type Object = IngressClass;
    type Record = Record;
    type Desired = Wanted;
    type Observed = Snapshot;
    type Step = Step;

    const FINALIZER: &str = CONTROLLER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Wanted, Problem> {
        self.desired_with(cx, cx.record.defaults(None)).await
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Wanted>) -> Result<Snapshot, Problem> {
        let spec = goal.desired().map(|wanted| &wanted.desired.spec);
        let successor = spec.filter(|_| !cx.record.has_load_balancer()).map(|spec| Successor {
            class: &cx.identity.name,
            cluster: &cx.cluster,
            spec,
        });
        let just_sent = cx.record.uploads.iter().filter(|(_, sent)| cx.clock.is_pending(Some(**sent)));
        let just_sent: Vec<_> = just_sent.map(|(name, _)| name).collect();
        let observed =
            self.cloud.observe(&cx.identity.id, &load_balancer_name(cx), spec, successor, &just_sent).await?;
        match self.snapshot(cx, observed) {
            (snapshot, Some(defaults)) => {
                Ok(Snapshot { revised: Some(self.desired_with(cx, defaults).await?), ..snapshot })
            }
            (snapshot, None) => Ok(snapshot),
        }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Wanted>, snapshot: &Snapshot) -> Plan {
        let services: Vec<_> = decoded(&snapshot.services).collect();
        let (input, ingresses) = (snapshot.plan_input(cx, &services), decoded(&snapshot.ingresses).collect::<Vec<_>>());
        let Some(Wanted { inputs, later, directory, .. }) = snapshot.revised.as_ref().or(goal.desired()) else {
            return status::publish(input.plan_deletion(), None, &ingresses, input.class);
        };
        let input = PlanInput { directory: directory.as_deref().and_then(Stored::decoded), ..input };
        let Decision { desired, mut plan, publication } = decide(inputs, &input);
        let removal = later.as_ref().and_then(|later| after_grace(later, &input, &mut plan));
        plan.deferred.extend(removal);
        status::publish((plan, publication), Some(&desired), &ingresses, input.class)
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let cluster = ClassSteps { class: &cx.identity.name, watches: &self.watches };
        self.cloud.apply(&cx.identity.id, step, &cluster, effects).await
    }
}

impl Resync for IngressClassReconciler {
    type Lister = Cloud;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<String, Problem> {
        self.check_id(cx)?;
        let home = self.project.home();
        match &cx.record.home {
            Some(recorded) if *recorded != home && cx.record.has_load_balancer() => {
                let fix =
                    format!("restore the cloud config, or remove the annotation {} to start anew", record::RECORD);
                let message = format!("its load balancer is in {recorded}, not in {home}; {fix}");
                Err(Problem::terminal("ProjectMismatch", message))
            }
            _ => Ok(home),
        }
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Wanted, listing: &Listing) -> Option<Snapshot> {
        let (snapshot, revised) =
            self.snapshot(cx, self.cloud.lookup(&cx.identity.id, &load_balancer_name(cx), listing)?);
        revised.is_none().then_some(snapshot)
    }
}
