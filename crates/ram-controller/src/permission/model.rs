//! What a permission's author sees and remembers.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{digest, tags::Tags};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{arn::RamArn, owned};

pub const DEPRECATED: &str = "DEPRECATED";

pub type Observed = owned::Observed<Permission>;
pub type Found = owned::Found<Permission>;
pub type Record = owned::Record<Notes>;

/// As of its default version.
#[derive(Clone, Debug)]
pub struct Permission {
    pub arn: RamArn,
    pub name: String,
    pub resource_type: String,
    pub state: String,
    pub version: u32,
    pub is_type_default: bool,
    pub managed_by: Option<String>,
    pub feature_set: Option<String>,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub tags: Tags,
    pub template: Template,
    /// All but the default, in order.
    pub other_versions: Vec<u32>,
    /// The version that each share has, by the share's ARN.
    pub shares: BTreeMap<String, u32>,
}

impl owned::Resource for Permission {
    type Notes = Notes;
    type Context = ();

    const NOUN: &str = "permission";

    fn parse_arn(value: &str) -> Result<RamArn, String> {
        RamArn::permission(value)
    }

    fn arn(&self) -> &RamArn {
        &self.arn
    }

    fn tags(&self) -> &Tags {
        &self.tags
    }

    fn state(&self) -> &str {
        &self.state
    }

    /// A deprecated one goes on working in the shares that have it.
    fn is_active(&self) -> bool {
        self.state == "ATTACHABLE" || self.state == DEPRECATED
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Template {
    /// Empty where a resync stood in for a read.
    #[serde(skip)]
    pub text: String,
    /// The same however the JSON is laid out.
    pub digest: String,
}

impl Template {
    pub fn new(text: &str) -> Self {
        let mut parsed: Value = serde_json::from_str(text).unwrap_or_else(|_| text.into());
        parsed.sort_all_objects();
        Self { text: text.to_owned(), digest: digest(&parsed) }
    }

    /// Whether it surely allows all that `earlier` does: it keeps each action, and changes nothing else.
    pub fn includes(&self, earlier: &Self) -> bool {
        let split = |template: &Self| {
            let mut rest: Map<String, Value> = serde_json::from_str(&template.text).ok()?;
            let actions = rest.remove("Action")?;
            Some((actions.as_array().cloned().unwrap_or_else(|| vec![actions]), rest))
        };
        split(self).zip(split(earlier)).is_some_and(|((actions, rest), (before, rest_before))| {
            rest == rest_before && before.iter().all(|action| actions.contains(action))
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notes {
    /// The name in a create that was sent. It finds the permission even after an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_name: Option<String>,
    /// The default version, while there is no other to prune.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_version: Option<NewVersion>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_added_version: bool,
    /// RAM would not delete these, though no share of ours has them. Each edit tries them again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub versions_used_elsewhere: BTreeSet<u32>,
}

/// No listing has templates. But a version never changes, so one that was read once is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    /// Tells it from its namesake in a permission that was deleted and made again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    pub template: String,
}

/// A version that was asked for, and that reads may not show yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewVersion {
    /// The default at the time.
    pub after: u32,
    pub requested_at: Timestamp,
}
