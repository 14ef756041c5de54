//! Builds and tests. Every command selects the same packages, so that they share one build.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use harness::paths;

/// xtask is left out because its dependencies would change the features of everyone else's.
const PACKAGES: [&str; 3] = ["--workspace", "--exclude", "xtask"];

/// End-to-end tests spend their time waiting, so more of them run at once than there are cores.
const TEST_THREADS: &str = "6";

pub fn build() -> anyhow::Result<()> {
    // There are no cargo examples. Asking for them turns on the dev-dependencies' features, as `test`
    // does, so the AWS SDK is not compiled twice.
    run(cargo("build").args(["--bins", "--examples"]))
}

/// Builds the four controllers of another copy of the workspace.
pub fn build_controllers(workspace: &Path, target: &Path) -> anyhow::Result<()> {
    let mut build = cargo("build");
    build.current_dir(workspace).args(["--locked", "--examples", "--target-dir"]).arg(target);
    run(build.args(paths::CONTROLLERS.iter().flat_map(|name| ["--bin", name])))
}

pub fn test(places: &[(&str, &Path)], arguments: &[String]) -> anyhow::Result<()> {
    build()?;
    let mut test = cargo("test");
    test.args(["--no-fail-fast", "--"]).args(arguments).envs(places.iter().copied());
    run(test.env("RUST_TEST_THREADS", env::var_os("RUST_TEST_THREADS").unwrap_or(TEST_THREADS.into())))
}

/// Builds one controller alone, so that it gets no feature that only another needs. Returns its static binary.
pub fn release(controller: &str) -> anyhow::Result<PathBuf> {
    let selection = ["rustc", "--locked", "--release", "--package", controller, "--bin", controller];
    run(bare_cargo().args(selection).args(["--", "-C", "target-feature=+crt-static"]))?;
    released(controller)
}

/// Builds the benchmark and the simulator, which would otherwise be what is measured. Returns the benchmark.
pub fn release_bench() -> anyhow::Result<PathBuf> {
    run(bare_cargo().args(["build", "--locked", "--release", "--package", "bench", "--package", "cloudsim"]))?;
    released("bench")
}

fn released(binary: &str) -> anyhow::Result<PathBuf> {
    let profiles = env::current_exe()?.ancestors().nth(2).map(Path::to_owned);
    Ok(profiles.context("xtask is not in a target folder")?.join("release").join(binary))
}

fn cargo(subcommand: &str) -> Command {
    let mut command = bare_cargo();
    command.arg(subcommand).args(PACKAGES);
    command
}

fn bare_cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(paths::repository(""));
    // `cargo run` set these for xtask. Build scripts that watch them would run again and again.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let status = command.status().context("cannot run cargo")?;
    ensure!(status.success(), "cargo {} failed", command.get_args().next().unwrap_or_default().display());
    Ok(())
}
