//! The connection to the API server, with a deadline and a metric on every call.

use std::time::Duration;

use anyhow::{Context, anyhow};
use kube::{
    Client, Config,
    client::{Body, ClientBuilder},
    config::{KubeConfigOptions, Kubeconfig},
};
use tower::{Service, layer::layer_fn};

use crate::{Problem, Settings, metrics::METRICS, text};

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

/// A client for a cluster that has answered once.
pub(crate) async fn connect(settings: &Settings) -> anyhow::Result<Client> {
    let mut config = configuration(settings).await?;
    // The client's own retries could outlast a Lease, and each caller has a backoff already.
    config.default_retry = false;
    let url = config.cluster_url.to_string();
    let host = config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
    let client = ClientBuilder::try_from(config)
        .context("cannot use the kubeconfig")?
        .with_layer(&layer_fn(|inner| Counted { inner, host: host.clone() }))
        .build();
    within(settings.call_timeout, client.apiserver_version())
        .await
        .map_err(|error| anyhow!("cannot reach the cluster at {url}: {error}; check the kubeconfig"))?;
    Ok(client)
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
