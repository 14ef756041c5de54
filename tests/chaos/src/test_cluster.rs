//! A cluster that serves one case at a time.

use std::fs;

use harness::{
    Cluster, Refusal, gateway,
    json::{at, items, text},
    karpenter,
    manifests::{self, collection},
    paths,
};
use serde_json::{Value, json};

use crate::scenario::{ControllerUnderTest, NAMESPACE};

const EVENTS: (&str, &str) = ("v1", "Event");
const LEASES: (&str, &str) = ("coordination.k8s.io/v1", "Lease");

pub struct TestCluster {
    pub cluster: Cluster,
}

impl TestCluster {
    pub fn open() -> anyhow::Result<Self> {
        let cluster = Cluster::start(paths::tool)?;
        paths::CONTROLLERS.iter().try_for_each(|controller| cluster.install(controller))?;
        cluster.install_crds(&fs::read_to_string(paths::repository("deploy/shared-crds/ack.yaml"))?)?;
        cluster.install_crds(karpenter::CRDS)?;
        gateway::install(&cluster.api)?;
        cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": NAMESPACE } }))?;
        Ok(Self { cluster })
    }

    /// All of a kind that is not the API server's own.
    pub fn list(&self, (api_version, kind): (&str, &str)) -> anyhow::Result<Vec<Value>> {
        let list = self.cluster.api.get(&collection(api_version, kind, ""))?.unwrap_or_default();
        let is_ours = |object: &&Value| {
            !text(object, "/metadata/namespace").starts_with("kube-") && text(object, "/metadata/name") != "kubernetes"
        };
        let typed = |object: &Value| {
            let mut object = object.as_object().cloned().unwrap_or_default();
            object.extend([("apiVersion".to_owned(), json!(api_version)), ("kind".to_owned(), json!(kind))]);
            Value::Object(object)
        };
        Ok(items(&list, "/items").iter().filter(is_ours).map(typed).collect())
    }

    pub fn events(&self) -> anyhow::Result<Vec<Value>> {
        self.list(EVENTS)
    }

    /// Removes what a case may have left. No controller may be running.
    pub fn clear(&self, under_test: &ControllerUnderTest) -> anyhow::Result<()> {
        for kind in under_test.kinds.iter().copied().chain([EVENTS, LEASES]) {
            self.list(kind)?.iter().try_for_each(|object| self.erase(object))?;
        }
        Ok(())
    }

    /// Deletes it, finalizers notwithstanding.
    pub fn erase(&self, live: &Value) -> anyhow::Result<()> {
        let path = manifests::path(live);
        if at(live, "/metadata/finalizers").is_array() {
            unless_gone(self.cluster.api.patch(&path, &json!({ "metadata": { "finalizers": null } })))?;
        }
        unless_gone(self.cluster.api.delete(&path))
    }
}

pub fn unless_gone(result: anyhow::Result<Value>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.downcast_ref::<Refusal>().is_none_or(|refusal| refusal.code != 404) => Err(error),
        _ => Ok(()),
    }
}
