//! `/_sim/`: how tests look into the simulator and steer it.

use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    response::IntoResponse,
    routing::{MethodRouter, delete, get, post},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    aga, backends, elb,
    faults::Fault,
    history::Received,
    iam, inventory,
    organizations::Organization,
    ram::ForcedState,
    services,
    settings::assumptions,
    stackit, truth,
    world::{Millis, SECOND, Shared, World},
    zonal_shift::control as shifts,
};

#[derive(Deserialize)]
struct Tail {
    #[serde(default)]
    skip: usize,
}

pub fn routes() -> Router<Shared> {
    let calls = async |State(world): State<Shared>, Query(Tail { skip })| {
        Json(world.lock().calls.get(skip..).unwrap_or_default()).into_response()
    };
    let settings = async |State(world): State<Shared>| Json(json!(world.lock().settings));
    let clock = async |State(world): State<Shared>, request: Received| {
        let reply = apply(&world, &request, advance_clock);
        stackit::rollout::catch_up(&world).await;
        reply
    };
    let history = async |State(world): State<Shared>| Json(json!(world.lock().history.entries));
    let record = async |State(world): State<Shared>| done(|| world.lock().history.entries = Some(Vec::new()));
    Router::new()
        .route(
            "/_sim/calls",
            get(calls).delete(async |State(world): State<Shared>| done(|| world.lock().calls.clear())),
        )
        .route(
            "/_sim/faults",
            accept(add_fault).delete(async |State(world): State<Shared>| done(|| world.lock().faults.0.clear())),
        )
        .route("/_sim/history", get(history).post(record))
        .route("/_sim/clock", post(clock))
        .route("/_sim/settings", accept(change_settings).get(settings))
        .route("/_sim/assumptions", get(async || Json(assumptions::reversed())))
        .route("/_sim/truth", get(async |State(world): State<Shared>| Json(truth::all(&world.lock()))))
        .route("/_sim/backends", accept(backends::put).merge(on_delete(backends::remove)))
        .merge(aws_routes())
        .merge(stackit::control::routes())
}

fn aws_routes() -> Router<Shared> {
    let verdicts = async |State(world): State<Shared>| Json(json!(world.lock().iam));
    Router::new()
        .route("/_sim/aws/policies", accept(iam::attach).get(verdicts))
        .route("/_sim/aws/organizations", accept(put_organization))
        .route("/_sim/aws/ram/association-states", accept(force_state))
        .route("/_sim/aws/load-balancers", accept(elb::registry::register).merge(on_delete(inventory::delete)))
        .route("/_sim/aws/endpoints", accept(inventory::register_host).merge(on_delete(inventory::delete)))
        .route("/_sim/aws/tagged-resources", accept(inventory::tag))
        .route("/_sim/aws/endpoint-health", accept(inventory::force_health))
        .route("/_sim/aws/accelerators", on_delete(aga::control::delete))
        .route("/_sim/aws/accelerator-tags", accept(aga::control::tag))
        .route("/_sim/aws/managed-resources", accept(shifts::register).merge(on_delete(shifts::deregister)))
        .route("/_sim/aws/autoshifts", accept(shifts::start_autoshift).merge(on_delete(shifts::end_autoshift)))
        .route("/_sim/aws/practice-runs", accept(shifts::start_practice_run).merge(on_delete(shifts::end_practice_run)))
        .route("/_sim/aws/experiments", accept(shifts::start_experiment).merge(on_delete(shifts::end_experiment)))
        .route("/_sim/aws/alarms", accept(shifts::set_alarm))
}

fn done(action: impl FnOnce()) -> Json<Value> {
    action();
    Json(json!({}))
}

type Change<T, R> = fn(&mut World, T) -> Result<R, String>;

fn accept<T: DeserializeOwned + 'static, R: Serialize + 'static>(change: Change<T, R>) -> MethodRouter<Shared> {
    post(move |State(world): State<Shared>, request: Received| std::future::ready(apply(&world, &request, change)))
}

fn on_delete<T: DeserializeOwned + 'static>(change: Change<T, ()>) -> MethodRouter<Shared> {
    delete(move |State(world): State<Shared>, request: Received| std::future::ready(apply(&world, &request, change)))
}

/// The body is JSON, whatever its content type says: `curl -d` should do.
fn apply<T: DeserializeOwned, R: Serialize>(
    world: &Shared,
    request: &Received,
    change: Change<T, R>,
) -> (StatusCode, Json<Value>) {
    let input = serde_json::from_slice(&request.body).map_err(|error| error.to_string());
    match input.and_then(|input| world.lock().change(request, |world| change(world, input))).map(|reply| json!(reply)) {
        Ok(Value::Null) => (StatusCode::OK, Json(json!({}))),
        Ok(reply) => (StatusCode::OK, Json(reply)),
        Err(message) => (StatusCode::BAD_REQUEST, Json(json!({ "message": message }))),
    }
}

fn add_fault(world: &mut World, fault: Fault) -> Result<(), String> {
    if let Some(named) =
        fault.service.as_deref().filter(|named| services::operations().all(|(service, _)| service != *named))
    {
        return Err(format!("service: {named:?} is not simulated; use its name in the call log"));
    }
    if !services::operations().any(|(service, operation)| fault.covers(service, operation)) {
        let place = fault.service.map(|service| format!(" in {service}")).unwrap_or_default();
        return Err(format!(
            "operation: {:?} is not simulated{place}; use its name in the API model, or *",
            fault.operation
        ));
    }
    if fault.status.is_some_and(|status| !(200..600).contains(&status)) {
        return Err("status: use an HTTP status from 200 to 599".to_owned());
    }
    if fault.chance.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
        return Err("chance: use a number from 0 to 1".to_owned());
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
