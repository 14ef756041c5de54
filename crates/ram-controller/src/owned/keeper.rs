//! Reads from the cluster what the evidence about a share or permission needs.

use std::sync::Arc;

use hawser_core::{
    Cache, Findings, Problem, Reconciler, Settings, Subject,
    aws::AccountId,
    identity::{self, Identity},
    tags::Owner,
};
use k8s_openapi::jiff::SignedDuration;
use kube::{Resource as _, ResourceExt};

use super::{Found, Observed, Origin, Record, Resource, Situation, Stance, Target};
use crate::{
    accounts::{Accounts, Place},
    ack::{
        self,
        tags::{TagRules, Tagging},
    },
    api::{Reporting, Tag},
    arn::RamArn,
    cloud::Session,
};

/// A reconciler of a kind that owns something in RAM.
pub trait Keeps: Reconciler<Object: Reporting, Record = Record<<Self::Resource as Resource>::Notes>> {
    type Resource: Resource;

    fn name_in_spec(object: &Self::Object) -> Option<&str>;
    fn is_owner(object: &Self::Object) -> bool;
}

/// How to find an object's resource.
pub struct Clues<'a> {
    pub arn: Option<RamArn>,
    pub identity: &'a Identity,
    pub owner: Owner,
    pub target: Option<&'a Target>,
}

pub struct Keeper<K: Keeps> {
    pub accounts: Arc<Accounts>,
    objects: Cache<K::Object>,
    tags: TagRules,
    visibility_window: SignedDuration,
}

impl<K: Keeps> Keeper<K> {
    pub fn new(accounts: &Arc<Accounts>, objects: &Cache<K::Object>, tags: &TagRules, settings: &Settings) -> Self {
        let visibility_window = settings.signed_visibility_window();
        Self { accounts: Arc::clone(accounts), objects: objects.clone(), tags: tags.clone(), visibility_window }
    }

    pub fn place(&self, subject: &Subject<'_, K>) -> Result<Place, Problem> {
        let mut home = subject.record.home(reported(subject).as_ref());
        let target = stance(subject).ok().and_then(|stance| stance.target);
        home.region = home.region.or_else(|| Some(target?.arn()?.region.clone()));
        self.accounts.place(subject.object, subject.namespace, home)
    }

    /// The stance, once the annotations are found to be allowed and to agree with the place.
    pub fn stance(&self, subject: &Subject<'_, K>) -> Result<Stance, Problem> {
        let stance = stance(subject)?;
        self.accounts.rules.gates.admit(subject.object.annotations())?;
        ack::check_region(subject.object.annotations(), &self.place(subject)?.region).map(|()| stance)
    }

    pub fn tagging(&self, subject: &Subject<'_, K>, findings: &mut Findings, declared: &[Tag]) -> Tagging {
        let owner = self.tags.owner(&subject.identity);
        self.tags.resolve(findings, &K::Object::kind(&()), subject.object.meta(), &owner, declared)
    }

    pub async fn session(&self, subject: &Subject<'_, K>, place: &Place) -> Result<Session, Problem> {
        let session = self.accounts.ram.session(place).await?;
        session.check_account(home_account(subject).as_ref()).map(|()| session)
    }

    /// Whether a listing of this account can speak of the object's resource.
    pub fn is_at_home(subject: &Subject<'_, K>, account: &AccountId) -> bool {
        home_account(subject).is_none_or(|home| home == *account)
    }

    pub fn clues<'a>(&self, subject: &'a Subject<'_, K>, stance: Option<&'a Stance>) -> Clues<'a> {
        Clues {
            arn: subject.record.known_arn(reported(subject).as_ref()).cloned(),
            identity: &subject.identity,
            owner: self.tags.owner(&subject.identity),
            target: stance.and_then(|stance| stance.target.as_ref()),
        }
    }

    /// There is no `stance` while the object is being deleted.
    pub fn situation<'a>(
        &self,
        subject: &'a Subject<'_, K>,
        stance: Option<&Stance>,
        observed: &'a Observed<K::Resource>,
    ) -> Situation<'a, K::Resource> {
        let owner = self.tags.owner(&subject.identity);
        let rivals = match &observed.found {
            // Tags settle the matter where there are any, and this search is through every object.
            Found::One(found) if !owner.is_named_by(found.tags()) => self.rivals(subject, found.arn()),
            _ => Vec::new(),
        };
        Situation {
            observed,
            record: &subject.record,
            reported: reported(subject),
            owner,
            stance: stance.cloned().unwrap_or_default(),
            rivals,
            is_adoption_allowed: self.accounts.rules.gates.adoption,
            was_settled: subject.was_settled,
            now: subject.now,
            visibility_window: self.visibility_window,
        }
    }

    fn rivals(&self, subject: &Subject<'_, K>, arn: &RamArn) -> Vec<String> {
        self.objects.select(|key, stored| {
            let other = stored.decoded().filter(|other| other.reported_arn() == Some(arn.as_str()))?;
            let only_looks = ack::is_read_only(other.annotations()) == Ok(true)
                || identity::record_of(other).is_some_and(|record: K::Record| record.origin == Origin::Observed);
            let is_rival = other.meta().uid != subject.object.meta().uid && K::is_owner(other) && !only_looks;
            is_rival.then(|| format!("{} {key}", K::Object::kind(&())))
        })
    }
}

fn reported<K: Keeps>(subject: &Subject<'_, K>) -> Option<RamArn> {
    K::Resource::parse_arn(subject.object.reported_arn()?).ok()
}

fn home_account<K: Keeps>(subject: &Subject<'_, K>) -> Option<AccountId> {
    subject.record.home(reported(subject).as_ref()).account
}

fn stance<K: Keeps>(subject: &Subject<'_, K>) -> Result<Stance, Problem> {
    let (object, reported) = (subject.object, reported(subject));
    Stance::read::<K::Resource>(object.annotations(), K::name_in_spec(object), &subject.record, reported.as_ref())
}
