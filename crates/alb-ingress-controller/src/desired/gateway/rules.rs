//! What each rule of a route does with its requests. One that STACKIT cannot express answers 500, and so keeps them.

use hawser_core::{Key, text};

use super::{
    Fault, Related, RouteVerdict,
    matches::{self, Requests},
    related::SERVICE,
};
use crate::{
    api::{
        BackendRef, HTTPRoute, RequestRedirect, RouteMatch, RouteRule,
        annotations::{Layer, Place, TLS_ENABLED},
    },
    desired::{Cluster, backend, health_check, tenant::Tenant},
    owner::Owner,
    routing::{PathEdit, Pool, Protocol, Redirect, Rule, UrlEdit},
};

/// One match of one rule.
pub(super) struct Match<'a> {
    /// The rule's.
    pub field: String,
    pub requests: Requests,
    action: Action<'a>,
}

#[derive(Clone)]
enum Action<'a> {
    Forward(Pool),
    Redirect(&'a RequestRedirect),
    Fail,
}

impl Match<'_> {
    pub fn rule(&self, port: u16, protocol: Protocol) -> Rule {
        let rule = Rule { when: self.requests.when.clone(), ..Rule::unavailable(self.requests.path.clone()) };
        match &self.action {
            Action::Forward(pool) => Rule { pool: pool.clone(), websocket: true, ..rule },
            Action::Redirect(asked) => Rule { redirect: Some(redirect(asked, port, protocol)), ..rule },
            Action::Fail => Rule { is_invalid: true, ..rule },
        }
    }
}

fn redirect(asked: &RequestRedirect, port: u16, protocol: Protocol) -> Redirect {
    let (protocol, port) = match asked.scheme.as_deref() {
        None => (protocol, port),
        Some("http") => (Protocol::Http, 80),
        Some(_) => (Protocol::Https, 443),
    };
    let path = asked.path.replace_full_path.clone().map(PathEdit::Whole);
    Redirect::Edit(Box::new(UrlEdit {
        status: asked.status_code.unwrap_or(302),
        protocol,
        host: asked.hostname.clone(),
        port: asked.port.unwrap_or(port),
        path: path.or_else(|| asked.path.replace_prefix_match.clone().map(PathEdit::Prefix)),
    }))
}

pub(super) struct Reader<'r> {
    pub owner: &'r Owner,
    pub related: &'r Related<'r>,
    pub cluster: &'r Cluster<'r>,
    pub has_responder: bool,
}

