//! Each service's usual error codes, and the HTTP status that goes with each.

use crate::{settings::Settings, wire::Error};

pub struct Codes {
    by_status: &'static [(u16, &'static str)],
    /// For any other status below 500.
    invalid: &'static str,
    /// For any other status from 500.
    internal: &'static str,
    /// What this service sends in place of the status that HTTP has for the purpose.
    on_wire: fn(u16, &Settings) -> u16,
}

/// Faults injected into STS and STACKIT borrow these.
pub const RAM: Codes = Codes {
    by_status: &[
        (403, "AccessDeniedException"),
        (409, "PermissionAlreadyExistsException"),
        (429, "ThrottlingException"),
        (503, "ServiceUnavailableException"),
    ],
    invalid: "InvalidParameterException",
    internal: "ServerInternalException",
    on_wire: |status, _| status,
};

pub const ELB: Codes = Codes {
    by_status: &[(403, "AccessDenied"), (429, "Throttling"), (503, "ServiceUnavailable")],
    invalid: "ValidationError",
    internal: "InternalFailure",
    on_wire: |status, settings| if status == 429 && !settings.aga.throttles_with_429 { 400 } else { status },
};

pub const GLOBAL_ACCELERATOR: Codes = Codes {
    by_status: &[(403, "AccessDeniedException"), (429, "ThrottlingException"), (503, "ServiceUnavailableException")],
    invalid: "InvalidArgumentException",
    internal: "InternalServiceErrorException",
    on_wire: on_json_wire,
};

pub const TAGGING: Codes = Codes {
    by_status: &[(403, "AccessDeniedException"), (429, "ThrottledException"), (503, "ServiceUnavailableException")],
    invalid: "InvalidParameterException",
    internal: "InternalServiceException",
    on_wire: on_json_wire,
};

pub const ZONAL_SHIFT: Codes = Codes {
    by_status: &[
        (403, "AccessDeniedException"),
        (404, "ResourceNotFoundException"),
        (409, "ConflictException"),
        (429, "ThrottlingException"),
    ],
    invalid: "ValidationException",
    internal: "InternalServerException",
    on_wire: |status, _| status,
};

pub const EC2: Codes = Codes {
    by_status: &[(403, "UnauthorizedOperation"), (429, "RequestLimitExceeded"), (503, "Unavailable")],
    invalid: "InvalidParameterValue",
    internal: "InternalError",
    on_wire: |status, _| if status == 429 { 503 } else { status },
};

fn on_json_wire(status: u16, settings: &Settings) -> u16 {
    match status {
        429 if settings.aga.throttles_with_429 => status,
        500 if settings.aga.internal_errors_are_400 => 400,
        500.. => status,
        _ => 400,
    }
}

impl Codes {
    pub fn error(&self, code: &str, message: impl Into<String>) -> Error {
        Error { status: self.status_of(code), ..Error::bad_request(code, message) }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Error {
        Error::bad_request(self.invalid, message)
    }

    pub fn status_on_wire(&self, code: &str, settings: &Settings) -> u16 {
        (self.on_wire)(self.status_of(code), settings)
    }

    pub fn code_of(&self, status: u16) -> &'static str {
        let usual = if status >= 500 { self.internal } else { self.invalid };
        self.by_status.iter().find(|(known, _)| *known == status).map_or(usual, |(_, code)| code)
    }

    /// The suffix `Exception` does not count.
    fn status_of(&self, code: &str) -> u16 {
        let is_code = |known: &str| known.trim_end_matches("Exception") == code.trim_end_matches("Exception");
        let usual = if is_code(self.internal) { 500 } else { 400 };
        self.by_status.iter().find(|(_, known)| is_code(known)).map_or(usual, |(status, _)| *status)
    }
}
