//! `/_sim/stackit/`: credentials, and where listeners serve.

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    routing::get,
};
use serde_json::{Value, json};

use super::{key::Key, tokens::KEY_FLOW};
use crate::world::Shared;

type Reply = Result<Json<Value>, (StatusCode, Json<Value>)>;

pub fn routes() -> Router<Shared> {
    let current = async |State(world): State<Shared>, headers: HeaderMap| key_file(&world, &headers, false).await;
    let rotated = async |State(world): State<Shared>, headers: HeaderMap| key_file(&world, &headers, true).await;
    Router::new()
        .route("/_sim/stackit/key", get(current).post(rotated))
        .route("/_sim/stackit/token", get(async |State(world): State<Shared>| static_token(&world)))
        .route(
            "/_sim/stackit/load-balancers/{name}/ports",
            get(async |State(world): State<Shared>, Path(name): Path<String>| ports(&world, &name)),
        )
}

fn refusal(status: StatusCode, message: &str) -> (StatusCode, Json<Value>) {
    (status, Json(json!({ "message": message })))
}

async fn key_file(world: &Shared, headers: &HeaderMap, rotate: bool) -> Reply {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let host = host.ok_or_else(|| refusal(StatusCode::BAD_REQUEST, "the Host header is missing"))?;
    let is_needed = rotate || world.lock().stackit.issuer.key.is_none();
    // Off this thread, which also serves the data planes.
    let fresh = if is_needed { tokio::task::spawn_blocking(Key::generate).await.ok() } else { None };

    let mut world = world.lock();
    let key = &mut world.stackit.issuer.key;
    if rotate || key.is_none() {
        *key = fresh.and_then(Result::ok);
    }
    let file = key.as_ref().map(|key| Json(key.file(&format!("http://{host}{KEY_FLOW}"))));
    file.ok_or_else(|| refusal(StatusCode::INTERNAL_SERVER_ERROR, "cannot generate a key"))
}

fn static_token(world: &Shared) -> Reply {
    let token = world.lock().stackit.issuer.static_token();
    token.map(|token| Json(json!({ "token": token }))).map_err(|error| refusal(error.status_code(), &error.message))
}

fn ports(world: &Shared, name: &str) -> Reply {
    let world = world.lock();
    let balancer = world.stackit.projects.values().find_map(|project| project.balancers.get(name));
    let ports = balancer.map(|balancer| Json(json!(balancer.data_plane.ports())));
    ports.ok_or_else(|| refusal(StatusCode::NOT_FOUND, "no load balancer has this name"))
}
