//! From an HTTP request to a simulated call and back, with faults and the call log between.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    body::{Body, Bytes},
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Map, Value};

use crate::{
    codes::{self, Codes},
    faults::When,
    history::Received,
    services, sparse, stackit,
    world::{Call, Exchange, Shared, World, real_time},
};

pub const DEFAULT_ACCOUNT: &str = "111111111111";

/// Who signed the request; the signature itself is not checked. For STACKIT, the project and region of the path.
#[derive(Clone)]
pub struct Caller {
    pub account: String,
    pub region: String,
    /// The ARN of the role, if the credentials came from `AssumeRole`.
    pub role: Option<String>,
    pub agent: String,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub status: u16,
    pub code: String,
    pub message: String,
    /// Further fields of the body, which only REST-JSON has.
    pub details: BTreeMap<&'static str, String>,
}

impl Error {
    pub const REASON: &str = "reason";

    /// One of RAM's. `kind` is the code without its suffix.
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        codes::RAM.error(&format!("{kind}Exception"), message)
    }

    pub fn bad_request(code: &str, message: impl Into<String>) -> Self {
        Self { status: 400, code: code.to_owned(), message: message.into(), details: BTreeMap::new() }
    }

    pub fn with(mut self, detail: &'static str, value: &str) -> Self {
        self.details.insert(detail, value.to_owned());
        self
    }

    pub fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_REQUEST)
    }
}

/// A request that one of the services has recognised.
pub struct Invocation {
    pub service: &'static str,
    pub operation: &'static str,
    pub is_write: bool,
    pub success_status: u16,
    pub input: Value,
    /// Only for STACKIT.
    pub rest: Option<stackit::Rest>,
    /// What an injected fault answers with.
    pub codes: &'static Codes,
    pub execute: fn(&mut World, &Caller, &Invocation) -> Result<Value, Error>,
    pub render: fn(&Invocation, Result<Value, Error>) -> Response,
}

/// The fields of a query string or a form.
pub fn form(encoded: &str) -> Map<String, Value> {
    let uri = format!("/?{encoded}").parse::<Uri>().unwrap_or_default();
    let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&uri).unwrap_or_default();
    pairs.into_iter().map(|(name, value)| (name, Value::String(value))).collect()
}

pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, v)| !v.is_null()).map(|(k, v)| (k, without_nulls(v))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

pub async fn serve(State(world): State<Shared>, request: Received) -> Response {
    let Received { method, uri, headers, body } = &request;
    let recognised = if stackit::owns(uri) {
        stackit::recognise(&world.lock().settings.stackit, method, uri, headers, body)
    } else {
        services::recognise_aws(method, uri, headers, body).map(|invocation| (caller(headers), invocation))
    };
    let Some((caller, invocation)) = recognised else {
        return services::refuse(method, uri, headers, body);
    };
    // For a proxy, which need then know no protocol.
    let label = [(if invocation.is_write { "x-sim-write" } else { "x-sim-read" }, invocation.operation)];
    // On a task of its own, so that a delayed write still happens after its caller has given up.
    let call = tokio::spawn(call(world, request, caller, invocation));
    (label, call.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())).into_response()
}

async fn call(world: Shared, request: Received, caller: Caller, invocation: Invocation) -> Response {
    let at = real_time().as_secs_f64();
    let fault = world.lock().faults.take(&invocation, &caller);
    let injected = fault.as_ref().and_then(|fault| fault.error(invocation.codes, &world.lock().settings));
    let is_after = fault.as_ref().is_some_and(|fault| fault.when == When::After);
    let delay = async || {
        if let Some(fault) = &fault {
            tokio::time::sleep(Duration::from_millis(fault.delay_ms.into())).await;
        }
    };

    if !is_after {
        delay().await;
    }
    let result = {
        let mut world = world.lock();
        let World { rate_limit, settings, iam, .. } = &mut *world;
        let throttled = rate_limit.refusal(&invocation, &caller.account, settings);
        let mut result = match throttled.or(injected.clone().filter(|_| !is_after)) {
            Some(error) => Err(error),
            None => iam.authorise(&caller, &invocation, settings).and_then(|()| {
                let execute = |world: &mut World| (invocation.execute)(world, &caller, &invocation);
                if invocation.is_write { world.change(&request, execute) } else { execute(&mut world) }
            }),
        };
        let Invocation { service, operation, is_write: write, .. } = invocation;
        if let (Ok(reply), Some(agent)) = (&mut result, &world.settings.omits_optional_fields_for)
            && caller.agent.contains(agent)
        {
            sparse::strip(operation, reply);
        }
        let status = result.as_ref().map_or_else(|error| error.status, |_| invocation.success_status);
        let input = invocation.rest.as_ref().map_or(&invocation.input, |rest| &rest.logged_input).clone();
        let exchange = invocation.rest.as_ref().map(|rest| Exchange {
            method: rest.method.to_string(),
            path: rest.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            output: rest.body_of(&result),
        });
        let Caller { account, region, agent, .. } = caller;
        world.calls.push(Call { at, service, operation, account, write, status, region, agent, input, exchange });
        result
    };
    if !is_after {
        return (invocation.render)(&invocation, result);
    }
    delay().await;
    injected.map_or_else(dropped, |error| (invocation.render)(&invocation, Err(error)))
}

/// A body that fails at once makes the server close the connection.
fn dropped() -> Response {
    let failure = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("the reply is dropped"))]);
    Body::from_stream(failure).into_response()
}

fn caller(headers: &HeaderMap) -> Caller {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let credential = header("authorization").and_then(|value| value.split_once("Credential=")).unwrap_or_default().1;
    let mut scope = credential.split('/');
    let account = scope.next().filter(|key| is_account(key)).unwrap_or(DEFAULT_ACCOUNT).to_owned();
    let region = scope.nth(1).unwrap_or("us-east-1").to_owned();
    let role = header("x-amz-security-token").filter(|token| token.starts_with("arn:")).map(str::to_owned);
    Caller { account, region, role, agent: header("user-agent").unwrap_or_default().to_owned() }
}

pub fn is_account(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}
