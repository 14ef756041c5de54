//! An author's writes. Each is one call, on the permission in the record.

use std::fmt;

use hawser_core::{
    aws::{AccountId, Region},
    tags::Tags,
    text,
};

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

impl hawser_core::Step for Step {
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

    fn is_upkeep(&self) -> bool {
        matches!(self, Self::Prune(_))
    }

    /// A version that could not be pruned may not be in the way, and must not keep access wide.
    fn holds_back(&self, _: &Self) -> bool {
        !self.is_upkeep()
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
