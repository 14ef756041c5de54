//! The fields whose value in the cloud stands, whatever the spec says.

use std::collections::BTreeSet;

use serde::Serialize;

use super::controls::{Annotations, IGNORE_DRIFT};
use crate::{problem::Problem, text};

/// The field that holds an object's own cloud tags.
pub const TAGS: &str = "spec.tags";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct IgnoredFields(BTreeSet<&'static str>);

impl IgnoredFields {
    pub const NONE: &Self = &Self(BTreeSet::new());

    /// A field that is not `ignorable` stops the object, since a guess could revert what the user meant to keep.
    pub fn read(object: &Annotations, upstream_key: Option<&str>, ignorable: &[&'static str]) -> Result<Self, Problem> {
        let mut ignored = BTreeSet::new();
        for (key, list) in [IGNORE_DRIFT].into_iter().chain(upstream_key).filter_map(|key| object.get_key_value(key)) {
            for given in text::comma_list(list).flat_map(str::split_whitespace) {
                let field =
                    find(given, ignorable).map_err(|fault| Problem::invalid(format!("annotation {key}"), fault));
                ignored.insert(field?);
            }
        }
        Ok(Self(ignored))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this field is ignored, or one that holds it.
    pub fn has(&self, field: &str) -> bool {
        let holds =
            |outer: &&str| field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.0.iter().any(holds)
    }

    /// Replaces `wanted` with `live` if the field is ignored.
    pub fn keep<T>(&self, field: &str, wanted: &mut T, live: impl FnOnce() -> T) {
        if self.has(field) {
            *wanted = live();
        }
    }
}

fn find(given: &str, ignorable: &[&'static str]) -> Result<&'static str, String> {
    let path = given.trim_start_matches('.').replace("[*]", "").replace("[]", "");
    let known = ignorable.iter().copied().find(|known| known.eq_ignore_ascii_case(&path));
    known.ok_or_else(|| match text::quote(given) {
        _ if ignorable.is_empty() => "this kind has no field whose drift can be ignored; remove it".to_owned(),
        quoted if path.contains('[') => {
            format!("{quoted} has an index; a field is ignored in all items, so leave it out")
        }
        quoted => format!("{quoted} is not a field whose drift can be ignored; choose from {}", ignorable.join(", ")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &str) -> Result<IgnoredFields, Problem> {
        IgnoredFields::read(&[(IGNORE_DRIFT.to_owned(), list.to_owned())].into(), None, &["spec.a", "spec.items.b"])
    }

    #[test]
    fn a_list_is_read_as_people_type_it() {
        let clean = read("spec.a,spec.items.b").unwrap();
        for typed in ["spec.a, spec.items[*].b,", ".spec.A\r\n.spec.items[].b\r\n", "\u{feff}spec.items.b spec.a"] {
            assert_eq!(read(typed).unwrap(), clean, "{typed}");
        }
        assert!(clean.has("spec.a") && clean.has("spec.a.inner") && !clean.has("spec.ab") && !clean.has("spec.items"));
        assert!(read("spec.items[0].b").unwrap_err().message.contains("has an index"));
        assert!(read("a").unwrap_err().message.contains("choose from spec.a, spec.items.b"));
    }
}
