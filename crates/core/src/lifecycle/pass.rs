//! One pass over one object: observe, decide, apply.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    Effects, Reconciler, Runner, Step,
    decision::{self, Decision, Refusal, Report, decide},
    inputs::{Inputs, Task},
    memory::Memory,
    side_by_side,
    writer::{WriteError, Writer},
};
use crate::{
    Key, Next, Notice, Problem, Ready, Stored, controls,
    identity::{self, Identity, Ledger},
    merge_patch,
    metrics::METRICS,
};

/// A backstop behind the deadline on each call. Cutting a pass short is as safe as a crash.
const PASS_DEADLINE: Duration = Duration::from_mins(10);

pub(super) struct Pass<'a, R: Reconciler> {
    pub runner: &'a Runner<R>,
    pub writer: Writer<'a, R>,
    pub memory: &'a mut Memory,
    pub key: Key,
    pub report: Report,
    /// The steps that the cloud accepted.
    pub applied: Vec<String>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Reported,
    /// The finalizer is gone, so there is no status to write.
    Released,
    /// The object changed under the pass.
    Stale,
}

impl<'a, R: Reconciler> Pass<'a, R> {
    pub fn new(runner: &'a Runner<R>, object: Arc<Stored<R::Object>>, memory: &'a mut Memory) -> Self {
        let (key, report) = (Key::of(&*object), Report::new(Ok(retained())));
        Self {
            runner,
            writer: Writer::new(runner, object),
            memory,
            key,
            report,
            applied: Vec::new(),
            ending: Ending::Reported,
        }
    }

    /// Returns the object as the pass left it.
    pub async fn run(
        mut self,
        mut task: Result<Task<'_, R>, Problem>,
        expectation: Option<Arc<()>>,
    ) -> Arc<Stored<R::Object>> {
        let (began, label) = (Instant::now(), &self.runner.label);
        METRICS.active_workers.with([label]).inc();
        self.memory.checked_at = Some(began);

        if let Ok(Task::Reconcile(inputs)) = &mut task {
            inputs.subject.is_polling = self.memory.attempt.is_polling;
        }
        self.memory.attempt.is_polling = false;

        let result = tokio::time::timeout(PASS_DEADLINE, self.act(task)).await;
        if let Err(problem) =
            result.unwrap_or_else(|_| Err(Problem::retry("Timeout", "the pass took over ten minutes")))
        {
            self.report.outcome = Err(problem);
        }
        self.report.notices.extend(controls::misspelt(self.writer.object.annotations(), R::CONTROLS));
        self.memory.expectation = expectation.filter(|_| self.report.expects_news);
        self.exit().await;

        METRICS.active_workers.with([label]).dec();
        METRICS.pass_seconds.with([label]).observe(began.elapsed().as_secs_f64());
        self.writer.object
    }

    async fn act(&mut self, task: Result<Task<'_, R>, Problem>) -> Result<(), Problem> {
        let is_dry_run = self.runner.process.settings.dry_run;
        let inputs = match task? {
            Task::Reconcile(inputs) => inputs,
            Task::Retain if is_dry_run => return Ok(()),
            Task::Retain => return self.release().await,
        };
        self.report.pause = decision::pause(inputs.controls.paused, false);

        let reconciler = &self.runner.reconciler;
        let observed = reconciler.observe(&inputs.subject, &inputs.scope, inputs.desired.as_ref()).await?;
        let Decision { steps, is_held, mut ledger, amendment, report, .. } =
            decide(reconciler, &inputs, &observed, &self.memory.attempt.refusals);
        self.report = report;
        let steps = if is_held { &[] } else { steps.as_slice() };
        if is_dry_run {
            self.rehearse(steps);
            return Ok(());
        }

        if let Some(amendment) = amendment {
            self.memory.attempt.rejected_metadata.clone().map_or(Ok(()), Err)?;
            let stored = self.writer.amend(identity::annotations(&inputs.subject.identity, &ledger), amendment).await;
            stored.map_err(|error| self.explain(error, "store what was adopted"))?;
        }
        if inputs.desired.is_none() {
            // They must stop pointing at the resource before it goes.
            self.write_dependents().await?;
        }
        let failures = if R::IS_CONCURRENT {
            self.apply_side_by_side(&inputs, steps, &ledger).await?
        } else {
            self.apply_in_turn(&inputs, steps, &mut ledger).await?
        };
        // One that sets a timer comes first, or nothing would bring its step about again.
        failures.into_iter().min_by_key(|failure| failure.next == Next::Terminal).map_or(Ok(()), Err)?;
        let is_waiting = self.report.outcome.as_ref().is_err_and(|problem| problem.next == Next::Waiting);
        // A poll may read too little to see a pause tag, and would drop the condition.
        self.memory.attempt.is_polling = is_waiting && self.report.pause.is_none();
        if inputs.desired.is_none() && self.report.outcome.is_ok() {
            self.release().await
        } else {
            self.store(&inputs.subject.identity, &ledger).await
        }
    }

    async fn apply_in_turn(
        &mut self,
        inputs: &Inputs<'_, R>,
        steps: &[R::Step],
        ledger: &mut Ledger<R::Record>,
    ) -> Result<Vec<Problem>, Problem> {
        let (mut stopped, mut failures) = (Vec::<&R::Step>::new(), Vec::new());
        for step in steps {
            if stopped.iter().any(|earlier| earlier.holds_back(step)) {
                stopped.push(step);
            } else if let Some(failure) = self.apply(inputs, step, ledger).await? {
                stopped.push(step);
                failures.push(failure);
            }
        }
        Ok(failures)
    }

