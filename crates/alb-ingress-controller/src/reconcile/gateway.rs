//! A Gateway, with its `ListenerSet`s and routes.

use std::sync::Arc;

use hawser_core::{
    App, Context, Effects, Goal, Key, Managed, Options, Problem, Resync, ResyncMode, Resyncs, StatusStyle, digest,
    resource::finalizer,
};
use kube::Resource;
use serde::Serialize;

use super::{
    Balancers, GatewayWatches,
    balancer::{self, SeenDirectory, owner_of},
    gateway_watches::Surroundings,
    heir::{self, Donor},
};
use crate::{
    api::{GATEWAY_CONTROLLER, Gateway},
    cloud::{Cloud, Listing},
    decide::{Decision, decide},
    desired::{
        Desired, Inputs,
        gateway::{self, Verdicts},
    },
    model::Record,
    plan::{Heir, IGNORABLE, Plan, PlanInput, Step},
    routing::Incumbents,
    status::gateway::{OTHER_CLASS, Reporter, Specification},
};

pub fn wire(app: &mut App, balancers: &Arc<Balancers>, resyncs: &Arc<Resyncs<Cloud>>, watches: &GatewayWatches) {
    let classes = watches.clone();
    let options = Options::<GatewayReconciler> {
        // Its class may go, or be changed, while it has a load balancer.
        filter: Box::new(move |one| {
            finalizer::is_on(one, GATEWAY_CONTROLLER)
                || one.decoded().and_then(|one| classes.is_ours(one)) == Some(true)
        }),
        resync: ResyncMode::listing(resyncs),
        status: StatusStyle::OwnConditions,
        upstream: &Specification,
        ignorable: IGNORABLE,
        on_retain: Some(|cx, snapshot| {
            snapshot.plan(cx, None, |input, reporter| reporter.withdraw(input.plan_retention()))
        }),
        debounce: |reconciler| reconciler.balancers.debounce,
        advisory_inputs: |wanted| wanted.advisory.clone(),
        ..Options::default()
    };
    let reconciler = GatewayReconciler { balancers: Arc::clone(balancers), watches: watches.clone() };
    let trigger = app.manage(reconciler, &watches.gateways, options);
    balancers.watches.report_to(&trigger);
    watches.report_to(&trigger);
}

pub struct GatewayReconciler {
    balancers: Arc<Balancers>,
    watches: GatewayWatches,
}

#[derive(Serialize)]
pub struct Wanted {
    /// As it would be on an empty load balancer.
    #[serde(flatten)]
    desired: Desired,
    #[serde(skip)]
    inputs: Inputs,
    #[serde(skip)]
    verdicts: Verdicts,
    #[serde(skip)]
    donor: Option<Donor>,
    #[serde(skip)]
    directory: SeenDirectory,
    #[serde(skip)]
    advisory: String,
}

pub struct Snapshot {
    balancer: balancer::Snapshot,
    surroundings: Surroundings,
    /// The load balancer is still its donor's, and is shown as it will be handed over.
    is_preview: bool,
}

impl Snapshot {
    fn plan(
        &self,
        cx: &Context<'_, GatewayReconciler>,
        wanted: Option<&Wanted>,
        plan: impl FnOnce(&PlanInput<'_>, &Reporter<'_>) -> Plan,
    ) -> Plan {
        let related = self.surroundings.related();
        let class = related.class.and_then(|class| class.owner_ref(&()));
        self.balancer.plan(cx, class, wanted.map(|wanted| &wanted.directory), |input| {
            let live = input.live().filter(|_| !self.is_preview);
            plan(input, &Reporter { gateway: cx.object, related: &related, live, now: cx.clock.now })
        })
    }
}

/// The same steps, for `plan` to show and for nobody to send.
fn awaiting(donor: &Donor, record: &Record, Decision { desired, plan, .. }: Decision) -> Decision {
    let Donor { class, load_balancer, is_deleting } = donor;
    let message = format!("it takes load balancer {load_balancer} over once IngressClass {class} is deleted");
    let problem =
        if *is_deleting { Problem::waiting("Inheriting", message) } else { Problem::blocked("Inheriting", message) };
    let mut held = Plan::new(record.clone(), Err(problem));
    (held.deferred, held.report.events) = (plan.steps, plan.report.events);
    Decision { desired, plan: held, publication: None }
}

