//! What all reconcilers of one process share.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::ensure;
use parking_lot::Mutex;
use tokio::{sync::RwLock, time::Instant};

use crate::{
    backoff::Backoff,
    kube::Connection,
    parse::{Switch, parse_duration},
    problem::Problem,
    resource::controls::{Controls, DeletionPolicy, Drift},
    text,
};

pub(crate) struct Engine {
    pub connection: Arc<Connection>,
    pub flags: ReconcileFlags,
    /// When the right to write runs out, if it depends on a Lease.
    pub term_end: Mutex<Option<Instant>>,
    /// Shared by the reconciles under way, and held alone while a leader that stepped down stands by.
    pub drain_lock: RwLock<()>,
}

impl Engine {
    pub fn new(connection: Arc<Connection>, flags: ReconcileFlags) -> Arc<Self> {
        Arc::new(Self { connection, flags, term_end: Mutex::default(), drain_lock: RwLock::default() })
    }

    pub(super) fn check_leading(&self) -> Result<(), Problem> {
        let is_leading = self.term_end.lock().is_none_or(|end| Instant::now() < end);
        if is_leading { Ok(()) } else { Err(Problem::retry("NotLeading", "the Lease has run out")) }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct ReconcileFlags {
    /// Report the steps in logs, events and metrics, and write nothing else
    #[arg(long, switch = false, hide_default_value = true, help_heading = "Behaviour")]
    pub dry_run: bool,
    /// What to do when the cloud changed and the object did not
    #[arg(long, default_value = "repair", help_heading = "Behaviour")]
    drift: Drift,
    /// What becomes of a cloud resource when its object is deleted
    #[arg(long, value_name = "POLICY", default_value = "delete", help_heading = "Behaviour")]
    deletion_policy: DeletionPolicy,
    /// Take over the restored objects of these clusters, by the UID that their status names
    #[arg(long, value_name = "UID,…", default_value = "", hide_default_value = true, value_parser = parse_uids, help_heading = "Behaviour")]
    pub claim_from: BTreeSet<String>,
    /// How long a restored object waits for the objects that it refers to, before anything is removed for them
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration, help_heading = "Behaviour")]
    pub restore_grace: Duration,

    /// How many objects of one kind are worked on at once, in each account and region
    #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Pace")]
    pub concurrency: u16,
    /// How often the cloud is listed to find drift (a resync)
    #[arg(long = "sweep-interval", value_name = "DURATION", default_value = "5m", value_parser = parse_duration, help_heading = "Pace")]
    pub resync_interval: Duration,
    /// First delay after a failure
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration, help_heading = "Pace")]
    backoff_min: Duration,
    /// Longest delay after repeated failures
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration, help_heading = "Pace")]
    backoff_max: Duration,
    /// First delay while the cloud is working
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_duration, help_heading = "Pace")]
    poll_min: Duration,
    /// Longest delay while the cloud is working
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, help_heading = "Pace")]
    poll_max: Duration,
    /// How long something just created may be missing from the cloud's listings
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, help_heading = "Pace")]
    pub visibility_window: Duration,
}

impl ReconcileFlags {
    pub fn validate(&self) -> anyhow::Result<()> {
        ensure!(self.backoff_min <= self.backoff_max, "--backoff-min is longer than --backoff-max; lower it");
        ensure!(self.poll_min <= self.poll_max, "--poll-min is longer than --poll-max; lower it");
        Ok(())
    }

    pub fn backoff(&self) -> Backoff {
        Backoff { min: self.backoff_min, max: self.backoff_max }
    }

    pub fn poll(&self) -> Backoff {
        Backoff { min: self.poll_min, max: self.poll_max }
    }

    pub fn controls(&self) -> Controls {
        Controls { paused: false, drift: self.drift, deletion: self.deletion_policy }
    }
}

fn parse_uids(list: &str) -> Result<BTreeSet<String>, String> {
    let fault = |uid| format!("{} is not a UID; copy it from the status of a restored object", text::quote(uid));
    let parse = |uid| uuid::Uuid::parse_str(uid).map(|uid| uid.to_string()).map_err(|_| fault(uid));
    text::comma_list(list).map(parse).collect()
}
