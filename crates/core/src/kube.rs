//! Kubernetes: the client, watches and the caches that they keep, indexes, Events and patches.

#[macro_use]
mod macros;

mod access;
mod apply;
mod cache;
pub(crate) mod client;
mod cluster_uid;
mod definition;
mod edit;
mod entry;
mod events;
#[cfg(test)]
pub(crate) mod fake;

mod grant;
mod index;
mod listing;

pub(crate) mod merge_patch;
mod overlay;
mod scan;
mod selector;
mod source;
mod stored;
mod watch;

pub use access::Access;
pub(crate) use cache::Selection;
pub use cache::{Cache, Presence};
pub(crate) use client::Connection;
pub use edit::Edit;
pub use events::Event;
pub use grant::{GATEWAY_GROUP, ReferenceGrant};
pub use index::Index;
pub(crate) use overlay::{Overlay, Revision};
pub use overlay::{Review, Reviewer, check_fields};
pub use scan::Filter;
pub(crate) use source::Source;
pub(crate) use stored::annotation_size;
pub use stored::{Key, Object, Stored, decoded};
