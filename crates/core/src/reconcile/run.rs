//! One reconcile, as far as it is the same for every reconciler. Each ends here, with its Events, its metrics
//! and the time of the next.

mod events;

use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

pub(super) use self::events::{Regarding, dry_run_event};
use super::{Engine, ObjectState, RejectedStep, Report, Step, Workers};
use crate::{
    digest::digest,
    kube::{
        Event, Key,
        client::{CONFLICT, NOT_FOUND, UNPROCESSABLE},
    },
    metrics::METRICS,
    problem::{Next, Outcome, Problem},
};

/// A backstop behind the deadline on each call. Cutting a reconcile short is as safe as a crash.
const DEADLINE: Duration = Duration::from_mins(10);

/// How a reconcile ends, as it is told to people.
#[derive(Clone, Debug)]
pub(super) struct Conclusion {
    pub outcome: Outcome,
    pub report: Report,
    /// False if the reconcile ended before it had a plan. What earlier ones reported then stays.
    pub is_planned: bool,
    /// The steps are not to be sent, and the outcome says why.
    pub is_held: bool,
    pub resync_soon: bool,
    /// Why the object is paused, if it is.
    pub pause: Option<String>,
    pub drift: Option<Event>,
}

impl Conclusion {
    pub fn unplanned(outcome: Outcome) -> Self {
        Self { is_planned: false, ..Self::new(outcome, Report::default()) }
    }

    pub fn new(outcome: Outcome, report: Report) -> Self {
        Self { outcome, report, is_planned: true, is_held: false, resync_soon: false, pause: None, drift: None }
    }

    /// An object that waits for something to appear may be stalled, but nothing has gone wrong.
    pub fn is_error(&self) -> bool {
        self.outcome.as_ref().is_err_and(|problem| match problem.next {
            Next::Retry => true,
            Next::Terminal => !self.resync_soon,
            Next::Waiting | Next::Blocked => false,
        })
    }

    pub fn own_events(&self) -> impl Iterator<Item = &Event> {
        self.report.events.iter().chain(&self.drift)
    }
}

pub(super) struct Run<'a> {
    pub workers: &'a Workers,
    pub key: &'a Key,
    pub state: &'a mut ObjectState,
    pub conclusion: Conclusion,
    /// An object changed under the reconcile, so it starts again.
    pub is_stale: bool,
    /// The steps that the cloud accepted.
    applied: Vec<String>,
    began: Instant,
}

pub(super) async fn within_deadline(work: impl Future<Output = Result<(), Problem>>) -> Result<(), Problem> {
    let timed_out = |_| Err(Problem::retry("Timeout", "the reconcile took over ten minutes"));
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(timed_out)
}

/// The failure to report. One that sets a timer comes first, or nothing would send its step again.
pub(super) fn first_failure(failures: Vec<Problem>) -> Result<(), Problem> {
    failures.into_iter().min_by_key(|failure| failure.next == Next::Terminal).map_or(Ok(()), Err)
}

pub(super) fn step_digest<R>(step: &impl Step<R>) -> String {
    digest(&(step.to_string(), step.details()))
}

impl<'a> Run<'a> {
    pub fn begin(workers: &'a Workers, key: &'a Key, state: &'a mut ObjectState) -> Self {
        METRICS.active_workers.with([&workers.label]).inc();
        let (conclusion, began) = (Conclusion::unplanned(Err(Problem::waiting("Planning", ""))), Instant::now());
        state.checked_at = Some(began);
        Self { workers, key, state, conclusion, is_stale: false, applied: Vec::new(), began }
    }

    /// Reports the steps in place of sending them.
    pub fn dry_run<R>(&mut self, steps: &[impl Step<R>]) {
        for step in steps {
            METRICS.steps.with([&self.workers.label, step.operation(), "dry_run"]).inc();
            self.conclusion.report.events.push(dry_run_event(step));
        }
    }

