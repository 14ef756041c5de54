//! What to do about one resource's autoshift. Pure.
//!
//! ARC wants a practice run configuration before autoshift is turned on, and autoshift off before
//! that is deleted.

use std::time::Duration;

use derive_more::Display;
use hawser_core::{Clock, Outcome, Problem, Ready, text};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::desired::{Desired, in_our_spelling};
use crate::{
    cloud::{Practice, Resource},
    zone::ZoneId,
};

pub type Plan = hawser_core::Plan<Step, Record>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// A configuration takes no tags, so this is the only proof that it is ours.
    pub owned: bool,
    /// When a create was sent, until a read has shown its configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_at: Option<Timestamp>,
    /// The value of the annotation for which a practice run was last asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub practice_request: Option<String>,
}

#[derive(Clone, Debug, Display)]
pub enum Step {
    #[display("set up practice runs")]
    Create(Practice, Vec<String>),
    /// `from` is what ARC has. Only the lists that differ from it are sent.
    #[display("change the practice runs")]
    Update { from: Practice, to: Practice, details: Vec<String> },
    #[display("turn autoshift {}", if *_0 { "on" } else { "off" })]
    Switch(bool),
    #[display("stop the practice runs")]
    Delete,
    #[display("start a practice run away from {}", zone.0)]
    Practise { zone: ZoneId, request: String },
}

pub fn plan(mut record: Record, desired: &Desired, resource: &Resource) -> Plan {
    if let Some(elder) = &desired.elder {
        let message = format!("ZonalAutoshift {elder} named the same resource first; delete one of the two");
        return Plan::new(record, Err(Problem::blocked("AlreadyConfigured", message)));
    }
    let present = resource.practice.as_ref().map(in_our_spelling);
    if present.is_some() && !record.owned && !desired.adopts {
        let message =
            "the resource has a practice run configuration that something else made; set spec.adopt to take it over";
        return Plan::new(record, Err(Problem::blocked("AlreadyConfigured", message)));
    }
    record.owned = present.is_some() || (record.owned && (desired.practice.is_some() || record.attempted_at.is_some()));
    record.attempted_at.take_if(|_| present.is_some());

    let configure = match (present, &desired.practice) {
        (None, Some(to)) => Some(Step::Create(to.clone(), differences(&Practice::default(), to))),
        (Some(from), Some(to)) if from != *to => {
            Some(Step::Update { details: differences(&from, to), from, to: to.clone() })
        }
        (Some(_), None) => Some(Step::Delete),
        _ => None,
    };
    // Autoshift cannot be on without practice runs.
    let Some(is_enabled) = resource.is_autoshift_enabled.or(resource.practice.is_none().then_some(false)) else {
        let message = "arc-zonal-shift:GetManagedResource does not say whether autoshift is on";
        return Plan::new(record, Err(Problem::retry("CloudError", message)));
    };
    let switch = (is_enabled != desired.is_enabled).then_some(Step::Switch(desired.is_enabled));
    let steps = if desired.is_enabled { [configure, switch] } else { [switch, configure] };
    let message = match (desired.is_enabled, &desired.practice) {
        (true, _) => "autoshift is on, with weekly practice runs",
        (false, Some(_)) => {
            "autoshift is off, but weekly practice runs take place; remove spec.practiceRun to stop them"
        }
        (false, None) => "autoshift and practice runs are off",
    };
    conclude(record, steps.into_iter().flatten().collect(), Ok(Ready::new("Configured", message)))
}

/// There is no `resource` if it is gone, or is none of this object's business.
pub fn plan_deletion(record: Record, resource: Option<&Resource>, clock: Clock) -> Plan {
    if resource.is_some_and(|resource| resource.practice.is_none()) && clock.is_pending(record.attempted_at) {
        return Plan::new(record, Err(Problem::waiting("CreateUnconfirmed", "the configuration may yet show up")));
    }
    let done = Ok(Ready::new("Deleted", "this object has no configuration left to delete"));
    let Some(resource) = resource.filter(|resource| resource.practice.is_some()) else {
        return Plan::new(record, done);
    };
    if let Some(zone) = resource.applied_autoshift() {
        let message = format!(
            "turning autoshift off now would send traffic back to {}, so deletion waits for AWS to end its shift; \
             to keep the configuration and go now, set spec.deletionPolicy to Retain",
            zone.0
        );
        return Plan::new(record, Err(Problem::blocked("AutoshiftActive", message)));
    }
    let steps =
        (resource.is_autoshift_enabled != Some(false)).then_some(Step::Switch(false)).into_iter().chain([Step::Delete]);
    Plan { steps: steps.collect(), ..Plan::new(record, done) }
}

fn conclude(record: Record, steps: Vec<Step>, at_rest: Outcome) -> Plan {
    let working = Problem::waiting("Configuring", "ARC is being updated").poll_within(Duration::from_secs(2));
    let outcome = if steps.is_empty() { at_rest } else { Err(working) };
    Plan { steps, ..Plan::new(record, outcome) }
}

fn differences(from: &Practice, to: &Practice) -> Vec<String> {
    let lists = [
        ("outcomeAlarms", &from.outcome_alarms, &to.outcome_alarms),
        ("blockingAlarms", &from.blocking_alarms, &to.blocking_alarms),
        ("blockedDates", &from.blocked_dates, &to.blocked_dates),
        ("blockedWindows", &from.blocked_windows, &to.blocked_windows),
        ("allowedWindows", &from.allowed_windows, &to.allowed_windows),
    ];
    let changed = lists.into_iter().filter(|(_, from, to)| from != to);
    changed.map(|(field, _, to)| format!("{field}: [{}]", text::join(to, ", "))).collect()
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Create(..) => "CreatePracticeRunConfiguration",
            Self::Update { .. } => "UpdatePracticeRunConfiguration",
            Self::Switch(_) => "UpdateZonalAutoshiftConfiguration",
            Self::Delete => "DeletePracticeRunConfiguration",
            Self::Practise { .. } => "StartPracticeRun",
        }
    }

    fn details(&self) -> &[String] {
        match self {
            Self::Create(_, details) | Self::Update { details, .. } => details,
            _ => &[],
        }
    }

    fn is_create(&self) -> bool {
        matches!(self, Self::Create(..))
    }

    fn is_maintenance(&self) -> bool {
        matches!(self, Self::Practise { .. })
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        match self {
            Self::Create(..) => (record.owned, record.attempted_at) = (true, Some(now)),
            Self::Practise { request, .. } => record.practice_request = Some(request.clone()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
