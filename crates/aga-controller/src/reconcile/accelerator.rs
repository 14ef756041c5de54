//! The reconciler of `GlobalAccelerator`.

use std::{sync::Arc, time::Instant};

use hawser_core::{
    App, Cache, Child, Context, Effects, Goal, Index, Key, Managed, Options, Plan, Problem, Resync, ResyncMode,
    Resyncs, digest, record, resource::ownership::Ownership,
};

use crate::{
    api::{ADOPT, ALLOW_LOSS, GlobalAccelerator, Kind, related::DNSEndpoint},
    cloud::{Accelerators, ExtraReads, Listing, Lookup, Scope},
    context::{self, Shared},
    desired::{self, Desired},
    export, fields, health,
    model::{Observed, Record},
    ownership::{Cluster, ObjectOwner},
    plan::PlanInput,
    status,
    step::Step,
    upstream::LoadBalancerController,
};

pub fn wire(
    app: &mut App,
    shared: &Arc<Shared>,
    objects: &Cache<GlobalAccelerator>,
    resyncs: &Arc<Resyncs<Accelerators>>,
) {
    let options = Options::<AcceleratorReconciler> {
        resync: ResyncMode::listing(resyncs),
        condition_types: health::CONDITIONS,
        annotations: &[ADOPT, ALLOW_LOSS],
        guards: &[ADOPT],
        ignorable: fields::IGNORABLE,
        tags: |desired| Some(&desired.tags),
        advisory_inputs: |desired| {
            digest(&(desired.endpoints().map(|endpoint| &endpoint.withheld).collect::<Vec<_>>(), &desired.surroundings))
        },
        upstream: &LoadBalancerController,
        on_retain: Some(|cx, observed| {
            let input = plan_input(cx, observed);
            input.plan_retention().with_status(&status::status(&input, None))
        }),
        ..Options::default()
    };
    let by_arn = objects.index(|object| object.status.as_ref()?.accelerator_arn.clone());
    export::accelerators(app, shared, &by_arn);

    let dns = app.watch_children::<DNSEndpoint>();
    let trigger =
        app.manage(AcceleratorReconciler { shared: Arc::clone(shared), by_arn, dns: dns.clone() }, objects, options);
    trigger.watch(&dns, |changed| vec![Key::of(changed)]);
    shared.sources.report_to(&trigger, objects);
    shared.roles.enqueue_on_change(&trigger);
}

pub fn known_arn(object: &GlobalAccelerator) -> Option<String> {
    record::record_of::<Record, _>(object).unwrap_or_default().known_arn(object)
}

pub struct AcceleratorReconciler {
    shared: Arc<Shared>,
    /// By the ARN in status.
    by_arn: Index<GlobalAccelerator>,
    dns: Cache<DNSEndpoint>,
}

fn plan_input<'a>(
    cx: &'a Context<'_, AcceleratorReconciler>,
    (cluster, observed): &'a (Cluster, Observed),
) -> PlanInput<'a> {
    let (known_arn, reported) = (cx.record.known_arn(cx.object), cx.object.status.as_ref());
    PlanInput { known_arn, reported, ..context::plan_input(cx, cluster, observed) }
}

impl AcceleratorReconciler {
    fn owner<'a>(&'a self, cx: &'a Context<'_, Self>) -> ObjectOwner<'a> {
        ObjectOwner { cluster: &self.shared.cluster, identity: &cx.identity }
    }

    fn reads(&self, object: &GlobalAccelerator) -> ExtraReads {
        ExtraReads::for_accelerator(object, &self.shared.sources, &self.shared.cluster.region)
    }

    /// None for an object that neither has a `DNSEndpoint` nor asks for one.
    fn dns_endpoint(&self, cx: &Context<'_, Self>) -> Option<Result<Child, Problem>> {
        if self.dns.get(&Key::of(cx.object)).is_none() && cx.object.spec.dns.is_none() {
            return None;
        }
        if self.dns.is_missing() {
            let message = "spec.dns: the cluster has no DNSEndpoint CRD; install external-dns with its source crd, or remove the field";
            return Some(Err(Problem::blocked("DNSUnavailable", message)));
        }
        Some(self.dns.cached_child(cx.object, &cx.identity.name, "spec"))
    }

    fn with_cluster(
        &self,
        cx: &Context<'_, Self>,
        desired: Option<&Desired>,
        observed: Observed,
    ) -> (Cluster, Observed) {
        let observed = self.shared.annotate(cx, &desired.map(Desired::groups).unwrap_or_default(), observed);
        (self.shared.cluster.clone(), Observed { dns: self.dns_endpoint(cx), ..observed })
    }
}

