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
    choose,
    read::{self, Shares},
};
use crate::{
    accounts::Place,
    cloud::{Ram, Session, list_all, version_number},
    owned::{Clues, Resource, Target},
    share::{
        desired::Desired,
        model::{Catalogue, Found, Observed, Permission, Share},
        plan::types_to_reset,
    },
};

/// Where permissions can't be listed in bulk, each share's are read once in this time.
const ROTATION: Duration = Duration::from_hours(1);

pub struct Owned {
    ram: Arc<Ram>,
    sweeps_per_rotation: usize,
    /// How far the rotation has come.
    cursors: Mutex<HashMap<Place, usize>>,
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
    type Scope = Place;
    type Listing = Listing;
    const NAME: &str = "owned";

    async fn list(&self, place: &Place) -> Result<Listing, Problem> {
        let session = self.ram.session(place).await?;
        let mut shares = read::shares(session.shares(ResourceOwner::SelfValue, None).await?)?;
        read::add_associations(&session, None, shares.values_mut().collect()).await?;
        let catalogue = read::list_permissions(&session, None).await?;
        match add_permissions(&session, &mut shares, &catalogue).await {
            Err(error) if !error.is_throttled() && !error.may_have_happened() => {
                if !self.has_warned.swap(true, Ordering::Relaxed) {
                    tracing::warn!(cause = %error, "reading permissions share by share instead, each once an hour");
                }
                self.rotate(place, &session, &mut shares).await?;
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
    async fn rotate(&self, place: &Place, session: &Session, shares: &mut Shares) -> Result<(), CallError> {
        let mut active: Vec<_> = shares.iter_mut().filter(|(_, share)| share.is_active()).collect();
        active.sort_unstable_by_key(|(arn, _)| *arn);
        let turns = active.len().div_ceil(self.sweeps_per_rotation);
        let start = self.cursors.lock().get(place).copied().filter(|start| *start < active.len()).unwrap_or(0);
        self.cursors.lock().insert(place.clone(), start + turns);
        for (arn, share) in active.into_iter().skip(start).take(turns) {
            share.permissions = Some(read::attached_permissions(session, arn).await?);
        }
        Ok(())
    }
}

async fn add_permissions(session: &Session, shares: &mut Shares, catalogue: &Catalogue) -> Result<(), CallError> {
    let mut attached: HashMap<String, Vec<(String, u32)>> = HashMap::new();
    for listed in
        list_all!(session, "ListPermissionAssociations", session.client.list_permission_associations(), permissions)?
    {
        let version = version_number(listed.permission_version());
        attached
            .entry(listed.resource_share_arn.unwrap_or_default())
            .or_default()
            .extend(listed.arn.map(|arn| (arn, version)));
    }
    for (arn, share) in shares {
        let mut arns = attached.remove(arn).unwrap_or_default();
        arns.sort_unstable();
        share.permissions = arns
            .into_iter()
            .map(|(arn, version)| Some(Permission { version, ..catalogue.get(&arn)?.clone() }))
            .collect();
    }
    Ok(())
}

impl Listing {
    /// None if the share declares a permission that the listing does not have.
    pub fn recall(&self, clues: &Clues<'_>, desired: &Desired) -> Option<Observed> {
        let found = match clues.arn.as_ref().and_then(|arn| self.shares.get(arn.as_str())).cloned() {
            Some(share) if !share.is_deleted() => Found::One(Box::new(share)),
            recorded => {
                let tagged = self.by_id.get(&clues.identity.id).into_iter().flatten();
                match (choose(clues, recorded, tagged.filter_map(|arn| self.shares.get(arn)).cloned()), clues.target) {
                    (Found::Nothing, Some(target)) => {
                        let is_sought = |share: &&Share| match target {
                            Target::Name(name) => share.name == *name,
                            Target::Arn(arn) => share.arn == *arn,
                        };
                        Found::among(self.shares.values().filter(is_sought).cloned(), Found::Namesakes)
                    }
                    (found, _) => found,
                }
            }
        };

        let declared = desired.permissions.iter().map(|arn| Some((arn.clone(), self.catalogue.get(arn)?.clone())));
        let mut catalogue: Catalogue = declared.collect::<Option<_>>()?;
        if let Found::One(share) = &found {
            for resource_type in types_to_reset(desired, share) {
                let of_type =
                    self.catalogue.values().filter(|listed| listed.resource_type.eq_ignore_ascii_case(resource_type));
                catalogue.extend(of_type.map(|listed| (listed.arn.clone(), listed.clone())));
            }
        }
        Some(Observed { account: self.account.clone(), region: self.region.clone(), found, context: catalogue })
    }
}
