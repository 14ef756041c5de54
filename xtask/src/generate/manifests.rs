//! A chart with its least values, for people without Helm. The tests take their roles and settings from it too.

use std::path::Path;

use harness::{NAMESPACE, output_of, paths, sealed};

use super::{Files, NOTICE};

pub fn render(helm: &Path, controller: &str) -> anyhow::Result<String> {
    let (chart, home) = (paths::repository(&format!("deploy/charts/{controller}")), tempfile::tempdir()?);
    let mut command = sealed(helm, home.path());
    command.args(["template", controller, "--namespace", NAMESPACE, "--values"]);
    let rendered = output_of(command.arg(chart.join("ci/minimal-values.yaml")).arg(chart))?;
    let is_helms = |line: &str| line.starts_with("# Source: ") || line.ends_with("/managed-by: Helm");
    Ok(rendered.lines().filter(|line| !line.is_empty() && !is_helms(line)).flat_map(|line| [line, "\n"]).collect())
}

pub fn with_kustomization(rendered: &str) -> Files {
    let (crds, others): (Vec<&str>, Vec<&str>) = rendered
        .trim_start_matches("---\n")
        .trim_end()
        .split("\n---\n")
        .partition(|document| document.contains("\nkind: CustomResourceDefinition\n"));
    // Apart, so that the controller can be deleted without them.
    let parts = [("crds.yaml", crds), ("controller.yaml", others)].into_iter().filter(|(_, part)| !part.is_empty());
    let names: Vec<&str> = parts.clone().map(|(name, _)| name).collect();
    let kustomization =
        format!("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [{}]", names.join(", "));
    let files = parts.map(|(name, part)| (name, part.join("\n---\n"))).chain([("kustomization.yaml", kustomization)]);
    files.map(|(name, content)| (name.into(), format!("# {NOTICE}\n{content}\n"))).collect()
}
