//! What a share takes from `Permission` objects: their ARNs, and the versions to be on.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{
    Cache, Key, Outcome, Problem, Stored,
    conditions::{Condition, Truth},
    text,
};
use kube::ResourceExt;

use crate::{
    ack::{self, REFERENCES_RESOLVED, given},
    api::{Permission, Reporting, ResourceShare},
};

const UNREADY: &str = "ReferenceNotReady";
const STALLED: &str = "ReferenceStalled";

pub struct References {
    pub permissions: Cache<Permission>,
    pub may_cross_namespaces: bool,
}

impl References {
    pub fn resolve(&self, share: &ResourceShare) -> Result<BTreeSet<String>, Problem> {
        if !share.spec.permission_refs.is_empty() && !share.spec.permission_arns.is_empty() {
            return Err(Problem::invalid(
                "spec.permissionRefs",
                "it cannot go with spec.permissionARNs; keep one of them",
            ));
        }
        let resolve = |(index, key): (usize, Option<Key>)| {
            let path = format!("spec.permissionRefs[{index}].from");
            let key = key.ok_or_else(|| Problem::invalid(format!("{path}.name"), "give the name of a Permission"))?;
            if key.namespace != Key::of(share).namespace && !self.may_cross_namespaces {
                return Err(ack::not_allowed(&format!("{path}.namespace"), "--enable-cross-namespace"));
            }
            arn_of(&format!("{path}: Permission {key}"), self.permissions.get(&key).as_deref())
        };
        targets(share).enumerate().map(resolve).collect()
    }

    /// The version of each of `arns` that an object manages. The others are not ours to move a share between.
    pub fn versions(&self, arns: &BTreeSet<String>) -> BTreeMap<String, u32> {
        if arns.is_empty() {
            return BTreeMap::new();
        }
        let versions = self.permissions.select(|_, stored| {
            let permission = stored.decoded()?;
            let arn = arns.get(permission.reported_arn()?).filter(|_| permission.holds(ack::SYNCED).is_some())?;
            let version = permission.status.as_ref()?.version.as_deref()?.parse().ok()?;
            (ack::is_read_only(permission.annotations()) == Ok(false)).then(|| (arn.clone(), version))
        });
        versions.into_iter().collect()
    }
}

fn targets(share: &ResourceShare) -> impl Iterator<Item = Option<Key>> {
    share.spec.permission_refs.iter().map(|reference| {
        let from = reference.from.as_ref()?;
        let namespace = given(from.namespace.as_ref()).or(share.metadata.namespace.as_deref());
        Some(Key::new(namespace, given(from.name.as_ref())?))
    })
}

fn arn_of(named: &str, stored: Option<&Stored<Permission>>) -> Result<String, Problem> {
    let Some(stored) = stored else {
        let fix = "create it where the controller watches, or correct the name";
        return Err(Problem::blocked(UNREADY, format!("{named} does not exist; {fix}")));
    };
    let Some(permission) = stored.decoded().filter(|permission| permission.holds(ack::TERMINAL).is_none()) else {
        return Err(Problem::blocked(STALLED, format!("{named} is stalled; see its status")));
    };
    if permission.metadata.deletion_timestamp.is_some() {
        return Err(Problem::blocked(UNREADY, format!("{named} is being deleted; remove the reference")));
    }
    let arn = permission.reported_arn().filter(|_| permission.holds(ack::SYNCED).is_some());
    arn.map(str::to_owned).ok_or_else(|| Problem::waiting(UNREADY, format!("{named} is not ready yet; see its status")))
}

/// The shares that name `changed`, by reference or by ARN.
pub fn affected(changed: &Stored<Permission>, shares: &Cache<ResourceShare>) -> Vec<Key> {
    let (changed_key, arn) = (Some(Key::of(changed)), changed.decoded().and_then(Reporting::reported_arn));
    shares.select(|key, stored| {
        let share = stored.decoded()?;
        let has_arn =
            |arn: &str| share.spec.permission_arns.iter().any(|typed| text::trim(typed).eq_ignore_ascii_case(arn));
        (targets(share).any(|target| target == changed_key) || arn.is_some_and(has_arn)).then(|| key.clone())
    })
}

pub fn resolved() -> Condition {
    Condition::new(REFERENCES_RESOLVED, Truth::True, "Resolved", "every Permission that it refers to is ready")
}

pub fn unresolved(outcome: &Outcome) -> Option<Condition> {
    let Problem { reason, message, .. } = outcome.as_ref().err()?;
    let truth = match *reason {
        STALLED => Truth::False,
        UNREADY => Truth::Unknown,
        _ => return None,
    };
    Some(Condition::new(REFERENCES_RESOLVED, truth, reason, message))
}
