//! AWS JSON 1.1, where a header names the operation and the body names an error's code.

use axum::{
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::request_id;
use crate::wire::{self, Error, Invocation};

/// The service's prefix, and the operation.
pub fn target(headers: &HeaderMap) -> Option<(&str, &str)> {
    headers.get("x-amz-target")?.to_str().ok()?.split_once('.')
}

pub fn render(_: &Invocation, reply: Result<Value, Error>) -> Response {
    match reply {
        Ok(output) => respond(StatusCode::OK, &wire::without_nulls(output)),
        Err(error) => render_error(&error),
    }
}

pub fn render_error(error: &Error) -> Response {
    respond(error.status_code(), &json!({ "__type": error.code, "Message": error.message }))
}

fn respond(status: StatusCode, body: &Value) -> Response {
    let headers = [("content-type", "application/x-amz-json-1.1".to_owned()), ("x-amzn-RequestId", request_id())];
    (status, headers, body.to_string()).into_response()
}
