//! The regions that an accelerator's owner leaves to others.

use std::collections::BTreeMap;

use hawser_core::{FieldErrors, aws::Region, check_name, tags::MAX_TAGS, text};

use super::Desired;
use crate::{api::Delegation, marks::Guest};

/// With a slash and a namespace, it must fit in a tag's value.
const MAX_CLUSTER_CHARS: usize = 190;

pub(super) fn read(specs: &[Delegation], desired: &Desired, errors: &mut FieldErrors) -> BTreeMap<String, Guest> {
    let mut guests = BTreeMap::new();
    for (index, spec) in specs.iter().enumerate() {
        let path = |field: &str| format!("spec.delegations[{index}].{field}");
        let (cluster, namespace) =
            (text::trim(&spec.cluster).to_owned(), text::trim(&spec.namespace).to_ascii_lowercase());
        errors.check(path("cluster"), check_cluster(&cluster));
        errors.check(path("namespace"), check_name(&namespace));
        let Some(region) = errors.check(path("region"), Region::parse(&spec.region)) else { continue };
        if let Some(group) = desired.groups().iter().find(|group| group.region == region) {
            errors.add(
                path("region"),
                format!(
                    "{} is in {region} too; remove that group in the same edit, and it stays as it is in AWS",
                    group.path
                ),
            );
        }
        if guests.insert(region.to_string(), Guest { cluster, namespace }).is_some() {
            errors.add(path("region"), format!("{region} is delegated twice, and a region has one guest; remove one"));
        }
    }
    if !guests.is_empty() && desired.tags.tags.len() + guests.len() > MAX_TAGS {
        errors.add(
            "spec.delegations",
            format!("each takes a tag, and AWS takes {MAX_TAGS} in all; remove some of spec.tags"),
        );
    }
    guests
}

fn check_cluster(name: &str) -> Result<(), String> {
    let fits_tag = name.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c));
    if fits_tag && (1..=MAX_CLUSTER_CHARS).contains(&name.chars().count()) {
        return Ok(());
    }
    Err(format!("{} is not a cluster's name; give the --cluster-name of one guest", text::quote(name)))
}
