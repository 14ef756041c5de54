//! The HTTP endpoints: `/healthz`, `/readyz` and `/metrics`.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    str::FromStr,
};

use anyhow::Context;
use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use tokio::net::TcpListener;

use crate::{metrics::METRICS, text};

/// The addresses to try in turn. None means that the endpoint is off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address(Vec<SocketAddr>);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(value: &str) -> Result<Self, Self::Err> {
        let value = text::trim(value).to_ascii_lowercase().replace("localhost:", "127.0.0.1:");
        if value == "0" {
            return Ok(Self(Vec::new()));
        }
        if let Ok(port) = value.strip_prefix(':').unwrap_or(&value).parse::<u16>() {
            // The IPv6 wildcard takes both families, but some nodes have no IPv6.
            return Ok(Self(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]));
        }
        value.parse().map(|address| Self(vec![address])).map_err(|_| "use :PORT, IP:PORT, or 0 for off")
    }
}

/// Liveness never depends on the cloud or on leadership: a restart would cure neither.
pub(crate) fn health(unready: impl Fn() -> Option<String> + Clone + Send + Sync + 'static) -> Router {
    let readiness = move || {
        std::future::ready(match unready() {
            None => (StatusCode::OK, "ok\n".to_owned()),
            Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
        })
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness))
}

pub(crate) fn metrics() -> Router {
    let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Router::new().route("/metrics", get(move || std::future::ready((content_type.clone(), METRICS.render()))))
}

/// A bound endpoint that does not answer yet.
pub(crate) struct Endpoint {
    name: &'static str,
    listener: TcpListener,
}

impl Endpoint {
    pub async fn bind(name: &'static str, address: &Address) -> anyhow::Result<Option<Self>> {
        let Some(last) = address.0.last() else { return Ok(None) };
        let listener = TcpListener::bind(address.0.as_slice())
            .await
            .with_context(|| format!("cannot listen on {last}; change --{name}-addr, or set it to 0"))?;
        Ok(Some(Self { name, listener }))
    }

    pub fn serve(self, router: Router) {
        if let Ok(address) = self.listener.local_addr() {
            tracing::info!(endpoint = self.name, %address, "listening");
        }
        tokio::spawn(axum::serve(self.listener, router).into_future());
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn addresses_are_read_in_every_usual_form() {
        let read = |value: &str| value.parse::<Address>().map(|address| text::join(address.0, " "));
        assert_eq!(read("0"), Ok(String::new()));
        assert_eq!(read(":8080"), Ok("[::]:8080 0.0.0.0:8080".into()));
        assert_eq!(read("localhost:9"), Ok("127.0.0.1:9".into()));
        assert_eq!(read("[::1]:9"), Ok("[::1]:9".into()));
        assert!(read(":99999").is_err());
        assert!(read("::1").is_err(), "an address without a port is not port 1");
    }

    #[test]
    fn an_address_keeps_the_laws_of_a_parser() {
        let last =
            |value: &str| value.parse::<Address>().map(|all| all.0.last().map_or("0".into(), ToString::to_string));
        Parser::of(r"(localhost|127\.0\.0\.1|\[::1\]|\[fe80::a\])?:[1-9][0-9]{0,3}", last)
            .ignores_padding()
            .ignores_case()
            .withstands_damage(r"0|([0-9.]+|\[[0-9a-f:.]+\]):[0-9]{1,5}", &["use :PORT"]);
    }
}
