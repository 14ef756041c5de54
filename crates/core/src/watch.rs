//! Watches, and the caches that they keep.

mod cache;
mod follow;
mod overlay;
mod stored;

pub(crate) use cache::Selection;
pub use cache::{Cache, Presence};
pub use stored::{Key, Object, Stored};
