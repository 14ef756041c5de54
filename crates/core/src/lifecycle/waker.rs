//! How a change to one object brings attention to others.

use std::sync::Arc;

use crate::{
    Cache, Key, Lister, Object, Stored, Sweeps,
    queue::{Lane, Queue},
};

/// Has objects' inputs read again. An object gets a pass only if its inputs changed.
#[derive(Clone)]
pub struct Waker {
    queue: Arc<Queue>,
    everyone: Arc<dyn Fn() -> Vec<Key> + Send + Sync>,
}

impl Waker {
    pub(super) fn new(queue: Arc<Queue>, everyone: impl Fn() -> Vec<Key> + Send + Sync + 'static) -> Self {
        Self { queue, everyone: Arc::new(everyone) }
    }

    /// Whenever an object in `related` changes, wakes the objects that it `affects`.
    pub fn follow<K: Object>(
        &self,
        related: &Cache<K>,
        affects: impl Fn(&Stored<K>) -> Vec<Key> + Send + Sync + 'static,
    ) {
        let waker = self.clone();
        related.on_change(move |changed, _| waker.wake(affects(changed)));
    }

    /// Wakes every object when one in `related` comes, goes, or changes so that it is not `alike`.
    pub fn follow_with_all<K: Object>(&self, related: &Cache<K>, alike: fn(&K, &K) -> bool) {
        let waker = self.clone();
        related.on_change(move |changed, before| {
            let pair = changed.decoded().zip(before.and_then(Stored::decoded));
            if !pair.is_some_and(|(changed, before)| alike(changed, before)) {
                waker.wake_all();
            }
        });
    }

    /// Wakes every object after each of these sweeps, failed ones too.
    pub fn follow_sweeps<L: Lister>(&self, sweeps: &Sweeps<L>) {
        let waker = self.clone();
        sweeps.on_sweep(move |_, _| waker.wake_all());
    }

    pub fn wake_all(&self) {
        self.wake((self.everyone)());
    }

    fn wake(&self, keys: Vec<Key>) {
        for key in keys {
            self.queue.push(key, Lane::Urgent);
        }
    }
}
