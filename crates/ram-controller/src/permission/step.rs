//! An author's writes. Each is one call, on the permission in the record.

use std::fmt;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Create(Box<NewPermission>),
    AddVersion { after: u32, template: String },
    Prune(u32),
    Tag(Tags),
    Untag(Vec<String>),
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

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one_line = |template: &str| text::join(template.split_whitespace(), " ");
        match self {
            Self::Create(new) => {
                let NewPermission { name, resource_type, region, template, tags, .. } = &**new;
                write!(
                    f,
                    "create permission {} for {resource_type} in {region} with template {}",
                    text::quote(name),
                    one_line(template)
                )?;
                chosen_tags(tags).iter().try_for_each(|tags| write!(f, " and {tags}"))
            }
            Self::AddVersion { after, template } => {
                write!(f, "add a version after {after}, with template {}", one_line(template))
            }
            Self::Prune(version) => write!(f, "delete version {version}, which no share has"),
            Self::Tag(tags) => write!(f, "set {}", tag_phrase(tags).unwrap_or_default()),
            Self::Untag(keys) => write!(f, "remove {}", phrase("tag", keys).unwrap_or_default()),
            Self::Delete(arn) => write!(f, "delete permission {arn}"),
        }
    }
}
