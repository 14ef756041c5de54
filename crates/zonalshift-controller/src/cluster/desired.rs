//! The union of all policies: the one zone that is acted on, and whose safety checks let them act.

use std::fmt;

use kube::ResourceExt;

use super::{Node, View};
use crate::{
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
}

impl<'a> EffectivePolicy<'a> {
    /// A rehearsal stores nothing, so it can't wait for anything to be stored.
    pub fn of(states: &'a [PolicyState], view: &View<'_>, is_preview: bool) -> Self {
        let mut effective = Self { zone: choose(states).map(|id| view.zones.zone(id)), ..Self::default() };
        for state in states {
            match (state.role, effective.zone.as_ref().filter(|zone| state.wants(&zone.id))) {
                (Role::Active, Some(zone)) if is_preview || state.has_stored(&zone.id) => {
                    effective.acting.push((&state.policy, CapacityCheck::of(state, zone, &view.nodes)));
                }
                (Role::Active, Some(_)) => effective.frozen_by.push(&state.name),
                (Role::Halted, _) if state.is_engaged() => effective.frozen_by.push(&state.name),
                _ => {}
            }
        }
        effective
    }
}

/// The zone that is acted on stays while it is wanted. Otherwise the earliest shift wins, then the lowest id.
fn choose(states: &[PolicyState]) -> Option<&ZoneId> {
    let is_current = |zone| states.iter().any(|state| state.record.zone_id.as_ref() == Some(zone));
    let with = |role| states.iter().filter(move |state| state.role == role);
    let shifted =
        with(Role::Active).flat_map(|state| &state.shifts).map(|shift| (Some(shift.start_time.0), &shift.zone_id));
    let kept = with(Role::Halted).filter_map(|state| Some((None, state.record.zone_id.as_ref()?)));
    shifted.chain(kept).min_by_key(|(start, zone)| (!is_current(*zone), *start, *zone)).map(|(_, zone)| zone)
}

/// Whether enough is left outside the zone for a policy to taint, cordon and deregister.
#[derive(Clone, Copy, Debug)]
pub struct CapacityCheck {
    pub passes: bool,
    ready_outside: usize,
    selected: usize,
    safety: Safety,
}

impl CapacityCheck {
    pub fn of(state: &PolicyState, zone: &Zone, nodes: &[&Node]) -> Self {
        let selected: Vec<_> = nodes.iter().filter(|node| state.policy.selects(node)).collect();
        let is_spare = |node: &Node| node.is_ready && !node.is_cordoned && !zone.holds(node.labels());
        let ready_outside = selected.iter().filter(|node| is_spare(node)).count();
        let (safety, selected) = (state.policy.safety, selected.len());

        let is_enough = ready_outside >= safety.min_ready_nodes
            && ready_outside * 100 >= selected.saturating_mul(safety.min_ready_percent);
        // The zone's failure overloads the rest. Sending work back to it would only make that worse.
        let had_passed = state.record.safety_passed && state.record.zone_id.as_ref() == Some(&zone.id);
        Self { passes: is_enough || (had_passed && ready_outside > 0), ready_outside, selected, safety }
    }
}

impl fmt::Display for CapacityCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ready_outside, selected, safety: Safety { min_ready_nodes, min_ready_percent }, .. } = self;
        let percent = (ready_outside * 100).checked_div(*selected).unwrap_or(0);
        write!(
            f,
            "{ready_outside} of {selected} selected nodes ({percent}%) are Ready and uncordoned outside the zone, \
             and spec.safety asks for {min_ready_nodes} and {min_ready_percent}%"
        )
    }
}
