//! `release`: what a version tag publishes. Each platform builds its own binaries, and one machine publishes them all.

mod chart;
mod files;
mod publish;
mod registry;
mod rehearse;
mod signer;
mod statements;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use harness::{output_of, paths};

use crate::image::{ARCHITECTURE, VERSION};

const SYSTEMS: [&str; 2] = ["linux", "macos"];
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

#[derive(clap::Subcommand)]
pub enum Step {
    /// Build the controllers for this machine's platform
    Build {
        /// The Git tag, which must be "v" and the workspace's version
        #[arg(long)]
        tag: String,
        /// Where the binaries go
        #[arg(long, value_name = "FOLDER")]
        out: PathBuf,
    },
    /// Push and sign the images and charts, and write the files for the release's page
    Publish(publish::Options),
    /// Publish small files in place of binaries to a registry on loopback, and check what arrives
    Rehearse,
}

pub fn run(step: &Step) -> anyhow::Result<()> {
    match step {
        Step::Build { tag, out } => build(tag, out),
        Step::Publish(options) => publish::run(options),
        Step::Rehearse => rehearse::run(),
    }
}

fn build(tag: &str, out: &Path) -> anyhow::Result<()> {
    check_tag(tag)?;
    fs::create_dir_all(out)?;
    for controller in paths::CONTROLLERS {
        let built = crate::cargo::release(controller)?;
        // No test runs on most of these platforms, so this is the only sign that the binary starts.
        print!("{}", output_of(Command::new(&built).arg("--version"))?);
        fs::copy(built, binary(out, controller, env::consts::OS, ARCHITECTURE))?;
    }
    Ok(())
}

fn check_tag(tag: &str) -> anyhow::Result<()> {
    ensure!(
        tag.strip_prefix('v') == Some(VERSION),
        "the tag is {tag}, but the workspace's version asks for v{VERSION}"
    );
    Ok(())
}

fn binary(folder: &Path, controller: &str, system: &str, architecture: &str) -> PathBuf {
    folder.join(format!("{controller}-{system}-{architecture}"))
}

fn platforms() -> impl Iterator<Item = (&'static str, &'static str)> {
    SYSTEMS.into_iter().flat_map(|system| ARCHITECTURES.map(|architecture| (system, architecture)))
}
