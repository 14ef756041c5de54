//! What a reconcile would do, as `plan` prints it.

use std::collections::HashSet;

use serde::Serialize;

use super::{Conclusion, Step};
use crate::{
    kube::Key,
    problem::{Next, Problem},
};

/// One object's entry in a plan. Programs read its JSON form.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct Preview {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The cloud is as the object asks.
    pub ready: bool,
    pub error: bool,
    /// The steps wait for a pause or `drift: report` to be lifted.
    pub held: bool,
    /// The change deletes the object.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub removed: bool,
    pub reason: &'static str,
    pub message: String,
    pub steps: Vec<PreviewedStep>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The change only affects it, so what it was waiting for anyway is not told.
    #[serde(skip)]
    pub is_bystander: bool,
    /// The [titles](Self::title) of the objects that it serves. A warning about one begins with that.
    #[serde(skip)]
    pub dependents: HashSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PreviewedStep {
    pub operation: &'static str,
    pub description: String,
    pub details: Vec<String>,
    pub destructive: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destructive_details: Vec<String>,
}

impl Preview {
    pub(super) fn new<R, S: Step<R>>(
        kind: &str,
        key: &Key,
        steps: &[S],
        deferred: &[S],
        conclusion: Conclusion,
    ) -> Self {
        let preview = |when: &str, step: &S| PreviewedStep {
            operation: step.operation(),
            description: format!("{when}{step}"),
            details: step.details().to_vec(),
            destructive: step.is_destructive(),
            destructive_details: step.destructive_details().to_vec(),
        };
        let deferred = deferred.iter().map(|step| preview("once the cloud has settled, ", step));
        let steps: Vec<_> = steps.iter().map(|step| preview("", step)).chain(deferred).collect();
        let (reason, message) = match &conclusion.outcome {
            Ok(ready) => (ready.reason, ready.message.clone()),
            Err(problem) => (problem.reason, problem.traced()),
        };
        let is_stuck = conclusion.outcome.as_ref().is_err_and(|problem| problem.next != Next::Waiting);
        let error = conclusion.is_error() || (is_stuck && !conclusion.is_planned);
        let warnings = conclusion.own_events().filter(|event| event.is_warning);
        let mut warnings: Vec<String> = warnings.map(|event| event.message.clone()).collect();
        if is_stuck && !error && !conclusion.is_held && !warnings.contains(&message) {
            warnings.push(message.clone());
        }
        Self {
            ready: conclusion.outcome.is_ok() && steps.is_empty(),
            error,
            held: conclusion.is_held,
            reason,
            message,
            steps,
            warnings,
            dependents: conclusion.report.dependents.iter().map(ToString::to_string).collect(),
            notes: conclusion.report.notes,
            ..Self::of(kind, key)
        }
    }

    /// For an object that has no plan of its own.
    pub fn of(kind: &str, key: &Key) -> Self {
        let (namespace, name) = (key.namespace.as_deref().map(str::to_owned), key.name.to_string());
        Self { kind: kind.to_owned(), namespace, name, ..Self::default() }
    }

    pub fn failed(self, Problem { reason, message, .. }: Problem) -> Self {
        Self { error: true, reason, message, ..self }
    }

    pub fn key(&self) -> Key {
        Key::new(self.namespace.as_deref(), &self.name)
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.key())
    }

    /// Leaves out what was so `before` a change, unless it is about one of the change's `subjects`, by title.
    pub fn narrow(&mut self, before: &Self, subjects: &HashSet<String>) {
        self.is_bystander = !subjects.contains(&self.title());
        self.warnings.retain(|warning| {
            let about =
                warning.split_once(": ").map(|(title, _)| title).filter(|title| self.dependents.contains(*title));
            about.map_or(!self.is_bystander, |title| subjects.contains(title)) || !before.warnings.contains(warning)
        });
        if !self.is_bystander {
            return;
        }
        self.notes.retain(|note| !before.notes.contains(note));
        // An edit releases the repairs that `drift: report` held, so those are its doing.
        if self.held || !before.held {
            self.steps.retain_mut(|step| step.narrow(&before.steps));
        }
        // Without steps, the error is what keeps the change from taking effect.
        self.error &= self.steps.is_empty() || !before.error || self.message != before.message;
        self.held &= !self.steps.is_empty();
    }
}

impl PreviewedStep {
    /// Returns whether anything is left of it.
    fn narrow(&mut self, before: &[Self]) -> bool {
        let alike = || before.iter().filter(|old| old.description == self.description);
        let standing: HashSet<&String> = alike().flat_map(|old| &old.details).collect();
        let (was_due, is_marked_by_details) = (alike().next().is_some(), !self.destructive_details.is_empty());
        self.details.retain(|detail| !standing.contains(detail));
        self.destructive_details.retain(|detail| !standing.contains(detail));
        self.destructive &= !is_marked_by_details || !self.destructive_details.is_empty();
        !was_due || !self.details.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(details: &[&str], warnings: &[&str]) -> Preview {
        let owned = |lines: &[&str]| lines.iter().map(ToString::to_string).collect::<Vec<_>>();
        let destructive_details: Vec<_> =
            owned(details).into_iter().filter(|line| line.starts_with("remove")).collect();
        let destructive = !destructive_details.is_empty();
        let step = PreviewedStep { details: owned(details), destructive, destructive_details, ..Default::default() };
        let dependents = ["Ingress a/mine", "Ingress b/theirs"].map(str::to_owned).into();
        Preview {
            steps: vec![step],
            warnings: owned(warnings),
            dependents,
            ..Preview::of("Class", &Key::new(None, "edge"))
        }
    }

    #[test]
    fn only_what_is_new_or_about_a_subject_is_left() {
        let standing = ["Ingress a/mine: old", "Ingress b/theirs: old", "the class's own: old"];
        let before = class(&["remove x"], &standing);
        let after = class(&["remove x", "add y"], &[&standing[..], &["Ingress b/theirs: new"]].concat());

        let mut narrowed = after.clone();
        narrowed.narrow(&before, &["Ingress a/mine".to_owned()].into());
        assert_eq!(narrowed.warnings, ["Ingress a/mine: old", "Ingress b/theirs: new"]);
        assert_eq!(narrowed.steps, class(&["add y"], &[]).steps);

        let mut narrowed = after.clone();
        narrowed.narrow(&before, &["Class edge".to_owned()].into());
        assert_eq!(narrowed.warnings, ["the class's own: old", "Ingress b/theirs: new"]);
        assert_eq!(narrowed.steps, after.steps);

        let mut narrowed = after.clone();
        narrowed.narrow(&Preview { held: true, ..before }, &[].into());
        assert_eq!(narrowed.steps, after.steps);
    }
}
