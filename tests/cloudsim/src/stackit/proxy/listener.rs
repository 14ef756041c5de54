//! What a listener does with a request.

use std::net::IpAddr;

use axum::response::{IntoResponse, Response};
use hyper::{
    HeaderMap, Request, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
};
use ipnet::IpNet;
use tokio_rustls::TlsAcceptor;

use super::{LiveSettings, Pools, forward, routing};
use crate::{
    server::{self, Site},
    stackit::model::{Cookie, Listener, duration},
};

/// Stands for whatever a firewall would block.
const ATTACK: &str = "x-sim-attack";

pub struct Frontend {
    pub listener: Listener,
    pub tls: Option<TlsAcceptor>,
    /// None means all.
    pub sources: Vec<IpNet>,
    pub pools: Pools,
    pub settings: LiveSettings,
}

impl Site for Frontend {
    fn tls(&self) -> Option<TlsAcceptor> {
        self.tls.clone()
    }

    fn admits(&self, client: IpAddr) -> bool {
        self.is_allowed(client) || self.settings.borrow().answers_blocked_sources
    }

    async fn answer(&self, request: Request<Incoming>, client: IpAddr) -> Response {
        let mut response = self.route(request, client).await;
        response.headers_mut().insert(header::SERVER, HeaderValue::from_static("envoy"));
        response
    }
}

impl Frontend {
    fn is_allowed(&self, client: IpAddr) -> bool {
        self.sources.is_empty() || self.sources.iter().any(|range| range.contains(&client))
    }

    async fn route(&self, mut request: Request<Incoming>, client: IpAddr) -> Response {
        let is_attack = !self.listener.waf_config_name.is_empty() && request.headers().contains_key(ATTACK);
        if is_attack || !self.is_allowed(client) {
            return StatusCode::FORBIDDEN.into_response();
        }
        if !request.headers().contains_key(header::HOST) {
            return StatusCode::BAD_REQUEST.into_response();
        }
        let Some(rule) = routing::rule(&self.listener.http.hosts, &request, &self.settings.borrow()) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        if server::wants_websocket(&request) && !rule.web_socket {
            return StatusCode::FORBIDDEN.into_response();
        }

        let session = rule.cookie_persistence.as_ref().map(|cookie| session(cookie, request.headers()));
        let (session, set_cookie) = session.unzip();
        let pool = self.pools.get(&rule.target_pool);
        let Some((pool, target)) = pool.and_then(|pool| Some((pool, pool.pick(session.as_deref())?))) else {
            return (StatusCode::SERVICE_UNAVAILABLE, "no healthy upstream").into_response();
        };
        if self.settings.borrow().adds_forwarded_headers {
            forward::add_origin(request.headers_mut(), client, self.tls.is_some());
        }
        let Ok(mut response) = forward::relay(request, target, pool.bridge.as_ref()).await else {
            let reason = "upstream connect error or disconnect/reset before headers";
            return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        };
        if let Some(cookie) = set_cookie.flatten() {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
        response
    }
}

/// The cookie's value and, if the request had none, the header that sets it.
fn session(Cookie { name, ttl }: &Cookie, headers: &HeaderMap) -> (String, Option<HeaderValue>) {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut pairs = lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    if let Some((_, value)) = pairs.find(|(sent, _)| sent == name) {
        return (value.trim_matches('"').to_owned(), None);
    }
    let value = format!("{:016x}", fastrand::u64(..));
    let lifetime = duration(ttl).filter(|ttl| !ttl.is_zero()).map(|ttl| format!("; Max-Age={}", ttl.as_secs()));
    let header = format!("{name}=\"{value}\"{}; HttpOnly", lifetime.unwrap_or_default());
    (value, header.try_into().ok())
}
