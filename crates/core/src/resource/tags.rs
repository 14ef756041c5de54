//! Cloud tags: who owns a resource, and the one diff that brings its tags in line.

mod owner;

use std::collections::{BTreeMap, BTreeSet};

pub use owner::{Owner, TagMatch};
use serde::Serialize;

use super::{
    cluster::ClusterIdentity,
    ignored::{self, IgnoredFields},
    record,
};
use crate::{
    parse::{Switch, parse_pairs},
    text,
};

pub type Tags = BTreeMap<String, String>;

/// Set to `true` on a cloud resource, this pauses its object without the cluster's help.
pub const PAUSED: &str = "hawser-paused";
pub const ID: &str = record::ID;
pub const NAMESPACE: &str = "hawser.dev/namespace";
pub const NAME: &str = "hawser.dev/name";
const CLUSTER: &str = "hawser.dev/cluster";
/// The mark of the cluster that manages the resource. See [`ClusterIdentity`].
pub const CLUSTER_UID: &str = "hawser.dev/cluster-uid";
/// On a retained resource, which anybody may adopt. The ownership tags stay beside it, for its successor to find.
pub const RELEASED: &str = "hawser.dev/released";

pub const MAX_TAGS: usize = 50;
const MAX_KEY_CHARS: usize = 128;
const MAX_VALUE_CHARS: usize = 256;

/// The operator's say over every resource's tags.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Tags")]
pub struct TagPolicy {
    /// Tags for every resource; an object's own tags win
    #[arg(long, value_name = "KEY=VALUE,…", default_value = "", hide_default_value = true, value_parser = parse_tags)]
    pub default_tags: Tags,
    /// Tag keys that another tool manages: never set, changed or removed
    #[arg(long, value_name = "KEY,…", default_value = "", hide_default_value = true, value_parser = parse_keys)]
    pub external_managed_tags: BTreeSet<String>,
    /// Remove every tag that is not declared, even one that another tool set
    #[arg(long, switch = false)]
    pub exact_tags: bool,
}

impl TagPolicy {
    pub fn validate(&self) -> anyhow::Result<()> {
        let Some(key) = self.default_tags.keys().find(|key| self.external_managed_tags.contains(*key)) else {
            return Ok(());
        };
        anyhow::bail!(
            "tag {} is in both --default-tags and --external-managed-tags; remove it from one",
            text::quote(key)
        )
    }

    /// Whether an object may set this tag, and if not, why.
    pub fn admit(&self, key: &str, value: &str) -> Result<(), String> {
        if self.external_managed_tags.contains(key) {
            return Err(format!("{} is left to another tool by --external-managed-tags; remove it", text::quote(key)));
        }
        check(key, value)
    }

    /// Ownership tags beat the user's, which beat the defaults.
    pub fn resolve(&self, owner: &Owner, user: Tags) -> WantedTags {
        let mut tags = self.default_tags.clone();
        tags.extend(user);
        tags.extend(owner.tags());
        WantedTags {
            tags,
            external: self.external_managed_tags.clone(),
            is_exact: self.exact_tags,
            owner_keys: owner.tags().into_keys().collect(),
            ..WantedTags::default()
        }
    }
}

