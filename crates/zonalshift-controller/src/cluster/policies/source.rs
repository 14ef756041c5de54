//! One followed resource: ARC's last answer, and which of its shifts are in force. Pure.

use std::time::Duration;

use hawser_core::Problem;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::{SignedDuration, Timestamp},
};

use crate::{
    api::{ShiftStatus, ShiftType, SourceStatus},
    arn::ResourceArn,
    cloud::Resource,
    polls::PollResult,
};

const PRACTICE_RUN: Duration = Duration::from_mins(30);
const REFRESH_EVERY: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug)]
pub struct Source {
    /// As it is to be stored.
    pub status: SourceStatus,
    pub failure: Option<Problem>,
    /// Newer than the one in `status`, which is seldom refreshed.
    last_success: Option<Timestamp>,
}

impl Source {
    /// An answer replaces what is stored, whole. It is never merged into it.
    pub fn of(arn: &ResourceArn, PollResult { answer, failure }: PollResult, stored: Option<&SourceStatus>) -> Self {
        let blank = || SourceStatus { arn: arn.to_string(), last_success_time: None, shifts: Vec::new() };
        let mut status = stored.cloned().unwrap_or_else(blank);
        let stored_at = status.last_success_time.as_ref().map(|time| time.0);
        // Another leader may have stored a later answer since this process lost contact with ARC.
        let Some(answer) = answer.filter(|answer| failure.is_none() || stored_at <= Some(answer.read_at)) else {
            return Self { status, failure, last_success: stored_at };
        };
        let shifts = shifts(&answer);
        let is_stale =
            |at| shifts.iter().any(|shift| shift.applied) && answer.read_at.duration_since(at) >= REFRESH_EVERY;
        if shifts != status.shifts || stored_at.is_none_or(is_stale) {
            status.last_success_time = Timestamp::from_second(answer.read_at.as_second()).ok().map(Time);
        }
        status.shifts = shifts;
        Self { status, failure, last_success: Some(answer.read_at) }
    }

    /// When `shift` counts as over. While ARC answers, only ARC ends one, whatever our clock says.
    pub fn lapse(&self, shift: &ShiftStatus, max_staleness: Duration) -> Option<Timestamp> {
        self.failure.as_ref()?;
        let (from, lasts) = match (shift.type_, &shift.expiry_time) {
            (ShiftType::Manual, Some(expiry)) => (expiry.0, Duration::ZERO),
            (ShiftType::PracticeRun, _) => (shift.start_time.0, PRACTICE_RUN),
            _ => (self.last_success?, max_staleness),
        };
        from.checked_add(lasts).ok()
    }
}

fn shifts(answer: &Resource) -> Vec<ShiftStatus> {
    let listed = answer.distinct_shifts().map(|shift| ShiftStatus {
        id: Some(shift.id.clone()),
        type_: shift.type_,
        zone_id: shift.zone.clone(),
        applied: shift.is_applied,
        start_time: Time(shift.start),
        // The others' expiry rolls forward, and would cost a write on every poll.
        expiry_time: matches!(shift.type_, ShiftType::Manual | ShiftType::FisExperiment).then_some(Time(shift.expiry)),
    });
    let automatic = answer.autoshifts.iter().map(|shift| ShiftStatus {
        id: None,
        type_: ShiftType::Autoshift,
        zone_id: shift.zone.clone(),
        applied: shift.is_applied,
        start_time: Time(shift.start),
        expiry_time: None,
    });
    let mut shifts: Vec<_> = listed.chain(automatic).collect();
    shifts.sort_by_key(|shift| (shift.start_time.0, shift.zone_id.clone(), shift.type_, shift.id.clone()));
    shifts
}

#[cfg(test)]
mod tests;
