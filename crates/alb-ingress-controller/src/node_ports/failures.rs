//! The node ports that could not be opened, so that only their own routes go without.

use std::collections::BTreeMap;

use hawser_core::{Key, backoff::Backoff};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

/// A transient failure holds the class's update back this often. After that its route answers 503.
const MAX_TRANSIENT_FAILURES: u32 = 3;
/// One that was not tried again for this long is no longer wanted.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug)]
pub struct Denial {
    pub cause: String,
    pub retry_at: Timestamp,
}

struct Failure {
    count: u32,
    is_refusal: bool,
    latest: Denial,
}

pub struct Failures {
    backoff: Backoff,
    /// By the key of our Service.
    known: Mutex<BTreeMap<Key, Failure>>,
}

impl Failures {
    pub fn new(backoff: Backoff) -> Self {
        Self { backoff, known: Mutex::default() }
    }

    pub fn note(&self, key: &Key, cause: String, is_definite: bool, now: Timestamp) {
        let mut known = self.known.lock();
        known.retain(|_, failure| now.duration_since(failure.latest.retry_at) < KEPT_FOR);
        let (earlier, was_refusal) = known.get(key).map_or((0, false), |failure| (failure.count, failure.is_refusal));
        let retry_at = now.checked_add(self.backoff.delay(earlier)).unwrap_or(now);
        let count = earlier.saturating_add(1);
        let is_refusal = was_refusal || is_definite || count >= MAX_TRANSIENT_FAILURES;
        known.insert(key.clone(), Failure { count, is_refusal, latest: Denial { cause, retry_at } });
    }

    pub fn forget(&self, key: &Key) {
        self.known.lock().remove(key);
    }

    pub fn refusals(&self) -> BTreeMap<Key, Denial> {
        let known = self.known.lock();
        let refused = known.iter().filter(|(_, failure)| failure.is_refusal);
        refused.map(|(key, failure)| (key.clone(), failure.latest.clone())).collect()
    }
}
