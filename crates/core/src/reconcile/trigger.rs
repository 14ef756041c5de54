//! How a change to one object enqueues others.

use std::sync::{Arc, Weak};

use itertools::Itertools;

use super::{Job, Lister, Priority, Resyncs};
use crate::kube::{Cache, Key, Object, Stored};

/// Enqueues a reconciler's objects. That is cheap: an object is reconciled only if its inputs have changed.
///
/// The reconciler waits until each kind that it watches has been listed, unless that is [`Cache::checked_by_reader`].
#[derive(Clone)]
pub struct Trigger(pub(crate) Weak<dyn Job>);

impl Trigger {
    /// Whenever an object in `related` changes, enqueues the objects that it `affects`, or did before.
    pub fn watch<K: Object>(
        &self,
        related: &Cache<K>,
        affects: impl Fn(&Stored<K>) -> Vec<Key> + Send + Sync + 'static,
    ) {
        let trigger = self.depend_on(related);
        related.on_change(move |changed, before| {
            trigger.enqueue(|_| [changed].into_iter().chain(before).flat_map(&affects).dedup().collect());
        });
    }

    /// Enqueues every object when one in `related` comes, goes, or changes so that it is not `alike`.
    pub fn watch_all<K: Object>(&self, related: &Cache<K>, alike: fn(&K, &K) -> bool) {
        self.depend_on(related).watch_all_optional(related, alike);
    }

    /// The same, but this reconciler goes on while the kind cannot be listed, and must [`Cache::check_listed`].
    pub fn watch_all_optional<K: Object>(&self, related: &Cache<K>, alike: fn(&K, &K) -> bool) {
        let trigger = self.clone();
        related.on_change(move |changed, before| {
            let pair = changed.decoded().zip(before.and_then(Stored::decoded));
            if !pair.is_some_and(|(changed, before)| alike(changed, before)) {
                trigger.enqueue_all();
            }
        });
    }

    /// Enqueues every object after each of these resyncs, failed ones too.
    pub fn watch_resyncs<L: Lister>(&self, resyncs: &Resyncs<L>) {
        let trigger = self.clone();
        resyncs.on_resync(move |_, _| trigger.enqueue_all());
    }

    pub fn enqueue_all(&self) {
        self.enqueue(|job| job.keys());
    }

    fn depend_on<K: Object>(&self, related: &Cache<K>) -> Self {
        self.0.upgrade().inspect(|job| job.workers().sources.lock().push(Box::new(related.clone())));
        self.clone()
    }

    fn enqueue(&self, keys: impl FnOnce(&Arc<dyn Job>) -> Vec<Key>) {
        if let Some(job) = self.0.upgrade() {
            for key in keys(&job) {
                job.workers().queue.push(key, Priority::Urgent);
            }
        }
    }
}
