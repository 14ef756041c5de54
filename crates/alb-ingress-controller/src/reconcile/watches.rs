//! What is watched, and the view of it that the pure code gets.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};
use hawser_core::{Access, App, Cache, Key, Presence, Problem, Stored, Trigger, decoded};

use crate::{
    api::{Ingress, IngressClass, Node, Secret, Service, TLS_SELECTOR},
    desired::{Cluster, Policy},
    node_ports::Failures,
    responder::Directory,
};

/// An Ingress may come to name another Secret while some are read. One that never stops gets a warning and holds up nobody.
const READ_ROUNDS: usize = 3;
const READS_AT_ONCE: usize = 8;

/// None for one that does not exist.
pub type Secrets = BTreeMap<Key, Option<Arc<Stored<Secret>>>>;

#[derive(Clone)]
pub struct Watches {
    pub classes: Cache<IngressClass>,
    pub ingresses: Cache<Ingress>,
    pub services: Cache<Service>,
    pub secrets: Cache<Secret>,
    nodes: Cache<Node>,
    /// It has one object, or none.
    pub directory: Cache<Directory>,
    pub has_responder: bool,
    pub failures: Arc<Failures>,
    policy: Policy,
}

impl Watches {
    pub fn new(app: &mut App, policy: Policy, responder: Option<Key>) -> Self {
        app.needs(&Access::to_status::<Ingress>());
        app.needs(&Access::to::<Secret>(&["get"]));
        Self {
            classes: app.watch(Presence::Required),
            ingresses: app.watch_related(Presence::Required, None),
            services: app.watch_related(Presence::Required, None),
            secrets: app.watch_related(Presence::Required, Some(TLS_SELECTOR)).checked_by_reader(),
            nodes: app.watch_related(Presence::Required, None),
            has_responder: responder.is_some(),
            directory: app.watch_named(responder).checked_by_reader(),
            failures: Arc::new(Failures::new(app.settings().backoff())),
            policy,
        }
    }

    /// Of the kinds that classes and Gateways both draw on.
    pub fn report_to(&self, trigger: &Trigger) {
        trigger.watch_all(&self.classes, |IngressClass { metadata, .. }, IngressClass { metadata: before, .. }| {
            (&metadata.annotations, &metadata.deletion_timestamp) == (&before.annotations, &before.deletion_timestamp)
        });
        trigger.watch_all(&self.services, Service::routes_like);
        trigger.watch_all(&self.secrets, Secret::routes_like);
        trigger.watch_all(&self.nodes, Node::routes_like);
        trigger.watch_all(&self.directory, |directory, before| directory.entries == before.entries);
    }

    /// The Services that a plan may base a write on.
    pub fn writable_services(&self) -> Vec<Arc<Stored<Service>>> {
        self.services.all(|_| self.policy.node_port_services)
    }

    pub fn with_cluster<T>(&self, secrets: &Secrets, read: impl FnOnce(&Cluster<'_>) -> T) -> T {
        let (classes, ingresses) = (self.classes.all(|_| true), self.ingresses.all(|_| true));
        let (services, nodes) = (self.services.all(|_| true), self.nodes.all(|node| node.target.is_some()));
        let directory = self.directory.all(|_| true);
        read(&Cluster {
            policy: self.policy,
            directory: decoded(&directory).next(),
            classes: decoded(&classes).collect(),
            ingresses: decoded(&ingresses).collect(),
            nodes: decoded(&nodes).collect(),
            services: decoded(&services).map(|service| (Key::of(service), service)).collect(),
            secrets: secrets
                .iter()
                .filter_map(|(key, secret)| Some((key.clone(), secret.as_ref()?.decoded()?)))
                .collect(),
            refusals: self.failures.refusals(),
        })
    }

    /// The Secrets that are `wanted`. Each is read unless the cache has it whole, or proves that it is absent.
    pub async fn read_secrets(&self, wanted: impl Fn(&Cluster<'_>) -> BTreeSet<Key>) -> Result<Secrets, Problem> {
        let mut secrets = Secrets::new();
        for _ in 0..READ_ROUNDS {
            let mut unread = self.with_cluster(&secrets, &wanted);
            unread.retain(|key| !secrets.contains_key(key));
            let mut needs_call = Vec::new();
            for key in unread {
                let cached = self.secrets.get(&key);
                let is_whole =
                    |cached: &Arc<Stored<Secret>>| cached.decoded().is_some_and(|secret| secret.content.is_some());
                if self.secrets.check_listed().is_ok() && cached.as_ref().is_none_or(is_whole) {
                    secrets.insert(key, cached);
                } else {
                    needs_call.push(key);
                }
            }
            if needs_call.is_empty() {
                break;
            }
            let reads = stream::iter(needs_call)
                .map(|key| async move { self.secrets.refresh(&key).await.map(|read| (key, read)) });
            secrets.extend(reads.buffer_unordered(READS_AT_ONCE).try_collect::<Vec<_>>().await?);
        }
        Ok(secrets)
    }
}
