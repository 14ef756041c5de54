//! The results of `doctor`.

use std::fmt::Display;

/// What one check found.
pub enum CheckResult {
    Fine(String),
    /// It could not be determined, or does no harm.
    Note(String),
    /// With the fix.
    Fault(String),
}

/// A result, with what was checked.
pub struct Check {
    pub subject: String,
    pub result: CheckResult,
}

impl Check {
    pub fn new(subject: impl Into<String>, result: Result<String, impl Display>) -> Self {
        let result = result.map_or_else(|fault| CheckResult::Fault(fault.to_string()), CheckResult::Fine);
        Self { subject: subject.into(), result }
    }

    /// Makes a fault a note, for what the controller can do without.
    pub fn excused(self, excuse: &str) -> Self {
        let CheckResult::Fault(fault) = self.result else { return self };
        Self { result: CheckResult::Note(format!("{fault}. {excuse}")), ..self }
    }
}
