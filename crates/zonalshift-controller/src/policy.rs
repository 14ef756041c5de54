//! `ZonalShiftPolicy`: what ARC says, what a policy makes of that, and how it reports. It takes no
//! step of its own. It stores which zone it wants, and `cluster` acts on that.

mod desired;
mod follower;
mod news;
mod reconcile;
mod source;
mod status;

pub use desired::{Policy, desired};
pub use follower::{Follower, Role};
pub use reconcile::wire;
pub use source::Heard;
