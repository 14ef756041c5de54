//! ACK's conventions: its annotations and conditions here, and its flags, gates, tags and metrics below.

pub mod flags;
pub mod gates;
pub mod metrics;
pub mod tags;

use hawser_core::{
    Next, Notice, Outcome, Problem,
    aws::Region,
    conditions::{Condition, READY, Truth},
    controls::{self, Annotations, DeletionPolicy, PeerPolicy},
    text,
};
use serde::Serialize;

pub const ADOPTION_POLICY: &str = "services.k8s.aws/adoption-policy";
pub const ADOPTION_FIELDS: &str = "services.k8s.aws/adoption-fields";
pub const ADOPTED: &str = "services.k8s.aws/adopted";
pub const READ_ONLY: &str = "services.k8s.aws/read-only";
const REGION: &str = "services.k8s.aws/region";
const DEFAULT_REGION: &str = "services.k8s.aws/default-region";
const DELETION_POLICY: &str = "services.k8s.aws/deletion-policy";
const NAMESPACE_DELETION_POLICY: &str = "ram.services.k8s.aws/deletion-policy";

pub const SYNCED: &str = "ACK.ResourceSynced";
pub const TERMINAL: &str = "ACK.Terminal";
const RECOVERABLE: &str = "ACK.Recoverable";
const ADVISORY: &str = "ACK.Advisory";
pub const REFERENCES_RESOLVED: &str = "ACK.ReferencesResolved";
pub const ROLE_SELECTED: &str = "ACK.IAMRoleSelected";
pub const CONDITIONS: &[&str] = &[SYNCED, TERMINAL, RECOVERABLE, ADVISORY, REFERENCES_RESOLVED, ROLE_SELECTED];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
pub enum AdoptionPolicy {
    /// The resource must exist, and the spec is filled in from it.
    Adopt,
    /// The spec wins.
    AdoptOrCreate,
}

pub fn adoption_policy(object: &Annotations) -> Result<Option<AdoptionPolicy>, Problem> {
    controls::choice(object, "annotation", ADOPTION_POLICY)
}

pub fn was_adopted(object: &Annotations) -> Result<bool, Problem> {
    controls::is_true(object, ADOPTED)
}

/// The value without stray space, unless it is blank: charts pass an empty string for what is not set.
pub fn given(value: Option<&String>) -> Option<&str> {
    value.map(|value| text::trim(value)).filter(|value| !value.is_empty())
}

pub fn is_read_only(object: &Annotations) -> Result<bool, Problem> {
    controls::is_true(object, READ_ONLY)
}

/// As in ACK, anything but exactly `delete` retains. So does being read-only, or possibly so.
pub fn deletion_policy(object: &Annotations, namespace: &Annotations) -> PeerPolicy {
    let read = |value: &String| if value == "delete" { DeletionPolicy::Delete } else { DeletionPolicy::Retain };
    let read_only = (is_read_only(object) != Ok(false)).then_some(DeletionPolicy::Retain);
    PeerPolicy {
        object: object.get(DELETION_POLICY).map(read).max(read_only),
        namespace: namespace.get(NAMESPACE_DELETION_POLICY).map(read),
    }
}

/// The region that the object or else its namespace asks for.
pub fn asked_region(object: &Annotations, namespace: &Annotations) -> Result<Option<Region>, Problem> {
    match region(object, "annotation", REGION)? {
        Some(region) => Ok(Some(region)),
        None => region(namespace, "the namespace's annotation", DEFAULT_REGION),
    }
}

/// Refuses an object whose annotation names another region than its resource's.
pub fn check_region(object: &Annotations, actual: &Region) -> Result<(), Problem> {
    match region(object, "annotation", REGION)? {
        Some(asked) if asked != *actual => Err(Problem::invalid(
            format!("annotation {REGION}"),
            format!(
                "it says {asked}, but the resource is in {actual} and cannot move; correct or remove the annotation"
            ),
        )),
        _ => Ok(()),
    }
}

pub fn no_region() -> Problem {
    Problem::invalid(format!("annotation {REGION}"), "no region is known; set it, or give the controller AWS_REGION")
}

fn region(annotations: &Annotations, place: &str, key: &str) -> Result<Option<Region>, Problem> {
    given(annotations.get(key))
        .map(Region::parse)
        .transpose()
        .map_err(|fault| Problem::invalid(format!("{place} {key}"), fault))
}

/// For what an object asks, but the administrator has not turned on.
pub fn not_allowed(what: &str, flag: &str) -> Problem {
    Problem::terminal(
        "NotAllowed",
        format!("{what} needs the controller to run with {flag}; ask for that, or remove it"),
    )
}

pub fn conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
    let mut conditions = match outcome {
        Ok(ready) => vec![Condition::new(SYNCED, Truth::True, ready.reason, &ready.message)],
        Err(Problem { next, reason, message, .. }) => {
            let (synced, class) = match next {
                Next::Waiting => (Truth::False, None),
                Next::Blocked => (Truth::False, Some(RECOVERABLE)),
                Next::Retry => (Truth::Unknown, Some(RECOVERABLE)),
                Next::Terminal => (Truth::False, Some(TERMINAL)),
            };
            let classed = class.into_iter().flat_map(|class| {
                [
                    Condition::new(class, Truth::True, reason, message),
                    Condition::new(READY, Truth::False, class, message),
                ]
            });
            [Condition::new(SYNCED, synced, reason, message)].into_iter().chain(classed).collect()
        }
    };
    conditions
        .extend(advisory.map(|advisory| Condition::new(ADVISORY, Truth::True, advisory.reason, &advisory.message)));
    conditions
}
