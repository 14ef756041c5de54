//! Writes to the object that is being reconciled.
//!
//! Every patch carries the UID and version that the reconcile read, so none can land on a newer edit,
//! or on another object that has taken the name.

use std::sync::Arc;

use kube::{
    Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Map, Value, json};

use crate::{
    kube::{
        Key, Stored,
        client::{CONFLICT, CallError, NOT_FOUND, UNPROCESSABLE},
    },
    reconcile::{Amendment, Managed, ManagedRunner},
    resource::{controls::Annotations, finalizer, record},
};

const SPEC: &str = "spec";
const STATUS: &str = "status";

pub(super) enum WriteError {
    /// The object changed or went. The cache now knows, and the reconcile must start again.
    Stale,
    /// The API server will never take this write.
    Rejected(CallError),
    Failed(CallError),
}

pub(super) struct Writer<'a, M: Managed> {
    runner: &'a ManagedRunner<M>,
    /// As of our last write.
    pub object: Arc<Stored<M::Object>>,
    /// Whether the API server has vouched for `object` during this reconcile.
    is_confirmed: bool,
    /// The object is gone, and `object` is its last state. What is stored is then kept in memory.
    pub is_gone: bool,
}

/// Whether the object has our finalizer and these annotations.
pub(super) fn has_metadata<M: Managed>(object: &Stored<M::Object>, annotations: &Annotations) -> bool {
    finalizer::is_on(object, M::FINALIZER) && record::is_stored(annotations, object.annotations())
}

impl<'a, M: Managed> Writer<'a, M> {
    pub fn new(runner: &'a ManagedRunner<M>, object: Arc<Stored<M::Object>>) -> Self {
        let is_gone = runner.lost.deleted(&Key::of(&*object)).is_some_and(|last| Arc::ptr_eq(&last, &object));
        Self { runner, object, is_confirmed: is_gone, is_gone }
    }

    /// Stores the finalizer, the annotations and the amendment in one write, unless there is nothing new.
    pub async fn store(&mut self, annotations: &Annotations, amendment: Option<Amendment>) -> Result<(), WriteError> {
        if amendment.is_none() && has_metadata::<M>(&self.object, annotations) {
            return Ok(());
        }
        if self.is_gone {
            self.object = self.runner.lost.keep(&self.object, annotations);
            return Ok(());
        }
        let Amendment { annotations: mut all, spec, .. } = amendment.unwrap_or_default();
        all.extend(annotations.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
        let metadata = json!({ "finalizers": finalizer::added(&*self.object, M::FINALIZER), "annotations": all });
        self.patch(metadata, spec.map(|spec| (SPEC, spec))).await
    }

    /// The same, for what the cloud has already done: an edit in the meantime still ends the reconcile, but
    /// not before the annotations are stored.
    pub async fn store_despite_edits(&mut self, annotations: &Annotations) -> Result<(), WriteError> {
        let result = self.store(annotations, None).await;
        if matches!(result, Err(WriteError::Stale))
            && let Some(edited) = self.cached()
        {
            Self::new(self.runner, edited).store(annotations, None).await?;
        }
        result
    }

    /// The latest that is known of the object. None if it has gone, even if another has its name.
    pub fn cached(&self) -> Option<Arc<Stored<M::Object>>> {
        self.runner.objects.get(&Key::of(&*self.object)).filter(|latest| latest.uid() == self.object.uid())
    }

    pub async fn remove_finalizer(&mut self) -> Result<(), WriteError> {
        if self.is_gone {
            return Ok(());
        }
        self.patch(json!({ "finalizers": finalizer::removed(&*self.object, M::FINALIZER) }), None).await
    }

    pub async fn set_status(&mut self, patch: Map<String, Value>) -> Result<(), WriteError> {
        self.patch(json!({}), Some((STATUS, patch.into()))).await
    }

    /// Makes sure that the cloud is not about to be changed for an object that is out of date.
    pub async fn confirm(&mut self) -> Result<(), WriteError> {
        if !self.is_confirmed {
            let live = self.runner.objects.read_live(&Key::of(&*self.object)).await.map_err(WriteError::Failed)?;
            self.is_confirmed = live.is_some_and(|live| live.resource_version() == self.object.resource_version());
        }
        if self.is_confirmed { Ok(()) } else { Err(WriteError::Stale) }
    }

    async fn patch(&mut self, mut metadata: Value, part: Option<(&str, Value)>) -> Result<(), WriteError> {
        let (connection, objects) = (&self.runner.workers.engine.connection, &self.runner.objects);
        let key = Key::of(&*self.object);
        if let Value::Object(metadata) = &mut metadata {
            metadata.insert("uid".to_owned(), json!(self.object.meta().uid));
            metadata.insert("resourceVersion".to_owned(), json!(self.object.meta().resource_version));
        }
        let (api, params) = (objects.api(key.namespace.as_deref()), PatchParams::apply(connection.name));
        let is_status = part.as_ref().is_some_and(|(name, _)| *name == STATUS);
        let patch = Patch::Merge(part.into_iter().chain([("metadata", metadata)]).collect::<Value>());
        let call = async {
            if is_status {
                api.patch_status(&key.name, &params, &patch).await
            } else {
                api.patch(&key.name, &params, &patch).await
            }
        };
        match connection.call(call).await {
            Ok(written) => {
                (self.object, self.is_confirmed) = (objects.write_through(written), true);
                Ok(())
            }
            Err(error) if error.is(CONFLICT) || error.is(NOT_FOUND) || error.is(UNPROCESSABLE) => {
                // Each of these can mean that the object moved on. Only if it did not is the write at fault.
                self.is_confirmed = false;
                self.confirm().await?;
                Err(if error.is(UNPROCESSABLE) { WriteError::Rejected(error) } else { WriteError::Failed(error) })
            }
            Err(error) => Err(WriteError::Failed(error)),
        }
    }
}
