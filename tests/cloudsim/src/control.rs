//! `/_sim/`: how tests look into the simulator and steer it.

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::StatusCode,
    routing::{MethodRouter, get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    backends,
    faults::Fault,
    organizations::Organization,
    ram::ForcedState,
    stackit,
    world::{Millis, SECOND, Shared, World},
};

pub fn routes() -> Router<Shared> {
    let calls = async |State(world): State<Shared>| Json(json!(world.lock().calls));
    let settings = async |State(world): State<Shared>| Json(json!(world.lock().settings));
    let clock = async |State(world): State<Shared>, body: Bytes| {
        let reply = apply(&world, &body, advance_clock);
        stackit::rollout::catch_up(&world).await;
        reply
    };
    let remove_backend = async |State(world): State<Shared>, body: Bytes| apply(&world, &body, backends::remove);
    Router::new()
        .route(
            "/_sim/calls",
            get(calls).delete(async |State(world): State<Shared>| done(|| world.lock().calls.clear())),
        )
        .route(
            "/_sim/faults",
            accept(add_fault).delete(async |State(world): State<Shared>| done(|| world.lock().faults.0.clear())),
        )
        .route("/_sim/clock", post(clock))
        .route("/_sim/settings", accept(change_settings).get(settings))
        .route("/_sim/aws/organizations", accept(put_organization))
        .route("/_sim/aws/ram/association-states", accept(force_state))
        .route("/_sim/backends", accept(backends::put).delete(remove_backend))
        .merge(stackit::control::routes())
}

fn done(action: impl FnOnce()) -> Json<Value> {
    action();
    Json(json!({}))
}

type Change<T> = fn(&mut World, T) -> Result<(), String>;

fn accept<T: DeserializeOwned + 'static>(change: Change<T>) -> MethodRouter<Shared> {
    post(move |State(world): State<Shared>, body: Bytes| std::future::ready(apply(&world, &body, change)))
}

/// The body is JSON, whatever its content type says: `curl -d` should do.
fn apply<T: DeserializeOwned>(world: &Shared, body: &[u8], change: Change<T>) -> (StatusCode, Json<Value>) {
    let request = serde_json::from_slice(body).map_err(|error| error.to_string());
    match request.and_then(|request| change(&mut world.lock(), request)) {
        Ok(()) => (StatusCode::OK, Json(json!({}))),
        Err(message) => (StatusCode::BAD_REQUEST, Json(json!({ "message": message }))),
    }
}

fn add_fault(world: &mut World, fault: Fault) -> Result<(), String> {
    if fault.operation != "*" && !crate::wire::is_operation(&fault.operation) {
        return Err(format!("operation: {:?} is not simulated; use its name in the API model, or *", fault.operation));
    }
    if fault.status.is_some_and(|status| !(200..600).contains(&status)) {
        return Err("status: use an HTTP status from 200 to 599".to_owned());
    }
    world.faults.0.push(fault);
    Ok(())
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Advance {
    advance_seconds: u32,
}

fn advance_clock(world: &mut World, advance: Advance) -> Result<(), String> {
    let advanced = world.advanced + Millis::from(advance.advance_seconds) * SECOND;
    if advanced > Millis::from(u32::MAX) * SECOND {
        return Err("advanceSeconds: the clock can't go that far".to_owned());
    }
    world.advanced = advanced;
    Ok(())
}

fn change_settings(world: &mut World, changes: Map<String, Value>) -> Result<(), String> {
    let mut settings = json!(world.settings).as_object().cloned().unwrap_or_default();
    if let Some(unknown) = changes.keys().find(|key| !settings.contains_key(*key)) {
        return Err(format!("unknown field `{unknown}`; GET /_sim/settings lists them all"));
    }
    settings.extend(changes);
    world.settings = serde_json::from_value(Value::Object(settings)).map_err(|error| error.to_string())?;
    world.stackit.live_settings.send_replace(world.settings.stackit.clone());
    Ok(())
}

fn put_organization(world: &mut World, organization: Organization) -> Result<(), String> {
    if !organization.id.starts_with("o-") {
        return Err("id: an organization's id starts with o-".to_owned());
    }
    world.organizations.0.insert(organization.id.clone(), organization);
    Ok(())
}

fn force_state(world: &mut World, state: ForcedState) -> Result<(), String> {
    if state.entity.is_empty() {
        return Err("entity: name a principal, resource or source".to_owned());
    }
    world.ram.forced.insert(state.entity.clone(), state);
    Ok(())
}
