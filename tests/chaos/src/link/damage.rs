//! What can happen to a cloud's reply on its way. Pure.

use axum::{
    body::{Body, Bytes},
    http::{Response, StatusCode, header},
};
use futures::StreamExt;
use serde_json::{Value, json};

use super::relay::Reply;

const NOVELTY: &str = "fromTheFuture";
/// Their keys are data, not fields.
const MAPS: [&str; 2] = ["labels", "appliedWeights"];
const PAGE: &str = "<html><body><h1>Sign in to use this network</h1></body></html>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    Hung,
    /// The connection closes half way through.
    Cut,
    /// The first half comes as if it were all.
    Halved,
    Emptied,
    Html(StatusCode),
    UnknownFields,
    UnknownStates,
}

impl Damage {
    /// Whether it strikes every reply, not only the first of each operation.
    pub fn lasts(self) -> bool {
        matches!(self, Self::UnknownFields | Self::UnknownStates)
    }

    /// None if no reply ever comes.
    pub fn inflict(self, reply: &Reply) -> Option<Response<Body>> {
        let half = reply.body.slice(..reply.body.len() / 2);
        Some(match self {
            Self::Hung => return None,
            Self::Cut => {
                let cut = async {
                    // So that the first half is flushed.
                    tokio::task::yield_now().await;
                    Err(std::io::Error::other("the reply is cut"))
                };
                reply.with_body(Body::from_stream(futures::stream::iter([Ok(half)]).chain(futures::stream::once(cut))))
            }
            Self::Halved => reply.with_body(half),
            Self::Emptied => reply.with_body(""),
            Self::Html(status) => {
                Response::builder().status(status).header(header::CONTENT_TYPE, "text/html").body(PAGE.into()).ok()?
            }
            Self::UnknownFields => reply.with_body(edited(&reply.body, &|fields| {
                fields.insert(NOVELTY.to_owned(), json!({ "list": [1.5, null] }));
            })),
            Self::UnknownStates => reply.with_body(edited(&reply.body, &|fields| {
                let is_state = |key: &str| ["status", "state"].iter().any(|end| key.to_lowercase().ends_with(end));
                for (_, state) in fields.iter_mut().filter(|(key, value)| is_state(key) && value.is_string()) {
                    *state = json!("FROM_THE_FUTURE");
                }
            })),
        })
    }
}

/// A controller may send an unknown field back, and the newer cloud that sent it would take it.
pub fn without_novelties(request: Bytes) -> Bytes {
    if request.windows(NOVELTY.len()).any(|window| window == NOVELTY.as_bytes()) {
        return edited(&request, &|fields| drop(fields.remove(NOVELTY)));
    }
    request
}

type Edit = dyn Fn(&mut serde_json::Map<String, Value>);

/// With `edit` made to every object, if it is JSON.
fn edited(body: &Bytes, edit: &Edit) -> Bytes {
    fn visit(value: &mut Value, edit: &Edit) {
        match value {
            Value::Object(fields) => {
                for (_, inner) in fields.iter_mut().filter(|(key, _)| !MAPS.contains(&key.as_str())) {
                    visit(inner, edit);
                }
                edit(fields);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, edit)),
            _ => {}
        }
    }
    let Ok(mut value) = serde_json::from_slice(body) else { return body.clone() };
    visit(&mut value, edit);
    value.to_string().into()
}
