//! A load balancer's data plane: a real reverse proxy, on loopback alone.

mod forward;
mod health;
mod listener;
mod pool;
mod routing;
mod sni;
mod upstream;

use std::{collections::BTreeMap, net::Ipv4Addr, sync::Arc};

use futures::StreamExt;
use health::Target;
use listener::Frontend;
use pool::Pool;
use tokio::sync::watch;

use super::{certificates::Certificate, model::LoadBalancer};
use crate::{server::Server, settings::StackitSettings};

/// Well under the usual limit on open files.
const PROBES_AT_ONCE: usize = 64;

type LiveSettings = watch::Receiver<StackitSettings>;

/// By name.
type Pools = Arc<BTreeMap<String, Pool>>;

#[derive(Default)]
pub struct DataPlane {
    /// By the listener's port.
    servers: BTreeMap<u16, Server<Frontend>>,
    pools: Pools,
}

/// A configuration that does not serve yet.
pub struct Draft {
    frontends: BTreeMap<u16, Frontend>,
    pools: Pools,
}

impl DataPlane {
    pub fn ports(&self) -> BTreeMap<u16, u16> {
        self.servers.iter().map(|(port, server)| (*port, server.port)).collect()
    }

    pub fn draft(
        &self,
        config: &LoadBalancer,
        certificates: &BTreeMap<String, Certificate>,
        settings: &LiveSettings,
    ) -> Result<Draft, String> {
        let pools = (config.target_pools.iter())
            .map(|pool| Ok((pool.name.clone(), Pool::new(pool, self.pools.get(&pool.name), settings)?)));
        let pools = Arc::new(pools.collect::<Result<BTreeMap<_, _>, String>>()?);
        let mut frontends = BTreeMap::new();
        for listener in &config.listeners {
            let attached = listener.certificate_ids().iter().filter_map(|id| certificates.get(id));
            frontends.entry(listener.port).or_insert(Frontend {
                listener: listener.clone(),
                tls: listener.https.as_ref().map(|_| sni::acceptor(attached)).transpose()?,
                sources: config.source_ranges().iter().filter_map(|range| range.parse().ok()).collect(),
                pools: pools.clone(),
                settings: settings.clone(),
            });
        }
        Ok(Draft { frontends, pools })
    }

    /// Does not yield, and the simulator has one thread, so no request sees half of the change.
    pub fn serve(&mut self, Draft { frontends, pools }: Draft) -> Result<(), String> {
        self.servers.retain(|port, _| frontends.contains_key(port));
        self.pools = pools;
        for (port, frontend) in frontends {
            if let Some(server) = self.servers.get(&port) {
                server.replace(frontend);
            } else {
                let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into(), frontend);
                self.servers.insert(port, server.map_err(|error| format!("cannot open a port: {error}"))?);
            }
        }
        Ok(())
    }
}

impl Draft {
    pub async fn check_new_targets(&self) {
        let targets: Vec<_> = self.pools.values().flat_map(|pool| pool.targets.iter().cloned()).collect();
        futures::stream::iter(targets).for_each_concurrent(PROBES_AT_ONCE, Target::start_checking).await;
    }
}
