//! Keeps a cache in step with the API server.
//!
//! Each selection has its own watch and its own backoff, so one that fails delays no other.

use std::{collections::HashSet, ops::ControlFlow, pin::pin, time::Duration};

use futures::{
    Stream, StreamExt,
    future::{BoxFuture, join_all},
};
use kube::api::ApiResource;
use kube_runtime::watcher::{self, Event, watcher};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Cache, Key, Object, Presence, Selection, Stored,
    client::{CallError, NOT_FOUND},
};
use crate::{
    backoff::{Backoff, jitter},
    metrics::METRICS,
};

const BACKOFF: Backoff = Backoff { min: Duration::from_millis(800), max: Duration::from_secs(30) };
/// A watch that has not failed for this long starts its backoff afresh.
const HEALTHY_AFTER: Duration = Duration::from_mins(2);
const GONE: u16 = 410;
/// The API server itself gives up on a request after a minute.
const LONGEST_PAGE: Duration = Duration::from_secs(65);

type Item<K> = watcher::Result<Event<Stored<K>>>;

/// A [`Cache`] of any kind, as the commands see it.
pub(crate) trait Source: Send + Sync {
    fn resource(&self) -> ApiResource;
    fn count(&self) -> usize;
    fn is_listed(&self) -> bool;
    fn listed(&self) -> BoxFuture<'_, ()>;
    /// Watches for good.
    fn run(&self) -> BoxFuture<'_, ()>;
    /// Returns once the cache holds nothing older than this call, however far behind its watches were.
    fn relist(&self) -> BoxFuture<'_, ()>;
    /// Lists once.
    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>>;
    fn overlay(&self, manifest: Value) -> BoxFuture<'_, anyhow::Result<Option<Key>>>;
}

impl<K: Object> Source for Cache<K> {
    fn resource(&self) -> ApiResource {
        ApiResource::erase::<K>(&())
    }

    fn count(&self) -> usize {
        self.select(|_, _| Some(())).len()
    }

    fn is_listed(&self) -> bool {
        *self.0.unlisted.borrow() == 0
    }

    fn listed(&self) -> BoxFuture<'_, ()> {
        // The sender is ours, so the channel can't close.
        Box::pin(async { drop(self.0.unlisted.subscribe().wait_for(|unlisted| *unlisted == 0).await) })
    }

    fn run(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            loop {
                let mut watches = Vec::new();
                for selection in &self.0.selections {
                    watches.push(ListWatch::new(self, selection).run(move || self.events(selection)));
                }
                tokio::select! {
                    biased;
                    () = self.0.relist.notified() => {}
                    _ = join_all(watches) => return,
                }
            }
        })
    }

    fn relist(&self) -> BoxFuture<'_, ()> {
        self.0.unlisted.send_replace(self.0.selections.len());
        self.0.relist.notify_one();
        self.listed()
    }

    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(async move {
            for selection in &self.0.selections {
                let mut list_watch = ListWatch::new(self, selection);
                let mut events = pin!(self.events(selection));
                while !list_watch.has_listed {
                    if let Err(failure) = list_watch.step(&mut events, None).await
                        && !list_watch.has_listed
                    {
                        anyhow::bail!("cannot list {}: {}", K::plural(&()), failure.cause);
                    }
                }
            }
            Ok(())
        })
    }

    fn overlay(&self, manifest: Value) -> BoxFuture<'_, anyhow::Result<Option<Key>>> {
        Box::pin(Self::overlay(self, manifest))
    }
}

impl<K: Object> Cache<K> {
    fn events(&self, selection: &Selection) -> impl Stream<Item = Item<K>> + Send + use<K> {
        watcher(self.api(selection.namespace.as_deref()), selection.config())
    }
}

struct ListWatch<'a, K> {
    cache: &'a Cache<K>,
    selection: &'a Selection,
    /// The keys so far, while a list is under way.
    listing: Option<HashSet<Key>>,
    /// Doubles after each timeout, since a selector can make the API server read far more than it sends.
    page_timeout: Duration,
    has_listed: bool,
}

struct Failure {
    label: &'static str,
    cause: CallError,
}

/// The label of a list that hung. kube's watcher knows nothing of it, so it must be replaced.
const LIST_TIMED_OUT: &str = "ListTimedOut";

impl<'a, K: Object> ListWatch<'a, K> {
    fn new(cache: &'a Cache<K>, selection: &'a Selection) -> Self {
        Self { cache, selection, listing: None, page_timeout: cache.0.connection.call_timeout, has_listed: false }
    }

