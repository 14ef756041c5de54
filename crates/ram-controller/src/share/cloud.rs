//! The owner's calls to RAM: reading one share, listing them all, and writing.

mod packed;
mod permissions;
mod read;
mod sweep;
mod write;

pub use read::observe;
pub use sweep::{Listing, Owned};
pub use write::apply;

use super::model::{Found, Share};
use crate::owned::Clues;

/// For when the recorded share is missing or deleted: `tagged` are those with our id tag.
fn choose(clues: &Clues<'_>, recorded: Option<Share>, tagged: impl Iterator<Item = Share>) -> Found {
    match Found::among(tagged.filter(|share| clues.owner.is_named_by(&share.tags)), Found::Several) {
        Found::Nothing => recorded.into(),
        found => found,
    }
}
