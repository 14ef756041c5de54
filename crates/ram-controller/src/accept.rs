//! The receiver's side: one state machine for `ResourceShareAccepter` and for a `ResourceShare`
//! with `acceptInvitation`.
//!
//! Visibility is the truth, and invitations are only the way in. AWS sends none inside an
//! Organization, purges accepted ones after a week, and may leave one accepted after a revocation.

mod cloud;
mod config_map;
mod desired;
mod export;
mod model;
mod plan;
mod reconcile;
mod resources;
mod sender;
mod siblings;
mod status;

pub use reconcile::{AccepterReconciler, wire};
