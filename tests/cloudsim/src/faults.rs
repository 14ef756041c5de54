//! Failures that a test asks for.

use serde::Deserialize;

use crate::{
    codes::Codes,
    settings::Settings,
    wire::{Caller, Error, Invocation},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// An operation's name, or `*`.
    pub operation: String,
    /// Only this service's calls, by its name in the call log.
    pub service: Option<String>,
    /// Only this account's calls.
    pub account: Option<String>,
    /// Only callers with this in their user agent.
    pub agent: Option<String>,
    /// Only calls with this in their input.
    pub containing: Option<String>,
    pub status: Option<u16>,
    pub code: Option<String>,
    pub message: Option<String>,
    /// For ARC, whose codes are too few to tell its refusals apart.
    pub reason: Option<String>,
    #[serde(default)]
    pub delay_ms: u32,
    /// Without it, the fault stands until it is deleted.
    pub count: Option<u32>,
    /// The share of the calls that it strikes. Without it, all.
    pub chance: Option<f64>,
    #[serde(default)]
    pub when: When,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum When {
    #[default]
    Before,
    /// The call takes effect. Then the reply is the fault's error or, without one, is dropped.
    After,
}

impl Fault {
    pub fn covers(&self, service: &str, operation: &str) -> bool {
        (self.operation == operation || self.operation == "*")
            && self.service.as_deref().is_none_or(|only| only == service)
    }

    /// Either of the status and the code implies the other. A bare fault is a server error.
    pub fn error(&self, codes: &Codes, settings: &Settings) -> Option<Error> {
        let is_bare = self.delay_ms == 0 && self.when == When::Before;
        let implied = self.code.as_deref().map(|code| codes.status_on_wire(code, settings));
        let status = self.status.or(implied).or(is_bare.then_some(500))?;
        let message = self.message.clone().unwrap_or_else(|| "a fault injected into the simulator".to_owned());
        let details = self.reason.iter().map(|reason| (Error::REASON, reason.clone())).collect();
        Some(Error { status, details, ..codes.error(self.code.as_deref().unwrap_or(codes.code_of(status)), message) })
    }
}

#[derive(Default)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    /// The oldest fault that applies to this call, which uses up one of its count.
    pub fn take(&mut self, call: &Invocation, caller: &Caller) -> Option<Fault> {
        let fault = self.0.iter_mut().find(|fault| {
            fault.covers(call.service, call.operation)
                && fault.account.as_deref().is_none_or(|only| only == caller.account)
                && fault.agent.as_deref().is_none_or(|only| caller.agent.contains(only))
                && fault.containing.as_deref().is_none_or(|only| call.input.to_string().contains(only))
                && fault.count != Some(0)
                && fault.chance.is_none_or(|chance| fastrand::f64() < chance)
        })?;
        fault.count = fault.count.map(|count| count - 1);
        Some(fault.clone())
    }
}
