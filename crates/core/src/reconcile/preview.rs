//! What a reconcile would do, as `plan` prints it.

use serde::Serialize;

use super::{Conclusion, Step};
use crate::kube::Key;

/// One object's entry in a plan. Programs read its JSON form.
#[derive(Debug, Serialize)]
pub(crate) struct Preview {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The cloud is as the object asks.
    pub ready: bool,
    pub error: bool,
    /// The steps wait for a pause or `drift: report` to be lifted.
    pub held: bool,
    pub reason: &'static str,
    pub message: String,
    pub steps: Vec<PreviewedStep>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct PreviewedStep {
    pub operation: &'static str,
    pub description: String,
    pub details: Vec<String>,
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
        };
        let deferred = deferred.iter().map(|step| preview("once the cloud has settled, ", step));
        let steps: Vec<_> = steps.iter().map(|step| preview("", step)).chain(deferred).collect();
        let (reason, message) = match &conclusion.outcome {
            Ok(ready) => (ready.reason, ready.message.clone()),
            Err(problem) => (problem.reason, problem.traced()),
        };
        let warnings = conclusion.own_events().filter(|event| event.is_warning);
        Self {
            kind: kind.to_owned(),
            namespace: key.namespace.as_deref().map(str::to_owned),
            name: key.name.to_string(),
            ready: conclusion.outcome.is_ok() && steps.is_empty(),
            error: conclusion.is_error(),
            held: conclusion.is_held,
            reason,
            message,
            steps,
            warnings: warnings.map(|event| event.message.clone()).collect(),
            notes: conclusion.report.notes,
        }
    }
}
