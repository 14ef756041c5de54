//! The proxies between one replica and the world: one before the API server, one before the cloud.

mod damage;
mod relay;
mod watch;

use std::{collections::HashSet, fs, sync::Arc};

pub use damage::Damage;
use harness::{Cloud, Cluster};
use relay::Relay;
use reqwest::{Certificate, Client};
use tokio::{runtime::Runtime, sync::watch::Sender};

use crate::journal::{Journal, Side};

/// What a link does wrong. By default, nothing.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "the faults are independent of each other")]
pub struct Faults {
    pub trap: Option<Trap>,
    pub has_sprung: bool,
    /// No request gets through or is answered.
    pub is_frozen: bool,
    /// The same, for the API server alone.
    pub is_cut_off: bool,
    pub is_cloud_down: bool,
    /// The plural of a kind whose lists fail.
    pub unlistable: Option<&'static str>,
    /// Raising it silences the connections that are open, for good, without closing them.
    pub era: u32,
    pub events: Events,
    /// How many watch events were held or lost.
    pub withheld: u32,
    /// Raising it ends the watches that are open with 410 Gone.
    pub compactions: u32,
    pub damage: Option<Damage>,
    /// The operations whose reply was damaged.
    pub damaged: HashSet<String>,
}

/// Springs when a write has committed, before its reply.
pub struct Trap {
    /// As [`Journal::writes_since`] names it, from `mark`. None is the first of the writes that matter to the scenario.
    pub write: Option<String>,
    pub mark: usize,
    pub snare: Snare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Snare {
    DropReply,
    Freeze,
    HoldEvents,
    CutOff,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Events {
    #[default]
    Flowing,
    Held,
    /// Each watch goes as far as its first deletion.
    HeldAfterDeletion,
    Lost,
}

pub struct Link {
    pub cluster_url: String,
    pub cloud_url: String,
    faults: Sender<Faults>,
    _runtime: Runtime,
}

impl Link {
    pub fn open(replica: usize, cluster: &Cluster, cloud: &Cloud, journal: &Arc<Journal>) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let authority = Certificate::from_pem(&fs::read(cluster.certificate())?)?;
        let client = Client::builder().no_proxy().tls_certs_only([authority]).build()?;
        let faults = Sender::default();
        let serve = |side, upstream: &str| {
            let (upstream, client, faults) = (upstream.to_owned(), client.clone(), faults.clone());
            runtime.block_on(Relay { replica, side, upstream, client, faults, journal: Arc::clone(journal) }.listen())
        };
        let (cluster_url, cloud_url) = (serve(Side::Cluster, cluster.url())?, serve(Side::Cloud, &cloud.url)?);
        Ok(Self { cluster_url, cloud_url, faults, _runtime: runtime })
    }

    pub fn set(&self, change: impl FnOnce(&mut Faults)) {
        self.faults.send_modify(change);
    }

    pub fn get<T>(&self, read: impl FnOnce(&Faults) -> T) -> T {
        read(&self.faults.borrow())
    }

    /// Connections that were silenced stay so.
    pub fn heal(&self) {
        self.set(|faults| *faults = Faults { era: faults.era, compactions: faults.compactions, ..Faults::default() });
    }
}
