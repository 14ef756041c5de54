//! The receiver's side: one state machine for `ResourceShareAccepter` and for a `ResourceShare`
//! with `acceptInvitation`.
//!
//! Visibility is the truth, and invitations are only the way in. AWS sends none inside an
//! Organization, purges accepted ones after a week, and may leave one accepted after a revocation.

mod claims;
mod cloud;
mod desired;
mod model;
mod plan;
mod reconcile;
mod status;

pub use reconcile::wire;

pub const FINALIZER: &str = "finalizers.ram.services.k8s.aws/ResourceShareAccepter";
