//! Packages a chart whose default image is the published one.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use harness::{output_of, paths};

use super::registry::Registry;
use crate::image::VERSION;

/// It names no digest, which would outlast a user's `image.tag`, and a `helm upgrade --reuse-values`.
pub fn package(controller: &str, registry: &Registry, work: &Path) -> anyhow::Result<PathBuf> {
    output_of(Command::new("cp").arg("-R").arg(paths::repository("deploy/charts").join(controller)).arg(work))?;
    let chart = work.join(controller);
    let values = fs::read_to_string(chart.join("values.yaml"))?;

    // As text, to keep the other comments. The one above this value is about building an image.
    let local = format!("  repository: localhost/{controller}");
    let (mut lines, published) = (Vec::new(), format!("  repository: {}", registry.image(controller)));
    for line in values.lines() {
        while line == local && lines.pop_if(|above: &mut &str| above.starts_with("  #")).is_some() {}
        lines.push(if line == local { published.as_str() } else { line });
    }
    ensure!(lines.contains(&published.as_str()), "the values of {controller} have no line `{}`", local.trim());
    fs::write(chart.join("values.yaml"), lines.join("\n") + "\n")?;

    output_of(registry.helm("package").arg(chart).arg("--destination").arg(work))?;
    let package = work.join(format!("{controller}-{VERSION}.tgz"));
    ensure!(package.exists(), "the chart of {controller} is not at version {VERSION}; run `cargo xtask gen-crds`");
    Ok(package)
}
