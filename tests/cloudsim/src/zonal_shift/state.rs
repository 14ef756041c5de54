//! Managed resources, and which of a resource's shifts takes precedence.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Request,
    configuration::Configuration,
    errors::{conflict_with, invalid, not_found},
    shift::{Kind, Outcome, Shift},
};
use crate::{regions, wire::Error, world::Millis};

#[derive(Clone, Default)]
pub struct State {
    /// By ARN.
    pub resources: BTreeMap<String, Resource>,
    /// The accounts and regions that have observer notifications on.
    pub observers: BTreeSet<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Resource {
    pub arn: String,
    pub name: String,
    pub account: String,
    pub region: String,
    /// Zone ids.
    pub zones: Vec<String>,
    /// Those that have ended too.
    pub shifts: Vec<Shift>,
    pub configuration: Option<Configuration>,
    pub allows_autoshift: bool,
}

impl State {
    pub fn visible(&self, request: &Request<'_>) -> impl Iterator<Item = &Resource> {
        self.resources.values().filter(|resource| resource.is_visible(request))
    }

    /// The one that the request names.
    pub fn resource(&self, request: &Request<'_>) -> Result<&Resource, Error> {
        let arn = request.resource_arn()?;
        self.resources.get(arn).filter(|resource| resource.is_visible(request)).ok_or_else(|| unmanaged(arn))
    }

    pub fn resource_mut(&mut self, request: &Request<'_>) -> Result<&mut Resource, Error> {
        let arn = request.resource_arn()?;
        self.resources.get_mut(arn).filter(|resource| resource.is_visible(request)).ok_or_else(|| unmanaged(arn))
    }

    /// The one that the request names, with its resource's ARN.
    pub fn shift_mut(&mut self, request: &Request<'_>) -> Result<(&str, &mut Shift), Error> {
        let id = request.required("zonalShiftId")?;
        let mut visible = self.resources.values_mut().filter(|resource| resource.is_visible(request));
        let found = visible.find_map(|Resource { arn, shifts, .. }| {
            Some((arn.as_str(), shifts.iter_mut().find(|shift| shift.id == id)?))
        });
        found.ok_or_else(|| not_found(format!("There is no zonal shift {id}.")))
    }
}

fn unmanaged(arn: &str) -> Error {
    not_found(format!("{arn} is not a managed resource of this account and region."))
}

impl Resource {
    pub fn active(&self, now: Millis) -> impl Iterator<Item = &Shift> {
        self.shifts.iter().filter(move |shift| shift.is_active(now))
    }

    pub fn applied(&self, request: &Request<'_>) -> Option<&Shift> {
        let resumes = request.settings.zonal_shift.waiting_autoshift_resumes;
        self.active(request.now).filter(|shift| resumes || !shift.was_outranked).max_by_key(|shift| shift.kind)
    }

    /// A new shift must outrank those that are active, except that an autoshift waits behind a manual one.
    pub fn start(&mut self, new: Shift) -> Result<(), Error> {
        self.check_zone(&new.away_from)?;
        let now = new.started;
        let may_wait = |other: &Shift| new.kind == Kind::Autoshift && other.kind == Kind::Manual;
        let obstacles = self.active(now).filter(|other| other.kind >= new.kind && !may_wait(other));
        if let Some(obstacle) = obstacles.max_by_key(|other| other.kind) {
            let reason =
                if obstacle.kind == Kind::Autoshift { "ZonalAutoshiftActive" } else { "ZonalShiftAlreadyExists" };
            return Err(conflict_with(&obstacle.id, reason, "The resource already has an active shift."));
        }
        for kind in [Kind::Practice, Kind::Experiment] {
            self.end(kind, Outcome::Interrupted, now);
        }
        self.shifts.push(new);
        if self.active(now).any(|shift| shift.kind == Kind::Manual) {
            for autoshift in self.shifts.iter_mut().filter(|shift| shift.kind == Kind::Autoshift) {
                autoshift.was_outranked = true;
            }
        }
        Ok(())
    }

    pub fn end(&mut self, kind: Kind, outcome: Outcome, now: Millis) {
        for shift in self.shifts.iter_mut().filter(|shift| shift.kind == kind && shift.is_active(now)) {
            shift.cancelled = Some((now, outcome));
        }
    }

    pub fn check_zone(&self, id: &str) -> Result<(), Error> {
        if !regions::zones(&self.region).iter().any(|zone| zone.id == id) {
            Err(invalid("InvalidAz", format!("{id} is not the id of an Availability Zone in {}.", self.region)))
        } else if !self.zones.iter().any(|zone| zone == id) {
            Err(invalid("UnsupportedAz", format!("The resource is not in {id}.")))
        } else {
            Ok(())
        }
    }

    pub fn autoshift_status(&self) -> &'static str {
        enabled_or_disabled(self.allows_autoshift)
    }

    fn is_visible(&self, request: &Request<'_>) -> bool {
        self.account == request.caller.account && self.region == request.caller.region
    }
}

pub fn enabled_or_disabled(is_enabled: bool) -> &'static str {
    if is_enabled { "ENABLED" } else { "DISABLED" }
}
