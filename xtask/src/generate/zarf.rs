//! A Zarf package around a chart, for clusters without a way out.

use std::{collections::BTreeSet, fs};

use harness::{NAMESPACE, paths};
use serde_json::{Value, json};

use super::{Files, NOTICE, chart};

pub fn package(controller: &str, rendered: &str) -> anyhow::Result<Files> {
    let objects = serde_saphyr::from_multiple::<Value>(rendered)?;
    let containers = objects.iter().filter_map(|object| object.pointer("/spec/template/spec/containers")?.as_array());
    let images: BTreeSet<&str> =
        containers.flatten().filter_map(|container| container.get("image")?.as_str()).collect();

    // What the chart cannot install without is asked for when the package is deployed.
    let least = fs::read_to_string(paths::repository(&format!("deploy/charts/{controller}/ci/minimal-values.yaml")))?;
    let required = leaves(&serde_saphyr::from_str(&least)?);
    let name = |path: &str| path.replace('.', "_").to_uppercase();
    let description = |path: &str| format!("The chart's value {path}");
    let prompts =
        required.iter().map(|path| json!({ "name": name(path), "description": description(path), "prompt": true }));
    let values =
        required.iter().map(|path| json!({ "name": name(path), "description": description(path), "path": path }));

    let version = env!("CARGO_PKG_VERSION");
    let chart = json!({
        "name": controller,
        "namespace": NAMESPACE,
        "version": version,
        "localPath": format!("../../charts/{controller}"),
        "variables": values.collect::<Value>(),
    });
    let package = json!({
        "kind": "ZarfPackageConfig",
        "metadata": { "name": controller, "description": chart::description(controller)?, "version": version },
        "variables": prompts.collect::<Value>(),
        "components": [{ "name": controller, "required": true, "charts": [chart], "images": images }],
    });
    Ok([("zarf.yaml".into(), format!("# {NOTICE}\n{}", serde_saphyr::to_string(&package)?))].into())
}

fn leaves(values: &Value) -> Vec<String> {
    let paths = values.as_object().into_iter().flatten().flat_map(|(key, value)| match value {
        Value::Object(_) => leaves(value).into_iter().map(|below| format!("{key}.{below}")).collect(),
        _ => vec![key.clone()],
    });
    paths.collect()
}