impl Managed for AcceleratorReconciler {
    type Object = GlobalAccelerator;
    type Record = Record;
    type Desired = Desired;
    type Observed = (Cluster, Observed);
    type Step = Step;

    const FINALIZER: &str = "aga.k8s.aws/resources";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let desired = self
            .shared
            .read_spec(Kind::GlobalAccelerator, &cx.identity, |context| desired::desired(cx.object, context))?;
        let tags = desired.tags.given(&cx.tag_keys, &cx.cluster).heeding(&cx.ignored);
        Ok(Desired { tags, surroundings: digest(&self.dns_endpoint(cx)), ..desired })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Self::Observed, Problem> {
        let cloud = self.shared.clouds.get(&self.scope(cx)?.caller).await?;
        let known_arn = cx.record.known_arn(cx.object);
        let claimed = known_arn.as_deref().filter(|_| cx.cluster.is_claiming);
        let lookup = Lookup {
            known_arn: known_arn.clone(),
            adopt: goal.desired().and_then(|desired| desired.adopt.as_deref().or(claimed)),
            owner: self.owner(cx),
            is_polling: cx.is_polling,
            // After a create or a loss, only the latest will do.
            since: if known_arn.is_none() && cx.record.create_sent_at.is_none() {
                cx.due_since
            } else {
                Instant::now()
            },
            held: &|arn| !self.by_arn.keys(arn).iter().all(|key| *key == Key::of(cx.object)),
        };
        let reads = goal.desired().map(|_| self.reads(cx.object)).unwrap_or_default();
        let (cluster, mut observed) = self.with_cluster(cx, goal.desired(), cloud.observe(&lookup, &reads).await?);
        if let Some(dns @ Ok(_)) = &mut observed.dns {
            *dns = self.dns.child(cx.object, &cx.identity.name, "spec").await;
        }
        Ok((cluster, observed))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, observed: &Self::Observed) -> Plan<Step, Record> {
        let input = plan_input(cx, observed);
        let Goal::Present(desired) = goal else {
            return input.plan_deletion().with_status(&status::status(&input, None));
        };
        let mut plan = input.plan(desired).with_status(&status::status(&input, Some(desired)));
        let live = if let Ownership::Ours(live) = input.ownership() { Some(live) } else { None };
        health::report(&mut plan, cx.object, &input.observed.found, live, |_, _| true);
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        if let Step::Dns { edit, .. } = step {
            return self.dns.edit_child(edit).await;
        }
        let created =
            self.shared.clouds.get(&self.scope(cx)?.caller).await?.apply(step, self.owner(cx), effects).await?;
        if cx.object.metadata.deletion_timestamp.is_none() {
            effects.status = status::after(step, created.as_ref());
        }
        Ok(())
    }
}

impl Resync for AcceleratorReconciler {
    type Lister = Accelerators;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<Scope, Problem> {
        self.shared.scope(cx, cx.object.status.as_ref().and_then(|status| status.accelerator_arn.as_ref()))
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Self::Observed> {
        let listed = listing.lookup(&cx.record.known_arn(cx.object)?, &self.reads(cx.object))?;
        // Whose it is, if not ours, is for the accelerator's own tags to say.
        Some(self.with_cluster(cx, Some(desired), listed))
            .filter(|observed| matches!(plan_input(cx, observed).ownership(), Ownership::Ours(_)))
    }
}
