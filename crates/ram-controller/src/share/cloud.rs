//! The owner's calls to RAM: reading one share, listing them all, and writing.

mod read;
mod sweep;
mod write;

use hawser_core::{identity::Identity, tags::Owner};
pub use read::observe;
pub use sweep::{Listing, Owned};
pub use write::apply;

use super::model::{Found, Share};
use crate::arn::ShareArn;

/// How to find an object's share.
pub struct Clues<'a> {
    pub arn: Option<ShareArn>,
    pub identity: &'a Identity,
    pub owner: Owner,
}

impl Clues<'_> {
    /// For when the recorded share is missing or deleted: `tagged` are those with our id tag.
    fn choose(&self, recorded: Option<Share>, tagged: impl Iterator<Item = Share>) -> Found {
        let mut live: Vec<Share> =
            tagged.filter(|share| !share.is_deleted() && self.owner.is_named_by(&share.tags)).collect();
        if live.len() > 1 {
            live.sort_by(|one, other| one.arn.as_str().cmp(other.arn.as_str()));
            return Found::Several(live.into_iter().map(|share| share.arn).collect());
        }
        live.pop().or(recorded).map_or(Found::Nothing, |share| Found::Share(Box::new(share)))
    }
}
