//! What the planner of a shift works with.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{ShiftPhase, ShiftType, ZonalShiftStatus},
    arn::ResourceArn,
    cloud::{ActiveShift, Resource},
    zone::{Zone, ZoneId},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// What `duration` counts from. A restore gives the object a new creation time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    /// When a start was last sent, while its outcome is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<Started>,
    /// What ARC was last told. Only a change to this is sent, so a change in the console stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<Terms>,
    /// What an update may have changed, while its outcome is unknown. `sent` then says nothing about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<Changes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<ShiftPhase>,
    /// By ARN, the same for each target.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub targets: BTreeMap<String, Record>,
}

impl Record {
    /// `kubectl replace` drops annotations and keeps status, and must not restart a shift.
    pub fn or_status(mut self, status: Option<&ZonalShiftStatus>) -> Self {
        let started = |status: &ZonalShiftStatus| {
            let (start, expiry) = (status.start_time.as_ref()?.0, status.expiry_time.as_ref()?.0);
            Some(Started { id: status.zonal_shift_id.clone()?, zone: status.zone.clone()?, start, expiry })
        };
        let phase = status.and_then(|status| status.phase);
        self.shift = self.shift.or_else(|| started(status?));
        let is_final = |phase: &ShiftPhase| matches!(phase, ShiftPhase::Expired | ShiftPhase::Canceled);
        self.ended = self.ended.or(phase.filter(is_final));
        if self.created_at.is_none() {
            // Their shifts are found again by the marker in their comments.
            for target in
                status.iter().flat_map(|status| &status.targets).filter(|target| target.zonal_shift_id.is_some())
            {
                let known = Self {
                    ended: target.phase.filter(is_final),
                    attempted_at: Some(Timestamp::UNIX_EPOCH),
                    ..Self::default()
                };
                self.targets.extend(target.arn.clone().map(|arn| (arn, known)));
            }
        }
        self
    }

    /// A target's, or with None the resource's own.
    pub fn of(&mut self, target: Option<&ResourceArn>) -> &mut Self {
        match target {
            Some(arn) => self.targets.entry(arn.to_string()).or_default(),
            None => self,
        }
    }

    pub fn is_over(&self) -> bool {
        self.ended.is_some() && self.targets.values().all(Self::is_over)
    }

    pub fn may_have_started(&self) -> bool {
        self.shift.is_some() || self.attempted_at.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Started {
    pub id: String,
    pub zone: Zone,
    pub start: Timestamp,
    pub expiry: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub end: Timestamp,
    /// With the marker.
    pub comment: String,
}

/// Which of the [`Terms`] an update sends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub end: bool,
    pub comment: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub zone: Zone,
    pub terms: Terms,
}

/// How an object knows its own shift.
pub struct ShiftMatcher<'a> {
    pub id: Option<&'a str>,
    pub marker: String,
}

impl<'a> ShiftMatcher<'a> {
    pub fn new(record: &'a Record, marker: &str) -> Self {
        Self { id: record.shift.as_ref().map(|shift| shift.id.as_str()), marker: marker.to_owned() }
    }

    pub fn is_ours(&self, id: &str, comment: &str) -> bool {
        self.id.map_or_else(|| comment.ends_with(&self.marker), |ours| ours == id)
    }
}

pub fn marker(object_id: &str) -> String {
    format!("[k8s:{object_id}]")
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub ours: Option<Found>,
    /// Somebody else's manual shift, beside which ARC starts no other.
    pub rival: Option<ActiveShift>,
    /// The `ZonalShift` that started it, if that is in this cluster.
    pub rival_object: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub id: String,
    pub zone: ZoneId,
    pub start: Timestamp,
    pub expiry: Timestamp,
    pub comment: String,
    /// Active, Expired or Canceled.
    pub phase: ShiftPhase,
    pub is_applied: bool,
}

impl Observed {
    /// A resource shows only its active shifts.
    pub fn of(resource: &Resource, matcher: &ShiftMatcher<'_>) -> Self {
        let is_ours = |shift: &&ActiveShift| matcher.is_ours(&shift.id, &shift.comment);
        let ours = resource.shifts.iter().find(is_ours).cloned().map(|shift| {
            let ActiveShift { id, zone, start, expiry, comment, is_applied, .. } = shift;
            Found { id, zone, start, expiry, comment, phase: ShiftPhase::Active, is_applied }
        });
        let rival = resource.distinct_shifts().find(|shift| shift.type_ == ShiftType::Manual && !is_ours(shift));
        Self { ours, rival: rival.cloned(), rival_object: None }
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Start(Desired),
    Update { id: String, terms: Terms, changes: Changes },
    Cancel { id: String, ending: ShiftPhase },
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(Desired { zone, terms }) => write!(f, "shift traffic away from {zone} until {}", terms.end),
            Self::Update { id, changes, .. } if !changes.end => write!(f, "change the comment of shift {id}"),
            Self::Update { id, terms, changes } if !changes.comment => write!(f, "end shift {id} at {}", terms.end),
            Self::Update { id, terms, .. } => write!(f, "end shift {id} at {} and change its comment", terms.end),
            Self::Cancel { id, .. } => write!(f, "cancel shift {id}"),
        }
    }
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Start(_) => "StartZonalShift",
            Self::Update { .. } => "UpdateZonalShift",
            Self::Cancel { .. } => "CancelZonalShift",
        }
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        match self {
            Self::Start(_) => record.attempted_at = Some(now),
            Self::Update { changes, .. } => record.unconfirmed = Some(*changes),
            Self::Cancel { .. } => {}
        }
    }
}
