//! `ZonalShift`: starts, extends and cancels one manual shift.
//!
//! ARC takes no idempotency token, but it refuses a second manual shift. So a start is safe to send
//! again, and a marker in the comment tells our own shift from somebody else's.

mod cloud;
mod desired;
mod model;
mod plan;
mod reconcile;
mod status;
mod targets;
mod together;

pub use desired::LONGEST;
pub use reconcile::{ShiftReconciler, poll_interval, wire};
