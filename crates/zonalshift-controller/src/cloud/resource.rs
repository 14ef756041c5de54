//! What ARC says of one resource, free of the SDK's types.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{api::ShiftType, zone::ZoneId};

#[derive(Clone, Debug, Default)]
pub struct Resource {
    pub read_at: Timestamp,
    pub shifts: Vec<ActiveShift>,
    pub autoshifts: Vec<Autoshift>,
    pub practice: Option<Practice>,
    /// None if ARC does not say.
    pub is_autoshift_enabled: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct ActiveShift {
    pub id: String,
    pub type_: ShiftType,
    pub zone: ZoneId,
    pub is_applied: bool,
    pub start: Timestamp,
    pub expiry: Timestamp,
    pub comment: String,
}

#[derive(Clone, Debug)]
pub struct Autoshift {
    pub zone: ZoneId,
    pub is_applied: bool,
    pub start: Timestamp,
}

/// A practice run configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Practice {
    pub outcome_alarms: BTreeSet<String>,
    pub blocking_alarms: BTreeSet<String>,
    pub blocked_dates: BTreeSet<String>,
    pub blocked_windows: BTreeSet<String>,
    pub allowed_windows: BTreeSet<String>,
}

impl Resource {
    /// The shifts, without an autoshift that ARC lists among them too, typed as one or not.
    pub fn distinct_shifts(&self) -> impl Iterator<Item = &ActiveShift> {
        // At most one shift is applied, so two that are applied to one zone are the same.
        let repeats = |shift: &ActiveShift, autoshift: &Autoshift| {
            let is_same = if shift.is_applied { autoshift.is_applied } else { shift.type_ == ShiftType::Autoshift };
            is_same && shift.zone == autoshift.zone
        };
        self.shifts.iter().filter(move |shift| !self.autoshifts.iter().any(|autoshift| repeats(shift, autoshift)))
    }

    /// The zone that an autoshift is keeping traffic from.
    pub fn applied_autoshift(&self) -> Option<&ZoneId> {
        let listed = self.shifts.iter().find(|shift| shift.is_applied && shift.type_ == ShiftType::Autoshift);
        let own = self.autoshifts.iter().find(|shift| shift.is_applied);
        own.map(|shift| &shift.zone).or(listed.map(|shift| &shift.zone))
    }
}
