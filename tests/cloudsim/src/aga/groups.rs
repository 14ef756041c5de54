//! The calls on endpoint groups.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Reply, Request,
    endpoints::{self, Admission, Configuration, Endpoint},
    errors::{check_quota, error, invalid},
    health_check::HealthCheck,
    names::{Kind, Name},
    ports::PortOverride,
    request::shuffled,
    state::{Accelerator, State},
};
use crate::{ids, regions, wire::Error};

#[derive(Clone)]
pub struct Group {
    pub arn: String,
    serial: u64,
    pub region: String,
    pub dial: f32,
    pub overrides: Vec<PortOverride>,
    pub health_check: HealthCheck,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fields {
    endpoint_configurations: Option<Vec<Configuration>>,
    traffic_dial_percentage: Option<f32>,
    port_overrides: Option<Vec<PortOverride>>,
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let parent = request.name(Kind::Listener)?;
    let region = request.required("EndpointGroupRegion")?;
    if !regions::exists(region) {
        return Err(invalid(format!("{region} is not a region that Global Accelerator supports.")));
    }
    let serial = state.next_serial();
    state.change(Name::of_kind(parent.accelerator(), Kind::Accelerator)?, request, |accelerator, state| {
        let siblings = &mut accelerator.listener_mut(parent)?.groups;
        if siblings.iter().any(|group| group.region == region) {
            return Err(error(
                "EndpointGroupAlreadyExists",
                format!("The listener has an endpoint group in {region}."),
            ));
        }
        let arn = format!("{}/endpoint-group/{}", parent.arn, ids::hex(12));
        siblings.push(Group {
            arn: arn.clone(),
            serial,
            region: region.to_owned(),
            dial: 100.0,
            overrides: Vec::new(),
            health_check: HealthCheck::default(),
            endpoints: Vec::new(),
        });
        let quota = request.settings.aga.max_endpoint_groups;
        check_quota(accelerator.groups().count(), quota, "endpoint groups per accelerator")?;
        configure(accelerator, Name::of_kind(&arn, Kind::EndpointGroup)?, state, request)
    })
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::EndpointGroup)?;
    Ok(json!({ "EndpointGroup": describe(state.accelerator(name, request)?.group(name)?, request) }))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Listener)?;
    let groups = state.accelerator(name, request)?.listener(name)?.groups.iter().map(|group| (group.serial, group));
    request.page("EndpointGroups", groups, |group| describe(group, request))
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::EndpointGroup)?;
    state.change(name, request, |accelerator, state| configure(accelerator, name, state, request))
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::EndpointGroup)?;
    state.change(name, request, |accelerator, _| {
        accelerator.group(name)?;
        accelerator.listener_mut(name)?.groups.retain(|group| group.arn != name.arn);
        Ok(json!({}))
    })
}

/// An omitted field is kept. A list replaces the old one, even if it is empty.
fn configure(accelerator: &mut Accelerator, name: Name<'_>, state: &State, request: &Request<'_>) -> Reply {
    let fields: Fields = request.parse()?;
    endpoints::check_length("EndpointConfigurations", fields.endpoint_configurations.as_deref().unwrap_or_default())?;
    endpoints::check_length("PortOverrides", fields.port_overrides.as_deref().unwrap_or_default())?;
    let health_check = accelerator.group(name)?.health_check.updated(accelerator.listener(name)?, request)?;
    let admission = Admission::to(accelerator, name, state, request)?;
    let endpoints = fields.endpoint_configurations.map(|wanted| admission.admit_all(&wanted)).transpose()?;

    let group = accelerator.group_mut(name)?;
    group.health_check = health_check;
    group.dial = checked_dial(fields.traffic_dial_percentage.unwrap_or(group.dial))?;
    if let Some(endpoints) = endpoints {
        group.endpoints = endpoints;
    }
    if let Some(overrides) = fields.port_overrides {
        check_quota(overrides.len(), request.settings.aga.max_port_overrides, "port overrides per endpoint group")?;
        group.overrides = overrides;
    }
    Ok(json!({ "EndpointGroup": describe(group, request) }))
}

fn checked_dial(dial: f32) -> Result<f32, Error> {
    if (0.0..=100.0).contains(&dial) { Ok(dial) } else { Err(invalid("TrafficDialPercentage must be from 0 to 100.")) }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Description<'a> {
    endpoint_group_arn: &'a str,
    endpoint_group_region: &'a str,
    endpoint_descriptions: Vec<Value>,
    traffic_dial_percentage: f32,
    port_overrides: Option<Vec<&'a PortOverride>>,
    #[serde(flatten)]
    health_check: &'a HealthCheck,
}

fn describe(group: &Group, request: &Request<'_>) -> Value {
    json!(Description {
        endpoint_group_arn: &group.arn,
        endpoint_group_region: &group.region,
        endpoint_descriptions: endpoints::describe(&group.endpoints, request),
        traffic_dial_percentage: group.dial,
        port_overrides: (!group.overrides.is_empty()).then(|| shuffled(request.settings, &group.overrides)),
        health_check: &group.health_check,
    })
}
