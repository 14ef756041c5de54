//! Plugs the owner's side into the core.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::{
    App, Cache, Cause, Context, Effects, Event, FieldErrors, Goal, Key, Managed, Options, Plan, Problem, Resync,
    ResyncMode, controls, ignored, resource::ownership::Ownership, tags::Tags,
};
use kube::ResourceExt;

use super::{
    cloud::{self, Listing, Owned},
    desired::{self, ALLOW_EXTERNAL, Desired, NAME, PERMISSION_ARNS, PERMISSION_REFS, PRINCIPALS, RESOURCES, SOURCES},
    export,
    model::{Record, Share, present},
    references::{self, References},
    resource_refs::{self, Resolved, ResourceRefs},
    status::status,
    step::Step,
};
use crate::{
    accounts::Accounts,
    ack::{self, tags::TagRules},
    api::{ResourceShare, ResourceShareStatus},
    cloud::{AccountRegion, Session},
    owned::{self, Evidence, OwnedKind, OwnedResourceContext, PlanInput, plan_input},
};

pub fn wire(
    app: &mut App,
    accounts: &Arc<Accounts>,
    tags: &TagRules,
    shares: &Cache<ResourceShare>,
    references: References,
    refs: &ResourceRefs,
) {
    let resyncs = app.resyncs(Owned::new(Arc::clone(&accounts.ram), app.settings().resync_interval()));
    let options = Options::<ShareReconciler> {
        filter: Box::new(|share| share.decoded().is_none_or(ShareReconciler::is_owner)),
        resync: ResyncMode::listing(&resyncs),
        tags: |desired| Some(&desired.tags.wanted),
        on_retain: Some(|cx, seen| plan_input(cx, None, &seen.evidence).plan_retention(Step::Tag)),
        ignorable: &[
            NAME,
            ALLOW_EXTERNAL,
            PRINCIPALS,
            RESOURCES,
            SOURCES,
            PERMISSION_ARNS,
            PERMISSION_REFS,
            ignored::TAGS,
        ],
        ..ack::options()
    };
    let permissions = references.permissions.clone();
    let owned = OwnedResourceContext::new(accounts, shares, tags);
    export::wire(app, owned.exporter(), refs.clone());
    let reconciler = ShareReconciler {
        accounts: Arc::clone(accounts),
        shares: shares.clone(),
        refs: refs.clone(),
        owned,
        references,
        is_plan: app.settings().is_plan,
    };
    let trigger = app.manage(reconciler, shares, options);
    trigger.watch(&permissions, references::referrers(shares));
    refs.report_to(&trigger, shares);
    accounts.enqueue_on_change(&trigger);
}

pub struct ShareReconciler {
    owned: OwnedResourceContext<Self>,
    references: References,
    refs: ResourceRefs,
    accounts: Arc<Accounts>,
    shares: Cache<ResourceShare>,
    is_plan: bool,
}

pub struct Seen {
    evidence: Evidence<Share>,
    /// Why the permissions are unknown, if they are.
    unread: Option<Problem>,
    /// By ARN, of the services that routes name and that are yet to be shared.
    service_tags: Result<BTreeMap<String, Tags>, Problem>,
    /// The last manifest had `resourceRefs`, which the CRD has dropped.
    has_pruned_refs: bool,
}

impl From<Evidence<Share>> for Seen {
    fn from(evidence: Evidence<Share>) -> Self {
        Self { evidence, unread: None, service_tags: Ok(BTreeMap::new()), has_pruned_refs: false }
    }
}

/// ACK's CRD drops our fields, in the status as in the spec.
fn may_lack_refs(share: &ResourceShare) -> bool {
    let status = share.status.as_ref().map(|status| &status.ack.common);
    share.spec.resource_refs.is_empty() && status.is_none_or(|status| status.observed_generation.is_none())
}

/// What is in the share, and not in `spec.resourceARNs`.
fn undeclared(input: &PlanInput<'_, Share>, desired: &Desired) -> BTreeSet<String> {
    if let Ownership::Ours(share) = input.ownership() {
        &present(&share.resources) - &desired.resources
    } else {
        BTreeSet::new()
    }
}

fn resolve(
    cx: &Context<'_, ShareReconciler>,
    input: &PlanInput<'_, Share>,
    desired: &Desired,
    seen: &Seen,
) -> Resolved {
    let remembered = cx.record.notes.referenced.as_ref();
    match &desired.refs {
        Some(refs) => resource_refs::resolve(
            refs,
            &resource_refs::Evidence {
                account: &input.observed.account,
                region: &input.observed.region,
                remembered,
                service_tags: &seen.service_tags,
                undeclared: undeclared(input, desired),
                is_restoring: cx.is_in_grace && cx.object.uid().as_ref() != Some(&cx.identity.id),
            },
        ),
        None if may_lack_refs(cx.object) && desired.management.heeds_spec() => {
            let was_referenced = |arn: &String| {
                seen.has_pruned_refs || remembered.is_some_and(|known| known.values().any(|known| known == arn))
            };
            Resolved::pruned(undeclared(input, desired).into_iter().filter(was_referenced).collect(), remembered)
        }
        None => Resolved::default(),
    }
}

fn unconfirmed(cx: &Context<'_, ShareReconciler>, desired: &Desired) -> Vec<String> {
    desired.refs.as_ref().map(|refs| refs.unconfirmed(cx.record.notes.referenced.as_ref())).unwrap_or_default()
}

impl OwnedKind for ShareReconciler {
    type Resource = Share;

    fn name_in_spec(share: &ResourceShare) -> Option<&str> {
        share.spec.name.as_deref()
    }

    fn is_owner(share: &ResourceShare) -> bool {
        share.spec.accept_invitation.is_none()
    }
}

