//! A plan as text.

use super::Report;
use crate::{
    cli::style::{BAD, DOUBTFUL, PLAIN, TITLE, line},
    reconcile::{Preview, PreviewedStep},
    text,
};

pub(super) fn text(report: &Report) -> String {
    let checked = text::count(report.objects.len(), "object");
    objects(&report.objects) + &notes(report) + &line(TITLE, &format!("{checked} checked: {}.", report.summary()))
}

pub(super) fn notes(report: &Report) -> String {
    report.notes.iter().map(|note| line(DOUBTFUL, &format!("note: {note}"))).collect()
}

/// Those that need nothing are left out.
pub(super) fn objects(objects: &[Preview]) -> String {
    let entry = |object: &Preview| {
        let body = body(object);
        let title = object.title() + if object.removed { " (removed)" } else { "" };
        (!body.is_empty()).then(|| line(TITLE, &title) + &body + "\n")
    };
    objects.iter().filter_map(entry).collect()
}

fn body(object: &Preview) -> String {
    let Preview { message, warnings, steps, .. } = object;
    let outcome = match object {
        Preview { error: true, .. } => line(BAD, &format!("  error: {message}")),
        Preview { held: true, .. } => line(DOUBTFUL, &format!("  held: {message}")),
        _ if !steps.is_empty() || object.is_bystander || warnings.contains(message) => String::new(),
        Preview { ready: false, .. } => line(PLAIN, &format!("  nothing to do yet: {message}")),
        Preview { removed: true, .. } => line(PLAIN, &format!("  {message}")),
        _ => String::new(),
    };
    let warnings = warnings.iter().map(|warning| line(DOUBTFUL, &format!("  warning: {warning}")));
    let notes = object.notes.iter().map(|note| line(PLAIN, &format!("  {note}")));
    steps.iter().map(step).chain([outcome]).chain(warnings).chain(notes).collect()
}

fn step(step: &PreviewedStep) -> String {
    let marked = |text: String, is_destructive: bool| {
        if is_destructive { line(BAD, &format!("{text} [destructive]")) } else { line(PLAIN, &text) }
    };
    let details =
        step.details.iter().map(|detail| marked(format!("      {detail}"), step.destructive_details.contains(detail)));
    [marked(format!("  - {}", step.description), step.destructive)].into_iter().chain(details).collect()
}
