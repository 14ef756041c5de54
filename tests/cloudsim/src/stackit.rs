//! STACKIT's token endpoints, Application Load Balancer and certificate store, on REST.

mod certificates;
pub mod control;
mod errors;
mod immutable;
mod key;
mod limits;
mod load_balancers;
mod model;
mod proxy;
mod request;
pub mod rollout;
mod state;
mod tokens;
mod truth;
mod view;
mod x509;

use axum::{
    Json,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use request::Request;
use serde_json::{Value, json};
use state::Project;
pub use state::Stackit;

use crate::{
    codes,
    settings::StackitSettings,
    wire::{self, Caller, Error, Invocation},
    world::World,
};

type Reply = Result<Value, Error>;

/// Checks everything first, so that an error leaves no trace.
type Handler = fn(&mut Project, &Request<'_>) -> Reply;

const TOKEN_SERVICE: &str = "stackit-token";
const CREATE_TOKEN: &str = "CreateToken";

/// The service, the operation, and its method and path under `/v2/projects/*/regions/*/`.
const ROUTES: &[(&str, &str, &str, &str, Handler)] = &[
    ("alb", "CreateLoadBalancer", "POST", "load-balancers", load_balancers::create),
    ("alb", "ListLoadBalancers", "GET", "load-balancers", load_balancers::list),
    ("alb", "GetLoadBalancer", "GET", "load-balancers/*", load_balancers::get),
    ("alb", "UpdateLoadBalancer", "PUT", "load-balancers/*", load_balancers::update),
    ("alb", "DeleteLoadBalancer", "DELETE", "load-balancers/*", load_balancers::delete),
    ("alb", "UpdateTargetPool", "PUT", "load-balancers/*/target-pools/*", load_balancers::update_pool),
    ("alb", "GetQuota", "GET", "quota", load_balancers::quota),
    ("certificates", "CreateCertificate", "POST", "certificates", certificates::create),
    ("certificates", "ListCertificates", "GET", "certificates", certificates::list),
    ("certificates", "GetCertificate", "GET", "certificates/*", certificates::get),
    ("certificates", "DeleteCertificate", "DELETE", "certificates/*", certificates::delete),
    ("certificates", "GetQuota", "GET", "quotas", certificates::quota),
];

/// The parts of a request that are not in its body.
pub struct Rest {
    pub method: Method,
    pub uri: Uri,
    /// The input without its secrets.
    pub logged_input: Value,
    headers: HeaderMap,
    plain_text_errors: bool,
}

impl Rest {
    pub fn body_of(&self, reply: &Reply) -> Value {
        match reply {
            Ok(output) => output.clone(),
            Err(error) if self.plain_text_errors => json!(error.message),
            Err(error) => errors::body(error),
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap_or_default())
    }
}

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROUTES.iter().map(|(service, operation, ..)| (*service, *operation)).chain([(TOKEN_SERVICE, CREATE_TOKEN)])
}

pub fn owns(uri: &Uri) -> bool {
    uri.path().starts_with("/v2/") || tokens::PATHS.contains(&uri.path())
}

pub fn recognise(
    settings: &StackitSettings,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Option<(Caller, Invocation)> {
    let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
    let caller = |project: &str, region: &str| Caller {
        account: project.to_owned(),
        region: region.to_owned(),
        role: None,
        agent: agent.to_owned(),
    };
    let rest = |logged_input| {
        let (method, uri, headers) = (method.clone(), uri.clone(), headers.clone());
        Some(Rest { method, uri, logged_input, headers, plain_text_errors: settings.plain_text_errors })
    };
    if method == Method::POST && tokens::PATHS.contains(&uri.path()) {
        let input = Value::Object(wire::form(&String::from_utf8_lossy(body)));
        let rest = rest(json!({ "grant_type": input.get("grant_type") }));
        let (service, operation, execute) = (TOKEN_SERVICE, CREATE_TOKEN, tokens::exchange);
        return Some((
            caller("", ""),
            Invocation {
                service,
                operation,
                is_write: false,
                success_status: 200,
                input,
                rest,
                codes: &codes::RAM,
                execute,
                render,
            },
        ));
    }

    let Route { service, operation, project, region, .. } = route(method, uri)?;
    let input: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut logged_input = input.clone();
    if let Some(key) = logged_input.get_mut("privateKey") {
        *key = json!("REDACTED");
    }
    let (is_write, rest) = (method != Method::GET, rest(logged_input));
    Some((
        caller(project, region),
        Invocation {
            service,
            operation,
            is_write,
            success_status: 200,
            input,
            rest,
            codes: &codes::RAM,
            execute,
            render,
        },
    ))
}

struct Route<'a> {
    service: &'static str,
    operation: &'static str,
    handler: Handler,
    project: &'a str,
    region: &'a str,
    /// The path under the region.
    segments: Vec<&'a str>,
}

fn route<'a>(method: &Method, uri: &'a Uri) -> Option<Route<'a>> {
    let path: Vec<&str> = uri.path().strip_prefix("/v2/projects/")?.split('/').collect();
    let [project, "regions", region, segments @ ..] = path.as_slice() else { return None };
    let fits = |pattern: &str| {
        pattern.split('/').count() == segments.len()
            && pattern.split('/').zip(segments).all(|(wanted, segment)| wanted == "*" || wanted == *segment)
    };
    let &(service, operation, _, _, handler) =
        ROUTES.iter().find(|(_, _, verb, pattern, _)| method == verb && fits(pattern) && !path.contains(&""))?;
    Some(Route { service, operation, handler, project, region, segments: segments.to_vec() })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let now = world.now();
    let World { settings, stackit, .. } = world;
    let unrouted = || errors::not_found("no such operation");
    let rest = call.rest.as_ref().ok_or_else(unrouted)?;
    let Route { handler, segments, .. } = route(&rest.method, &rest.uri).ok_or_else(unrouted)?;
    stackit.issuer.authenticate(rest.header("authorization"), now)?;

    let request = Request { input: &call.input, rest, segments, caller, now, settings };
    let project = stackit.projects.entry((caller.account.clone(), caller.region.clone())).or_default();
    let output =
        project.serve(call.is_write, now, settings.aws.read_lag_ms.into(), |project| handler(project, &request))?;
    if call.is_write {
        stackit.written.notify_one();
    }
    Ok(view::as_sent(output, &settings.stackit))
}

#[expect(clippy::needless_pass_by_value, reason = "every service renders through one signature")]
fn render(call: &Invocation, reply: Reply) -> Response {
    let status = reply.as_ref().map_or_else(Error::status_code, |_| StatusCode::OK);
    respond(status, call.rest.as_ref().map(|rest| rest.body_of(&reply)).unwrap_or_default())
}

pub fn render_error(error: &Error) -> Response {
    respond(error.status_code(), errors::body(error))
}

fn respond(status: StatusCode, body: Value) -> Response {
    let trace = [("x-trace-id", uuid::Uuid::new_v4().simple().to_string())];
    match body {
        Value::String(text) => (status, trace, text).into_response(),
        body => (status, trace, Json(body)).into_response(),
    }
}
