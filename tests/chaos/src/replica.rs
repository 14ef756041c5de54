//! One controller process behind its own link, through all its restarts.

use std::{fs, process::Command};

use anyhow::Context;
use harness::{ActivityMetrics, Controller, Launch};

use crate::{
    link::Link,
    scenario::{ControllerUnderTest, Scenario},
};

const PACE: [(&str, &str); 9] = [
    ("HAWSER_SWEEP_INTERVAL", "300ms"),
    ("HAWSER_POLL_MIN", "100ms"),
    ("HAWSER_POLL_MAX", "400ms"),
    ("HAWSER_BACKOFF_MIN", "100ms"),
    ("HAWSER_BACKOFF_MAX", "500ms"),
    ("HAWSER_VISIBILITY_WINDOW", "3s"),
    ("HAWSER_LEADER_ELECT", "false"),
    ("HAWSER_LEADER_ELECTION_NAMESPACE", harness::NAMESPACE),
    // The most that it can tell, since no secret may be in it.
    ("HAWSER_LOG_LEVEL", "debug"),
];

pub struct Replica {
    // Dropped before its link.
    running: Option<Controller>,
    pub link: Link,
    /// For the next start.
    pub flags: Vec<&'static str>,
    template: Command,
    /// Of the processes that are gone.
    earlier_logs: String,
}

impl Replica {
    pub fn new(
        launch: Launch<'_>,
        under_test: &ControllerUnderTest,
        scenario: &dyn Scenario,
        link: Link,
    ) -> anyhow::Result<Self> {
        let values = serde_json::from_str(under_test.values)?;
        let direct = fs::read_to_string(launch.cluster.release(under_test.binary, &values)?.kubeconfig)?;
        let port = link.cluster_url.rsplit(':').next().unwrap_or_default();
        let kubeconfig = launch.cluster.folder().join(format!("through-{port}.kubeconfig"));
        fs::write(&kubeconfig, direct.replace(launch.cluster.url(), &link.cluster_url))?;

        let mut template = launch.command_with(&values)?;
        template
            .envs(PACE)
            .envs(under_test.environment.iter().copied())
            .envs(scenario.environment(&link.cloud_url)?)
            .env("KUBECONFIG", kubeconfig)
            .env("AWS_ENDPOINT_URL", &link.cloud_url);
        Ok(Self { running: None, link, flags: Vec::new(), template, earlier_logs: String::new() })
    }

    pub fn command(&self) -> Command {
        let variables = self.template.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut command = harness::sealed(self.template.get_program(), "/".as_ref());
        command.envs(variables).args(self.template.get_args());
        command
    }

    /// Returns once it has listed every kind.
    /// Does not wait until it is ready.
    pub fn spawn(&mut self) -> anyhow::Result<&mut Controller> {
        let started = Controller::start(self.command().args(&self.flags))?;
        Ok(self.running.insert(started))
    }

    pub fn start(&mut self) -> anyhow::Result<()> {
        let controller = self.spawn()?;
        harness::wait::until("the controller to be ready", || {
            controller.check_running()?;
            Ok((controller.probe("/readyz")? == 200).then_some(()))
        })
    }

    /// What it had sent but the link had not passed on is lost with it.
    pub fn kill(&mut self) {
        self.earlier_logs = self.log();
        self.running = None;
        self.link.set(|faults| faults.era += 1);
        self.link.heal();
    }

    pub fn process(&mut self) -> anyhow::Result<&mut Controller> {
        self.running.as_mut().context("the controller is not running")
    }

    /// An error if the process has exited.
    pub fn activity(&mut self) -> anyhow::Result<ActivityMetrics> {
        let process = self.process()?;
        process.activity().or_else(|error| process.check_running().and(Err(error)))
    }

    pub fn log(&self) -> String {
        self.earlier_logs.clone() + &self.running.as_ref().map(Controller::log).unwrap_or_default()
    }
}
