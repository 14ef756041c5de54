//! The union of all policies: the one zone that is acted on, and whose safety checks let them act.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{Node, View};
use crate::{
    amount::Amount,
    api::Safety,
    cluster::{Policy, PolicyState, Role},
    zone::{Zone, ZoneId},
};

#[derive(Default)]
pub struct EffectivePolicy<'a> {
    pub zone: Option<Zone>,
    /// The policies that want it, and have stored that they do.
    pub acting: Vec<(&'a Policy, CapacityCheck)>,
    /// The policies whose wishes are not known for now. What stands may be theirs, so nothing is released.
    pub frozen_by: Vec<&'a str>,
    /// One of those is only storing its zone, which takes a moment.
    pub is_storing: bool,
    /// When the first shift away from the zone began.
    pub since: Option<Timestamp>,
    /// An EKS cluster is among what is shifted, so EKS stops its own launches.
    pub is_cluster_shifted: bool,
}

impl<'a> EffectivePolicy<'a> {
    /// A rehearsal stores nothing, so it can't wait for anything to be stored.
    pub fn of(states: &'a [PolicyState], view: &View<'_>, is_preview: bool) -> Self {
        let mut effective = Self { zone: choose(states).map(|id| view.zones.zone(id)), ..Self::default() };
        for state in states {
            match (state.role, effective.zone.as_ref().filter(|zone| state.wants(&zone.id))) {
                (Role::Active, Some(zone)) if is_preview || state.has_stored(&zone.id) => {
                    effective.acting.push((&state.policy, CapacityCheck::of(state, zone, view)));
                    let away = || state.shifts.iter().filter(|shift| shift.zone_id == zone.id);
                    effective.since = away().map(|shift| shift.start_time.0).chain(effective.since).min();
                    let mut clusters = state.sources.iter().filter(|source| source.status.arn.contains(":eks:"));
                    effective.is_cluster_shifted |=
                        clusters.any(|source| away().any(|shift| source.status.shifts.contains(shift)));
                }
                (Role::Active, Some(_)) => {
                    effective.frozen_by.push(&state.name);
                    effective.is_storing = true;
                }
                (Role::Halted, _) if state.is_engaged() => effective.frozen_by.push(&state.name),
                _ => {}
            }
        }
        effective
    }
}

/// The zone that is acted on stays while it is wanted. Otherwise the earliest shift wins, then the lowest id.
pub fn choose(states: &[PolicyState]) -> Option<&ZoneId> {
    let is_current = |zone| states.iter().any(|state| state.record.zone_id.as_ref() == Some(zone));
    let with = |role| states.iter().filter(move |state| state.role == role);
    let shifted =
        with(Role::Active).flat_map(|state| &state.shifts).map(|shift| (Some(shift.start_time.0), &shift.zone_id));
    let kept = with(Role::Halted).filter_map(|state| Some((None, state.record.zone_id.as_ref()?)));
    shifted.chain(kept).min_by_key(|(start, zone)| (!is_current(*zone), *start, *zone)).map(|(_, zone)| zone)
}

/// How much of the zone's work fits outside it. Pods that cannot leave the zone are not counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub wanted: Amount,
    pub placed: Amount,
    /// What fits only if nodes outside any `NodePool` are added, as Cluster Autoscaler may do.
    pub unsure: Amount,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum RoomState {
    /// The pods could not be read, or nothing depends on them.
    #[default]
    Unknown,
    Measuring,
    Known(Room),
}

/// Whether enough is left outside the zone for a policy to taint, cordon and deregister.
#[derive(Clone, Copy, Debug)]
pub struct CapacityCheck {
    pub passes: bool,
    /// It will pass or fail once the pods have been read.
    pub is_measuring: bool,
    room: Option<Room>,
    ready_outside: usize,
    selected: usize,
    safety: Safety,
}

impl CapacityCheck {
    pub fn of(state: &PolicyState, zone: &Zone, view: &View<'_>) -> Self {
        let selected: Vec<_> = view.nodes.iter().filter(|node| state.policy.selects(node)).collect();
        let is_spare = |node: &Node| node.is_ready && !node.is_cordoned && !zone.holds(node.labels());
        let ready_outside = selected.iter().filter(|node| is_spare(node)).count();
        let (safety, selected) = (state.policy.safety, selected.len());

        let is_enough = ready_outside >= safety.min_ready_nodes
            && ready_outside * 100 >= selected.saturating_mul(safety.min_ready_percent);
        // The zone's failure overloads the rest. Sending work back to it would only make that worse.
        let still_passes = state.has_passed(&zone.id) && ready_outside > 0;
        let least = safety.min_room_percent();
        let (has_room, room) = match view.room {
            RoomState::Known(room) => {
                let assumed = if safety.min_room_percent.is_none() { room.unsure } else { Amount::default() };
                let room = Room { placed: room.placed.plus(assumed), unsure: assumed, ..room };
                (room.placed.percent_of(room.wanted) >= least, Some(room))
            }
            RoomState::Measuring => (least == 0, None),
            RoomState::Unknown => (true, None),
        };
        let passes = (is_enough && has_room) || still_passes;
        Self { passes, is_measuring: !passes && is_enough && room.is_none(), room, ready_outside, selected, safety }
    }
}

impl fmt::Display for CapacityCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ready_outside, selected, safety: Safety { min_ready_nodes, min_ready_percent, .. }, .. } = self;
        let percent = (ready_outside * 100).checked_div(*selected).unwrap_or(0);
        write!(
            f,
            "{ready_outside} of {selected} selected nodes ({percent}%) are Ready and uncordoned outside the zone, \
             and spec.safety asks for {min_ready_nodes} and {min_ready_percent}%"
        )?;
        let Some(Room { wanted, placed, unsure }) = self.room.filter(|room| room.wanted != Amount::default()) else {
            return Ok(());
        };
        let (percent, least) = (placed.percent_of(wanted), self.safety.min_room_percent());
        let proviso = if unsure == Amount::default() { "" } else { " if its node groups can grow" };
        write!(
            f,
            "; of the {wanted} that the zone's pods request, {percent}% fits elsewhere{proviso}, and spec.safety asks for {least}%"
        )
    }
}
