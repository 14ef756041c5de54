//! What all reconcilers of one process share.

use std::{collections::BTreeSet, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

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
    /// When to resync once more, after a takeover from a leader that may have been frozen in mid-write.
    pub second_look: Mutex<Option<Instant>>,
    /// Shared by the reconciles under way, and held alone while a leader that stepped down stands by.
    pub drain_lock: RwLock<()>,
}

impl Engine {
    pub fn new(connection: Arc<Connection>, flags: ReconcileFlags) -> Arc<Self> {
        Arc::new(Self {
            connection,
            flags,
            term_end: Mutex::default(),
            second_look: Mutex::default(),
            drain_lock: RwLock::default(),
        })
    }

    pub(super) fn next_resync(&self, last: Instant, interval: Duration) -> Instant {
        self.second_look.lock().filter(|at| *at > last).map_or(last + interval, |at| at.min(last + interval))
    }

    /// Checks the Lease each time that `write` resumes, so that it can't wait out the term for a rate limit or a connection.
    pub(super) async fn while_leading(&self, write: impl Future<Output = Result<(), Problem>>) -> Result<(), Problem> {
        let mut write = pin!(write);
        poll_fn(|cx| self.check_leading().map_or_else(|lost| Poll::Ready(Err(lost)), |()| write.as_mut().poll(cx)))
            .await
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{kube::fake::FakeApi, reconcile::fixtures};

    #[tokio::test(start_paused = true)]
    async fn a_write_that_waits_past_the_end_of_the_term_is_not_sent() {
        let engine = Engine::new(FakeApi::default().connect(), fixtures::flags(&[]));
        for (wait, is_sent) in [(9, true), (11, false)] {
            *engine.term_end.lock() = Some(Instant::now() + Duration::from_secs(10));
            let mut was_sent = false;
            let write = async {
                tokio::time::sleep(Duration::from_secs(wait)).await;
                was_sent = true;
                Ok(())
            };
            assert_eq!((engine.while_leading(write).await.is_ok(), was_sent), (is_sent, is_sent));
        }
    }
}
