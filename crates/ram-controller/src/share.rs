//! The owner's side: a `ResourceShare` with a name.

mod cloud;
mod desired;
mod export;
mod model;
mod plan;
mod principal;
mod reconcile;
mod references;
mod resource_refs;
mod status;
mod step;

#[cfg(test)]
pub use model::Share;
pub use reconcile::{ShareReconciler, wire};
pub use references::References;
pub use resource_refs::{ReadableKind, ResourceRefs};

pub const FINALIZER: &str = "finalizers.ram.services.k8s.aws/ResourceShare";
