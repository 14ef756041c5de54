//! A whole plan, and the exit code that it earns.

use std::process::ExitCode;

use clap::{ValueEnum, builder::TypedValueParser};
use serde::Serialize;

use crate::{reconcile::Preview, text};

const HAS_CHANGES: u8 = 2;
const FAILED_GATE: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Gate {
    Destructive,
    #[value(alias = "warnings")]
    Warning,
}

impl Gate {
    /// It takes spaces after commas.
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        |value: &str| Self::from_str(text::trim(value), true).map_err(|_| "use destructive or warning")
    }
}

/// Programs read its JSON form.
#[derive(Default, Serialize)]
pub(super) struct Report {
    pub changes: usize,
    /// How many of the changes are.
    pub destructive: usize,
    pub warnings: usize,
    pub errors: usize,
    /// Why there is no plan at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub objects: Vec<Preview>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A part of the base could not be read, so there may be deletions that it does not show.
    #[serde(skip)]
    pub is_incomplete: bool,
}

impl Report {
    pub fn with(self, more: Vec<Preview>) -> Self {
        let mut objects = [self.objects, more].concat();
        objects.sort_by(|a, b| (&a.kind, &a.namespace, &a.name).cmp(&(&b.kind, &b.namespace, &b.name)));
        let steps = || objects.iter().flat_map(|object| &object.steps);
        Self {
            changes: steps().count(),
            destructive: steps().filter(|step| step.destructive).count(),
            warnings: objects.iter().map(|object| object.warnings.len()).sum(),
            errors: objects.iter().filter(|object| object.error).count(),
            objects,
            ..self
        }
    }

    /// Such as "2 changes (1 destructive), 1 warning".
    pub fn summary(&self) -> String {
        let destructive =
            if self.destructive > 0 { format!(" ({} destructive)", self.destructive) } else { String::new() };
        let others = [(self.warnings, "warning"), (self.errors, "error")].into_iter().filter(|(count, _)| *count > 0);
        let others = others.map(|(count, noun)| text::count(count, noun));
        text::join([text::count(self.changes, "change") + &destructive].into_iter().chain(others), ", ")
    }

    pub fn exit_code(&self, gates: &[Gate]) -> ExitCode {
        match self {
            Self { errors: 1.., .. } => ExitCode::FAILURE,
            Self { destructive: 1.., .. } | Self { is_incomplete: true, .. } if gates.contains(&Gate::Destructive) => {
                FAILED_GATE.into()
            }
            Self { warnings: 1.., .. } if gates.contains(&Gate::Warning) => FAILED_GATE.into(),
            Self { changes: 1.., .. } => HAS_CHANGES.into(),
            _ => ExitCode::SUCCESS,
        }
    }
}
