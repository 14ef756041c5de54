//! Passes a request to a target, and its answer back.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use axum::{body::Body, response::Response};
use hyper::{
    HeaderMap, Request, StatusCode, Uri, Version,
    body::Incoming,
    header::{self, HeaderValue},
    upgrade::{self, OnUpgrade},
};
use hyper_util::rt::TokioIo;
use tokio_rustls::TlsConnector;

use super::upstream;
use crate::server;

const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

pub fn add_origin(headers: &mut HeaderMap, client: IpAddr, is_tls: bool) {
    let client = client.to_string();
    let earlier = headers.get_all("x-forwarded-for").iter().filter_map(|value| value.to_str().ok());
    if let Ok(chain) = earlier.chain([client.as_str()]).collect::<Vec<_>>().join(",").parse() {
        headers.insert("x-forwarded-for", chain);
    }
    headers.insert("x-forwarded-proto", HeaderValue::from_static(if is_tls { "https" } else { "http" }));
}

pub async fn relay(
    mut request: Request<Incoming>,
    target: SocketAddr,
    bridge: Option<&TlsConnector>,
) -> io::Result<Response> {
    let client = server::wants_websocket(&request).then(|| upgrade::on(&mut request));
    reset_hop(request.headers_mut(), client.is_some());
    *request.version_mut() = Version::HTTP_11;
    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();

    let mut response = upstream::send(target, bridge, request.map(Body::new)).await?;
    let client = client.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS);
    reset_hop(response.headers_mut(), client.is_some());
    *response.version_mut() = Version::HTTP_11;
    if let Some(client) = client {
        tokio::spawn(pipe(client, upgrade::on(&mut response)));
    }
    Ok(response.map(Body::new))
}

fn reset_hop(headers: &mut HeaderMap, is_websocket: bool) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
    if is_websocket {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    }
}

async fn pipe(client: OnUpgrade, target: OnUpgrade) -> io::Result<()> {
    let (client, target) = tokio::try_join!(client, target).map_err(io::Error::other)?;
    tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(target)).await.map(drop)
}
