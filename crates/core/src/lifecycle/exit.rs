//! The one way out of a pass: status, events, log, metrics and the time of the next pass.

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use tokio::time::Instant;

use super::{
    Reconciler, Runner,
    decision::{DRIFTED, Decision, Report},
    inputs::Inputs,
    memory::Memory,
    pass::{Ending, Pass, rehearsal},
    status::{self, Status},
    writer::{WriteError, is_claimed},
};
use crate::{Next, Notice, Outcome, Problem, Stored, digest, events, identity, merge_patch, metrics::METRICS, text};

impl<R: Reconciler> Pass<'_, R> {
    pub async fn exit(&mut self) {
        let stored = self.writer.object.status();
        if self.ending == Ending::Reported && !self.runner.process.settings.dry_run {
            self.write_status(&stored).await;
        }
        self.announce(&stored).await;
        self.schedule();
    }

    async fn write_status(&mut self, stored: &Status) {
        let Some(wanted) = self.runner.status_due(&self.writer.object, stored, &self.report, self.memory) else {
            return;
        };
        match self.writer.set_status(merge_patch::between(stored, &wanted)).await {
            Ok(()) => {
                let dropped = self.runner.pruned.learn(&wanted, &self.writer.object.status());
                if !dropped.is_empty() {
                    let (kind, fields) = (R::Object::kind(&()), dropped.join(", "));
                    tracing::warn!(%kind, fields, "the installed CRD lacks some status fields; working without them");
                }
            }
            Err(WriteError::Stale) => self.ending = Ending::Stale,
            Err(WriteError::Failed(error)) => self.report.outcome = Err(error.into_problem("write the status")),
            Err(WriteError::Rejected(cause)) => {
                METRICS.rejected_writes.with([&self.runner.label]).inc();
                self.memory.attempt.rejected_status = Some(report_digest(&self.report));
                self.report.notices.push(Notice::warning("WriteRejected", format!("cannot write the status: {cause}")));
            }
        }
    }

    /// Says what this pass found that the last one did not.
    async fn announce(&mut self, stored: &Status) {
        let said_before = std::mem::take(&mut self.memory.said);
        for notice in std::mem::take(&mut self.report.notices) {
            self.memory.said.push(notice_digest(&notice));
            if !said_before.contains(&notice_digest(&notice)) {
                if notice.reason == DRIFTED {
                    METRICS.drifts.with([&self.runner.label]).inc();
                }
                self.log(&notice);
                self.publish(&notice).await;
            }
        }
        for step in &self.applied {
            self.log(&Notice::normal("Applied", step));
        }
        if !self.applied.is_empty() {
            self.publish(&Notice::normal("Applied", text::some_of(&self.applied, "; "))).await;
        }

        let verdict = verdict(&self.report.outcome);
        if self.ending == Ending::Stale {
            self.memory.said.extend(said_before);
            return;
        }
        self.memory.said.push(notice_digest(&verdict));
        let is_in_status =
            status::conditions_of(stored).iter().any(|old| old.message.as_ref() == Some(&verdict.message));
        if said_before.contains(&notice_digest(&verdict))
            || (said_before.is_empty() && is_in_status && !verdict.is_warning)
        {
            return;
        }
        self.log_outcome();
        // Drift has had its Event already.
        if verdict.is_warning && !is_in_status && verdict.reason != DRIFTED {
            self.publish(&verdict).await;
        }
    }

    fn log(&self, Notice { is_warning, reason, message }: &Notice) {
        let (kind, object) = (R::Object::kind(&()), &self.key);
        if *is_warning {
            tracing::warn!(%kind, %object, reason, "{message}");
        } else {
            tracing::info!(%kind, %object, reason, "{message}");
        }
    }

    fn log_outcome(&self) {
        let (kind, object) = (R::Object::kind(&()), &self.key);
        match &self.report.outcome {
            Err(Problem { next: Next::Waiting, reason, message, .. }) => {
                tracing::debug!(%kind, %object, reason, "{message}");
            }
            Err(Problem { reason, message, operation, .. }) if self.report.is_error() => {
                tracing::error!(%kind, %object, reason, operation = operation.unwrap_or("plan"), cause = message, "the pass failed");
            }
            outcome => self.log(&verdict(outcome)),
        }
    }

    async fn publish(&self, notice: &Notice) {
        events::publish(&self.runner.process, self.writer.object.object_ref(&()), notice).await;
    }

    fn schedule(&mut self) {
        let Runner { process, label, .. } = self.runner;
        let outcome = &self.report.outcome;
        let next = outcome.as_ref().err().map(|problem| problem.next);
        let result = if self.ending == Ending::Stale {
            self.memory.due = Some(Instant::now());
            "requeue"
        } else {
            // A dry run set nothing in motion, so it has nothing to poll for.
            let pause = self.memory.attempt.pause_after(outcome, &process.settings);
            let pause = pause.filter(|_| !(process.settings.dry_run && next == Some(Next::Waiting)));
            self.memory.due = pause.map(|pause| Instant::now() + pause);
            self.runner.count(self.memory, Some(outcome));
            match pause {
                _ if self.report.is_error() => "error",
                Some(_) => "requeue_after",
                None => "success",
            }
        };
        METRICS.passes.with([label, result]).inc();
        if result == "error" {
            METRICS.errors.with([label]).inc();
            METRICS.terminal_errors.with([label]).inc_by((next == Some(Next::Terminal)).into());
        }
    }
}

