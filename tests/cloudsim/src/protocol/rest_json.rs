//! Replies on the REST-JSON protocol, where an error's code is in a header.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::request_id;
use crate::wire::{self, Error, Invocation};

pub fn render(_: &Invocation, reply: Result<Value, Error>) -> Response {
    match reply {
        Ok(output) => ([("x-amzn-RequestId", request_id())], Json(wire::without_nulls(output))).into_response(),
        Err(error) => render_error(&error),
    }
}

pub fn render_error(error: &Error) -> Response {
    let headers = [("x-amzn-ErrorType", error.code.clone()), ("x-amzn-RequestId", request_id())];
    (error.status_code(), headers, Json(json!({ "message": error.message }))).into_response()
}
