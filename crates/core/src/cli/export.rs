//! `export`: manifests that adopt and retain what exists in the cloud. It writes nothing there, or in the cluster.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, ensure};
use futures::future::join_all;
use itertools::Itertools;
use kube::api::ApiResource;
use serde::Serialize;
use serde_json::{Value, json};

use super::{files, print};
use crate::{
    blanks::without_blanks,
    digest::digest,
    export::{Draft, ExportRequest, Exportable},
    kube::Key,
    parse::parse_name,
    resource::controls::{DELETION_POLICY, IGNORE_DRIFT},
    runtime::App,
    text,
};

const STACK_TAG: &str = "aws:cloudformation:stack-name";
/// With its suffix, a name can still be a label's value.
const MAX_STEM: usize = 54;

#[derive(Debug, clap::Args)]
pub(super) struct ExportArgs {
    /// Only resources with this name, in which * stands for any text; repeat it for more
    #[arg(long = "name", value_name = "PATTERN")]
    names: Vec<String>,
    /// Only resources with this tag; repeat it to require more
    #[arg(long = "tag", value_name = "KEY[=VALUE]")]
    with_tags: Vec<String>,
    /// The namespace of the objects
    #[arg(short, long, value_name = "NAME", value_parser = parse_name)]
    namespace: Option<String>,
    /// Write one file for each object into this folder [default: standard output]
    #[arg(short, long, value_name = "DIR", value_parser = parse_folder)]
    output: Option<PathBuf>,
}

fn parse_folder(value: &str) -> Result<PathBuf, String> {
    if ["yaml", "json"].contains(&value.to_lowercase().as_str()) {
        return Err(format!("-o names a folder here, and the output is always YAML; leave it out, or write ./{value}"));
    }
    Ok(value.into())
}

pub(super) async fn export(app: &App, args: ExportArgs) -> anyhow::Result<ExitCode> {
    // A kind that could not be listed may hold an owner. One that is not installed cannot.
    let loads = join_all(app.sources.iter().map(|source| source.load())).await;
    app.sources.iter().zip(loads).filter(|(source, _)| !source.is_missing()).try_for_each(|(_, loaded)| loaded)?;

    let trimmed = |part: &str| text::trim(part).to_owned();
    let tag = |tag: &String| {
        tag.split_once('=').map_or((trimmed(tag), None), |(key, value)| (trimmed(key), Some(trimmed(value))))
    };
    let request = ExportRequest {
        names: args.names.iter().map(|name| trimmed(name)).collect(),
        tags: args.with_tags.iter().map(tag).collect(),
        namespace: args.namespace,
        default_namespace: app.default_namespace().to_owned(),
    };
    let (mut files, mut skipped, mut code) = (Vec::new(), 0, ExitCode::SUCCESS);
    // A kind that is not watched is one that the controller does not serve.
    let is_served = |resource: &ApiResource| app.sources.iter().any(|source| source.resource() == *resource);
    for (resource, list) in app.exporters.iter().filter(|(resource, _)| is_served(resource)) {
        let mut found = list(request.clone()).await.unwrap_or_else(|problem| {
            eprintln!("cannot export the kind {}: {problem}", resource.kind);
            code = ExitCode::FAILURE;
            Vec::new()
        });
        found.sort_by(|one, other| (&one.name, &one.arn).cmp(&(&other.name, &other.arn)));
        let sources = app.sources.iter().filter(|source| source.resource() == *resource);
        let taken: HashSet<Key> = sources.flat_map(|source| source.keys()).collect();
        let stems = found.iter().map(|one| stem(&one.name)).counts();

        for Exportable { arn, name, tags, manifest } in
            found.into_iter().filter(|one| request.wants(&one.name, &one.tags))
        {
            let by_stack =
                tags.get(STACK_TAG).map(|stack| format!("the CloudFormation stack {} owns it", text::quote(stack)));
            match by_stack.map_or(manifest, Err) {
                Ok(draft) => {
                    let stem = stem(&name);
                    let is_free =
                        stems.get(&stem) == Some(&1) && !taken.contains(&Key::new(draft.namespace.as_deref(), &stem));
                    let name = if is_free { stem } else { format!("{stem}-{:.8}", digest(&arn)) };
                    files
                        .push((format!("{}-{name}.yaml", resource.kind.to_lowercase()), yaml(resource, &name, draft)?));
                }
                Err(reason) => {
                    eprintln!("{}", text::message(&format!("skipped {} ({arn}): {reason}", text::quote(&name))));
                    skipped += 1;
                }
            }
        }
    }
    match &args.output {
        Some(folder) => write(folder, &files)?,
        None => files.iter().try_for_each(|(_, yaml)| print(&format!("---\n{yaml}")))?,
    }
    eprintln!("Exported {}, and skipped {skipped}.", text::count(files.len(), "object"));
    Ok(code)
}

/// The nearest thing to `name` that Kubernetes takes.
fn stem(name: &str) -> String {
    let words =
        name.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let stem = format!("{words:.MAX_STEM$}");
    if stem.is_empty() { "unnamed" } else { stem.trim_end_matches('-') }.to_owned()
}

fn yaml(resource: &ApiResource, name: &str, draft: Draft) -> anyhow::Result<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Manifest<'a> {
        api_version: &'a str,
        kind: &'a str,
        metadata: Value,
        spec: Value,
    }

    let Draft { namespace, mut annotations, spec, inexpressible, remarks } = draft;
    annotations.insert(DELETION_POLICY.to_owned(), "retain".to_owned());
    if !inexpressible.is_empty() {
        annotations.insert(IGNORE_DRIFT.to_owned(), inexpressible.iter().map(|(field, _)| field).unique().join(", "));
    }
    let (metadata, spec) = (
        without_blanks(json!({ "name": name, "namespace": namespace, "annotations": annotations })),
        without_blanks(spec),
    );
    let reasons = inexpressible.iter().map(|(field, reason)| format!("{field} is left as it is, since {reason}."));
    // YAML 1.1 also ends a comment at these two.
    let comment = |remark: String| format!("# {}\n", text::message(&remark.replace(['\u{2028}', '\u{2029}'], " ")));
    let comments: String = reasons.chain(remarks).map(comment).collect();
    let manifest = Manifest { api_version: &resource.api_version, kind: &resource.kind, metadata, spec };
    Ok(comments + &serde_saphyr::to_string(&manifest)?)
}

/// A file that differs may have been edited, so then none is written.
fn write(folder: &Path, files: &[(String, String)]) -> anyhow::Result<()> {
    let differs = |(name, yaml): &&(String, String)| {
        folder.join(name).exists()
            && files::read(&folder.join(name)).ok().map(|old| old.replace("\r\n", "\n")).as_ref() != Some(yaml)
    };
    let differing = text::some_of(files.iter().filter(differs).map(|(name, _)| name), ", ");
    ensure!(
        differing.is_empty(),
        "{} has other versions of {differing}; remove them, or name another folder",
        folder.display()
    );
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(name, yaml)| fs::write(folder.join(name), yaml)));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_makes_a_valid_one() {
        properties::for_all(properties::matching("\\PC{0,80}"), |name| crate::check_name(&stem(&name)).unwrap());
        assert_eq!(["Office Ranges (EU)", "k8s_a_b", "共有"].map(stem), ["office-ranges-eu", "k8s-a-b", "unnamed"]);
    }
}
