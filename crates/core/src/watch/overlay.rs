//! Puts a manifest into a cache as if it had been applied, for `plan -f`.

use anyhow::{Context, bail};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::{Map, Value, json};

use super::{Cache, Key, Object, Stored, stored::LAST_APPLIED};
use crate::{
    kubernetes::{self, CallError, FORBIDDEN, NOT_FOUND},
    merge_patch,
    settings::check_name,
};

impl<K: Object> Cache<K> {
    /// None for an object that the controller neither watches nor may read, and which so changes nothing for it.
    pub(crate) async fn overlay(&self, manifest: Value) -> anyhow::Result<Option<Key>> {
        let key = self.place(&manifest)?;
        let live = self.read_whole(&key).await;
        let is_watched = self.0.selections.iter().any(|selection| selection.covers(&key));
        if !is_watched && live.as_ref().is_err_and(|error| error.is(FORBIDDEN)) {
            eprintln!("skipped {} {key}: {} does not watch it", K::kind(&()), self.0.process.name);
            return Ok(None);
        }
        let merged = async {
            let merged = as_if_applied(live?, manifest);
            match self.rehearse(&key, &merged).await {
                // A reader may not rehearse a write, and the namespace may be in the same file.
                Err(error) if error.is(FORBIDDEN) || error.is(NOT_FOUND) => decode_strictly(&merged),
                rehearsed => Ok(rehearsed?),
            }
        };
        let merged = merged.await.with_context(|| format!("{} {key}", K::kind(&())))?;
        // As a new object, so that those it affects are woken even if nothing in it changed.
        self.remove(&key);
        self.replace(merged);
        Ok(Some(key))
    }

    fn place(&self, manifest: &Value) -> anyhow::Result<Key> {
        let kind = K::kind(&());
        let field = |path| manifest.pointer(path).and_then(Value::as_str);
        let name = field("/metadata/name").with_context(|| format!("{kind}: metadata.name is missing; add one"))?;
        let namespace = field("/metadata/namespace").unwrap_or(self.0.process.client.default_namespace());
        for (path, value) in [("name", name), ("namespace", namespace)] {
            check_name(value).map_err(|fault| anyhow::anyhow!("{kind}: metadata.{path}: {fault}"))?;
        }
        Ok(Key::new(Some(namespace).filter(|_| K::is_namespaced()), name))
    }

    /// The live object with the parts that a cache drops, or else a new one's bare metadata.
    async fn read_whole(&self, key: &Key) -> Result<Map<String, Value>, CallError> {
        let (client, resource) = (self.0.process.client.clone(), ApiResource::erase::<K>(&()));
        let api: Api<DynamicObject> = match key.namespace.as_deref() {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        // By a list, since a watched kind can be listed and may not be open to `get`.
        let named = ListParams::default().fields(&format!("metadata.name={}", key.name));
        let live = match kubernetes::within(self.0.process.settings.call_timeout, api.list(&named)).await {
            Err(error) if error.is(NOT_FOUND) => None,
            listed => listed?.items.pop(),
        };
        let new = || json!({ "metadata": { "namespace": key.namespace.as_deref(), "uid": uuid::Uuid::new_v4().to_string() } });
        Ok(into_fields(live.map_or_else(new, |live| json!(live))))
    }

    /// Has the API server validate and default the object, without storing it.
    async fn rehearse(&self, key: &Key, merged: &Map<String, Value>) -> Result<Stored<K>, CallError> {
        let url_path = self.api(key.namespace.as_deref()).resource_url().to_owned();
        let is_new = merged.get("metadata").is_none_or(|metadata| metadata.get("resourceVersion").is_none());
        let (method, path) = if is_new { ("POST", url_path) } else { ("PUT", format!("{url_path}/{}", key.name)) };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?dryRun=All&fieldValidation=Strict"))
            .header(http::header::CONTENT_TYPE, "application/json")
            .body(json!(merged).to_string().into_bytes())
            .map_err(kube::Error::HttpError)?;
        let process = &self.0.process;
        kubernetes::within(process.settings.call_timeout, process.client.request(request)).await
    }
}

fn into_fields(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// What `kubectl apply` would leave, taking the manifest to be the whole spec.
fn as_if_applied(mut live: Map<String, Value>, manifest: Value) -> Map<String, Value> {
    let last_applied =
        live.get("metadata").and_then(|metadata| metadata.get("annotations")?.get(LAST_APPLIED)?.as_str());
    let last_applied = last_applied.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let patch = merge_patch::between(&declared(last_applied), &declared(manifest));
    live.remove("spec");
    merge_patch::apply(&mut live, patch);
    live
}

/// A manifest without what only the API server sets, which an export from a cluster still has.
fn declared(manifest: Value) -> Map<String, Value> {
    let mut fields = into_fields(manifest);
    fields.remove("status");
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&key.as_str()));
        for key in ["labels", "annotations"] {
            let entries = into_fields(metadata.remove(key).unwrap_or_default());
            metadata.insert(key.to_owned(), Value::Object(entries));
        }
    }
    fields
}

