//! The calls about autoshifts. AWS starts and ends those itself; see `control`.

use serde_json::json;

use super::{
    Reply, Request,
    errors::{invalid, no_configuration},
    shift::{Kind, Outcome},
    state::{State, enabled_or_disabled},
};
use crate::{wire::Error, world::epoch_seconds};

pub fn configure(state: &mut State, request: &Request<'_>) -> Reply {
    let enable = switch(request, "zonalAutoshiftStatus")?;
    let resource = state.resource_mut(request)?;
    if enable && resource.configuration.is_none() {
        return Err(no_configuration());
    }
    resource.allows_autoshift = enable;
    if !enable {
        resource.end(Kind::Autoshift, Outcome::Interrupted, request.now);
    }
    Ok(json!({ "resourceIdentifier": resource.arn, "zonalAutoshiftStatus": resource.autoshift_status() }))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let status = request.status("status", &["ACTIVE", "COMPLETED"])?.unwrap_or("ACTIVE");
    let autoshifts = (state.visible(request).flat_map(|resource| &resource.shifts))
        .filter(|shift| shift.kind == Kind::Autoshift && shift.is_active(request.now) == (status == "ACTIVE"));
    request.page_of_optional_items(autoshifts.map(|shift| {
        let ended = shift.cancelled.map(|(moment, _)| moment).or(shift.expires).filter(|_| status != "ACTIVE");
        let summary = json!({
            "awayFrom": shift.away_from,
            "startTime": epoch_seconds(shift.started),
            "endTime": ended.map(epoch_seconds),
            "status": status,
        });
        (&shift.id, summary)
    }))
}

#[expect(clippy::unnecessary_wraps, reason = "it is a handler")]
pub fn observer(state: &State, request: &Request<'_>) -> Reply {
    Ok(json!({ "status": enabled_or_disabled(state.observers.contains(&place(request))) }))
}

pub fn observe(state: &mut State, request: &Request<'_>) -> Reply {
    if switch(request, "status")? {
        state.observers.insert(place(request));
    } else {
        state.observers.remove(&place(request));
    }
    observer(state, request)
}

fn place(request: &Request<'_>) -> (String, String) {
    (request.caller.account.clone(), request.caller.region.clone())
}

fn switch(request: &Request<'_>, field: &str) -> Result<bool, Error> {
    let status = request.status(field, &["ENABLED", "DISABLED"])?;
    Ok(status.ok_or_else(|| invalid("MissingValue", format!("{field} is required.")))? == "ENABLED")
}
