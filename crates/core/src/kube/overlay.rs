//! Puts a manifest into a cache as if it had been applied, for `plan -f`.

use anyhow::{Context, bail};
use kube::api::{ApiResource, ListParams};
use serde_ignored::Path;
use serde_json::{Map, Value, json};

use super::{
    Cache, Key, Object, Stored,
    client::{CallError, FORBIDDEN, NOT_FOUND},
    merge_patch,
    stored::LAST_APPLIED,
};
use crate::parse::check_name;

impl<K: Object> Cache<K> {
    /// None for an object that the controller neither watches nor may read, and which so changes nothing for it.
    pub(crate) async fn overlay(&self, manifest: Value) -> anyhow::Result<Option<Key>> {
        let key = self.key_of(&manifest)?;
        let live = self.read_whole(&key).await;
        let is_watched = self.0.selections.iter().any(|selection| selection.covers(&key));
        if !is_watched && live.as_ref().is_err_and(|error| error.is(FORBIDDEN)) {
            eprintln!("skipped {} {key}: {} does not watch it", K::kind(&()), self.0.connection.name);
            return Ok(None);
        }
        let merged = async {
            let merged = as_if_applied(live?, manifest);
            match self.dry_run(&key, &merged).await {
                // A reader may not dry-run a write, and the namespace may be in the same file.
                Err(error) if error.is(FORBIDDEN) || error.is(NOT_FOUND) => decode_strictly(&merged),
                checked => Ok(checked?),
            }
        };
        let merged = merged.await.with_context(|| format!("{} {key}", K::kind(&())))?;
        // As a new object, so that those it affects are enqueued even if nothing in it changed.
        self.remove(&key);
        self.replace(merged);
        Ok(Some(key))
    }

    fn served(&self) -> ApiResource {
        ApiResource::erase::<Stored<K>>(&self.0.version.lock())
    }

    fn key_of(&self, manifest: &Value) -> anyhow::Result<Key> {
        let kind = K::kind(&());
        let field = |path| manifest.pointer(path).and_then(Value::as_str);
        let name = field("/metadata/name").with_context(|| format!("{kind}: metadata.name is missing; add one"))?;
        let namespace = field("/metadata/namespace").unwrap_or(self.0.connection.client.default_namespace());
        for (path, value) in [("name", name), ("namespace", namespace)] {
            check_name(value).map_err(|fault| anyhow::anyhow!("{kind}: metadata.{path}: {fault}"))?;
        }
        Ok(Key::new(Some(namespace).filter(|_| K::is_namespaced()), name))
    }

    /// The live object with the parts that a cache drops, or else a new one's bare metadata.
    async fn read_whole(&self, key: &Key) -> Result<Map<String, Value>, CallError> {
        let api = self.0.connection.dynamic(&self.served(), key.namespace.as_deref());
        // By a list, since a watched kind can be listed and may not be open to `get`.
        let named = ListParams::default().fields(&format!("metadata.name={}", key.name));
        let live = match self.0.connection.call(api.list(&named)).await {
            Err(error) if error.is(NOT_FOUND) => None,
            listed => listed?.items.pop(),
        };
        let new = || json!({ "metadata": { "namespace": key.namespace.as_deref(), "uid": uuid::Uuid::new_v4().to_string() } });
        Ok(into_fields(live.map_or_else(new, |live| json!(live))))
    }

    /// Has the API server validate and default the object, without storing it.
    async fn dry_run(&self, key: &Key, merged: &Map<String, Value>) -> Result<Stored<K>, CallError> {
        let url_path = self.api(key.namespace.as_deref()).resource_url().to_owned();
        let is_new = merged.get("metadata").is_none_or(|metadata| metadata.get("resourceVersion").is_none());
        let (method, path) = if is_new { ("POST", url_path) } else { ("PUT", format!("{url_path}/{}", key.name)) };
        let mut body = json!(merged);
        json_patch::merge(&mut body, &json!({ "apiVersion": self.served().api_version }));
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?dryRun=All&fieldValidation=Strict"))
            .header(http::header::CONTENT_TYPE, "application/json")
            .body(body.to_string().into_bytes())
            .map_err(kube::Error::HttpError)?;
        let connection = &self.0.connection;
        connection.call(connection.client.request(request)).await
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
    let mut live = Value::Object(live);
    json_patch::merge(&mut live, &patch.into());
    into_fields(live)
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
    let stored: Stored<K> = serde_json::from_value(json!(merged))?;
    if let Stored::Undecodable(object) = &stored {
        bail!("{}", object.fault);
    }
    let mut unknown = Vec::new();
    drop(serde_ignored::deserialize::<_, _, K>(merged, |path| unknown.push(field_path(&path))));
    // Of a built-in kind we keep only an excerpt, which can't tell a typo from a field of no interest.
    let is_built_in = K::group(&()).is_empty() || K::group(&()).ends_with(".k8s.io");
    match unknown.iter().find(|path| path.starts_with("spec.") && !is_built_in) {
        Some(path) => bail!("unknown field {}; check its spelling", crate::text::quote(path)),
        None => Ok(stored),
    }
}

/// As Kubernetes writes it: `spec.ports[0].name`.
fn field_path(path: &Path<'_>) -> String {
    match path {
        Path::Root => String::new(),
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", field_path(parent)),
        Path::Seq { parent, index } => format!("{}[{index}]", field_path(parent)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => field_path(parent),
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
