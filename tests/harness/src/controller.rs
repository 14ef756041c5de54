//! A controller's real binary, pointed at the local stack.

use std::{
    collections::BTreeMap,
    process::{Command, ExitStatus},
};

use anyhow::Context;
use reqwest::blocking::Client;
use rustix::process::Signal;
use serde_json::Value;

use crate::{
    ActivityMetrics, Cloud, Cluster, Release,
    cloud::plain_client,
    paths,
    process::{Process, Scratch, sealed},
    wait,
};

/// Which controller to run, where, and as whom.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub binary: &'a str,
    pub cluster: &'a Cluster,
    pub cloud: &'a Cloud,
    pub account: &'a str,
}

impl Launch<'_> {
    /// With the account and the settings that its chart gives it.
    pub fn command(self) -> anyhow::Result<Command> {
        self.command_with(&serde_json::json!({}))
    }

    pub fn command_with(self, values: &Value) -> anyhow::Result<Command> {
        let mut command = self.command_of(self.cluster.release(self.binary, values)?)?;
        command.envs(self.cloud.environment(self.account));
        Ok(command)
    }

    /// As the pods of the chart's second Deployment run it, without the cloud.
    pub fn server_command(self) -> anyhow::Result<Command> {
        let server = self.cluster.release(self.binary, &serde_json::json!({}))?.server;
        self.command_of(*server.context("the chart has no server")?)
    }

    fn command_of(self, Release { kubeconfig, arguments, variables, .. }: Release) -> anyhow::Result<Command> {
        let mut command = sealed(paths::binary(self.binary)?, self.cluster.folder());
        command.args(arguments).envs(variables).env("KUBECONFIG", kubeconfig);
        Ok(command)
    }
}

pub struct Controller {
    process: Process,
    client: Client,
    health_url: String,
    metrics_url: String,
    _scratch: Scratch,
}

impl Controller {
    /// Runs `command`, and returns once it serves its endpoints.
    pub fn start(command: &mut Command) -> anyhow::Result<Self> {
        let scratch = Scratch::new()?;
        command.args(["--metrics-addr=127.0.0.1:0", "--healthz-addr=127.0.0.1:0"]);
        let mut process = Process::spawn(command, &scratch, "controller")?;
        let mut url_of = |endpoint: &str| {
            wait::until("the controller's endpoints", || {
                process.check_running()?;
                let line = parse(&process.log())
                    .into_iter()
                    .find(|line| line.get("endpoint").is_some_and(|name| name == endpoint));
                Ok(line.and_then(|line| Some(format!("http://{}", line.get("address")?.as_str()?))))
            })
        };
        let (health_url, metrics_url) = (url_of("healthz")?, url_of("metrics")?);
        Ok(Self { process, client: plain_client()?, health_url, metrics_url, _scratch: scratch })
    }

    /// The HTTP status of `/healthz` or `/readyz`.
    pub fn probe(&self, path: &str) -> anyhow::Result<u16> {
        Ok(self.client.get(format!("{}{path}", self.health_url)).send()?.status().as_u16())
    }

    /// Each series, with its labels as Prometheus writes them, and its value.
    pub fn metrics(&self) -> anyhow::Result<BTreeMap<String, f64>> {
        let text = self.client.get(format!("{}/metrics", self.metrics_url)).send()?.text()?;
        let samples = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
        samples.map(|(series, value)| Ok((series.to_owned(), value.parse()?))).collect()
    }

    pub fn activity(&self) -> anyhow::Result<ActivityMetrics> {
        Ok(ActivityMetrics::read(&self.metrics()?))
    }

    /// An error, with the end of its log, if it has exited.
    pub fn check_running(&mut self) -> anyhow::Result<()> {
        self.process.check_running()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn log_lines(&self) -> Vec<Value> {
        parse(&self.log())
    }

    pub fn terminate(&mut self) -> anyhow::Result<()> {
        self.process.signal(Signal::TERM)
    }

    /// Freezes the process, as a partition or a long pause would, or thaws it.
    pub fn set_frozen(&mut self, is_frozen: bool) -> anyhow::Result<()> {
        self.process.signal(if is_frozen { Signal::STOP } else { Signal::CONT })
    }

    pub fn wait_for_exit(&mut self) -> anyhow::Result<ExitStatus> {
        wait::until("the controller to exit", || self.process.exit_status())
    }
}

fn parse(log: &str) -> Vec<Value> {
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
