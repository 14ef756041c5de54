//! Fetches and builds the suite with Go, in a module under the tool cache.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use harness::{
    json::{items, text},
    output_of,
};
use serde_json::Value;

use crate::pods::build::cache;

const API_MODULE: &str = "sigs.k8s.io/gateway-api";
const SUITE_MODULE: &str = "sigs.k8s.io/gateway-api/conformance";
const ENTRY_POINT: &str = include_str!("suite_test.go");

pub struct Suite {
    folder: PathBuf,
}

impl Suite {
    pub fn build(version: &str) -> anyhow::Result<Self> {
        let suite = Self { folder: cache(&format!("gateway-api-{version}"))? };
        // Written last, so a build that was cut short is made again.
        let built_from = suite.folder.join("built-from");
        if fs::read_to_string(&built_from).ok().as_deref() != Some(ENTRY_POINT) {
            eprintln!("Building Gateway API's conformance suite in {}", suite.folder.display());
            suite.compile(version).context("cannot build the suite, which needs Go 1.26")?;
            fs::write(built_from, ENTRY_POINT)?;
        }
        Ok(suite)
    }

    fn compile(&self, version: &str) -> anyhow::Result<()> {
        fs::create_dir_all(self.crds())?;
        let module =
            format!("module suite\n\ngo 1.26.0\n\nrequire {API_MODULE} {version}\nrequire {SUITE_MODULE} {version}\n");
        fs::write(self.folder.join("go.mod"), module)?;
        fs::write(self.folder.join("suite_test.go"), ENTRY_POINT)?;
        self.go(&["test", "-mod=mod", "-c", "-ldflags=-s", "-o=suite", "."])?;
        self.go(&["build", "-mod=mod", "-ldflags=-s", "-o=echo-basic", &format!("{SUITE_MODULE}/echo-basic")])?;

        // Copied, so that later runs need neither Go nor its cache.
        let source =
            |module| self.go(&["list", "-mod=mod", "-m", "-f={{.Dir}}", module]).map(|at| PathBuf::from(at.trim()));
        let copy = |from: &Path, to: PathBuf| fs::write(to, fs::read(from)?);
        copy(&source(SUITE_MODULE)?.join("base/manifests.yaml"), self.folder.join("base.yaml"))?;
        for entry in fs::read_dir(source(API_MODULE)?.join("config/crd/standard"))? {
            let entry = entry?;
            copy(&entry.path(), self.crds().join(entry.file_name()))?;
        }
        Ok(())
    }

    fn go(&self, arguments: &[&str]) -> anyhow::Result<String> {
        output_of(Command::new("go").current_dir(&self.folder).env("GOWORK", "off").args(arguments))
    }

    pub fn binary(&self) -> PathBuf {
        self.folder.join("suite")
    }

    pub fn echo_server(&self) -> PathBuf {
        self.folder.join("echo-basic")
    }

    /// The folder with the standard channel.
    pub fn crds(&self) -> PathBuf {
        self.folder.join("crds")
    }

    /// Those that the base manifests name.
    pub fn images(&self) -> anyhow::Result<BTreeSet<String>> {
        let objects: Vec<Value> = serde_saphyr::from_multiple(&fs::read_to_string(self.folder.join("base.yaml"))?)?;
        let containers = objects.iter().flat_map(|object| items(object, "/spec/template/spec/containers"));
        Ok(containers.map(|container| text(container, "/image").to_owned()).collect())
    }

    pub fn check_names(&self, tests: &[String]) -> anyhow::Result<()> {
        let known = output_of(Command::new(self.binary()).arg("--names"))?;
        for test in tests {
            ensure!(
                known.lines().any(|name| name == test),
                "the suite has no test {test}; `{} --names` lists them",
                self.binary().display()
            );
        }
        Ok(())
    }
}
