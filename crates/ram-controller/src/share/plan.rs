//! What to do about a share, once it is known whose it is.

mod associations;
mod permissions;
mod update;

use std::borrow::Cow;

use hawser_core::{Amendment, Problem, resource::ownership::Ownership};
pub use permissions::types_to_reset;
use serde_json::{Value, json};

use super::{
    desired::{ALLOW_EXTERNAL, Desired, NAME, PRINCIPALS, RESOURCES, SOURCES},
    model::{Record, Share, present},
    step::{NewShare, Step},
};
use crate::{
    ack::tags::Tagging,
    owned::{self, Resource as _},
};

type Plan = hawser_core::Plan<Step, Record>;
type PlanInput<'a> = owned::PlanInput<'a, Share>;

const ALLOWS_EXTERNAL_BY_DEFAULT: bool = true;

impl PlanInput<'_> {
    pub fn plan(&self, desired: &Desired) -> Plan {
        if let Err(problem) = permissions::by_type(desired, &self.observed.context) {
            return Plan::new(self.record.clone(), Err(problem));
        }
        let create = |is_lost| self.create(desired, is_lost);
        let mut plan = self.plan_by(create, |share| self.update(share, desired), |share| spec_of(share, &desired.tags));
        // ACK writes AWS's default into the spec of a new share, and its clients read it there.
        if desired.allows_external.is_none() && matches!(plan.steps.first(), Some(Step::Create(_))) {
            let spec = Some(json!({ "allowExternalPrincipals": ALLOWS_EXTERNAL_BY_DEFAULT }));
            plan.amendment = Some(Amendment { spec, ..Amendment::default() });
        }
        plan
    }

    /// While the permissions are unknown nothing is granted, but access can still be taken away.
    pub fn plan_revocations(&self, desired: &Desired, cause: &Problem) -> Plan {
        let held = Plan::new(self.record.clone(), Err(cause.clone()));
        match self.ownership() {
            Ownership::Ours(share)
                if share.is_active() && desired.management.heeds_spec() && !desired.management.adopts =>
            {
                let revoke = |share: &Share| {
                    Ok(Plan::new(self.record.clone(), Err(cause.clone()))
                        .with_steps(update::revocations(share, &self.heeding_ignored(share, desired))))
                };
                self.plan_by(|_| Vec::new(), revoke, |share| spec_of(share, &desired.tags))
            }
            _ => held,
        }
    }

    fn update(&self, share: &Share, desired: &Desired) -> Result<Plan, Problem> {
        let (state, words) = (&share.state, share.state_message.as_deref().unwrap_or("RAM gives no reason"));
        match state.as_str() {
            "ACTIVE" if desired.management.takes_spec => {
                let defaults = desired.tags.diff(&share.tags, true).set;
                let steps = (!defaults.is_empty()).then_some(Step::Tag(defaults)).into_iter().collect();
                Ok(Plan { steps, ..Plan::new(self.record.clone(), Err(update::updating())) })
            }
            "ACTIVE" => update::plan(self, share, &self.heeding_ignored(share, desired)),
            "FAILED" => Err(Problem::terminal(
                "ShareFailed",
                format!("the share has failed: {words}; delete the object and create it again"),
            )),
            "PENDING" => Err(Problem::waiting("Creating", "waiting for the share to become active")),
            _ => Err(Problem::waiting("ShareInactive", format!("the share is {state}"))),
        }
    }

    /// With what the share has in each field whose drift is ignored.
    fn heeding_ignored<'d>(&self, share: &Share, desired: &'d Desired) -> Cow<'d, Desired> {
        if self.ignored.is_empty() {
            return Cow::Borrowed(desired);
        }
        let mut desired = desired.clone();
        self.ignored.keep(NAME, &mut desired.name, || share.name.clone());
        self.ignored.keep(ALLOW_EXTERNAL, &mut desired.allows_external, || None);
        self.ignored.keep(PRINCIPALS, &mut desired.principals, || present(&share.principals));
        self.ignored.keep(RESOURCES, &mut desired.resources, || present(&share.resources));
        self.ignored.keep(SOURCES, &mut desired.sources, || present(&share.sources));

        Cow::Owned(desired)
    }

    fn create(&self, desired: &Desired, is_replacement: bool) -> Vec<Step> {
        let (members, later) = associations::for_new_share(desired);
        let create = Step::Create(Box::new(NewShare {
            account: self.observed.account.clone(),
            region: self.observed.region.clone(),
            name: desired.name.clone(),
            allows_external: desired.allows_external.unwrap_or(ALLOWS_EXTERNAL_BY_DEFAULT),
            retains_on_leave: desired.retains_on_leave == Some(true),
            members,
            permissions: desired.permissions.iter().cloned().collect(),
            tags: desired.tags.at_creation(),
            is_replacement,
        }));
        [create].into_iter().chain(later).collect()
    }

    pub fn plan_deletion(&self) -> Plan {
        self.plan_deletion_by(|share| {
            let step = (share.state != "DELETING").then(|| Step::Delete(share.arn.clone()));
            (step, Problem::waiting("Deleting", "waiting for the share to be deleted"))
        })
    }
}

/// As a merge patch, in which a null removes what the spec said before.
pub fn spec_of(share: &Share, tags: &Tagging) -> Value {
    fn list<T>(items: Vec<T>) -> Option<Vec<T>> {
        (!items.is_empty()).then_some(items)
    }
    let present = |associations| list(present(associations).into_iter().collect());
    let chosen = share.permissions.iter().flatten().filter(|permission| !permission.is_default);
    json!({
        "name": share.name,
        "allowExternalPrincipals": share.allows_external,
        "principals": present(&share.principals),
        "resourceARNs": present(&share.resources),
        "sources": present(&share.sources),
        "permissionARNs": list(chosen.map(|permission| &permission.arn).collect()),
        "permissionRefs": null,
        "retainSharingOnAccountLeaveOrganization": share.retains_on_leave.then_some(true),
        "tags": list(tags.undeclared(&share.tags)),
    })
}

#[cfg(test)]
mod tests;
