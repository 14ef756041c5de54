//! What AWS's services agree on about tags.

use std::collections::BTreeMap;

pub type Tags = BTreeMap<String, String>;

/// Whether a caller may set or remove this tag.
pub fn is_valid(key: &str, value: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || " _.:/=+-@".contains(c);
    (1..=128).contains(&key.chars().count())
        && value.chars().count() <= 256
        && key.chars().chain(value.chars()).all(is_allowed)
        && !is_reserved(key)
}

pub fn is_reserved(key: &str) -> bool {
    key.to_lowercase().starts_with("aws:")
}
