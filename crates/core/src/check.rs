//! The results of `doctor`.

/// What one check found.
pub enum CheckResult {
    Fine(String),
    /// It could not be told, or does no harm.
    Note(String),
    /// With the fix.
    Fault(String),
}

impl CheckResult {
    /// Makes a fault a note, for what the controller can do without.
    pub fn excused(self, excuse: &str) -> Self {
        if let Self::Fault(fault) = self { Self::Note(format!("{fault}. {excuse}")) } else { self }
    }
}

impl<E: std::fmt::Display> From<Result<String, E>> for CheckResult {
    fn from(result: Result<String, E>) -> Self {
        result.map_or_else(|fault| Self::Fault(fault.to_string()), Self::Fine)
    }
}
