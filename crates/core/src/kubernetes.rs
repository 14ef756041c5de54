//! The connection to the API server, with a deadline and a metric on every call.

use std::time::Duration;

use anyhow::anyhow;
use kube::{
    Client, Config,
    client::{Body, ClientBuilder, retry::RetryPolicy},
    config::{KubeConfigOptions, Kubeconfig},
};
use tower::{Service, buffer::BufferLayer, layer::layer_fn, retry::RetryLayer};

use crate::{Problem, Settings, metrics::METRICS, text};

/// How often a call that a busy API server turned away is sent again, after the time that it asks for.
const BUSY_RETRIES: u32 = 2;

const BAD_REQUEST: u16 = 400;
pub(crate) const NOT_FOUND: u16 = 404;
pub(crate) const FORBIDDEN: u16 = 403;
pub(crate) const CONFLICT: u16 = 409;
pub(crate) const UNPROCESSABLE: u16 = 422;

/// A failed call, in words fit for a condition.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    /// The HTTP status, if there was a reply.
    pub code: Option<u16>,
    pub message: String,
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { code: Some(status.code), message: status.message },
            kube::Error::Service(cause) => Self { code: None, message: text::causes(cause.as_ref()) },
            other => Self { code: None, message: text::causes(&other) },
        }
    }
}

impl CallError {
    pub fn timeout(deadline: Duration) -> Self {
        Self { code: None, message: format!("no answer within {}", humantime::format_duration(deadline)) }
    }

    pub fn is(&self, code: u16) -> bool {
        self.code == Some(code)
    }

    /// Whether the API server understood the request and said no, so that it would say so again.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(BAD_REQUEST | FORBIDDEN | UNPROCESSABLE))
    }

    pub fn into_problem(self, operation: &'static str) -> Problem {
        let fix = if self.is(FORBIDDEN) { "; grant that to the controller's service account" } else { "" };
        Problem::retry("KubernetesError", format!("cannot {operation}: {self}{fix}")).during(operation)
    }
}

pub(crate) async fn within<T>(deadline: Duration, call: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
    Ok(tokio::time::timeout(deadline, call).await.map_err(|_| CallError::timeout(deadline))??)
}

pub(crate) struct Clients {
    pub main: Client,
    /// With a connection of its own. Of many pooled ones that went silent, each would cost a renewal its deadline.
    pub lease: Client,
}

/// Clients for a cluster that has answered once.
pub(crate) async fn connect(settings: &Settings) -> anyhow::Result<Clients> {
    let config = configuration(settings).await?;
    let url = config.cluster_url.to_string();
    let clients = Clients { main: client(config.clone(), BUSY_RETRIES)?, lease: client(config, 0)? };
    within(settings.call_timeout, clients.main.apiserver_version())
        .await
        .map_err(|error| anyhow!("cannot reach the cluster at {url}: {error}; check the kubeconfig"))?;
    Ok(clients)
}

fn client(mut config: Config, retries: u32) -> anyhow::Result<Client> {
    // kube's own fifteen would outlast any deadline, and so hide the API server's answer.
    config.default_retry = false;
    let retry = RetryPolicy::new(Duration::from_millis(100), Duration::from_secs(1), retries, true)?;
    let host = config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
    let builder = ClientBuilder::try_from(config).map_err(|error| match error {
        // kube's message has the URL, with its password.
        kube::Error::ProxyProtocolUnsupported { .. } => {
            anyhow!("HTTPS_PROXY, or the kubeconfig's proxy-url, must start with http://, https:// or socks5://")
        }
        other => anyhow!(other).context("cannot use the kubeconfig"),
    })?;
    let counted = builder.with_layer(&layer_fn(|inner| Counted { inner, host: host.clone() }));
    Ok(counted.with_layer(&BufferLayer::new(1024)).with_layer(&RetryLayer::new(retry)).build())
}

async fn configuration(settings: &Settings) -> anyhow::Result<Config> {
    // A parse error quotes the file, which holds credentials.
    let describe = |error: kube::config::KubeconfigError| match error {
        kube::config::KubeconfigError::Parse(_) => "the kubeconfig is not valid YAML".to_owned(),
        other => text::causes(&other),
    };
    let file = settings.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let from_file = match file {
        Ok(file) => Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await,
        Err(error) => Err(error),
    };
    let in_pod = || settings.kubeconfig.is_none().then(Config::incluster)?.ok();
    from_file.or_else(|error| {
        in_pod()
            .ok_or_else(|| anyhow!("no cluster: {}; set KUBECONFIG or --kubeconfig, or run in a pod", describe(error)))
    })
}

struct Counted<S> {
    inner: S,
    host: String,
}

impl<S, B> Service<http::Request<Body>> for Counted<S>
where
    S: Service<http::Request<Body>, Response = http::Response<B>>,
    S::Future: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = futures::future::BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut std::task::Context<'_>) -> std::task::Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let (method, host) = (request.method().clone(), self.host.clone());
        let reply = self.inner.call(request);
        Box::pin(async move {
            let reply = reply.await;
            let status = reply.as_ref().ok().map(http::Response::status);
            let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
            METRICS.kubernetes_calls.with([code, method.as_str(), &host]).inc();
            reply
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use axum::Router;
    use http::StatusCode;

    use super::*;

    #[tokio::test]
    async fn a_call_that_is_turned_away_is_sent_again_only_a_few_times() {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        let busy =
            async || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")], CALLS.fetch_add(1, Relaxed).to_string());
        tokio::spawn(axum::serve(listener, Router::new().fallback(busy)).into_future());

        let error = CallError::from(client(config, BUSY_RETRIES).unwrap().apiserver_version().await.unwrap_err());
        assert_eq!((error.code, CALLS.load(Relaxed)), (Some(429), 1 + BUSY_RETRIES));
    }
}
