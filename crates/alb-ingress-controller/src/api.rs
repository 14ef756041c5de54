//! What is read from the cluster. Of each object only an excerpt is kept, with what routing needs.

pub mod annotations;
mod ingress;
mod node;
mod secret;
mod service;

use std::collections::BTreeMap;

pub use ingress::Ingress;
pub use k8s_openapi::api::networking::v1::IngressClass;
use kube::api::ObjectMeta;
pub use node::Node;
pub use secret::{Content, Secret, TLS_SELECTOR, WholeSecret};
pub use service::Service;

/// An IngressClass's `spec.controller`, and its finalizer.
pub const CONTROLLER: &str = "stackit.cloud/alb-ingress";

/// What places an object in a cache, and those of its annotations that are for us.
fn slim(whole: ObjectMeta) -> ObjectMeta {
    let ObjectMeta { namespace, name, resource_version, creation_timestamp, annotations, .. } = whole;
    let ours: BTreeMap<_, _> = annotations.into_iter().flatten().filter(|(key, _)| annotations::is_ours(key)).collect();
    let annotations = (!ours.is_empty()).then_some(ours);
    ObjectMeta { namespace, name, resource_version, creation_timestamp, annotations, ..ObjectMeta::default() }
}
