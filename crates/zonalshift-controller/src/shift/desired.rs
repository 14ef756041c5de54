//! A shift's spec, validated.

use std::time::Duration;

use hawser_core::{FieldErrors, Problem, parse_duration, text};
use k8s_openapi::jiff::Timestamp;

use super::model::{Desired, Terms};
use crate::{api::ZonalShiftSpec, zone::Zone};

pub const LONGEST: Duration = Duration::from_hours(72);
const MAX_COMMENT_CHARS: usize = 85;

pub struct Times {
    pub created: Timestamp,
    /// The present, if the shift is running.
    pub running_at: Option<Timestamp>,
}

/// `zone` is what was found for `spec.awayFrom`.
pub fn desired(
    spec: &ZonalShiftSpec,
    zone: Result<Zone, String>,
    marker: &str,
    times: &Times,
) -> Result<Desired, Problem> {
    let mut errors = FieldErrors::default();
    let zone = errors.check("spec.awayFrom", zone);
    let end = match (&spec.duration, &spec.expires_at) {
        (Some(duration), None) => errors.check("spec.duration", after(times.created, duration)),
        (None, Some(time)) => errors.check("spec.expiresAt", at(time, times)),
        _ => errors.check("spec", Err("set exactly one of duration, such as 1h30m, and expiresAt".to_owned())),
    };
    let comment = text::message(text::trim(spec.comment.as_deref().unwrap_or_default()));
    if comment.chars().count() > MAX_COMMENT_CHARS {
        errors.add("spec.comment", "it is over 85 characters; shorten it");
    }
    errors.into_result()?;
    let comment = format!("{comment} {marker}").trim_start().to_owned();
    let desired = zone.zip(end).map(|(zone, end)| Desired { zone, terms: Terms { end, comment } });
    desired.ok_or_else(|| Problem::invalid("spec", "it is incomplete"))
}

fn after(created: Timestamp, typed: &str) -> Result<Timestamp, String> {
    let duration = parse_duration(typed).ok().filter(|duration| *duration <= LONGEST);
    duration.and_then(|duration| created.checked_add(duration).ok()).ok_or_else(|| {
        format!("{} is not a duration of up to 72h; write one such as 90m, 1h30m or 72h", text::quote(typed))
    })
}

fn at(typed: &str, times: &Times) -> Result<Timestamp, String> {
    let quoted = text::quote(typed);
    let end: Timestamp = text::trim(typed).parse().map_err(|_| {
        format!(
            "{quoted} is not a time with an offset; write one such as 2030-01-31T17:00:00Z or 2030-01-31T18:00:00+01:00"
        )
    })?;
    // Counted from now, a time too far ahead would turn valid one day, and start a shift that nobody expects.
    let (from, name) = times.running_at.map_or((times.created, "this object was created"), |now| (now, "now"));
    if from.checked_add(LONGEST).is_ok_and(|latest| end > latest) {
        return Err(format!("{quoted} is more than 72h after {name}, which is ARC's limit; give an earlier time"));
    }
    Ok(end)
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::json;

    use super::*;
    use crate::zone::fixture;

    /// 2030-01-01T00:00:00Z.
    const TIMES: Times = Times { created: Timestamp::constant(1_893_456_000, 0), running_at: None };

    #[test]
    fn an_end_keeps_the_laws_of_a_parser() {
        Parser::of(r"2030-01-0[12]T[01][0-9]:[0-5][0-9]:00(Z|[+-]0[0-9]:00)", |typed| at(typed, &TIMES))
            .ignores_padding()
            .ignores_case()
            .withstands_damage("[0-9T:.-]+Z", &["is not a time with an offset", "more than 72h after"]);
    }

    #[test]
    fn a_shift_is_taken_up_to_its_limits_and_refused_past_them() {
        for (field, most, more) in [
            ("duration", "72h", "72h1s"),
            ("expiresAt", "2030-01-04T00:00:00Z", "2030-01-04T00:00:01Z"),
            ("comment", &"é".repeat(MAX_COMMENT_CHARS), &"é".repeat(MAX_COMMENT_CHARS + 1)),
        ] {
            let read = |value: &str| {
                let duration = (field != "expiresAt").then_some("1h");
                let spec = json!({ "resourceArn": "", "awayFrom": "", "duration": duration, field: value });
                desired(&serde_json::from_value(spec).unwrap(), Ok(fixture::zone('a')), "", &TIMES)
            };
            read(most).unwrap();
            assert!(read(more).unwrap_err().message.starts_with(&format!("spec.{field}: ")));
        }
    }
}
