//! The `hawser.dev/…` annotations by which a user steers any object.

use std::collections::BTreeMap;

use clap::ValueEnum;
use kube::{Resource, ResourceExt};

use super::{record, spelling};
use crate::{kube::Event, problem::Problem, text};

pub type Annotations = BTreeMap<String, String>;

const PREFIX: &str = "hawser.dev/";
pub const PAUSED: &str = "hawser.dev/paused";
pub const DRIFT: &str = "hawser.dev/drift";
pub const DELETION_POLICY: &str = "hawser.dev/deletion-policy";
pub const PROTECT: &str = "hawser.dev/protect";
pub const IGNORE_DRIFT: &str = "hawser.dev/ignore-drift";
/// Its value is the UID of the cluster that takes the resource over. It is removed once that is done.
pub const CLAIM: &str = "hawser.dev/claim";
/// Needs no code of its own: a change to any annotation causes a reconcile.
pub const RECONCILE_AT: &str = "hawser.dev/reconcile-at";

/// What to do when the cloud changed and the inputs did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Drift {
    Repair,
    Report,
}

/// What becomes of the cloud resource when its object is deleted. The safer choice is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum DeletionPolicy {
    Delete,
    Retain,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Switch {
    True,
    False,
}

/// The deletion policy in an upstream controller's spelling.
#[derive(Clone, Debug, Default)]
pub struct UpstreamPolicy {
    pub object: Option<DeletionPolicy>,
    pub namespace: Option<DeletionPolicy>,
    /// An annotation that may be meant as one of the two.
    pub misspelling: Option<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Controls {
    pub paused: bool,
    pub drift: Drift,
    pub deletion: DeletionPolicy,
}

impl Controls {
    /// The object's controls, with `self` as the defaults. A value that can't be read stops the
    /// object, because a guess could delete what the user meant to keep.
    pub fn overridden_by(
        self,
        object: &Annotations,
        namespace: &Annotations,
        upstream: &UpstreamPolicy,
    ) -> Result<Self, Problem> {
        let policy = match choice(object, "annotation", DELETION_POLICY)?.max(upstream.object) {
            Some(policy) => Some(policy),
            None => choice(namespace, "the namespace's annotation", DELETION_POLICY)?.max(upstream.namespace),
        };
        is_true(object, PROTECT)?;
        let doubted_drift = spelling::misspelling(object, "annotation", DRIFT).map(|_| Drift::Report);
        Ok(Self {
            paused: is_true(object, PAUSED)?,
            drift: choice(object, "annotation", DRIFT)?.or(doubted_drift).unwrap_or(self.drift),
            deletion: policy.unwrap_or(self.deletion),
        })
    }
}

/// Why the object may not be deleted, if it is protected or may be meant to be.
pub(crate) fn protection(object: &Annotations) -> Option<Problem> {
    let message = format!("annotation {PROTECT} keeps the object and its resource from being deleted; remove it first");
    let is_protected = is_true(object, PROTECT) != Ok(false);
    is_protected
        .then(|| Problem::terminal("Protected", message))
        .or_else(|| spelling::misspelling(object, "annotation", PROTECT))
}

/// Whether the object is being deleted, and is not protected from that.
pub fn is_leaving(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some() && protection(object.annotations()).is_none()
}

/// Why a deletion is held, if the user may have meant to retain the resource. The object's own policy settles it.
pub(crate) fn doubt_about_deletion(
    object: &Annotations,
    namespace: &Annotations,
    upstream: UpstreamPolicy,
) -> Option<Problem> {
    let says_retain = |(key, value): &(&String, &String)| {
        key.starts_with(PREFIX) && *key != DELETION_POLICY && text::trim(value).eq_ignore_ascii_case("retain")
    };
    let doubt = |(annotations, place): (&Annotations, &str)| {
        let by_value = annotations.iter().find(says_retain).map(|(key, _)| spelling::hold(place, key, DELETION_POLICY));
        spelling::misspelling(annotations, place, DELETION_POLICY).or(by_value)
    };
    let doubt = [(object, "annotation"), (namespace, "the namespace's annotation")].into_iter().find_map(doubt);
    doubt.or(upstream.misspelling).filter(|_| !object.contains_key(DELETION_POLICY) && upstream.object.is_none())
}

/// Reads an annotation that is `true` or `false`, in any letter case. Absent is false.
pub fn is_true(annotations: &Annotations, key: &str) -> Result<bool, Problem> {
    Ok(choice(annotations, "annotation", key)? == Some(Switch::True))
}

/// Reads an annotation that holds one of `T`'s names, in any letter case.
pub fn choice<T: ValueEnum>(annotations: &Annotations, place: &str, key: &str) -> Result<Option<T>, Problem> {
    let Some(value) = annotations.get(key) else { return Ok(None) };
    T::from_str(text::trim(value), true).map(Some).map_err(|_| {
        let variants = T::value_variants().iter().filter_map(T::to_possible_value);
        let names = text::join(variants.map(|variant| text::quote(variant.get_name())), " or ");
        Problem::invalid(format!("{place} {key}"), format!("{} is not valid; use {names}", text::quote(value)))
    })
}

/// A warning for annotations under our prefix that mean nothing, such as `hawser.dev/pause`.
pub(crate) fn misspelt(annotations: &Annotations, own: &[&str]) -> Option<Event> {
    let controls = [&[PAUSED, DRIFT, IGNORE_DRIFT, DELETION_POLICY, PROTECT, CLAIM, RECONCILE_AT], own].concat();
    let unknown: Vec<&str> = annotations
        .keys()
        .map(String::as_str)
        .filter(|key| key.to_ascii_lowercase().starts_with(PREFIX))
        .filter(|key| !controls.contains(key) && ![record::ID, record::RECORD].contains(key))
        .collect();
    (!unknown.is_empty()).then(|| {
        let (unknown, known) = (text::some_of(unknown, ", "), controls.join(", "));
        Event::warning("UnknownAnnotation", format!("annotation {unknown} has no effect; the controls are {known}"))
    })
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::{
        DeletionPolicy::{Delete, Retain},
        *,
    };

    const DEFAULTS: Controls = Controls { paused: false, drift: Drift::Repair, deletion: Delete };

    fn annotation(key: &str, value: Option<&str>) -> Annotations {
        value.map(|value| (key.to_owned(), value.to_owned())).into_iter().collect()
    }

    fn read(key: &str, value: &str) -> Result<Controls, Problem> {
        DEFAULTS.overridden_by(&annotation(key, Some(value)), &Annotations::new(), &UpstreamPolicy::default())
    }

    #[test]
    fn the_object_beats_the_namespace_which_beats_the_flag_and_retain_wins_a_tie() {
        for (object, upstream_object, namespace, upstream_namespace, flag, expected) in [
            (None, None, None, None, Retain, Retain),
            (None, None, Some("delete"), None, Retain, Delete),
            (None, None, Some("retain"), None, Delete, Retain),
            (Some("delete"), None, Some("retain"), None, Retain, Delete),
            (None, Some(Delete), Some("retain"), None, Retain, Delete),
            (Some("delete"), Some(Retain), None, None, Delete, Retain),
            (Some("retain"), Some(Delete), None, None, Delete, Retain),
            (None, None, Some("delete"), Some(Retain), Delete, Retain),
        ] {
            let controls = Controls { deletion: flag, ..DEFAULTS }.overridden_by(
                &annotation(DELETION_POLICY, object),
                &annotation(DELETION_POLICY, namespace),
                &UpstreamPolicy { object: upstream_object, namespace: upstream_namespace, misspelling: None },
            );
            assert_eq!(controls.unwrap().deletion, expected, "{object:?} {upstream_object:?} {namespace:?}");
        }
    }

    #[test]
    fn values_are_read_in_any_case_and_with_stray_space() {
        assert!(read(PAUSED, " True\r\n").unwrap().paused);
        assert!(!read(PAUSED, "FALSE").unwrap().paused);
        assert_eq!(read(DRIFT, "Report").unwrap().drift, Drift::Report);
    }

    #[test]
    fn an_unreadable_value_names_the_annotation_and_the_choices() {
        assert_eq!(
            read(DELETION_POLICY, "orphan").unwrap_err().message,
            r#"annotation hawser.dev/deletion-policy: "orphan" is not valid; use "delete" or "retain""#
        );
    }

    #[test]
    fn only_unknown_keys_under_our_prefix_draw_a_warning() {
        assert!(misspelt(&annotation("hawser.dev/pause", Some("true")), &[]).is_some());
        assert!(misspelt(&annotation("hawser.dev/own", Some("true")), &["hawser.dev/own"]).is_none());
        assert!(misspelt(&annotation(PAUSED, Some("true")), &[]).is_none());
        assert!(misspelt(&annotation("example.com/pause", Some("true")), &[]).is_none());
    }

    #[test]
    fn a_choice_keeps_the_laws_of_a_parser() {
        Parser::of("delete|retain", |value| read(DELETION_POLICY, value).map(|all| format!("{:?}", all.deletion)))
            .ignores_padding()
            .ignores_case()
            .withstands_damage("Delete|Retain", &[r#"use "delete" or "retain""#]);
    }
}
