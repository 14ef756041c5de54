//! Passes each request on, notes it in the journal, and decides what becomes of the reply.

use std::{future::pending, net::Ipv4Addr, sync::Arc, time::Instant};

use anyhow::{bail, ensure};
use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, Method, Request, Response, StatusCode, header, request::Parts},
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::watch::Sender};

use super::{Events, Faults, Snare, damage, watch};
use crate::journal::{Call, Effect, Journal, Side};

pub struct Relay {
    pub replica: usize,
    pub side: Side,
    pub upstream: String,
    pub client: reqwest::Client,
    pub faults: Sender<Faults>,
    pub journal: Arc<Journal>,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn with_body(&self, body: impl Into<Body>) -> Response<Body> {
        let mut response = Response::new(body.into());
        (*response.status_mut(), *response.headers_mut()) = (self.status, self.headers.clone());
        response
    }
}

impl Relay {
    /// Returns its URL.
    pub async fn listen(self) -> anyhow::Result<String> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (url, relay) = (format!("http://{}", listener.local_addr()?), Arc::new(self));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                drop(stream.set_nodelay(true));
                let (relay, era) = (Arc::clone(&relay), relay.faults.borrow().era);
                let service = service_fn(move |request| Arc::clone(&relay).answer(request, era));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(url)
    }

    /// Returns if and when a connection of this era carries anything.
    pub async fn until_open(&self, era: u32) {
        let is_open = |faults: &Faults| {
            era == faults.era && !faults.is_frozen && !(faults.is_cut_off && self.side == Side::Cluster)
        };
        drop(self.faults.subscribe().wait_for(is_open).await);
    }

    /// An error closes the connection.
    async fn answer(self: Arc<Self>, request: Request<Incoming>, era: u32) -> anyhow::Result<Response<Body>> {
        let (at, (request, body)) = (Instant::now(), request.into_parts());
        let body = to_bytes(Body::new(body), usize::MAX).await?;
        self.until_open(era).await;
        if self.side == Side::Cloud && self.faults.borrow().is_cloud_down {
            self.note(at, "unreachable".to_owned(), Effect::Read).await?;
            bail!("the cloud is down");
        }
        let is_unlistable = |plural| request.uri.path().rsplit('/').next() == Some(plural);
        if request.method == Method::GET && self.faults.borrow().unlistable.is_some_and(is_unlistable) {
            return Ok(Response::builder()
                .status(StatusCode::INTERNAL_SERVER_ERROR)
                .body("the storage cannot be read".into())?);
        }
        if request.uri.query().is_some_and(|query| query.contains("watch=true")) {
            let upstream = self.send(&request, body).await?;
            let head = Reply { status: upstream.status(), headers: end_to_end(upstream.headers()), body: Bytes::new() };
            return Ok(head.with_body(watch::events(self, upstream, era)));
        }

        // On a task of its own, so that a write is judged even if its sender dies meanwhile.
        let (reply, target) = tokio::spawn(Arc::clone(&self).exchange(at, request, body)).await??;
        self.until_open(era).await;
        let mut damage = None;
        self.faults.send_if_modified(|faults| {
            damage = faults.damage.filter(|_| self.side == Side::Cloud && reply.status.is_success());
            damage = damage.filter(|damage| faults.damaged.insert(target) || damage.lasts());
            false
        });
        match damage.map(|damage| damage.inflict(&reply)) {
            None => Ok(reply.with_body(reply.body.clone())),
            Some(Some(damaged)) => Ok(damaged),
            Some(None) => pending().await,
        }
    }

    async fn send(&self, request: &Parts, body: Bytes) -> reqwest::Result<reqwest::Response> {
        let call = self.client.request(request.method.clone(), format!("{}{}", self.upstream, request.uri));
        call.headers(end_to_end(&request.headers)).body(damage::without_novelties(body)).send().await
    }

    async fn exchange(self: Arc<Self>, at: Instant, request: Parts, body: Bytes) -> anyhow::Result<(Reply, String)> {
        let upstream = self.send(&request, body).await?;
        let (status, headers) = (upstream.status(), end_to_end(upstream.headers()));
        let reply = Reply { status, headers, body: upstream.bytes().await? };
        let (target, effect) = match self.side {
            Side::Cluster => describe_for_cluster(&request),
            Side::Cloud => describe_for_cloud(&reply.headers),
        };
        let effect = if effect == Effect::Committed && !status.is_success() { Effect::Refused } else { effect };
        self.note(at, target.clone(), effect).await?;
        ensure!(effect != Effect::Committed || self.spring() != Some(Snare::DropReply), "the reply is dropped");
        Ok((reply, target))
    }

    async fn note(&self, at: Instant, target: String, effect: Effect) -> anyhow::Result<()> {
        let (journal, call) =
            (Arc::clone(&self.journal), Call { replica: self.replica, at, side: self.side, target, effect });
        Ok(tokio::task::spawn_blocking(move || journal.record(call)).await?)
    }

    fn spring(&self) -> Option<Snare> {
        let mut sprung = None;
        self.faults.send_modify(|faults| {
            let trap = faults.trap.take_if(|trap| match &trap.write {
                Some(write) => self.journal.writes_since(trap.mark).contains(write),
                None => self.side == self.journal.side(),
            });
            sprung = trap.map(|trap| trap.snare);
            faults.has_sprung |= sprung.is_some();
            match sprung {
                Some(Snare::Freeze) => faults.is_frozen = true,
                Some(Snare::HoldEvents) => faults.events = Events::Held,
                Some(Snare::CutOff) => faults.is_cut_off = true,
                Some(Snare::DropReply) | None => {}
            }
        });
        sprung
    }
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for name in [header::HOST, header::CONNECTION, header::CONTENT_LENGTH, header::TRANSFER_ENCODING] {
        headers.remove(name);
    }
    headers
}

fn describe_for_cluster(request: &Parts) -> (String, Effect) {
    let segments: Vec<&str> = request.uri.path().split('/').collect();
    let target = match segments.as_slice() {
        ["", "api", _, rest @ ..] | ["", "apis", _, _, rest @ ..] => match rest {
            ["namespaces", _, inner @ ..] if !inner.is_empty() => inner.join("."),
            _ => rest.join("."),
        },
        _ => request.uri.path().to_owned(),
    };
    let is_question = target.ends_with("reviews") || request.uri.query().is_some_and(|query| query.contains("dryRun"));
    let effect = match target.starts_with("leases") {
        _ if request.method == Method::GET || is_question => Effect::Read,
        true => Effect::Lease,
        false => Effect::Committed,
    };
    (target, effect)
}

fn describe_for_cloud(headers: &HeaderMap) -> (String, Effect) {
    let named = |name| Some(headers.get(name)?.to_str().ok()?.to_owned());
    let write = named("x-sim-write").map(|operation| (operation, Effect::Committed));
    write.unwrap_or_else(|| (named("x-sim-read").unwrap_or_default(), Effect::Read))
}
