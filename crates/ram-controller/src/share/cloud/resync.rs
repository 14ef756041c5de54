//! Lists every share that the account owns in a region, in six listings.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use aws_sdk_ram::types::ResourceOwner;
use hawser_core::{
    Lister, Problem,
    aws::{AccountId, CallError, Region},
};
use parking_lot::Mutex;

use super::{choose, packed::Packed, permissions, read};
use crate::{
    cloud::{AccountRegion, Ram, Session, list_all},
    owned::{Lookup, Resource, Target},
    share::{
        desired::Desired,
        model::{Catalogue, Found, Observed, Permission, Share},
        plan::types_to_reset,
    },
};

/// Where permissions can't be listed in bulk, each share's are read once in this time.
const ROTATION: Duration = Duration::from_hours(1);

/// By ARN.
type Shares = HashMap<String, Packed>;

pub struct Owned {
    ram: Arc<Ram>,
    resyncs_per_rotation: usize,
    /// How far the rotation has come.
    cursors: Mutex<HashMap<AccountRegion, usize>>,
    has_warned: AtomicBool,
}

pub struct Listing {
    account: AccountId,
    region: Region,
    shares: Shares,
    catalogue: Catalogue,
    has_sources: bool,
}

impl Lister for Owned {
    type Scope = AccountRegion;
    type Listing = Listing;
    const NAME: &str = "owned";
    const DROP_BEFORE_RELIST: bool = true;

    fn forget(&self, scope: &AccountRegion, _: &[&AccountRegion]) {
        self.ram.forget(scope);
        self.cursors.lock().remove(scope);
    }

    async fn list(&self, scope: &AccountRegion) -> Result<Listing, Problem> {
        let session = self.ram.session(scope).await?;
        let request = session.client.get_resource_shares().resource_owner(ResourceOwner::SelfValue);
        let pack = |listed| read::share(&session.calls, listed).map(Packed::new);
        let listed = list_all!(session, "GetResourceShares", request, resource_shares, pack)?;
        let mut shares: Shares = listed.into_iter().collect::<Result<_, _>>()?;
        let unread_sources = read::each_member(&session, None, |arn, member| {
            if let Some(share) = shares.get_mut(arn).filter(|share| share.is_active) {
                share.add_member(member);
            }
        })
        .await?;
        let catalogue = permissions::list(&session, None).await?;
        match add_permissions(&session, &mut shares, &catalogue).await {
            Err(error) if error.is_refusal() => {
                if !self.has_warned.swap(true, Ordering::Relaxed) {
                    tracing::warn!(cause = %error, "reading permissions share by share instead, each once an hour");
                }
                self.rotate(scope, &session, &mut shares).await?;
            }
            listed => listed?,
        }
        Ok(Listing {
            account: session.account,
            region: session.region,
            shares,
            catalogue,
            has_sources: unread_sources.is_none(),
        })
    }
}

impl Owned {
    pub fn new(ram: Arc<Ram>, resync_interval: Duration) -> Self {
        let resyncs =
            ROTATION.as_millis().checked_div(resync_interval.as_millis()).and_then(|resyncs| resyncs.try_into().ok());
        Self {
            ram,
            resyncs_per_rotation: resyncs.unwrap_or(usize::MAX).max(1),
            cursors: Mutex::default(),
            has_warned: false.into(),
        }
    }

    /// Reads the permissions of the shares whose turn it is. The others' stay unknown.
    async fn rotate(&self, scope: &AccountRegion, session: &Session, shares: &mut Shares) -> Result<(), CallError> {
        let mut active: Vec<_> = shares.iter_mut().filter(|(_, share)| share.is_active).collect();
        active.sort_unstable_by_key(|(arn, _)| *arn);
        let turns = active.len().div_ceil(self.resyncs_per_rotation);
        let start = self.cursors.lock().get(scope).copied().filter(|start| *start < active.len()).unwrap_or(0);
        self.cursors.lock().insert(scope.clone(), start + turns);
        for (arn, share) in active.into_iter().skip(start).take(turns) {
            share.set_permissions(permissions::attached(session, arn).await?);
        }
        Ok(())
    }
}

/// Every share that is not deleted, with its permissions, then all permissions, and whether sources were read.
pub async fn read_all(ram: &Arc<Ram>, scope: &AccountRegion) -> Result<(Vec<Share>, Catalogue, bool), Problem> {
    let listing = Owned::new(Arc::clone(ram), ROTATION).list(scope).await?;
    let mut shares: Vec<Share> = listing.search(|_, _| true).filter(|share| !share.is_deleted()).collect();
    let session = ram.session(scope).await?;
    for share in shares.iter_mut().filter(|share| share.is_active() && share.permissions.is_none()) {
        share.permissions = Some(permissions::attached(&session, share.arn.as_str()).await?);
    }
    Ok((shares, listing.catalogue, listing.has_sources))
}

async fn add_permissions(session: &Session, shares: &mut Shares, catalogue: &Catalogue) -> Result<(), CallError> {
    let mut attached = session.permission_associations(None).await?;
    attached.sort_unstable();
    for (arn, share) in shares {
        let from_its_first = attached.iter().skip(attached.partition_point(|(of, ..)| of < arn));
        let permissions: Option<Vec<_>> = from_its_first
            .take_while(|(of, ..)| of == arn)
            .map(|(_, permission, version)| {
                Some(Permission { version: *version, ..catalogue.get(permission)?.clone() })
            })
            .collect();
        if let Some(permissions) = permissions {
            share.set_permissions(permissions);
        }
    }
    Ok(())
}

impl Listing {
    fn search(&self, is_sought: impl Fn(&str, &Packed) -> bool) -> impl Iterator<Item = Share> {
        self.shares
            .iter()
            .filter(move |(arn, share)| is_sought(arn, share))
            .filter_map(|(arn, share)| share.unpack(arn))
    }

    /// None if the listing lacks a permission that the share declares, or sources that it may have.
    pub fn lookup(&self, lookup: &Lookup<'_>, desired: &Desired) -> Option<Observed> {
        let recorded = lookup.arn.as_ref().and_then(|arn| self.shares.get(arn.as_str())?.unpack(arn.as_str()));
        let found = match recorded {
            Some(share) if !share.is_deleted() => Found::One(Box::new(share)),
            recorded => {
                let tagged = self.search(|_, share| share.object.as_ref() == Some(&lookup.identity.name));
                match (choose(lookup, recorded, tagged), lookup.target) {
                    (Found::Nothing, Some(target)) => {
                        let sought = self.search(|listed, share| match target {
                            Target::Name(name) => share.name == *name,
                            Target::Arn(arn) => listed == arn.as_str(),
                        });
                        Found::among(sought, Found::Namesakes)
                    }
                    (found, _) => found,
                }
            }
        };

        let declared = desired.permissions.iter().map(|arn| Some((arn.clone(), self.catalogue.get(arn)?.clone())));
        let mut catalogue: Catalogue = declared.collect::<Option<_>>()?;
        if let Found::One(share) = &found {
            if !self.has_sources && share.may_have_sources(desired) {
                return None;
            }
            for resource_type in types_to_reset(desired, share) {
                let of_type =
                    self.catalogue.values().filter(|listed| listed.resource_type.eq_ignore_ascii_case(resource_type));
                catalogue.extend(of_type.map(|listed| (listed.arn.clone(), listed.clone())));
            }
        }
        Some(Observed { account: self.account.clone(), region: self.region.clone(), found, context: catalogue })
    }
}
