//! Work that spans objects, and has no finalizer, record or status of its own.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

use super::{
    Conclusion, Dependent, Engine, Job, NoUpstream, ObjectState, Plan, Preview, Run, Step, Workers, concurrent,
    run::{first_failure, within_deadline},
};
use crate::{digest::digest, kube::Key, problem::Problem};

/// A reconciler whose plan is worked out from caches. Its steps are sent concurrently, as far as
/// [`Step::depends_on`] allows.
pub trait Aggregate: Send + Sync + 'static {
    /// All that the planner reads. It is taken whenever a key is enqueued, and is reconciled only if it has changed.
    type Snapshot: Serialize + Send + Sync;
    type Step: Step;

    /// What its keys are called in logs, metrics and plans.
    const KIND: &str;

    /// The pieces of work that there are now. Each is reconciled by itself.
    fn keys(&self) -> Vec<Key>;

    /// Whether `key` is among the [`keys`](Self::keys). Implement it where there are many.
    fn has(&self, key: &Key) -> bool {
        self.keys().contains(key)
    }

    fn snapshot(&self, key: &Key) -> impl Future<Output = Result<Self::Snapshot, Problem>> + Send;

    fn plan(snapshot: &Self::Snapshot, now: Timestamp) -> Plan<Self::Step>;

    /// Checks, before any step is sent, that the caches behind the snapshot were not out of date.
    fn confirm(&self, _snapshot: &Self::Snapshot) -> impl Future<Output = Result<(), Problem>> + Send {
        std::future::ready(Ok(()))
    }

    fn apply(&self, step: &Self::Step) -> impl Future<Output = Result<(), Problem>> + Send;

    /// The object to tell that this step has succeeded, with its Events.
    fn announce(&self, _step: &Self::Step) -> Option<Dependent> {
        None
    }
}

pub(crate) struct AggregateRunner<A> {
    aggregate: A,
    debounce: Duration,
    workers: Workers,
}

impl<A: Aggregate> AggregateRunner<A> {
    pub fn new(engine: &Arc<Engine>, aggregate: A, debounce: Duration) -> Self {
        Self { aggregate, debounce, workers: Workers::new(engine, A::KIND, &NoUpstream) }
    }

    async fn reconcile(&self, run: &mut Run<'_>, snapshot: &A::Snapshot) -> Result<(), Problem> {
        let (Plan { steps, outcome, report, .. }, engine) = (A::plan(snapshot, Timestamp::now()), &self.workers.engine);
        run.conclusion = Conclusion::new(outcome, report);
        if engine.flags.dry_run {
            run.dry_run(&steps);
            return Ok(());
        }
        self.aggregate.confirm(snapshot).await?;
        let send = |step| engine.while_leading(self.aggregate.apply(step));
        let mut failures = Vec::new();
        for (step, result) in concurrent::send(&steps, engine.flags.concurrency.into(), send).await {
            run.note_step(step, &result, Vec::new());
            run.conclusion.report.dependents.extend(result.as_ref().ok().and_then(|()| self.aggregate.announce(step)));
            failures.extend(result.err());
        }
        run.report_to_dependents().await;
        first_failure(failures)
    }
}

impl<A: Aggregate> Job for AggregateRunner<A> {
    fn workers(&self) -> &Workers {
        &self.workers
    }

    fn keys(&self) -> Vec<Key> {
        self.aggregate.keys()
    }

    fn has(&self, key: &Key) -> bool {
        self.aggregate.has(key)
    }

    fn debounce(&self) -> Duration {
        self.debounce
    }

    fn process<'a>(
        &'a self,
        key: &'a Key,
        state: &'a mut ObjectState,
        permit: OwnedSemaphorePermit,
    ) -> BoxFuture<'a, Option<Instant>> {
        Box::pin(async move {
            let (_permit, is_first) = (permit, state.inputs.is_none());
            let snapshot = async {
                self.workers.check_sources()?;
                self.aggregate.snapshot(key).await
            }
            .await;
            if state.set_inputs(digest(&snapshot)) || is_first || state.due.is_some_and(|due| due <= Instant::now()) {
                let mut run = Run::begin(&self.workers, key, state);
                if let Err(problem) = within_deadline(async { self.reconcile(&mut run, &snapshot?).await }).await {
                    run.conclusion.outcome = Err(problem);
                }
                run.finish(None);
            }
            state.due
        })
    }

    fn inputs<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move { Some(digest(&self.aggregate.snapshot(key).await)) })
    }

    fn preview(&self, key: Key) -> BoxFuture<'_, Option<Preview>> {
        Box::pin(async move {
            let Plan { steps, deferred, outcome, report, .. } = match self.aggregate.snapshot(&key).await {
                Ok(snapshot) => A::plan(&snapshot, Timestamp::now()),
                Err(problem) => Plan::new((), Err(problem)),
            };
            Some(Preview::new(A::KIND, &key, &steps, &deferred, Conclusion::new(outcome, report)))
        })
    }
}
