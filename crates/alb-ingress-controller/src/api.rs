//! What is read from the cluster. Of each object only an excerpt is kept, with what routing needs.

pub mod annotations;
mod endpoint_slice;
pub mod foreign;
mod gateway;
mod http_route;
mod ingress;
mod node;
mod secret;
mod service;

use std::collections::BTreeMap;

pub use endpoint_slice::{EndpointSlice, MANAGED_BY, SERVICE_NAME, SLICE_MANAGER, SLICE_SELECTOR};
pub use gateway::{
    AllowedNamespaces, GATEWAY_CONTROLLER, Gateway, GatewayClass, Listener, ListenerSet, Parent, ParentRef, Reference,
};
pub use http_route::{BackendRef, HTTPRoute, RequestRedirect, RouteMatch, RouteRule, ValueMatch};
pub use ingress::Ingress;
pub use k8s_openapi::api::networking::v1::IngressClass;
use kube::api::ObjectMeta;
pub use node::Node;
pub use secret::{Content, Secret, TLS_SELECTOR, WholeSecret};
pub use service::{ORIGINAL_LABEL, Service, ServicePort, ServiceType};

/// An IngressClass's `spec.controller`, and its finalizer.
pub const CONTROLLER: &str = "stackit.cloud/alb-ingress";

pub fn controller_of(class: &IngressClass) -> Option<&str> {
    class.spec.as_ref()?.controller.as_deref()
}

/// What places an object in a cache, and those of its annotations that are for an Ingress controller.
fn slim(whole: ObjectMeta) -> ObjectMeta {
    let ObjectMeta { namespace, name, resource_version, creation_timestamp, annotations, .. } = whole;
    let is_kept = |key: &str| annotations::is_ours(key) || foreign::name_in(key).is_some();
    let kept: BTreeMap<_, _> = annotations.into_iter().flatten().filter(|(key, _)| is_kept(key)).collect();
    let annotations = (!kept.is_empty()).then_some(kept);
    ObjectMeta { namespace, name, resource_version, creation_timestamp, annotations, ..ObjectMeta::default() }
}