    pub fn note_step<R>(&mut self, step: &impl Step<R>, result: &Result<(), Problem>, events: Vec<Event>) {
        self.state.last_cloud_write = Some(Instant::now());
        let has_worked = result.is_ok() && events.is_empty();
        let result_label = if has_worked { "applied" } else { "failed" };
        METRICS.steps.with([&self.workers.label, step.operation(), result_label]).inc();
        self.applied.extend(has_worked.then(|| step.summary()));
        self.conclusion.report.events.extend(events);

        let (rejected, digest) = (&mut self.state.attempt.rejected_steps, step_digest(step));
        rejected.retain(|rejected| rejected.digest != digest);
        if let Err(problem @ Problem { next: Next::Terminal, .. }) = result {
            rejected.push(RejectedStep { digest, problem: problem.clone(), at: Timestamp::now() });
        }
    }

    /// Notes a status that Kubernetes will never accept, so that it is not sent again.
    pub fn note_rejected_status(&mut self, digest: String, message: &str) {
        METRICS.rejected_writes.with([&self.workers.label]).inc();
        self.state.attempt.rejected_statuses.insert(digest);
        self.conclusion.report.events.push(Event::warning("WriteRejected", message));
    }

    /// Writes each dependent's status that is due, once. One that fails stops no other.
    pub async fn write_dependents(&mut self) -> Result<(), Problem> {
        let (Engine { connection, flags, .. }, attempt) = (&*self.workers.engine, &self.state.attempt);
        let due = self.conclusion.report.dependents.iter_mut().filter(|dependent| dependent.is_due(attempt));
        let writes = due.map(|dependent| async move {
            let digest = dependent.status_digest();
            dependent.write_status(connection).await.err().map(|error| (dependent.to_string(), digest, error))
        });
        let writes = stream::iter(writes.collect::<Vec<_>>()).buffer_unordered(flags.concurrency.into());
        let mut result = Ok(());
        for (name, digest, error) in writes.filter_map(std::future::ready).collect::<Vec<_>>().await {
            match error.code {
                Some(NOT_FOUND) => {}
                Some(CONFLICT) => result = Err(self.stale(&name)),
                Some(UNPROCESSABLE) => {
                    self.note_rejected_status(digest, &format!("cannot write the status of {name}: {error}"));
                }
                _ => result = Err(error.into_problem("write the status of an object that it serves")),
            }
        }
        result
    }

    /// The same, even after a step has failed: what the dependents are told does not depend on it.
    pub async fn report_to_dependents(&mut self) {
        if let Err(problem) = self.write_dependents().await
            && !self.conclusion.is_error()
        {
            self.conclusion.outcome = Err(problem);
        }
    }

    pub fn stale(&mut self, object: &str) -> Problem {
        self.is_stale = true;
        Problem::waiting("Stale", format!("{object} changed during the reconcile"))
    }

    pub fn finish(mut self, regarding: Option<&Regarding>) {
        let Workers { engine, label, .. } = self.workers;
        if self.conclusion.is_planned {
            METRICS.replace_gauges(&mut self.state.gauges, std::mem::take(&mut self.conclusion.report.gauges));
        }
        self.emit_events(regarding);

        let outcome = &self.conclusion.outcome;
        let next = outcome.as_ref().err().map(|problem| problem.next);
        let result = if self.is_stale {
            self.state.due = Some(Instant::now() + self.state.attempt.delay_after_conflict(&engine.flags));
            "requeue"
        } else {
            // A dry run set nothing in motion, so it has nothing to poll for.
            let delay = self.state.attempt.delay_after(outcome, &engine.flags);
            let delay = delay.filter(|_| !(engine.flags.dry_run && next == Some(Next::Waiting)));
            self.state.due = delay.map(|delay| Instant::now() + delay);
            self.state.count(label, Some(outcome));
            if self.conclusion.is_error() {
                METRICS.errors.with([label]).inc();
                METRICS.terminal_errors.with([label]).inc_by((next == Some(Next::Terminal)).into());
                "error"
            } else {
                delay.map_or("success", |_| "requeue_after")
            }
        };
        METRICS.reconciles.with([label, result]).inc();
        METRICS.active_workers.with([label]).dec();
        METRICS.reconcile_seconds.with([label]).observe(self.began.elapsed().as_secs_f64());
    }
}
