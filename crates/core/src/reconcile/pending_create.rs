//! The protocol for a create whose outcome is unknown, because its reply was lost or the process died.
//!
//! 1. [`Step::before_send`] puts the time into the record, and the record is stored before the call.
//! 2. If the cloud plainly refuses, [`Effects::undo_if_refused`] restores the record. The time of an
//!    earlier create comes back with it, since that one may still show up.
//! 3. After any other failure `before_send` runs again on the earlier record, since the call may have taken long to fail.
//! 4. While [`Clock::is_pending`], a listing without the resource does not prove that it is absent.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::Step;
use crate::{cloud::CloudError, kube::Event};

/// The time, as a planner sees it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Timestamp,
    /// How long something just created may be missing from the cloud's listings.
    pub visibility_window: SignedDuration,
}

impl Clock {
    /// Whether what was requested at this time may exist, though the cloud does not list it yet.
    pub fn is_pending(self, requested_at: impl Into<Option<Timestamp>>) -> bool {
        requested_at.into().is_some_and(|at| self.now.duration_since(at) < self.visibility_window)
    }
}

/// What a step leaves behind, beside its change in the cloud. It counts even when the step fails.
pub struct Effects<R> {
    /// It is stored as soon as the step returns.
    pub record: R,
    /// Why the step did not work, where that should not stop later steps.
    pub events: Vec<Event>,
    /// A merge patch of the status, which was planned from what was observed before the step.
    pub status: Option<Value>,
    before: R,
    as_sent: R,
}

impl<R: Clone + PartialEq> Effects<R> {
    pub fn before_send(step: &impl Step<R>, before: R, now: Timestamp) -> Self {
        let mut record = before.clone();
        step.before_send(&mut record, now);
        Self { as_sent: record.clone(), record, events: Vec::new(), status: None, before }
    }

    /// Takes back what [`Step::before_send`] noted, for a write that did not happen.
    pub fn undo(&mut self) {
        self.record = self.before.clone();
    }

    pub fn undo_if_refused(&mut self, error: &impl CloudError) {
        if !error.may_have_happened() {
            self.undo();
        }
    }

    pub(super) fn after_failure(&mut self, step: &impl Step<R>, now: Timestamp) {
        if self.record == self.as_sent {
            self.undo();
            step.before_send(&mut self.record, now);
        }
    }
}
