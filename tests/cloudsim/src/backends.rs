//! Echo servers that stand for node ports.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    num::NonZeroUsize,
    sync::atomic::{AtomicUsize, Ordering},
};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use axum::{
    Json,
    body::Body,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::StreamExt;
use hyper::{Request, StatusCode, body::Incoming, header};
use hyper_util::rt::TokioIo;
use rustls::sign::SingleCertAndKey;
use serde::Deserialize;
use serde_json::json;
use tokio_rustls::TlsAcceptor;

use crate::{
    server::{self, Server, Site},
    tls,
    world::World,
};

/// From RFC 6455.
const WEBSOCKET_GUID: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

#[derive(Default)]
pub struct Backends(BTreeMap<SocketAddr, Server<Echo>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backend {
    name: String,
    address: SocketAddr,
    pods: Option<NonZeroUsize>,
    status: Option<u16>,
    tls: Option<Identity>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {
    certificate: String,
    key: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    address: SocketAddr,
}

pub fn put(world: &mut World, backend: Backend) -> Result<(), String> {
    let Backend { name, address, pods, status, tls } = backend;
    if !address.ip().is_loopback() || address.port() == 0 {
        return Err("address: use a loopback address and a port, such as 127.0.1.1:30080".to_owned());
    }
    let status =
        StatusCode::from_u16(status.unwrap_or(200)).ok().filter(|status| (200..600).contains(&status.as_u16()));
    let status = status.ok_or("status: use an HTTP status from 200 to 599")?;
    let tls = tls.map(|pem| tls::acceptor(SingleCertAndKey::from(tls::identity(&pem.certificate, &pem.key)?)));
    let tls = tls.transpose().map_err(|problem| format!("tls: {problem}"))?;
    let echo =
        Echo { name, address, pods: pods.unwrap_or(NonZeroUsize::MIN), status, tls, served: AtomicUsize::new(0) };
    if let Some(server) = world.backends.0.get(&address) {
        server.replace(echo);
    } else {
        let server = Server::bind(address, echo).map_err(|error| format!("cannot listen on {address}: {error}"))?;
        world.backends.0.insert(address, server);
    }
    Ok(())
}

pub fn remove(world: &mut World, Removal { address }: Removal) -> Result<(), String> {
    world.backends.0.remove(&address).map(drop).ok_or_else(|| format!("address: no backend is on {address}"))
}

pub async fn serve_alone(name: String, address: SocketAddr) -> anyhow::Result<()> {
    let (pods, status) = (NonZeroUsize::MIN, StatusCode::OK);
    let _server = Server::bind(address, Echo { name, address, pods, status, tls: None, served: AtomicUsize::new(0) })?;
    std::future::pending().await
}

struct Echo {
    name: String,
    address: SocketAddr,
    pods: NonZeroUsize,
    status: StatusCode,
    tls: Option<TlsAcceptor>,
    served: AtomicUsize,
}

impl Site for Echo {
    fn tls(&self) -> Option<TlsAcceptor> {
        self.tls.clone()
    }

    async fn answer(&self, request: Request<Incoming>, _: IpAddr) -> Response {
        if server::wants_websocket(&request) {
            return echo_bytes(request);
        }
        let (head, body) = request.into_parts();
        // Closing with a body unread would reset the connection under the reply.
        let mut body = Body::new(body).into_data_stream();
        while let Some(Ok(_)) = body.next().await {}

        let joined = |name| {
            let values = head.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            values.collect::<Vec<_>>().join(", ")
        };
        let headers: BTreeMap<_, _> = head.headers.keys().map(|name| (name.as_str(), joined(name))).collect();
        let reply = json!({
            "name": self.name,
            "pod": self.served.fetch_add(1, Ordering::Relaxed) % self.pods,
            "address": self.address,
            "tls": self.tls.is_some(),
            "method": head.method.as_str(),
            "path": head.uri.to_string(),
            "host": headers.get("host"),
            "version": format!("{:?}", head.version),
            "headers": headers,
        });
        (self.status, Json(reply)).into_response()
    }
}

fn echo_bytes(request: Request<Incoming>) -> Response {
    let proof = request.headers().get(header::SEC_WEBSOCKET_KEY).map(|key| {
        let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key.as_bytes(), WEBSOCKET_GUID].concat());
        [(header::SEC_WEBSOCKET_ACCEPT, BASE64_STANDARD.encode(hash))]
    });
    tokio::spawn(async move {
        let (mut from, mut to) = tokio::io::split(TokioIo::new(hyper::upgrade::on(request).await.ok()?));
        tokio::io::copy(&mut from, &mut to).await.ok()
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket")];
    (StatusCode::SWITCHING_PROTOCOLS, headers, proof, Body::empty()).into_response()
}
