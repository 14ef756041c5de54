//! `audit`: the checks of what is not Rust source.

use std::process::Command;

use anyhow::ensure;
use harness::paths;

use crate::tools::{self, ACTIONLINT, CARGO_DENY};

pub fn run() -> anyhow::Result<()> {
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
