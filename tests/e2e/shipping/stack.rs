//! A cluster and a cloud, for any of the four binaries.

use std::{process::Command, sync::Arc};

use harness::{Cloud, Cluster, Launch, paths, stackit::Project};
use serde_json::{Value, json};

use crate::support::{FAST_TIMINGS, Object, Output, output};

pub const ACCOUNT: &str = "111111111111";
pub const SHOP: &str = "arn:aws:eks:eu-west-1:111111111111:cluster/shop";

pub struct Stack {
    pub cluster: Arc<Cluster>,
    pub cloud: Cloud,
    pub project: Project,
}

impl Stack {
    pub fn start() -> Self {
        let (cluster, cloud) = (Arc::new(Cluster::start(paths::tool).unwrap()), Cloud::start().unwrap());
        Self { project: Project::new(&cloud).unwrap(), cluster, cloud }
    }

    pub fn install_crds(self) -> Self {
        paths::CONTROLLERS.iter().try_for_each(|controller| self.cluster.install(controller)).unwrap();
        self
    }

    /// With the chart's own settings, its Lease included.
    pub fn command(&self, binary: &str, values: &Value) -> Command {
        let launch = Launch { binary, cluster: &self.cluster, cloud: &self.cloud, account: ACCOUNT };
        let mut command = launch.command_with(values).unwrap();
        command
            .envs(FAST_TIMINGS.into_iter().filter(|(name, _)| *name != "HAWSER_LEADER_ELECT"))
            .envs(self.project.environment());
        command
    }

    pub fn run(&self, binary: &str, arguments: &[&str]) -> Output {
        output(self.command(binary, &json!({})).args(arguments))
    }

    pub fn create(&self, collection: &str, kind: &str, spec: &Value) -> Object {
        let version = collection.split('/').take(2).collect::<Vec<_>>().join("/");
        let manifest = json!({ "apiVersion": version, "kind": kind, "metadata": { "name": "shop" }, "spec": spec });
        Object::create(&self.cluster, &format!("/apis/{collection}"), &manifest)
    }

    pub fn follow_shop(&self) -> Object {
        self.cloud.steer("aws/managed-resources", &json!({ "arn": SHOP })).unwrap();
        self.create(
            "zonalshift.hawser.dev/v1alpha1/zonalshiftpolicies",
            "ZonalShiftPolicy",
            &json!({ "resourceArns": [SHOP] }),
        )
    }

    pub fn cloud_writes(&self) -> usize {
        self.cloud.calls().unwrap().iter().filter(|call| call.write).count()
    }
}
