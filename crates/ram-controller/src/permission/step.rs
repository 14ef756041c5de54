//! An author's writes. Each is one call, on the permission in the record.

use std::fmt;

use derive_more::Display;
use hawser_core::{
    Dependency,
    aws::{AccountId, Region},
    tags::Tags,
    text,
};
use k8s_openapi::jiff::Timestamp;

use super::model::{NewVersion, Record};
use crate::{
    arn::RamArn,
    wording::{chosen_tags, phrase, tag_phrase},
};

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Step {
    Create(Box<NewPermission>),
    #[display("add a version after {after}, with template {}", one_line(template))]
    AddVersion {
        after: u32,
        template: String,
        /// It may allow less than the version before.
        narrows: bool,
    },
    #[display("delete version {_0}, which no share has")]
    Prune(u32),
    #[display("set {}", tag_phrase(_0).unwrap_or_default())]
    Tag(Tags),
    #[display("remove {}", phrase("tag", _0).unwrap_or_default())]
    Untag(Vec<String>),
    #[display("delete permission {_0}")]
    Delete(RamArn),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPermission {
    pub account: AccountId,
    pub region: Region,
    pub name: String,
    pub resource_type: String,
    pub template: String,
    pub tags: Tags,
    /// An earlier permission of this object is gone.
    pub is_replacement: bool,
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Create(_) => "CreatePermission",
            Self::AddVersion { .. } => "CreatePermissionVersion",
            Self::Prune(_) => "DeletePermissionVersion",
            Self::Tag(_) => "TagResource",
            Self::Untag(_) => "UntagResource",
            Self::Delete(_) => "DeletePermission",
        }
    }

    fn is_destructive(&self) -> bool {
        matches!(self, Self::AddVersion { narrows: true, .. } | Self::Delete(_))
    }

    fn is_maintenance(&self) -> bool {
        matches!(self, Self::Prune(_))
    }

    /// A version that could not be pruned may not be in the way, and must not keep access wide.
    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(!earlier.is_maintenance())
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        match self {
            Self::Create(new) => {
                record.begin_create(&new.account, &new.region, new.is_replacement, now);
                record.notes.requested_name = Some(new.name.clone());
            }
            Self::AddVersion { after, .. } => {
                record.notes.new_version = Some(NewVersion { after: *after, requested_at: now });
                record.notes.has_added_version = true;
            }
            _ => {}
        }
    }
}

impl fmt::Display for NewPermission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, template) = (text::quote(&self.name), one_line(&self.template));
        write!(f, "create permission {name} for {} in {} with template {template}", self.resource_type, self.region)?;
        chosen_tags(&self.tags).iter().try_for_each(|tags| write!(f, " and {tags}"))
    }
}

fn one_line(template: &str) -> String {
    text::join(template.split_whitespace(), " ")
}
