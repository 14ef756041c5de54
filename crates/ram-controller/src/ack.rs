//! ACK's conventions: its annotations and its conditions.

use hawser_core::{
    Next, Notice, Outcome, Problem,
    aws::Region,
    conditions::{Condition, READY, Truth},
    controls::{self, Annotations, DeletionPolicy, PeerPolicy},
    text,
};

pub const ADOPTION_POLICY: &str = "services.k8s.aws/adoption-policy";
pub const READ_ONLY: &str = "services.k8s.aws/read-only";
const REGION: &str = "services.k8s.aws/region";
const DEFAULT_REGION: &str = "services.k8s.aws/default-region";
const DELETION_POLICY: &str = "services.k8s.aws/deletion-policy";
const NAMESPACE_DELETION_POLICY: &str = "ram.services.k8s.aws/deletion-policy";
/// With these, ACK would act in another account or through another endpoint.
const REDIRECTIONS: [&str; 3] =
    ["services.k8s.aws/owner-account-id", "services.k8s.aws/team-id", "services.k8s.aws/endpoint-url"];

const SYNCED: &str = "ACK.ResourceSynced";
const TERMINAL: &str = "ACK.Terminal";
const RECOVERABLE: &str = "ACK.Recoverable";
const ADVISORY: &str = "ACK.Advisory";
pub const CONDITIONS: &[&str] = &[SYNCED, TERMINAL, RECOVERABLE, ADVISORY];

#[derive(Clone, clap::ValueEnum)]
enum AdoptionPolicy {
    Adopt,
    AdoptOrCreate,
}

pub fn is_adopting(object: &Annotations) -> Result<bool, Problem> {
    Ok(controls::choice::<AdoptionPolicy>(object, "annotation", ADOPTION_POLICY)?.is_some())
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

/// Refuses an object whose annotation names another region than its share's.
pub fn check_region(object: &Annotations, actual: &Region) -> Result<(), Problem> {
    match region(object, "annotation", REGION)? {
        Some(asked) if asked != *actual => Err(Problem::invalid(
            format!("annotation {REGION}"),
            format!("it says {asked}, but the share is in {actual} and cannot move; correct or remove the annotation"),
        )),
        _ => Ok(()),
    }
}

pub fn no_region() -> Problem {
    Problem::invalid(format!("annotation {REGION}"), "no region is known; set it, or give the controller AWS_REGION")
}

fn region(annotations: &Annotations, place: &str, key: &str) -> Result<Option<Region>, Problem> {
    let value = annotations.get(key).filter(|value| !text::trim(value).is_empty());
    value
        .map(|value| Region::parse(value))
        .transpose()
        .map_err(|fault| Problem::invalid(format!("{place} {key}"), fault))
}

/// Refuses a namespace that ACK would serve with other credentials. Using our own instead would
/// make or join a share in the wrong account.
pub fn check_namespace(namespace: &Annotations) -> Result<(), Problem> {
    match REDIRECTIONS.into_iter().find(|key| namespace.get(*key).is_some_and(|value| !value.is_empty())) {
        Some(key) => Err(unsupported(
            &format!("the namespace's annotation {key}"),
            "the controller acts only with its own credentials, so remove it and run one controller for each account",
        )),
        None => Ok(()),
    }
}

pub fn unsupported(what: &str, fix: &str) -> Problem {
    Problem::terminal("Unsupported", format!("{what} is not supported; {fix}"))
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
