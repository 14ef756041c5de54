//! Proof that a cache is not behind, for a write that rests on all of a kind and on no one object.

use std::collections::BTreeSet;

use kube::{
    Resource,
    api::{ListParams, ObjectMeta},
};

use super::{Cache, Object};
use crate::{Problem, kubernetes};

/// Which objects exist, and at which generation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revisions(BTreeSet<(Option<String>, Option<i64>)>);

fn revision(metadata: &ObjectMeta) -> (Option<String>, Option<i64>) {
    (metadata.uid.clone(), metadata.generation)
}

impl<K: Object> Cache<K> {
    pub fn revisions(&self) -> Revisions {
        Revisions(self.select(|_, object| Some(revision(object.meta()))).into_iter().collect())
    }

    /// Fails unless the API server has just these. It lists in one page, so it is for kinds with few objects.
    pub async fn confirm(&self, revisions: &Revisions) -> Result<(), Problem> {
        let mut live = Revisions::default();
        for selection in &self.0.selections {
            let (api, config) = (self.api(selection.namespace.as_deref()), selection.config());
            let (label_selector, field_selector) = (config.label_selector, config.field_selector);
            let params = ListParams { label_selector, field_selector, ..ListParams::default() };
            let listed = kubernetes::within(self.0.process.settings.call_timeout, api.list(&params)).await;
            let listed = listed.map_err(|error| error.into_problem("list what the write rests on"))?;
            live.0.extend(listed.iter().map(|object| revision(object.meta())));
        }
        let behind = || Problem::waiting("Stale", format!("the watch of {} is behind", K::plural(&())));
        if live == *revisions { Ok(()) } else { Err(behind()) }
    }
}
