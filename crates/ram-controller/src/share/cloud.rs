//! The owner's calls to RAM: reading one share, listing them all, and writing.

mod packed;
mod permissions;
mod read;
mod resync;
mod service_tags;
mod write;

pub use read::observe;
pub use resync::{Listing, Owned, read_all};
pub use service_tags::service_tags;
pub use write::apply;

use super::model::{Found, Share};
use crate::owned::Lookup;

/// For when the recorded share is missing or deleted: `tagged` are those with the object's name in their tags.
fn choose(lookup: &Lookup<'_>, recorded: Option<Share>, tagged: impl Iterator<Item = Share>) -> Found {
    let (own, others): (Vec<_>, Vec<_>) = tagged.partition(|share| lookup.owner.is_named_by(&share.tags));
    let is_predecessors =
        |share: &Share| lookup.succeeds_in.is_some_and(|here| lookup.owner.succeeds(&share.tags, here));
    match Found::among(own, Found::Several) {
        Found::Nothing if recorded.is_some() => recorded.into(),
        Found::Nothing => Found::among(others.into_iter().filter(is_predecessors), Found::Several),
        found => found,
    }
}
