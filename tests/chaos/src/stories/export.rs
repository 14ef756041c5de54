//! A field of a share, copied into a config map.

use std::sync::Arc;

use harness::json::fields;
use serde_json::{Value, json};

use super::ram;
use crate::{
    journal::Side,
    oracle::{FOREIGN, Resource},
    story::{self, Act, MAIN, NAMESPACE, Plot, Sample, Scene, Story, Venue, manifest},
};

pub const API: &str = "services.k8s.aws/v1alpha1";
const KIND: &str = "FieldExport";

pub const EXPORT: Plot = Plot {
    name: "ram/export",
    kind: Some(KIND),
    annotations: || story::controls(KIND),
    stage: |venue| Ok(Arc::new(Export::new(venue)?)),
    ..ram::SHARE
};

struct Export {
    venue: Venue,
    target: String,
}

impl Export {
    fn new(venue: Venue) -> anyhow::Result<Self> {
        let metadata = json!({ "name": "out", "namespace": NAMESPACE });
        let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { FOREIGN: "kept" } });
        venue.apply(&map)?;
        Ok(Self { venue, target: harness::manifests::path(&map) })
    }
}

fn export(name: &str, path: &str) -> Value {
    let resource = json!({ "group": "ram.services.k8s.aws", "kind": "ResourceShare", "name": "source" });
    let to = json!({ "kind": "configmap", "name": "out", "namespace": NAMESPACE, "key": name });
    manifest(API, KIND, name, &json!({ "from": { "resource": resource, "path": path }, "to": to }))
}

impl Story for Export {
    fn scene(&self, act: Act) -> Scene {
        let source = manifest(ram::API, "ResourceShare", "source", &json!({ "name": "ranges" }));
        let (path, value) = match act {
            Act::Delete => return Scene { objects: vec![source], ..Scene::default() },
            Act::Create => (".spec.name", "ranges"),
            _ => (".status.owningAccountID", ram::OWNER),
        };
        Scene::new([source, export(MAIN, path)], [format!("the key {MAIN}"), format!("{MAIN}={value}")])
    }

    /// A value outlives its export by design, so it counts only while that exists.
    fn survey(&self) -> anyhow::Result<Vec<Resource>> {
        let map = self.venue.api.get(&self.target)?.unwrap_or_default();
        let is_exported = self.venue.api.get(&harness::manifests::path(&export(MAIN, "")))?.is_some();
        let entries = fields(&map, "/data").filter(|(key, _)| *key == FOREIGN || *key == MAIN && is_exported);
        let resource = |(key, value): (&String, &Value)| Resource {
            name: format!("{key} entry"),
            serves: [format!("the key {key}"), format!("{key}={}", value.as_str().unwrap_or_default())].into(),
            ..Resource::default()
        };
        Ok(entries.map(resource).collect())
    }

    fn side(&self) -> Side {
        Side::Cluster
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        Ok(vec![vec![export(name, ".spec.name")]])
    }
}
