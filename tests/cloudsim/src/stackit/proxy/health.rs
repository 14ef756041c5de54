//! Active health checks. They run by the real clock.

use std::{
    net::SocketAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use axum::body::Body;
use hyper::{Request, header};
use parking_lot::Mutex;
use tokio_rustls::TlsConnector;

use super::{LiveSettings, upstream};
use crate::stackit::model::{HealthCheck, HttpHealthCheck, TargetPool, duration};

pub struct Probe {
    /// With the defaults and the pool's TLS filled in.
    pub check: HealthCheck,
    bridge: Option<TlsConnector>,
    settings: LiveSettings,
}

impl Probe {
    pub fn new(pool: &TargetPool, settings: &LiveSettings) -> Result<Self, String> {
        let mut check = pool.health_check();
        let mut bridge = None;
        if let Some(http) = &mut check.http_health_checks {
            http.tls = http.tls.take().or_else(|| pool.tls_config.clone());
            bridge = upstream::bridge(http.tls.as_ref(), settings)?;
        }
        Ok(Self { check, bridge, settings: settings.clone() })
    }

    async fn passes(&self, target: SocketAddr) -> bool {
        let address = SocketAddr::new(target.ip(), self.check.alt_port.unwrap_or(target.port()));
        let attempt = async {
            match &self.check.http_health_checks {
                Some(http) => self.answers(http, address).await,
                None => upstream::connect(address).await.is_ok(),
            }
        };
        tokio::time::timeout(length_of(self.check.timeout.as_deref()), attempt).await.unwrap_or(false)
    }

    async fn answers(&self, http: &HttpHealthCheck, address: SocketAddr) -> bool {
        let path = if http.path.is_empty() { "/" } else { &http.path };
        let request =
            Request::get(path).header(header::HOST, address.to_string()).header(header::USER_AGENT, "Envoy/HC");
        let Ok(request) = request.body(Body::empty()) else { return false };
        upstream::send(address, self.bridge.as_ref(), request).await.is_ok_and(|response| match &http.ok_statuses {
            statuses if statuses.is_empty() => response.status() == 200,
            statuses => statuses.iter().any(|status| status == response.status().as_str()),
        })
    }

    fn pause(&self) -> Duration {
        if let Some(millis) = self.settings.borrow().health_interval_ms {
            return Duration::from_millis(millis.max(1).into());
        }
        let jitter = length_of(self.check.interval_jitter.as_deref()).mul_f64(fastrand::f64());
        length_of(self.check.interval.as_deref()) + jitter
    }
}

fn length_of(text: Option<&str>) -> Duration {
    text.and_then(duration).unwrap_or_default()
}

pub struct Target {
    pub address: SocketAddr,
    pub probe: Arc<Probe>,
    /// None until the first check, which decides alone.
    is_healthy: Mutex<Option<bool>>,
}

impl Target {
    pub fn new(address: SocketAddr, probe: Arc<Probe>) -> Self {
        Self { address, probe, is_healthy: Mutex::new(None) }
    }

    pub fn is_healthy(&self) -> bool {
        *self.is_healthy.lock() == Some(true)
    }

    /// Returns after the first check. The others go on for as long as a pool holds the target.
    pub async fn start_checking(self: Arc<Self>) {
        if self.is_healthy.lock().is_none() {
            let passed = self.probe.passes(self.address).await;
            *self.is_healthy.lock() = Some(passed);
            tokio::spawn(keep_checking(Arc::downgrade(&self), self.probe.clone()));
        }
    }
}

async fn keep_checking(target: Weak<Target>, probe: Arc<Probe>) {
    let mut settings = probe.settings.clone();
    let mut contrary_results = 0;
    loop {
        settings.mark_unchanged();
        tokio::select! {
            () = tokio::time::sleep(probe.pause()) => {}
            // A new `healthIntervalMs` should not have to wait out the old pause.
            Ok(()) = settings.changed() => continue,
        }
        let Some(target) = target.upgrade() else { return };
        let passed = probe.passes(target.address).await;
        contrary_results = if passed == target.is_healthy() { 0 } else { contrary_results + 1 };
        let threshold = if passed { probe.check.healthy_threshold } else { probe.check.unhealthy_threshold };
        if contrary_results >= threshold.unwrap_or(1) {
            *target.is_healthy.lock() = Some(passed);
            contrary_results = 0;
        }
    }
}
