//! What a pass says on other objects, where many are served by one: their status, and Events.

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    Reconciler,
    memory::Memory,
    pass::{Ending, Pass},
};
use crate::{
    Notice, Object, Problem, digest,
    kubernetes::{self, CONFLICT, NOT_FOUND, UNPROCESSABLE},
    metrics::METRICS,
};

/// An object that the subject of a pass serves, as a class serves its Ingresses.
#[derive(Clone, Debug)]
pub struct Dependent {
    /// With the UID and version that were read, so that no write lands on a newer object.
    pub(super) reference: ObjectReference,
    resource: ApiResource,
    /// A merge patch of its status, if one is due.
    pub status: Option<Value>,
    pub notices: Vec<Notice>,
}

impl Dependent {
    pub fn new<K: Object>(object: &K) -> Self {
        let resource_version = object.meta().resource_version.clone();
        let reference = ObjectReference { resource_version, ..object.object_ref(&()) };
        Self { reference, resource: ApiResource::erase::<K>(&()), status: None, notices: Vec::new() }
    }

    /// The patch to send, unless Kubernetes has rejected it before.
    pub(super) fn status_due(&self, memory: &Memory) -> Option<&Value> {
        self.status.as_ref().filter(|_| !memory.attempt.rejected_statuses.contains(&self.status_digest()))
    }

    fn status_digest(&self) -> String {
        digest(&(&self.reference.uid, &self.status))
    }

    fn name(&self) -> String {
        let ObjectReference { namespace, name, .. } = &self.reference;
        let parts: Vec<&str> = [namespace, name].into_iter().flatten().map(String::as_str).collect();
        format!("{} {}", self.resource.kind, parts.join("/"))
    }
}

impl<R: Reconciler> Pass<'_, R> {
    /// Writes each status that is due, once. One that fails holds back no other.
    pub(super) async fn write_dependents(&mut self) -> Result<(), Problem> {
        let process = &self.runner.process;
        let params = &PatchParams::apply(process.name);
        let memory = &*self.memory;
        let due = self.report.dependents.iter_mut().filter(|dependent| dependent.status_due(memory).is_some());
        let writes = due.map(|dependent| async move {
            let (digest, status) = (dependent.status_digest(), dependent.status.take());
            let ObjectReference { namespace, name, uid, resource_version, .. } = &dependent.reference;
            let (client, namespace) = (process.client.clone(), namespace.as_deref().unwrap_or_default());
            let api = Api::<DynamicObject>::namespaced_with(client, namespace, &dependent.resource);
            let patch = json!({ "metadata": { "uid": uid, "resourceVersion": resource_version }, "status": status });
            let patch = Patch::Merge(patch);
            let call = api.patch_status(name.as_deref().unwrap_or_default(), params, &patch);
            let failure = kubernetes::within(process.settings.call_timeout, call).await.err();
            failure.map(|error| (dependent.name(), digest, error))
        });
        let writes = stream::iter(writes.collect::<Vec<_>>()).buffer_unordered(process.settings.concurrency.into());
        let failures: Vec<_> = writes.filter_map(std::future::ready).collect().await;

        let mut result = Ok(());
        for (name, digest, error) in failures {
            match error.code {
                Some(NOT_FOUND) => {}
                Some(CONFLICT) => {
                    self.ending = Ending::Stale;
                    result = Err(Problem::waiting("Stale", format!("{name} changed during the pass")));
                }
                Some(UNPROCESSABLE) => {
                    METRICS.rejected_writes.with([&self.runner.label]).inc();
                    self.memory.attempt.rejected_statuses.insert(digest);
                    let message = format!("cannot write the status of {name}: {error}");
                    self.report.notices.push(Notice::warning("WriteRejected", message));
                }
                _ => result = Err(error.into_problem("write the status of an object that it serves")),
            }
        }
        result
    }
}
