//! Plugs permissions into the core.

use std::sync::Arc;

use hawser_core::{
    App, Cache, Context, Effects, FieldErrors, Goal, Managed, Options, Plan, Problem, Resync, ResyncMode, ignored,
};

use super::{
    cloud::{self, Authored, Listing},
    desired::{Desired, TEMPLATE, desired},
    export,
    model::{self, Record},
    status::status,
    step::Step,
};
use crate::{
    accounts::Accounts,
    ack::{self, tags::TagRules},
    api::Permission,
    cloud::AccountRegion,
    owned::{self, Evidence, OwnedKind, OwnedResourceContext, Target, plan_input},
};

pub fn wire(app: &mut App, accounts: &Arc<Accounts>, tags: &TagRules, permissions: &Cache<Permission>) {
    let options = Options::<PermissionReconciler> {
        resync: ResyncMode::listing(&app.resyncs(Authored(Arc::clone(&accounts.ram)))),
        tags: |desired| Some(&desired.tags.wanted),
        on_retain: Some(|cx, evidence| plan_input(cx, None, evidence).plan_retention(Step::Tag)),
        ignorable: &[TEMPLATE, ignored::TAGS],
        ..ack::options()
    };
    let owned = OwnedResourceContext::new(accounts, permissions, tags);
    export::wire(app, owned.exporter());
    let reconciler = PermissionReconciler(owned);
    accounts.enqueue_on_change(&app.manage(reconciler, permissions, options));
}

pub struct PermissionReconciler(OwnedResourceContext<Self>);

/// The names to look under while no ARN is known. One that is taken can't be created.
fn names<'a>(record: &'a Record, desired: Option<&'a Desired>) -> Vec<&'a str> {
    let wanted = desired.and_then(|desired| match &desired.management.target {
        Some(Target::Name(name)) => Some(name),
        _ => desired.management.heeds_spec().then_some(&desired.name),
    });
    record.notes.requested_name.iter().filter(|_| record.create.is_some()).chain(wanted).map(String::as_str).collect()
}

impl OwnedKind for PermissionReconciler {
    type Resource = model::Permission;

    fn name_in_spec(permission: &Permission) -> Option<&str> {
        permission.spec.name.as_deref()
    }

    fn is_owner(_: &Permission) -> bool {
        true
    }
}

impl Managed for PermissionReconciler {
    type Object = Permission;
    type Record = Record;
    type Desired = Desired;
    type Observed = Evidence<model::Permission>;
    type Step = Step;

    const FINALIZER: &str = "finalizers.ram.services.k8s.aws/Permission";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let (management, spec, mut errors) = (self.0.management(cx)?, &cx.object.spec, FieldErrors::default());
        let tags = self.0.tagging(cx, &mut errors, if management.heeds_spec() { &spec.tags } else { &[] });
        if management.heeds_spec() {
            desired(spec, tags, management, errors)
        } else {
            Ok(Desired { tags, management, ..Desired::default() })
        }
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Self::Observed, Problem> {
        let lookup = self.0.lookup(cx, goal.desired().map(|desired| &desired.management));
        let session = self.0.session(cx, &cx.record).await?;
        Ok(self.0.evidence(cx, cloud::observe(session, &lookup, &names(&cx.record, goal.desired())).await?))
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, Desired>, evidence: &Self::Observed) -> Plan<Step, Record> {
        let input = plan_input(cx, goal.desired().map(|desired| &desired.management), evidence);
        let status = status(input.shown(), cx.object.status.as_ref());
        let Goal::Present(desired) = goal else { return input.plan_deletion().with_status(&status) };
        let mut plan = input.plan(desired).with_status(&status);
        plan.report.conditions.extend(owned::conditions(cx, evidence, &plan.record));
        plan
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, effects: &mut Effects<Record>) -> Result<(), Problem> {
        cloud::apply(&self.0.session(cx, &effects.record).await?, step, &cx.identity, effects).await
    }
}

impl Resync for PermissionReconciler {
    type Lister = Authored;

    fn scope(&self, cx: &Context<'_, Self>) -> Result<AccountRegion, Problem> {
        self.0.scope(cx)
    }

    fn lookup(&self, cx: &Context<'_, Self>, desired: &Desired, listing: &Listing) -> Option<Self::Observed> {
        let lookup = self.0.lookup(cx, Some(&desired.management));
        self.0.listed_evidence(cx, listing.lookup(&lookup, &names(&cx.record, Some(desired)), &cx.record.notes)?)
    }
}
