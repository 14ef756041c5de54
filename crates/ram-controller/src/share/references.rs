//! What a share takes from `Permission` objects: their ARNs, and the versions to be on.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{
    Cache, Cause, Index, Key, Next, Problem, Stored,
    conditions::{Condition, Truth},
    decoded,
    text::{self, given},
};
use kube::ResourceExt;

use crate::{
    ack::{self, REFERENCES_RESOLVED},
    api::{Permission, Reporting, ResourceShare},
    permission,
};

pub struct References {
    pub permissions: Cache<Permission>,
    by_arn: Index<Permission>,
    may_cross_namespaces: bool,
}

impl References {
    pub fn new(permissions: &Cache<Permission>, may_cross_namespaces: bool) -> Self {
        let by_arn = permissions.index(|permission| permission.reported_arn().map(str::to_owned));
        Self { permissions: permissions.clone(), by_arn, may_cross_namespaces }
    }

    /// `plan` gives a `prefix`, which the ARNs of the account's permissions begin with. It then waits for none.
    pub fn resolve(&self, share: &ResourceShare, prefix: Option<&str>) -> Result<BTreeSet<String>, Problem> {
        if !share.spec.permission_refs.is_empty() && !share.spec.permission_arns.is_empty() {
            return Err(Problem::invalid(
                "spec.permissionRefs",
                "it cannot go with spec.permissionARNs; keep one of them",
            ));
        }
        if !(share.spec.permission_refs.is_empty() && share.spec.permission_arns.is_empty()) {
            self.permissions.check_listed()?;
        }
        let resolve = |(index, key): (usize, Option<Key>)| {
            let path = format!("spec.permissionRefs[{index}].from");
            let key = key.ok_or_else(|| Problem::invalid(format!("{path}.name"), "give the name of a Permission"))?;
            if key.namespace != Key::of(share).namespace && !self.may_cross_namespaces {
                return Err(Problem::not_allowed(&format!("{path}.namespace"), "--enable-cross-namespace"));
            }
            arn_of(&format!("{path}: Permission {key}"), self.permissions.get(&key).as_deref(), prefix)
        };
        targets(share).enumerate().map(resolve).collect()
    }

    /// The version of each of `arns` that an object manages. The others are not ours to move a share between.
    pub fn versions(&self, arns: &BTreeSet<String>, is_plan: bool) -> BTreeMap<String, u32> {
        let version = |permission: &Permission| {
            let is_managed = ack::is_read_only(permission.annotations()) == Ok(false);
            if let Some(next) = (is_plan && is_managed).then(|| permission::next_version(permission)).flatten() {
                return Some(next);
            }
            permission.holds(ack::SYNCED).filter(|_| is_managed)?;
            permission.status.as_ref()?.version.as_deref()?.parse().ok()
        };
        arns.iter()
            .filter_map(|arn| Some((arn.clone(), decoded(&self.by_arn.get(arn)).filter_map(version).last()?)))
            .collect()
    }

    /// By ARN, the resource type of each of `arns` that an object is yet to create.
    pub fn expected(&self, arns: &BTreeSet<String>, prefix: &str) -> BTreeMap<String, String> {
        let unknown = arns.iter().filter(|arn| arn.starts_with(prefix) && self.by_arn.get(arn).is_empty());
        let with_type = |arn: &String| {
            let creators = self
                .permissions
                .all(|one| one.reported_arn().is_none() && expected_arn(one, prefix).as_ref() == Some(arn));
            Some((arn.clone(), decoded(&creators).find_map(|creator| creator.spec.resource_type.clone())?))
        };
        unknown.filter_map(with_type).collect()
    }
}

fn targets(share: &ResourceShare) -> impl Iterator<Item = Option<Key>> {
    share.spec.permission_refs.iter().map(|reference| {
        let from = reference.from.as_ref()?;
        let namespace = given(from.namespace.as_ref()).or(share.metadata.namespace.as_deref());
        Some(Key::new(namespace, given(from.name.as_ref())?))
    })
}

fn expected_arn(permission: &Permission, prefix: &str) -> Option<String> {
    let by_name = || Some(format!("{prefix}{}", given(permission.spec.name.as_ref())?));
    permission.reported_arn().map(str::to_owned).or_else(by_name)
}

fn arn_of(named: &str, stored: Option<&Stored<Permission>>, prefix: Option<&str>) -> Result<String, Problem> {
    let not_ready = |next, fault| {
        Problem::new(next, "ReferenceNotReady", format!("{named} {fault}")).because(Cause::ReferenceNotReady)
    };
    let Some(stored) = stored else {
        return Err(not_ready(
            Next::Blocked,
            "does not exist; create it where the controller watches, or correct the name",
        ));
    };
    let Some(permission) = stored.decoded().filter(|permission| permission.holds(ack::TERMINAL).is_none()) else {
        let message = format!("{named} is stalled; see its status");
        return Err(Problem::blocked("ReferenceStalled", message).because(Cause::ReferenceStalled));
    };
    if permission.metadata.deletion_timestamp.is_some() {
        return Err(not_ready(Next::Blocked, "is being deleted; remove the reference"));
    }
    let arn = permission.reported_arn().filter(|_| permission.holds(ack::SYNCED).is_some());
    let arn = arn.map(str::to_owned).or_else(|| expected_arn(permission, prefix?));
    arn.ok_or_else(|| not_ready(Next::Waiting, "is not ready yet; see its status"))
}

/// Finds the shares that name a permission, by reference or by ARN.
pub fn referrers(shares: &Cache<ResourceShare>) -> impl Fn(&Stored<Permission>) -> Vec<Key> + use<> {
    let index = shares.index(|share| {
        let arns = share.spec.permission_arns.iter().map(|typed| text::trim(typed).to_ascii_lowercase());
        targets(share).flatten().map(|key| key.to_string()).chain(arns).collect::<Vec<_>>()
    });
    move |changed| {
        let arn = changed.decoded().and_then(Reporting::reported_arn).map(str::to_ascii_lowercase);
        arn.into_iter().chain([Key::of(changed).to_string()]).flat_map(|name| index.keys(&name)).collect()
    }
}

pub fn resolved() -> Condition {
    Condition::new(REFERENCES_RESOLVED, Truth::True, "Resolved", "every object that it refers to is ready")
}
