//! Replies on the REST-JSON protocol, where an error's code is in a header.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::request_id;
use crate::wire::{self, Error, Invocation};

pub fn render(call: &Invocation, reply: Result<Value, Error>) -> Response {
    match reply {
        Ok(output) => {
            let status = StatusCode::from_u16(call.success_status).unwrap_or_default();
            (status, [("x-amzn-RequestId", request_id())], Json(wire::without_nulls(output))).into_response()
        }
        Err(error) => render_error(&error),
    }
}

pub fn render_error(error: &Error) -> Response {
    let headers = [("x-amzn-ErrorType", error.code.clone()), ("x-amzn-RequestId", request_id())];
    (error.status_code(), headers, Json(error.clone().with("message", &error.message).details)).into_response()
}
