//! The front half of a pass, which writes nothing: what `plan` prints.

use futures::{StreamExt, stream};
use kube::{Resource, ResourceExt};
use serde::Serialize;

use super::{
    Reconciler, Runner, Step,
    decision::{Report, decide},
    inputs::Task,
    pass::retained,
};
use crate::{Key, Problem, Stored, controls};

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

impl<R: Reconciler> Runner<R> {
    pub(super) async fn preview_all(&self, keys: Vec<Key>) -> Vec<Preview> {
        let previews: Vec<_> = keys.into_iter().map(|key| self.preview_one(key)).collect();
        let previews = stream::iter(previews).buffered(self.process.settings.concurrency.into());
        previews.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    async fn preview_one(&self, key: Key) -> Option<Preview> {
        let object = self.objects.get(&key)?;
        let (steps, held, mut report) =
            self.foresee(&object).await.unwrap_or_else(|problem| (Vec::new(), false, Report::new(Err(problem))));
        report.notices.extend(controls::misspelt(object.annotations(), R::CONTROLS));
        let (reason, message) = match &report.outcome {
            Ok(ready) => (ready.reason, ready.message.clone()),
            Err(problem) => (problem.reason, problem.traced()),
        };
        Some(Preview {
            kind: R::Object::kind(&()).into_owned(),
            namespace: object.namespace(),
            name: object.name_any(),
            ready: report.outcome.is_ok() && steps.is_empty(),
            error: report.is_error(),
            held,
            reason,
            message,
            steps,
            warnings: report
                .notices
                .into_iter()
                .filter(|notice| notice.is_warning)
                .map(|notice| notice.message)
                .collect(),
            notes: report.notes,
        })
    }

    async fn foresee(&self, object: &Stored<R::Object>) -> Result<(Vec<PreviewedStep>, bool, Report), Problem> {
        let namespace = self.gather_inputs(object).await?;
        let Task::Reconcile(inputs) = self.read_task(object, &namespace)? else {
            return Ok((Vec::new(), false, Report::new(Ok(retained()))));
        };
        let observed = self.reconciler.observe(&inputs.subject, &inputs.scope, inputs.desired.as_ref()).await?;
        let decision = decide(&self.reconciler, &inputs, &observed, &[]);
        let previewed = |when: &str, step: &R::Step| PreviewedStep {
            operation: step.operation(),
            description: format!("{when}{step}"),
            details: step.details().to_vec(),
        };
        let deferred = decision.deferred.iter().map(|step| previewed("once the cloud has settled, ", step));
        let steps = decision.steps.iter().map(|step| previewed("", step)).chain(deferred).collect();
        Ok((steps, decision.is_held, decision.report))
    }
}
