//! What is attested: the SBOM of an image or a chart, and its SLSA provenance.

use std::{collections::BTreeSet, env, process::Command};

use anyhow::Context;
use harness::{output_of, paths};
use serde_json::{Value, json};

use super::publish::Options;
use crate::image::VERSION;

/// The crates that are linked in. The lock file would also list those of the tests and of the other controllers.
pub fn image_sbom(controller: &str) -> anyhow::Result<Value> {
    let mut tree = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    tree.current_dir(paths::repository("")).args(["tree", "--locked", "--package", controller]);
    tree.args(["--target=x86_64-unknown-linux-gnu", "--target=aarch64-unknown-linux-gnu"]);
    let tree = output_of(tree.args(["--edges=normal,no-proc-macro", "--prefix=none", "--format={l}|{p}"]))?;
    let crates = tree.lines().filter(|line| !line.is_empty()).map(|line| {
        let fields = line.split_once('|').and_then(|(licence, package)| {
            let (name, rest) = package.split_once(" v")?;
            Some((name, rest.split(' ').next()?, licence))
        });
        fields.with_context(|| format!("cannot read this line of `cargo tree`: {line}"))
    });
    let crates = crates.collect::<anyhow::Result<BTreeSet<_>>>()?;
    let components = crates.into_iter().filter(|(name, ..)| *name != controller).map(|(name, version, licence)| {
        json!({
            "type": "library",
            "name": name,
            "version": version,
            "purl": format!("pkg:cargo/{name}@{}", version.replace('+', "%2B")),
            // Older crates write a choice with a slash, which SPDX does not allow.
            "licenses": [{ "expression": licence.split('/').map(str::trim).collect::<Vec<_>>().join(" OR ") }],
        })
    });
    Ok(sbom("container", controller, &components.collect()))
}

/// A chart has no code but the image that it runs.
pub fn chart_sbom(controller: &str, repository: &str, digest: &str) -> Value {
    let purl = format!("pkg:oci/{controller}@{}?repository_url={repository}", digest.replace(':', "%3A"));
    let image = json!({ "type": "container", "name": repository, "version": VERSION, "purl": purl });
    sbom("application", controller, &json!([image]))
}

fn sbom(kind: &str, name: &str, components: &Value) -> Value {
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "component": { "type": kind, "name": name, "version": VERSION } },
        "components": components,
    })
}

pub fn provenance(options: &Options, revision: &str) -> Value {
    let Options { tag, source, builder, run, .. } = options;
    let commit = json!({ "uri": format!("git+{source}@refs/tags/{tag}"), "digest": { "gitCommit": revision } });
    json!({
        "buildDefinition": {
            "buildType": format!("{source}/blob/{revision}/CONTRIBUTING.md#releasing"),
            "externalParameters": { "source": source, "tag": tag },
            "resolvedDependencies": [commit],
        },
        "runDetails": { "builder": { "id": builder }, "metadata": { "invocationId": run } },
    })
}
