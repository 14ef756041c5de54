//! How steps put their lists into words.

use hawser_core::{
    tags::{self, Tags},
    text,
};

/// "tag a", "2 tags a, b", or nothing.
pub fn phrase(noun: &str, items: &[String]) -> Option<String> {
    let list = text::join(items.iter().map(|item| item.replace(char::is_control, " ")), ", ");
    match items.len() {
        0 => None,
        1 => Some(format!("{noun} {list}")),
        count => Some(format!("{count} {noun}s {list}")),
    }
}

pub fn tag_phrase<'a>(tags: impl IntoIterator<Item = (&'a String, &'a String)>) -> Option<String> {
    phrase("tag", &tags.into_iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>())
}

/// Without the marks that the controller puts on all that it creates.
pub fn chosen_tags(tags: &Tags) -> Option<String> {
    tag_phrase(tags.iter().filter(|(key, _)| {
        !tags::is_ownership_key(key) && *key != tags::CLUSTER_UID && !key.starts_with("services.k8s.aws/")
    }))
}
