//! Gives each scope its own `--concurrency` reconciles, so that one account that hangs or throttles
//! holds up no other.

use std::collections::HashMap;

use futures::FutureExt;
use parking_lot::Mutex;

use super::{Priority, Queue};
use crate::kube::Key;

/// How many objects must wait for each worker before it counts as a backlog.
const BACKLOG: usize = 10;

pub(super) struct ScopeLimiter {
    per_scope: u16,
    /// Only those in use.
    scopes: Mutex<HashMap<String, ScopeQueue>>,
}

#[derive(Default)]
struct ScopeQueue {
    running: u16,
    waiting: Queue,
}

impl ScopeLimiter {
    pub fn new(per_scope: u16) -> Self {
        Self { per_scope, scopes: Mutex::default() }
    }

    /// False if the scope is at its limit. The key then waits for [`next_ready`](Self::next_ready).
    pub fn try_start(&self, scope: &str, key: &Key, priority: Priority) -> bool {
        let mut scopes = self.scopes.lock();
        let queue = scopes.entry(scope.to_owned()).or_default();
        let is_free = queue.running < self.per_scope;
        if is_free {
            queue.running += 1;
        } else {
            queue.waiting.push(key.clone(), priority);
        }
        is_free
    }

    pub fn finish(&self, scope: &str) {
        self.scopes.lock().entry(scope.to_owned()).and_modify(|queue| queue.running -= 1);
    }

    pub fn has_backlog(&self) -> bool {
        self.scopes.lock().values().any(|queue| queue.waiting.len() >= BACKLOG * usize::from(self.per_scope))
    }

    /// One waiting key of each scope that is below its limit. Such a key may no longer need a reconcile,
    /// so this is due after every key that a worker takes, and not only after a reconcile.
    pub fn next_ready(&self) -> Vec<Key> {
        let mut ready = Vec::new();
        self.scopes.lock().retain(|_, queue| {
            let next = (queue.running < self.per_scope).then(|| queue.waiting.take().now_or_never()).flatten();
            let is_in_use = queue.running > 0 || next.is_some();
            ready.extend(next.map(|(key, _)| key).inspect(|key| queue.waiting.finish(key.clone(), None)));
            is_in_use
        });
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_scope_keeps_its_own_queue_and_no_other_waits() {
        let (limiter, key) = (ScopeLimiter::new(1), |name| Key::new(None, name));
        assert!(limiter.try_start("slow", &key("first"), Priority::Routine));
        assert!(!limiter.try_start("slow", &key("retry"), Priority::Routine));
        assert!(!limiter.try_start("slow", &key("edit"), Priority::Urgent));
        assert!(limiter.try_start("quick", &key("other"), Priority::Routine));
        assert!(limiter.next_ready().is_empty());

        limiter.finish("slow");
        assert_eq!([(); 3].map(|()| limiter.next_ready()), [vec![key("edit")], vec![key("retry")], vec![]]);
        assert_eq!(limiter.scopes.lock().len(), 1);
    }
}
