//! Spares a create, and a search by tag, from looking at each of ten thousand shares.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Share;

/// Nothing is ever taken out. So it may name too many shares or count too high, and never the reverse.
#[derive(Clone, Default)]
pub struct Index {
    /// Of all accounts and regions.
    pub principals: usize,
    pub resources: usize,
    pub invitations: usize,
    /// Share ARNs by the value of any tag.
    tagged: BTreeMap<String, BTreeSet<String>>,
}

impl Index {
    pub fn add(&mut self, share: &Share) {
        self.principals += share.principals.len();
        self.resources += share.resources.len();
        self.invitations += share.invitations.len();
        for value in share.tags.values() {
            self.tagged.entry(value.clone()).or_default().insert(share.arn.clone());
        }
    }

    pub fn tagged_with<'a>(&self, values: impl Iterator<Item = &'a str>) -> BTreeSet<&String> {
        values.filter_map(|value| self.tagged.get(value)).flatten().collect()
    }
}
