//! cloudsim in a pod. It is on the host's network, where node ports answer on loopback.

use std::net::Ipv4Addr;

use anyhow::ensure;
use harness::{
    Call, Cloud, Process,
    json::{fields, items, text},
    manifests,
};
use serde_json::json;

use super::{
    archive::Image,
    cluster::{Cluster, TIMEOUT},
};

pub const NAMESPACE: &str = "hawser-cloudsim";
pub const LOOPBACK_NODE: &str = "loopback";
pub const PORT: u16 = 4566;

pub struct Simulator {
    /// From here.
    pub cloud: Cloud,
    /// From a pod.
    pub url: String,
    _forward: Process,
}

impl Simulator {
    pub fn start(cluster: &Cluster) -> anyhow::Result<Self> {
        let container = json!({
            "name": "cloudsim",
            "image": format!("localhost/cloudsim:{}", cluster.load(&Image::of("cloudsim")?)?),
            "args": [format!("--listen=0.0.0.0:{PORT}")],
            "readinessProbe": { "tcpSocket": { "port": PORT }, "periodSeconds": 1 },
        });
        cluster.apply(&json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": { "namespace": NAMESPACE, "name": "cloudsim" },
            "spec": { "hostNetwork": true, "terminationGracePeriodSeconds": 0, "containers": [container] },
        }))?;
        cluster.quietly(&["wait", "-n", NAMESPACE, "pod/cloudsim", "--for=condition=Ready", TIMEOUT])?;
        let pod = cluster.get(&["-n", NAMESPACE, "pod/cloudsim"])?;
        let (url, forward) = cluster.forward(PORT)?;
        let cloud = Cloud::at(url)?;
        cloud.steer("settings", &json!({ "healthIntervalMs": 500 }))?;
        Ok(Self { cloud, url: format!("http://{}:{PORT}", text(&pod, "/status/hostIP")), _forward: forward })
    }

    pub fn check_empty(&self) -> anyhow::Result<()> {
        let truth = self.cloud.inspect("truth")?;
        let mut made = fields(&truth, "").filter(|(kind, _)| *kind != "managedResources");
        ensure!(made.all(|(_, all)| items(all, "").is_empty()), "something was left in the cloud: {truth}");
        Ok(())
    }

    /// Those that controllers have made, oldest first.
    pub fn writes(&self) -> anyhow::Result<Vec<Call>> {
        Ok(self.cloud.calls()?.into_iter().filter(|call| call.write).collect())
    }
}

/// Gives load balancers a target. The simulator dials only loopback, where kube-proxy answers too.
pub fn add_loopback_node(cluster: &Cluster) -> anyhow::Result<()> {
    cluster.apply(&manifests::node(LOOPBACK_NODE, Ipv4Addr::LOCALHOST))
}
