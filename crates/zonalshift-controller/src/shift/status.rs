//! A shift's status, its `Applied` condition, and the Events for what has changed. Pure.

use hawser_core::{
    Event,
    conditions::{Condition, Truth},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    model::{Desired, Observed, Record},
    together::Plan,
};
use crate::api::{ShiftPhase, ZonalShiftStatus};

pub const APPLIED: &str = "Applied";
pub const FOLLOWED: &str = "Followed";

/// `record` is the plan's.
pub fn status(record: &Record, desired: Option<&Desired>, observed: &Observed) -> ZonalShiftStatus {
    let shift = record.shift.as_ref();
    let phase = match (shift, &observed.rival) {
        (Some(_), _) => ShiftPhase::Active,
        (None, Some(_)) => ShiftPhase::Pending,
        (None, None) => ShiftPhase::Starting,
    };
    ZonalShiftStatus {
        phase: Some(record.ended.unwrap_or(phase)),
        zonal_shift_id: shift.map(|shift| shift.id.clone()),
        zone: shift.map(|shift| &shift.zone).or(desired.map(|desired| &desired.zone)).cloned(),
        start_time: shift.map(|shift| Time(shift.start)),
        expiry_time: shift.map(|shift| Time(shift.expiry)),
        ..ZonalShiftStatus::default()
    }
}

pub fn applied(status: &ZonalShiftStatus, observed: &Observed) -> Condition {
    match (status.phase.unwrap_or(ShiftPhase::Pending), observed.ours.as_ref().map(|found| found.is_applied)) {
        (ShiftPhase::Active, Some(true)) => {
            Condition::new(APPLIED, Truth::True, APPLIED, "ARC keeps traffic from the zone")
        }
        (ShiftPhase::Active, Some(false)) => {
            Condition::new(APPLIED, Truth::False, "NotApplied", "another shift takes precedence")
        }
        (ShiftPhase::Active, None) => Condition::new(APPLIED, Truth::Unknown, "NotListed", "ARC has not said"),
        (phase, _) => Condition::new(APPLIED, Truth::False, &format!("{phase:?}"), "this object shifts no traffic"),
    }
}

pub fn tell_if_followed(plan: &mut Plan, is_followed: bool) {
    if is_followed {
        return plan.report.conditions.push(Condition::new(
            FOLLOWED,
            Truth::True,
            FOLLOWED,
            "a ZonalShiftPolicy acts on this shift",
        ));
    }
    let message = "no ZonalShiftPolicy acts on manual shifts of spec.resourceArn, so no node will change";
    plan.report.conditions.push(Condition::new(FOLLOWED, Truth::False, "NoPolicy", message));
    plan.report.notes.push(message.to_owned());
    plan.outcome.iter_mut().for_each(|ready| ready.message = format!("{}; {message}", ready.message));
}

pub fn events(status: &ZonalShiftStatus, before: Option<&ZonalShiftStatus>) -> Vec<Event> {
    let ZonalShiftStatus {
        zonal_shift_id: Some(id),
        zone: Some(zone),
        expiry_time: Some(expiry),
        phase: Some(phase),
        ..
    } = status
    else {
        return Vec::new();
    };
    let before = before.filter(|before| before.zonal_shift_id.is_some());
    let started = before.is_none().then(|| {
        Event::normal("ShiftStarted", format!("shift {id} moves traffic away from {zone} until {}", expiry.0))
    });
    let changed = match phase {
        ShiftPhase::Active if before.is_some_and(|before| before.expiry_time != status.expiry_time) => {
            Some(Event::normal("ShiftUpdated", format!("shift {id} now ends at {}", expiry.0)))
        }
        ShiftPhase::Expired | ShiftPhase::Canceled if before.is_none_or(|before| before.phase != status.phase) => {
            Some(Event::normal("ShiftEnded", format!("shift {id} away from {zone} is over: {phase:?}")))
        }
        _ => None,
    };
    started.into_iter().chain(changed).collect()
}