/// The tags that a resource should have, and those to leave alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WantedTags {
    pub tags: Tags,
    external: BTreeSet<String>,
    #[serde(skip)]
    is_exact: bool,
    #[serde(skip)]
    owner_keys: BTreeSet<String>,
    /// Only the tags that say whose the resource is are kept up.
    #[serde(skip)]
    is_ignored: bool,
    #[serde(skip)]
    set_before: BTreeSet<String>,
    #[serde(skip)]
    cluster: ClusterIdentity,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagDiff {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl WantedTags {
    /// Adds what the core knows of the object: the keys that were set for it before, and its cluster.
    pub fn given(self, set_before: &BTreeSet<String>, cluster: &ClusterIdentity) -> Self {
        Self { set_before: set_before.clone(), cluster: cluster.clone(), ..self }
    }

    pub fn heeding(self, ignored: &IgnoredFields) -> Self {
        Self { is_ignored: ignored.has(ignored::TAGS), ..self }
    }

    /// `tags`, with this cluster's mark if there is room for it.
    pub fn marked(&self, mut tags: Tags) -> Tags {
        tags.extend(self.mark().filter(|_| tags.len() < MAX_TAGS));
        tags
    }

    fn mark(&self) -> Option<(String, String)> {
        self.cluster.mark().map(|uid| (CLUSTER_UID.to_owned(), uid))
    }

    pub fn diff(&self, live: &Tags) -> TagDiff {
        let differs = |(key, value): &(&String, &String)| live.get(*key) != Some(value);
        let mut set: Tags = self.tags.iter().filter(differs).map(|(key, value)| (key.clone(), value.clone())).collect();
        set.retain(|key, _| !self.is_ignored || self.owner_keys.contains(key));
        let has_room = live.len() < MAX_TAGS || live.contains_key(CLUSTER_UID);
        set.extend(self.mark().filter(|_| has_room && self.cluster.must_mark(live.get(CLUSTER_UID))));
        let is_ours = |key: &&String| {
            is_ownership_key(key)
                || *key == RELEASED
                || (!self.is_ignored && (self.is_exact || self.set_before.contains(*key)))
        };
        TagDiff { set, remove: self.undeclared(live).filter(is_ours).cloned().collect() }
    }

    /// The keys in `live` that an exact sync would remove.
    pub fn undeclared<'a>(&'a self, live: &'a Tags) -> impl Iterator<Item = &'a String> {
        let is_spared =
            |key: &str| self.external.contains(key) || is_aws(key) || is_pause_key(key) || key == CLUSTER_UID;
        live.keys().filter(move |key| !self.tags.contains_key(*key) && !is_spared(key))
    }

    /// The keys that may one day leave the spec or the flags.
    pub(crate) fn keys(&self) -> impl Iterator<Item = String> {
        self.tags.keys().filter(|key| !is_ownership_key(key)).cloned()
    }
}

/// The tags in `live` that an object may declare.
pub fn declarable(live: &Tags) -> Tags {
    live.iter()
        .filter(|(key, value)| check(key, value).is_ok())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

pub fn is_ownership_key(key: &str) -> bool {
    [ID, NAMESPACE, NAME, CLUSTER].contains(&key)
}

pub fn is_released(live: &Tags) -> bool {
    live.get(RELEASED).is_some_and(|value| text::trim(value).eq_ignore_ascii_case("true"))
}

/// The cluster that manages the resource, if its tags name one.
pub fn cluster_of(live: &Tags) -> Option<String> {
    live.get(CLUSTER_UID).filter(|_| !is_released(live)).cloned()
}

pub fn is_paused(live: &Tags) -> bool {
    live.iter().any(|(key, value)| is_pause_key(key) && text::trim(value).eq_ignore_ascii_case("true"))
}

/// Lenient, because this tag is typed into a console in an emergency.
fn is_pause_key(key: &str) -> bool {
    text::trim(key).eq_ignore_ascii_case(PAUSED)
}

fn is_aws(key: &str) -> bool {
    key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}

fn check(key: &str, value: &str) -> Result<(), String> {
    let quoted = text::quote(key);
    if key.is_empty() || key.chars().count() > MAX_KEY_CHARS {
        Err(format!("a tag's key takes 1 to {MAX_KEY_CHARS} characters"))
    } else if value.chars().count() > MAX_VALUE_CHARS {
        Err(format!("the value of {quoted} is over {MAX_VALUE_CHARS} characters; shorten it"))
    } else if key.chars().chain(value.chars()).any(char::is_control) {
        Err(format!("{quoted} holds a line break or another control character; remove it"))
    } else if is_aws(key) || is_ownership_key(key) || is_pause_key(key) || [CLUSTER_UID, RELEASED].contains(&key) {
        Err(format!("the key {quoted} is reserved; choose another"))
    } else {
        Ok(())
    }
}

/// Reads `KEY=VALUE,…`.
pub fn parse_tags(list: &str) -> Result<Tags, String> {
    let mut tags = Tags::new();
    for (key, value) in parse_pairs(list)? {
        check(key, value)?;
        if tags.insert(key.to_owned(), value.to_owned()).is_some_and(|earlier| earlier != value) {
            return Err(format!("{} is given two values; keep one", text::quote(key)));
        }
    }
    Ok(tags)
}

fn parse_keys(list: &str) -> Result<BTreeSet<String>, String> {
    text::comma_list(list).map(|key| check(key, "").map(|()| key.to_owned())).collect()
}

#[cfg(test)]
mod tests;
