//! The tags by which the clusters that share an accelerator, and people, tell each other about a region.
//!
//! They may be typed into a console or a Terraform file, so they are read leniently.

use std::collections::BTreeMap;

use derive_more::Display;
use hawser_core::{tags::Tags, text};
use itertools::Itertools;
use serde::Serialize;

/// Its value is a [`Guest`].
pub const DELEGATE: &str = "hawser.dev/delegate/";
/// Any value but `false` counts. No controller sets or removes it.
pub const DRAINED: &str = "hawser.dev/drained/";
/// The dials to go back to after a drain, as `<listener id>=<dial>` with spaces between.
pub const DIALS: &str = "hawser.dev/dials/";

/// Whom a region is delegated to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
#[display("{cluster}/{namespace}")]
pub struct Guest {
    pub cluster: String,
    pub namespace: String,
}

/// By listener id.
pub type Dials = BTreeMap<String, f32>;

pub fn is_mark(key: &str) -> bool {
    [DELEGATE, DRAINED, DIALS].iter().any(|prefix| region_in(key, prefix).is_some())
}

fn region_in(key: &str, prefix: &str) -> Option<String> {
    Some(text::trim(key).to_ascii_lowercase().strip_prefix(prefix)?.to_owned())
}

/// Each region that has this mark, with the mark's value. The keys that a controller writes come last, so that they win.
fn marked<'a>(tags: &'a Tags, prefix: &'a str) -> impl Iterator<Item = (String, &'a str)> {
    let found = tags.iter().filter_map(|(key, value)| Some((key, region_in(key, prefix)?, text::trim(value))));
    found
        .sorted_by_key(|(key, region, _)| key.strip_prefix(prefix) == Some(region))
        .map(|(_, region, value)| (region, value))
}

/// The keys of a region's mark, as they were typed.
pub fn keys(tags: &Tags, prefix: &str, region: &str) -> Vec<String> {
    tags.keys().filter(|key| region_in(key, prefix).is_some_and(|its| its == region)).cloned().collect()
}

pub fn tag(prefix: &str, region: &str, value: &impl std::fmt::Display) -> Tags {
    [(format!("{prefix}{region}"), value.to_string())].into()
}

/// By region.
pub fn guests(tags: &Tags) -> BTreeMap<String, Guest> {
    let guest = |value: &str| {
        let (cluster, namespace) = value.rsplit_once('/').unwrap_or((value, ""));
        Guest { cluster: text::trim(cluster).to_owned(), namespace: text::trim(namespace).to_ascii_lowercase() }
    };
    marked(tags, DELEGATE).map(|(region, value)| (region, guest(value))).collect()
}

pub fn drained(tags: &Tags) -> impl Iterator<Item = String> {
    marked(tags, DRAINED).filter(|(_, value)| !value.eq_ignore_ascii_case("false")).map(|(region, _)| region)
}

pub fn is_drained(tags: &Tags, region: &str) -> bool {
    drained(tags).any(|drained| drained == region)
}

pub fn dials(tags: &Tags, region: &str) -> Dials {
    let entries = marked(tags, DIALS).filter(|(its, _)| its == region).flat_map(|(_, value)| value.split_whitespace());
    let entry = |entry: &str| {
        let (listener, dial) = entry.split_once('=')?;
        Some((listener.to_owned(), dial.parse().ok().filter(|dial| (0.0..=100.0).contains(dial))?))
    };
    entries.filter_map(entry).collect()
}

pub fn dials_tag(region: &str, dials: &Dials) -> Tags {
    tag(DIALS, region, &text::join(dials.iter().map(|(listener, dial)| format!("{listener}={dial}")), " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_people_type_reads_as_the_clean_form() {
        let tags = [
            (" Hawser.dev/Delegate/EU-West-1", " arn:aws:eks:x:cluster/Prod / Web\r\n"),
            ("hawser.dev/drained/eu-west-1 ", ""),
            ("hawser.dev/drained/us-east-1", "False"),
            ("hawser.dev/dials/eu-west-1", "a=12.5  b=NaN c=101 d"),
        ];
        let tags: Tags = tags.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        assert!(tags.keys().all(|key| is_mark(key)));
        assert_eq!(guests(&tags)["eu-west-1"].to_string(), "arn:aws:eks:x:cluster/Prod/web");
        let both = tag(DELEGATE, "eu-west-1 ", &"old/web").into_iter().chain(tag(DELEGATE, "eu-west-1", &"new/web"));
        assert_eq!(guests(&both.collect())["eu-west-1"].cluster, "new");
        assert_eq!(drained(&tags).collect::<Vec<_>>(), ["eu-west-1"]);
        assert_eq!(dials_tag("eu-west-1", &dials(&tags, "eu-west-1"))["hawser.dev/dials/eu-west-1"], "a=12.5");
    }
}
