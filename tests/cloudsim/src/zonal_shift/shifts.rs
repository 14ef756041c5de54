//! Starting, extending, cancelling and listing zonal shifts.

use super::{
    Reply, Request,
    errors::{conflict_with, invalid},
    shift::{Kind, Outcome, Shift},
    state::State,
};
use crate::{
    codes,
    wire::Error,
    world::{HOUR, MINUTE, Millis},
};

const LONGEST: Millis = 72 * HOUR;
const MAX_COMMENT: usize = 128;

/// There is no idempotency token: a repeat conflicts with the shift that the first call started.
pub fn start(state: &mut State, request: &Request<'_>) -> Reply {
    let expires = Some(request.now + length(request.required("expiresIn")?)?);
    let shift = Shift { expires, ..requested(Kind::Manual, request)? };
    let resource = state.resource_mut(request)?;
    let output = shift.describe(&resource.arn, request);
    resource.start(shift)?;
    Ok(output)
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let comment = request.text("comment").map(checked_comment).transpose()?;
    let length = request.text("expiresIn").map(length).transpose()?;
    if comment.is_none() && length.is_none() {
        return Err(invalid("MissingValue", "An update needs a comment or expiresIn."));
    }
    let (arn, shift) = state.shift_mut(request)?;
    check_editable(shift, request)?;
    if let Some(length) = length {
        let switches = &request.settings.zonal_shift;
        let expires = length + if switches.extension_counts_from_now { request.now } else { shift.started };
        if switches.caps_whole_shift && expires > shift.started + LONGEST {
            return Err(invalid("InvalidExpiresIn", "A zonal shift can last at most 72 hours in all."));
        }
        shift.expires = Some(expires);
    }
    if let Some(comment) = comment {
        comment.clone_into(&mut shift.comment);
    }
    Ok(shift.describe(arn, request))
}

pub fn cancel(state: &mut State, request: &Request<'_>) -> Reply {
    let (arn, shift) = state.shift_mut(request)?;
    check_editable(shift, request)?;
    shift.cancelled = Some((request.now, Outcome::Interrupted));
    Ok(shift.describe(arn, request))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let switches = &request.settings.zonal_shift;
    let status = request.status("status", &["ACTIVE", "EXPIRED", "CANCELED"])?;
    let status = status.or(switches.lists_only_active_shifts.then_some("ACTIVE"));
    let only = request.text("resourceIdentifier").map(|_| request.resource_arn()).transpose()?;
    let shifts = (state.visible(request).filter(|resource| only.is_none_or(|arn| arn == resource.arn)))
        .flat_map(|resource| resource.shifts.iter().map(move |shift| (&resource.arn, shift)))
        .filter(|(_, shift)| shift.kind != Kind::Autoshift || switches.mirrors_autoshifts)
        .filter(|(_, shift)| status.is_none_or(|status| status == shift.status(request.now)));
    request.page_of_optional_items(shifts.map(|(arn, shift)| (&shift.id, shift.summarise(arn, request))))
}

pub fn requested(kind: Kind, request: &Request<'_>) -> Result<Shift, Error> {
    Ok(Shift::new(kind, request.required("awayFrom")?, checked_comment(request.required("comment")?)?, request.now))
}

fn check_editable(shift: &Shift, request: &Request<'_>) -> Result<(), Error> {
    match shift.kind {
        Kind::Experiment => Err(invalid("FISExperimentUpdateNotAllowed", "Only FIS can change an experiment's shift.")),
        Kind::Autoshift => Err(invalid("AutoshiftUpdateNotAllowed", "Only AWS can change an autoshift.")),
        _ if shift.is_active(request.now) => Ok(()),
        _ => Err(conflict_with(&shift.id, "ZonalShiftStatusNotActive", "The zonal shift is no longer active.")),
    }
}

fn checked_comment(comment: &str) -> Result<&str, Error> {
    let too_long = || codes::ZONAL_SHIFT.invalid(format!("comment is longer than {MAX_COMMENT} characters."));
    if comment.chars().count() > MAX_COMMENT { Err(too_long()) } else { Ok(comment) }
}

fn length(expires_in: &str) -> Result<Millis, Error> {
    let in_unit = |(suffix, unit): (char, Millis)| {
        let digits = expires_in.strip_suffix(suffix).filter(|digits| digits.starts_with(|c| matches!(c, '1'..='9')))?;
        Some(Millis::from(digits.parse::<u16>().ok()?) * unit)
    };
    let length = [('m', MINUTE), ('h', HOUR)].into_iter().find_map(in_unit).filter(|length| *length <= LONGEST);
    length.ok_or_else(|| invalid("InvalidExpiresIn", "expiresIn takes whole minutes or hours, from 1m to 72h."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_whole_minutes_or_hours_up_to_three_days() {
        for (text, minutes) in [("1m", 1), ("90m", 90), ("4320m", 4320), ("72h", 4320)] {
            assert_eq!(length(text).ok(), Some(minutes * MINUTE), "{text}");
        }
        for text in ["", "m", "0m", "01m", "+1m", "4321m", "73h", "1h30m", "1.5h", "60s", "1H", "99999999999h"] {
            assert!(length(text).is_err(), "{text}");
        }
    }
}
