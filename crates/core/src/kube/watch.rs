//! Keeps a cache in step with the API server.
//!
//! Each selection has its own watch and its own backoff, so one that fails delays no other.

use std::{collections::HashSet, pin::pin, time::Duration};

use futures::{Stream, StreamExt};
use kube::api::ApiResource;
use kube_runtime::watcher::{self, Event, watcher};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Cache, Key, Object, Presence, Selection, Stored,
    client::{CallError, NOT_FOUND},
    listing::ListState,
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

impl<K: Object> Cache<K> {
    pub(super) fn events(&self, selection: &Selection) -> impl Stream<Item = Item<K>> + Send + use<K> {
        watcher(self.api(selection.namespace.as_deref()), selection.config())
    }
}

pub(super) struct ListWatch<'a, K> {
    cache: &'a Cache<K>,
    index: usize,
    selection: &'a Selection,
    /// The keys so far, while a list is under way.
    listing: Option<HashSet<Key>>,
    /// Doubles after each timeout, since a selector can make the API server read far more than it sends.
    page_timeout: Duration,
    /// Nothing has failed since the last list. Otherwise etcd may have been restored, and a version been given out twice.
    is_unbroken: bool,
    /// Discovery lacked the kind at the last try.
    was_missing: bool,
}

struct Failure {
    label: &'static str,
    cause: CallError,
}

impl From<watcher::Error> for Failure {
    fn from(error: watcher::Error) -> Self {
        let (label, cause) = match error {
            watcher::Error::InitialListFailed(error) => ("InitialListFailed", CallError::from(error)),
            watcher::Error::WatchStartFailed(error) => ("WatchStartFailed", error.into()),
            watcher::Error::WatchError(status) => ("WatchError", kube::Error::Api(status).into()),
            watcher::Error::WatchFailed(error) => ("WatchFailed", error.into()),
            watcher::Error::NoResourceVersion => {
                ("NoResourceVersion", CallError { code: None, message: error.to_string() })
            }
        };
        Self { label, cause }
    }
}

const LIST_TIMED_OUT: &str = "ListTimedOut";

impl<'a, K: Object> ListWatch<'a, K> {
    pub fn new(cache: &'a Cache<K>, index: usize, selection: &'a Selection) -> Self {
        let page_timeout = cache.0.connection.call_timeout;
        Self { cache, index, selection, listing: None, page_timeout, is_unbroken: false, was_missing: false }
    }

    /// Every failure is followed by a list. A watch that resumed after an etcd restore would wait for versions in the future.
    pub async fn run<S: Stream<Item = Item<K>>>(mut self, open: impl Fn() -> S) {
        let (mut failures, mut last_failure, mut last_cause) = (0, Instant::now(), String::new());
        loop {
            let relist_at = Instant::now() + jitter(self.cache.0.connection.relist_interval);
            let Err(failure) = self.follow(open(), relist_at).await else { continue };
            let Some(failure) = self.recover(failure).await else { continue };
            // Only time resets the count: a list that works says nothing about the watch after it.
            if last_failure.elapsed() > HEALTHY_AFTER {
                failures = 0;
            }
            self.report(&failure, failures > 0 && failure.cause.message == last_cause);
            sleep(BACKOFF.delay(failures)).await;
            (failures, last_failure) = (failures.saturating_add(1), Instant::now());
            last_cause = failure.cause.message;
        }
    }

    /// Leaves the result in the cache's [`ListState`].
    pub async fn list_once(mut self) {
        while let Err(failure) = self.follow(self.cache.events(self.selection), Instant::now()).await
            && self.recover(failure).await.is_none()
        {}
    }

