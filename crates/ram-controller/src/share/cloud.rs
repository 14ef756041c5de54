//! The owner's calls to RAM: reading one share, listing them all, and writing.

mod packed;
mod permissions;
mod read;
mod resync;
mod write;

pub use read::observe;
pub use resync::{Listing, Owned};
pub use write::apply;

use super::model::{Found, Share};
use crate::owned::Lookup;

/// For when the recorded share is missing or deleted: `tagged` are those with our id tag.
fn choose(lookup: &Lookup<'_>, recorded: Option<Share>, tagged: impl Iterator<Item = Share>) -> Found {
    match Found::among(tagged.filter(|share| lookup.owner.is_named_by(&share.tags)), Found::Several) {
        Found::Nothing => recorded.into(),
        found => found,
    }
}
