//! The connection to the API server, with a deadline and a metric on every call.

use std::{collections::HashMap, path::Path, time::Duration};

use anyhow::anyhow;
use futures::FutureExt;

use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject},
    client::{Body, ClientBuilder, retry::RetryPolicy},
    config::{KubeConfigOptions, Kubeconfig},
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tower::{
    ServiceExt,
    buffer::{Buffer, BufferLayer},
    layer::layer_fn,
    retry::RetryLayer,
    service_fn,
};

use super::{Key, cluster_uid::ClusterUid, events::EventQueue};
use crate::{metrics::METRICS, problem::Problem, text};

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
        Self { code: None, message: format!("no answer within {deadline:?}") }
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

/// This process's way to the API server.
pub(crate) struct Connection {
    /// The controller's name, which is also its field manager.
    pub name: &'static str,
    /// Tells this replica from the others, and from an earlier process in the same pod.
    pub instance: String,
    pub client: Client,
    /// With a connection of its own. Of many pooled ones that went silent, each would cost a renewal its deadline.
    pub lease_client: Client,
    /// It acts as the pod's service account, whose namespace is the controller's own.
    pub is_in_pod: bool,
    /// By kind, the objects that `plan -f` was given and that no watch covers. A fetch finds them if they do not exist.
    pub expected: Mutex<HashMap<(String, Key), Value>>,
    pub call_timeout: Duration,
    pub relist_interval: Duration,
    pub(super) cluster_uid: ClusterUid,
    /// Has every watch start again from a list.
    pub relist: Notify,
    pub(super) events: EventQueue,
}

impl Connection {
    /// Fails unless the cluster answers.
    pub async fn open(
        name: &'static str,
        kubeconfig: Option<&Path>,
        call_timeout: Duration,
        relist_interval: Duration,
    ) -> anyhow::Result<Self> {
        let (config, is_in_pod) = configuration(kubeconfig).await?;
        let url = config.cluster_url.to_string();
        let (lease_client, client) = (client(config.clone(), 0)?, client(config, BUSY_RETRIES)?);
        within(call_timeout, client.apiserver_version())
            .await
            .map_err(|error| anyhow!("cannot reach the cluster at {url}: {error}; check the kubeconfig"))?;
        let host: String = std::env::var("HOSTNAME").unwrap_or_else(|_| name.to_owned()).chars().take(63).collect();
        let instance = format!("{host}_{:08x}", fastrand::u32(..));
        let (expected, cluster_uid, relist, events) = Default::default();
        Ok(Self {
            name,
            instance,
            client,
            lease_client,
            is_in_pod,
            expected,
            call_timeout,
            relist_interval,
            cluster_uid,
            relist,
            events,
        })
    }

    pub async fn call<T>(&self, call: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
        within(self.call_timeout, call).await
    }

    pub fn dynamic(&self, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }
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
    let count = layer_fn(|inner: Buffer<_, _>| {
        let host = host.clone();
        service_fn(move |request: http::Request<Body>| {
            let (method, host) = (request.method().clone(), host.clone());
            inner.clone().oneshot(request).inspect(move |reply| {
                let status = reply.as_ref().ok().map(http::Response::status);
                let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
                METRICS.kubernetes_calls.with([code, method.as_str(), &host]).inc();
            })
        })
    });
    Ok(builder.with_layer(&BufferLayer::new(1024)).with_layer(&count).with_layer(&RetryLayer::new(retry)).build())
}

/// Also returns whether it is the pod's own.
async fn configuration(kubeconfig: Option<&Path>) -> anyhow::Result<(Config, bool)> {
    // A parse error quotes the file, which holds credentials.
    let describe = |error: kube::config::KubeconfigError| match error {
        kube::config::KubeconfigError::Parse(_) => "the kubeconfig is not valid YAML".to_owned(),
        other => text::causes(&other),
    };
    let file = kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let from_file = match file {
        Ok(file) => Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await,
        Err(error) => Err(error),
    };
    // In a pod, a kubeconfig that is broken must not turn a command on the pod's own cluster.
    let is_set = kubeconfig.is_some()
        || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty())
        || std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    let in_pod = || (!is_set).then(Config::incluster)?.ok();
    from_file.map(|config| (config, false)).or_else(|error| {
        in_pod()
            .map(|config| (config, true))
            .ok_or_else(|| anyhow!("no cluster: {}; set KUBECONFIG or --kubeconfig, or run in a pod", describe(error)))
    })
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
