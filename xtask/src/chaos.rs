//! `chaos`: builds `tests/chaos`, and runs it with the tools that it needs.

use std::process::Command;

use anyhow::{Context, ensure};
use harness::paths;

use crate::tools;

/// What `test` runs of it.
pub const SAMPLE: [&str; 1] = ["--sample=48"];

pub fn run(arguments: &[String]) -> anyhow::Result<()> {
    let (assets, helm) = (tools::install()?, tools::single(&tools::HELM)?);
    crate::cargo::build()?;
    let mut chaos = Command::new(paths::binary("chaos")?);
    chaos.args(arguments).env(paths::ASSETS_VARIABLE, assets).env(paths::HELM_VARIABLE, helm);
    ensure!(chaos.status().context("cannot run chaos")?.success(), "chaos did not pass");
    Ok(())
}
