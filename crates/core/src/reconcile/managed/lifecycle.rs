//! One reconcile of one managed object: observe, decide, apply, report.

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::{
    decision::{self, Decision, decide},
    inputs::{Inputs, Task, retained},
    listing::AnySubscription,
    status::{self, Status},
    writer::{WriteError, Writer},
};
use crate::{
    kube::{Event, Key, Stored, merge_patch},
    metrics::METRICS,
    problem::{Cause, Next, Problem, Ready},
    reconcile::{
        Amendment, Conclusion, Context, Effects, Managed, ManagedRunner, ObjectState, Priority, Run, StatusStyle, Step,
        needs_any,
        run::{Regarding, first_failure, within_deadline},
    },
    resource::{
        controls::{self, DeletionPolicy},
        record::{self, StoredRecord},
    },
};

/// A status is deferred to the first poll only if that comes this soon.
const LONGEST_DEFERRAL: Duration = Duration::from_secs(5);

struct Lifecycle<'a, M: Managed> {
    runner: &'a ManagedRunner<M>,
    writer: Writer<'a, M>,
    run: Run<'a>,
    /// It goes with the first write of the record.
    amendment: Option<Amendment>,
    /// The finalizer is gone, so there is no status to write.
    is_finalized: bool,
    /// The object had no record when the reconcile began.
    is_new: bool,
}

impl<M: Managed> ManagedRunner<M> {
    /// Returns the object as the reconcile left it.
    pub(super) async fn reconcile(
        &self,
        key: &Key,
        object: Arc<Stored<M::Object>>,
        task: Result<Task<'_, M>, Problem>,
        subscription: Option<Arc<dyn AnySubscription<M>>>,
        state: &mut ObjectState,
    ) -> Arc<Stored<M::Object>> {
        let is_new = !object.annotations().contains_key(record::RECORD);
        let (writer, run) = (Writer::new(self, object), Run::begin(&self.workers, key, state));
        let mut lifecycle = Lifecycle { runner: self, writer, run, amendment: None, is_finalized: false, is_new };
        if let Err(problem) = within_deadline(lifecycle.act(task)).await {
            lifecycle.run.conclusion.outcome = Err(problem);
        }
        lifecycle.run.state.waiter =
            subscription.filter(|_| lifecycle.run.conclusion.resync_soon).map(|one| one.waiter());
        lifecycle.report().await
    }
}

