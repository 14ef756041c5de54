//! Watches, and the caches that they keep.

mod cache;
mod edit;
mod follow;
mod overlay;
mod revisions;
mod stored;

use std::sync::Arc;

pub(crate) use cache::Selection;
pub use cache::{Cache, Presence};
pub use edit::Edit;
pub use revisions::Revisions;
pub use stored::{Key, Object, Stored};

/// Those of `objects` that fit their type.
pub fn decoded<K: Object>(objects: &[Arc<Stored<K>>]) -> impl Iterator<Item = &K> {
    objects.iter().filter_map(|object| object.decoded())
}
