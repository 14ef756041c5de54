//! What to do about a permission, once it is known whose it is.

use hawser_core::{FieldErrors, Problem, Ready, resource::ownership::Ownership, text};
use serde_json::{Value, json};

use super::{
    desired::{Desired, TEMPLATE},
    model::{DEPRECATED, NewVersion, Notes, Permission, Record, Version},
    step::{NewPermission, Step},
};
use crate::{
    ack::{self, tags::Tagging},
    owned::{self, Origin, Resource},
};

type Plan = hawser_core::Plan<Step, Record>;
type PlanInput<'a> = owned::PlanInput<'a, Permission>;

const MAX_VERSIONS: usize = 5;

impl PlanInput<'_> {
    pub fn plan(&self, desired: &Desired) -> Plan {
        let update = |live: &Permission| self.update(live, desired);
        let mut plan =
            self.plan_by(|is_lost| vec![self.create(desired, is_lost)], update, |live| spec_of(live, &desired.tags));
        if let Ownership::Ours(live) = self.ownership() {
            let version =
                Version { number: live.version, created: live.created, template: live.template.digest.clone() };
            let is_kept = |version| self.record.notes.versions_used_elsewhere.contains(version);
            let is_tidy = live.other_versions.iter().all(is_kept) || self.management.is_read_only || !self.prunes(live);
            plan.record.notes = Notes {
                requested_name: None,
                settled_version: is_tidy.then_some(version),
                new_version: self.unseen_version(live).cloned(),
                ..plan.record.notes
            };
        }
        plan
    }

    fn create(&self, desired: &Desired, is_replacement: bool) -> Step {
        Step::Create(Box::new(NewPermission {
            account: self.observed.account.clone(),
            region: self.observed.region.clone(),
            name: desired.name.clone(),
            resource_type: desired.resource_type.clone(),
            template: desired.template.text.clone(),
            tags: desired.tags.at_creation(),
            is_replacement,
        }))
    }

    /// Behind a read that lags, each reconcile would otherwise make the same version again.
    fn unseen_version(&self, live: &Permission) -> Option<&NewVersion> {
        let requested = self.record.notes.new_version.as_ref();
        requested.filter(|new| new.after == live.version && self.clock.is_pending(new.requested_at))
    }

    /// Versions from before our time stay until the first edit, so that a takeover writes nothing.
    fn prunes(&self, live: &Permission) -> bool {
        self.origin(live) == Origin::Made || self.record.notes.has_added_version
    }

    fn update(&self, live: &Permission, desired: &Desired) -> Result<Plan, Problem> {
        let updating = || Problem::waiting("Updating", "changing the permission");
        if !live.is_active() {
            return Err(Problem::waiting("PermissionInactive", format!("the permission is {}", live.state)));
        }
        let tags = desired.tags.diff(&live.tags, self.origin(live) == Origin::Inherited);
        let tag = (!tags.set.is_empty()).then_some(Step::Tag(tags.set));
        if desired.management.takes_spec {
            return Ok(Plan { steps: tag.into_iter().collect(), ..Plan::new(self.record.clone(), Err(updating())) });
        }
        check_fixed_fields(live, desired)?;
        if self.unseen_version(live).is_some() {
            return Err(updating());
        }

        let is_edited = live.template.digest != desired.template.digest && !self.ignored.has(TEMPLATE);
        let elsewhere: Vec<&u32> = self.record.notes.versions_used_elsewhere.iter().filter(|_| !is_edited).collect();
        let (held, idle): (Vec<u32>, Vec<u32>) = live
            .other_versions
            .iter()
            .partition(|version| live.shares.values().chain(elsewhere.iter().copied()).any(|used| used == *version));
        let may_prune = is_edited || self.prunes(live);
        let mut steps: Vec<Step> = idle.into_iter().filter(|_| may_prune).map(Step::Prune).collect();
        let lagging = text::some_of(
            live.shares
                .iter()
                .filter(|(_, has)| **has != live.version)
                .map(|(share, has)| format!("{share} has version {has}"))
                .chain(
                    held.iter()
                        .filter(|version| elsewhere.contains(version))
                        .map(|version| format!("a share of another account has version {version}")),
                ),
            ", ",
        );
        let fix = "a ResourceShare moves by itself; move any other share to the default version, or adopt it";
        if is_edited && held.len() + 1 >= MAX_VERSIONS {
            let message = format!("RAM keeps {MAX_VERSIONS} versions, and all are in use: {lagging}; {fix}");
            return Err(Problem::blocked("VersionLimit", message));
        }
        steps.extend(is_edited.then(|| Step::AddVersion {
            after: live.version,
            template: desired.template.text.clone(),
            narrows: !desired.template.includes(&live.template),
        }));
        steps.extend((!tags.remove.is_empty()).then_some(Step::Untag(tags.remove)));
        steps.extend(tag);

        // Pruning leaves it ready, or the shares that refer to it would stop for nothing.
        let is_ready = steps.iter().all(|step| matches!(step, Step::Prune(_)));
        let ready = Ready::new("Synced", format!("version {} has the template", live.version));
        let followers = text::some_of(live.shares.keys(), ", ");
        let note = format!("then these shares move to the new version, where an object manages them: {followers}");
        let mut plan =
            Plan::new(self.record.clone(), if is_ready { Ok(ready) } else { Err(updating()) }).with_steps(steps);
        plan.deferred.extend(is_edited.then_some(Step::Prune(live.version)));
        plan.report.notes.extend((is_edited && !followers.is_empty()).then_some(note));
        if !held.is_empty() && self.prunes(live) {
            plan.report.conditions.push(ack::advisory("OldVersionInUse", &format!("{lagging}; {fix}")));
        } else if live.state == DEPRECATED {
            let message = "the permission is deprecated, so no further share can take it";
            plan.report.conditions.push(ack::advisory("Deprecated", message));
        }
        Ok(plan)
    }

    pub fn plan_deletion(&self) -> Plan {
        let mut plan = self.plan_deletion_by(|live| {
            if !live.shares.is_empty() {
                let shares = text::some_of(live.shares.keys(), ", ");
                let fix = "it is deleted once they are, or have another permission";
                return (
                    None,
                    Problem::waiting("StillAttached", format!("the permission is attached to {shares}; {fix}")),
                );
            }
            let step = (live.state != "DELETING").then(|| Step::Delete(live.arn.clone()));
            (step, Problem::waiting("Deleting", "waiting for the permission to be deleted"))
        });
        if let Ownership::Ours(live) = self.ownership()
            && !live.shares.is_empty()
        {
            plan.deferred.push(Step::Delete(live.arn.clone()));
            plan.report.notes.extend(plan.outcome.as_ref().err().map(ToString::to_string));
        }
        plan
    }
}

fn check_fixed_fields(live: &Permission, desired: &Desired) -> Result<(), Problem> {
    let mut errors = FieldErrors::default();
    for (path, actual, is_same) in [
        ("spec.name", &live.name, live.name == desired.name),
        ("spec.resourceType", &live.resource_type, live.resource_type.eq_ignore_ascii_case(&desired.resource_type)),
    ] {
        if !is_same {
            errors.add(
                path,
                format!("RAM cannot change it; put {} back, and make another Permission", text::quote(actual)),
            );
        }
    }
    errors.into_result()
}

pub fn spec_of(live: &Permission, tags: &Tagging) -> Value {
    let tags = Some(tags.undeclared(&live.tags)).filter(|tags| !tags.is_empty());
    json!({ "name": live.name, "resourceType": live.resource_type, "policyTemplate": live.template.text, "tags": tags })
}

#[cfg(test)]
mod tests;
