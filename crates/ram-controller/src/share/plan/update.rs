//! Brings an active share in line with its spec.
//!
//! Access is taken away before any is given, so a principal on its way out never sees a resource
//! on its way in. A step that fails holds back all that follow it.

use std::collections::BTreeMap;

use hawser_core::{Outcome, Problem, Ready, conditions::Condition, digest, text};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    Plan, PlanInput,
    associations::{self, Comparison, batches, compare, grants, in_order},
    permissions,
};
use crate::{
    ack,
    owned::Origin,
    share::{
        desired::{Desired, PERMISSION_ARNS, PERMISSION_REFS},
        model::{Association, Notes, Record, Retries, Share},
        principal::{is_invitable, is_service},
        step::{Members, Step},
    },
};

/// An account that says no is not pestered, and a failed association is not tried in a loop.
const RETRY_INTERVAL: SignedDuration = SignedDuration::from_hours(10);

struct Changes<'a> {
    principals: Comparison<'a>,
    resources: Comparison<'a>,
    sources: Comparison<'a>,
}

pub fn plan(input: &PlanInput<'_>, share: &Share, desired: &Desired) -> Result<Plan, Problem> {
    let recent = recent_retries(input, desired);
    // RAM may stop listing an account that declined. If the share was complete before, it had been asked.
    let was_asked = input.was_settled && share.allows_external;
    let is_invited = |principal: &str, listed: Option<&Association>| {
        is_invitable(principal) && listed.map_or(was_asked, |association| association.is_external)
    };
    let changes = Changes {
        principals: compare(&desired.principals, &share.principals, &recent, is_invited),
        resources: compare(&desired.resources, &share.resources, &recent, |_, _| false),
        sources: compare(&desired.sources, &share.sources, &recent, |_, _| false),
    };

    let is_ignored = input.ignored.has(PERMISSION_ARNS) || input.ignored.has(PERMISSION_REFS);
    let permissions =
        if is_ignored { Vec::new() } else { permissions::steps(desired, share, &input.observed.context)? };
    let mut steps = changes.steps(share, desired, permissions)?;
    let tags = desired.tags.diff(&share.tags, input.origin(share) == Origin::Inherited);
    steps.extend((!tags.remove.is_empty()).then_some(Step::Untag(tags.remove)));
    steps.extend((!tags.set.is_empty()).then_some(Step::Tag(tags.set)));
    let fixed = desired.retains_on_leave.filter(|wanted| *wanted != share.retains_on_leave).map(|_| {
        let fault = format!(
            "RAM takes it only when a share is created, and this one has {}; put that back, or create another share",
            share.retains_on_leave
        );
        Problem::invalid("spec.retainSharingOnAccountLeaveOrganization", fault)
    });
    let has_retries = !recent.is_empty() || changes.each().any(|kind| !kind.again.is_empty());
    let retries = has_retries.then(|| Retries {
        inputs: digest(desired),
        reconcile_at: desired.reconcile_at.clone(),
        at: recent,
    });
    let outcome = if steps.is_empty() {
        changes.outcome(desired).and_then(|ready| fixed.clone().map_or(Ok(ready), Err))
    } else {
        Err(updating())
    };
    let mut plan =
        Plan::new(Record { notes: Notes { retries, ..input.record.notes.clone() }, ..input.record.clone() }, outcome)
            .with_steps(steps);
    plan.report.conditions.extend(changes.advisory());
    let stuck = changes.each().flat_map(|kind| kind.failed.iter().chain(&kind.unhealthy)).map(|(entity, _)| entity);
    plan.shortfall = Some(text::join(stuck, " ")).filter(|stuck| !stuck.is_empty() || fixed.is_some());
    Ok(plan)
}

pub fn revocations(share: &Share, desired: &Desired) -> Vec<Step> {
    let unwanted = |wanted, live| compare(wanted, live, &BTreeMap::new(), |_, _| false).to_remove;
    let (principals, resources) =
        (unwanted(&desired.principals, &share.principals), unwanted(&desired.resources, &share.resources));
    batches(&principals, associations::principals)
        .chain(batches(&resources, associations::resources))
        .map(Step::Disassociate)
        .collect()
}

pub fn updating() -> Problem {
    Problem::waiting("Updating", "changing the share")
}

