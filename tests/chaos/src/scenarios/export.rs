//! A field of a share, copied into a config map.

use std::sync::Arc;

use harness::json::fields;
use serde_json::{Value, json};

use super::ram;
use crate::{
    journal::Side,
    oracle::{FOREIGN, Resource},
    scenario::{self, Clients, ExpectedState, MAIN, NAMESPACE, Phase, Sample, Scenario, ScenarioSpec, manifest},
};

pub const API: &str = "services.k8s.aws/v1alpha1";
const KIND: &str = "FieldExport";

pub const EXPORT: ScenarioSpec = ScenarioSpec {
    name: "ram/export",
    kind: Some(KIND),
    annotations: || scenario::controls(KIND),
    set_up: |clients| Ok(Arc::new(Export::new(clients)?)),
    ..ram::SHARE
};

struct Export {
    clients: Clients,
    target: String,
}

impl Export {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        let metadata = json!({ "name": "out", "namespace": NAMESPACE });
        let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { FOREIGN: "kept" } });
        clients.apply(&map)?;
        Ok(Self { clients, target: harness::manifests::path(&map) })
    }
}

fn export(name: &str, path: &str) -> Value {
    let resource = json!({ "group": "ram.services.k8s.aws", "kind": "ResourceShare", "name": "source" });
    let to = json!({ "kind": "configmap", "name": "out", "namespace": NAMESPACE, "key": name });
    manifest(API, KIND, name, &json!({ "from": { "resource": resource, "path": path }, "to": to }))
}

impl Scenario for Export {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let source = manifest(ram::API, "ResourceShare", "source", &json!({ "name": "ranges" }));
        let (path, value) = match phase {
            Phase::Delete => return ExpectedState { objects: vec![source], ..ExpectedState::default() },
            Phase::Create => (".spec.name", "ranges"),
            _ => (".status.owningAccountID", ram::OWNER),
        };
        ExpectedState::new([source, export(MAIN, path)], [format!("the key {MAIN}"), format!("{MAIN}={value}")])
    }

    /// A value outlives its export by design, so it counts only while that exists.
    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let map = self.clients.api.get(&self.target)?.unwrap_or_default();
        let is_exported = self.clients.api.get(&harness::manifests::path(&export(MAIN, "")))?.is_some();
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
