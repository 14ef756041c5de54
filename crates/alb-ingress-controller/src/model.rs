//! What the planner is told about the cloud, and what it remembers of it.

mod rejections;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::Problem;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
pub use rejections::{Rejections, SetAside};
use serde::{Deserialize, Serialize};

use crate::{chain::Chain, names, routing::Turns, spec::Defaults, stackit::wire::LoadBalancer};

/// Stored on the class.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The project and region, so that a changed config is not mistaken for a lost load balancer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Set while a create may have happened and has not been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_requested_at: Option<Timestamp>,
    /// When each certificate was sent, by name, until the load balancer is seen to have it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub uploads: BTreeMap<String, Timestamp>,
    /// The keys of the extra labels, which tells one that left the config from somebody else's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The load balancer was made with the standard routing defaults.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_standard_defaults: bool,
    /// Which of `logs` and `metrics` the class's annotations have set. Others are left as they are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sinks: Vec<String>,
    /// A [claim](crate::routing::claim) for each namespace and host that it serves.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub host_claims: BTreeSet<String>,
    /// The same for the names in each attached certificate, which lets the namespace renew it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub certificate_claims: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub challenge_turns: Turns,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub leaving: Leaving,
    /// The [`short_uid`] of each Ingress that it serves. Another controller may replace the address at once.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub served: BTreeSet<String>,
}

pub fn short_uid(uid: &str) -> String {
    names::short(&hawser_core::digest(&uid)).to_owned()
}

/// By UID, the Ingresses that have moved to another class, and when that was first seen to serve them.
pub type Leaving = BTreeMap<String, Option<Timestamp>>;

impl Record {
    pub fn has_served(&self, uid: &str) -> bool {
        self.leaving.contains_key(uid) || self.served.contains(&short_uid(uid))
    }

    /// Or may have.
    pub fn has_load_balancer(&self) -> bool {
        self.name.is_some() || self.create_requested_at.is_some()
    }

    /// The routing defaults that the class began with. Those of a load balancer that somebody else made are STACKIT's.
    pub fn defaults(&self, live: Option<&LoadBalancer>) -> Defaults {
        let is_standard = match live {
            Some(live) if live.labels.contains_key(names::DEFAULTS_LABEL) => true,
            _ if self.has_load_balancer() => self.has_standard_defaults,
            live => live.is_none(),
        };
        if is_standard { Defaults::Standard } else { Defaults::Stackit }
    }
}

#[derive(Clone, Debug)]
pub struct Observed {
    /// The one with the class's name, or else those with its label.
    pub candidates: Vec<LoadBalancer>,
    /// The id of the earlier class that the one candidate was made for. This class is to take it.
    pub predecessor: Option<String>,
    /// Those with the class's label. Routes and targets can be kept up to date without them.
    pub certificates: Result<Arc<[Certificate]>, Problem>,
    /// By the name of a certificate to upload, or the id of one to delete.
    pub failures: BTreeMap<String, Failure>,
    pub rejections: Rejections,
    /// When this process last wrote the load balancer.
    pub written_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Certificate {
    pub id: String,
    pub name: String,
    pub chain: Option<Chain>,
    /// The names of the load balancers that use it.
    pub users: Vec<String>,
}

impl Certificate {
    /// The name vouches for our own upload even if STACKIT should return it in another form.
    pub fn holds(&self, chain: &Chain) -> bool {
        self.chain.as_ref().is_some_and(|own| own.digest == chain.digest)
            || self.name.rsplit('-').next() == Some(names::short(&chain.digest))
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub problem: Problem,
    pub at: Timestamp,
}

impl Failure {
    /// What STACKIT refused is not sent again for an hour.
    pub fn stands_at(&self, now: Timestamp) -> bool {
        now.duration_since(self.at) < SignedDuration::from_hours(1)
    }
}
