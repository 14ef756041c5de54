//! The one way out of a pass: status, events, log, metrics and the time of the next pass.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use tokio::time::Instant;

use super::{
    Reconciler, Runner,
    announce::{notice_digest, verdict},
    decision::{Decision, Report},
    inputs::Inputs,
    memory::Memory,
    pass::{Ending, Pass, rehearsal},
    status::{self, Status},
    writer::{WriteError, is_claimed},
};
use crate::{Next, Notice, Outcome, Stored, digest, identity, merge_patch, metrics::METRICS};

/// A status is left to the first poll only if that comes this soon.
const STATUS_MAY_WAIT: Duration = Duration::from_secs(5);

impl<R: Reconciler> Pass<'_, R> {
    pub async fn exit(&mut self) {
        let stored = self.writer.object.status();
        self.memory.owes_status = false;
        if self.ending == Ending::Reported && !self.runner.process.settings.dry_run {
            // Even after a step has failed: what the others are told does not rest on it.
            if let Err(problem) = self.write_dependents().await
                && !self.report.is_error()
            {
                self.report.outcome = Err(problem);
            }
            self.memory.owes_status = self.can_leave_status_to_poll(&stored);
            if !self.memory.owes_status {
                self.write_status(&stored).await;
            }
        }
        if self.report.fields.is_some() {
            METRICS.replace_readings(&mut self.memory.readings, std::mem::take(&mut self.report.readings));
        }
        self.announce(&stored).await;
        self.schedule();
    }

    /// A new object's first status says only that the cloud is at work, and is soon replaced. In a
    /// backlog, that write would hold up all the others.
    fn can_leave_status_to_poll(&self, stored: &Status) -> bool {
        let is_new = R::HAS_STATUS && status::conditions_of(stored).is_empty() && self.memory.verdict.is_none();
        let is_polled_soon =
            self.memory.attempt.is_polling && self.runner.process.settings.poll().min <= STATUS_MAY_WAIT;
        is_new && is_polled_soon && !self.report.is_error() && self.runner.seats.has_backlog()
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
                self.memory.attempt.rejected_statuses.insert(report_digest(&self.report));
                self.report.notices.push(Notice::warning("WriteRejected", format!("cannot write the status: {cause}")));
            }
        }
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
        let Decision { steps, is_held, ledger, report, .. } = decision;
        let steps = if *is_held { &[] } else { steps.as_slice() };
        if self.process.settings.dry_run {
            let mut report = report.clone();
            report.notices.extend(steps.iter().map(rehearsal));
            return memory.has_said(&report);
        }
        let is_working =
            report.outcome.as_ref().is_err_and(|problem| matches!(problem.next, Next::Waiting | Next::Retry));
        steps.is_empty()
            && !is_working
            && is_claimed::<R>(object, &identity::annotations(&inputs.subject.identity, ledger))
            && self.status_due(object, &object.status(), report, memory).is_none()
            && report.dependents.iter().all(|dependent| dependent.status_due(memory).is_none())
            && (R::HAS_STATUS || memory.has_said(report))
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
        let was_rejected = || memory.attempt.rejected_statuses.contains(&report_digest(report));
        (R::HAS_STATUS && self.pruned.differs(stored, &wanted) && !was_rejected()).then_some(wanted)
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

fn report_digest(report: &Report) -> String {
    digest(&(notice_digest(&verdict(&report.outcome)), &report.fields, &report.pause))
}
