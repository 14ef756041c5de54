//! The objects, of both kinds, that name one share.
//!
//! An account is in a share once, however many objects ask for it. So each object copies the duty
//! to leave from any other in its account that has it, and only the last to go acts on it.

use hawser_core::{Cache, Key, Problem, Stored, aws::AccountId, identity};
use kube::{ResourceExt, api::ObjectMeta};

use super::model::Record;
use crate::{
    ack,
    api::{InvitationStatus, Reporting, ResourceShare, ResourceShareAccepter},
    arn::RamArn,
};

/// A kind that can accept a share.
pub trait Accepter: Reporting {
    const FINALIZER: &str;
    const SHARE_ARN_PATH: &str;
    /// Whether no other reconciler has this kind, so that even an undecodable object is ours.
    const IS_EXCLUSIVE: bool;

    /// None if the object is not an accepting one.
    fn share_arn(&self) -> Option<&str>;
    fn reported(&self) -> Option<&InvitationStatus>;

    fn share(&self) -> Result<RamArn, Problem> {
        RamArn::share(self.share_arn().unwrap_or_default()).map_err(|fault| {
            Problem::invalid(
                Self::SHARE_ARN_PATH,
                format!("{fault}. It cannot be edited, so delete the object and create it again"),
            )
        })
    }
}

impl Accepter for ResourceShareAccepter {
    const FINALIZER: &str = super::FINALIZER;
    const SHARE_ARN_PATH: &str = "spec.shareARN";
    const IS_EXCLUSIVE: bool = true;

    fn share_arn(&self) -> Option<&str> {
        Some(&self.spec.share_arn)
    }

    fn reported(&self) -> Option<&InvitationStatus> {
        Some(&self.status.as_ref()?.invitation)
    }
}

impl Accepter for ResourceShare {
    const FINALIZER: &str = crate::share::FINALIZER;
    const SHARE_ARN_PATH: &str = "spec.acceptInvitation.shareARN";
    const IS_EXCLUSIVE: bool = false;

    fn share_arn(&self) -> Option<&str> {
        Some(&self.spec.accept_invitation.as_ref()?.share_arn)
    }

    fn reported(&self) -> Option<&InvitationStatus> {
        Some(&self.status.as_ref()?.invitation)
    }
}

/// Another object's interest in a share.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its kind, namespace and name.
    pub object: String,
    /// It wants the account in the share: it is neither being deleted nor merely looking.
    pub is_live: bool,
    pub must_leave: bool,
    /// None until it has been served.
    pub account: Option<AccountId>,
}

#[derive(Clone)]
pub struct Claims {
    pub accepters: Cache<ResourceShareAccepter>,
    pub shares: Cache<ResourceShare>,
}

impl Claims {
    pub fn others<K: Accepter>(&self, share: &RamArn, object: &K) -> Vec<Claim> {
        let mut claims = claims_in(&self.accepters, share, object.meta());
        claims.extend(claims_in(&self.shares, share, object.meta()));
        claims
    }
}

fn claims_in<K: Accepter>(objects: &Cache<K>, share: &RamArn, asker: &ObjectMeta) -> Vec<Claim> {
    objects.select(|key, stored| {
        let object = naming(share, stored).filter(|object| object.meta().uid != asker.uid)?;
        // Another namespace's object that can't be given an account must not hold ours up for good.
        let is_adrift = object.reported_account().is_none()
            && object.common().is_some_and(|status| !status.conditions.is_empty())
            && object.meta().namespace != asker.namespace;
        let is_looking = ack::is_read_only(object.annotations()) == Ok(true);
        let record: Record = identity::record_of(object).unwrap_or_default();
        Some(Claim {
            object: format!("{} {key}", K::kind(&())),
            is_live: object.meta().deletion_timestamp.is_none() && !is_looking && !is_adrift,
            must_leave: record.must_leave(),
            account: object.reported_account().or(record.account),
        })
    })
}

/// The objects in `objects` that name the same share as `changed`.
pub fn affected<A: Accepter, B: Accepter>(changed: &Stored<A>, objects: &Cache<B>) -> Vec<Key> {
    let Some(share) = share_of(changed) else { return Vec::new() };
    objects.select(|key, stored| naming(&share, stored).map(|_| key.clone()))
}

fn naming<'a, K: Accepter>(share: &RamArn, stored: &'a Stored<K>) -> Option<&'a K> {
    stored.decoded().filter(|object| object.share_arn().is_some_and(|arn| share.is_spelt(arn)))
}

fn share_of<K: Accepter>(stored: &Stored<K>) -> Option<RamArn> {
    RamArn::share(stored.decoded()?.share_arn()?).ok()
}
