//! Leader election on a Lease.
//!
//! Every update carries the `resourceVersion` that was read, so two replicas can't both win.
//! Expiry is timed on our own monotonic clock from when the Lease was last seen to change, so
//! clocks need not agree.

use std::{sync::Arc, time::Duration};

use anyhow::anyhow;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::api::{Api, ListParams, ObjectMeta, PostParams};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use super::App;
use crate::{
    kube::{
        Connection,
        client::{CONFLICT, CallError, FORBIDDEN, within},
    },
    metrics::METRICS,
};

const LEASE_SECONDS: i32 = 15;
/// A leader stops this long after its last renewal began, well before anyone else may start.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_PERIOD: Duration = Duration::from_secs(2);
/// A standby sees the last renewal this late at most, and the expiry or a release as late again.
const STANDBY_PERIOD: Duration = Duration::from_secs(1);
/// How long a leader that stepped down lets the others try first.
const HEAD_START: Duration = Duration::from_secs(5);
/// A write that the last leader had sent lands well within this time.
const SECOND_LOOK: Duration = Duration::from_secs(30);
const CALL_DEADLINE: Duration = Duration::from_secs(4);

/// Lets a leader that can't do its job make way for a replica that may.
#[derive(Clone, Default)]
pub struct StepDown(Arc<Notify>);

impl StepDown {
    /// Finishes the reconciles under way, releases the Lease and stands by. Without a Lease it does nothing.
    pub fn request(&self) {
        self.0.notify_waiters();
    }
}

pub(crate) struct Candidate<'a> {
    app: &'a App,
    api: Api<Lease>,
    name: String,
    /// The Lease as last read or written, and when it was first seen so.
    seen: Option<(Lease, Instant)>,
}

impl<'a> Candidate<'a> {
    pub fn new(app: &'a App) -> Self {
        let (namespace, name) = key(app);
        let api = Api::namespaced(app.connection.lease_client.clone(), &namespace);
        METRICS.leader.with([&name]).set(0);
        Self { app, api, name, seen: None }
    }

    /// Returns once this process leads, and whether it had to wait.
    pub async fn acquire(&mut self) -> bool {
        let (mut last_logged, mut has_waited) = (String::new(), false);
        loop {
            match self.claim().await {
                Ok(None) => break,
                Ok(Some(holder)) if holder != last_logged => {
                    tracing::info!(lease = self.name, holder, "standing by");
                    last_logged = holder;
                }
                Err(cause) if !cause.is(CONFLICT) && cause.message != last_logged => {
                    tracing::error!(lease = self.name, operation = "acquire the Lease", %cause, "cannot lead");
                    last_logged = cause.message;
                }
                _ => {}
            }
            sleep(STANDBY_PERIOD).await;
            has_waited = true;
        }
        METRICS.leader.with([&self.name]).set(1);
        tracing::info!(lease = self.name, "leading");
        has_waited
    }

    /// Holds the Lease, but for the times that it is asked to step down. Returns why it was lost.
    ///
    /// After such a time no reconcile runs before `catch_up` has.
    pub async fn serve(&mut self, catch_up: impl AsyncFn()) -> anyhow::Error {
        let app = self.app;
        loop {
            let drained = async {
                app.step_down.0.notified().await;
                app.engine.drain_lock.write().await
            };
            let _drained = tokio::select! {
                biased;
                lost = self.hold() => return lost,
                lock = drained => lock,
            };
            tracing::warn!(lease = self.name, "stepping down");
            METRICS.leader.with([&self.name]).set(0);
            self.release().await;
            sleep(HEAD_START).await;
            self.acquire().await;
            tokio::select! {
                biased;
                lost = self.hold() => return lost,
                () = catch_up() => {}
            }
        }
    }

    /// Renews for as long as it can, and returns why it could not.
    async fn hold(&mut self) -> anyhow::Error {
        let mut cause = "it was not renewed in time".to_owned();
        loop {
            let deadline = self.app.engine.term_end.lock().unwrap_or_else(Instant::now);
            let renewal = async {
                sleep(RENEW_PERIOD).await;
                self.renew().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(None)) => continue,
                Ok(Ok(Some(holder))) => cause = format!("{holder} holds it"),
                Ok(Err(error)) => {
                    cause = format!("it was not renewed in time: {error}");
                    continue;
                }
                Err(_) => {}
            }
            return anyhow!("lost the Lease {}: {cause}", self.name);
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) {
        let released = async {
            let Some(mut lease) = within(CALL_DEADLINE, self.api.get_opt(&self.name)).await? else {
                return Ok(());
            };
            if holder(&lease) != Some(&self.app.connection.instance) {
                return Ok(());
            }
            lease.spec.get_or_insert_default().holder_identity = None;
            self.write(lease).await
        };
        if let Err(cause) = released.await {
            tracing::warn!(lease = self.name, operation = "release the Lease", %cause, "the Lease must expire instead");
        }
    }

    /// One call when nobody interferes.
    async fn renew(&mut self) -> Result<Option<String>, CallError> {
        let Some((lease, _)) = self.seen.clone() else { return self.claim().await };
        match self.take(lease).await {
            Ok(()) => Ok(None),
            Err(_) => self.claim().await,
        }
    }