fn decode_strictly<K: Object>(merged: &Map<String, Value>) -> anyhow::Result<Stored<K>> {
    let mut unknown = Vec::new();
    let stored: Stored<K> = serde_json::from_value(json!(merged))?;
    if let Stored::Undecodable(object) = &stored {
        bail!("{}", object.fault);
    }
    let known = json!(stored.decoded());
    // Of a built-in kind we keep only an excerpt, which can't tell a typo from a field of no interest.
    let is_built_in = K::group(&()).is_empty() || K::group(&()).ends_with(".k8s.io");
    if let (Some(given), Some(known), false) = (merged.get("spec"), known.get("spec"), is_built_in) {
        unknown_fields("spec", given, known, &mut unknown);
    }
    match unknown.first() {
        Some(path) => bail!("unknown field {}; check its spelling", crate::text::quote(path)),
        None => Ok(stored),
    }
}

/// The fields of `given` that decoding dropped, other than empty ones.
fn unknown_fields(path: &str, given: &Value, known: &Value, found: &mut Vec<String>) {
    for (key, value) in given.as_object().into_iter().flatten() {
        match known.get(key) {
            Some(known) => unknown_fields(&format!("{path}.{key}"), value, known, found),
            None if value.as_array().is_some_and(Vec::is_empty) || value.is_null() => {}
            None => found.push(format!("{path}.{key}")),
        }
    }
    let items = given.as_array().into_iter().flatten().zip(known.as_array().into_iter().flatten());
    for (index, (given, known)) in items.enumerate() {
        unknown_fields(&format!("{path}[{index}]"), given, known, found);
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{Service, ServicePort};

    use super::*;

    #[derive(Clone, Debug, kube::CustomResource, serde::Serialize, serde::Deserialize)]
    #[kube(group = "example.test", version = "v1", kind = "Custom", schema = "disabled")]
    struct CustomSpec {
        ports: Vec<ServicePort>,
    }

    #[test]
    fn applying_replaces_the_spec_and_drops_only_annotations_that_were_applied_before() {
        let last_applied = json!({ "metadata": { "annotations": { "dropped": "1" } } }).to_string();
        let annotations = json!({ LAST_APPLIED: last_applied, "dropped": "1", "recorded": "1" });
        let live =
            json!({ "metadata": { "uid": "u", "annotations": annotations }, "spec": { "a": 1 }, "status": { "s": 1 } });
        let manifest = json!({ "metadata": { "uid": "exported" }, "spec": { "b": 2 }, "status": { "s": 2 } });

        let merged = json!(as_if_applied(into_fields(live), manifest));

        assert_eq!(merged["metadata"]["annotations"], json!({ LAST_APPLIED: last_applied, "recorded": "1" }));
        assert_eq!((&merged["spec"], &merged["status"]), (&json!({ "b": 2 }), &json!({ "s": 1 })));
        assert_eq!(merged["metadata"]["uid"], "u");
    }

    #[test]
    fn a_misspelt_field_is_caught_without_the_api_server() {
        let manifest = json!({ "metadata": {}, "spec": { "ports": [{ "port": 80, "protocoll": "TCP" }] } });
        assert!(decode_strictly::<Service>(&into_fields(manifest.clone())).is_ok());
        let error = decode_strictly::<Custom>(&into_fields(manifest)).unwrap_err();
        assert_eq!(error.to_string(), r#"unknown field "spec.ports[0].protocoll"; check its spelling"#);
    }
}
