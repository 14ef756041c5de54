//! Keeps each of our Services like its original: the selector, the target ports and the `EndpointSlice`s.

use hawser_core::{
    App, Cache, Effects, Key, NoSweep, Plan, Problem, Ready, Reconciler, Stored, Subject, Sweeps, decoded,
};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::{Kind, Write, is_for, original_of, plan, stem};
use crate::api::{EndpointSlice, IngressClass, Service};

pub fn wire(app: &mut App, classes: &Cache<IngressClass>, services: &Cache<Service>, slices: &Cache<EndpointSlice>) {
    let following = Following { classes: classes.clone(), services: services.clone(), slices: slices.clone() };
    let waker = app.reconcile(following, services, &Sweeps::new(NoSweep, app.settings()));
    let cache = services.clone();
    let ours_for = move |namespace: Option<&str>, name: &str| cache.keys_in(namespace.unwrap_or_default(), &stem(name));
    let of_service = ours_for.clone();
    waker.follow(services, move |changed| of_service(changed.meta().namespace.as_deref(), &changed.name_any()));
    waker.follow(slices, move |changed| {
        let Some(name) = changed.decoded().and_then(|slice| slice.service.as_deref()) else { return Vec::new() };
        let namespace = changed.meta().namespace.as_deref();
        [ours_for(namespace, name), vec![Key::new(namespace, name)]].concat()
    });
    waker.follow_with_all(classes, |class, before| class.metadata.uid == before.metadata.uid);
}

struct Following {
    classes: Cache<IngressClass>,
    services: Cache<Service>,
    slices: Cache<EndpointSlice>,
}

impl Reconciler for Following {
    type Object = Service;
    type Lister = NoSweep;
    type Record = ();
    /// All that the planner reads is in memory, so it runs on every wake.
    type Desired = Vec<Write>;
    type Observed = ();
    type Step = Write;
    type Status = ();

    const FINALIZER: &str = "";
    const CAN_DRIFT: bool = false;
    const HAS_STATUS: bool = false;
    const IS_STORED: bool = false;

    fn handles(object: &Stored<Service>) -> bool {
        object.decoded().and_then(original_of).is_some()
    }

    fn scope(&self, _: &Subject<'_, Self>) -> Result<&'static str, Problem> {
        Ok("cluster")
    }

    fn is_swept(_: &Subject<'_, Self>) -> bool {
        false
    }

    fn desired(&self, &Subject { object: own, .. }: &Subject<'_, Self>) -> Result<Vec<Write>, Problem> {
        // Without its original it stays as it is, until its class has taken the route away.
        let original = original_of(own).and_then(|key| self.services.get(&key));
        let Some(original) = original.as_deref().and_then(Stored::decoded) else { return Ok(Vec::new()) };
        let classes = self.classes.all(|class| is_for(&class.name_any(), own));
        let slices = self.slices.all(|slice| slice.metadata.namespace == own.metadata.namespace);
        let copies = plan::copy_slices(own, original, &decoded(&slices).collect::<Vec<_>>());
        Ok(plan::follow(own, original, decoded(&classes).next()).into_iter().chain(copies).collect())
    }

    async fn observe(&self, _: &Subject<'_, Self>, _: &&'static str, _: Option<&Vec<Write>>) -> Result<(), Problem> {
        Ok(())
    }

    fn recall(&self, _: &Subject<'_, Self>, _: &Vec<Write>, (): &()) -> Option<()> {
        None
    }

    fn plan(&self, subject: &Subject<'_, Self>, writes: &Vec<Write>, (): &()) -> Plan<Write, ()> {
        let original = subject.object.original.as_deref().unwrap_or_default();
        let outcome = if writes.is_empty() {
            Ok(Ready::new("Following", format!("it leads where Service {original} does")))
        } else {
            Err(Problem::waiting("Updating", format!("it is catching up with Service {original}")))
        };
        Plan { steps: writes.clone(), ..Plan::new((), outcome) }
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, (): &()) -> Plan<Write, ()> {
        self.plan(subject, &Vec::new(), &())
    }

    fn intend(_: &Write, (): &mut (), _: Timestamp) {}

    async fn apply(
        &self,
        _: &Subject<'_, Self>,
        _: &&'static str,
        write: &Write,
        _: &mut Effects<()>,
    ) -> Result<(), Problem> {
        let sent = match write.kind {
            Kind::Service => self.services.edit(&write.key, &write.edit).await,
            Kind::EndpointSlice => self.slices.edit(&write.key, &write.edit).await,
        };
        match sent {
            Ok(true) => Ok(()),
            Ok(false) => Err(Problem::waiting("Stale", format!("cannot {write} yet, since it has changed"))),
            Err(error) => Err(Problem::retry("KubernetesError", format!("cannot {write}: {error}"))),
        }
    }

    fn status(&self, _: &Subject<'_, Self>, _: Option<&Vec<Write>>, (): &()) {}
}
