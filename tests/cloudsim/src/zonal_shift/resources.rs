//! Reading managed resources.

use serde_json::{Map, Value, json};

use super::{
    Reply, Request,
    shift::{Kind, Shift, merged},
    state::{Resource, State, enabled_or_disabled},
};
use crate::world::epoch_seconds;

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let resource = state.resource(request)?;
    let configuration = resource.configuration.as_ref().map(|configuration| configuration.describe(request));
    Ok(merged(describe(resource, request), json!({ "practiceRunConfiguration": configuration })))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let (items, next) = request.page(state.visible(request).map(|resource| {
        let practice = enabled_or_disabled(resource.configuration.is_some());
        let more = json!({ "availabilityZones": resource.zones, "practiceRunStatus": practice });
        (&resource.arn, merged(describe(resource, request), more))
    }))?;
    Ok(json!({ "items": items, "nextToken": next }))
}

fn describe(resource: &Resource, request: &Request<'_>) -> Value {
    let applied = resource.applied(request);
    let applied_status = |shift: &Shift| {
        if applied.is_some_and(|applied| applied.id == shift.id) { "APPLIED" } else { "NOT_APPLIED" }
    };
    let weight = |zone: &String| if applied.is_some_and(|shift| shift.away_from == *zone) { 0.0 } else { 1.0 };

    let (mut shifts, mut autoshifts) = (Vec::new(), Vec::new());
    for shift in resource.active(request.now) {
        if shift.kind == Kind::Autoshift {
            autoshifts.push(json!({
                "appliedStatus": applied_status(shift),
                "awayFrom": shift.away_from,
                "startTime": epoch_seconds(shift.started),
            }));
        }
        if shift.kind != Kind::Autoshift || request.settings.zonal_shift.mirrors_autoshifts {
            let more = json!({ "appliedStatus": applied_status(shift), "status": null });
            shifts.push(merged(shift.summarise(&resource.arn, request), more));
        }
    }
    fastrand::shuffle(&mut shifts);
    json!({
        "arn": resource.arn,
        "name": resource.name,
        "appliedWeights": resource.zones.iter().map(|zone| (zone.clone(), json!(weight(zone)))).collect::<Map<_, _>>(),
        "zonalShifts": shifts,
        "autoshifts": request.optional(autoshifts),
        "zonalAutoshiftStatus": resource.autoshift_status(),
    })
}