    /// Lists, and then watches until `relist_at`.
    async fn follow(&mut self, events: impl Stream<Item = Item<K>>, relist_at: Instant) -> Result<(), Failure> {
        let mut events = pin!(events);
        self.listing = Some(HashSet::new());
        while self.listing.is_some() || Instant::now() < relist_at {
            // kube puts no deadline on a list.
            let page_timeout = self.page_timeout;
            let deadline = if self.listing.is_some() { Instant::now() + page_timeout } else { relist_at };
            match timeout_at(deadline, events.next()).await {
                Ok(Some(event)) => self.take(event?),
                Err(_) if self.listing.is_some() => {
                    self.page_timeout = (page_timeout * 2).min(LONGEST_PAGE).max(page_timeout);
                    return Err(Failure { label: LIST_TIMED_OUT, cause: CallError::timeout(page_timeout) });
                }
                Ok(None) | Err(_) => break,
            }
        }
        Ok(())
    }

    /// A list updates the cache in place, so that it never holds two copies of the kind.
    fn take(&mut self, event: Event<Stored<K>>) {
        match event {
            Event::Init => self.listing = Some(HashSet::new()),
            Event::InitApply(object) => {
                self.listing.get_or_insert_default().insert(Key::of(&object));
                if !(self.is_unbroken && self.cache.holds(&object)) {
                    self.cache.replace(object);
                }
            }
            Event::InitDone => {
                let listed = self.listing.take().unwrap_or_default();
                tracing::debug!(kind = self.cache.0.resource.kind, objects = listed.len(), "listed");
                (self.is_unbroken, self.was_missing) = (true, false);
                self.conclude(&listed);
            }
            Event::Apply(object) => self.cache.update(object),
            Event::Delete(object) => self.cache.delete(&object),
        }
    }

    fn conclude(&self, listed: &HashSet<Key>) {
        self.cache.keep_only(self.selection, listed);
        self.set_state(|state| *state = ListState { has_listed: true, is_missing: self.was_missing, failure: None });
    }

    fn set_state(&self, change: impl FnOnce(&mut ListState)) {
        self.cache.0.lists.send_if_modified(|states| {
            states.get_mut(self.index).is_some_and(|state| {
                let before = state.clone();
                change(state);
                *state != before
            })
        });
    }

    /// None if another version of the kind is served, which the next list will ask for.
    async fn recover(&mut self, mut failure: Failure) -> Option<Failure> {
        let (Cache(shared), was_missing) = (self.cache, std::mem::take(&mut self.was_missing));
        self.is_unbroken = false;
        if failure.cause.is(NOT_FOUND) && shared.resource.group.contains('.') {
            let asked = self.cache.served();
            match shared.connection.served_version(&asked).await {
                Ok(Some(served)) if served != asked.version && self.selection.is_foreign => {
                    tracing::info!(kind = asked.kind, version = served, "following the version that is served");
                    let api_version = format!("{}/{served}", asked.group);
                    *shared.served.lock() = ApiResource { version: served, api_version, ..asked };
                    return None;
                }
                Ok(None) => {
                    let fix = format!("; run `{} crds | kubectl apply -f -`", shared.connection.name);
                    failure.cause.message =
                        format!("the CRD is not installed{}", if self.selection.is_foreign { "" } else { &fix });
                    self.was_missing = true;
                    // While a CRD changes versions, discovery can lack both for a moment.
                    if shared.presence != Presence::Required
                        && (was_missing || self.cache.select(|_, _| Some(())).is_empty())
                    {
                        self.conclude(&HashSet::new());
                        return Some(failure);
                    }
                }
                _ => {}
            }
        }
        if self.listing.is_some() {
            self.set_state(|state| {
                (state.failure, state.is_missing) = (Some(failure.cause.message.clone()), self.was_missing);
            });
        }
        Some(failure)
    }

    fn report(&self, Failure { label, cause }: &Failure, is_repeat: bool) {
        let kind = &self.cache.0.resource.kind;
        METRICS.watch_errors.with([kind, label]).inc();
        if is_repeat || cause.is(GONE) {
            tracing::debug!(%kind, operation = label, %cause, "cannot watch");
        } else if self.was_missing && self.cache.0.presence != Presence::Required {
            tracing::info!(%kind, operation = label, %cause, "working without this kind");
        } else {
            tracing::error!(%kind, operation = label, %cause, "cannot watch");
        }
    }
}

#[cfg(test)]
mod tests;
