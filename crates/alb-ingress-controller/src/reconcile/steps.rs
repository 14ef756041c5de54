//! The part of one load balancer's steps that falls to Kubernetes.

use hawser_core::{Event, Key, Problem, Stored};
use k8s_openapi::jiff::Timestamp;

use super::Watches;
use crate::{
    api::{Service, WholeSecret},
    chain::KeyPair,
    cloud::Cluster,
    node_ports::{self, Backend, Write},
    owner::Owner,
    responder::Publish,
};

pub struct OwnerSteps<'a> {
    pub owner: &'a Owner,
    pub watches: &'a Watches,
}

impl OwnerSteps<'_> {
    fn own_port(&self, key: &Key, number: i32) -> Option<u16> {
        let stored = self.watches.services.get(key);
        let own: &Service = stored.as_deref().and_then(Stored::decoded)?;
        own.port(number).filter(|_| node_ports::is_for(self.owner, own))?.on_node
    }
}

impl Cluster for OwnerSteps<'_> {
    async fn key_pair(&self, secret: &Key) -> Result<Option<KeyPair>, Problem> {
        Ok(self.watches.secrets.fetch::<WholeSecret>(secret).await?.and_then(|whole| whole.key_pair().ok()))
    }

    fn node_port(&self, backend: &Backend) -> Option<u16> {
        self.own_port(&node_ports::key(self.owner, &backend.service), backend.port)
    }

    async fn publish(&self, publish: &Publish) -> Result<(), Problem> {
        let Publish { key, edit, takes_port, .. } = publish;
        match self.watches.directory.edit(key, edit).await {
            Ok(true) => {
                self.watches.failures.forget(key);
                Ok(())
            }
            Ok(false) => Err(Problem::waiting("Stale", format!("ConfigMap {key} changed during the reconcile"))),
            Err(error) => {
                if *takes_port {
                    self.watches.failures.note(key, error.to_string(), error.is_refusal(), Timestamp::now());
                }
                Err(Problem::retry("KubernetesError", format!("cannot {publish}: {error}")))
            }
        }
    }

    /// A port that stays shut is its route's fault to bear, and not the load balancer's.
    async fn write(&self, write: &Write, events: &mut Vec<Event>) -> Result<(), Problem> {
        let (Write { key, edit, opens, .. }, failures) = (write, &self.watches.failures);
        let (cause, is_definite) = match self.watches.services.edit(key, edit).await {
            Ok(has_landed) if opens.is_empty() && has_landed => return Ok(()),
            Ok(_) if !opens.is_empty() && opens.iter().all(|port| self.own_port(key, *port).is_some()) => {
                failures.forget(key);
                return Ok(());
            }
            Ok(_) => ("something else changed the Service".to_owned(), false),
            Err(error) => (error.to_string(), error.is_refusal()),
        };
        let message = format!("cannot {write}: {cause}");
        if opens.is_empty() {
            return Err(Problem::retry("KubernetesError", message));
        }
        failures.note(key, cause, is_definite, Timestamp::now());
        events.push(Event::warning("NodePortError", message));
        Ok(())
    }
}
