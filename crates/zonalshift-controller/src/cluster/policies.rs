//! A policy at one moment: its spec, what it has stored, and the shifts that count for it. Pure.

mod source;
mod spec;

use std::collections::BTreeSet;

use hawser_core::{Stored, controls, record, resource::finalizer};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};

use self::source::Source;
pub use self::spec::{Policy, parse_policy};
use crate::{
    api::{FINALIZER, PolicyPhase, ShiftStatus, SourceStatus, ZonalShiftPolicy, ZonalShiftPolicyStatus},
    arn::ResourceArn,
    polls::PollResult,
    zone::ZoneId,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// The zone that is acted on for this policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub safety_passed: bool,
    /// Those with a shift. A restore has no status, and ARC may not be there to ask.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStatus>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Active,
    DryRun,
    /// Paused or invalid. It starts nothing, and a typo in the middle of an outage ends nothing.
    Halted,
    /// Being deleted.
    Leaving,
}

#[derive(Clone, Debug, Default)]
pub struct PolicyState {
    pub name: String,
    pub role: Role,
    pub policy: Policy,
    pub sources: Vec<Source>,
    /// In force and of a type that counts, earliest first.
    pub shifts: Vec<ShiftStatus>,
    /// When the first of those runs out, unless ARC answers.
    pub lapses_at: Option<Timestamp>,
    pub record: Record,
    pub stored: ZonalShiftPolicyStatus,
    pub has_finalizer: bool,
}

impl PolicyState {
    pub fn with_defaults(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn of(
        object: &Stored<ZonalShiftPolicy>,
        last_poll: impl Fn(&ResourceArn) -> PollResult,
        now: Timestamp,
    ) -> Self {
        let spec = object.decoded().map(|policy| &policy.spec);
        let (policy, record) = (spec.and_then(|spec| parse_policy(spec).ok()), record::record_of::<Record, _>(object));
        let is_paused = controls::is_true(object.annotations(), controls::PAUSED).unwrap_or(true);
        let role = match object.meta().deletion_timestamp.as_ref().filter(|_| controls::is_leaving(object)) {
            _ if is_paused => Role::Halted,
            Some(_) => Role::Leaving,
            None if policy.is_none() || record.is_none() => Role::Halted,
            None if spec.is_some_and(|spec| spec.dry_run) => Role::DryRun,
            None => Role::Active,
        };
        let mut state = Self {
            role,
            policy: policy.unwrap_or_default(),
            record: record.unwrap_or_default(),
            stored: object.decoded().and_then(|policy| policy.status.clone()).unwrap_or_default(),
            has_finalizer: finalizer::is_on(object, FINALIZER),
            ..Self::with_defaults(&object.name_any())
        };
        state.read_polls(last_poll, now);
        state
    }

    fn read_polls(&mut self, last_poll: impl Fn(&ResourceArn) -> PollResult, now: Timestamp) {
        let Policy { arns, types, max_staleness, .. } = &self.policy;
        for arn in arns {
            let mut stored = self.stored.sources.iter().chain(&self.record.sources);
            let source = Source::of(arn, last_poll(arn), stored.find(|source| source.arn == arn.as_str()));
            let counts =
                |shift: &&ShiftStatus| shift.applied && types.as_ref().is_none_or(|types| types.contains(&shift.type_));
            for shift in source.status.shifts.iter().filter(counts).filter(|_| self.role != Role::Leaving) {
                let lapse = source.lapse(shift, *max_staleness);
                if lapse.is_none_or(|lapse| now < lapse) {
                    self.shifts.push(shift.clone());
                    self.lapses_at = self.lapses_at.into_iter().chain(lapse).min();
                }
            }
            self.sources.push(source);
        }
        self.shifts.sort_by_key(|shift| (shift.start_time.0, shift.zone_id.clone()));
    }

    pub fn zones(&self) -> impl Iterator<Item = &ZoneId> {
        self.shifts.iter().map(|shift| &shift.zone_id).collect::<BTreeSet<_>>().into_iter()
    }

    pub fn wants(&self, zone: &ZoneId) -> bool {
        self.shifts.iter().any(|shift| shift.zone_id == *zone)
    }

    pub fn is_active_for(&self, zone: &ZoneId) -> bool {
        self.role == Role::Active && self.wants(zone)
    }

    /// Whether its capacity check for `zone` still depends on what the pods request.
    pub fn needs_room(&self, zone: &ZoneId) -> bool {
        let is_weighed = !self.policy.diversions.is_empty() && self.policy.safety.min_room_percent() > 0;
        self.is_active_for(zone) && is_weighed && !self.has_passed(zone)
    }

    pub fn has_passed(&self, zone: &ZoneId) -> bool {
        self.record.safety_passed && self.record.zone_id.as_ref() == Some(zone)
    }

    /// Whether a restart or a deletion would find that it acts on `zone`.
    pub fn has_stored(&self, zone: &ZoneId) -> bool {
        self.has_finalizer
            && self.record.zone_id.as_ref() == Some(zone)
            && self.stored.zone.as_ref().is_some_and(|stored| stored.id == *zone)
    }

    /// Whether something in the cluster may be there on its account.
    pub fn is_engaged(&self) -> bool {
        let has_marked =
            self.stored.nodes.is_some_and(|nodes| nodes.held + nodes.tainted > 0) || !self.stored.node_pools.is_empty();
        self.record.zone_id.is_some() || self.stored.phase == Some(PolicyPhase::Releasing) || has_marked
    }
}
