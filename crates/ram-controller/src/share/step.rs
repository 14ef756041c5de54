//! The owner's writes. Each is one call, on the share in the record.

use std::fmt;

use hawser_core::{
    aws::{AccountId, Region},
    tags::Tags,
    text,
};
use k8s_openapi::jiff::Timestamp;

use super::model::Record;
use crate::{
    arn::RamArn,
    wording::{chosen_tags, phrase, tag_phrase},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Create(Box<NewShare>),
    Rename(String),
    AllowExternal(bool),
    Associate {
        members: Members,
        /// Those of the members that had declined or failed.
        again: Vec<String>,
    },
    Disassociate(Members),
    Attach {
        permission: String,
        replaces: Option<String>,
    },
    /// To the newest version of a permission that the share has.
    Move {
        permission: String,
        from: u32,
        to: u32,
        /// The same plan adds that version after `from`, and says there whether it allows less.
        is_foreseen: bool,
    },
    Detach(String),
    Tag(Tags),
    Untag(Vec<String>),
    Delete(RamArn),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewShare {
    pub account: AccountId,
    pub region: Region,
    pub name: String,
    pub allows_external: bool,
    pub retains_on_leave: bool,
    pub members: Members,
    pub permissions: Vec<String>,
    pub tags: Tags,
    /// An earlier share of this object is gone.
    pub is_replacement: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    pub principals: Vec<String>,
    pub resources: Vec<String>,
    pub sources: Vec<String>,
}

impl Members {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.principals.iter().chain(&self.resources).chain(&self.sources)
    }

    fn phrases(&self) -> impl Iterator<Item = String> {
        [("resource", &self.resources), ("source", &self.sources), ("principal", &self.principals)]
            .into_iter()
            .filter_map(|(noun, items)| phrase(noun, items))
    }
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Create(_) => "CreateResourceShare",
            Self::Rename(_) | Self::AllowExternal(_) => "UpdateResourceShare",
            Self::Associate { .. } => "AssociateResourceShare",
            Self::Disassociate(_) => "DisassociateResourceShare",
            Self::Attach { .. } | Self::Move { .. } => "AssociateResourceSharePermission",
            Self::Detach(_) => "DisassociateResourceSharePermission",
            Self::Tag(_) => "TagResource",
            Self::Untag(_) => "UntagResource",
            Self::Delete(_) => "DeleteResourceShare",
        }
    }

    /// Another permission, or another version, may allow less.
    fn is_destructive(&self) -> bool {
        matches!(
            self,
            Self::Disassociate(_)
                | Self::AllowExternal(false)
                | Self::Attach { replaces: Some(_), .. }
                | Self::Move { is_foreseen: false, .. }
                | Self::Delete(_)
        )
    }

    fn is_create(&self) -> bool {
        matches!(self, Self::Create(_))
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        if let Self::Create(share) = self {
            record.begin_create(&share.account, &share.region, share.is_replacement, now);
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create(share) => share.fmt(f),
            Self::Rename(name) => write!(f, "rename the share to {}", text::quote(name)),
            Self::AllowExternal(true) => f.write_str("allow principals outside the Organization"),
            Self::AllowExternal(false) => f.write_str("forbid principals outside the Organization"),
            Self::Associate { members, .. } => write!(f, "add {}", text::join(members.phrases(), " and ")),
            Self::Disassociate(members) => write!(f, "remove {}", text::join(members.phrases(), " and ")),
            Self::Attach { permission, replaces: None } => write!(f, "attach permission {permission}"),
            Self::Attach { permission, replaces: Some(old) } => write!(f, "replace permission {old} with {permission}"),
            Self::Move { permission, from, to, .. } => {
                write!(f, "move from version {from} to {to} of permission {permission}")
            }
            Self::Detach(permission) => write!(f, "detach permission {permission}"),
            Self::Tag(tags) => write!(f, "set {}", tag_phrase(tags).unwrap_or_default()),
            Self::Untag(keys) => write!(f, "remove {}", phrase("tag", keys).unwrap_or_default()),
            Self::Delete(arn) => write!(f, "delete share {arn}"),
        }
    }
}

impl fmt::Display for NewShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "create share {} in {}", text::quote(&self.name), self.region)?;
        if self.is_replacement {
            f.write_str(" under a new ARN, in place of the deleted one,")?;
        }
        let parts: Vec<String> = (self.members.phrases())
            .chain(phrase("permission", &self.permissions))
            .chain(chosen_tags(&self.tags))
            .chain((!self.allows_external).then(|| "no principals outside the Organization".to_owned()))
            .chain(self.retains_on_leave.then(|| "access that outlasts leaving the Organization".to_owned()))
            .collect();
        if parts.is_empty() { f.write_str(" with nothing in it") } else { write!(f, " with {}", parts.join(" and ")) }
    }
}
