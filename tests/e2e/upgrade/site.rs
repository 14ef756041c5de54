//! A cluster and a cloud, for one controller that sees all of both.

use std::{fs, process::Command};

use harness::{Cloud, Cluster, Controller, Launch, karpenter, paths, stackit::Project};
use serde_json::{Value, json};

use crate::support::{ACCOUNT, FAST_TIMINGS};

pub struct Site {
    pub controller: &'static str,
    pub cluster: Cluster,
    pub cloud: Cloud,
    pub project: Project,
}

impl Site {
    pub fn new(controller: &'static str) -> Self {
        let (cluster, cloud) = (Cluster::start(paths::tool).unwrap(), Cloud::start().unwrap());
        cluster.install(controller).unwrap();
        cluster.install_crds(&fs::read_to_string(paths::repository("deploy/shared-crds/ack.yaml")).unwrap()).unwrap();
        cluster.install_crds(karpenter::CRDS).unwrap();
        // The recordings have permissions for prefix lists.
        cloud.steer("settings", &json!({ "typesWithoutCustomPermissions": [] })).unwrap();
        Self { controller, project: Project::new(&cloud).unwrap(), cluster, cloud }
    }

    pub fn command(&self) -> Command {
        let launch = Launch { binary: self.controller, cluster: &self.cluster, cloud: &self.cloud, account: ACCOUNT };
        let mut values = json!({ "clusterName": "prod", "drift": "report" });
        if self.controller == "ram-controller" {
            values["enableFieldExport"] = json!(true);
        }
        let mut command = launch.command_with(&values).unwrap();
        command.envs(FAST_TIMINGS).envs(self.project.environment());
        command.envs([("HAWSER_DEBOUNCE", "50ms"), ("HAWSER_RELEASE_DELAY", "100ms")]);
        command
    }

    pub fn run(&self) -> Controller {
        Controller::start(&mut self.command()).unwrap()
    }

    /// Null if it is not there.
    pub fn get(&self, path: &str) -> Value {
        self.cluster.api.get(path).unwrap().unwrap_or_default()
    }

    /// The operations of the controller's cloud writes.
    pub fn writes(&self) -> Vec<String> {
        self.cloud.calls().unwrap().into_iter().filter(|call| call.write).map(|call| call.operation).collect()
    }
}
