//! The objects, of both kinds, that name one share.
//!
//! An account is in a share once, however many objects ask for it. So each object copies the duty
//! to leave from any other in its account that has it, and only the last to go acts on it.

use hawser_core::{Cache, Index, Key, Problem, Stored, aws::AccountId, controls, decoded, record, text};
use kube::{ResourceExt, api::ObjectMeta};

use super::model::{PENDING, Record};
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

    /// `record`, with the duty to leave as the status proves it. Users can edit the record, so where the status says
    /// nothing yet, as after a restore, it counts only if it `is_trusted`.
    fn with_proven_duty(&self, record: Record, is_trusted: bool) -> Record {
        let had_joined = self.reported().is_some_and(|reported| {
            reported.share_status.as_deref() == Some("ACTIVE") && reported.state.as_deref() != Some(PENDING)
        });
        let has_duty = match self.owns() {
            Some(true) => true,
            // The accept went out after the status was written.
            Some(false) => record.accept_requested_at.is_some() && !had_joined,
            // A status without the condition is an earlier release's.
            None => record.must_leave() && (is_trusted || self.reported_arn().is_some()),
        };
        match (has_duty, record.must_leave()) {
            (true, false) => Record { adopted: true, account: self.reported_account(), ..record },
            (false, true) => Record { adopted: false, accept_requested_at: None, ..record },
            _ => record,
        }
    }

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
    const FINALIZER: &str = "finalizers.ram.services.k8s.aws/ResourceShareAccepter";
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
pub struct Sibling {
    /// Its kind, namespace and name.
    pub object: String,
    /// It wants the account in the share: it is neither being deleted nor merely looking.
    pub is_live: bool,
    pub must_leave: bool,
    /// None until it has been served.
    pub account: Option<AccountId>,
}

/// Both kinds, by the share that each object names.
#[derive(Clone)]
pub struct Siblings {
    pub accepters: Index<ResourceShareAccepter>,
    pub shares: Index<ResourceShare>,
}

impl Siblings {
    pub fn new(accepters: &Cache<ResourceShareAccepter>, shares: &Cache<ResourceShare>) -> Self {
        Self { accepters: accepters.index(named_share), shares: shares.index(named_share) }
    }

    pub fn naming(&self, share: &str) -> Vec<Sibling> {
        let nobody = ObjectMeta::default();
        [siblings_in(&self.accepters, share, &nobody), siblings_in(&self.shares, share, &nobody)].concat()
    }

    pub fn of<K: Accepter>(&self, object: &K) -> Vec<Sibling> {
        let share = named_share(object).unwrap_or_default();
        [siblings_in(&self.accepters, &share, object.meta()), siblings_in(&self.shares, &share, object.meta())].concat()
    }
}

fn siblings_in<K: Accepter>(index: &Index<K>, share: &str, asker: &ObjectMeta) -> Vec<Sibling> {
    let sibling = |object: &K| {
        // Another namespace's object that can't be given an account must not hold ours up for good.
        let is_unplaced = object.reported_account().is_none()
            && object.ack_status().is_some_and(|status| !status.common.conditions.is_empty())
            && object.meta().namespace != asker.namespace;
        let is_looking = ack::is_read_only(object.annotations()) == Ok(true);
        let record = object.with_proven_duty(record::record_of(object).unwrap_or_default(), false);
        Sibling {
            object: format!("{} {}", K::kind(&()), Key::of(object)),
            is_live: !controls::is_leaving(object) && !is_looking && !is_unplaced,
            must_leave: record.must_leave(),
            account: object.reported_account().or(record.account),
        }
    };
    decoded(&index.get(share)).filter(|object| object.meta().uid != asker.uid).map(sibling).collect()
}

/// Finds the objects in `index` that name the same share as one that has changed.
pub fn affected<A: Accepter, B: Accepter>(index: &Index<B>) -> impl Fn(&Stored<A>) -> Vec<Key> + use<A, B> {
    let index = index.clone();
    move |changed| changed.decoded().and_then(named_share).map(|share| index.keys(&share)).unwrap_or_default()
}

fn named_share<K: Accepter>(object: &K) -> Option<String> {
    object.share_arn().map(|arn| text::trim(arn).to_ascii_lowercase())
}
