//! `audit`: the checks of what is not Rust source.

use std::{fs, path::Path, process::Command};

use anyhow::ensure;
use harness::{
    json::{fields, items},
    paths,
};
use serde_json::Value;

use crate::tools::{self, ACTIONLINT, CARGO_DENY};

pub fn run() -> anyhow::Result<()> {
    for workflow in fs::read_dir(paths::repository(".github/workflows"))? {
        check_pins(&workflow?.path())?;
    }
    check_pins(&paths::repository("deploy/ci/plan.yaml"))?;
    let workflows = [".github/workflows/ci.yaml", ".github/workflows/release.yaml"];
    // Not the advisories: they change without a commit, and need the network.
    for (tool, arguments) in
        [(ACTIONLINT, workflows.as_slice()), (CARGO_DENY, &["--locked", "check", "bans", "licenses", "sources"])]
    {
        let status = Command::new(tools::single(&tool)?).current_dir(paths::repository("")).args(arguments).status()?;
        ensure!(status.success(), "{} found faults", tool.program);
    }
    Ok(())
}

/// An action's tag can be moved to other code, which would then run with the job's rights.
fn check_pins(workflow: &Path) -> anyhow::Result<()> {
    let parsed: Value = serde_saphyr::from_str(&fs::read_to_string(workflow)?)?;
    let users = fields(&parsed, "/jobs").flat_map(|(_, job)| items(job, "/steps").iter().chain([job]));
    for action in users.filter_map(|user| user.get("uses")?.as_str()) {
        let commit = action.rsplit_once('@').and_then(|(_, commit)| hex::decode(commit).ok());
        ensure!(commit.is_some_and(|commit| commit.len() == 20), "{}: pin {action} by commit", workflow.display());
    }
    Ok(())
}
