//! STS, on the query protocol. Any role may be assumed.

use std::time::{Duration, SystemTime};

use axum::{
    http::{Uri, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{
    wire::{self, Caller, Error, Invocation},
    world::World,
};

pub const OPERATIONS: [&str; 3] = ["GetCallerIdentity", "AssumeRole", "AssumeRoleWithWebIdentity"];

pub fn recognise(uri: &Uri, body: &[u8]) -> Option<Invocation> {
    let mut input = wire::form(uri.query().unwrap_or_default());
    input.extend(wire::form(str::from_utf8(body).ok()?));
    let operation = OPERATIONS.into_iter().find(|name| input.get("Action").is_some_and(|action| action == name))?;
    Some(Invocation {
        service: "sts",
        operation,
        is_write: false,
        input: Value::Object(input),
        rest: None,
        execute,
        render,
    })
}

fn execute(_: &mut World, caller: &Caller, call: &Invocation) -> Result<Value, Error> {
    let account = &caller.account;
    if call.operation == "GetCallerIdentity" {
        let arn = caller
            .role
            .as_deref()
            .map_or_else(|| format!("arn:aws:iam::{account}:user/cloudsim"), |role| session_arn(role, "session"));
        return Ok(json!({ "Account": account, "Arn": arn, "UserId": "AIDACLOUDSIM" }));
    }
    let field = |name| call.input.get(name).and_then(Value::as_str);
    let invalid =
        |message: &str| Error { status: 400, code: "ValidationError".to_owned(), message: message.to_owned() };
    let role = field("RoleArn").unwrap_or_default();
    let account = role.split(':').nth(4).filter(|account| wire::is_account(account) && role.contains(":role/"));
    let account = account.ok_or_else(|| invalid("RoleArn is not the ARN of a role"))?;
    let session = field("RoleSessionName").ok_or_else(|| invalid("RoleSessionName is missing"))?;
    let seconds = field("DurationSeconds").map_or(Some(3600), |seconds| seconds.parse().ok());
    let seconds = seconds
        .filter(|seconds| (900..=43_200).contains(seconds))
        .ok_or_else(|| invalid("DurationSeconds is out of range"))?;
    // By the real clock, since it is the caller who checks it.
    let expiration = humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(seconds)).to_string();
    Ok(json!({
        "AssumedRoleUser": { "Arn": session_arn(role, session), "AssumedRoleId": format!("AROACLOUDSIM:{session}") },
        "Credentials": { "AccessKeyId": account, "SecretAccessKey": "cloudsim", "SessionToken": role, "Expiration": expiration },
    }))
}

fn session_arn(role: &str, session: &str) -> String {
    format!("{}/{session}", role.replacen(":iam:", ":sts:", 1).replacen(":role/", ":assumed-role/", 1))
}

fn render(call: &Invocation, result: Result<Value, Error>) -> Response {
    let request_id = uuid::Uuid::new_v4().to_string();
    let (status, root, content) = match result {
        Ok(output) => {
            let content =
                json!({ format!("{}Result", call.operation): output, "ResponseMetadata": { "RequestId": request_id } });
            (axum::http::StatusCode::OK, format!("{}Response", call.operation), content)
        }
        Err(error) => {
            let content = json!({ "Error": { "Type": "Sender", "Code": error.code, "Message": error.message }, "RequestId": request_id });
            (error.status_code(), "ErrorResponse".to_owned(), content)
        }
    };
    let document = format!(r#"<{root} xmlns="https://sts.amazonaws.com/doc/2011-06-15/">{}</{root}>"#, xml(&content));
    (status, [(header::CONTENT_TYPE, "text/xml")], document).into_response()
}

fn xml(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("<{name}>{}</{name}>", xml(value))).collect::<Vec<_>>().concat()
        }
        Value::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        other => other.to_string(),
    }
}
