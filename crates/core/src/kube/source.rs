//! A cache of any kind, as the commands and the engine see it.

use std::{collections::BTreeMap, sync::atomic::Ordering};

use futures::future::{BoxFuture, join_all};
use kube::{api::ApiResource, core::SelectorExt};

use super::{Cache, Key, Object, Overlay, Revision, Selection, listing::ListState, selector, watch::ListWatch};
use crate::problem::Problem;

pub(crate) trait Source: Send + Sync {
    fn resource(&self) -> ApiResource;
    fn is_namespaced(&self) -> bool;
    fn keys(&self) -> Vec<Key>;
    /// Whether a watch would bring an object with this key and these labels.
    fn covers(&self, key: &Key, labels: &BTreeMap<String, String>) -> bool;
    /// Whether its objects are reconciled, and not only read.
    fn is_managed(&self) -> bool;
    /// Whether its CRD was not installed at the last list.
    fn is_missing(&self) -> bool;
    /// Fails while the reconcilers that watch the kind must wait for it.
    fn check(&self) -> Result<(), Problem>;
    /// Whether a list has ended, in success or failure.
    fn was_tried(&self) -> bool;
    fn until_tried(&self) -> BoxFuture<'_, ()>;
    /// Watches for good. It calls `on_change` when lists begin or cease to work.
    fn run<'a>(&'a self, on_change: &'a (dyn Fn() + Sync)) -> BoxFuture<'a, ()>;
    /// Has the cache count as unlisted until its next list.
    fn distrust(&self);
    /// Lists once.
    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>>;
    fn overlay<'a>(&'a self, key: &'a Key, revision: Revision<'a>) -> BoxFuture<'a, anyhow::Result<Overlay>>;
    fn overlay_deletion(&self, key: &Key) -> Option<Overlay>;
}

impl<K: Object> Source for Cache<K> {
    fn resource(&self) -> ApiResource {
        self.0.resource.clone()
    }

    fn is_namespaced(&self) -> bool {
        K::is_namespaced()
    }

    fn keys(&self) -> Vec<Key> {
        self.select(|key, _| Some(key.clone()))
    }

    fn covers(&self, key: &Key, labels: &BTreeMap<String, String>) -> bool {
        let has_labels = |selection: &Selection| {
            selection.labels.as_ref().is_none_or(|selector| selector::parse(selector).matches(labels))
        };
        self.0.selections.iter().any(|selection| selection.covers(key) && has_labels(selection))
    }

    fn is_managed(&self) -> bool {
        Self::is_managed(self)
    }

    fn is_missing(&self) -> bool {
        Self::is_missing(self)
    }

    fn check(&self) -> Result<(), Problem> {
        if self.0.is_checked_by_reader.load(Ordering::Relaxed) {
            Ok(())
        } else {
            self.check_lists(|state| state.has_listed)
        }
    }

    fn was_tried(&self) -> bool {
        self.0.lists.borrow().iter().all(ListState::was_tried)
    }

    fn until_tried(&self) -> BoxFuture<'_, ()> {
        // The sender is ours, so the channel can't close.
        Box::pin(async {
            drop(self.0.lists.subscribe().wait_for(|states| states.iter().all(ListState::was_tried)).await);
        })
    }

    fn run<'a>(&'a self, on_change: &'a (dyn Fn() + Sync)) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let mut lists = self.0.lists.subscribe();
            while !self.0.selections.is_empty() {
                let mut watches = Vec::new();
                for (index, selection) in self.0.selections.iter().enumerate() {
                    watches.push(ListWatch::new(self, index, selection).run(move || self.events(selection)));
                }
                let report = async {
                    while lists.changed().await.is_ok() {
                        on_change();
                    }
                };
                tokio::select! {
                    biased;
                    () = self.0.connection.relist.notified() => {}
                    () = report => {}
                    _ = join_all(watches) => {}
                }
            }
        })
    }

    fn distrust(&self) {
        self.0.lists.send_modify(|states| states.fill(ListState::default()));
    }

    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(async move {
            for (index, selection) in self.0.selections.iter().enumerate() {
                ListWatch::new(self, index, selection).list_once().await;
            }
            Ok(self.check_listed()?)
        })
    }

    fn overlay<'a>(&'a self, key: &'a Key, revision: Revision<'a>) -> BoxFuture<'a, anyhow::Result<Overlay>> {
        Box::pin(Self::overlay(self, key, revision))
    }

    fn overlay_deletion(&self, key: &Key) -> Option<Overlay> {
        Self::overlay_deletion(self, key)
    }
}
