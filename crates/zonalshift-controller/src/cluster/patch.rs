//! Sends a step to the API server.
//!
//! These lists are atomic, so a patch holds the whole of one and the version that it was made from.
//! Server-side apply would take the user's entries over as well.

use hawser_core::{Cache, Key, Object, Problem};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, api::ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Node, NodePool, fence, marks,
    objects::NodeClaim,
    step::{Action, Step},
};

/// How often in a row an object may change under a patch before that counts as a failure.
const ATTEMPTS: usize = 5;

#[derive(Clone)]
pub struct Caches {
    pub nodes: Cache<Node>,
    pub pools: Cache<NodePool>,
    pub claims: Cache<NodeClaim>,
}

impl Caches {
    pub async fn apply(&self, step: &Step) -> Result<(), Problem> {
        let key = Key::new(None, &step.name);
        for _ in 0..ATTEMPTS {
            let is_done = match &step.action {
                Action::Node { marks, .. } => {
                    send(&self.nodes, &key, |node| Some(marks::edit(node, marks.as_ref())?.patch)).await?
                }
                Action::Pool(change) => {
                    send(&self.pools, &key, |pool| fence::patch(pool, change, Timestamp::now())).await?
                }
                Action::Disown => self.disown(&key).await?,
            };
            if is_done {
                return Ok(());
            }
        }
        Err(Problem::retry("KubernetesError", "it kept changing while it was being patched"))
    }

    async fn disown(&self, key: &Key) -> Result<bool, Problem> {
        #[derive(Deserialize)]
        struct Live {
            metadata: ObjectMeta,
        }
        let Some(Live { metadata }) = self.pools.fetch(key).await? else { return Ok(true) };
        let entries = metadata.managed_fields.iter().flatten();
        let others: Vec<_> = entries.filter(|entry| entry.manager.as_deref() != Some(fence::MANAGER)).collect();
        // The API server takes an empty list to mean no change.
        let others = if others.is_empty() { json!([{}]) } else { json!(others) };
        self.pools.patch(&metadata, json!({ "metadata": { "managedFields": others } })).await
    }
}

/// False if the object changed first. One that is gone, or needs no patch any more, is done.
async fn send<K: Object>(cache: &Cache<K>, key: &Key, patch: impl Fn(&K) -> Option<Value>) -> Result<bool, Problem> {
    let Some(object) = cache.get(key) else { return Ok(true) };
    let Some(patch) = object.decoded().and_then(patch) else { return Ok(true) };
    cache.patch(object.meta(), patch).await
}
