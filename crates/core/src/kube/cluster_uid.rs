//! The UID of the namespace `kube-system`, which every cluster has and none shares.

use std::sync::atomic::{AtomicBool, Ordering};

use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use tokio::sync::OnceCell;

use super::{Access, Connection, client::FORBIDDEN};
use crate::problem::Problem;

const NAMESPACE: &str = "kube-system";

#[derive(Default)]
pub(super) struct ClusterUid {
    known: OnceCell<String>,
    was_denied: AtomicBool,
}

impl Access {
    pub(crate) fn to_cluster_uid() -> Self {
        Self::to::<Namespace>(&["get"]).within(None, Some(NAMESPACE.to_owned()))
    }
}

impl Connection {
    /// An upstream controller's role may not read it. Unless it `is_required`, it is then empty.
    pub async fn cluster_uid(&self, is_required: bool) -> Result<&str, Problem> {
        let ClusterUid { known, was_denied } = &self.cluster_uid;
        if !is_required && !known.initialized() && was_denied.load(Ordering::Relaxed) {
            return Ok("");
        }
        let read = || async {
            let namespace = self.call(Api::<Namespace>::all(self.client.clone()).get(NAMESPACE)).await;
            namespace.map(|namespace| namespace.metadata.uid.unwrap_or_default())
        };
        match known.get_or_try_init(read).await {
            Ok(uid) => Ok(uid),
            Err(error) if error.is(FORBIDDEN) && !is_required => {
                if !was_denied.swap(true, Ordering::Relaxed) {
                    tracing::warn!(
                        "cannot tell this cluster from a restored copy of it; grant get on the namespace kube-system, and restart"
                    );
                }
                Ok("")
            }
            Err(error) => Err(error.into_problem("get the namespace kube-system, whose UID identifies the cluster")),
        }
    }
}
