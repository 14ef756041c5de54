//! Reads from the cluster what the evidence about a share or permission needs.

use std::sync::Arc;

use hawser_core::{
    Cache, ClusterIdentity, Context, FieldErrors, Index, Key, Managed, Problem,
    conditions::{Condition, Truth},
    decoded,
    record::{self, Identity},
    tags::Owner,
};
use kube::{Resource as _, ResourceExt};

use super::{Exporter, Found, ManagementPolicy, Observed, Origin, PlanInput, Record, Resource, Target};
use crate::{
    accounts::Accounts,
    ack::{
        self,
        tags::{TagRules, Tagging},
    },
    api::{OWNED, Reporting, Tag},
    arn::RamArn,
    cloud::{AccountRegion, Session},
};

/// A reconciler of a kind that owns something in RAM.
pub trait OwnedKind: Managed<Object: Reporting, Record = Record<<Self::Resource as Resource>::Notes>> {
    type Resource: Resource;

    fn name_in_spec(object: &Self::Object) -> Option<&str>;
    fn is_owner(object: &Self::Object) -> bool;
}

/// What RAM shows, with what the cluster says about whose it is.
pub struct Evidence<R: Resource> {
    observed: Observed<R>,
    owner: Owner,
    record: Record<R::Notes>,
    rivals: Vec<Key>,
    is_adoption_allowed: bool,
    role_selected: Option<Condition>,
}

/// How to find an object's resource.
pub struct Lookup<'a> {
    pub arn: Option<RamArn>,
    pub identity: &'a Identity,
    pub owner: Owner,
    /// Set for an object that has never had a resource, and names none. It may take up its predecessor's.
    pub succeeds_in: Option<&'a ClusterIdentity>,
    pub target: Option<&'a Target>,
}

pub struct OwnedResourceContext<K: OwnedKind> {
    accounts: Arc<Accounts>,
    by_arn: Index<K::Object>,
    tags: TagRules,
}

impl<K: OwnedKind> OwnedResourceContext<K> {
    pub fn new(accounts: &Arc<Accounts>, objects: &Cache<K::Object>, tags: &TagRules) -> Self {
        let by_arn = objects.index(|object| object.reported_arn().map(str::to_owned));
        Self { accounts: Arc::clone(accounts), by_arn, tags: tags.clone() }
    }

    pub fn exporter(&self) -> Exporter<K::Object> {
        Exporter { accounts: Arc::clone(&self.accounts), by_arn: self.by_arn.clone(), tags: self.tags.clone() }
    }

    pub fn scope(&self, cx: &Context<'_, K>) -> Result<AccountRegion, Problem> {
        let mut location = record(cx).location(reported(cx).as_ref());
        let target = management(cx).ok().and_then(|management| management.target);
        location.region = location.region.or_else(|| Some(target?.arn()?.region.clone()));
        self.accounts.scope(cx.object, cx.namespace, location)
    }

    /// The policy, once the annotations are found to be allowed and to agree with the region.
    pub fn management(&self, cx: &Context<'_, K>) -> Result<ManagementPolicy, Problem> {
        let management = management(cx)?;
        self.accounts.rules.gates.admit(cx.object.annotations())?;
        ack::check_region(cx.object.annotations(), &self.scope(cx)?.region).map(|()| management)
    }

    pub fn tagging(&self, cx: &Context<'_, K>, errors: &mut FieldErrors, declared: &[Tag]) -> Tagging {
        self.tags
            .resolve(errors, &K::Object::kind(&()), cx.object.meta(), &self.tags.owner(&cx.identity), declared)
            .given(cx)
    }

    /// Fails unless it is of the account in `record`, so that a role which changes during a reconcile gets no write.
    pub async fn session(&self, cx: &Context<'_, K>, record: &K::Record) -> Result<Session, Problem> {
        let session = self.accounts.ram.session(&self.scope(cx)?).await?;
        session.check_account(record.location(reported(cx).as_ref()).account.as_ref()).map(|()| session)
    }

