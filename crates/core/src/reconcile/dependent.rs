//! The other objects that a reconcile serves, as a class serves its Ingresses. They get a status, and Events.

use std::fmt;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::{ApiResource, Patch, PatchParams};
use serde_json::{Value, json};

use super::Attempt;
use crate::{
    digest::digest,
    kube::{
        Connection, Event, Object,
        client::{CONFLICT, CallError},
    },
    text,
};

/// How often our entries are merged again into a list that another writer changed first.
const MERGE_RETRIES: usize = 3;

/// It may be namespaced or cluster-scoped.
#[derive(Clone, Debug)]
pub struct Dependent {
    /// With the UID and version that were read, so that no write lands on a newer object.
    pub(super) reference: ObjectReference,
    resource: ApiResource,
    /// A merge patch of its status, if one is due.
    pub status: Option<Value>,
    pub events: Vec<Event>,
    entries: Option<Box<Entries>>,
}

/// Our part of a status list that has other writers.
#[derive(Clone, Debug)]
struct Entries {
    list: &'static str,
    owners: Vec<Value>,
    wanted: Vec<Value>,
    generation: Option<i64>,
}

impl Dependent {
    pub fn new<K: Object>(object: &K) -> Self {
        let resource_version = object.meta().resource_version.clone();
        let reference = ObjectReference { resource_version, ..object.object_ref(&()) };
        Self { reference, resource: ApiResource::erase::<K>(&()), status: None, events: Vec::new(), entries: None }
    }

    /// For a list in status that others write too, such as a route's `parents`. The entries that have all the
    /// fields of one of `owners` are replaced by `wanted`, and the rest are kept.
    pub fn with_entries<K: Object>(object: &K, list: &'static str, owners: Vec<Value>, wanted: Vec<Value>) -> Self {
        let entries = Box::new(Entries { list, owners, wanted, generation: object.meta().generation });
        Self { status: entries.patch(&json!(object)), entries: Some(entries), ..Self::new(object) }
    }

    pub fn with_events(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }

    /// Whether it has a status to write that Kubernetes has not rejected before.
    pub(super) fn is_due(&self, attempt: &Attempt) -> bool {
        self.status.is_some() && !attempt.rejected_statuses.contains(&self.status_digest())
    }

    pub(super) fn status_digest(&self) -> String {
        digest(&(&self.reference.uid, &self.status))
    }

    pub(super) async fn write_status(&mut self, connection: &Connection) -> Result<(), CallError> {
        let ObjectReference { namespace, name, uid, resource_version: version, .. } = &mut self.reference;
        let (api, name) =
            (connection.dynamic(&self.resource, namespace.as_deref()), name.as_deref().unwrap_or_default());
        let (params, mut retries) = (PatchParams::apply(connection.name), 0..MERGE_RETRIES);
        while let Some(status) = self.status.take() {
            let patch = json!({ "metadata": { "uid": uid, "resourceVersion": version }, "status": status });
            let Err(error) = connection.call(api.patch_status(name, &params, &Patch::Merge(patch))).await else {
                break;
            };
            let Some(entries) = self.entries.as_ref().filter(|_| error.is(CONFLICT) && retries.next().is_some()) else {
                return Err(error);
            };
            let live = connection.call(api.get(name)).await?;
            if (&live.metadata.uid, live.metadata.generation) != (uid, entries.generation) {
                return Err(error);
            }
            (self.status, *version) = (entries.patch(&live.data), live.metadata.resource_version);
        }
        Ok(())
    }
}

impl Entries {
    /// None if the object has these entries already.
    fn patch(&self, object: &Value) -> Option<Value> {
        let stored = object.get("status").and_then(|status| status.get(self.list)?.as_array());
        let is_ours = |entry: &&Value| {
            let mut owners = self.owners.iter().filter_map(Value::as_object);
            owners.any(|owner| owner.iter().all(|(key, value)| entry.get(key) == Some(value)))
        };
        let (ours, others): (Vec<_>, Vec<_>) = stored.into_iter().flatten().partition(is_ours);
        ours.into_iter()
            .ne(&self.wanted)
            .then(|| json!({ self.list: others.into_iter().chain(&self.wanted).collect::<Vec<_>>() }))
    }
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ObjectReference { namespace, name, .. } = &self.reference;
        write!(f, "{} {}", self.resource.kind, text::join([namespace, name].into_iter().flatten(), "/"))
    }
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::kube::fake::FakeApi;

    #[derive(Clone, Debug, kube::CustomResource, Serialize, Deserialize)]
    #[kube(group = "example.test", version = "v1", kind = "Route", status = "Value", schema = "disabled")]
    struct RouteSpec {}

    fn route(api: &FakeApi, patch: &Value) -> Route {
        serde_json::from_value(api.0.lock().merge("shop", patch)).unwrap()
    }

    fn entry(route: &Route, gateway: &str, state: &str) -> Dependent {
        Dependent::with_entries(
            route,
            "parents",
            vec![json!({ "gateway": gateway })],
            vec![json!({ "gateway": gateway, "state": state })],
        )
    }

    #[tokio::test]
    async fn two_writers_share_a_list_in_the_status_of_a_cluster_scoped_object() {
        let api = FakeApi::default();
        let read = route(
            &api,
            &json!({ "spec": {}, "status": { "parents": [{ "gateway": "a", "state": "old" }, { "other": 1 }] } }),
        );
        for gateway in ["a", "b"] {
            entry(&read, gateway, "new").write_status(&api.connect()).await.unwrap();
        }
        let written = route(&api, &json!({}));
        let parents = json!([{ "other": 1 }, { "gateway": "a", "state": "new" }, { "gateway": "b", "state": "new" }]);
        assert_eq!(written.status, Some(json!({ "parents": parents })));
        assert_eq!(api.0.lock().patches, ["/apis/example.test/v1/routes/shop/status"; 2]);
        assert_eq!(entry(&written, "a", "new").status, None);
    }

    #[tokio::test]
    async fn entries_that_were_planned_for_an_older_spec_are_not_written() {
        let api = FakeApi::default();
        let read = route(&api, &json!({ "spec": {} }));
        route(&api, &json!({ "spec": {} }));
        assert!(entry(&read, "a", "new").write_status(&api.connect()).await.unwrap_err().is(CONFLICT));
    }
}
