//! The cluster that was given, through kubectl and Helm. Neither sees any other kubeconfig.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use harness::{NAMESPACE, Process, Scratch, json::items, output_of, sealed, wait};
use serde_json::Value;

use super::{TENANT, archive::Image, simulator};
use crate::{tools, transcript::show};

pub const TIMEOUT: &str = "--timeout=180s";
const NAMESPACES: [&str; 3] = [NAMESPACE, TENANT, simulator::NAMESPACE];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The cluster. It gets CRDs, a Node and a pod on the host's network, so it must be disposable
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// A command that loads an image archive onto the nodes, such as "kind load image-archive"
    #[arg(long, value_name = "COMMAND")]
    load: String,
}

pub struct Cluster {
    kubeconfig: PathBuf,
    kubectl: PathBuf,
    helm: PathBuf,
    load: String,
    /// Where the commands run.
    pub scratch: Scratch,
}

impl Cluster {
    pub fn new(Options { kubeconfig, load }: &Options) -> anyhow::Result<Self> {
        Ok(Self {
            kubeconfig: fs::canonicalize(kubeconfig)
                .with_context(|| format!("--kubeconfig {}", kubeconfig.display()))?,
            kubectl: tools::install()?.join("kubectl"),
            helm: tools::single(&tools::HELM)?,
            load: load.clone(),
            scratch: Scratch::new()?,
        })
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        self.command(&self.kubectl, arguments)
    }

    pub fn helm(&self, arguments: &[&str]) -> Command {
        self.command(&self.helm, arguments)
    }

    /// Any program, with this cluster as its only one.
    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = sealed(program, self.scratch.path());
        command.current_dir(self.scratch.path()).env("KUBECONFIG", &self.kubeconfig).args(arguments);
        command
    }

    pub fn quietly(&self, arguments: &[&str]) -> anyhow::Result<String> {
        output_of(&mut self.kubectl(arguments))
    }

    pub fn get(&self, arguments: &[&str]) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(&output_of(self.kubectl(&["get", "-o=json"]).args(arguments))?)?)
    }

    pub fn apply(&self, manifest: &Value) -> anyhow::Result<()> {
        output_of(self.kubectl(&["apply", "-f", "-"]).stdin(self.input(&manifest.to_string())?)).map(drop)
    }

    /// For a command's standard input.
    pub fn input(&self, text: &str) -> anyhow::Result<File> {
        Ok(File::open(self.scratch.write("input", text)?)?)
    }

    /// Returns the image's tag.
    pub fn load(&self, image: &Image<'_>) -> anyhow::Result<String> {
        let archive = self.scratch.path().join("image.tar");
        let tag = image.write(&archive)?;
        let (nodes, reference) = (self.get(&["nodes"])?, Value::from(format!("{}:{tag}", image.repository)));
        let mut images = items(&nodes, "/items").iter().flat_map(|node| items(node, "/status/images"));
        if images.any(|image| items(image, "/names").contains(&reference)) {
            return Ok(tag);
        }
        let mut words = self.load.split_whitespace();
        let mut load = Command::new(words.next().context("--load is empty")?);
        output_of(load.args(words).arg(archive).env("KUBECONFIG", &self.kubeconfig)).map(|_| tag)
    }

    /// A URL on loopback that leads to a port of the simulator's pod, for as long as the process is kept.
    pub fn forward(&self, port: u16) -> anyhow::Result<(String, Process)> {
        let mut command = self.kubectl(&["port-forward", "-n", simulator::NAMESPACE, "--address=127.0.0.1"]);
        let mut process = Process::spawn(
            command.args(["pod/cloudsim", &format!(":{port}")]),
            &self.scratch,
            &format!("forward-{port}"),
        )?;
        let url = wait::until("a forwarded port", || {
            process.check_running()?;
            Ok(process.log().split(' ').find(|word| word.starts_with("127.0.0.1:")).map(|at| format!("http://{at}")))
        })?;
        Ok((url, process))
    }

    pub fn prepare(&self) -> anyhow::Result<()> {
        let existing =
            output_of(self.kubectl(&["get", "namespaces", "--ignore-not-found", "-o=name"]).args(NAMESPACES))?;
        ensure!(existing.is_empty(), "the cluster has {} already; give a new one", existing.trim().replace('\n', ", "));
        NAMESPACES.iter().try_for_each(|namespace| self.create_namespace(namespace))?;
        self.quietly(&["label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"])?;
        // The zonal shift controller's replicas spread over zones.
        for node in items(&self.get(&["nodes", "-l", "!topology.kubernetes.io/zone"])?, "/items") {
            let name = harness::json::text(node, "/metadata/name");
            self.quietly(&["label", "node", name, "topology.kubernetes.io/zone=us-east-1a"])?;
        }
        Ok(())
    }

    /// Returns once it admits pods.
    pub fn create_namespace(&self, name: &str) -> anyhow::Result<()> {
        self.quietly(&["create", "namespace", name])?;
        let account = || self.quietly(&["get", "-n", name, "serviceaccount/default"]).ok();
        wait::until("the default service account", || Ok(account())).map(drop)
    }

    pub fn clear(&self) -> anyhow::Result<()> {
        output_of(self.kubectl(&["delete", "namespaces", TIMEOUT]).args(NAMESPACES)).map(drop)
    }

    pub fn describe_failure(&self) {
        for arguments in [
            &["get", "pods", "--all-namespaces"][..],
            &["events", "--all-namespaces", "--types=Warning"],
            &["logs", "-n", NAMESPACE, "-l", "app.kubernetes.io/name", "--tail=50"],
        ] {
            drop(show(&mut self.kubectl(arguments), 0));
        }
    }
}
