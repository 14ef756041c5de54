//! What is watched, and the view of it that the pure code gets.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use hawser_core::{Access, App, Cache, Key, Presence, Problem, Stored, Trigger, decoded};

use crate::{
    api::{Ingress, IngressClass, Node, Secret, Service, TLS_SELECTOR},
    desired::{Cluster, Policy},
    node_ports::Failures,
};

/// A Secret may change while others are read. One that never stops gets a warning and holds up nobody.
const READ_ROUNDS: usize = 3;
const READS_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct Watches {
    pub classes: Cache<IngressClass>,
    pub ingresses: Cache<Ingress>,
    pub services: Cache<Service>,
    pub secrets: Cache<Secret>,
    nodes: Cache<Node>,
    pub failures: Arc<Failures>,
    policy: Policy,
}

impl Watches {
    pub fn new(app: &mut App, policy: Policy) -> Self {
        app.needs(&Access::to_status::<Ingress>());
        app.needs(&Access::to::<Secret>(&["get"]));
        Self {
            classes: app.watch(Presence::Required),
            ingresses: app.watch_related(Presence::Required, None),
            services: app.watch_related(Presence::Required, None),
            secrets: app.watch_related(Presence::Required, Some(TLS_SELECTOR)),
            nodes: app.watch_related(Presence::Required, None),
            failures: Arc::new(Failures::new(app.settings().backoff())),
            policy,
        }
    }

    pub fn report_to(&self, trigger: &Trigger) {
        trigger.watch_all(&self.classes, |class, before| class.metadata.annotations == before.metadata.annotations);
        trigger.watch_all(&self.ingresses, Ingress::routes_like);
        trigger.watch_all(&self.services, Service::routes_like);
        trigger.watch_all(&self.secrets, Secret::routes_like);
        trigger.watch_all(&self.nodes, Node::routes_like);
    }

    /// The Services that a plan may base a write on.
    pub fn writable_services(&self) -> Vec<Arc<Stored<Service>>> {
        self.services.all(|_| self.policy.node_port_services)
    }

    pub fn with_cluster<T>(&self, class: &IngressClass, read: impl FnOnce(&Cluster<'_>) -> T) -> T {
        let (classes, ingresses) = (self.classes.all(|_| true), self.ingresses.all(|_| true));
        let (services, nodes) = (self.services.all(|_| true), self.nodes.all(|node| node.target.is_some()));
        let cluster = Cluster {
            policy: self.policy,
            classes: decoded(&classes).collect(),
            ingresses: decoded(&ingresses).collect(),
            nodes: decoded(&nodes).collect(),
            services: decoded(&services).map(|service| (Key::of(service), service)).collect(),
            secrets: [].into(),
            refusals: self.failures.refusals(),
        };
        let referred_to: Vec<_> = cluster.secrets_for(class).iter().filter_map(|key| self.secrets.get(key)).collect();
        let secrets = decoded(&referred_to).map(|secret| (Key::of(secret), secret)).collect();
        read(&Cluster { secrets, ..cluster })
    }

    /// Reads the Secrets that the class refers to, unless they were read since they last changed.
    pub async fn read_secrets(&self, class: &IngressClass) -> Result<(), Problem> {
        for _ in 0..READ_ROUNDS {
            let unread: Vec<Key> = self.with_cluster(class, |cluster| {
                let unread = cluster.secrets.iter().filter(|(_, secret)| secret.content.is_none());
                unread.map(|(key, _)| key.clone()).collect()
            });
            if unread.is_empty() {
                break;
            }
            let reads = stream::iter(unread).map(|key| async move { self.secrets.refresh(&key).await });
            reads.buffer_unordered(READS_AT_ONCE).try_collect::<()>().await?;
        }
        Ok(())
    }
}
