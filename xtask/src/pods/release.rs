//! The life of one Helm release.

use std::process::Command;

use anyhow::ensure;
use harness::{
    NAMESPACE,
    json::{at, items, text},
    wait,
};
use serde_json::Value;

use super::{
    TENANT,
    archive::Image,
    build::Build,
    charts::Chart,
    cluster::{Cluster, TIMEOUT},
    simulator::Simulator,
};
use crate::transcript::{say, show};

const EXAMPLE: &str = "example.yaml";

pub struct Release<'a> {
    cluster: &'a Cluster,
    simulator: &'a Simulator,
    pub chart: &'a Chart,
}

impl<'a> Release<'a> {
    pub fn install(
        cluster: &'a Cluster,
        simulator: &'a Simulator,
        chart: &'a Chart,
        build: &Build,
        arguments: &[&str],
    ) -> anyhow::Result<Self> {
        let release = Self { cluster, simulator, chart };
        let values = release.values_file();
        cluster.scratch.write(&values, chart.values.to_string())?;
        release.deploy("install", build, &[&["-f", &values], arguments].concat())?;
        Ok(release)
    }

    pub fn values_file(&self) -> String {
        format!("{}.json", self.chart.name)
    }

    /// To today's chart and image. Returns once the old pods have gone.
    pub fn upgrade(&self, arguments: &[&str]) -> anyhow::Result<()> {
        self.deploy("upgrade", &Build::current(), arguments)?;
        let stays = |pod: &Value| text(pod, "/metadata/deletionTimestamp").is_empty();
        wait::until("the old pods to go", || Ok(self.pods()?.iter().all(stays).then_some(())))
    }

    pub fn doctor(&self) -> anyhow::Result<()> {
        show(&mut self.exec(&["doctor"]), 0).map(drop)
    }

    pub fn apply_example(&self) -> anyhow::Result<()> {
        let Self { cluster, chart, .. } = self;
        say("Its example is planned in the pod, and applied.");
        for (input, code) in [&(chart.example.clone(), chart.plan_code)].into_iter().chain(&chart.planned_only) {
            show(self.exec(&["plan", "-f", "-"]).stdin(cluster.input(&in_tenant(input)?)?), *code)?;
        }
        cluster.scratch.write(EXAMPLE, &chart.example)?;
        show(&mut cluster.kubectl(&["apply", "-n", TENANT, "-f", EXAMPLE]), 0)?;
        show(cluster.kubectl(&["wait", "-n", TENANT, TIMEOUT]).args(chart.readiness), 0).map(drop)
    }

    /// Neither a deleted pod nor an upgrade may cost a cloud write.
    pub fn replace_leader(&self) -> anyhow::Result<()> {
        self.come_to_rest()?;
        let writes = self.simulator.writes()?.len();
        say("The leader's pod is deleted.");
        let first = self.leader("")?;
        show(&mut self.cluster.kubectl(&["delete", "-n", NAMESPACE, "pod", &first, TIMEOUT]), 0)?;
        let second = self.leader(&first)?;
        self.resync(&second)?;

        say(&format!("{second} has taken over. The release is upgraded."));
        self.upgrade(&["--reuse-values", "--set-string", "podAnnotations.upgraded=true"])?;
        self.resync(&self.leader(&second)?)?;
        show(&mut self.exec(&["plan"]), 0)?;
        ensure!(self.simulator.writes()?.len() == writes, "a new leader wrote to the cloud");
        Ok(())
    }

    /// Returns once nothing is left to do, and the leader has had the time to do something all the same.
    pub fn come_to_rest(&self) -> anyhow::Result<()> {
        wait::until("nothing to be left to do", || Ok(self.exec(&["plan"]).output()?.status.success().then_some(())))?;
        self.resync(&self.leader("")?)
    }

