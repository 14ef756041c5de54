//! Errors, which carry a gRPC code.

use serde_json::{Value, json};

use crate::wire::Error;

pub fn with_status(status: u16, message: impl Into<String>) -> Error {
    Error { status, ..Error::bad_request("", message) }
}

pub fn invalid(message: impl Into<String>) -> Error {
    with_status(400, message)
}

pub fn not_found(message: impl Into<String>) -> Error {
    with_status(404, message)
}

pub fn already_exists(message: impl Into<String>) -> Error {
    Error { code: "6".to_owned(), ..with_status(409, message) }
}

/// The code follows from the status, unless the error has a number of its own.
pub fn body(error: &Error) -> Value {
    let code = error.code.parse().unwrap_or(match error.status {
        400 | 410 => 3,
        401 => 16,
        403 => 7,
        404 => 5,
        409 => 10,
        429 => 8,
        500 => 13,
        503 => 14,
        504 => 4,
        _ => 2,
    });
    json!({ "code": code, "message": error.message, "details": [] })
}
