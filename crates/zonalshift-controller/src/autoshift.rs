//! `ZonalAutoshift`: a resource's practice run configuration, and the switch that needs one.

mod cloud;
mod desired;
mod export;
mod plan;
mod practice;
mod reconcile;

pub use reconcile::{AutoshiftReconciler, wire};
