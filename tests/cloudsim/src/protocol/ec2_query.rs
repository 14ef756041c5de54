//! Replies in EC2's dialect of the query protocol.

use axum::{http::StatusCode, response::Response};
use serde_json::{Value, json};

use super::{request_id, xml::Dialect};
use crate::wire::{Error, Invocation};

const DIALECT: Dialect<'_> = Dialect { namespace: "http://ec2.amazonaws.com/doc/2016-11-15/", entry: "item" };

pub fn render(call: &Invocation, reply: Result<Value, Error>) -> Response {
    match reply {
        Ok(output) => {
            let children = [json!({ "requestId": request_id() }), output];
            DIALECT.respond(StatusCode::OK, &format!("{}Response", call.operation), &children)
        }
        Err(error) => {
            let errors = json!({ "Error": { "Code": error.code, "Message": error.message } });
            let content = json!({ "Errors": errors, "RequestID": request_id() });
            Dialect { namespace: "", ..DIALECT }.respond(error.status_code(), "Response", &[content])
        }
    }
}
