//! The reconciler of `EndpointGroupBinding`.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Context, Effects, Goal, Index, Key, Managed, Options, Plan, Problem, Resync, ResyncMode, Resyncs,
    conditions::READY, controls, decoded, digest, record, resource::ownership,
};
use kube::ResourceExt;

use crate::{
    api::{ALLOW_LOSS, EndpointGroupBinding, Kind},
    cloud::{Accelerators, ExtraReads, Listing, Scope},
    context::{Shared, plan_input},
    desired::{DesiredBinding, desired_binding, parse_accelerator, region_of},
    export, fields, health,
    model::{Observed, Record},
    ownership::{Cluster, ObjectOwner},
    plan::{BindingInput, Sibling},
    status,
    step::Step,
};

pub fn wire(
    app: &mut App,
    shared: &Arc<Shared>,
    objects: &Cache<EndpointGroupBinding>,
    resyncs: &Arc<Resyncs<Accelerators>>,
) {
    let options = Options::<BindingReconciler> {
        resync: ResyncMode::listing(resyncs),
        condition_types: health::CONDITIONS,
        annotations: &[ALLOW_LOSS],
        ignorable: fields::IGNORABLE_IN_BINDING,
        advisory_inputs: |desired| {
            digest(&(
                desired.group.endpoints.iter().map(|endpoint| &endpoint.withheld).collect::<Vec<_>>(),
                &desired.surroundings,
            ))
        },
        ..Options::default()
    };
    let by_accelerator = objects.index(accelerator_of);
    export::bindings(app, shared, &by_accelerator);
    let reconciler = BindingReconciler { shared: Arc::clone(shared), by_accelerator: by_accelerator.clone() };
    let trigger = app.manage(reconciler, objects, options);
    trigger.watch(objects, move |changed| {
        changed.decoded().and_then(accelerator_of).map(|arn| by_accelerator.keys(&arn)).unwrap_or_default()
    });
    shared.sources.report_to(&trigger, objects);
    shared.roles.enqueue_on_change(&trigger);
}

fn accelerator_of(object: &EndpointGroupBinding) -> Option<String> {
    parse_accelerator(&object.spec.accelerator_arn).ok()
}

pub struct BindingReconciler {
    shared: Arc<Shared>,
    by_accelerator: Index<EndpointGroupBinding>,
}

/// What AWS shows, with what the cluster says.
pub struct Evidence {
    cluster: Cluster,
    observed: Observed,
    siblings: Vec<Sibling>,
}

impl BindingReconciler {
    /// The namespace's other bindings for the same accelerator and region.
    fn siblings(&self, object: &EndpointGroupBinding) -> Vec<Sibling> {
        let region = |one: &EndpointGroupBinding| region_of(one.spec.region.as_ref(), &self.shared.cluster.region);
        let is_bound =
            |one: &EndpointGroupBinding| record::record_of(one).is_some_and(|record: Record| record.bound.is_some());
        let sibling = |other: &EndpointGroupBinding| Sibling {
            name: other.name_any(),
            protocol: other.spec.listener.protocol,
            port: other.spec.listener.port,
            comes_first: ownership::lost_to(object, [other], is_bound).is_some(),
            is_leaving: controls::is_leaving(other),
        };
        let all = self.by_accelerator.get(&accelerator_of(object).unwrap_or_default());
        let others =
            decoded(&all).filter(|other| other.namespace() == object.namespace() && Key::of(*other) != Key::of(object));
        others.filter(|other| region(other) == region(object)).map(sibling).collect()
    }

    fn evidence(&self, cx: &Context<'_, Self>, desired: Option<&DesiredBinding>, observed: Observed) -> Evidence {
        let observed = self.shared.annotate(cx, desired.map(|desired| &desired.group).as_slice(), observed);
        Evidence { cluster: self.shared.cluster.clone(), observed, siblings: self.siblings(cx.object) }
    }

    fn reads(&self, object: &EndpointGroupBinding) -> ExtraReads {
        ExtraReads::for_groups(object, &self.shared.cluster.region)
    }
}

impl Managed for BindingReconciler {
    type Object = EndpointGroupBinding;
    type Record = Record;
    type Desired = DesiredBinding;
    type Observed = Evidence;
    type Step = Step;

    const FINALIZER: &str = "aga.hawser.dev/endpoint-group";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<DesiredBinding, Problem> {
        let desired = self
            .shared
            .read_spec(Kind::EndpointGroupBinding, &cx.identity, |context| desired_binding(cx.object, context))?;
        Ok(DesiredBinding { surroundings: digest(&self.siblings(cx.object)), ..desired })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, DesiredBinding>) -> Result<Evidence, Problem> {
        let has_business = goal.desired().is_some() || cx.record.bound.is_some();
        let Some(arn) = accelerator_of(cx.object).filter(|_| has_business) else {
            return Ok(self.evidence(cx, None, Observed::default()));
        };
        let reads = goal.desired().map(|_| self.reads(cx.object)).unwrap_or_default();
        let observed = self
            .shared
            .clouds
            .get(&self.scope(cx)?.caller)
            .await?
            .observe_as_guest(&arn, cx.is_polling, &reads)
            .await?;
        Ok(self.evidence(cx, goal.desired(), observed))
    }

    fn plan(
        cx: &Context<'_, Self>,
        goal: Goal<'_, DesiredBinding>,
        Evidence { cluster, observed, siblings }: &Evidence,
    ) -> Plan<Step, Record> {
        let (reported, generation) = (cx.object.status.as_ref(), cx.object.metadata.generation);
        let ready = reported.and_then(|status| status.common.condition(READY));
        let was_ready =
            ready.is_some_and(|ready| ready.is_true() && ready.observed_generation == generation) && !cx.is_polling;
        let input = BindingInput { common: plan_input(cx, cluster, observed), siblings, was_ready };
        let Goal::Present(desired) = goal else { return input.plan_deletion() };

        let mut plan = input.plan(desired).with_status(&status::of_binding(&input, desired, reported));
        let (live, own) = input.place(desired).ok().unzip();
        let is_own = |listener: &str, region: &str| {
            own.is_some_and(|own| own.arn == listener) && region == desired.group.region.as_str()
        };
        health::report(&mut plan, cx.object, &observed.found, live, is_own);
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let owner = ObjectOwner { cluster: &self.shared.cluster, identity: &cx.identity };
        self.shared.clouds.get(&self.scope(cx)?.caller).await?.apply(step, owner, effects).await.map(drop)
    }
}

impl Resync for BindingReconciler {
    type Lister = Accelerators;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<Scope, Problem> {
        self.shared.scope(cx, cx.object.status.as_ref().and_then(|status| status.endpoint_group_arn.as_ref()))
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &DesiredBinding, listing: &Listing) -> Option<Evidence> {
        Some(self.evidence(cx, Some(desired), listing.lookup(&desired.accelerator, &self.reads(cx.object))?))
    }
}
