//! Cloud tags: who owns a resource, and the one diff that brings its tags in line.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::record::{self, Identity};
use crate::{parse::parse_pairs, text};

pub type Tags = BTreeMap<String, String>;

/// Set to `true` on a cloud resource, this pauses its object without the cluster's help.
pub const PAUSED: &str = "hawser-paused";
pub const ID: &str = record::ID;
const NAMESPACE: &str = "hawser.dev/namespace";
const NAME: &str = "hawser.dev/name";
const CLUSTER: &str = "hawser.dev/cluster";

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
        WantedTags { tags, external: self.external_managed_tags.clone() }
    }
}

/// The tags that a resource should have, and those to leave alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WantedTags {
    pub tags: Tags,
    external: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagDiff {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl WantedTags {
    pub fn diff(&self, live: &Tags) -> TagDiff {
        let differs = |(key, value): &(&String, &String)| live.get(*key) != Some(value);
        let is_stray = |key: &&String| {
            !self.tags.contains_key(*key) && !self.external.contains(*key) && !is_aws(key) && !is_pause_key(key)
        };
        TagDiff {
            set: self.tags.iter().filter(differs).map(|(key, value)| (key.clone(), value.clone())).collect(),
            remove: live.keys().filter(is_stray).cloned().collect(),
        }
    }
}

/// The tags that mark a resource as one object's.
#[derive(Clone, Debug)]
pub struct Owner(Vec<(&'static str, String)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TagMatch {
    Ours,
    /// Nothing contradicts us, but the tags prove nothing either.
    Unmarked,
    /// This tag says that it is somebody else's.
    Foreign {
        key: &'static str,
        value: String,
    },
}

impl Owner {
    /// For a resource that is tagged as an upstream controller tags it.
    pub fn marked_with(marks: impl Into<Vec<(&'static str, String)>>) -> Self {
        Self(marks.into())
    }

    pub fn new(identity: &Identity, cluster: Option<&str>) -> Self {
        let Identity { id, namespace, name } = identity.clone();
        Self(vec![(NAMESPACE, namespace), (NAME, name), (ID, id), (CLUSTER, cluster.unwrap_or_default().to_owned())])
    }

    pub fn tags(&self) -> Tags {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        given.map(|(key, value)| ((*key).to_owned(), value.clone())).collect()
    }

    pub fn judge(&self, live: &Tags) -> TagMatch {
        let mut verdict = TagMatch::Ours;
        for (key, ours) in &self.0 {
            match live.get(*key) {
                Some(value) if value != ours => return TagMatch::Foreign { key, value: value.clone() },
                // The cluster tag may be missing: `--cluster-name` can be given after the resource was made.
                None if !ours.is_empty() && *key != CLUSTER => verdict = TagMatch::Unmarked,
                _ => {}
            }
        }
        verdict
    }

    /// Whether `live` names an object in this one's namespace, and no other cluster.
    pub fn is_neighbour_of(&self, live: &Tags) -> bool {
        self.agrees(live, NAMESPACE) && (self.agrees(live, CLUSTER) || !live.contains_key(CLUSTER))
    }

    /// Whether `live` names this very object, in whichever cluster.
    pub fn is_named_by(&self, live: &Tags) -> bool {
        [ID, NAMESPACE, NAME].iter().all(|key| self.agrees(live, key))
    }

    fn agrees(&self, live: &Tags, key: &str) -> bool {
        self.0.iter().any(|(own, value)| *own == key && live.get(key).map_or("", String::as_str) == value)
    }
}

pub fn is_ownership_key(key: &str) -> bool {
    [ID, NAMESPACE, NAME, CLUSTER].contains(&key)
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
    } else if is_aws(key) || is_ownership_key(key) || is_pause_key(key) {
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
