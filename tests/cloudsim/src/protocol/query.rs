//! The query protocol: a form in, XML out.

use axum::{
    http::{StatusCode, Uri},
    response::Response,
};
use serde_json::{Value, json};

use super::{request_id, xml::Dialect};
use crate::wire::{self, Error};

/// The fields of the query string and of the body, if they name an action.
pub fn input(uri: &Uri, body: &[u8]) -> Option<Value> {
    let mut fields = wire::form(uri.query().unwrap_or_default());
    fields.extend(wire::form(str::from_utf8(body).ok()?));
    fields.contains_key("Action").then_some(Value::Object(fields))
}

pub fn text<'a>(input: &'a Value, field: &str) -> Option<&'a str> {
    input.get(field)?.as_str()
}

pub fn is_call(input: &Value, action: &str, version: &str) -> bool {
    text(input, "Action") == Some(action) && text(input, "Version") == Some(version)
}

/// The values of `FIELD.1`, `FIELD.2` and so on.
pub fn list<'a>(input: &'a Value, field: &str) -> Vec<&'a str> {
    (1..u32::MAX).map_while(|position| text(input, &format!("{field}.{position}"))).collect()
}

pub fn render(namespace: &str, operation: &str, reply: Result<Value, Error>) -> Response {
    let dialect = Dialect { namespace, entry: "member" };
    match reply {
        Ok(output) => {
            // The Rust SDK wants the result as the first child, wherever its name would sort.
            let children = [
                json!({ format!("{operation}Result"): output }),
                json!({ "ResponseMetadata": { "RequestId": request_id() } }),
            ];
            dialect.respond(StatusCode::OK, &format!("{operation}Response"), &children)
        }
        Err(error) => {
            let side = if error.status < 500 { "Sender" } else { "Receiver" };
            let detail = json!({ "Type": side, "Code": error.code, "Message": error.message });
            dialect.respond(
                error.status_code(),
                "ErrorResponse",
                &[json!({ "Error": detail, "RequestId": request_id() })],
            )
        }
    }
}
