//! ARC's refusals. A few codes serve for all of them, and a `reason` tells them apart.

use crate::{codes, settings::ZonalShiftSettings, wire::Error};

const SHIFT_ID: &str = "zonalShiftId";

pub fn invalid(reason: &str, message: impl Into<String>) -> Error {
    codes::ZONAL_SHIFT.invalid(message).with(Error::REASON, reason)
}

pub fn conflict(reason: &str, message: impl Into<String>) -> Error {
    codes::ZONAL_SHIFT.error("ConflictException", message).with(Error::REASON, reason)
}

pub fn conflict_with(shift_id: &str, reason: &str, message: &str) -> Error {
    conflict(reason, message).with(SHIFT_ID, shift_id)
}

pub fn not_found(message: String) -> Error {
    codes::ZONAL_SHIFT.error("ResourceNotFoundException", message)
}

pub fn no_configuration() -> Error {
    conflict("PracticeConfigurationDoesNotExist", "The resource has no practice run configuration.")
}

pub fn as_configured(mut error: Error, settings: &ZonalShiftSettings) -> Error {
    if settings.omits_optional_shift_fields {
        error.details.remove(SHIFT_ID);
    }
    if let Some(reason) = error.details.get_mut(Error::REASON)
        && let Some(other) = settings.shift_refusal_reasons.get(reason)
    {
        reason.clone_from(other);
    }
    error
}