fn recent_retries(input: &PlanInput<'_>, desired: &Desired) -> BTreeMap<String, Timestamp> {
    let is_current =
        |retries: &&Retries| retries.inputs == digest(desired) && retries.reconcile_at == desired.reconcile_at;
    let retries = input.record.notes.retries.as_ref().filter(is_current);
    let mut recent = retries.map(|retries| retries.at.clone()).unwrap_or_default();
    recent.retain(|_, at| input.clock.now.duration_since(*at) < RETRY_INTERVAL);
    recent
}

impl<'a> Changes<'a> {
    fn each(&self) -> impl Iterator<Item = &Comparison<'a>> {
        [&self.principals, &self.resources, &self.sources].into_iter()
    }

    fn steps(&self, share: &Share, desired: &Desired, permission_steps: Vec<Step>) -> Result<Vec<Step>, Problem> {
        let has_services = desired.principals.iter().any(|principal| is_service(principal));
        let keeps_a_service = has_services && desired.principals.len() > self.principals.to_add.len();
        if keeps_a_service && desired.sources.is_empty() && !self.sources.to_remove.is_empty() {
            let fault =
                "RAM keeps the last source while a service principal remains; keep one, or remove the principals too";
            return Err(Problem::invalid("spec.sources", fault));
        }
        let remove = |entities, kind| batches(entities, kind).map(Step::Disassociate);
        let add = |members: Members| {
            let is_again = |entity: &&String| self.each().any(|kind| kind.again.binary_search(entity).is_ok());
            Step::Associate { again: members.all().filter(is_again).cloned().collect(), members }
        };
        let external = desired.allows_external.filter(|wanted| *wanted != share.allows_external);
        // While a service principal stays, one source must too, so the old ones go after the new have come.
        let (early_sources, late_sources): (&[String], &[String]) =
            if keeps_a_service { (&[], &self.sources.to_remove) } else { (&self.sources.to_remove, &[]) };

        let mut steps = Vec::new();
        steps.extend(external.filter(|allows| *allows).map(Step::AllowExternal));
        steps.extend(remove(&self.principals.to_remove, associations::principals));
        steps.extend(remove(early_sources, associations::sources));
        steps.extend(permission_steps);
        steps.extend(remove(&self.resources.to_remove, associations::resources));
        let resources = batches(&self.resources.to_add, associations::resources).collect();
        steps.extend(in_order(resources, grants(&self.principals.to_add, &self.sources.to_add), desired).map(add));
        steps.extend(remove(late_sources, associations::sources));
        steps.extend(external.filter(|allows| !allows).map(Step::AllowExternal));
        steps.extend((share.name != desired.name).then(|| Step::Rename(desired.name.clone())));
        Ok(steps)
    }

    fn outcome(&self, desired: &Desired) -> Outcome {
        let describe = |(entity, association): &(&str, &Association)| {
            format!(
                "{entity} is {}: {}",
                association.state,
                association.message.as_deref().unwrap_or("RAM gives no reason")
            )
        };
        let in_progress = text::some_of(self.each().flat_map(|kind| &kind.in_progress), ", ");
        let failed = text::some_of(self.each().flat_map(|kind| &kind.failed).map(describe), "; ");
        let unhealthy = text::some_of(self.each().flat_map(|kind| &kind.unhealthy).map(describe), "; ");
        if !in_progress.is_empty() {
            Err(Problem::waiting("Associating", format!("waiting for RAM to finish with {in_progress}")))
        } else if !failed.is_empty() {
            let fix = "remove it from the spec, or fix the cause; it is tried again on any edit, on a new hawser.dev/reconcile-at, and every 10 hours";
            Err(Problem::terminal("AssociationFailed", format!("{failed}; {fix}")))
        } else if !unhealthy.is_empty() {
            Err(Problem::blocked("AssociationUnhealthy", unhealthy))
        } else {
            let (resources, principals) =
                (text::count(desired.resources.len(), "resource"), text::count(desired.principals.len(), "principal"));
            Ok(Ready::new("Synced", format!("the share has {resources} and {principals}")))
        }
    }

    fn advisory(&self) -> Option<Condition> {
        let Comparison { invited, declined, .. } = &self.principals;
        let waiting = (!invited.is_empty()).then(|| format!("no answer yet from {}", text::some_of(invited, ", ")));
        if declined.is_empty() {
            return waiting.map(|waiting| ack::advisory("InvitationPending", &waiting));
        }
        let declined = format!(
            "{} rejected the invitation, let it expire or left, and is invited again on any edit, and every 10 hours",
            text::some_of(declined, ", ")
        );
        Some(ack::advisory("InvitationDeclined", &text::join([declined].into_iter().chain(waiting), "; ")))
    }
}
