//! What AWS and other services do to ARC: tests play their part.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    configuration::{Alarm, is_alarm},
    shift::{Kind, Outcome, Shift},
    state::{Resource, State},
};
use crate::{
    arn::Arn,
    inventory::check_place,
    regions,
    world::{Millis, SECOND, World},
};

const EXPERIMENT_SECONDS: u32 = 3600;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    arn: String,
    /// The owner, whatever the ARN says.
    account: Option<String>,
    /// The ids of the zones that it is in. By default, all.
    zones: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    arn: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Start {
    arn: String,
    away_from: String,
    duration_seconds: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct End {
    arn: String,
    /// Only a shift away from this zone ends.
    away_from: Option<String>,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlarmState {
    arn: String,
    red: bool,
}

/// Registering one again keeps its shifts and configuration.
pub fn register(world: &mut World, Registration { arn: text, account, zones }: Registration) -> Result<(), String> {
    let arn = Arn::parse(&text).ok_or_else(|| format!("arn: {text:?} is not an ARN"))?;
    let account = account.unwrap_or_else(|| arn.account.to_owned());
    check_place(&account, arn.region)?;
    let all: Vec<String> = regions::zones(arn.region).into_iter().map(|zone| zone.id).collect();
    if let Some(unknown) = zones.iter().flatten().find(|zone| !all.contains(zone)) {
        return Err(format!("zones: {unknown:?} is not one of {}", all.join(", ")));
    }
    let resource = state(world).resources.entry(text.clone()).or_default();
    *resource = Resource {
        name: name(arn).to_owned(),
        region: arn.region.to_owned(),
        zones: zones.unwrap_or(all),
        account,
        arn: text,
        ..std::mem::take(resource)
    };
    Ok(())
}

pub fn deregister(world: &mut World, Removal { arn }: Removal) -> Result<(), String> {
    state(world).resources.remove(&arn).map(drop).ok_or_else(|| unregistered(&arn))
}

/// Whether or not the resource has autoshift enabled. It takes the place of an autoshift from another zone.
pub fn start_autoshift(world: &mut World, start: Start) -> Result<Value, String> {
    let now = world.now();
    let resource = resource(world, &start.arn)?;
    resource.check_zone(&start.away_from).map_err(|error| error.message)?;
    let same = resource.active(now).find(|shift| shift.kind == Kind::Autoshift && shift.away_from == start.away_from);
    if let Some(same) = same {
        return Ok(json!({ "zonalShiftId": same.id }));
    }
    resource.end(Kind::Autoshift, Outcome::Interrupted, now);
    begin(world, Kind::Autoshift, start)
}

/// One of the weekly ones, whatever the resource's configuration.
pub fn start_practice_run(world: &mut World, start: Start) -> Result<Value, String> {
    begin(world, Kind::Practice, start)
}

pub fn start_experiment(world: &mut World, start: Start) -> Result<Value, String> {
    let duration_seconds = start.duration_seconds.or(Some(EXPERIMENT_SECONDS));
    begin(world, Kind::Experiment, Start { duration_seconds, ..start })
}

pub fn end_autoshift(world: &mut World, end: End) -> Result<(), String> {
    finish(world, Kind::Autoshift, end)
}

pub fn end_practice_run(world: &mut World, end: End) -> Result<(), String> {
    finish(world, Kind::Practice, end)
}

pub fn end_experiment(world: &mut World, end: End) -> Result<(), String> {
    finish(world, Kind::Experiment, end)
}

/// An alarm that turns red ends the practice runs that watch it.
pub fn set_alarm(world: &mut World, AlarmState { arn, red }: AlarmState) -> Result<(), String> {
    if !is_alarm(&arn) {
        return Err(format!("arn: {arn:?} is not the ARN of a CloudWatch alarm"));
    }
    if !red {
        world.zonal_shift.red_alarms.remove(&arn);
        return Ok(());
    }
    let now = world.now();
    let is_among = |alarms: &[Alarm]| alarms.iter().any(|alarm| alarm.arn == arn);
    for resource in state(world).resources.values_mut() {
        let outcome = match &resource.configuration {
            Some(configuration) if is_among(&configuration.outcome_alarms) => Outcome::Failed,
            Some(configuration) if is_among(&configuration.blocking_alarms) => Outcome::Interrupted,
            _ => continue,
        };
        resource.end(Kind::Practice, outcome, now);
    }
    world.zonal_shift.red_alarms.insert(arn);
    Ok(())
}

fn begin(world: &mut World, kind: Kind, Start { arn, away_from, duration_seconds }: Start) -> Result<Value, String> {
    let now = world.now();
    let mut shift = Shift::new(kind, &away_from, "Started by AWS", now);
    shift.expires = duration_seconds.map(|seconds| now + Millis::from(seconds) * SECOND).or(shift.expires);
    let reply = json!({ "zonalShiftId": shift.id });
    resource(world, &arn)?.start(shift).map_err(|error| error.message)?;
    Ok(reply)
}

fn finish(world: &mut World, kind: Kind, End { arn, away_from, outcome }: End) -> Result<(), String> {
    let now = world.now();
    let resource = resource(world, &arn)?;
    let is_meant = |shift: &Shift| shift.kind == kind && away_from.as_ref().is_none_or(|zone| *zone == shift.away_from);
    if resource.active(now).any(is_meant) {
        resource.end(kind, outcome.unwrap_or(Outcome::Interrupted), now);
    }
    Ok(())
}

fn state(world: &mut World) -> &mut State {
    let now = world.now();
    world.zonal_shift.state.write(&world.settings, now)
}

fn resource<'a>(world: &'a mut World, arn: &str) -> Result<&'a mut Resource, String> {
    state(world).resources.get_mut(arn).ok_or_else(|| unregistered(arn))
}

fn unregistered(arn: &str) -> String {
    format!("arn: {arn} is not registered; POST it to /_sim/aws/managed-resources")
}

/// A load balancer's ARN ends in an id. The others end in the name.
fn name(arn: Arn<'_>) -> &str {
    arn.resource.rsplit('/').nth(usize::from(arn.kind() == "loadbalancer")).unwrap_or(arn.resource)
}
