//! `ZonalShiftPolicy`: its status, Events and record. It sends no step of its own. It stores which zone it wants
//! the cluster out of, and `cluster` acts on that.

mod events;
mod reconcile;
mod status;

pub use reconcile::{PolicyReconciler, poll_interval, wire};
