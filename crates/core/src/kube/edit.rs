//! Writes to objects other than the one that is being reconciled. After each, the cache knows the object as it is.

use kube::{
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Cache, Key, Object, Stored,
    client::{CONFLICT, CallError, NOT_FOUND, within},
};
use crate::problem::Problem;

/// One write, as data. A patch or a deletion lands only on the version that was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Edit {
    /// Of an object that the cache's watch selects.
    Create(Value),
    Patch {
        version: Option<String>,
        merge_patch: Value,
    },
    Delete {
        version: Option<String>,
    },
}

impl<K: Object> Cache<K> {
    /// False if the object has come, changed or gone since it was read.
    pub async fn edit(&self, key: &Key, edit: &Edit) -> Result<bool, CallError> {
        let (api, deadline) = (self.api(key.namespace.as_deref()), self.0.connection.call_timeout);
        let written = match within(deadline, self.send(key, edit)).await {
            Err(error) if error.is(CONFLICT) || (error.is(NOT_FOUND) && !matches!(edit, Edit::Create(_))) => None,
            written => Some(written?),
        };
        let has_landed = written.is_some();
        // With no watch there is nothing to keep current, and the caller may lack the right to read.
        if self.0.selections.is_empty() {
            return Ok(has_landed);
        }
        let live = match (written.flatten(), edit) {
            (Some(patched), Edit::Patch { .. }) => Some(patched),
            (created, _) => {
                // Taken in before the read, so that a deletion is seen either by that or by the watch.
                if let Some(created) = created {
                    self.update(created);
                }
                within(deadline, api.get_opt(&key.name)).await?
            }
        };
        match live {
            Some(live) if self.get(key).is_some() || matches!(edit, Edit::Create(_)) => self.update(live),
            _ => self.remove(key),
        }
        Ok(has_landed)
    }

    /// An [`Edit::Patch`] of the version in `read`.
    pub async fn patch(&self, read: &ObjectMeta, merge_patch: Value) -> Result<bool, Problem> {
        let key = Key::new(read.namespace.as_deref(), read.name.as_deref().unwrap_or_default());
        let edit = Edit::Patch { version: read.resource_version.clone(), merge_patch };
        self.edit(&key, &edit).await.map_err(|error| error.into_problem("patch it"))
    }

    async fn send(&self, key: &Key, edit: &Edit) -> kube::Result<Option<Stored<K>>> {
        let (api, connection) = (self.api(key.namespace.as_deref()), &self.0.connection);
        match edit {
            Edit::Create(manifest) => {
                let params = PostParams { field_manager: Some(connection.name.to_owned()), dry_run: false };
                let request = Request::new(api.resource_url()).create(&params, manifest.to_string().into_bytes());
                connection.client.request(request.map_err(kube::Error::BuildRequest)?).await.map(Some)
            }
            Edit::Patch { version, merge_patch } => {
                let mut patch = merge_patch.clone();
                if let Some(fields) = patch.as_object_mut()
                    && let Value::Object(metadata) = fields.entry("metadata").or_insert(json!({}))
                {
                    metadata.insert("resourceVersion".to_owned(), json!(version));
                }
                api.patch(&key.name, &PatchParams::apply(connection.name), &Patch::Merge(patch)).await.map(Some)
            }
            Edit::Delete { version } => {
                let preconditions = Preconditions { resource_version: version.clone(), uid: None };
                api.delete(&key.name, &DeleteParams::default().preconditions(preconditions)).await.map(|_| None)
            }
        }
    }
}
