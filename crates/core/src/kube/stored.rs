//! Objects as a cache holds them.

use std::{any::TypeId, borrow::Cow, fmt, sync::Arc};

use kube::{
    Resource,
    api::{ApiResource, ObjectMeta},
    core::{ClusterResourceScope, DynamicResourceScope},
};
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A cache drops that annotation. Of one that is longer than this, it keeps the length.
const NOTABLE_BYTES: usize = 2048;

/// The length of a cached annotation's value, as the API server counts it.
pub(crate) fn annotation_size(key: &str, value: &str) -> usize {
    value.parse().ok().filter(|_| key == LAST_APPLIED).unwrap_or(value.len())
}

/// A kind that can be watched.
pub trait Object:
    Resource<DynamicType = (), Scope: 'static> + Clone + fmt::Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
    fn is_namespaced() -> bool {
        TypeId::of::<Self::Scope>() != TypeId::of::<ClusterResourceScope>()
    }
}

impl<K> Object for K where
    K: Resource<DynamicType = (), Scope: 'static>
        + Clone
        + fmt::Debug
        + Serialize
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

/// The place of an object within its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Option<Arc<str>>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(Arc::from), name: name.into() }
    }

    pub fn of(object: &impl Resource) -> Self {
        let meta = object.meta();
        Self::new(meta.namespace.as_deref(), meta.name.as_deref().unwrap_or_default())
    }
}

impl Serialize for Key {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// An object, or as much as can be read of one that does not fit its type.
///
/// Like kube's `DeserializeGuard`, this keeps one bad object from failing a whole list. It also
/// keeps the field at fault and the status, so that the object itself can be told.
#[derive(Clone, Debug)]
pub enum Stored<K> {
    Decoded(K),
    Undecodable(Box<Undecodable>),
}

#[derive(Clone, Debug)]
pub struct Undecodable {
    metadata: ObjectMeta,
    status: Option<Value>,
    pub(crate) fault: String,
}

impl<K: Object> Stored<K> {
    pub fn decoded(&self) -> Option<&K> {
        match self {
            Self::Decoded(object) => Some(object),
            Self::Undecodable(_) => None,
        }
    }

    pub(crate) fn status(&self) -> Map<String, Value> {
        let status = match self {
            Self::Decoded(object) => json!(object).get_mut("status").map(Value::take),
            Self::Undecodable(object) => object.status.clone(),
        };
        match status {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }
}

/// Those of `objects` that fit their type.
pub fn decoded<K: Object>(objects: &[Arc<Stored<K>>]) -> impl Iterator<Item = &K> {
    objects.iter().filter_map(|object| object.decoded())
}

impl<'de, K: Object> Deserialize<'de> for Stored<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        // These two are often larger than the rest of the object. A type may note who the managers are.
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            let managers = metadata.get_mut("managedFields").and_then(Value::as_array_mut).into_iter().flatten();
            managers.filter_map(Value::as_object_mut).for_each(|manager| drop(manager.remove("fieldsV1")));
            if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
                let length = annotations.remove(LAST_APPLIED).and_then(|copy| copy.as_str().map(str::len));
                let large = length.filter(|length| *length > NOTABLE_BYTES);
                annotations.extend(large.map(|length| (LAST_APPLIED.to_owned(), length.to_string().into())));
            }
        }
        // The upstream controllers' CRDs let an object have no spec, where kube's derive demands one.
        fields.entry("spec").or_insert_with(|| json!({}));

        let mut stored = match serde_path_to_error::deserialize(&fields) {
            Ok(object) => Self::Decoded(object),
            Err(fault) => {
                let metadata = fields.remove("metadata").unwrap_or_default();
                let metadata = ObjectMeta::deserialize(metadata).map_err(serde::de::Error::custom)?;
                let status = fields.remove("status");
                Self::Undecodable(Box::new(Undecodable { metadata, status, fault: fault.to_string() }))
            }
        };
        stored.meta_mut().managed_fields = None;
        Ok(stored)
    }
}

impl<K: Object> Resource for Stored<K> {
    /// The resource to ask for, where it may not be `K`'s own.
    type DynamicType = Option<ApiResource>;
    type Scope = DynamicResourceScope;

    fn kind(served: &Option<ApiResource>) -> Cow<'_, str> {
        served.as_ref().map_or_else(|| K::kind(&()), |served| Cow::from(&served.kind))
    }

    fn group(served: &Option<ApiResource>) -> Cow<'_, str> {
        served.as_ref().map_or_else(|| K::group(&()), |served| Cow::from(&served.group))
    }

    fn version(served: &Option<ApiResource>) -> Cow<'_, str> {
        served.as_ref().map_or_else(|| K::version(&()), |served| Cow::from(&served.version))
    }

    fn plural(served: &Option<ApiResource>) -> Cow<'_, str> {
        served.as_ref().map_or_else(|| K::plural(&()), |served| Cow::from(&served.plural))
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Decoded(object) => object.meta(),
            Self::Undecodable(object) => &object.metadata,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Decoded(object) => object.meta_mut(),
            Self::Undecodable(object) => &mut object.metadata,
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Service;

    use super::*;

    #[test]
    fn a_bad_object_keeps_its_name_and_tells_the_field() {
        let object = json!({ "metadata": { "name": "a" }, "spec": { "ports": [{ "port": "http" }] } });
        let stored: Stored<Service> = serde_json::from_value(object).unwrap();
        assert_eq!(Key::of(&stored).to_string(), "a");
        let Stored::Undecodable(object) = stored else { panic!("it was decoded") };
        assert!(object.fault.starts_with("spec.ports[0].port: invalid type"), "{}", object.fault);
    }

    #[test]
    fn bulky_metadata_is_not_kept() {
        let metadata = json!({ "managedFields": [{}], "annotations": { LAST_APPLIED: "{}", "kept": "yes" } });
        let stored: Stored<Service> = serde_json::from_value(json!({ "metadata": metadata })).unwrap();
        assert_eq!(json!(stored.meta()), json!({ "annotations": { "kept": "yes" } }));
    }
}
