//! `plan`: what a reconcile over each object would do now.

use std::{
    collections::{BTreeSet, HashSet},
    fmt::Write,
    process::ExitCode,
};

use anyhow::{bail, ensure};

use serde::Serialize;
use serde_json::Value;

use super::print;
use crate::{
    kube::Key,
    reconcile::Preview,
    runtime::{App, Printout, settings::Format},
    text::{self, count},
};

const HAS_CHANGES: u8 = 2;

#[derive(Serialize)]
struct Report {
    changes: usize,
    errors: usize,
    objects: Vec<Preview>,
}

pub(super) async fn plan(app: &App, manifests: Option<Vec<Value>>, output: Format) -> anyhow::Result<ExitCode> {
    app.load().await?;
    let chosen = match manifests {
        Some(manifests) => Some(overlay(app, manifests).await?),
        None => None,
    };
    if let Some(report) = &app.printer {
        let Printout { text, json } = report().await?;
        return print_as(output, text, &json).map(|()| ExitCode::SUCCESS);
    }
    let mut objects = Vec::new();
    for job in &app.jobs {
        let is_chosen = |key: &Key| {
            chosen.as_ref().is_none_or(|chosen| chosen.contains(&(job.workers().kind.clone(), key.clone())))
        };
        objects.extend(job.preview_all(job.keys().into_iter().filter(is_chosen).collect()).await);
    }
    ensure!(chosen.is_none() || !objects.is_empty(), "the files hold no object that {} manages", app.connection.name);
    objects.sort_by(|a, b| (&a.kind, &a.namespace, &a.name).cmp(&(&b.kind, &b.namespace, &b.name)));

    let changes = objects.iter().map(|object| object.steps.len()).sum();
    let report = Report { changes, errors: objects.iter().filter(|object| object.error).count(), objects };
    print_as(output, report.to_text()?, &report)?;
    Ok(match report {
        Report { errors: 1.., .. } => ExitCode::FAILURE,
        Report { changes: 1.., .. } => ExitCode::from(HAS_CHANGES),
        _ => ExitCode::SUCCESS,
    })
}

fn print_as(output: Format, text: String, json: &impl Serialize) -> anyhow::Result<()> {
    print(&match output {
        Format::Text => text,
        Format::Json => serde_json::to_string_pretty(json)? + "\n",
    })
}

/// Lays the manifests over the live objects, and returns the kind and key of each, and of those that they affect.
async fn overlay(app: &App, manifests: Vec<Value>) -> anyhow::Result<HashSet<(String, Key)>> {
    let (mut chosen, mut skipped) = (HashSet::new(), BTreeSet::new());
    app.jobs.iter().for_each(|job| drop(job.take_enqueued()));
    for manifest in manifests {
        let field = |key| manifest.get(key).and_then(Value::as_str).unwrap_or_default();
        let (kind, api_version) = (field("kind"), field("apiVersion"));
        let given = format!("{} in {}", text::quote(kind), text::quote(api_version));
        let namesake = app.sources.iter().find(|source| source.resource().kind.eq_ignore_ascii_case(kind));
        match namesake.map(|source| (source, source.resource().kind, source.resource().api_version)) {
            Some((source, ours, version)) if ours == kind && version == api_version => {
                let key = source.overlay(manifest).await?;
                chosen.extend(key.map(|key| (ours, key)));
            }
            Some((_, ours, version)) if group(&version).eq_ignore_ascii_case(group(api_version)) => {
                bail!("{given} is not served; write {ours} in {version}");
            }
            _ => drop(skipped.insert(given)),
        }
    }
    if !skipped.is_empty() {
        eprintln!("skipped the kinds that {} does not read: {}", app.connection.name, text::join(skipped, ", "));
    }
    chosen.extend(
        app.jobs.iter().flat_map(|job| job.take_enqueued().into_iter().map(|key| (job.workers().kind.clone(), key))),
    );
    Ok(chosen)
}

fn group(api_version: &str) -> &str {
    api_version.rsplit_once('/').unwrap_or_default().0
}

impl Report {
    /// Objects that are ready and need nothing are only counted.
    fn to_text(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        let is_plain = |object: &Preview| object.ready && object.warnings.is_empty() && object.notes.is_empty();
        for object in self.objects.iter().filter(|object| !is_plain(object)) {
            writeln!(text, "{} {}", object.kind, Key::new(object.namespace.as_deref(), &object.name))?;
            for step in &object.steps {
                writeln!(text, "  - {}", step.description)?;
                step.details.iter().try_for_each(|detail| writeln!(text, "      {detail}"))?;
            }
            let label = match object {
                Preview { error: true, .. } => Some("error"),
                Preview { held: true, .. } => Some("held"),
                _ => (object.steps.is_empty() && !object.ready).then_some("nothing to do yet"),
            };
            if let Some(label) = label {
                writeln!(text, "  {label}: {}", object.message)?;
            }
            for warning in &object.warnings {
                writeln!(text, "  warning: {warning}")?;
            }
            object.notes.iter().try_for_each(|note| writeln!(text, "  {note}"))?;
            writeln!(text)?;
        }
        let errors = if self.errors > 0 { format!(", {}", count(self.errors, "error")) } else { String::new() };
        writeln!(text, "{} checked: {}{errors}.", count(self.objects.len(), "object"), count(self.changes, "change"))?;
        Ok(text)
    }
}