    pub fn uninstall(self) -> anyhow::Result<()> {
        say("The example is deleted, and the release is uninstalled.");
        show(&mut self.cluster.kubectl(&["delete", "-n", TENANT, "-f", EXAMPLE, TIMEOUT]), 0)?;
        self.simulator.check_empty()?;
        let services =
            self.cluster.quietly(&["get", "services", "-A", "-l", "hawser.dev/node-ports-for", "-o=name"])?;
        ensure!(services.is_empty(), "these were left behind: {services}");
        show(&mut self.cluster.helm(&["uninstall", "-n", NAMESPACE, self.chart.name, "--wait", TIMEOUT]), 0)?;
        self.cluster.quietly(&["wait", "-n", NAMESPACE, "pods", "--all", "--for=delete", TIMEOUT])?;
        self.cluster.quietly(&["delete", "-n", NAMESPACE, "leases", "--all"]).map(drop)
    }

    fn deploy(&self, verb: &str, build: &Build, arguments: &[&str]) -> anyhow::Result<()> {
        let name = self.chart.name;
        let image = format!("image.tag={}", self.cluster.load(&Image::new(name, build.binary(name)?))?);
        let mut helm = self.cluster.helm(&[verb, "-n", NAMESPACE, name, "--hide-notes", "--wait", TIMEOUT]);
        show(helm.arg(build.deployable("charts").join(name)).args(["--set", &image]).args(arguments), 0).map(drop)
    }

    fn exec(&self, arguments: &[&str]) -> Command {
        let name = self.chart.name;
        let mut command = self.cluster.kubectl(&["exec", "-i", "-n", NAMESPACE, &format!("deploy/{name}"), "--", name]);
        command.args(arguments);
        command
    }

    fn pods(&self) -> anyhow::Result<Vec<Value>> {
        let own = format!("-l=app.kubernetes.io/name={}", self.chart.name);
        Ok(items(&self.cluster.get(&["-n", NAMESPACE, "pods", &own])?, "/items").to_vec())
    }

    /// The pod that holds the Lease, once that is a live one other than `previous`.
    fn leader(&self, previous: &str) -> anyhow::Result<String> {
        wait::until("a leader", || {
            let (leases, pods) = (self.cluster.get(&["-n", NAMESPACE, "leases"])?, self.pods()?);
            let leads = |name: &str| {
                items(&leases, "/items").iter().any(|lease| text(lease, "/spec/holderIdentity").starts_with(name))
            };
            let mut names = pods.iter().map(|pod| text(pod, "/metadata/name"));
            Ok(names.find(|name| *name != previous && leads(name)).map(str::to_owned))
        })
    }

    /// Waits for three resyncs: one may have been under way, the next saw the present, and the last gave time to act.
    fn resync(&self, leader: &str) -> anyhow::Result<()> {
        let fewest = || {
            let url = format!("/api/v1/namespaces/{NAMESPACE}/pods/{leader}:8080/proxy/metrics");
            let metrics = self.cluster.quietly(&["get", "--raw", &url])?;
            let series =
                metrics.lines().filter(|line| line.starts_with("hawser_sweeps_total") && line.contains("success"));
            anyhow::Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).min())
        };
        let start = wait::until("the leader to read the cloud", fewest)?;
        wait::until("three resyncs", || Ok(fewest()?.filter(|count| *count >= start + 3)))?;
        let is_unbroken = |pod: &Value| at(pod, "/status/containerStatuses/0/restartCount") == 0;
        ensure!(self.pods()?.iter().all(is_unbroken), "a container was restarted");
        Ok(())
    }
}

/// In the pod, an object that names no namespace would be planned in the controller's.
fn in_tenant(manifests: &str) -> anyhow::Result<String> {
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(manifests)?;
    for metadata in objects.iter_mut().filter_map(|object| object.get_mut("metadata")?.as_object_mut()) {
        metadata.entry("namespace").or_insert(TENANT.into());
    }
    Ok(objects.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n---\n"))
}
