//! Keeps what two ordinary acts take from an object.
//!
//! - `kubectl replace` drops the finalizer, the id and the record. The next reconcile puts them back.
//! - A deletion that began before the finalizer was stored goes through in spite of it. The object's last state
//!   then stands in for it, until its resource has been deleted or retained.
//!
//! Whoever removes only the finalizer means to leave the resource, so that is neither of the two.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{Resource, ResourceExt};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::{
    kube::{Key, Object, Stored},
    resource::{
        controls::Annotations,
        finalizer,
        record::{ID, RECORD},
    },
};

/// The API server gives up on a request after a minute, so no deletion can overlook a finalizer that is older.
const LONGEST_REQUEST: Duration = Duration::from_secs(90);

pub(super) struct Lost<K> {
    finalizer: &'static str,
    /// By UID, the id and the record of objects that were replaced.
    replaced: Mutex<HashMap<String, Annotations>>,
    /// The UIDs of the objects that have just been given the finalizer, oldest first.
    recent: Mutex<VecDeque<(Instant, String)>>,
    deleted: Mutex<HashMap<Key, Arc<Stored<K>>>>,
}

impl<K: Object> Lost<K> {
    pub fn new(finalizer: &'static str) -> Self {
        Self { finalizer, replaced: Mutex::default(), recent: Mutex::default(), deleted: Mutex::default() }
    }

    pub fn note_change(&self, before: &Stored<K>, after: &Stored<K>) {
        let Some(uid) = after.uid().filter(|uid| before.meta().uid.as_ref() == Some(uid)) else { return };
        let [was_on, is_on_now] = [before, after].map(|object| finalizer::is_on(object, self.finalizer));
        if is_on_now && !was_on {
            self.recent().push_back((Instant::now(), uid.clone()));
        }
        if after.annotations().contains_key(RECORD) {
            self.replaced.lock().remove(&uid);
        } else if was_on && !is_on_now {
            let ours = [ID, RECORD]
                .into_iter()
                .filter_map(|key| Some((key.to_owned(), before.annotations().get(key)?.clone())));
            self.replaced.lock().insert(uid, ours.collect());
        }
    }

    /// The object's annotations, with those that a replace took.
    pub fn annotations(&self, object: &Stored<K>) -> Option<Annotations> {
        let mut annotations = self.replaced.lock().get(object.meta().uid.as_ref()?)?.clone();
        annotations.extend(object.annotations().clone());
        Some(annotations)
    }

    pub fn note_deletion(&self, last: &Stored<K>, cleans_up: bool) {
        let is_recent = || self.recent().iter().any(|(_, uid)| last.meta().uid.as_ref() == Some(uid));
        let was_ours = || {
            (finalizer::is_on(last, self.finalizer) && is_recent())
                || self.annotations(last).is_some_and(|all| all.contains_key(RECORD))
        };
        if cleans_up && last.meta().deletion_timestamp.is_none() && was_ours() {
            self.keep(last, &self.annotations(last).unwrap_or_default());
        }
        last.uid().map(|uid| self.replaced.lock().remove(&uid));
    }

    /// Has `last`, with these annotations added, reconciled as an object that is being deleted.
    pub fn keep(&self, last: &Stored<K>, annotations: &Annotations) -> Arc<Stored<K>> {
        let mut kept = last.clone();
        kept.annotations_mut().extend(annotations.clone());
        kept.meta_mut().finalizers = Some(vec![self.finalizer.to_owned()]);
        kept.meta_mut().deletion_timestamp.get_or_insert_with(|| Time(Timestamp::now()));
        let kept = Arc::new(kept);
        self.deleted.lock().insert(Key::of(last), Arc::clone(&kept));
        kept
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<(Instant, String)>> {
        let mut recent = self.recent.lock();
        while recent.pop_front_if(|(at, _)| at.elapsed() > LONGEST_REQUEST).is_some() {}
        recent
    }

    pub fn deleted(&self, key: &Key) -> Option<Arc<Stored<K>>> {
        self.deleted.lock().get(key).cloned()
    }

    pub fn forget(&self, key: &Key) {
        self.deleted.lock().remove(key);
    }
}
