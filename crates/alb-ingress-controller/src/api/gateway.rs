//! `GatewayClass`, Gateway and `ListenerSet`, of Gateway API v1.6.

use std::collections::BTreeMap;

use hawser_core::{GATEWAY_GROUP, Key, impl_resource};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A `GatewayClass`'s `spec.controllerName`, and the finalizer of its Gateways.
pub const GATEWAY_CONTROLLER: &str = "hawser.dev/stackit-alb";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GatewayClass {
    pub metadata: ObjectMeta,
    pub spec: ClassSpec,
    pub status: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassSpec {
    pub controller_name: String,
    pub parameters_ref: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gateway {
    pub metadata: ObjectMeta,
    pub spec: GatewaySpec,
    pub status: Value,
}

/// It has every field, so that `plan` can tell a typo.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewaySpec {
    pub gateway_class_name: String,
    pub listeners: Vec<Listener>,
    pub addresses: Vec<Address>,
    pub infrastructure: Infrastructure,
    pub allowed_listeners: AllowedListeners,
    pub tls: BTreeMap<String, Value>,
    default_scope: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Address {
    pub r#type: Option<String>,
    pub value: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Infrastructure {
    labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub parameters_ref: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AllowedListeners {
    pub namespaces: AllowedNamespaces,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AllowedNamespaces {
    pub from: Option<String>,
    pub selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listener {
    pub name: String,
    pub hostname: Option<String>,
    pub port: u16,
    pub protocol: String,
    pub tls: ListenerTls,
    pub allowed_routes: AllowedRoutes,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerTls {
    mode: Option<String>,
    pub certificate_refs: Vec<Reference>,
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AllowedRoutes {
    pub namespaces: AllowedNamespaces,
    pub kinds: Vec<Reference>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListenerSet {
    pub metadata: ObjectMeta,
    pub spec: ListenerSetSpec,
    pub status: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerSetSpec {
    parent_ref: ParentRef,
    pub listeners: Vec<Listener>,
}

impl_resource!(GatewayClass: ClusterResourceScope, GATEWAY_GROUP, "v1", "gatewayclasses");
impl_resource!(Gateway: NamespaceResourceScope, GATEWAY_GROUP, "v1", "gateways");
impl_resource!(ListenerSet: NamespaceResourceScope, GATEWAY_GROUP, "v1", "listenersets");

/// To an object, or without a name to a kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParentRef {
    #[serde(flatten)]
    object: Reference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
}

/// What has listeners.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
pub enum Parent {
    #[display("Gateway {_0}")]
    Gateway(Key),
    #[display("ListenerSet {_0}")]
    ListenerSet(Key),
}

impl GatewayClass {
    pub fn is_ours(&self) -> bool {
        self.spec.controller_name == GATEWAY_CONTROLLER
    }
}

impl Gateway {
    /// With the annotations of `spec.infrastructure` too, which is where the specification puts a load balancer's.
    pub fn merged_metadata(&self) -> ObjectMeta {
        let mut metadata = self.metadata.clone();
        metadata.annotations.get_or_insert_default().extend(self.spec.infrastructure.annotations.clone());
        metadata
    }
}

impl ListenerSet {
    pub fn gateway(&self) -> Option<Key> {
        match self.spec.parent_ref.parent(&self.metadata)? {
            Parent::Gateway(key) => Some(key),
            Parent::ListenerSet(_) => None,
        }
    }
}

impl Reference {
    /// Its group and kind. `usual` holds where it leaves them out.
    pub fn kind<'a>(&'a self, usual: (&'a str, &'a str)) -> (&'a str, &'a str) {
        (self.group.as_deref().unwrap_or(usual.0), self.kind.as_deref().unwrap_or(usual.1))
    }

    pub fn key(&self, referrer: &ObjectMeta) -> Key {
        Key::new(self.namespace.as_deref().or(referrer.namespace.as_deref()), &self.name)
    }
}

impl ParentRef {
    /// None for another kind, such as a mesh's Service.
    pub fn parent(&self, referrer: &ObjectMeta) -> Option<Parent> {
        match self.object.kind((GATEWAY_GROUP, "Gateway")) {
            (GATEWAY_GROUP, "Gateway") => Some(Parent::Gateway(self.object.key(referrer))),
            (GATEWAY_GROUP, "ListenerSet") => Some(Parent::ListenerSet(self.object.key(referrer))),
            _ => None,
        }
    }
}

impl Parent {
    pub fn key(&self) -> &Key {
        let (Self::Gateway(key) | Self::ListenerSet(key)) = self;
        key
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Gateway(_) => "Gateway",
            Self::ListenerSet(_) => "ListenerSet",
        }
    }
}
