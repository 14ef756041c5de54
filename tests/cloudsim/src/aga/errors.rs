//! Global Accelerator's refusals, which are all HTTP 400.

use crate::wire::Error;

/// `kind` is the code without its suffix.
pub fn error(kind: &str, message: impl Into<String>) -> Error {
    Error::bad_request(&format!("{kind}Exception"), message)
}

pub fn invalid(message: impl Into<String>) -> Error {
    error("InvalidArgument", message)
}

pub fn check_quota(count: usize, quota: usize, what: &str) -> Result<(), Error> {
    if count > quota {
        Err(error("LimitExceeded", format!("The quota of {quota} {what} is exceeded.")))
    } else {
        Ok(())
    }
}
