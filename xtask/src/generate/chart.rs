//! Puts a chart together from its parts. Links or a library chart would need a step before `helm install`.

use std::path::Path;

use anyhow::Context;
use harness::paths;
use serde_json::{Value, json};

use super::{Files, read};

/// In a controller's folder, it names the shared parts that its chart begins with.
const PARTS: &str = "parts.txt";

pub fn assemble(controller: &str, crds: &str) -> anyhow::Result<Files> {
    let parts = paths::repository(&format!("deploy/chart-parts/{controller}/{PARTS}"));
    let parts = std::fs::read_to_string(&parts).with_context(|| format!("cannot read {}", parts.display()))?;
    let (mut files, mut values, mut schema) = (Files::new(), Vec::new(), json!({}));
    for part in parts.split_whitespace().chain([controller]) {
        let mut part = read(&paths::repository(&format!("deploy/chart-parts/{part}")))?;
        if let Some(more) = part.remove(Path::new("schema.yaml")) {
            json_patch::merge(&mut schema, &serde_saphyr::from_str(&more)?);
        }
        values = overlay(values, &part.remove(Path::new("values.yaml")).unwrap_or_default());
        part.remove(Path::new(PARTS));
        files.extend(part);
    }

    let notice = "# Generated from deploy/chart-parts by `cargo xtask gen-crds`, like the rest of this chart.";
    files.insert("values.yaml".into(), values.join("\n\n") + "\n");
    files.insert("values.schema.json".into(), serde_json::to_string_pretty(&schema)? + "\n");
    files.insert("Chart.yaml".into(), format!("{notice}\n{}", serde_saphyr::to_string(&metadata(controller)?)?));
    files.insert(".helmignore".into(), "ci/\n".to_owned());
    for content in files.values_mut() {
        *content = content.replace("<controller>", controller);
        for call in ["define", "include"] {
            *content = content.replace(&format!("{call} \"hawser."), &format!("{call} \"{controller}."));
        }
    }
    files.extend((!crds.is_empty()).then(|| ("files/crds.yaml".into(), crds.to_owned())));
    Ok(files)
}

pub fn description(controller: &str) -> anyhow::Result<String> {
    let help = harness::output_of(std::process::Command::new(paths::binary(controller)?).env_clear().arg("-h"))?;
    Ok(help.lines().next().unwrap_or_default().to_owned())
}

fn metadata(controller: &str) -> anyhow::Result<Value> {
    let version = env!("CARGO_PKG_VERSION");
    Ok(json!({
        "apiVersion": "v2",
        "name": controller,
        "description": description(controller)?,
        "version": version,
        "appVersion": version,
        "kubeVersion": ">=1.29.0-0",
        "annotations": { "artifacthub.io/license": "Apache-2.0" },
    }))
}

/// As text, to keep the comments. The more particular blocks come first, since those are what people set.
fn overlay(general: Vec<String>, particular: &str) -> Vec<String> {
    let key = |block: &str| block.lines().find(|line| !line.starts_with('#'))?.split(':').next().map(str::to_owned);
    let mut blocks: Vec<String> = particular.trim().split_terminator("\n\n").map(str::to_owned).collect();
    let replaced: Vec<_> = blocks.iter().map(|block| key(block)).collect();
    blocks.extend(general.into_iter().filter(|block| !replaced.contains(&key(block))));
    blocks
}
