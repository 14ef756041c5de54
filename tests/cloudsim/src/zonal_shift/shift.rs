//! One shift, of any kind. Its status follows from the clock.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Request;
use crate::world::{MINUTE, Millis, epoch_seconds};

const PRACTICE_LENGTH: Millis = 30 * MINUTE;

/// In order of precedence, lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Kind {
    #[serde(rename = "PRACTICE_RUN")]
    Practice,
    #[serde(rename = "FIS_EXPERIMENT")]
    Experiment,
    #[serde(rename = "ZONAL_AUTOSHIFT")]
    Autoshift,
    #[serde(rename = "ZONAL_SHIFT")]
    Manual,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Pending,
    Succeeded,
    Failed,
    Interrupted,
    CapacityCheckFailed,
}

#[derive(Clone)]
pub struct Shift {
    pub id: String,
    pub kind: Kind,
    pub away_from: String,
    pub comment: String,
    pub started: Millis,
    /// None for an autoshift.
    pub expires: Option<Millis>,
    /// When, and with what outcome if it is a practice run.
    pub cancelled: Option<(Millis, Outcome)>,
    /// Whether a manual shift has ever stood in this autoshift's way.
    pub was_outranked: bool,
}

impl Shift {
    pub fn new(kind: Kind, away_from: &str, comment: &str, now: Millis) -> Self {
        Self {
            id: crate::ids::uuid(),
            kind,
            away_from: away_from.to_owned(),
            comment: comment.to_owned(),
            started: now,
            expires: (kind == Kind::Practice).then_some(now + PRACTICE_LENGTH),
            cancelled: None,
            was_outranked: false,
        }
    }

    pub fn is_active(&self, now: Millis) -> bool {
        self.cancelled.is_none() && self.expires.is_none_or(|expires| now < expires)
    }

    pub fn status(&self, now: Millis) -> &'static str {
        match self.cancelled {
            Some(_) => "CANCELED",
            None if self.is_active(now) => "ACTIVE",
            None => "EXPIRED",
        }
    }

    /// As the calls that write it answer.
    pub fn describe(&self, resource_arn: &str, request: &Request<'_>) -> Value {
        json!({
            "zonalShiftId": self.id,
            "resourceIdentifier": resource_arn,
            "awayFrom": self.away_from,
            "comment": self.comment,
            "startTime": epoch_seconds(self.started),
            "expiryTime": epoch_seconds(self.reported_expiry(request)),
            "status": self.status(request.now),
        })
    }

    /// As lists show it.
    pub fn summarise(&self, resource_arn: &str, request: &Request<'_>) -> Value {
        let is_untyped = self.kind == Kind::Manual && request.settings.zonal_shift.omits_optional_shift_fields;
        let more = json!({
            "shiftType": (!is_untyped).then_some(self.kind),
            "practiceRunOutcome": (self.kind == Kind::Practice).then(|| self.outcome(request.now)),
        });
        merged(self.describe(resource_arn, request), more)
    }

    fn outcome(&self, now: Millis) -> Outcome {
        match self.cancelled {
            Some((_, outcome)) => outcome,
            None if self.is_active(now) => Outcome::Pending,
            None => Outcome::Succeeded,
        }
    }

    /// A rolling expiry is renewed at each full minute, and so can be a moment away.
    fn reported_expiry(&self, request: &Request<'_>) -> Millis {
        let last_renewal = self.cancelled.map_or(request.now, |(moment, _)| moment);
        let rolling = self.started + (last_renewal.saturating_sub(self.started) / MINUTE + 1) * MINUTE;
        let rolls = self.kind == Kind::Practice && request.settings.zonal_shift.practice_expiry_rolls;
        self.expires.map_or(rolling, |expires| if rolls { expires.min(rolling) } else { expires })
    }
}

/// The fields of both objects. A null in the second removes a field from the reply.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}