    async fn run<S: Stream<Item = Item<K>>>(mut self, open: impl Fn() -> S) {
        let (mut failures, mut last_failure, mut last_cause) = (0, Instant::now(), String::new());
        loop {
            let mut events = pin!(open());
            let relist_at = Instant::now() + jitter(self.cache.0.connection.relist_interval);
            loop {
                let failure = match self.step(&mut events, Some(relist_at)).await {
                    Ok(ControlFlow::Continue(())) => continue,
                    Ok(ControlFlow::Break(())) => break,
                    Err(failure) => failure,
                };
                // Only time resets the count. Every failed list starts with an event, and a list
                // that works says nothing about the watch after it.
                if last_failure.elapsed() > HEALTHY_AFTER {
                    failures = 0;
                }
                self.report(&failure, failures > 0 && failure.cause.message == last_cause);
                sleep(BACKOFF.delay(failures)).await;
                (failures, last_failure) = (failures.saturating_add(1), Instant::now());
                last_cause = failure.cause.message;
                if failure.label == LIST_TIMED_OUT {
                    break;
                }
            }
        }
    }

    /// Takes in one event. It breaks when a relist is due.
    async fn step(
        &mut self,
        events: &mut (impl Stream<Item = Item<K>> + Unpin),
        relist_at: Option<Instant>,
    ) -> Result<ControlFlow<()>, Failure> {
        // kube puts no deadline on a list.
        let page_timeout = self.page_timeout;
        let deadline = relist_at.filter(|_| self.listing.is_none());
        if deadline.is_some_and(|relist_at| relist_at <= Instant::now()) {
            return Ok(ControlFlow::Break(()));
        }
        match timeout_at(deadline.unwrap_or_else(|| Instant::now() + page_timeout), events.next()).await {
            Ok(Some(Ok(event))) => self.take(event),
            Ok(Some(Err(error))) => return Err(self.diagnose(error)),
            Err(_) if deadline.is_none() => {
                self.page_timeout = (page_timeout * 2).min(LONGEST_PAGE).max(page_timeout);
                return Err(Failure { label: LIST_TIMED_OUT, cause: CallError::timeout(page_timeout) });
            }
            Ok(None) | Err(_) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    /// A list updates the cache in place, so that it never holds two copies of the kind.
    fn take(&mut self, event: Event<Stored<K>>) {
        match event {
            Event::Init => self.listing = Some(HashSet::new()),
            Event::InitApply(object) => {
                self.listing.get_or_insert_default().insert(Key::of(&object));
                self.cache.replace(object);
            }
            Event::InitDone => {
                let listed = self.listing.take().unwrap_or_default();
                tracing::debug!(kind = %K::kind(&()), objects = listed.len(), "listed");
                self.cache.keep_only(self.selection, &listed);
                if !std::mem::replace(&mut self.has_listed, true) {
                    self.cache.0.unlisted.send_modify(|unlisted| *unlisted = unlisted.saturating_sub(1));
                }
            }
            Event::Apply(object) => self.cache.update(object),
            Event::Delete(object) => self.cache.delete(&object),
        }
    }

    fn diagnose(&mut self, error: watcher::Error) -> Failure {
        let (label, mut cause) = match error {
            watcher::Error::InitialListFailed(error) => ("InitialListFailed", CallError::from(error)),
            watcher::Error::WatchStartFailed(error) => ("WatchStartFailed", error.into()),
            watcher::Error::WatchError(status) => ("WatchError", kube::Error::Api(status).into()),
            watcher::Error::WatchFailed(error) => ("WatchFailed", error.into()),
            watcher::Error::NoResourceVersion => {
                ("NoResourceVersion", CallError { code: None, message: error.to_string() })
            }
        };
        if cause.is(NOT_FOUND) {
            let controller = self.cache.0.connection.name;
            let fix = format!("; run `{controller} crds | kubectl apply -f -`");
            cause.message = format!("the CRD is not installed{}", if self.selection.is_foreign { "" } else { &fix });
            if self.cache.0.presence != Presence::Required && self.listing.is_some() {
                self.take(Event::InitDone);
            }
        }
        Failure { label, cause }
    }

    fn report(&self, Failure { label, cause }: &Failure, is_repeat: bool) {
        let kind = K::kind(&());
        METRICS.watch_errors.with([&kind, label]).inc();
        if is_repeat || cause.is(GONE) {
            tracing::debug!(%kind, operation = label, %cause, "cannot watch");
        } else if cause.is(NOT_FOUND) && self.cache.0.presence != Presence::Required {
            tracing::warn!(%kind, operation = label, %cause, "working without this kind");
        } else {
            tracing::error!(%kind, operation = label, %cause, "cannot watch");
        }
    }
}

#[cfg(test)]
mod tests;