impl Reader<'_> {
    pub fn read<'a>(&self, route: &'a HTTPRoute, tenant: &mut Tenant, verdict: &mut RouteVerdict) -> Vec<Match<'a>> {
        verdict.remarks.extend(Layer { place: Place::Route, meta: &route.metadata }.remarks());
        let (mut all, everything) = (Vec::new(), [RouteMatch::default()]);
        for (index, rule) in route.spec.rules.iter().enumerate() {
            let field = format!("spec.rules[{index}]");
            let asked = if rule.matches.is_empty() { &everything } else { rule.matches.as_slice() };
            let requests =
                asked.iter().enumerate().map(|(index, one)| matches::read(&format!("{field}.matches[{index}]"), one));
            let requests: Vec<Requests> = requests.collect();
            let pool = self.pool(route, rule, &field, tenant, verdict);
            let fault = requests.iter().find_map(|one| one.fault.clone()).or_else(|| self.unsupported(&field, rule));
            let action = match (rule.filters.iter().find_map(|filter| filter.request_redirect.as_ref()), pool) {
                _ if fault.is_some() => Action::Fail,
                (Some(asked), _) => Action::Redirect(asked),
                (None, pool) => pool.map_or(Action::Fail, Action::Forward),
            };
            verdict.dropped.extend(fault);
            tenant.asks_for_redirect |= !matches!(action, Action::Forward(_)) || !rule.filters.is_empty();
            all.extend(requests.into_iter().map(|requests| Match {
                field: field.clone(),
                requests,
                action: action.clone(),
            }));
        }
        verdict.is_solver = all.iter().all(|one| one.requests.path.is_challenge());
        all
    }

    fn unsupported(&self, field: &str, rule: &RouteRule) -> Option<String> {
        let filter = rule.filters.iter().find(|filter| filter.request_redirect.is_none());
        let (part, what) = match filter {
            Some(filter) => ("filters", format!("the filter {}", text::quote(&filter.r#type))),
            None if rule.backend_refs.iter().any(|one| !one.filters.is_empty()) => {
                ("backendRefs", "filters on a backend".to_owned())
            }
            None if rule.backend_refs.iter().filter(|one| takes_traffic(one)).count() > 1 => {
                ("backendRefs", "weights between backends".to_owned())
            }
            None if !rule.timeouts.is_empty() => ("timeouts", "timeouts".to_owned()),
            None if rule.retry.is_some() => ("retry", "retries".to_owned()),
            None if rule.session_persistence.is_some() => {
                ("sessionPersistence", "sessions that stay with a pod".to_owned())
            }
            None if !rule.filters.is_empty() && !self.has_responder => {
                return Some(format!(
                    "{field}.filters: a redirect needs the responder; have the chart's responder.enabled set, or see the Gateway's Events"
                ));
            }
            None => return None,
        };
        Some(format!("{field}.{part}: STACKIT does not support {what}; do without, or route to a proxy in the cluster"))
    }

    /// That of the first backend that takes traffic, if it is valid. The others are only checked.
    fn pool(
        &self,
        route: &HTTPRoute,
        rule: &RouteRule,
        field: &str,
        tenant: &mut Tenant,
        verdict: &mut RouteVerdict,
    ) -> Option<Pool> {
        let mut pools = Vec::new();
        for (index, reference) in rule.backend_refs.iter().enumerate() {
            let key = self.related.resolve(("HTTPRoute", &route.metadata), &reference.object, SERVICE);
            let mut note = |reason, message| {
                verdict.unresolved.push(Fault::new(reason, format!("{field}.backendRefs[{index}]: {message}")));
            };
            let found = key
                .map_err(Unusable::Invalid)
                .and_then(|key| self.service_pool(&key, reference.port, &mut verdict.remarks));
            let pool = match found {
                Ok(pool) => Some(pool),
                Err(Unusable::Invalid(Fault { reason, message })) => {
                    note(reason, message);
                    None
                }
                Err(Unusable::NoNodePort(backend::Fault { message, refused })) => {
                    tenant.refused.extend(
                        refused.filter(|_| takes_traffic(reference)).map(|refused| (field.to_owned(), refused)),
                    );
                    note("NodePortUnavailable", message);
                    Some(Pool::DEAD)
                }
            };
            pools.extend(takes_traffic(reference).then_some(pool));
        }
        pools.into_iter().next().flatten()
    }

    fn service_pool(&self, key: &Key, number: i32, remarks: &mut Vec<String>) -> Result<Pool, Unusable> {
        let invalid = |reason, message: String| Unusable::Invalid(Fault::new(reason, message));
        let missing = || invalid(Fault::BACKEND_NOT_FOUND, format!("there is no Service {key}; create it"));
        let service = self.cluster.services.get(key).ok_or_else(missing)?;
        let found =
            backend::node_port(service, |port| port.number == number, &number.to_string(), self.owner, self.cluster);
        let (port, health_port) = found.map_err(|fault| match fault.refused {
            Some(_) => Unusable::NoNodePort(fault),
            None => invalid(Fault::BACKEND_NOT_FOUND, fault.message),
        })?;
        let layer = Layer { place: Place::Service, meta: &service.metadata };
        remarks.extend(layer.remarks());
        let settings = backend::trust(&[layer], self.cluster).and_then(|tls| Ok((tls, health_check::read(&[layer])?)));
        let (tls, check) = settings.map_err(|fault| invalid("InvalidAnnotation", fault))?;
        let fault = match service.port(number).and_then(|port| port.app_protocol.as_deref()) {
            Some("kubernetes.io/h2c") => "is for HTTP/2, and STACKIT speaks HTTP/1.1; name another".to_owned(),
            Some("https" | "HTTPS" | "kubernetes.io/wss") if tls.is_none() => {
                format!("is for TLS; annotate it with {TLS_ENABLED}")
            }
            _ => return Ok(backend::pool(port, health_port, tls, check)),
        };
        Err(invalid("UnsupportedProtocol", format!("port {number} of Service {key} {fault}")))
    }
}

enum Unusable {
    Invalid(Fault),
    /// The reference is sound, so its requests get 503 and not 500.
    NoNodePort(backend::Fault),
}

fn takes_traffic(backend: &BackendRef) -> bool {
    backend.weight != Some(0)
}
