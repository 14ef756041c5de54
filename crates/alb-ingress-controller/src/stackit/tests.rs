use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use axum::{Router, body::Body};
use futures::stream;
use hawser_core::{Problem, cloud::reads::MAX_REPLY_BYTES};
use properties::Parser;
use tokio::net::TcpListener;

use super::*;
use crate::config::endpoint;

/// What comes of listing at a mock, and how many calls that takes. `reply` gets the number of the call.
async fn list(reply: fn(usize) -> Body) -> (Result<usize, String>, usize) {
    let (listener, calls) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, counter) = (endpoint(&format!("http://{}", listener.local_addr().unwrap())).unwrap(), Arc::clone(&calls));
    let mock = Router::new().fallback(move || std::future::ready(reply(counter.fetch_add(1, Relaxed))));
    tokio::spawn(axum::serve(listener, mock).into_future());

    let http = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let (tokens, identity) = (Tokens::holding(http.clone(), "token"), String::new());
    let stackit = Stackit { http, tokens, identity, load_balancers: url.clone(), certificates: url };
    let listed = stackit.load_balancers().await;
    (listed.map(|all| all.len()).map_err(|error| Problem::from(error).message), calls.load(Relaxed))
}

fn page_of(length: usize) -> Body {
    let json = r#"{"loadBalancers":[{"name":"a"}]}"#;
    format!("{json}{}", " ".repeat(length - json.len())).into()
}

#[tokio::test]
async fn a_reply_is_read_up_to_the_limit_and_past_it_is_refused_once() {
    assert_eq!(list(|_| page_of(MAX_REPLY_BYTES)).await, (Ok(1), 1));
    let endless = |_| Body::from_stream(stream::repeat(Ok::<_, Infallible>(vec![b' '; 1 << 16])));
    for reply in [|_| page_of(MAX_REPLY_BYTES + 1), endless] {
        assert_eq!(list(reply).await, (Err("ListLoadBalancers failed: the reply is over 16 MiB".into()), 1));
    }
}

#[tokio::test]
async fn a_listing_whose_tokens_never_repeat_is_refused() {
    let listed = list(|call| format!(r#"{{"nextPageId":"{call}"}}"#).into()).await;
    assert_eq!(listed, (Err("ListLoadBalancers failed: the listing has over 2000 pages".into()), 2000));
}

#[test]
fn an_endpoint_keeps_the_laws_of_a_parser() {
    Parser::of(r"https?://[a-w]{1,8}\.test(:9[0-9]{2})?/", endpoint)
        .round_trips()
        .ignores_padding()
        .ignores_case()
        .withstands_damage("https?://[ -~]+", &["start it with https://"]);
}

#[test]
fn a_refused_endpoint_is_quoted_without_its_password() {
    let error = endpoint("htps://me:secret@proxy.test").unwrap_err();
    assert_eq!(error.to_string(), r#""proxy.test" is not a URL; start it with https://"#);
}
