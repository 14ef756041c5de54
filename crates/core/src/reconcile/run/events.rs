//! A reconcile's Events and log lines. Only what the last reconcile did not emit is emitted.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::ObjectReference;

use super::{Conclusion, Run};
use crate::{
    digest::digest,
    kube::Event,
    metrics::METRICS,
    problem::{Cause, Next, Problem},
    reconcile::{ObjectState, Step},
    resource::conditions::Condition,
    text,
};

/// The object that a reconcile's own Events are about, as it was before its status was written.
pub(in crate::reconcile) struct Regarding {
    pub reference: ObjectReference,
    /// None for a kind that has no status.
    pub conditions: Option<Vec<Condition>>,
    pub is_deleting: bool,
}

pub(in crate::reconcile) fn dry_run_event<R>(step: &impl Step<R>) -> Event {
    Event::normal("DryRun", format!("would {}", step.summary()))
}

fn digest_of(Event { reason, message, .. }: &Event) -> String {
    digest(&(reason, message))
}

impl Conclusion {
    /// Each Event with its digest, and the dependent that it is for, if any.
    fn events(&self) -> impl Iterator<Item = (String, Option<&ObjectReference>, &Event)> {
        let own = self.own_events().map(|event| (None, event));
        let others =
            self.report.dependents.iter().flat_map(|to| to.events.iter().map(|event| (Some(&to.reference), event)));
        own.chain(others).map(|(to, event)| (digest(&(to.map(|to| &to.uid), event.reason, &event.message)), to, event))
    }

    pub fn outcome_digest(&self) -> String {
        digest_of(&Event::of(&self.outcome))
    }

    pub fn was_emitted(&self, state: &ObjectState) -> bool {
        state.outcome == Some(self.outcome_digest())
            && self.events().all(|(digest, ..)| state.emitted.contains(&digest))
    }
}

impl Run<'_> {
    pub(super) fn emit_events(&mut self, regarding: Option<&Regarding>) {
        let (own, mut emitted) = (regarding.map(|object| &object.reference), HashSet::new());
        for (digest, dependent, event) in self.conclusion.events() {
            if !self.state.emitted.contains(&digest) && !emitted.contains(&digest) {
                // One that finds the queue full is not noted, so a later reconcile sends it.
                if !self.publish(dependent.or(own), event) {
                    continue;
                }
                if self.conclusion.drift.as_ref() == Some(event) {
                    METRICS.drifts.with([&self.workers.label]).inc();
                }
                if dependent.is_none() {
                    self.log(event);
                    self.state.last_event = event.is_warning.then(|| digest_of(event)).or(self.state.last_event.take());
                }
            }
            emitted.insert(digest);
        }
        if self.is_stale || !self.conclusion.is_planned {
            emitted.extend(self.state.emitted.drain());
        }
        self.state.emitted = emitted;

        self.applied.iter().for_each(|step| self.log(&Event::normal("Applied", step)));
        if !self.applied.is_empty() {
            self.publish(own, &Event::normal("Applied", text::some_of(&self.applied, "; ")));
        }
        if !self.is_stale {
            self.emit_outcome(regarding);
        }
    }

    fn emit_outcome(&mut self, regarding: Option<&Regarding>) {
        let (outcome, conditions) = (&self.conclusion.outcome, regarding.and_then(|object| object.conditions.as_ref()));
        let (event, before) = (Event::of(outcome), self.state.outcome.replace(self.conclusion.outcome_digest()));
        let is_in_status = conditions.into_iter().flatten().any(|old| old.message.as_ref() == Some(&event.message));
        if before == self.state.outcome || (before.is_none() && is_in_status && !event.is_warning) {
            return;
        }
        self.log_outcome();
        let last_event = if outcome.is_ok() { self.state.last_event.take() } else { self.state.last_event.clone() };
        // Drift has an Event of its own.
        let is_drift = outcome.as_ref().is_err_and(|problem| problem.cause == Cause::Drifted);
        let Some(object) = regarding.filter(|_| !is_in_status && !is_drift) else { return };
        // Where there is no status, Events tell of progress too, but not that all is still well after a restart.
        let is_due = event.is_warning || (conditions.is_none() && (before.is_some() || outcome.is_err()));
        if let Some(event) = self.workers.upstream.event(outcome, object.is_deleting).or(is_due.then_some(event)) {
            let sent = Some(digest_of(&event));
            let message = outcome.as_ref().err().map_or(event.message, Problem::traced);
            if sent == last_event || self.publish(Some(&object.reference), &Event { message, ..event }) {
                self.state.last_event = sent;
            } else {
                self.state.outcome = before;
            }
        }
    }

    fn log(&self, Event { is_warning, reason, message, .. }: &Event) {
        let (kind, object) = (&self.workers.kind, self.key);
        if *is_warning {
            tracing::warn!(%kind, %object, reason, "{message}");
        } else {
            tracing::info!(%kind, %object, reason, "{message}");
        }
    }

    fn log_outcome(&self) {
        let (kind, object) = (&self.workers.kind, self.key);
        match &self.conclusion.outcome {
            Err(Problem { next: Next::Waiting, reason, message, .. }) => {
                tracing::debug!(%kind, %object, reason, "{message}");
            }
            Err(problem @ Problem { reason, operation, .. }) if self.conclusion.is_error() => {
                let (operation, cause) = (operation.unwrap_or("plan"), problem.traced());
                tracing::error!(%kind, %object, reason, operation, cause, "the reconcile failed");
            }
            outcome => self.log(&Event::of(outcome)),
        }
    }

    fn publish(&self, regarding: Option<&ObjectReference>, event: &Event) -> bool {
        let connection = &self.workers.engine.connection;
        let (reporter, action) = self.workers.upstream.reporter().unwrap_or((connection.name, "Reconcile"));
        regarding.is_none_or(|regarding| event.publish(connection, regarding, reporter, action))
    }
}
