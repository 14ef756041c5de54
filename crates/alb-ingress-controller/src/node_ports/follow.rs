//! Keeps each of our Services like its original: the selector, the target ports and the `EndpointSlice`s.

use std::time::Duration;

use hawser_core::{Aggregate, App, Cache, Key, Plan, Problem, Ready, Stored, Trigger, decoded};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::OwnerReference, jiff::Timestamp};
use kube::{Resource, ResourceExt};

use super::{Kind, Write, is_for, original_of, plan, stem};
use crate::{
    api::{EndpointSlice, Service},
    owner::Owner,
};

/// Each load balancer's owner, with the `IngressClass` or `GatewayClass` that is to own its Services.
type Classes = Box<dyn Fn() -> Vec<(Owner, OwnerReference)> + Send + Sync>;

/// The result is for what `classes` reads.
pub fn wire(app: &mut App, classes: Classes, services: &Cache<Service>, slices: &Cache<EndpointSlice>) -> Trigger {
    let reconciler = NodePortReconciler { classes, services: services.clone(), slices: slices.clone() };
    let (trigger, cache) = (app.aggregate(reconciler, Duration::ZERO), services.clone());
    // The Service of this name if it is one of ours, and those that we keep for it.
    let affected = move |namespace: Option<&str>, name: &str| {
        let own = Key::new(namespace, name);
        let is_user_service = cache.get(&own).is_some_and(|service| !is_ours(&service));
        let keys = cache.keys_in(namespace.unwrap_or_default(), &stem(name));
        keys.into_iter().chain((!is_user_service).then_some(own)).collect()
    };
    let of_service = affected.clone();
    trigger.watch(services, move |changed| of_service(changed.meta().namespace.as_deref(), &changed.name_any()));
    trigger.watch(slices, move |changed| {
        let service = changed.decoded().and_then(|slice| slice.service.as_deref());
        service.map(|name| affected(changed.meta().namespace.as_deref(), name)).unwrap_or_default()
    });
    trigger
}

fn is_ours(service: &Stored<Service>) -> bool {
    service.decoded().and_then(original_of).is_some() && service.meta().deletion_timestamp.is_none()
}

struct NodePortReconciler {
    classes: Classes,
    services: Cache<Service>,
    slices: Cache<EndpointSlice>,
}

impl Aggregate for NodePortReconciler {
    type Snapshot = Vec<Write>;
    type Step = Write;

    const KIND: &str = "Service";

    fn keys(&self) -> Vec<Key> {
        self.services.select(|key, service| is_ours(service).then(|| key.clone()))
    }

    fn has(&self, key: &Key) -> bool {
        self.services.get(key).is_some_and(|service| is_ours(&service))
    }

    async fn snapshot(&self, key: &Key) -> Result<Vec<Write>, Problem> {
        let own = self.services.get(key);
        let own = own.as_deref().and_then(Stored::decoded);
        let original = own.and_then(original_of).and_then(|key| self.services.get(&key));
        // Without its original it stays as it is, until its class has taken the route away.
        let Some((own, original)) = own.zip(original.as_deref().and_then(Stored::decoded)) else {
            return Ok(Vec::new());
        };
        let class = (self.classes)().into_iter().find(|(owner, _)| is_for(owner, own)).map(|(_, class)| class);
        let slices = self.slices.all(|slice| slice.metadata.namespace == own.metadata.namespace);
        let copies = plan::copy_slices(own, original, &decoded(&slices).collect::<Vec<_>>());
        Ok(plan::follow(own, original, class).into_iter().chain(copies).collect())
    }

    fn plan(writes: &Vec<Write>, _: Timestamp) -> Plan<Write> {
        let outcome = if writes.is_empty() {
            Ok(Ready::new("Following", "it has the same endpoints as its original Service"))
        } else {
            Err(Problem::waiting("Updating", "it is being updated to match its original Service"))
        };
        Plan::new((), outcome).with_steps(writes.clone())
    }

    async fn apply(&self, write: &Write) -> Result<(), Problem> {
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
}