    async fn apply_side_by_side(
        &mut self,
        inputs: &Inputs<'_, R>,
        steps: &[R::Step],
        ledger: &Ledger<R::Record>,
    ) -> Result<Vec<Problem>, Problem> {
        let (Inputs { subject, scope, .. }, runner) = (inputs, self.runner);
        self.store(&subject.identity, ledger).await?;
        self.writer.confirm().await.map_err(|error| self.explain(error, "read the object"))?;
        let send = |step| async move {
            runner.check_leading()?;
            let mut effects = Effects { record: ledger.record.clone(), notices: Vec::new(), status: None };
            runner.reconciler.apply(subject, scope, step, &mut effects).await
        };
        let mut failures = Vec::new();
        for (step, result) in side_by_side::send(steps, runner.process.settings.concurrency.into(), send).await {
            self.note(step, &result, Vec::new());
            failures.extend(result.err());
        }
        Ok(failures)
    }

    /// Returns why the cloud did not take the step, if it did not. An error ends the pass.
    async fn apply(
        &mut self,
        inputs: &Inputs<'_, R>,
        step: &R::Step,
        ledger: &mut Ledger<R::Record>,
    ) -> Result<Option<Problem>, Problem> {
        let Inputs { subject, scope, .. } = inputs;
        R::intend(step, &mut ledger.record, Timestamp::now());
        self.store(&subject.identity, ledger).await?;
        self.writer.confirm().await.map_err(|error| self.explain(error, "read the object"))?;
        self.runner.check_leading()?;

        let mut effects = Effects { record: ledger.record.clone(), notices: Vec::new(), status: None };
        let result = self.runner.reconciler.apply(subject, scope, step, &mut effects).await;
        self.note(step, &result, effects.notices);
        if let (Some(Value::Object(fields)), Some(Value::Object(patch))) = (&mut self.report.fields, effects.status) {
            merge_patch::apply(fields, patch);
        }

        ledger.record = effects.record;
        let stored = self.writer.claim_despite_edits(&identity::annotations(&subject.identity, ledger)).await;
        if result.is_ok() && matches!(stored, Err(WriteError::Stale)) && self.writer.cached().is_none() {
            // Kubernetes can overlook a finalizer that is added while it deletes the object.
            let (kind, object, id) = (R::Object::kind(&()), &self.key, &subject.identity.id);
            tracing::warn!(
                %kind, %object, id, reason = "Orphaned", step = step.summary(),
                "the object went while a step was under way, so its cloud resource may be left behind"
            );
        }
        match stored.map_err(|error| self.explain(error, "store the record")) {
            Ok(()) => Ok(result.err()),
            Err(unstored) => Err(result.err().unwrap_or(unstored)),
        }
    }

    fn note(&mut self, step: &R::Step, result: &Result<(), Problem>, notices: Vec<Notice>) {
        self.memory.last_cloud_write = Some(Instant::now());
        let has_worked = result.is_ok() && notices.is_empty();
        self.count(step, if has_worked { "applied" } else { "failed" });
        self.memory.attempt.refusals.retain(|refusal| !refusal.is_of(step));
        match result {
            Ok(()) if has_worked => self.applied.push(step.summary()),
            Err(problem) if problem.next == Next::Terminal => {
                self.memory.attempt.refusals.push(Refusal::new(step, problem.clone(), Timestamp::now()));
            }
            _ => {}
        }
        self.report.notices.extend(notices);
    }

    fn rehearse(&mut self, steps: &[R::Step]) {
        for step in steps {
            self.count(step, "dry_run");
            self.report.notices.push(rehearsal(step));
        }
    }

    fn count(&self, step: &R::Step, result: &str) {
        METRICS.steps.with([&self.runner.label, step.operation(), result]).inc();
    }

    async fn store(&mut self, identity: &Identity, ledger: &Ledger<R::Record>) -> Result<(), Problem> {
        self.memory.attempt.rejected_metadata.clone().map_or(Ok(()), Err)?;
        let stored = self.writer.claim(&identity::annotations(identity, ledger)).await;
        stored.map_err(|error| self.explain(error, "store the finalizer and the record"))
    }

    async fn release(&mut self) -> Result<(), Problem> {
        self.memory.attempt.rejected_metadata.clone().map_or(Ok(()), Err)?;
        self.writer.release().await.map_err(|error| self.explain(error, "remove the finalizer"))?;
        self.ending = Ending::Released;
        Ok(())
    }

    fn explain(&mut self, error: WriteError, operation: &'static str) -> Problem {
        match error {
            WriteError::Stale => {
                self.ending = Ending::Stale;
                Problem::waiting("Stale", format!("the {} changed during the pass", R::Object::kind(&())))
            }
            WriteError::Failed(error) => error.into_problem(operation),
            WriteError::Rejected(cause) => {
                METRICS.rejected_writes.with([&self.runner.label]).inc();
                let fix = format!("once that is mended, annotate {} to try again", controls::RECONCILE_AT);
                let problem = Problem::terminal("WriteRejected", format!("cannot {operation}: {cause}; {fix}"));
                self.memory.attempt.rejected_metadata.insert(problem.during(operation)).clone()
            }
        }
    }
}

pub(super) fn retained() -> Ready {
    Ready::new("Retained", "the cloud is left as it is, by the deletion policy")
}

pub(super) fn rehearsal(step: &impl Step) -> Notice {
    Notice::normal("DryRun", format!("would {}", step.summary()))
}
