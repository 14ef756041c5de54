//! A fresh cluster and cloud. The baseline and the controller each get their own, so neither inherits a warm cache.

use std::{fs, process::Command, time::Duration};

use anyhow::Context;
use bench::{Controller, Options};
use harness::{Api, Cloud, Cluster, Release, paths, sealed, stackit::Project};
use serde_json::{Value, json};

use crate::{calls::CallLog, objects::ACCOUNT, running::Running};

/// For the work whose peak is to include a relist, in place of 30 minutes.
pub const RELIST: (&str, &str) = ("HAWSER_RELIST_INTERVAL", "20s");
/// By this age a process has listed, waited out that interval and its jitter, and listed again.
pub const HAS_RELISTED: Duration = Duration::from_secs(35);

pub struct TestRun<'a> {
    pub cluster: Cluster,
    pub cloud: Cloud,
    pub project: Project,
    peer: Option<&'a str>,
}

impl<'a> TestRun<'a> {
    pub fn new(options: &'a Options, controllers: &[Controller]) -> anyhow::Result<Self> {
        let (cluster, cloud) = (Cluster::start(paths::tool)?, Cloud::start()?);
        let test = Self { project: Project::new(&cloud)?, cluster, cloud, peer: options.controller_command.as_deref() };
        for controller in controllers {
            if *controller != Controller::Alb {
                test.cluster.install_crds(&fs::read_to_string(paths::crds(controller.binary()))?)?;
            }
            test.release(*controller)?;
        }
        if test.peer.is_some() {
            test.make_accounts_administrators()?;
        }
        let accounts = [[ACCOUNT].as_slice(), &crate::objects::PRINCIPALS].concat();
        test.cloud.steer("aws/organizations", &json!({ "id": "o-aaaaaaaaaa", "accounts": accounts }))?;
        Ok(test)
    }

    /// An upstream controller needs rights that our chart does not grant. It stays a service account, whose writes are audited.
    fn make_accounts_administrators(&self) -> anyhow::Result<()> {
        let binding = json!({
            "metadata": { "name": "peer" },
            "roleRef": { "kind": "ClusterRole", "name": "cluster-admin" },
            "subjects": [{ "kind": "Group", "name": "system:serviceaccounts" }],
        });
        self.cluster.api.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding).map(drop)
    }

    fn release(&self, controller: Controller) -> anyhow::Result<Release> {
        self.cluster.release(controller.binary(), &json!({}))
    }

    /// For a baseline, so that its requests too are authorised, queued and audited.
    pub fn api_as(&self, controller: Controller) -> anyhow::Result<Api> {
        let kubeconfig: Value = serde_json::from_slice(&fs::read(self.release(controller)?.kubeconfig)?)?;
        let token = kubeconfig.pointer("/users/0/user/token").and_then(Value::as_str);
        Ok(self.cluster.api.as_holder_of(token.context("the kubeconfig has no token")?))
    }

    /// Starts the controller as its chart would, but for `settings`, or else the upstream controller.
    pub fn run(&self, controller: Controller, settings: &[(&str, &str)]) -> anyhow::Result<Running> {
        Running::start(&mut self.command(controller, settings)?)
    }

    pub fn command(&self, controller: Controller, settings: &[(&str, &str)]) -> anyhow::Result<Command> {
        let Release { kubeconfig, arguments, variables, .. } = self.release(controller)?;
        let mut command = match self.peer {
            Some(peer) => self.shell(peer),
            None => sealed(paths::binary(controller.binary())?, self.cluster.folder()),
        };
        command
            .args(arguments.iter().filter(|_| self.peer.is_none()))
            .envs(variables)
            .envs(["HAWSER_METRICS_ADDR", "HAWSER_HEALTHZ_ADDR"].map(|name| (name, "127.0.0.1:0")))
            .envs(settings.iter().copied())
            .env("KUBECONFIG", kubeconfig)
            .envs(self.cloud.environment(ACCOUNT))
            .envs(self.project.environment());
        Ok(command)
    }

    /// With `exec`, so that the process which is measured is the program and not the shell.
    fn shell(&self, line: &str) -> Command {
        let mut shell = sealed("/bin/sh", self.cluster.folder());
        shell.arg("-c").arg(format!("exec {line}")).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell
    }

    pub fn calls(&self) -> CallLog<'_> {
        CallLog::new(&self.cloud)
    }

    /// By any service account. Leases are left out.
    pub fn kubernetes_writes(&self) -> anyhow::Result<usize> {
        Ok(self.cluster.all_controller_writes()?.len())
    }

    /// Calls RAM as the owner of the shares.
    pub fn ram(&self, operation: &str, input: &Value) -> anyhow::Result<Value> {
        self.cloud.ram(ACCOUNT, operation, input)?.map_err(|code| anyhow::anyhow!("{operation} failed with {code}"))
    }
}
