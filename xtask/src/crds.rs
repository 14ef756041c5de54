//! `gen-crds`: each binary prints its own.

use std::{fs, process::Command};

use anyhow::ensure;
use harness::{output_of, paths};

pub fn generate(check: bool) -> anyhow::Result<()> {
    crate::cargo::build()?;
    for controller in paths::CONTROLLERS {
        let (printed, path) =
            (output_of(Command::new(paths::binary(controller)?).env_clear().arg("crds"))?, paths::crds(controller));
        if fs::read_to_string(&path).unwrap_or_default() == printed {
            continue;
        }
        ensure!(!check, "{} is stale; run `cargo xtask gen-crds`", path.display());
        fs::write(&path, printed)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
