//! A customer managed permission, and its versions.
//!
//! A new version becomes the default, but a share keeps the one that it has. Each managed share
//! moves itself, in its own reconcile; a permission only prunes what they leave behind.

mod cloud;
mod desired;
mod export;
mod forecast;
mod model;
mod plan;
mod reconcile;
mod status;
mod step;

pub use forecast::next_version;
pub use reconcile::{PermissionReconciler, wire};
