//! Plugs the accelerator into the core.

use std::{collections::HashMap, sync::Arc, time::Instant};

use hawser_core::{
    App, Cache, Context, Effects, Goal, Index, Key, Managed, Options, Plan, Problem, Resync, ResyncMode, aws::Region,
    controls, digest, record, resource::ownership::Ownership,
};
use kube::ResourceExt;

use crate::{
    api::{ADOPT, GlobalAccelerator},
    cloud::{Accelerators, Cloud, ExtraReads, Listing, Lookup},
    desired::{self, Desired, SpecContext, Tagging},
    export::Exporter,
    fields,
    model::{Observed, Record},
    ownership::{Cluster, ObjectOwner},
    plan::PlanInput,
    sources::Sources,
    status,
    step::Step,
    upstream::LoadBalancerController,
};

pub fn wire(app: &mut App, cloud: Arc<Cloud>, cluster: Cluster, tagging: Tagging, objects: &Cache<GlobalAccelerator>) {
    let (sources, watched) = (Arc::new(Sources::watch(app)), objects.clone());
    let looked_up = Arc::clone(&sources);
    let lister = Accelerators::new(Arc::clone(&cloud), Box::new(move || holdings(&watched, &looked_up)));
    let options = Options::<AcceleratorReconciler> {
        resync: ResyncMode::listing(&app.resyncs(lister)),

        annotations: &[ADOPT],
        guards: &[ADOPT],
        ignorable: fields::IGNORABLE,
        tags: |desired| Some(&desired.tags),
        advisory_inputs: |desired| digest(&desired.endpoints().map(|endpoint| &endpoint.withheld).collect::<Vec<_>>()),
        upstream: &LoadBalancerController,
        on_retain: Some(|cx, observed| {
            let input = plan_input(cx, observed);
            input.plan_retention().with_status(&status::status(&input, None))
        }),
        ..Options::default()
    };
    let by_arn = objects.index(|object| object.status.as_ref()?.accelerator_arn.clone());
    let exporter = Exporter {
        cloud: Arc::clone(&cloud),
        sources: Arc::clone(&sources),
        by_arn: by_arn.clone(),
        cluster: cluster.clone(),
        tagging: tagging.clone(),
    };
    app.export::<GlobalAccelerator, _>(move |request| exporter.clone().list(request));
    let reconciler = AcceleratorReconciler { cloud, by_arn, sources: Arc::clone(&sources), cluster, tagging };
    sources.report_to(&app.manage(reconciler, objects, options), objects);
}

/// The accelerator of any one object.
pub fn any_arn(objects: &Cache<GlobalAccelerator>) -> Option<String> {
    objects.select(|_, object| known_arn(object.decoded()?)).pop()
}

fn known_arn(object: &GlobalAccelerator) -> Option<String> {
    record::record_of::<Record, _>(object).unwrap_or_default().known_arn(object)
}

fn holdings(objects: &Cache<GlobalAccelerator>, sources: &Sources) -> HashMap<String, ExtraReads> {
    let holding = |object: &GlobalAccelerator| Some((known_arn(object)?, ExtraReads::of(object, sources)));
    objects.select(|_, object| holding(object.decoded()?)).into_iter().collect()
}

pub struct AcceleratorReconciler {
    cloud: Arc<Cloud>,
    /// By the ARN in status.
    by_arn: Index<GlobalAccelerator>,
    sources: Arc<Sources>,
    cluster: Cluster,
    tagging: Tagging,
}

fn plan_input<'a>(
    cx: &'a Context<'_, AcceleratorReconciler>,
    (cluster, observed): &'a (Cluster, Observed),
) -> PlanInput<'a> {
    let uid = cx.object.metadata.uid.as_deref().unwrap_or_default();
    PlanInput {
        observed,
        record: &cx.record,
        known_arn: cx.record.known_arn(cx.object),
        reported: cx.object.status.as_ref(),
        owner: ObjectOwner { cluster, identity: &cx.identity },
        cluster: &cx.cluster,
        is_restoring: cx.is_in_grace && cx.identity.id != uid,
        uid,
        reconcile_at: cx.object.annotations().get(controls::RECONCILE_AT).map(String::as_str),
        ignored: &cx.ignored,
        clock: cx.clock,
    }
}

impl AcceleratorReconciler {
    fn owner<'a>(&'a self, cx: &'a Context<'_, Self>) -> ObjectOwner<'a> {
        ObjectOwner { cluster: &self.cluster, identity: &cx.identity }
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
        let look_up = &|reference: &_| self.sources.look_up(&cx.identity.namespace, reference);
        let withheld = &|id: &_| self.sources.withheld(&cx.identity.namespace, id);
        let desired = desired::desired(
            cx.object,
            &SpecContext { owner: self.owner(cx), tagging: &self.tagging, look_up, withheld },
        )?;
        Ok(Desired { tags: desired.tags.given(&cx.tag_keys, &cx.cluster).heeding(&cx.ignored), ..desired })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Self::Observed, Problem> {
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
        let reads = goal.desired().map(|_| ExtraReads::of(cx.object, &self.sources)).unwrap_or_default();
        Ok((self.cluster.clone(), self.cloud.observe(&lookup, &reads).await?))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, observed: &Self::Observed) -> Plan<Step, Record> {
        let input = plan_input(cx, observed);
        let plan = match goal {
            Goal::Present(desired) => input.plan(desired),
            Goal::Deleted => input.plan_deletion(),
        };
        plan.with_status(&status::status(&input, goal.desired()))
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let created = self.cloud.apply(step, self.owner(cx), effects).await?;
        if cx.object.metadata.deletion_timestamp.is_none() {
            effects.status = status::after(step, created.as_ref());
        }
        Ok(())
    }
}

impl Resync for AcceleratorReconciler {
    type Lister = Accelerators;

    fn scope(&self, _: &Context<'_, Self>) -> Result<Region, Problem> {
        Ok(self.cluster.region.clone())
    }

    fn lookup(&self, cx: &Context<'_, Self>, _: &Desired, listing: &Listing) -> Option<Self::Observed> {
        let listed = listing.lookup(&cx.record.known_arn(cx.object)?, &ExtraReads::of(cx.object, &self.sources))?;
        // Whose it is, if not ours, is for the accelerator's own tags to say.
        Some((self.cluster.clone(), listed))
            .filter(|observed| matches!(plan_input(cx, observed).ownership(), Ownership::Ours(_)))
    }
}
