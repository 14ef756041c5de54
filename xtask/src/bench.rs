//! `bench`: builds what is measured and what measures it, all in release, and runs `tests/bench`.

use std::{collections::BTreeSet, env, process::Command};

use anyhow::{Context, ensure};
use bench::{Controller, Options};
use harness::paths;

use crate::{cargo, tools};

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(env::consts::OS == "linux", "the benchmark reads /proc, so it needs Linux");
    let controllers = options.agenda()?.into_iter().flat_map(|(_, controllers)| controllers);
    let ours: BTreeSet<_> =
        controllers.filter(|_| options.controller_command.is_none()).map(Controller::binary).collect();
    if let Some(path) = &options.json {
        let opened = std::fs::File::options().create(true).append(true).open(path);
        opened.with_context(|| format!("--json: cannot write {}", path.display()))?;
    }
    let places = [(paths::ASSETS_VARIABLE, tools::install()?), (paths::HELM_VARIABLE, tools::single(&tools::HELM)?)];

    eprintln!("Building in release. The first time, that takes some minutes for each controller");
    ours.into_iter().try_for_each(|controller| cargo::release(controller).map(drop))?;
    let status = Command::new(cargo::release_bench()?).args(env::args_os().skip(2)).envs(places).status();
    ensure!(status.context("cannot run the benchmark")?.success(), "the benchmark did not finish");
    Ok(())
}
