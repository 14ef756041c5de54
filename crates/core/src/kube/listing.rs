//! Whether a cache can be relied on. An object that is missing from one that could not be listed may well exist.

use super::{Cache, Object};
use crate::problem::{Cause, Problem};

/// How the lists of one selection have gone, since the start or the last takeover.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ListState {
    pub has_listed: bool,
    /// The kind is not served.
    pub is_missing: bool,
    /// Why the last list failed, if it did.
    pub failure: Option<String>,
}

impl ListState {
    pub fn was_tried(&self) -> bool {
        self.has_listed || self.failure.is_some()
    }
}

impl<K: Object> Cache<K> {
    /// By default, a reconciler does nothing while a kind that it watches has not been listed. With this, it goes on,
    /// and must call [`check_listed`](Self::check_listed) before it takes anything to be absent.
    #[must_use]
    pub fn checked_by_reader(self) -> Self {
        self.0.is_checked_by_reader.store(true, std::sync::atomic::Ordering::Relaxed);
        self
    }

    /// Whether its CRD was not installed at the last list.
    pub fn is_missing(&self) -> bool {
        self.0.lists.borrow().iter().any(|state| state.is_missing)
    }

    /// Fails if the kind has not been listed, or if its last list failed.
    pub fn check_listed(&self) -> Result<(), Problem> {
        self.check_lists(|state| state.has_listed && state.failure.is_none())
    }

    pub(super) fn check_lists(&self, is_good: fn(&ListState) -> bool) -> Result<(), Problem> {
        let states = self.0.lists.borrow();
        let Some(state) = states.iter().find(|state| !is_good(state)) else { return Ok(()) };
        let cause = state.failure.as_deref().unwrap_or("the list is under way");
        let message = format!("cannot list {}: {cause}", self.0.resource.plural);
        Err(Problem::blocked("KindUnavailable", message).because(Cause::KindUnavailable))
    }
}
