//! What the owner sees and remembers.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::tags::Tags;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{desired::Desired, principal::is_service, resource_refs::Remembered};
use crate::{arn::RamArn, owned};

pub type Observed = owned::Observed<Share>;
pub type Found = owned::Found<Share>;
pub type Record = owned::Record<Notes>;

#[derive(Clone, Debug)]
pub struct Share {
    pub arn: RamArn,
    pub name: String,
    pub state: String,
    pub state_message: Option<String>,
    pub allows_external: bool,
    pub retains_on_leave: bool,
    pub feature_set: Option<String>,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub tags: Tags,
    pub principals: Associations,
    pub resources: Associations,
    pub sources: Associations,
    /// None where a resync could not list them.
    pub permissions: Option<Vec<Permission>>,
}

/// A principal, resource or source of a share.
pub struct Member(pub Role, pub String, pub Association);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Role {
    Principal,
    Resource,
    Source,
}

impl Share {
    /// RAM takes sources only beside a service principal.
    pub fn may_have_sources(&self, desired: &Desired) -> bool {
        !desired.sources.is_empty() || self.principals.keys().any(|principal| is_service(principal))
    }

    pub fn add(&mut self, Member(role, entity, association): Member) {
        let listed = match role {
            Role::Principal => &mut self.principals,
            Role::Resource => &mut self.resources,
            Role::Source => &mut self.sources,
        };
        // An entity that was removed and added again may be listed twice.
        if listed.get(&entity).is_none_or(|other| association.phase() < other.phase()) {
            listed.insert(entity, association);
        }
    }
}

impl owned::Resource for Share {
    type Notes = Notes;
    type Context = Catalogue;

    const NOUN: &str = "share";

    fn parse_arn(value: &str) -> Result<RamArn, String> {
        RamArn::share(value)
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

    fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }
}

/// By principal, resource or source.
pub type Associations = BTreeMap<String, Association>;

pub fn present(associations: &Associations) -> BTreeSet<String> {
    associations.iter().filter(|(_, association)| association.is_present()).map(|(entity, _)| entity.clone()).collect()
}

#[derive(Clone, Debug)]
pub struct Association {
    pub state: String,
    pub message: Option<String>,
    /// Outside the owner's Organization.
    pub is_external: bool,
}

/// What a state means to the planner. From the most to the least present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Associated,
    Associating,
    /// Suspended, restoring, or in a state that is new to us: present, but not well.
    Unhealthy,
    Disassociating,
    Failed,
    Disassociated,
}

impl Association {
    pub fn phase(&self) -> Phase {
        match self.state.as_str() {
            "ASSOCIATED" => Phase::Associated,
            "ASSOCIATING" => Phase::Associating,
            "DISASSOCIATING" => Phase::Disassociating,
            "FAILED" => Phase::Failed,
            "DISASSOCIATED" => Phase::Disassociated,
            _ => Phase::Unhealthy,
        }
    }

    pub fn is_present(&self) -> bool {
        self.phase() <= Phase::Unhealthy
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    pub arn: String,
    /// As RAM spells it. Compare it ignoring case.
    pub resource_type: String,
    pub is_default: bool,
    /// On a share, the one that is attached.
    pub version: u32,
}

/// Permissions that a plan may attach, by ARN.
pub type Catalogue = BTreeMap<String, Permission>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<Retries>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub referenced: Option<Remembered>,
}

/// When each declined or failed association was last tried again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// The digest of the inputs at the time. An edit wipes the slate.
    pub inputs: String,
    /// The value of `hawser.dev/reconcile-at` at the time. So does a new one.
    #[serde(default, rename = "reconcileAt", skip_serializing_if = "Option::is_none")]
    pub reconcile_at: Option<String>,
    pub at: BTreeMap<String, Timestamp>,
}
