//! What calls to any cloud have in common: how a failure is classed, and how much a read may return.

pub mod reads;

use std::fmt::Display;

use crate::problem::{Cause, ErrorClass, Problem};

/// A failed call. `?` turns it into a [`Problem`] that is retried with backoff.
pub trait CloudError: Display + Sized {
    /// The cloud's name for the call.
    fn operation(&self) -> &'static str;

    fn class(&self) -> ErrorClass;

    /// False only if the request was never sent, or the cloud plainly refused it.
    fn may_have_happened(&self) -> bool;

    /// What the user can do about it, if anything.
    fn fix(&self) -> Option<String>;

    /// The cloud's id for the call.
    fn trace(&self) -> Option<&str> {
        None
    }

    /// For a request that the cloud will never accept as it is.
    fn into_terminal(self, fix: &str) -> Problem {
        describe(&self, Problem::terminal("Rejected", format!("{self}; {fix}")))
    }

    /// For a failure that deserves a reason or a fix of its own.
    fn into_retry(self, reason: &'static str, fix: &str) -> Problem {
        describe(&self, Problem::retry(reason, format!("{self}; {fix}")))
    }
}

impl<E: CloudError> From<E> for Problem {
    fn from(error: E) -> Self {
        let reason = match error.class() {
            ErrorClass::NoCredentials => "NoCredentials",
            ErrorClass::Unauthenticated => "Unauthenticated",
            ErrorClass::AccessDenied => "AccessDenied",
            ErrorClass::Throttled => "Throttled",
            ErrorClass::Unreachable => "CloudUnreachable",
            ErrorClass::NotFound | ErrorClass::Other => "CloudError",
        };
        match error.fix() {
            Some(fix) => error.into_retry(reason, &fix),
            None => describe(&error, Self::retry(reason, error.to_string())),
        }
    }
}

fn describe(error: &impl CloudError, problem: Problem) -> Problem {
    Problem { trace: error.trace().map(Box::from), ..problem }
        .during(error.operation())
        .because(Cause::Cloud(error.class()))
}
