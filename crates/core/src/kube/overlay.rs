//! Shows a cache as it would be after a change, for `plan -f`.

use std::sync::LazyLock;

use anyhow::{anyhow, bail};
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::{SignedDuration, Timestamp},
};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::{Value, json};

use super::{
    Cache, Key, Object, Stored, apply,
    client::{CallError, FORBIDDEN, NOT_FOUND},
    merge_patch,
};
use crate::{blanks::without_blanks, text};

/// Tells `plan -f` about the manifests of one kind, where no reconciler's plan would mention them.
pub trait Reviewer: Send + Sync {
    /// Stands in for the API server's validation and defaults, where a dry run is not allowed.
    fn admit(&self, _object: &mut Value, _is_new: bool) -> Result<(), String> {
        Ok(())
    }

    /// It sees the caches as they will be after the change.
    fn review(&self, key: &Key) -> Option<Review>;
}

/// What will become of an object.
pub enum Review {
    /// It is part of the plan of the object with this key.
    ServedBy(Key),
    Note(String),
    Warning(String),
}

/// One object's change, which can be put into its cache and taken out again.
pub(crate) struct Overlay {
    pub show: Box<dyn Fn(bool) + Send + Sync>,
    /// The live object is like this already.
    pub is_unchanged: bool,
    /// Why the API server has not validated it, if it has not.
    pub unvalidated: Option<&'static str>,
    /// The UID that stands in for the one that a new object will get.
    pub made_up_uid: Option<String>,
}

/// An object as a file has it now, and as it had it before.
#[derive(Clone, Copy)]
pub(crate) struct Revision<'a> {
    pub manifest: &'a Value,
    pub base: Option<&'a Value>,
    pub reviewer: Option<&'a dyn Reviewer>,
}

impl<K: Object> Cache<K> {
    pub(super) async fn overlay(&self, key: &Key, revision: Revision<'_>) -> anyhow::Result<Overlay> {
        let live = self.read_whole(key).await?;
        let is_new = live.is_none();
        let metadata = json!({ "name": &*key.name, "namespace": key.namespace.as_deref(), "uid": uuid::Uuid::new_v4().to_string() });
        let live = live.unwrap_or_else(|| json!({ "metadata": metadata }));
        let mut merged = apply::as_if_applied(&live, revision.manifest, revision.base);
        json_patch::merge(
            &mut merged,
            &json!({ "apiVersion": self.served().api_version, "kind": self.0.resource.kind }),
        );

        let unvalidated = match self.dry_run(key, &live, &merged, is_new).await {
            Ok(mut reply) => {
                apply::drop_dry_run_ports(&merged, &mut reply);
                merged = reply;
                None
            }
            Err(error) if error.is(FORBIDDEN) => Some("a dry run takes the right to write"),
            Err(error) if error.is(NOT_FOUND) => Some("the namespace or the CRD does not exist yet"),
            Err(error) => return Err(error.into()),
        };
        if unvalidated.is_some() {
            revision
                .reviewer
                .map_or(Ok(()), |reviewer| reviewer.admit(&mut merged, is_new))
                .map_err(|fault| anyhow!(fault))?;
            self.check_locally(&merged)?;
        }
        let mut object: Stored<K> = serde_json::from_value(merged)?;
        if is_new {
            // Creation times are whole seconds. It must lose to a live object of this very second, and tie with the other new ones.
            static SOON: LazyLock<Timestamp> = LazyLock::new(|| Timestamp::now() + SignedDuration::from_secs(1));
            object.meta_mut().creation_timestamp = Some(Time(*SOON));
        }
        let as_json = |object: &Stored<K>| object.decoded().map(|object| without_blanks(json!(object)));
        let is_unchanged = self.get(key).is_some_and(|cached| as_json(&cached) == as_json(&object));
        if unvalidated.is_some() && !is_unchanged {
            object.meta_mut().generation = object.meta().generation.map(|generation| generation.saturating_add(1));
        }
        Ok(Overlay {
            is_unchanged,
            unvalidated,
            made_up_uid: object.uid().filter(|_| is_new),
            ..self.swap(key, Some(object))
        })
    }

    /// None if there is no such object.
    pub(super) fn overlay_deletion(&self, key: &Key) -> Option<Overlay> {
        let mut object = (*self.get(key)?).clone();
        object.meta_mut().deletion_timestamp.get_or_insert_with(|| Time(Timestamp::now()));
        let is_finalized = self.is_managed() && !object.finalizers().is_empty();
        Some(self.swap(key, is_finalized.then_some(object)))
    }

    fn swap(&self, key: &Key, after: Option<Stored<K>>) -> Overlay {
        let (cache, key, before) = (self.clone(), key.clone(), self.get(key));
        let show = move |is_shown| match if is_shown { after.as_ref() } else { before.as_deref() } {
            Some(object) => cache.replace(object.clone()),
            None => cache.remove(&key),
        };
        Overlay { show: Box::new(show), is_unchanged: false, unvalidated: None, made_up_uid: None }
    }

    /// Has the API server validate and default the object, without storing it.
    async fn dry_run(&self, key: &Key, live: &Value, merged: &Value, is_new: bool) -> Result<Value, CallError> {
        let url_path = self.api(key.namespace.as_deref()).resource_url().to_owned();
        let (method, path, type_, body) = match live.as_object().zip(merged.as_object()).filter(|_| !is_new) {
            None => ("POST", url_path, "application/json", merged.clone()),
            // Without a version, it cannot conflict with the controller's own writes.
            Some((live, merged)) => {
                let mut body = Value::Object(merge_patch::between(live, merged));
                json_patch::merge(
                    &mut body,
                    &json!({ "metadata": { "resourceVersion": null, "managedFields": null } }),
                );
                ("PATCH", format!("{url_path}/{}", key.name), "application/merge-patch+json", body)
            }
        };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?dryRun=All&fieldValidation=Strict"))
            .header(http::header::CONTENT_TYPE, type_)
            .body(body.to_string().into_bytes())
            .map_err(kube::Error::HttpError)?;
        let connection = &self.0.connection;
        connection.call(connection.client.request(request)).await
    }

    fn check_locally(&self, merged: &Value) -> anyhow::Result<()> {
        if let Stored::<K>::Undecodable(object) = serde_json::from_value(merged.clone())? {
            bail!("{}", object.fault);
        }
        // Of other kinds we keep only an excerpt, which can't tell a typo from a field of no interest.
        if self.is_managed() { check_fields::<K>(merged).map_err(|fault| anyhow!(fault)) } else { Ok(()) }
    }
}

/// Refuses a field in the spec that `T` does not have.
pub fn check_fields<T: DeserializeOwned>(object: &Value) -> Result<(), String> {
    let mut unknown = Vec::new();
    drop(serde_ignored::deserialize::<_, _, T>(object, |path| unknown.push(field_path(&path))));
    let in_spec = unknown.iter().find(|path| path.starts_with("spec."));
    in_spec.map_or(Ok(()), |path| Err(format!("unknown field {}; check its spelling", text::quote(path))))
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
