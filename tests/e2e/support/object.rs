//! A handle on one Kubernetes object.

use std::sync::Arc;

use harness::Cluster;
use serde_json::{Value, json};

use super::{until, until_some};

#[derive(Clone)]
pub struct Object {
    cluster: Arc<Cluster>,
    collection: String,
    pub name: String,
    created: Value,
}

impl Object {
    #[track_caller]
    pub fn create(cluster: &Arc<Cluster>, collection: &str, manifest: &Value) -> Self {
        let created = cluster.api.create(collection, manifest).unwrap();
        let name = text(&created["metadata"]["name"]);
        Self { cluster: Arc::clone(cluster), collection: collection.to_owned(), name, created }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    pub fn uid(&self) -> String {
        text(&self.created["metadata"]["uid"])
    }

    pub fn find(&self) -> Option<Value> {
        self.cluster.api.get(&self.path()).unwrap()
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        self.find().expect("the object is gone")
    }

    #[track_caller]
    pub fn patch(&self, patch: &Value) {
        self.cluster.api.patch(&self.path(), patch).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, spec: &Value) {
        self.patch(&json!({ "spec": spec }));
    }

    /// A null removes the annotation.
    pub fn annotate(&self, key: &str, value: impl Into<Value>) {
        self.patch(&json!({ "metadata": { "annotations": { key: value.into() } } }));
    }

    pub fn delete(&self) {
        self.cluster.api.delete(&self.path()).unwrap();
    }

    /// Returns once the object is gone.
    #[track_caller]
    pub fn remove(&self) {
        self.delete();
        self.until_gone();
    }

    #[track_caller]
    pub fn until_gone(&self) {
        until(&format!("{} to go", self.name), || self.find().is_none());
    }

    /// Loses the object as a lost cluster would, and returns what a backup holds of it.
    pub fn lose(&self) -> Value {
        let mut backup = self.get();
        self.patch(&json!({ "metadata": { "finalizers": null } }));
        self.remove();
        backup.as_object_mut().unwrap().remove("status");
        let metadata = backup["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| ["name", "labels", "annotations", "finalizers"].contains(&key.as_str()));
        backup
    }

    /// Replaces it with this spec and these annotations, as `kubectl replace` does with a manifest from Git.
    pub fn replace(&self, annotations: &Value, spec: &Value) {
        let mut manifest = self.created.clone();
        (manifest["metadata"], manifest["spec"]) =
            (json!({ "name": self.name, "annotations": annotations }), spec.clone());
        self.cluster.api.replace(&self.path(), &manifest).unwrap();
    }

    /// Creates an object of the same kind, in the same namespace.
    pub fn sibling(&self, manifest: &Value) -> Self {
        Self::create(&self.cluster, &self.collection, manifest)
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until_some(&format!("{}: {what}", self.name), || self.find().filter(&holds))
    }

    /// Waits for a condition with this reason that speaks of the present generation, and returns the object.
    #[track_caller]
    pub fn reaches(&self, reason: &str) -> Value {
        self.until(reason, |object| {
            let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
            let is_current = |condition: &Value| {
                condition.get("observedGeneration").is_none_or(|seen| *seen == object["metadata"]["generation"])
            };
            conditions.any(|condition| condition["reason"] == reason && is_current(condition))
        })
    }

    /// The same, but returns what `Ready` says.
    #[track_caller]
    pub fn says(&self, reason: &str) -> String {
        text(&condition(&self.reaches(reason), "Ready")["message"])
    }

    /// The Events about this object, each as `Type Reason: note`.
    pub fn events(&self) -> Vec<String> {
        let namespace = self.created["metadata"]["namespace"].as_str().unwrap_or("default");
        let path =
            format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events?fieldSelector=regarding.uid={}", self.uid());
        let events = self.cluster.api.get(&path).unwrap().unwrap();
        let line =
            |event: &Value| format!("{} {}: {}", text(&event["type"]), text(&event["reason"]), text(&event["note"]));
        events["items"].as_array().unwrap().iter().map(line).collect()
    }

    /// Waits for an Event that has `part` in its line.
    #[track_caller]
    pub fn event(&self, part: &str) -> String {
        let what = format!("an Event with {part:?} on {}", self.name);
        until_some(&what, || self.events().into_iter().find(|event| event.contains(part)))
    }
}

/// Null if the object has no such condition.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}
