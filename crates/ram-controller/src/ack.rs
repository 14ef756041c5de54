//! ACK's conventions: its annotations and conditions here, and its gates, tags and metrics below.

pub mod gates;
pub mod metrics;
pub mod tags;

use hawser_core::{
    Cause, Managed, Next, Options, Outcome, Problem, Upstream,
    aws::Region,
    conditions::{Condition, READY, Truth},
    controls::{self, Annotations, DeletionPolicy, UpstreamPolicy},
    resource::spelling,
    text::{self, given},
};
use serde::Serialize;

pub const ADOPTION_POLICY: &str = "services.k8s.aws/adoption-policy";
pub const ADOPTION_FIELDS: &str = "services.k8s.aws/adoption-fields";
pub const ADOPTED: &str = "services.k8s.aws/adopted";
pub const READ_ONLY: &str = "services.k8s.aws/read-only";
pub const IGNORE_FIELD_DRIFT: &str = "services.k8s.aws/ignore-field-drift";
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

const CONDITIONS: &[&str] = &[ADVISORY, REFERENCES_RESOLVED, ROLE_SELECTED];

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

pub fn is_read_only(object: &Annotations) -> Result<bool, Problem> {
    controls::is_true(object, READ_ONLY)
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
    let region = given(annotations.get(key)).map(Region::parse).transpose();
    region.map_err(|fault| Problem::invalid(format!("{place} {key}"), fault))
}

/// `ACK.Advisory`: worth showing in status, though it does not make the object unready.
pub fn advisory(reason: &str, message: &str) -> Condition {
    Condition::new(ADVISORY, Truth::True, reason, &text::message(message))
}

/// The options of every kind that ACK has.
pub fn options<M: Managed>() -> Options<M> {
    Options {
        upstream: &Ack,
        condition_types: CONDITIONS,
        guards: &[READ_ONLY, ADOPTION_POLICY, IGNORE_FIELD_DRIFT],
        ..Options::default()
    }
}

/// ACK's key on an object differs from that on a namespace, and each is easily put in the other's place.
fn misspelt_policy(annotations: &Annotations, place: &str, key: &str) -> Option<Problem> {
    let is_meant = |given: &&String| {
        [DELETION_POLICY, NAMESPACE_DELETION_POLICY].iter().any(|key| spelling::is_meant_as(given, key))
    };
    let given = annotations.keys().find(is_meant).filter(|_| !annotations.contains_key(key))?;
    Some(spelling::hold(place, given, key))
}

struct Ack;

impl Upstream for Ack {
    /// As in ACK, anything but exactly `delete` retains. So does being read-only, or possibly so.
    fn deletion_policy(&self, object: &Annotations, namespace: &Annotations) -> UpstreamPolicy {
        let read = |value: &String| if value == "delete" { DeletionPolicy::Delete } else { DeletionPolicy::Retain };
        let read_only = (is_read_only(object) != Ok(false)).then_some(DeletionPolicy::Retain);
        UpstreamPolicy {
            object: object.get(DELETION_POLICY).map(read).max(read_only),
            namespace: namespace.get(NAMESPACE_DELETION_POLICY).map(read),
            misspelling: misspelt_policy(object, "annotation", DELETION_POLICY)
                .or_else(|| misspelt_policy(namespace, "the namespace's annotation", NAMESPACE_DELETION_POLICY)),
        }
    }

    fn ignore_drift_key(&self) -> Option<&'static str> {
        Some(IGNORE_FIELD_DRIFT)
    }

    fn condition_types(&self) -> &'static [&'static str] {
        &[SYNCED, TERMINAL, RECOVERABLE]
    }

    fn conditions(&self, outcome: &Outcome) -> Vec<Condition> {
        let Problem { next, cause, reason, message, .. } = match outcome {
            Ok(ready) => return vec![Condition::new(SYNCED, Truth::True, ready.reason, &ready.message)],
            Err(problem) => problem,
        };
        let (synced, class) = match next {
            Next::Waiting => (Truth::False, None),
            Next::Blocked => (Truth::False, Some(RECOVERABLE)),
            Next::Retry => (Truth::Unknown, Some(RECOVERABLE)),
            Next::Terminal => (Truth::False, Some(TERMINAL)),
        };
        let resolved = match cause {
            Cause::ReferenceStalled => Some(Truth::False),
            Cause::ReferenceNotReady => Some(Truth::Unknown),
            _ => None,
        };
        let conditions = [
            Some(Condition::new(SYNCED, synced, reason, message)),
            class.map(|class| Condition::new(class, Truth::True, reason, message)),
            class.map(|class| Condition::new(READY, Truth::False, class, message)),
            resolved.map(|truth| Condition::new(REFERENCES_RESOLVED, truth, reason, message)),
        ];
        conditions.into_iter().flatten().collect()
    }
}