impl Managed for ShareReconciler {
    type Object = ResourceShare;
    type Record = Record;
    type Desired = Desired;
    type Observed = Seen;
    type Step = Step;

    const FINALIZER: &str = super::FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let (management, spec, mut errors) = (self.owned.management(cx)?, &cx.object.spec, FieldErrors::default());
        let tags = self.owned.tagging(cx, &mut errors, if management.heeds_spec() { &spec.tags } else { &[] });
        if !management.heeds_spec() {
            let refs = self.refs.read(cx.object, None).ok().flatten().filter(|_| !management.is_read_only);
            return Ok(Desired { refs, tags, management, ..Desired::default() });
        }
        let reconcile_at = cx.object.annotations().get(controls::RECONCILE_AT).cloned();
        let mut desired = Desired { reconcile_at, management, ..desired::desired(spec, tags, errors)? };
        desired.refs = self.refs.read(cx.object, cx.record.notes.referenced.as_ref())?;
        let mut prefix = None;
        if self.is_plan && (desired.has_references || !desired.permissions.is_empty()) {
            let Session { account, region, .. } = self.owned.session(cx, &cx.record).await?;
            prefix = Some(format!("arn:{}:ram:{region}:{account}:permission/", region.partition()));
        }
        desired.permissions.extend(self.references.resolve(cx.object, prefix.as_deref())?);
        desired.versions = self.references.versions(&desired.permissions, self.is_plan);
        if self.is_plan {
            let present = self.references.versions(&desired.permissions, false);
            desired.foreseen = desired
                .versions
                .iter()
                .filter(|(arn, next)| present.get(*arn) != Some(next))
                .map(|(arn, _)| arn.clone())
                .collect();
        }
        desired.expected =
            prefix.map(|prefix| self.references.expected(&desired.permissions, &prefix)).unwrap_or_default();
        Ok(desired)
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Self::Observed, Problem> {
        let lookup = self.owned.lookup(cx, goal.desired().map(|desired| &desired.management));
        let session = self.owned.session(cx, &cx.record).await?;
        let unconfirmed = goal.desired().map(|desired| unconfirmed(cx, desired)).unwrap_or_default();
        let service_tags = if unconfirmed.is_empty() {
            Ok(BTreeMap::new())
        } else {
            cloud::service_tags(&self.accounts.ram.aws, &self.scope(cx)?, &session, unconfirmed).await
        };
        let (observed, unread) = cloud::observe(session, &lookup, goal.desired()).await?;
        let mut seen = Seen { unread, service_tags, ..self.owned.evidence(cx, observed).into() };
        if let Some(desired) = goal.desired().filter(|_| may_lack_refs(cx.object))
            && !undeclared(&plan_input(cx, Some(&desired.management), &seen.evidence), desired).is_empty()
        {
            let applied = self.shares.last_applied(&Key::of(cx.object)).await?;
            seen.has_pruned_refs = applied.is_some_and(|applied| applied.pointer("/spec/resourceRefs/0").is_some());
        }
        Ok(seen)
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, seen: &Seen) -> Plan<Step, Record> {
        let (input, stored) = (
            plan_input(cx, goal.desired().map(|desired| &desired.management), &seen.evidence),
            cx.object.status.as_ref(),
        );
        let Goal::Present(desired) = goal else {
            return input.plan_deletion().with_status(&status(input.shown(), None, stored, None));
        };
        let Resolved { arns, remembered, statuses, problem, notes } = resolve(cx, &input, desired, seen);
        let mut desired = Cow::Borrowed(desired);
        if !arns.is_empty() {
            desired.to_mut().resources.extend(arns);
        }

        let mut plan =
            seen.unread.as_ref().map_or_else(|| input.plan(&desired), |cause| input.plan_revocations(&desired, cause));
        // An adoption must not paste what a reference stands for, or that would never be unshared.
        let adopted = plan
            .amendment
            .as_mut()
            .and_then(|amendment| amendment.spec.as_mut()?.get_mut("resourceARNs")?.as_array_mut());
        if let Some(arns) = adopted {
            arns.retain(|arn| statuses.iter().all(|one| one.arn.as_deref() != arn.as_str()));
        }
        plan.record.notes.referenced = remembered;
        plan.report.notes.extend(notes);
        let has_references = desired.has_references || desired.refs.is_some();
        if let Some(problem) = problem {
            // No watch tells of tags.
            plan.resync_soon = !unconfirmed(cx, &desired).is_empty();
            plan.shortfall = Some(plan.shortfall.unwrap_or_default() + &problem.message);
            plan.report
                .events
                .extend((!plan.steps.is_empty()).then(|| Event::warning(problem.reason, &problem.message)));
            plan.outcome = plan.outcome.and(Err(problem));
        }
        let status = status(input.shown(), Some(&desired), stored, plan.record.notes.retries.as_ref());
        let mut plan = plan.with_status(&ResourceShareStatus { resource_refs: statuses, ..status });
        plan.report.conditions.extend(owned::conditions(cx, &seen.evidence, &plan.record));
        plan.report.conditions.extend(
            (has_references
                && plan.outcome.as_ref().err().is_none_or(|problem| problem.cause != Cause::ReferenceNotReady))
            .then(references::resolved),
        );
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        cloud::apply(&self.owned.session(cx, &effects.record).await?, step, &cx.identity, effects).await
    }
}

impl Resync for ShareReconciler {
    type Lister = Owned;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<AccountRegion, Problem> {
        self.owned.scope(cx)
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Self::Observed> {
        let listed = listing.lookup(&self.owned.lookup(cx, Some(&desired.management)), desired)?;
        self.owned.listed_evidence(cx, listed).filter(|_| unconfirmed(cx, desired).is_empty()).map(Seen::from)
    }
}
