//! A share has one permission for each resource type: the declared one, or else the default.

use std::collections::BTreeMap;

use hawser_core::Problem;

use crate::share::{
    desired::Desired,
    model::{Association, Catalogue, Permission, Share},
    step::Step,
};

/// The declared permissions, by resource type in lower case.
pub fn by_type<'a>(desired: &Desired, catalogue: &'a Catalogue) -> Result<BTreeMap<String, &'a Permission>, Problem> {
    let mut declared = BTreeMap::new();
    for permission in desired.permissions.iter().filter_map(|arn| catalogue.get(arn)) {
        if let Some(other) = declared.insert(permission.resource_type.to_lowercase(), permission) {
            let Permission { arn, resource_type, .. } = permission;
            let fault = format!(
                "{} and {arn} are both for {resource_type}, and a share takes one for each type; remove one",
                other.arn
            );
            return Err(Problem::invalid(desired.permissions_path(), fault));
        }
    }
    Ok(declared)
}

/// The resource types whose default permission a plan may need.
pub fn types_to_reset<'a>(desired: &'a Desired, share: &'a Share) -> impl Iterator<Item = &'a str> {
    let attached = share.permissions.iter().flatten();
    attached
        .filter(|old| !old.is_default && !desired.permissions.contains(&old.arn))
        .map(|old| old.resource_type.as_str())
}

/// Replaces in place, so that the resources are never without a permission.
pub fn steps(desired: &Desired, share: &Share, catalogue: &Catalogue) -> Result<Vec<Step>, Problem> {
    let Some(attached) = &share.permissions else { return Ok(Vec::new()) };
    let declared = by_type(desired, catalogue)?;
    let same_type = |one: &Permission, other: &Permission| one.resource_type.eq_ignore_ascii_case(&other.resource_type);
    let mut steps = Vec::new();

    for new in declared.values().filter(|new| attached.iter().all(|old| old.arn != new.arn)) {
        let replaces = attached.iter().find(|old| same_type(old, new)).map(|old| old.arn.clone());
        steps.push(Step::Attach { permission: new.arn.clone(), replaces });
    }
    for old in attached {
        if let Some(&to) = desired.versions.get(&old.arn).filter(|newest| old.version < **newest) {
            let is_foreseen = desired.foreseen.contains(&old.arn) && to - old.version == 1;
            steps.push(Step::Move { permission: old.arn.clone(), from: old.version, to, is_foreseen });
        }
    }
    // RAM refuses to detach a permission while resources of its type remain.
    let is_empty = desired.resources.is_empty() && !share.resources.values().any(Association::is_present);
    for old in
        attached.iter().filter(|old| !old.is_default && !declared.contains_key(&old.resource_type.to_lowercase()))
    {
        steps.push(match catalogue.values().find(|default| default.is_default && same_type(default, old)) {
            Some(default) if default.arn == old.arn => continue,
            Some(default) if !is_empty => {
                Step::Attach { permission: default.arn.clone(), replaces: Some(old.arn.clone()) }
            }
            _ => Step::Detach(old.arn.clone()),
        });
    }
    Ok(steps)
}