    /// Takes the Lease if it may be taken. Otherwise returns who holds it.
    async fn claim(&mut self) -> Result<Option<String>, CallError> {
        let live = within(CALL_DEADLINE, self.api.get_opt(&self.name)).await?;
        let unchanged_since = match (&self.seen, &live) {
            (Some((seen, since)), Some(live)) if seen.spec == live.spec => *since,
            (Some((_, since)), None) => *since,
            _ => Instant::now(),
        };
        if let Some(live) = &live {
            self.seen = Some((live.clone(), unchanged_since));
        }
        // A Lease that was deleted still binds: its holder may not have noticed yet.
        if let Some((lease, _)) = &self.seen
            && let Some(rival) = rival(lease, &self.app.connection.instance, unchanged_since.elapsed())
        {
            return Ok(Some(rival.to_owned()));
        }
        let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
        self.take(live.unwrap_or(Lease { metadata, spec: None })).await.map(|()| None)
    }

    async fn take(&mut self, mut lease: Lease) -> Result<(), CallError> {
        let began = Instant::now();
        let has_deposed = holder(&lease).is_some_and(|holder| holder != self.app.connection.instance);
        lease.spec = Some(claimed(lease.spec.take(), &self.app.connection.instance, Timestamp::now()));
        self.write(lease).await?;
        *self.app.engine.term_end.lock() = Some(began + RENEW_DEADLINE);
        if has_deposed {
            *self.app.engine.second_look.lock() = Some(began + SECOND_LOOK);
        }
        Ok(())
    }

    async fn write(&mut self, lease: Lease) -> Result<(), CallError> {
        let params = PostParams::default();
        let written = if lease.metadata.resource_version.is_some() {
            within(CALL_DEADLINE, self.api.replace(&self.name, &params, &lease)).await?
        } else {
            within(CALL_DEADLINE, self.api.create(&params, &lease)).await?
        };
        self.seen = Some((written, Instant::now()));
        Ok(())
    }
}

/// The Lease's namespace and name.
pub(crate) fn key(App { connection, settings, .. }: &App) -> (String, String) {
    let Connection { client, name, .. } = &**connection;
    let namespace = settings.leader_election_namespace.as_deref().unwrap_or(client.default_namespace()).to_owned();
    (namespace, settings.leader_election_id.clone().unwrap_or_else(|| format!("hawser-{name}")))
}

/// Who renews a Lease of our name. A workstation seldom knows the pod's namespace, so all are looked in if that is allowed.
pub(crate) async fn live_holder(app: &App) -> Result<Option<String>, CallError> {
    let ((namespace, name), client) = (key(app), &app.connection.client);
    let by_name = ListParams::default().fields(&format!("metadata.name={name}"));
    let leases = match within(CALL_DEADLINE, Api::<Lease>::all(client.clone()).list(&by_name)).await {
        Err(error) if error.is(FORBIDDEN) => {
            let api = Api::<Lease>::namespaced(client.clone(), &namespace);
            Vec::from_iter(within(CALL_DEADLINE, api.get_opt(&name)).await?)
        }
        listed => listed?.items,
    };
    Ok(leases.iter().find_map(|lease| renewer(lease, app)))
}

/// Whoever else holds the Lease, by its own times.
pub(crate) fn renewer(lease: &Lease, app: &App) -> Option<String> {
    let age = Timestamp::now().duration_since(lease.spec.as_ref()?.renew_time.as_ref()?.0);
    rival(lease, &app.connection.instance, age.try_into().unwrap_or_default()).map(str::to_owned)
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// Whoever else holds the Lease, unless it has run out.
fn rival<'a>(lease: &'a Lease, us: &str, unchanged_for: Duration) -> Option<&'a str> {
    let seconds = lease.spec.as_ref()?.lease_duration_seconds.unwrap_or(LEASE_SECONDS);
    let duration = Duration::from_secs(seconds.unsigned_abs().into());
    holder(lease).filter(|holder| *holder != us && unchanged_for < duration)
}

fn claimed(before: Option<LeaseSpec>, us: &str, now: Timestamp) -> LeaseSpec {
    let mut spec = before.unwrap_or_default();
    if spec.holder_identity.as_deref() != Some(us) {
        spec.holder_identity = Some(us.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
    }
    spec.lease_duration_seconds = Some(LEASE_SECONDS);
    spec.renew_time = Some(MicroTime(now));
    spec
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_runs_out_by_our_clock_whatever_its_own_times_say() {
        let held_by = |holder| Lease { spec: Some(claimed(None, holder, Timestamp::UNIX_EPOCH)), ..Lease::default() };
        let seconds = Duration::from_secs;
        assert_eq!(rival(&held_by("other"), "us", seconds(14)), Some("other"));
        assert_eq!(rival(&held_by("other"), "us", seconds(15)), None);
        assert_eq!(rival(&held_by("us"), "us", seconds(0)), None);
        assert_eq!(rival(&held_by(""), "us", seconds(0)), None);
    }

    #[test]
    fn only_a_new_holder_counts_as_a_transition() {
        let first = claimed(None, "a", Timestamp::UNIX_EPOCH);
        let renewed = claimed(Some(first.clone()), "a", Timestamp::MAX);
        assert_eq!((&renewed.acquire_time, renewed.lease_transitions), (&first.acquire_time, Some(0)));
        assert_eq!(claimed(Some(renewed), "b", Timestamp::MAX).lease_transitions, Some(1));
    }
}
