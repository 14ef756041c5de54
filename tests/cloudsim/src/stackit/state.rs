//! What STACKIT knows, by project and region.

use std::{
    collections::{BTreeMap, VecDeque},
    net::Ipv4Addr,
    sync::Arc,
};

use tokio::sync::{Notify, watch};

use super::{certificates::Certificate, model::LoadBalancer, proxy::DataPlane, tokens::Issuer};
use crate::{settings::StackitSettings, world::Millis};

#[derive(Default)]
pub struct Stackit {
    pub(super) issuer: Issuer,
    /// By id and region.
    pub(super) projects: BTreeMap<(String, String), Project>,
    pub(super) addresses: Addresses,
    /// Wakes the rollouts.
    pub(super) written: Arc<Notify>,
    /// For the data planes, which run outside the world's lock.
    pub live_settings: watch::Sender<StackitSettings>,
}

#[derive(Default)]
pub struct Project {
    /// By name.
    pub balancers: BTreeMap<String, Balancer>,
    /// By id.
    pub certificates: BTreeMap<String, Certificate>,
    /// How it stood before each recent write, with the time of that write.
    history: VecDeque<(Millis, Self)>,
}

impl Project {
    /// Has a call handled. Reads trail writes by `lag`.
    pub fn serve<T>(&mut self, is_write: bool, now: Millis, lag: Millis, handle: impl FnOnce(&mut Self) -> T) -> T {
        self.history.retain(|(written, _)| written + lag > now);
        if is_write && lag > 0 {
            let balancers =
                self.balancers.iter().map(|(name, balancer)| (name.clone(), balancer.without_data_plane())).collect();
            self.history.push_back((
                now,
                Self { balancers, certificates: self.certificates.clone(), history: VecDeque::new() },
            ));
        }
        match self.history.front_mut().filter(|_| !is_write) {
            Some((_, past)) => handle(past),
            None => handle(self),
        }
    }
}

#[derive(Default)]
pub struct Balancer {
    /// The last accepted write. Its `external_address` is only ever a static one.
    pub wanted: Arc<LoadBalancer>,
    pub written_at: Millis,
    /// What the last rollout was of.
    pub settled: Option<Arc<LoadBalancer>>,
    pub is_rolling_out: bool,
    pub is_terminating: bool,
    /// A type and a description.
    pub failure: Option<(&'static str, String)>,
    pub ephemeral_address: Option<String>,
    pub private_address: Option<String>,
    /// The ids of the load balancer's group and of its targets'.
    pub security_groups: [String; 2],
    pub data_plane: DataPlane,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Pending,
    Ready,
    Error,
    Terminating,
}

impl Balancer {
    fn without_data_plane(&self) -> Self {
        Self {
            wanted: self.wanted.clone(),
            settled: self.settled.clone(),
            failure: self.failure.clone(),
            ephemeral_address: self.ephemeral_address.clone(),
            private_address: self.private_address.clone(),
            security_groups: self.security_groups.clone(),
            data_plane: DataPlane::default(),
            ..*self
        }
    }

    pub fn status(&self) -> Status {
        if self.is_terminating {
            Status::Terminating
        } else if !self.settled.as_ref().is_some_and(|settled| Arc::ptr_eq(settled, &self.wanted)) {
            Status::Pending
        } else if self.failure.is_some() {
            Status::Error
        } else {
            Status::Ready
        }
    }

    pub fn external_address(&self) -> &str {
        self.ephemeral_address.as_deref().unwrap_or(&self.wanted.external_address)
    }
}

/// None is handed out twice, so that a test can tell a replaced load balancer by its address.
#[derive(Default)]
pub struct Addresses {
    public: u8,
    private: u32,
}

impl Addresses {
    pub fn public(&mut self) -> Option<String> {
        self.public = self.public.saturating_add(1);
        (self.public < u8::MAX).then(|| Ipv4Addr::new(198, 51, 100, self.public).to_string())
    }

    pub fn private(&mut self) -> String {
        self.private = self.private.wrapping_add(1);
        let [_, b, c, d] = self.private.to_be_bytes();
        Ipv4Addr::new(10, b, c, d).to_string()
    }
}
