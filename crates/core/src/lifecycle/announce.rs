//! Events and log lines. Only what the last pass did not say is said.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;

use super::{
    Reconciler,
    decision::{DRIFTED, Report},
    memory::Memory,
    pass::{Ending, Pass},
    status::{self, Status},
};
use crate::{Next, Notice, Outcome, Problem, digest, events, metrics::METRICS, text};

impl Report {
    /// Each notice with its digest, and the dependent that it is for, if it is not for the subject.
    fn tidings(&self) -> impl Iterator<Item = (String, Option<&ObjectReference>, &Notice)> {
        let own = self.notices.iter().map(|notice| (None, notice));
        let others =
            self.dependents.iter().flat_map(|to| to.notices.iter().map(|notice| (Some(&to.reference), notice)));
        own.chain(others).map(|(to, notice)| (digest(&(to.map(|to| &to.uid), notice_digest(notice))), to, notice))
    }
}

impl Memory {
    pub fn has_said(&self, report: &Report) -> bool {
        self.verdict == Some(notice_digest(&verdict(&report.outcome)))
            && report.tidings().all(|(digest, ..)| self.said.contains(&digest))
    }
}

impl<R: Reconciler> Pass<'_, R> {
    pub(super) async fn announce(&mut self, stored: &Status) {
        let mut said = HashSet::new();
        for (digest, dependent, notice) in self.report.tidings() {
            if !self.memory.said.contains(&digest) && !said.contains(&digest) {
                if notice.reason == DRIFTED {
                    METRICS.drifts.with([&self.runner.label]).inc();
                }
                if dependent.is_none() {
                    self.log(notice);
                }
                self.publish(dependent, notice).await;
            }
            said.insert(digest);
        }
        // A pass that did not get as far as a plan takes back nothing that was said before.
        if self.ending == Ending::Stale || self.report.fields.is_none() {
            said.extend(self.memory.said.drain());
        }
        self.memory.said = said;

        for step in &self.applied {
            self.log(&Notice::normal("Applied", step));
        }
        if !self.applied.is_empty() {
            self.publish(None, &Notice::normal("Applied", text::some_of(&self.applied, "; "))).await;
        }
        if self.ending != Ending::Stale {
            self.announce_verdict(stored).await;
        }
    }

    async fn announce_verdict(&mut self, stored: &Status) {
        let verdict = verdict(&self.report.outcome);
        let before = self.memory.verdict.replace(notice_digest(&verdict));
        let is_in_status =
            status::conditions_of(stored).iter().any(|old| old.message.as_ref() == Some(&verdict.message));
        if before == self.memory.verdict || (before.is_none() && is_in_status && !verdict.is_warning) {
            return;
        }
        self.log_outcome();
        // Where there is no status, Events tell of progress too. That all is well after a restart is no news.
        let is_progress = !R::HAS_STATUS && (before.is_some() || self.report.outcome.is_err());
        let peer_reason = R::peer_event(&self.report.outcome, self.writer.object.meta().deletion_timestamp.is_some());
        // Drift has had its Event already.
        if (verdict.is_warning || is_progress || peer_reason.is_some()) && !is_in_status && verdict.reason != DRIFTED {
            let message = self.report.outcome.as_ref().err().map_or(verdict.message, Problem::traced);
            self.publish(None, &Notice { reason: peer_reason.unwrap_or(verdict.reason), message, ..verdict }).await;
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
            Err(problem @ Problem { reason, operation, .. }) if self.report.is_error() => {
                let (operation, cause) = (operation.unwrap_or("plan"), problem.traced());
                tracing::error!(%kind, %object, reason, operation, cause, "the pass failed");
            }
            outcome => self.log(&verdict(outcome)),
        }
    }

    async fn publish(&self, dependent: Option<&ObjectReference>, notice: &Notice) {
        let own = || R::IS_STORED.then(|| self.writer.object.object_ref(&()));
        let Some(regarding) = dependent.cloned().or_else(own) else { return };
        events::publish(&self.runner.process, regarding, notice, R::byline(notice.reason)).await;
    }
}

pub(super) fn verdict(outcome: &Outcome) -> Notice {
    match outcome {
        Ok(ready) => Notice::normal(ready.reason, &ready.message),
        Err(problem) if problem.next == Next::Waiting => Notice::normal(problem.reason, &problem.message),
        Err(problem) => Notice::warning(problem.reason, &problem.message),
    }
}

pub(super) fn notice_digest(notice: &Notice) -> String {
    digest(&(notice.reason, &notice.message))
}
