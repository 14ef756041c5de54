//! EC2's `DescribeAvailabilityZones`.

use serde_json::{Value, json};

use crate::{
    codes,
    protocol::{ec2_query, query},
    regions,
    wire::{Caller, Error, Invocation},
    world::World,
};

const SERVICE: &str = "ec2";
const OPERATION: &str = "DescribeAvailabilityZones";

/// Each filter's name, and the field that it looks at.
const FILTERS: [(&str, &str); 6] = [
    ("opt-in-status", "optInStatus"),
    ("region-name", "regionName"),
    ("state", "zoneState"),
    ("zone-id", "zoneId"),
    ("zone-name", "zoneName"),
    ("zone-type", "zoneType"),
];

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    [(SERVICE, OPERATION)].into_iter()
}

pub fn recognise(input: &Value) -> Option<Invocation> {
    query::is_call(input, OPERATION, "2016-11-15").then(|| Invocation {
        service: SERVICE,
        operation: OPERATION,
        is_write: false,
        success_status: 200,
        input: input.clone(),
        rest: None,
        codes: &codes::EC2,
        execute,
        render: ec2_query::render,
    })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Result<Value, Error> {
    let describe = |zone: regions::Zone| {
        let is_impaired = world.settings.zonal_shift.impaired_zones.contains(&zone.id);
        json!({
            "zoneName": zone.name,
            "zoneId": zone.id,
            "zoneType": "availability-zone",
            "zoneState": if is_impaired { "impaired" } else { "available" },
            "regionName": caller.region,
            "networkBorderGroup": caller.region,
            "optInStatus": "opt-in-not-required",
        })
    };
    let mut zones: Vec<Value> = regions::zones(&caller.region).into_iter().map(describe).collect();
    let conditions = conditions(&call.input, &zones)?;
    zones.retain(|zone| conditions.iter().all(|(field, values)| values.iter().any(|value| has(zone, field, value))));
    fastrand::shuffle(&mut zones);
    Ok(json!({ "availabilityZoneInfo": zones }))
}

/// Fields, each with the values that it may have.
fn conditions<'a>(input: &'a Value, zones: &[Value]) -> Result<Vec<(&'static str, Vec<&'a str>)>, Error> {
    let mut conditions = Vec::new();
    for (parameter, field) in [("ZoneName", "zoneName"), ("ZoneId", "zoneId")] {
        let named = query::list(input, parameter);
        if let Some(unknown) = named.iter().find(|name| !zones.iter().any(|zone| has(zone, field, name))) {
            return Err(codes::EC2.invalid(format!("Invalid availability zone: [{unknown}]")));
        }
        conditions.extend((!named.is_empty()).then_some((field, named)));
    }
    for position in 1..u32::MAX {
        let Some(name) = query::text(input, &format!("Filter.{position}.Name")) else { break };
        let filter = FILTERS.into_iter().find(|(known, _)| *known == name);
        let (_, field) = filter.ok_or_else(|| codes::EC2.invalid(format!("The filter '{name}' is not simulated")))?;
        conditions.push((field, query::list(input, &format!("Filter.{position}.Value"))));
    }
    Ok(conditions)
}

fn has(zone: &Value, field: &str, value: &str) -> bool {
    zone.get(field).is_some_and(|own| own == value)
}
