//! Where the repository, the built binaries and the Kubernetes tools are.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Context;

/// The controllers that exist, by the name of their binary.
pub const CONTROLLERS: &[&str] =
    &["ram-controller", "aga-controller", "zonalshift-controller", "alb-ingress-controller"];

/// A folder with `etcd`, `kube-apiserver` and `kubectl`, as `setup-envtest` makes one.
pub const ASSETS_VARIABLE: &str = "KUBEBUILDER_ASSETS";
/// The path of Helm 4.
pub const HELM_VARIABLE: &str = "HAWSER_HELM";
pub const SCHEDULER_VARIABLE: &str = "HAWSER_KUBE_SCHEDULER";
/// A temporary folder.
pub const USAGE_VARIABLE: &str = "HAWSER_USAGE";

/// A path within the repository. Cargo says at run time where that is, so a build that is reused
/// for another checkout finds the right one.
pub fn repository(path: &str) -> PathBuf {
    let package = env::var_os("CARGO_MANIFEST_DIR").map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    let root = package.ancestors().find(|folder| folder.join("Cargo.lock").exists());
    root.unwrap_or(Path::new(".")).join(path)
}

pub fn crds(controller: &str) -> PathBuf {
    repository(&format!("deploy/crds/{controller}.yaml"))
}

/// One of the workspace's binaries, which cargo puts beside or just above the running one.
pub fn binary(name: &str) -> anyhow::Result<PathBuf> {
    let running = env::current_exe()?;
    let mut candidates = running.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    candidates.find(|path| path.is_file()).with_context(|| format!("{name} is not built; run `cargo xtask test`"))
}

/// A new file in which to note which permissions were used, if anybody wants to know.
pub(crate) fn usage_file() -> Option<PathBuf> {
    Some(Path::new(&env::var_os(USAGE_VARIABLE)?).join(uuid::Uuid::new_v4().to_string()))
}

pub fn tool(name: &str) -> anyhow::Result<PathBuf> {
    if name == "helm" {
        return env::var_os(HELM_VARIABLE).map(PathBuf::from).context("Helm is missing; run `cargo xtask test`");
    }
    let folder = env::var_os(ASSETS_VARIABLE).filter(|folder| !folder.is_empty());
    let path = Path::new(&folder.context("the Kubernetes tools are missing; run `cargo xtask test`")?).join(name);
    anyhow::ensure!(path.is_file(), "{ASSETS_VARIABLE} has no {name}; point it at setup-envtest's folder, or unset it");
    Ok(path)
}
