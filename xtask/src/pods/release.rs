//! The life of one Helm release.

use std::process::Command;

use anyhow::ensure;
use harness::{
    NAMESPACE,
    json::{fields, items, text},
    paths, wait,
};

use super::{
    TENANT,
    archive::Image,
    charts::Chart,
    cluster::{Cluster, TIMEOUT},
    simulator::Simulator,
};
use crate::transcript::{say, show};

const EXAMPLE: &str = "example.yaml";

pub struct Release<'a> {
    cluster: &'a Cluster,
    simulator: &'a Simulator,
    chart: &'a Chart,
}

impl<'a> Release<'a> {
    pub fn install(
        cluster: &'a Cluster,
        simulator: &'a Simulator,
        chart: &'a Chart,
        arguments: &[&str],
    ) -> anyhow::Result<Self> {
        let release = Self { cluster, simulator, chart };
        let image = format!("image.tag={}", cluster.load(&Image::of(chart.name)?)?);
        cluster.scratch.write("values.json", chart.values.to_string())?;
        release.deploy("install", &[&["-f", "values.json", "--set", &image], arguments].concat())?;
        Ok(release)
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
        wait::until("nothing to be left to do", || Ok(self.exec(&["plan"]).output()?.status.success().then_some(())))?;
        let (_, writes) = self.simulator.calls()?;
        say("The leader's pod is deleted.");
        let first = self.next_leader("")?;
        show(&mut self.cluster.kubectl(&["delete", "-n", NAMESPACE, "pod", &first, TIMEOUT]), 0)?;
        let second = self.next_leader(&first)?;

        say(&format!("{second} has taken over. The release is upgraded."));
        self.deploy("upgrade", &["--reuse-values", "--set-string", "podAnnotations.upgraded=true"])?;
        let own = format!("-l=app.kubernetes.io/name={}", self.chart.name);
        let pods = || self.cluster.get(&["-n", NAMESPACE, "pods", &own]);
        let is_upgraded = |pod: &serde_json::Value| text(pod, "/metadata/annotations/upgraded") == "true";
        let pods = wait::until("the old pods to go", || {
            Ok(Some(pods()?).filter(|pods| items(pods, "/items").iter().all(is_upgraded)))
        })?;
        self.next_leader(&second)?;
        show(&mut self.exec(&["plan"]), 0)?;
        let restarts = items(&pods, "/items")
            .iter()
            .filter_map(|pod| pod.pointer("/status/containerStatuses/0/restartCount")?.as_u64());
        ensure!(restarts.sum::<u64>() == 0, "a container was restarted");
        ensure!(self.simulator.calls()?.1 == writes, "a new leader wrote to the cloud");
        Ok(())
    }

    pub fn uninstall(self) -> anyhow::Result<()> {
        say("The example is deleted, and the release is uninstalled.");
        show(&mut self.cluster.kubectl(&["delete", "-n", TENANT, "-f", EXAMPLE, TIMEOUT]), 0)?;
        let truth = self.simulator.cloud.inspect("truth")?;
        let mut made = fields(&truth, "").filter(|(kind, _)| *kind != "managedResources");
        ensure!(made.all(|(_, all)| items(all, "").is_empty()), "something was left in the cloud: {truth}");
        let services =
            self.cluster.quietly(&["get", "services", "-A", "-l", "hawser.dev/node-ports-for", "-o=name"])?;
        ensure!(services.is_empty(), "these were left behind: {services}");
        show(&mut self.cluster.helm(&["uninstall", "-n", NAMESPACE, self.chart.name, "--wait", TIMEOUT]), 0)?;
        self.cluster.quietly(&["wait", "-n", NAMESPACE, "pods", "--all", "--for=delete", TIMEOUT])?;
        self.cluster.quietly(&["delete", "-n", NAMESPACE, "leases", "--all"]).map(drop)
    }

    fn deploy(&self, verb: &str, arguments: &[&str]) -> anyhow::Result<()> {
        let mut helm = self.cluster.helm(&[verb, "-n", NAMESPACE, self.chart.name, "--hide-notes", "--wait", TIMEOUT]);
        show(helm.arg(paths::repository("deploy/charts").join(self.chart.name)).args(arguments), 0).map(drop)
    }

    fn exec(&self, arguments: &[&str]) -> Command {
        let name = self.chart.name;
        let mut command = self.cluster.kubectl(&["exec", "-i", "-n", NAMESPACE, &format!("deploy/{name}"), "--", name]);
        command.args(arguments);
        command
    }

    /// The pod that holds the Lease, once that is a live one other than `previous` and has gone to the cloud.
    fn next_leader(&self, previous: &str) -> anyhow::Result<String> {
        let leader = wait::until("a leader", || {
            let (leases, pods) =
                (self.cluster.get(&["-n", NAMESPACE, "leases"])?, self.cluster.get(&["-n", NAMESPACE, "pods"])?);
            let holder = text(&leases, "/items/0/spec/holderIdentity");
            let mut names = items(&pods, "/items").iter().map(|pod| text(pod, "/metadata/name"));
            Ok(names.find(|name| *name != previous && holder.starts_with(name)).map(str::to_owned))
        })?;
        let (calls, _) = self.simulator.calls()?;
        wait::until("the leader to read the cloud", || Ok((self.simulator.calls()?.0 > calls).then_some(())))?;
        Ok(leader)
    }
}

/// In the pod, an object that names no namespace would be planned in the controller's.
fn in_tenant(manifests: &str) -> anyhow::Result<String> {
    let mut objects: Vec<serde_json::Value> = serde_saphyr::from_multiple(manifests)?;
    for metadata in objects.iter_mut().filter_map(|object| object.get_mut("metadata")?.as_object_mut()) {
        metadata.entry("namespace").or_insert(TENANT.into());
    }
    Ok(objects.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n---\n"))
}
