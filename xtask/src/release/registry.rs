//! Where images and charts go, and the tools that put them there. Both tools use the login of `docker login`.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use harness::output_of;

use crate::{image::VERSION, tools};

pub struct Registry {
    prefix: String,
    crane: PathBuf,
    helm: PathBuf,
}

impl Registry {
    pub fn new(prefix: &str) -> anyhow::Result<Self> {
        // The tools would read a name without a host as one on Docker Hub.
        let host = prefix.split('/').next().unwrap_or_default();
        ensure!(
            host.contains(['.', ':']) && !prefix.contains("://"),
            "--registry must begin with a host, as registry.example.com/owner does"
        );
        // An account's name may have capitals, and a repository's may not.
        let prefix = prefix.trim_end_matches('/').to_lowercase();
        Ok(Self { prefix, crane: tools::single(&tools::CRANE)?, helm: tools::single(&tools::HELM)? })
    }

    pub fn image(&self, controller: &str) -> String {
        format!("{}/{controller}", self.prefix)
    }

    pub fn chart(&self, controller: &str) -> String {
        format!("{}/charts/{controller}", self.prefix)
    }

    pub fn push_image(&self, controller: &str, layout: &Path) -> anyhow::Result<()> {
        output_of(self.crane("push").arg(layout).arg(format!("{}:{VERSION}", self.image(controller)))).map(drop)
    }

    /// Returns the chart's reference by digest.
    pub fn push_chart(&self, controller: &str, package: &Path) -> anyhow::Result<String> {
        output_of(self.helm("push").arg(package).arg(format!("oci://{}/charts", self.prefix)))?;
        let chart = self.chart(controller);
        Ok(format!("{chart}@{}", output_of(self.crane("digest").arg(format!("{chart}:{VERSION}")))?.trim()))
    }

    pub fn crane(&self, verb: &str) -> Command {
        let mut crane = Command::new(&self.crane);
        crane.arg(verb);
        crane
    }

    pub fn helm(&self, verb: &str) -> Command {
        let mut helm = Command::new(&self.helm);
        // Crane and cosign do this by themselves.
        let is_loopback = ["127.0.0.1:", "localhost:"].iter().any(|host| self.prefix.starts_with(host));
        helm.arg(verb).args(is_loopback.then_some("--plain-http"));
        helm
    }
}
