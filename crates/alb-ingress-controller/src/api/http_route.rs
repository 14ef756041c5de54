//! An `HTTPRoute`. Of what STACKIT cannot do, only the fact that it is asked for is kept.

use hawser_core::{GATEWAY_GROUP, impl_resource};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{GATEWAY_CONTROLLER, Parent, ParentRef, Reference};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Whole")]
pub struct HTTPRoute {
    pub metadata: ObjectMeta,
    pub spec: RouteSpec,
    pub status: Compact,
    /// The parents that this controller has written an entry for.
    #[serde(skip)]
    pub reported: Vec<ParentRef>,
}

impl_resource!(HTTPRoute: NamespaceResourceScope, GATEWAY_GROUP, "v1", "httproutes");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    metadata: ObjectMeta,
    spec: RouteSpec,
    status: Value,
}

/// JSON as text, which takes a tenth of the memory. Other controllers' entries must go back as they came.
#[derive(Clone, Debug, Serialize)]
#[serde(into = "Value")]
pub struct Compact(Box<str>);

impl From<Compact> for Value {
    fn from(Compact(text): Compact) -> Self {
        serde_json::from_str(&text).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteSpec {
    pub parent_refs: Vec<ParentRef>,
    pub hostnames: Vec<String>,
    pub rules: Vec<RouteRule>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteRule {
    name: Option<String>,
    pub matches: Vec<RouteMatch>,
    pub filters: Vec<Filter>,
    pub backend_refs: Vec<BackendRef>,
    pub timeouts: Map<String, Value>,
    pub retry: Option<Value>,
    pub session_persistence: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteMatch {
    pub path: PathMatch,
    pub headers: Vec<ValueMatch>,
    pub query_params: Vec<ValueMatch>,
    pub method: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PathMatch {
    pub r#type: Option<String>,
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ValueMatch {
    pub r#type: Option<String>,
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    pub r#type: String,
    pub request_redirect: Option<RequestRedirect>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestRedirect {
    pub scheme: Option<String>,
    pub hostname: Option<String>,
    pub port: Option<u16>,
    pub path: PathModifier,
    pub status_code: Option<u16>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PathModifier {
    pub replace_full_path: Option<String>,
    pub replace_prefix_match: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BackendRef {
    #[serde(flatten)]
    pub object: Reference,
    pub port: i32,
    pub weight: Option<i32>,
    pub filters: Vec<Filter>,
}

impl From<Whole> for HTTPRoute {
    fn from(Whole { mut metadata, mut spec, status }: Whole) -> Self {
        let entries = status.get("parents").and_then(Value::as_array).into_iter().flatten();
        let ours = entries.filter(|entry| entry.get("controllerName").is_some_and(|name| name == GATEWAY_CONTROLLER));
        // The API server's default, which a file given to `plan` may not have been through.
        spec.rules.resize_with(spec.rules.len().max(1), RouteRule::default);
        Self {
            reported: ours.filter_map(|entry| ParentRef::deserialize(entry.get("parentRef")?).ok()).collect(),
            metadata: ObjectMeta { uid: metadata.uid.take(), generation: metadata.generation, ..super::slim(metadata) },
            spec,
            status: Compact(status.to_string().into()),
        }
    }
}

impl HTTPRoute {
    /// Those that it names, and those that still have an entry of ours in its status.
    pub fn parents(&self) -> impl Iterator<Item = Parent> {
        self.spec.parent_refs.iter().chain(&self.reported).filter_map(|reference| reference.parent(&self.metadata))
    }
}
