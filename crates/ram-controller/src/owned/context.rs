//! Reads from the cluster what the evidence about a share or permission needs.

use std::sync::Arc;

use hawser_core::{
    Cache, Context, FieldErrors, Index, Key, Managed, Problem,
    conditions::Condition,
    decoded,
    record::{self, Identity},
    tags::Owner,
};
use kube::{Resource as _, ResourceExt};

use super::{Found, ManagementPolicy, Observed, Origin, PlanInput, Record, Resource, Target};
use crate::{
    accounts::Accounts,
    ack::{
        self,
        tags::{TagRules, Tagging},
    },
    api::{Reporting, Tag},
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
    rivals: Vec<String>,
    is_adoption_allowed: bool,
    pub role_selected: Option<Condition>,
}

/// How to find an object's resource.
pub struct Lookup<'a> {
    pub arn: Option<RamArn>,
    pub identity: &'a Identity,
    pub owner: Owner,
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

    pub fn scope(&self, cx: &Context<'_, K>) -> Result<AccountRegion, Problem> {
        let mut location = cx.record.location(reported(cx).as_ref());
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
        self.tags.resolve(errors, &K::Object::kind(&()), cx.object.meta(), &self.tags.owner(&cx.identity), declared)
    }

    /// Fails unless it is of the account in `record`, so that a role which changes during a reconcile gets no write.
    pub async fn session(&self, cx: &Context<'_, K>, record: &K::Record) -> Result<Session, Problem> {
        let session = self.accounts.ram.session(&self.scope(cx)?).await?;
        session.check_account(record.location(reported(cx).as_ref()).account.as_ref()).map(|()| session)
    }

    pub fn lookup<'a>(&self, cx: &'a Context<'_, K>, management: Option<&'a ManagementPolicy>) -> Lookup<'a> {
        Lookup {
            arn: cx.record.known_arn(reported(cx).as_ref()).cloned(),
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
        Evidence { observed, owner, rivals, is_adoption_allowed, role_selected }
    }

    /// None for a listing of another account, which says nothing about the object's resource.
    pub fn listed_evidence(&self, cx: &Context<'_, K>, listed: Observed<K::Resource>) -> Option<Evidence<K::Resource>> {
        let recorded = cx.record.location(reported(cx).as_ref()).account;
        recorded.is_none_or(|account| account == listed.account).then(|| self.evidence(cx, listed))
    }

    fn rivals(&self, cx: &Context<'_, K>, arn: &RamArn) -> Vec<String> {
        let is_rival = |other: &&K::Object| {
            let only_looks = ack::is_read_only(other.annotations()) == Ok(true)
                || record::record_of(*other).is_some_and(|record: K::Record| record.origin == Origin::Observed);
            other.meta().uid != cx.object.meta().uid && K::is_owner(other) && !only_looks
        };
        let name = |other: &K::Object| format!("{} {}", K::Object::kind(&()), Key::of(other));
        decoded(&self.by_arn.get(arn.as_str())).filter(is_rival).map(name).collect()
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
        record: &cx.record,
        reported: reported(cx),
        owner: evidence.owner.clone(),
        management: management.cloned().unwrap_or_default(),
        rivals: evidence.rivals.clone(),
        is_adoption_allowed: evidence.is_adoption_allowed,
        was_settled: cx.was_settled,
        clock: cx.clock,
    }
}

fn reported<K: OwnedKind>(cx: &Context<'_, K>) -> Option<RamArn> {
    K::Resource::parse_arn(cx.object.reported_arn()?).ok()
}

fn management<K: OwnedKind>(cx: &Context<'_, K>) -> Result<ManagementPolicy, Problem> {
    let (name, reported) = (K::name_in_spec(cx.object), reported(cx));
    ManagementPolicy::read::<K::Resource>(cx.object.annotations(), name, &cx.record, reported.as_ref())
}
