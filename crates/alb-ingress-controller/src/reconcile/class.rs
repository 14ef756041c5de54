//! An `IngressClass` and its Ingresses.

use std::sync::Arc;

use hawser_core::{
    App, Context, Effects, Goal, Index, Key, Managed, Options, Problem, Resync, ResyncMode, Resyncs, StatusStyle,
    Stored, decoded, digest, record, resource::ownership,
};
use kube::Resource;
use serde::Serialize;

use super::{
    Balancers, GatewayWatches,
    balancer::{self, SeenDirectory, owner_of},
    heir,
};
use crate::{
    api::{CONTROLLER, Ingress, IngressClass, controller_of},
    cloud::{Cloud, Listing},
    decide::{Decision, after_grace, decide},
    desired::{Desired, Inputs},
    model::Record,
    plan::{Heir, IGNORABLE, Plan, PlanInput, Step},
    routing::Incumbents,
    spec::Defaults,
    status::ingress::{self as status, StackitController},
};

pub fn wire(
    app: &mut App,
    balancers: &Arc<Balancers>,
    resyncs: &Arc<Resyncs<Cloud>>,
    gateways: Option<GatewayWatches>,
) {
    let options = Options::<IngressClassReconciler> {
        filter: Box::new(|class| class.decoded().and_then(controller_of) == Some(CONTROLLER)),
        resync: ResyncMode::listing(resyncs),
        status: StatusStyle::NoStatus,
        upstream: &StackitController,
        ignorable: IGNORABLE,
        guards: &["alb.stackit.cloud/hand-over-to"],
        on_retain: Some(|cx, snapshot| {
            snapshot.plan(cx, None, |input| snapshot.hand_over(input).unwrap_or_else(|| input.plan_retention()))
        }),
        debounce: |reconciler| reconciler.balancers.debounce,
        advisory_inputs: |wanted| wanted.advisory.clone(),
        on_error: |reconciler, class, problem| {
            let watches = &reconciler.balancers.watches;
            watches.with_cluster(&[].into(), |cluster| status::not_updated(class, cluster.members(class), problem))
        },
        ..Options::default()
    };
    let (watches, is_plan) = (&balancers.watches, app.settings().is_plan);
    let by_id = watches.classes.index(record::id_of);
    let reconciler = IngressClassReconciler { balancers: Arc::clone(balancers), gateways, by_id, is_plan };
    let trigger = app.manage(reconciler, &watches.classes, options);
    trigger.watch_all(&watches.ingresses, Ingress::routes_like);
    watches.report_to(&trigger);
}

pub struct IngressClassReconciler {
    balancers: Arc<Balancers>,
    gateways: Option<GatewayWatches>,
    by_id: Index<IngressClass>,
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
    #[serde(skip)]
    directory: SeenDirectory,
    #[serde(skip)]
    advisory: String,
}

pub struct Snapshot {
    balancer: balancer::Snapshot,
    ingresses: Vec<Arc<Stored<Ingress>>>,
    /// In place of what was desired, if the class turns out to have a load balancer with other routing defaults.
    revised: Option<Wanted>,
    /// Set if the class is being deleted, and names a Gateway to take its load balancer.
    heir: Option<Result<Heir, Problem>>,
}

impl Snapshot {
    fn plan<T>(
        &self,
        cx: &Context<'_, IngressClassReconciler>,
        wanted: Option<&Wanted>,
        plan: impl FnOnce(&PlanInput<'_>) -> T,
    ) -> T {
        self.balancer.plan(cx, cx.object.owner_ref(&()), wanted.map(|wanted| &wanted.directory), plan)
    }

    /// The Ingresses keep the address, since it goes on serving.
    fn hand_over(&self, input: &PlanInput<'_>) -> Option<Plan> {
        input.plan_handover(self.heir.as_ref()?.as_ref())
    }
}

impl IngressClassReconciler {
    async fn desired_with(&self, cx: &Context<'_, Self>, defaults: Defaults) -> Result<Wanted, Problem> {
        let Balancers { watches, project, .. } = &*self.balancers;
        let secrets = watches.read_secrets(|cluster| cluster.secrets_for(cx.object, &cx.record)).await?;
        let read = || {
            watches.with_cluster(&secrets, |cluster| {
                Inputs::read(cx.object, defaults, &cx.record, cluster, project, cx.clock.now)
            })
        };
        let inputs = read()?;
        let later = (self.is_plan && inputs.has_leavers()).then(read).transpose()?.map(Inputs::without_leavers);
        let (directory, desired) =
            (self.balancers.directory_for(&inputs)?, inputs.resolve(&Incumbents::default(), &[].into()));
        let advice: Vec<_> = desired.members.iter().map(|member| &member.advice).collect();
        let advisory = digest(&(advice, directory.digest_for(&owner_of(cx))));
        Ok(Wanted { desired, inputs, later, directory, advisory })
    }

    /// Also returns the routing defaults of its load balancer, if the class was taken to have others.
    fn snapshot(&self, cx: &Context<'_, Self>, balancer: balancer::Snapshot) -> (Snapshot, Option<Defaults>) {
        let is_deleting = cx.object.metadata.deletion_timestamp.is_some();
        let heir =
            is_deleting.then(|| heir::of(cx.object, &self.balancers.watches.classes, self.gateways.as_ref())).flatten();
        let snapshot =
            Snapshot { balancer, ingresses: self.balancers.watches.ingresses.all(|_| true), revised: None, heir };
        let defaults = snapshot.plan(cx, None, |input| cx.record.defaults(input.live()));
        (snapshot, (defaults != cx.record.defaults(None) && !is_deleting).then_some(defaults))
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
        let balancer = self.balancers.observe(cx, goal.desired().map(|wanted| &wanted.desired.spec)).await?;
        match self.snapshot(cx, balancer) {
            (snapshot, Some(defaults)) => {
                Ok(Snapshot { revised: Some(self.desired_with(cx, defaults).await?), ..snapshot })
            }
            (snapshot, None) => Ok(snapshot),
        }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Wanted>, snapshot: &Snapshot) -> Plan {
        let (wanted, ingresses) =
            (snapshot.revised.as_ref().or(goal.desired()), decoded(&snapshot.ingresses).collect::<Vec<_>>());
        snapshot.plan(cx, wanted, |input| {
            let Some(Wanted { inputs, later, .. }) = wanted else {
                let delete = || status::publish(input.plan_deletion(), None, &ingresses, input.owner);
                return snapshot.hand_over(input).unwrap_or_else(delete);
            };
            let Decision { desired, mut plan, publication } = decide(inputs, input);
            let removal = later.as_ref().and_then(|later| after_grace(later, input, &mut plan));
            plan.deferred.extend(removal);
            status::publish((plan, publication), Some(&desired), &ingresses, input.owner)
        })
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        self.balancers.apply(cx, step, effects).await
    }
}

impl Resync for IngressClassReconciler {
    type Lister = Cloud;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<String, Problem> {
        self.check_id(cx)?;
        self.balancers.scope(&cx.record)
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Wanted, listing: &Listing) -> Option<Snapshot> {
        let (snapshot, revised) = self.snapshot(cx, self.balancers.lookup(cx, listing)?);
        revised.is_none().then_some(snapshot)
    }
}
