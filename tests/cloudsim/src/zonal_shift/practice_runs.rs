//! Practice runs on demand, and what keeps one from starting.

use super::{
    Reply, Request, calendar,
    configuration::{Alarm, Configuration},
    errors::{conflict, invalid, no_configuration},
    shift::Kind,
    shifts,
    state::State,
};

pub fn start(state: &mut State, request: &Request<'_>) -> Reply {
    let shift = shifts::requested(Kind::Practice, request)?;
    let resource = state.resource_mut(request)?;
    if let Some(reason) = blocker(resource.configuration.as_ref().ok_or_else(no_configuration)?, request) {
        return Err(conflict(reason, "The configuration does not allow a practice run now."));
    }
    let output = shift.describe(&resource.arn, request);
    resource.start(shift)?;
    Ok(output)
}

pub fn cancel(state: &mut State, request: &Request<'_>) -> Reply {
    let (_, shift) = state.shift_mut(request)?;
    if shift.kind != Kind::Practice {
        return Err(invalid("UnsupportedPracticeCancelShiftType", "The zonal shift is not a practice run."));
    }
    shifts::cancel(state, request)
}

fn blocker(configuration: &Configuration, request: &Request<'_>) -> Option<&'static str> {
    let Configuration { outcome_alarms, blocking_alarms, blocked_dates, blocked_windows, allowed_windows } =
        configuration;
    let is_red = |alarms: &[Alarm]| alarms.iter().any(|alarm| request.red_alarms.contains(&alarm.arn));
    let is_allowed = allowed_windows.is_empty() || calendar::is_in_any(allowed_windows, request.now);
    let blockers = [
        (is_red(outcome_alarms), "PracticeOutcomeAlarmsRed"),
        (is_red(blocking_alarms), "PracticeBlockingAlarmsRed"),
        (calendar::is_on_any(blocked_dates, request.now), "PracticeInBlockedDates"),
        (calendar::is_in_any(blocked_windows, request.now), "PracticeInBlockedWindows"),
        (!is_allowed, "PracticeOutsideAllowedWindows"),
    ];
    blockers.into_iter().find_map(|(blocks, reason)| blocks.then_some(reason))
}
