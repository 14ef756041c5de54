//! Which target gets a request.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio_rustls::TlsConnector;

use super::{
    LiveSettings,
    health::{Probe, Target},
    upstream,
};
use crate::stackit::model::TargetPool;

pub struct Pool {
    pub targets: Vec<Arc<Target>>,
    pub bridge: Option<TlsConnector>,
    turn: AtomicUsize,
}

impl Pool {
    /// Targets that `previous` checks in the same way keep their health.
    pub fn new(config: &TargetPool, previous: Option<&Self>, settings: &LiveSettings) -> Result<Self, String> {
        let probe = Arc::new(Probe::new(config, settings)?);
        let target = |ip| {
            let address = SocketAddr::new(ip, config.target_port);
            let mut known = previous.iter().flat_map(|pool| &pool.targets);
            let kept = known.find(|target| target.address == address && target.probe.check == probe.check);
            kept.cloned().unwrap_or_else(|| Arc::new(Target::new(address, probe.clone())))
        };
        Ok(Self {
            targets: config.targets.iter().filter_map(|target| target.ip.parse().ok()).map(target).collect(),
            bridge: upstream::bridge(config.tls_config.as_ref(), settings)?,
            turn: AtomicUsize::new(0),
        })
    }

    /// A cookie keeps its target while that is healthy, whichever others come and go. Without one, targets take turns.
    pub fn pick(&self, cookie: Option<&str>) -> Option<SocketAddr> {
        let healthy = self.targets.iter().filter(|target| target.is_healthy()).map(|target| target.address);
        if let Some(cookie) = cookie {
            return healthy
                .max_by_key(|address| BuildHasherDefault::<DefaultHasher>::new().hash_one((cookie, address)));
        }
        let healthy: Vec<_> = healthy.collect();
        healthy.get(self.turn.fetch_add(1, Ordering::Relaxed).checked_rem(healthy.len())?).copied()
    }
}