impl<M: Managed> Lifecycle<'_, M> {
    async fn act(&mut self, task: Result<Task<'_, M>, Problem>) -> Result<(), Problem> {
        let is_polling = std::mem::take(&mut self.run.state.attempt.is_polling);
        let due_since = self.run.state.due_since.take();
        let mut inputs = match task? {
            Task::Reconcile(inputs) => inputs,
            Task::Retain(ready) => return self.retain(ready).await,
        };
        inputs.cx.is_polling = is_polling;
        inputs.cx.due_since = due_since.unwrap_or(inputs.cx.due_since);
        let is_retaining = inputs.is_retaining();
        match self.converge(inputs).await {
            // Retaining is also the way out when the cloud can't be reached, so its last writes are not insisted on.
            Err(problem) if is_retaining && self.run.state.attempt.is_hopeless(&problem) && !self.run.is_stale => {
                let message = format!("the resource is retained, but could not be marked as released: {problem}");
                self.run.conclusion.report.events.push(Event::warning("NotReleased", message));
                self.retain(retained()).await
            }
            result => result,
        }
    }

    async fn retain(&mut self, ready: Ready) -> Result<(), Problem> {
        self.run.conclusion.outcome = Ok(ready);
        if self.runner.workers.engine.flags.dry_run { Ok(()) } else { self.remove_finalizer().await }
    }

    async fn converge(&mut self, mut inputs: Inputs<'_, M>) -> Result<(), Problem> {
        let ManagedRunner { managed, options, workers, .. } = self.runner;
        self.run.conclusion.pause = decision::pause(inputs.controls.paused, false);

        let observed = managed.observe(&inputs.cx, inputs.goal()).await?;
        let Decision { steps, mut stored, amendment, conclusion, .. } =
            decide(options, &inputs, &observed, &self.run.state.attempt.rejected_steps);
        let steps = if conclusion.is_held { &[] } else { steps.as_slice() };
        (self.run.conclusion, self.amendment) = (conclusion, amendment);
        if workers.engine.flags.dry_run {
            self.run.dry_run(steps);
            return Ok(());
        }

        if let Some(id) = self.amendment.as_ref().and_then(|amendment| amendment.id.as_ref()) {
            inputs.cx.identity.id.clone_from(id);
        }
        let (cx, is_deleting) = (&inputs.cx, inputs.desired.is_none());
        // A namespace's objects go in any order, and what is to be retained must not lose its parts first.
        let would_be_retained = !is_deleting && inputs.controls.deletion == DeletionPolicy::Retain;
        if would_be_retained
            && !steps.is_empty()
            && self.runner.is_namespace_terminating(&cx.identity.namespace).await?
        {
            return Err(Problem::blocked(
                "NamespaceTerminating",
                "the namespace is being deleted, so the resource is kept as it is",
            ));
        }
        if is_deleting {
            // They must stop pointing at the resource before it goes.
            self.run.write_dependents().await?;
        }
        let (mut stopped, mut failures) = (Vec::new(), Vec::new());
        for step in steps {
            if needs_any(step, stopped.iter().copied()) {
                stopped.push(step);
            } else if let Some(failure) = self.apply(cx, step, &mut stored).await? {
                stopped.push(step);
                failures.push(failure);
            }
        }
        first_failure(failures)?;

        let Conclusion { outcome, pause, .. } = &self.run.conclusion;
        // A poll may read too little to see a pause tag, and would drop the condition.
        self.run.state.attempt.is_polling =
            outcome.as_ref().is_err_and(|problem| problem.next == Next::Waiting) && pause.is_none();
        if is_deleting && outcome.is_ok() { self.remove_finalizer().await } else { self.store(cx, &stored).await }
    }

    /// Returns why the cloud did not take the step, if it did not. An error ends the reconcile.
    async fn apply(
        &mut self,
        cx: &Context<'_, M>,
        step: &M::Step,
        stored: &mut StoredRecord<M::Record>,
    ) -> Result<Option<Problem>, Problem> {
        let mut effects = Effects::before_send(step, stored.record.clone(), Timestamp::now());
        // Only a step that makes something notes anything before it is sent.
        let is_first_create = self.is_new && stored.record != effects.record;
        stored.record = effects.record.clone();
        stored.is_creating |= step.is_create() && !cx.ignored.is_empty();
        self.store(cx, stored).await?;
        self.writer.confirm().await.map_err(|error| self.explain(error, "read the object"))?;
        self.run.workers.engine.check_leading()?;

        let result = self.run.workers.engine.while_leading(self.runner.managed.apply(cx, step, &mut effects)).await;
        if result.is_err() {
            effects.after_failure(step, Timestamp::now());
        }
        self.run.note_step(step, &result, effects.events);
        if let Some((status, patch)) = self.run.conclusion.report.status.as_mut().zip(effects.status) {
            json_patch::merge(status, &patch);
        }

        stored.record = effects.record;
        let annotations = record::annotations(&cx.identity, stored);
        let written = self.writer.store_despite_edits(&annotations).await;
        if is_first_create && matches!(written, Err(WriteError::Stale)) && self.writer.cached().is_none() {
            self.runner.lost.keep(&self.writer.object, &annotations);
        }
        match written.map_err(|error| self.explain(error, "store the record")) {
            Ok(()) => Ok(result.err()),
            Err(unstored) => Err(result.err().unwrap_or(unstored)),
        }
    }

    async fn store(&mut self, cx: &Context<'_, M>, stored: &StoredRecord<M::Record>) -> Result<(), Problem> {
        self.run.state.attempt.rejected_metadata.clone().map_or(Ok(()), Err)?;
        let written = self.writer.store(&record::annotations(&cx.identity, stored), self.amendment.take()).await;
        written.map_err(|error| self.explain(error, "store the finalizer and the record").because(Cause::AddFinalizer))
    }

    async fn remove_finalizer(&mut self) -> Result<(), Problem> {
        self.run.state.attempt.rejected_metadata.clone().map_or(Ok(()), Err)?;
        let removed = self.writer.remove_finalizer().await;
        self.is_finalized = removed.is_ok();
        removed.map_err(|error| self.explain(error, "remove the finalizer").because(Cause::RemoveFinalizer))
    }

    fn explain(&mut self, error: WriteError, operation: &'static str) -> Problem {
        match error {
            WriteError::Stale => self.run.stale(&format!("the {}", self.runner.workers.kind)),
            WriteError::Failed(error) => error.into_problem(operation),
            WriteError::Rejected(cause) => {
                METRICS.rejected_writes.with([&self.runner.workers.label]).inc();
                let fix = format!("once that is fixed, annotate {} to try again", controls::RECONCILE_AT);
                let problem = Problem::terminal("WriteRejected", format!("cannot {operation}: {cause}; {fix}"));
                self.run.state.attempt.rejected_metadata.insert(problem.during(operation)).clone()
            }
        }
    }

    async fn report(mut self) -> Arc<Stored<M::Object>> {
        let (ManagedRunner { options, workers, .. }, stored) = (self.runner, self.writer.object.status());
        let misspelt = controls::misspelt(self.writer.object.annotations(), options.annotations);
        self.run.conclusion.report.events.extend(misspelt);
        if let Some(problem) = self.run.conclusion.outcome.as_ref().err().filter(|_| self.run.conclusion.is_error()) {
            self.run.conclusion.report.dependents.extend(self.runner.told_of(&self.writer.object, problem));
        }

        if self.writer.is_gone {
            self.report_cleanup();
        } else if !(self.is_finalized || self.run.is_stale || workers.engine.flags.dry_run) {
            self.run.report_to_dependents().await;
            if !self.can_defer_status(&stored) {
                self.write_status(&stored).await;
            }
        }
        let object = self.writer.object;
        let regarding = Regarding {
            reference: object.object_ref(&None),
            conditions: (options.status != StatusStyle::NoStatus).then(|| status::conditions_of(&stored)),
            is_deleting: object.meta().deletion_timestamp.is_some(),
        };
        self.run.finish(Some(&regarding));
        object
    }

    /// Ends the cleanup after an object that went early, unless another reconcile could get further.
    fn report_cleanup(&mut self) {
        let (Run { key, conclusion, .. }, ManagedRunner { lost, workers, .. }) = (&mut self.run, self.runner);
        let message =
            "the object was deleted before its finalizer took effect; its deletion policy is applied all the same";
        conclusion.report.events.push(Event::normal("DeletedEarly", message));
        match &conclusion.outcome {
            Err(Problem { next: Next::Waiting | Next::Retry, .. }) => return,
            Err(problem) => {
                let id = self.writer.object.annotations().get(record::ID).map_or("", String::as_str);
                let message = format!("the resource with the id {id} is left behind, so delete it yourself: {problem}");
                conclusion.report.events.push(Event::warning("Orphaned", message));
            }
            Ok(_) => {}
        }
        lost.forget(key);
        workers.queue.push((*key).clone(), Priority::Urgent);
    }

    /// A new object's first status says only that the cloud is working, and is soon replaced. In a backlog, that
    /// write would hold up all the others: without it, 1,000 new shares are ready about a sixth sooner.
    fn can_defer_status(&self, stored: &Status) -> bool {
        let (Run { state, conclusion, .. }, workers) = (&self.run, &self.runner.workers);
        let is_new = status::conditions_of(stored).is_empty() && state.outcome.is_none();
        let is_polled_soon = state.attempt.is_polling && workers.engine.flags.poll().min <= LONGEST_DEFERRAL;
        is_new && is_polled_soon && !conclusion.is_error() && workers.limiter.has_backlog()
    }

    async fn write_status(&mut self, stored: &Status) {
        let (runner, run) = (self.runner, &mut self.run);
        let Some(wanted) = runner.status_due(&self.writer.object, stored, &run.conclusion, run.state) else { return };
        match self.writer.set_status(merge_patch::between(stored, &wanted)).await {
            Ok(()) => {
                let (kind, fields) =
                    (&runner.workers.kind, runner.pruned.learn(&wanted, &self.writer.object.status()).join(", "));
                if !fields.is_empty() {
                    tracing::warn!(kind, fields, "the installed CRD lacks some status fields; working without them");
                }
            }
            Err(WriteError::Stale) => run.is_stale = true,
            Err(WriteError::Failed(error)) => {
                run.conclusion.outcome = Err(error.into_problem("write the status").because(Cause::WriteStatus));
            }
            Err(WriteError::Rejected(cause)) => {
                let digest = status::digest_of(&run.conclusion);
                run.note_rejected_status(digest, &format!("cannot write the status: {cause}"));
            }
        }
    }
}
