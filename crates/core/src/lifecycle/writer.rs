//! Writes to the object of a pass.
//!
//! Every patch carries the UID and version that the pass read, so none can land on a newer edit,
//! or on another object that has taken the name.

use std::sync::Arc;

use kube::{
    Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Map, Value, json};

use super::{Amendment, Reconciler, Runner};
use crate::{
    Key, Stored,
    controls::Annotations,
    identity,
    kubernetes::{self, CONFLICT, CallError, NOT_FOUND, UNPROCESSABLE},
};

const SPEC: &str = "spec";
const STATUS: &str = "status";

pub(super) enum WriteError {
    /// The object changed or went. The cache now knows, and the pass must start again.
    Stale,
    /// The API server will never take this write.
    Rejected(CallError),
    Failed(CallError),
}

pub(super) struct Writer<'a, R: Reconciler> {
    runner: &'a Runner<R>,
    /// As of our last write.
    pub object: Arc<Stored<R::Object>>,
    /// Whether the API server has vouched for `object` during this pass.
    is_confirmed: bool,
}

pub(super) fn has_finalizer<R: Reconciler>(object: &Stored<R::Object>) -> bool {
    object.finalizers().iter().any(|finalizer| finalizer == R::FINALIZER)
}

/// Whether the object has our finalizer and these annotations.
pub(super) fn is_claimed<R: Reconciler>(object: &Stored<R::Object>, annotations: &Annotations) -> bool {
    !R::IS_STORED || (has_finalizer::<R>(object) && identity::is_stored(annotations, object.annotations()))
}

impl<'a, R: Reconciler> Writer<'a, R> {
    pub fn new(runner: &'a Runner<R>, object: Arc<Stored<R::Object>>) -> Self {
        Self { runner, object, is_confirmed: !R::IS_STORED }
    }

    /// Stores the finalizer and the annotations in one write, unless they are there.
    pub async fn claim(&mut self, annotations: &Annotations) -> Result<(), WriteError> {
        if is_claimed::<R>(&self.object, annotations) {
            return Ok(());
        }
        self.amend(annotations.clone(), Amendment::default()).await
    }

    /// Stores the finalizer, the annotations and the amendment in one write.
    pub async fn amend(&mut self, mut annotations: Annotations, amendment: Amendment) -> Result<(), WriteError> {
        annotations.extend(amendment.annotations);
        let mut finalizers = self.object.finalizers().to_vec();
        if !has_finalizer::<R>(&self.object) {
            finalizers.push(R::FINALIZER.to_owned());
        }
        self.patch(
            json!({ "finalizers": finalizers, "annotations": annotations }),
            amendment.spec.map(|spec| (SPEC, spec)),
        )
        .await
    }

    /// Like [`claim`](Self::claim), for what the cloud has already done: an edit in the meantime
    /// still ends the pass, but not before the annotations are stored.
    pub async fn claim_despite_edits(&mut self, annotations: &Annotations) -> Result<(), WriteError> {
        let result = self.claim(annotations).await;
        if matches!(result, Err(WriteError::Stale))
            && let Some(edited) = self.cached()
        {
            Self::new(self.runner, edited).claim(annotations).await?;
        }
        result
    }

    /// The latest that is known of the object. None if it has gone, even if another has its name.
    pub fn cached(&self) -> Option<Arc<Stored<R::Object>>> {
        self.runner.objects.get(&Key::of(&*self.object)).filter(|latest| latest.uid() == self.object.uid())
    }

    pub async fn release(&mut self) -> Result<(), WriteError> {
        let others: Vec<&String> = self.object.finalizers().iter().filter(|name| *name != R::FINALIZER).collect();
        self.patch(json!({ "finalizers": others }), None).await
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
        let Runner { process, objects, .. } = self.runner;
        let key = Key::of(&*self.object);
        if let Value::Object(metadata) = &mut metadata {
            metadata.insert("uid".to_owned(), json!(self.object.meta().uid));
            metadata.insert("resourceVersion".to_owned(), json!(self.object.meta().resource_version));
        }
        let (api, params) = (objects.api(key.namespace.as_deref()), PatchParams::apply(process.name));
        let is_status = part.as_ref().is_some_and(|(name, _)| *name == STATUS);
        let patch = Patch::Merge(part.into_iter().chain([("metadata", metadata)]).collect::<Value>());
        let call = async {
            if is_status {
                api.patch_status(&key.name, &params, &patch).await
            } else {
                api.patch(&key.name, &params, &patch).await
            }
        };
        match kubernetes::within(process.settings.call_timeout, call).await {
            Ok(written) => {
                (self.object, self.is_confirmed) = (objects.absorb(written), true);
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