    pub fn lookup<'a>(&self, cx: &'a Context<'_, K>, management: Option<&'a ManagementPolicy>) -> Lookup<'a> {
        let arn = record(cx).known_arn(reported(cx).as_ref()).cloned();
        let is_fresh =
            arn.is_none() && cx.record.create.is_none() && management.is_some_and(ManagementPolicy::is_plain);
        Lookup {
            arn,
            succeeds_in: is_fresh.then_some(&cx.cluster),
            identity: &cx.identity,
            owner: self.tags.owner(&cx.identity),
            target: management.and_then(|management| management.target.as_ref()),
        }
    }

    pub fn evidence(&self, cx: &Context<'_, K>, observed: Observed<K::Resource>) -> Evidence<K::Resource> {
        let owner = self.tags.owner(&cx.identity);
        let rivals = match &observed.found {
            // Tags settle the matter where there are any.
            Found::One(found) if !owner.is_named_by(found.tags()) => self.rivals(cx, found.arn()),
            _ => Vec::new(),
        };
        let (is_adoption_allowed, role_selected) =
            (self.accounts.rules.gates.adoption, self.accounts.role_selected(cx.object));
        Evidence { observed, owner, record: record(cx), rivals, is_adoption_allowed, role_selected }
    }

    /// None for a listing of another account, which says nothing about the object's resource.
    pub fn listed_evidence(&self, cx: &Context<'_, K>, listed: Observed<K::Resource>) -> Option<Evidence<K::Resource>> {
        let recorded = cx.record.location(reported(cx).as_ref()).account;
        recorded.is_none_or(|account| account == listed.account).then(|| self.evidence(cx, listed))
    }

    fn rivals(&self, cx: &Context<'_, K>, arn: &RamArn) -> Vec<Key> {
        let is_rival = |other: &&K::Object| {
            let was_observed =
                || record::record_of(*other).is_some_and(|record: K::Record| record.origin == Origin::Observed);
            let only_looks = other.owns() == Some(false) || was_observed();
            other.meta().uid != cx.object.meta().uid && K::is_owner(other) && !only_looks
        };
        decoded(&self.by_arn.get(arn.as_str())).filter(is_rival).map(Key::of).collect()
    }
}

/// There is no `management` while the object is being deleted.
pub fn plan_input<'a, K: OwnedKind>(
    cx: &'a Context<'_, K>,
    management: Option<&ManagementPolicy>,
    evidence: &'a Evidence<K::Resource>,
) -> PlanInput<'a, K::Resource> {
    PlanInput {
        observed: &evidence.observed,
        record: &evidence.record,
        cluster: &cx.cluster,
        namespace: &cx.identity.namespace,
        reported: reported(cx),
        owner: evidence.owner.clone(),
        management: management.cloned().unwrap_or_default(),
        rivals: &evidence.rivals,
        is_adoption_allowed: evidence.is_adoption_allowed,
        was_settled: cx.was_settled,
        ignored: &cx.ignored,
        clock: cx.clock,
    }
}

/// The record, but for what the status disproves. Whoever watches a resource could otherwise edit it to own that.
fn record<K: OwnedKind>(cx: &Context<'_, K>) -> K::Record {
    match cx.object.owns() {
        Some(false) => Record { arn: reported(cx), origin: Origin::Observed, ..Record::default() },
        _ => cx.record.clone(),
    }
}

/// The conditions that every owning kind has. `Owned` appears once the object has watched a resource.
pub fn conditions<K: OwnedKind>(
    cx: &Context<'_, K>,
    evidence: &Evidence<K::Resource>,
    planned: &K::Record,
) -> impl Iterator<Item = Condition> + use<K> {
    let owned = match planned.origin {
        Origin::Observed => {
            Some(Condition::new(OWNED, Truth::False, "Observed", "the object only watches the resource"))
        }
        _ => cx
            .object
            .owns()
            .map(|_| Condition::new(OWNED, Truth::True, "Adopted", "the object has adopted the resource")),
    };
    evidence.role_selected.clone().into_iter().chain(owned)
}

fn reported<K: OwnedKind>(cx: &Context<'_, K>) -> Option<RamArn> {
    K::Resource::parse_arn(cx.object.reported_arn()?).ok()
}

fn management<K: OwnedKind>(cx: &Context<'_, K>) -> Result<ManagementPolicy, Problem> {
    let (name, reported) = (K::name_in_spec(cx.object), reported(cx));
    ManagementPolicy::read::<K::Resource>(cx.object.annotations(), name, &record(cx), reported.as_ref())
}
