//! Everything that the simulator knows, and its clock.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    aga::Aga, backends::Backends, faults::Faults, history::History, iam::Iam, inventory::Inventory,
    organizations::Organizations, ram::Ram, rate_limit::RateLimit, settings::Settings, stackit::Stackit,
    zonal_shift::ZonalShift,
};

/// Milliseconds, as a length of time or since the epoch.
pub type Millis = u64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;

/// Fractional seconds since the epoch, as AWS's JSON protocols write a time.
pub fn epoch_seconds(moment: Millis) -> f64 {
    Duration::from_millis(moment).as_secs_f64()
}

/// Since the epoch, however far the simulator's clock has been put forward.
pub fn real_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub type Shared = Arc<Mutex<World>>;

#[derive(Default)]
pub struct World {
    pub settings: Settings,
    pub organizations: Organizations,
    pub faults: Faults,
    pub rate_limit: RateLimit,
    pub iam: Iam,
    pub calls: Vec<Call>,
    pub history: History,
    /// How far the clock has been put forward.
    pub advanced: Millis,
    pub ram: Ram,
    pub aga: Aga,
    pub inventory: Inventory,
    pub zonal_shift: ZonalShift,
    pub stackit: Stackit,
    pub backends: Backends,
}

impl World {
    /// States are worked out from this when they are read. Only a rollout to a data plane runs by a timer.
    pub fn now(&self) -> Millis {
        let running = Millis::try_from(real_time().as_millis()).unwrap_or(Millis::MAX).saturating_add(self.advanced);
        self.history.replayed_at.unwrap_or(running)
    }
}

#[derive(Serialize)]
pub struct Call {
    /// When it arrived, in real seconds since the epoch.
    pub at: f64,
    pub service: &'static str,
    pub operation: &'static str,
    pub account: String,
    pub write: bool,
    pub status: u16,
    pub region: String,
    /// The `User-Agent`, which tells a controller's calls from a test's own.
    pub agent: String,
    pub input: serde_json::Value,
    #[serde(flatten)]
    pub exchange: Option<Exchange>,
}

/// What it takes to check a STACKIT call against the API's description.
#[derive(Serialize)]
pub struct Exchange {
    pub method: String,
    /// With the query.
    pub path: String,
    pub output: serde_json::Value,
}
