//! `FieldExport`: copies a field of one of our objects into a config map or a secret.
//!
//! The target plays the part of the cloud, so pausing, `plan` and `--dry-run` work as for any kind.

mod desired;
pub mod jq;
mod plan;
mod reconcile;
mod target;

pub use reconcile::{Sources, kind_to_release, wire};
