//! A watch's events, as far as the faults let them through.

use std::sync::Arc;

use axum::body::Body;
use serde_json::json;

use super::{Events, Faults, relay::Relay};

struct Watch {
    relay: Arc<Relay>,
    upstream: reqwest::Response,
    era: u32,
    compactions: u32,
    /// What has come since the last whole event.
    unread: Vec<u8>,
    has_told_of_deletion: bool,
}

pub fn events(relay: Arc<Relay>, upstream: reqwest::Response, era: u32) -> Body {
    let compactions = relay.faults.borrow().compactions;
    let watch = Watch { relay, upstream, era, compactions, unread: Vec::new(), has_told_of_deletion: false };
    Body::from_stream(futures::stream::unfold(Some(watch), async |watch| {
        let mut watch = watch?;
        let (mut faults, compactions) = (watch.relay.faults.subscribe(), watch.compactions);
        let next = tokio::select! {
            biased;
            _ = async { faults.wait_for(|faults| faults.compactions > compactions).await.map(drop) } => {
                return Some((Ok(gone()), None));
            }
            next = watch.next() => next,
        };
        // Even its end goes unheard on a dead connection.
        watch.relay.until_open(watch.era).await;
        Some((next.transpose()?, Some(watch)))
    }))
}

impl Watch {
    async fn next(&mut self) -> reqwest::Result<Option<Vec<u8>>> {
        while let Some(event) = self.read().await? {
            let fate = self.relay.faults.borrow().events;
            if fate != Events::Flowing && !event.starts_with(br#"{"type":"BOOKMARK""#) {
                self.relay.faults.send_modify(|faults| faults.withheld += 1);
            }
            if fate != Events::Lost {
                let may_pass = |faults: &Faults| match faults.events {
                    Events::Held => false,
                    Events::HeldAfterDeletion => !self.has_told_of_deletion,
                    Events::Flowing | Events::Lost => true,
                };
                drop(self.relay.faults.subscribe().wait_for(may_pass).await);
                self.has_told_of_deletion |= event.starts_with(br#"{"type":"DELETED""#);
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    async fn read(&mut self) -> reqwest::Result<Option<Vec<u8>>> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Ok(Some(self.unread.drain(..=end).collect()));
            }
            let Some(chunk) = self.upstream.chunk().await? else { return Ok(None) };
            self.unread.extend(chunk);
        }
    }
}

fn gone() -> Vec<u8> {
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "reason": "Expired",
        "code": 410,
        "message": "too old resource version",
    });
    format!("{}\n", json!({ "type": "ERROR", "object": status })).into_bytes()
}
