//! Keeps the status of our `GatewayClass`es.

use std::time::Duration;

use hawser_core::{Aggregate, App, Cache, Key, NoStep, Plan, Problem, Ready, Stored};
use k8s_openapi::jiff::Timestamp;

use super::GatewayWatches;
use crate::{
    api::GatewayClass,
    desired::gateway::{Fault, class_fault},
    status::gateway_class::{MESSAGE, Release, report},
};

pub fn wire(app: &mut App, watches: &GatewayWatches, has_responder: bool) {
    let release = Release { has_responder, is_shard: app.settings().selector().is_some() };
    let trigger = app.aggregate(ClassReconciler { classes: watches.classes.clone(), release }, Duration::ZERO);
    trigger.watch(&watches.classes, |class| vec![Key::of(class)]);
}

struct ClassReconciler {
    classes: Cache<GatewayClass>,
    release: Release,
}

impl Aggregate for ClassReconciler {
    type Snapshot = (Option<GatewayClass>, Release);
    type Step = NoStep;

    const KIND: &str = "GatewayClass";

    fn keys(&self) -> Vec<Key> {
        self.classes.select(|key, class| class.decoded()?.is_ours().then(|| key.clone()))
    }

    async fn snapshot(&self, key: &Key) -> Result<Self::Snapshot, Problem> {
        Ok((self.classes.get(key).as_deref().and_then(Stored::decoded).cloned(), self.release))
    }

    fn plan((class, release): &Self::Snapshot, now: Timestamp) -> Plan<NoStep> {
        let fault = class.as_ref().and_then(class_fault).map(|fault| Fault::new("InvalidParameters", fault));
        let outcome = fault.as_ref().map(|fault| Problem::terminal(fault.reason, &fault.message));
        let mut plan = Plan::new((), outcome.map_or_else(|| Ok(Ready::new("Accepted", MESSAGE)), Err));
        plan.report.dependents.extend(class.as_ref().map(|class| report(class, fault.as_ref(), *release, now)));
        plan
    }

    async fn apply(&self, step: &NoStep) -> Result<(), Problem> {
        match *step {}
    }
}
