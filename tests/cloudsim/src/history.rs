//! The requests that changed something, in a form that brings another simulator to the same state.
//!
//! They are kept as they came over the wire, so a recording outlives changes to the simulator's own types.

use std::collections::BTreeMap;

use axum::{
    body::Bytes,
    extract::{FromRequest, Request, rejection::BytesRejection},
    http::{HeaderMap, Method, Uri},
};
use serde::{Deserialize, Serialize};

use crate::{
    ids,
    world::{Millis, World},
};

/// Holds the [`Circumstances`] of a request that is sent again.
const REPLAY: &str = "x-sim-replay";
/// Those that say what is called, and by whom.
const KEPT_HEADERS: [&str; 3] = ["authorization", "x-amz-security-token", "x-amz-target"];

pub struct Received {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl<S: Send + Sync> FromRequest<S> for Received {
    type Rejection = BytesRejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, BytesRejection> {
        let (method, uri, headers) = (request.method().clone(), request.uri().clone(), request.headers().clone());
        Ok(Self { method, uri, headers, body: Bytes::from_request(request, state).await? })
    }
}

/// What a request's effect rests on, beside the request.
#[derive(Serialize, Deserialize)]
struct Circumstances {
    at: Millis,
    ids: Vec<String>,
}

#[derive(Serialize)]
pub struct Entry {
    method: String,
    path: String,
    headers: BTreeMap<&'static str, String>,
    body: String,
    #[serde(flatten)]
    circumstances: Circumstances,
}

#[derive(Default)]
pub struct History {
    /// None until a recording is asked for.
    pub entries: Option<Vec<Entry>>,
    /// The clock, while a request is replayed.
    pub replayed_at: Option<Millis>,
}

impl World {
    /// Makes the change that `request` asks for, and records the request if that worked.
    pub fn change<T, E>(&mut self, request: &Received, change: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let header = |name| request.headers.get(name)?.to_str().ok();
        let replay: Option<Circumstances> = header(REPLAY).and_then(|json| serde_json::from_str(json).ok());
        self.history.replayed_at = replay.as_ref().map(|replay| replay.at);
        let at = self.now();
        let (result, ids) = ids::during(replay.map(|replay| replay.ids).unwrap_or_default(), || change(self));
        self.history.replayed_at = None;

        if let Some(entries) = self.history.entries.as_mut().filter(|_| result.is_ok()) {
            // The signature is not checked, and a STACKIT token is of no use to another simulator.
            let unsigned =
                |value: &str| value.split(", ").next().filter(|_| !value.starts_with("Bearer")).map(str::to_owned);
            entries.push(Entry {
                method: request.method.to_string(),
                path: request.uri.to_string(),
                headers: KEPT_HEADERS.into_iter().filter_map(|name| Some((name, unsigned(header(name)?)?))).collect(),
                body: String::from_utf8_lossy(&request.body).into_owned(),
                circumstances: Circumstances { at, ids },
            });
        }
        result
    }
}