impl<R: Reconciler> Runner<R> {
    /// Whether a pass that came to `decision` would write nothing, anywhere.
    pub(super) fn is_at_rest(
        &self,
        object: &Stored<R::Object>,
        inputs: &Inputs<'_, R>,
        decision: &Decision<R>,
        memory: &Memory,
    ) -> bool {
        let Decision { steps, is_held, ledger, report } = decision;
        let steps = if *is_held { &[] } else { steps.as_slice() };
        if self.process.settings.dry_run {
            let said = |notice: Notice| memory.said.contains(&notice_digest(&notice));
            return steps.iter().map(rehearsal).all(said) && said(verdict(&report.outcome));
        }
        let is_working =
            report.outcome.as_ref().is_err_and(|problem| matches!(problem.next, Next::Waiting | Next::Retry));
        steps.is_empty()
            && !is_working
            && is_claimed::<R>(object, &identity::annotations(&inputs.subject.identity, ledger))
            && self.status_due(object, &object.status(), report, memory).is_none()
    }

    /// The status to write, unless it is stored already or was rejected before.
    fn status_due(
        &self,
        object: &Stored<R::Object>,
        stored: &Status,
        report: &Report,
        memory: &Memory,
    ) -> Option<Status> {
        let wanted = status::build::<R>(stored, object.meta().generation, report, Timestamp::now());
        let was_rejected =
            memory.attempt.rejected_status.as_ref().is_some_and(|digest| *digest == report_digest(report));
        (self.pruned.differs(stored, &wanted) && !was_rejected).then_some(wanted)
    }

    /// Moves the object to the count for its state, or out of the counts.
    pub(super) fn count(&self, memory: &mut Memory, outcome: Option<&Outcome>) {
        let state = outcome.map(|outcome| match outcome.as_ref().map_err(|problem| problem.next) {
            Ok(_) => "ready",
            Err(Next::Waiting) => "working",
            Err(Next::Blocked) => "blocked",
            Err(Next::Retry) => "retrying",
            Err(Next::Terminal) => "stalled",
        });
        for (state, change) in [(std::mem::replace(&mut memory.state, state), -1), (state, 1)] {
            if let Some(state) = state {
                METRICS.objects.with([&self.label, state]).inc_by(change);
            }
        }
    }
}

fn verdict(outcome: &Outcome) -> Notice {
    match outcome {
        Ok(ready) => Notice::normal(ready.reason, &ready.message),
        Err(problem) if problem.next == Next::Waiting => Notice::normal(problem.reason, &problem.message),
        Err(problem) => Notice::warning(problem.reason, &problem.message),
    }
}

fn notice_digest(notice: &Notice) -> String {
    digest(&(notice.reason, &notice.message))
}

fn report_digest(report: &Report) -> String {
    digest(&(notice_digest(&verdict(&report.outcome)), &report.fields, &report.pause))
}