impl Managed for GatewayReconciler {
    type Object = Gateway;
    type Record = Record;
    type Desired = Wanted;
    type Observed = Snapshot;
    type Step = Step;

    const FINALIZER: &str = GATEWAY_CONTROLLER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Wanted, Problem> {
        if self.watches.is_ours(cx.object) == Some(false) {
            let fault =
                "it is now another controller's, so the load balancer stays as it is until the Gateway is deleted";
            return Err(Problem::terminal(OTHER_CLASS, format!("spec.gatewayClassName: {fault}")));
        } else if self.watches.routes.is_missing() {
            return Err(Problem::blocked("KindUnavailable", "the CRD of HTTPRoute is not installed; install it"));
        }
        let (Balancers { watches, project, .. }, surroundings) = (&*self.balancers, self.watches.around(cx.object));
        let related = surroundings.related();
        let secrets = watches.read_secrets(|cluster| related.secrets_for(cx.object, cluster)).await?;
        let (inputs, verdicts) = watches
            .with_cluster(&secrets, |cluster| gateway::read(cx.object, &related, cluster, project, cx.clock.now));
        let donor = heir::donor(&Key::of(cx.object), &watches.classes).filter(|_| !cx.record.has_load_balancer());
        let directory = self.balancers.directory_for(&inputs)?;
        let advisory = digest(&(&verdicts, &donor, directory.digest_for(&owner_of(cx))));
        let desired = inputs.resolve(&Incumbents::default(), &[].into());
        Ok(Wanted { desired, inputs, verdicts, donor, directory, advisory })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Wanted>) -> Result<Snapshot, Problem> {
        let mut balancer = self.balancers.observe(cx, goal.desired().map(|wanted| &wanted.desired.spec)).await?;
        let donor =
            goal.desired().and_then(|wanted| wanted.donor.as_ref()).filter(|_| balancer.observed.candidates.is_empty());
        if let Some(donor) = donor
            && let Some(mut live) = self.balancers.cloud.load_balancer(&donor.load_balancer).await?
        {
            Heir::label(&balancer.owner, &balancer.id, &mut live);
            balancer.observed.candidates.push(live);
        }
        Ok(Snapshot { balancer, surroundings: self.watches.around(cx.object), is_preview: donor.is_some() })
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Wanted>, snapshot: &Snapshot) -> Plan {
        snapshot.plan(cx, goal.desired(), |input, reporter| {
            let Some(Wanted { inputs, verdicts, donor, .. }) = goal.desired() else {
                return reporter.withdraw(input.plan_deletion().0);
            };
            // Anybody can write the finalizer, so only a load balancer shows that the class was ours.
            if reporter.related.class.is_none() && reporter.live.is_none() {
                let fault = "spec.gatewayClassName: there is no such GatewayClass; create it";
                return Plan::new(cx.record.clone(), Err(Problem::terminal(OTHER_CLASS, fault)));
            }
            let decision = match (&verdicts.refusal, donor.as_ref().filter(|_| snapshot.is_preview)) {
                (Some(fault), _) => {
                    let message = format!("{}. Until then no load balancer is made or changed", fault.message);
                    let plan = Plan::new(cx.record.clone(), Err(Problem::terminal(fault.reason, message)));
                    Decision { desired: inputs.resolve(&input.incumbents(), &[].into()), plan, publication: None }
                }
                (None, Some(donor)) => awaiting(donor, &cx.record, decide(inputs, input)),
                (None, None) => decide(inputs, input),
            };
            reporter.publish(decision, verdicts)
        })
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        self.balancers.apply(cx, step, effects).await
    }
}

impl Resync for GatewayReconciler {
    type Lister = Cloud;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<String, Problem> {
        self.balancers.scope(&cx.record)
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Wanted, listing: &Listing) -> Option<Snapshot> {
        let balancer = self.balancers.lookup(cx, listing)?;
        Some(Snapshot { balancer, surroundings: self.watches.around(cx.object), is_preview: false })
    }
}
