//! Application Recovery Controller's zonal shifts, on REST-JSON.

mod autoshifts;
mod calendar;
mod configuration;
pub mod control;
mod errors;
mod practice_runs;
mod request;
mod resources;
mod shift;
mod shifts;
mod state;
mod truth;

use std::collections::BTreeSet;

use Handler::{Create, Read, Write};
use axum::http::{Method, Uri};
use request::Request;
use serde_json::{Map, Value};
use state::State;

use crate::{
    codes, input,
    lag::Lagging,
    protocol::rest_json,
    wire::{self, Caller, Error, Invocation},
    world::World,
};

const SERVICE: &str = "arc-zonal-shift";

type Reply = Result<Value, Error>;

#[derive(Clone, Copy)]
enum Handler {
    Read(fn(&State, &Request<'_>) -> Reply),
    /// Checks everything first, so that an error leaves no trace.
    Write(fn(&mut State, &Request<'_>) -> Reply),
    /// The same, and answers 201.
    Create(fn(&mut State, &Request<'_>) -> Reply),
}

/// The operation, and its method and path. What follows a colon is a field of the input.
const ROUTES: &[(&str, &str, Handler)] = &[
    ("GetManagedResource", "GET /managedresources/:resourceIdentifier", Read(resources::get)),
    ("ListManagedResources", "GET /managedresources", Read(resources::list)),
    ("StartZonalShift", "POST /zonalshifts", Create(shifts::start)),
    ("UpdateZonalShift", "PATCH /zonalshifts/:zonalShiftId", Write(shifts::update)),
    ("CancelZonalShift", "DELETE /zonalshifts/:zonalShiftId", Write(shifts::cancel)),
    ("ListZonalShifts", "GET /zonalshifts", Read(shifts::list)),
    ("CreatePracticeRunConfiguration", "POST /configuration", Create(configuration::create)),
    ("UpdatePracticeRunConfiguration", "PATCH /configuration/:resourceIdentifier", Write(configuration::update)),
    ("DeletePracticeRunConfiguration", "DELETE /configuration/:resourceIdentifier", Write(configuration::delete)),
    ("StartPracticeRun", "POST /practiceruns", Write(practice_runs::start)),
    ("CancelPracticeRun", "DELETE /practiceruns/:zonalShiftId", Write(practice_runs::cancel)),
    ("UpdateZonalAutoshiftConfiguration", "PUT /managedresources/:resourceIdentifier", Write(autoshifts::configure)),
    ("ListAutoshifts", "GET /autoshifts", Read(autoshifts::list)),
    ("GetAutoshiftObserverNotificationStatus", "GET /autoshift-observer-notification", Read(autoshifts::observer)),
    ("UpdateAutoshiftObserverNotificationStatus", "PUT /autoshift-observer-notification", Write(autoshifts::observe)),
];

#[derive(Default)]
pub struct ZonalShift {
    state: Lagging<State>,
    /// By ARN.
    red_alarms: BTreeSet<String>,
}

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROUTES.iter().map(|(name, ..)| (SERVICE, *name))
}

pub fn recognise(method: &Method, uri: &Uri, body: &[u8]) -> Option<Invocation> {
    let line = format!("{method} {}", uri.path());
    let (operation, handler, in_path) = ROUTES
        .iter()
        .find_map(|(operation, route, handler)| Some((*operation, handler, path_fields(route, &line)?)))?;
    let mut input = if method == Method::GET {
        Value::Object(wire::form(uri.query().unwrap_or_default()))
    } else {
        input::from_body(body)
    };
    if let Some(fields) = input.as_object_mut() {
        fields.extend(in_path);
    }
    Some(Invocation {
        service: SERVICE,
        operation,
        is_write: !matches!(handler, Read(_)),
        success_status: if matches!(handler, Create(_)) { 201 } else { 200 },
        input,
        rest: None,
        codes: &codes::ZONAL_SHIFT,
        execute,
        render: rest_json::render,
    })
}

/// None if the request line is not this route's. An ARN's slashes must be percent-encoded.
fn path_fields(route: &str, line: &str) -> Option<Map<String, Value>> {
    let Some((prefix, field)) = route.split_once(':') else { return (route == line).then(Map::new) };
    let segment = line.strip_prefix(prefix).filter(|segment| !segment.is_empty() && !segment.contains('/'))?;
    // These two mean something in a form, and nothing in a path.
    Some(wire::form(&format!("{field}={}", segment.replace('+', "%2B").replace('&', "%26"))))
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let now = world.now();
    let World { settings, zonal_shift: ZonalShift { state, red_alarms }, .. } = world;
    let request = Request { input: &call.input, caller, now, settings, red_alarms };
    request.parse::<serde::de::IgnoredAny>()?;
    let reply = match ROUTES.iter().find(|(name, ..)| *name == call.operation).map(|(.., handler)| *handler) {
        Some(Read(read)) => read(state.read(settings, now), &request),
        Some(Write(write) | Create(write)) => write(state.write(settings, now), &request),
        None => Err(Error::new("UnknownOperation", call.operation)),
    };
    reply.map_err(|error| errors::as_configured(error, &settings.zonal_shift))
}
