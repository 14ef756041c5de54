//! Whether a `GatewayClass` is accepted, and what it supports.

use std::collections::BTreeSet;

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

#[derive(Clone, Copy, serde::Serialize)]
pub struct Release {
    pub has_responder: bool,
    /// Others write the same status, so it takes no feature away.
    pub is_shard: bool,
}

pub fn report(class: &GatewayClass, fault: Option<&Fault>, release: Release, now: Timestamp) -> Dependent {
    let stored =
        conditions::entries(&class.status, "supportedFeatures").iter().filter_map(|one| one.get("name")?.as_str());
    let mut features: BTreeSet<&str> = stored.filter(|_| release.is_shard).chain(FEATURES).collect();
    features.extend(RESPONDER_FEATURES.into_iter().filter(|_| release.has_responder));
    let accepted = conditions::unless(ACCEPTED, fault, MESSAGE);
    let status = json!({
        "conditions": conditions::merged(&class.status, vec![accepted], class.metadata.generation, now),
        "supportedFeatures": features.into_iter().map(|name| json!({ "name": name })).collect::<Value>(),
    });
    let mut dependent = Dependent::new(class);
    dependent.status = (status != class.status).then_some(status);
    dependent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sole_release_takes_a_feature_away() {
        let status = |class: &GatewayClass, has_responder, is_shard| {
            report(class, None, Release { has_responder, is_shard }, Timestamp::UNIX_EPOCH).status
        };
        let class =
            GatewayClass { status: status(&GatewayClass::default(), true, true).unwrap(), ..Default::default() };
        assert_eq!(status(&class, false, true), None);
        assert_eq!(
            status(&class, false, false).unwrap()["supportedFeatures"].as_array().unwrap().len(),
            FEATURES.len()
        );
    }
}
