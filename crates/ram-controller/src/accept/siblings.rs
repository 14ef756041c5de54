//! The objects, of both kinds, that name one share.
//!
//! An account is in a share once, however many objects ask for it. So each object copies the duty
//! to leave from any other in its account that has it, and only the last to go acts on it.

use hawser_core::{Cache, Index, Key, Problem, Stored, aws::AccountId, controls, decoded, record};
use kube::{ResourceExt, api::ObjectMeta};

use super::{
    model::{PENDING, Record},
    sender::Sender,
};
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

    fn share_arn(&self) -> Option<&str>;

    fn sender(&self) -> Option<Result<Sender, Problem>> {
        None
    }

    fn config_map_name(&self) -> Option<&String> {
        None
    }

    /// The share that it names by ARN, or that `spec.from` last stood for.
    fn current_share(&self, record: &Record) -> Result<Option<RamArn>, Problem> {
        let Some(sender) = self.sender().transpose()? else { return self.share().map(Some) };
        let last = record.share.clone().or_else(|| RamArn::share(self.reported_arn()?).ok());
        Ok(last.filter(|arn| arn.owner == sender.owner))
    }
    fn reported(&self) -> Option<&InvitationStatus>;

    /// What is left of `record` once the object turns to `share`.
    fn record_about(&self, share: &RamArn, record: Record, is_trusted: bool) -> Record {
        if self.sender().is_none() {
            return self.with_proven_duty(record, is_trusted);
        }
        let is_same = self.current_share(&record).is_ok_and(|current| current.as_ref() == Some(share));
        let record = if is_same { record } else { Record { account: record.account, ..Record::default() } };
        let record = if self.reported_arn().is_none_or(|reported| reported == share.as_str()) {
            self.with_proven_duty(record, is_trusted)
        } else {
            Record { adopted: false, ..record }
        };
        Record { share: Some(share.clone()), ..record }
    }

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
        self.spec.share_arn.as_deref()
    }

    fn sender(&self) -> Option<Result<Sender, Problem>> {
        self.spec.from.as_ref().map(Sender::parse)
    }

    fn config_map_name(&self) -> Option<&String> {
        self.spec.config_map_name.as_ref()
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
        Self { accepters: accepters.index(sought), shares: shares.index(sought) }
    }

    /// The objects that name this share, or that are looking for one with its name. `asker` is left out.
    pub fn naming(&self, share: &RamArn, name: Option<&str>, asker: &ObjectMeta) -> Vec<Sibling> {
        let by_arn = [
            siblings_in(&self.accepters, share.as_str(), share, asker),
            siblings_in(&self.shares, share.as_str(), share, asker),
        ]
        .concat();
        let mut by_name = name
            .map(|name| siblings_in(&self.accepters, &name_key(&share.owner, name), share, asker))
            .unwrap_or_default();
        by_name.retain(|seeker| by_arn.iter().all(|known| known.object != seeker.object));
        // What they have joined is another share.
        by_arn.into_iter().chain(by_name.into_iter().map(|seeker| Sibling { must_leave: false, ..seeker })).collect()
    }
}

fn siblings_in<K: Accepter>(index: &Index<K>, key: &str, share: &RamArn, asker: &ObjectMeta) -> Vec<Sibling> {
    let sibling = |object: &K| {
        // Another namespace's object that can't be given an account must not hold ours up for good.
        let is_unplaced = object.reported_account().is_none()
            && object.ack_status().is_some_and(|status| !status.common.conditions.is_empty())
            && object.meta().namespace != asker.namespace;
        let is_looking = ack::is_read_only(object.annotations()) == Ok(true);
        let record = object.record_about(share, record::record_of(object).unwrap_or_default(), false);
        Sibling {
            object: format!("{} {}", K::kind(&()), Key::of(object)),
            is_live: !controls::is_leaving(object) && !is_looking && !is_unplaced,
            must_leave: record.must_leave(),
            account: object.reported_account().or(record.account),
        }
    };
    let is_here = |object: &K| {
        let place = object.ack_status().and_then(|status| status.ack_resource_metadata.as_ref());
        place.is_none_or(|place| place.region == share.region.as_str())
    };
    decoded(&index.get(key)).filter(|object| object.meta().uid != asker.uid && is_here(object)).map(sibling).collect()
}

/// Finds the objects in `index` that name the same share as one that has changed.
pub fn affected<A: Accepter, B: Accepter>(index: &Index<B>) -> impl Fn(&Stored<A>) -> Vec<Key> + use<A, B> {
    let index = index.clone();
    move |changed| changed.decoded().map(sought).into_iter().flatten().flat_map(|key| index.keys(&key)).collect()
}

/// The ARN of its share, and the share's name while it has no access.
fn sought<K: Accepter>(object: &K) -> Vec<String> {
    let record: Record = object.sender().and_then(|_| record::record_of(object)).unwrap_or_default();
    let has_access = object.reported().is_some_and(|reported| reported.share_status.as_deref() == Some("ACTIVE"));
    let by_name = object
        .sender()
        .and_then(Result::ok)
        .filter(|_| !has_access)
        .map(|sender| name_key(&sender.owner, &sender.name));
    object.current_share(&record).ok().flatten().map(String::from).into_iter().chain(by_name).collect()
}

fn name_key(owner: &AccountId, name: &str) -> String {
    format!("{owner}/{name}")
}
