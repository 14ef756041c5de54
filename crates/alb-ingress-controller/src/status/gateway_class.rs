//! Whether a `GatewayClass` is accepted, and what it supports.

use hawser_core::Dependent;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::conditions::{self, ACCEPTED};
use crate::{api::GatewayClass, desired::gateway::Fault};

const FEATURES: [&str; 13] = [
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayHTTPListenerIsolation",
    "GatewayPort8080",
    "GatewayStaticAddresses",
    "HTTPRoute",
    "HTTPRouteBackendProtocolWebSocket",
    "HTTPRouteDestinationPortMatching",
    "HTTPRouteNamedRouteRule",
    "HTTPRouteParentRefPort",
    "HTTPRouteQueryParamMatching",
    "ListenerSet",
    "ReferenceGrant",
];

const RESPONDER_FEATURES: [&str; 6] = [
    "HTTPRoute303RedirectStatusCode",
    "HTTPRoute307RedirectStatusCode",
    "HTTPRoute308RedirectStatusCode",
    "HTTPRoutePathRedirect",
    "HTTPRoutePortRedirect",
    "HTTPRouteSchemeRedirect",
];

pub const MESSAGE: &str = "each of its Gateways gets a STACKIT Application Load Balancer";

pub fn report(class: &GatewayClass, fault: Option<&Fault>, has_responder: bool, now: Timestamp) -> Dependent {
    let mut features: Vec<_> = FEATURES.iter().chain(RESPONDER_FEATURES.iter().filter(|_| has_responder)).collect();
    features.sort();
    let accepted = conditions::unless(ACCEPTED, fault, MESSAGE);
    let status = json!({
        "conditions": conditions::merged(&class.status, vec![accepted], class.metadata.generation, now),
        "supportedFeatures": features.into_iter().map(|name| json!({ "name": name })).collect::<Value>(),
    });
    let mut dependent = Dependent::new(class);
    dependent.status = (status != class.status).then_some(status);
    dependent
}
