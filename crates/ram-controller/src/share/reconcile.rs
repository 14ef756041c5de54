//! Plugs the owner's side into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Context, Effects, FieldErrors, Goal, Managed, Options, Plan, Problem, Resync, ResyncMode, controls,
    ignored,
};
use kube::ResourceExt;

use super::{
    cloud::{self, Listing, Owned},
    desired::{self, ALLOW_EXTERNAL, Desired, NAME, PERMISSION_ARNS, PERMISSION_REFS, PRINCIPALS, RESOURCES, SOURCES},
    export,
    model::{Record, Share},
    references::{self, References},
    status::status,
    step::Step,
};
use crate::{
    accounts::Accounts,
    ack::{self, tags::TagRules},
    api::ResourceShare,
    cloud::{AccountRegion, Session},
    owned::{self, Evidence, OwnedKind, OwnedResourceContext, plan_input},
};

pub fn wire(
    app: &mut App,
    accounts: &Arc<Accounts>,
    tags: &TagRules,
    shares: &Cache<ResourceShare>,
    references: References,
) {
    let resyncs = app.resyncs(Owned::new(Arc::clone(&accounts.ram), app.settings().resync_interval()));
    let options = Options::<ShareReconciler> {
        filter: Box::new(|share| share.decoded().is_none_or(ShareReconciler::is_owner)),
        resync: ResyncMode::listing(&resyncs),
        tags: |desired| Some(&desired.tags.wanted),
        on_retain: Some(|cx, (evidence, _)| plan_input(cx, None, evidence).plan_retention(Step::Tag)),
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
    export::wire(app, owned.exporter());
    let reconciler = ShareReconciler { owned, references, is_plan: app.settings().is_plan };
    let trigger = app.manage(reconciler, shares, options);
    trigger.watch(&permissions, references::referrers(shares));
    accounts.enqueue_on_change(&trigger);
}

pub struct ShareReconciler {
    owned: OwnedResourceContext<Self>,
    references: References,
    is_plan: bool,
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
    /// With why the permissions are unknown, if they are.
    type Observed = (Evidence<Share>, Option<Problem>);
    type Step = Step;

    const FINALIZER: &str = super::FINALIZER;

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let (management, spec, mut errors) = (self.owned.management(cx)?, &cx.object.spec, FieldErrors::default());
        let tags = self.owned.tagging(cx, &mut errors, if management.heeds_spec() { &spec.tags } else { &[] });
        if !management.heeds_spec() {
            return Ok(Desired { tags, management, ..Desired::default() });
        }
        let reconcile_at = cx.object.annotations().get(controls::RECONCILE_AT).cloned();
        let mut desired = Desired { reconcile_at, management, ..desired::desired(spec, tags, errors)? };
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
        let (observed, unread) =
            cloud::observe(self.owned.session(cx, &cx.record).await?, &lookup, goal.desired()).await?;
        Ok((self.owned.evidence(cx, observed), unread))
    }

    fn plan(
        cx: &Context<'_, Self>,
        goal: Goal<'_, Desired>,
        (evidence, unread): &Self::Observed,
    ) -> Plan<Step, Record> {
        let input = plan_input(cx, goal.desired().map(|desired| &desired.management), evidence);
        let status = status(input.shown(), goal.desired(), cx.object.status.as_ref());
        let Goal::Present(desired) = goal else { return input.plan_deletion().with_status(&status) };
        let plan = unread.as_ref().map_or_else(|| input.plan(desired), |cause| input.plan_revocations(desired, cause));
        let mut plan = plan.with_status(&status);
        plan.report.conditions.extend(owned::conditions(cx, evidence, &plan.record));
        plan.report.conditions.extend(desired.has_references.then(references::resolved));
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
        Some((self.owned.listed_evidence(cx, listed)?, None))
    }
}
