//! Failures that a test asks for.

use serde::Deserialize;

use crate::wire::Error;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// An operation's name, or `*`.
    pub operation: String,
    /// Only this account's calls.
    pub account: Option<String>,
    pub status: Option<u16>,
    pub code: Option<String>,
    pub message: Option<String>,
    #[serde(default)]
    pub delay_ms: u32,
    /// Without it, the fault stands until it is deleted.
    pub count: Option<u32>,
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

const STATUS_OF_CODE: [(&str, u16); 5] = [
    ("AccessDeniedException", 403),
    ("PermissionAlreadyExistsException", 409),
    ("ThrottlingException", 429),
    ("ServerInternalException", 500),
    ("ServiceUnavailableException", 503),
];

pub fn status_of(code: &str) -> u16 {
    STATUS_OF_CODE.iter().find(|(known, _)| known.starts_with(code)).map_or(400, |(_, status)| *status)
}

impl Fault {
    /// Either of the status and the code implies the other. A bare fault is a server error.
    pub fn error(&self) -> Option<Error> {
        let is_bare = self.delay_ms == 0 && self.when == When::Before;
        let status = self.status.or(self.code.as_deref().map(status_of)).or(is_bare.then_some(500))?;
        let usual = if status >= 500 { "ServerInternalException" } else { "InvalidParameterException" };
        let implied = STATUS_OF_CODE.iter().find(|(_, known)| *known == status).map_or(usual, |(code, _)| code);
        let message = self.message.clone().unwrap_or_else(|| "a fault injected into the simulator".to_owned());
        Some(Error { status, code: self.code.as_deref().unwrap_or(implied).to_owned(), message })
    }
}

#[derive(Default)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    /// The oldest fault that applies to this call, which uses up one of its count.
    pub fn take(&mut self, operation: &str, account: &str) -> Option<Fault> {
        let fault = self.0.iter_mut().find(|fault| {
            (fault.operation == operation || fault.operation == "*")
                && fault.account.as_deref().is_none_or(|only| only == account)
                && fault.count != Some(0)
        })?;
        fault.count = fault.count.map(|count| count - 1);
        Some(fault.clone())
    }
}
