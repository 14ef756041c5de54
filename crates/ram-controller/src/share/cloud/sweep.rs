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
    tags,
};
use parking_lot::Mutex;

use super::{
    Clues,
    read::{self, Shares},
};
use crate::{
    cloud::{Ram, Session, list_all},
    share::{
        desired::Desired,
        model::{Catalogue, Found, Observed},
        plan::types_to_reset,
    },
};

/// Where permissions can't be listed in bulk, each share's are read once in this time.
const ROTATION: Duration = Duration::from_hours(1);

pub struct Owned {
    ram: Arc<Ram>,
    sweeps_per_rotation: usize,
    /// How far the rotation has come.
    cursors: Mutex<HashMap<Region, usize>>,
    has_warned: AtomicBool,
}

pub struct Listing {
    account: AccountId,
    region: Region,
    shares: Shares,
    /// Share ARNs by id tag.
    by_id: HashMap<String, Vec<String>>,
    catalogue: Catalogue,
}

impl Lister for Owned {
    type Scope = Region;
    type Listing = Listing;
    const NAME: &str = "owned";

    async fn list(&self, region: &Region) -> Result<Listing, Problem> {
        let session = self.ram.session(region).await?;
        let mut shares = read::shares(session.shares(ResourceOwner::SelfValue, None).await?)?;
        read::add_associations(&session, None, shares.values_mut().collect()).await?;
        let catalogue = read::list_permissions(&session, None).await?;
        match add_permissions(&session, &mut shares, &catalogue).await {
            Err(error) if !error.is_throttled() && !error.may_have_happened() => {
                if !self.has_warned.swap(true, Ordering::Relaxed) {
                    tracing::warn!(cause = %error, "reading permissions share by share instead, each once an hour");
                }
                self.rotate(&session, &mut shares).await?;
            }
            listed => listed?,
        }

        let mut by_id: HashMap<String, Vec<String>> = HashMap::new();
        for (arn, id) in shares.iter().filter_map(|(arn, share)| Some((arn, share.tags.get(tags::ID)?))) {
            by_id.entry(id.clone()).or_default().push(arn.clone());
        }
        Ok(Listing { account: session.account, region: session.region, shares, by_id, catalogue })
    }
}

impl Owned {
    pub fn new(ram: Arc<Ram>, sweep_interval: Duration) -> Self {
        let sweeps =
            ROTATION.as_millis().checked_div(sweep_interval.as_millis()).and_then(|sweeps| sweeps.try_into().ok());
        Self {
            ram,
            sweeps_per_rotation: sweeps.unwrap_or(usize::MAX).max(1),
            cursors: Mutex::default(),
            has_warned: false.into(),
        }
    }

    /// Reads the permissions of the shares whose turn it is. The others' stay unknown.
    async fn rotate(&self, session: &Session, shares: &mut Shares) -> Result<(), CallError> {
        let region = &session.region;
        let mut managed: Vec<_> =
            shares.iter_mut().filter(|(_, share)| share.is_active() && share.tags.contains_key(tags::ID)).collect();
        managed.sort_unstable_by_key(|(arn, _)| *arn);
        let turns = managed.len().div_ceil(self.sweeps_per_rotation);
        let start = self.cursors.lock().get(region).copied().filter(|start| *start < managed.len()).unwrap_or(0);
        self.cursors.lock().insert(region.clone(), start + turns);
        for (arn, share) in managed.into_iter().skip(start).take(turns) {
            share.permissions = Some(read::attached_permissions(session, arn).await?);
        }
        Ok(())
    }
}

async fn add_permissions(session: &Session, shares: &mut Shares, catalogue: &Catalogue) -> Result<(), CallError> {
    let mut attached: HashMap<String, Vec<String>> = HashMap::new();
    for listed in
        list_all!(session, "ListPermissionAssociations", session.client.list_permission_associations(), permissions)?
    {
        attached.entry(listed.resource_share_arn.unwrap_or_default()).or_default().extend(listed.arn);
    }
    for (arn, share) in shares {
        let mut arns = attached.remove(arn).unwrap_or_default();
        arns.sort_unstable();
        share.permissions = arns.iter().map(|arn| catalogue.get(arn).cloned()).collect();
    }
    Ok(())
}

impl Listing {
    /// None if the share declares a permission that the listing does not have.
    pub fn recall(&self, clues: &Clues<'_>, desired: &Desired) -> Option<Observed> {
        let found = match clues.arn.as_ref().and_then(|arn| self.shares.get(arn.as_str())).cloned() {
            Some(share) if !share.is_deleted() => Found::Share(Box::new(share)),
            recorded => {
                let tagged = self.by_id.get(&clues.identity.id).into_iter().flatten();
                clues.choose(recorded, tagged.filter_map(|arn| self.shares.get(arn)).cloned())
            }
        };

        let declared = desired.permissions.iter().map(|arn| Some((arn.clone(), self.catalogue.get(arn)?.clone())));
        let mut catalogue: Catalogue = declared.collect::<Option<_>>()?;
        if let Found::Share(share) = &found {
            for resource_type in types_to_reset(desired, share) {
                let of_type =
                    self.catalogue.values().filter(|listed| listed.resource_type.eq_ignore_ascii_case(resource_type));
                catalogue.extend(of_type.map(|listed| (listed.arn.clone(), listed.clone())));
            }
        }
        Some(Observed { account: self.account.clone(), region: self.region.clone(), found, catalogue })
    }
}
