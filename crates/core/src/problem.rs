//! How a reconcile ends, and what happens next.

use std::{fmt::Display, time::Duration};

use serde::Serialize;

use crate::text;

/// The result of a reconcile over one object.
pub type Outcome = Result<Ready, Problem>;

/// The cloud is as the object asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ready {
    pub reason: &'static str,
    pub message: String,
}

impl Ready {
    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: text::message(message.as_ref()) }
    }
}

/// What brings about the next reconcile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Next {
    /// The cloud is working. Requeue at growing intervals.
    Waiting,
    /// Somebody else has to act. The resync or a watch will notice.
    Blocked,
    /// A call failed. Try again after the object's backoff.
    Retry,
    /// Nothing will help until an input changes, in the cluster or the cloud.
    Terminal,
}

/// What a problem comes from, for code that must tell problems apart. Reasons and messages are for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Cause {
    InvalidInput,
    /// An object that the spec refers to cannot be used yet.
    ReferenceNotReady,
    ReferenceStalled,
    Paused,
    Drifted,
    OtherCluster,
    /// A kind cannot be listed.
    KindUnavailable,
    /// The cloud is still deleting the resource.
    Deleting,
    Cloud(ErrorClass),
    AddFinalizer,
    RemoveFinalizer,
    WriteStatus,
    Other,
}

/// The ways in which a call to any cloud fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ErrorClass {
    NoCredentials,
    Unauthenticated,
    AccessDenied,
    NotFound,
    Throttled,
    Unreachable,
    Other,
}

/// Why an object is not ready.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub next: Next,
    pub cause: Cause,
    /// Stable and in `PascalCase`: it becomes the reason of conditions and Events.
    pub reason: &'static str,
    /// The cause and the fix. The same fault must give the same text, or status would churn.
    pub message: String,
    /// The call that failed, if one did.
    pub operation: Option<&'static str>,
    /// The longest delay between polls, where `--poll-max` would be too slow.
    pub poll_limit: Option<Duration>,
    /// The cloud's id for the failed call. It differs each time, so it is kept out of the message.
    #[serde(skip)]
    pub trace: Option<Box<str>>,
}

impl Problem {
    pub fn new(next: Next, reason: &'static str, message: impl AsRef<str>) -> Self {
        let message = text::message(message.as_ref());
        Self { next, cause: Cause::Other, reason, message, operation: None, poll_limit: None, trace: None }
    }

    pub fn waiting(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Next::Waiting, reason, message)
    }

    pub fn blocked(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Next::Blocked, reason, message)
    }

    pub fn retry(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Next::Retry, reason, message)
    }

    pub fn terminal(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Next::Terminal, reason, message)
    }

    /// A fault in what the user wrote at `path`.
    pub fn invalid(path: impl Display, fault: impl Display) -> Self {
        Self::terminal("InvalidSpec", format!("{path}: {fault}")).because(Cause::InvalidInput)
    }

    /// For what an object asks, but the administrator has not turned on.
    pub fn not_allowed(what: &str, flag: &str) -> Self {
        Self::terminal(
            "NotAllowed",
            format!("{what} needs the controller to run with {flag}; ask for that, or remove it"),
        )
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// The same problem in other words.
    pub fn reworded(&self, message: impl AsRef<str>) -> Self {
        Self { message: text::message(message.as_ref()), ..self.clone() }
    }

    pub fn during(self, operation: &'static str) -> Self {
        Self { operation: Some(operation), ..self }
    }

    /// The message, with what the cloud's support will ask for.
    pub fn traced(&self) -> String {
        match &self.trace {
            Some(trace) => text::message(&format!("{} (trace id {trace})", self.message)),
            None => self.message.clone(),
        }
    }

    pub fn poll_within(self, limit: Duration) -> Self {
        Self { poll_limit: Some(limit), ..self }
    }
}

/// Collects the faults in an object by field path, so that one message can name them all.
#[derive(Debug, Default)]
pub struct FieldErrors(Vec<String>);

impl FieldErrors {
    pub fn add(&mut self, path: impl Display, fault: impl Display) {
        self.0.push(format!("{path}: {fault}"));
    }

    /// The value, or nothing once its fault is noted.
    pub fn check<T>(&mut self, path: impl Display, result: Result<T, String>) -> Option<T> {
        result.map_err(|fault| self.add(path, fault)).ok()
    }

    pub fn into_result(self) -> Result<(), Problem> {
        if self.0.is_empty() {
            return Ok(());
        }
        Err(Problem::terminal("InvalidSpec", text::some_of(self.0, "; ")).because(Cause::InvalidInput))
    }
}
