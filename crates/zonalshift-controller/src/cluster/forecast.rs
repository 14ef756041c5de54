//! What `plan` says beside the steps: what is pinned or skipped, how much is left, and what a safety check would stop.

use hawser_core::text;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use super::CapacityCheck;
use crate::{
    api::{ShiftStatus, ShiftType},
    cluster::{ClusterSnapshot, PolicyState, Role},
    zone::Zone,
};

/// Adds a shift that is not happening to every policy, and returns what else had to be assumed.
pub fn assume(states: &mut Vec<PolicyState>, zone: &Zone, now: Timestamp) -> Vec<String> {
    let mut notes = vec![format!("assumed: every policy sees a shift away from {zone}")];
    if states.iter().all(|state| state.role == Role::Leaving) {
        notes.push("assumed: there is no ZonalShiftPolicy, so one with the defaults is used".to_owned());
        states.push(PolicyState::with_defaults("(defaults)"));
    }
    for state in states {
        if state.zones().any(|id| *id != zone.id) {
            notes.push(format!("assumed: the shifts that policy {} sees away from other zones have ended", state.name));
            state.shifts.retain(|shift| shift.zone_id == zone.id);
        }
        if state.role == Role::DryRun {
            notes.push(format!("assumed: policy {} does not have dryRun", state.name));
            state.role = Role::Active;
        }
        state.shifts.push(ShiftStatus {
            id: None,
            type_: ShiftType::Manual,
            zone_id: zone.id.clone(),
            applied: true,
            start_time: Time(now),
            expiry_time: None,
        });
    }
    notes
}

pub fn notes(ClusterSnapshot { states, view, effective, changes, .. }: &ClusterSnapshot<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for pool in &changes.pools {
        let name = &pool.name;
        notes.extend(
            pool.is_pinned.then(|| format!("pinned: NodePool {name} allows no other zone, so it can launch nothing")),
        );
        notes.extend(
            pool.skipped.map(|skipped| format!("skipped: NodePool {name} can still launch there, as {}", skipped.why)),
        );
        notes.extend(pool.caveat.map(|caveat| format!("fenced: NodePool {name}, but {caveat}")));
    }
    if !changes.exempt.is_empty() {
        notes.push(format!(
            "unmarked: {}, since a launcher that is not fenced would replace them",
            text::some_of(&changes.exempt, ", ")
        ));
    }
    for state in states.iter().filter(|state| !state.shifts.is_empty()) {
        let name = &state.name;
        match (state.role, &effective.zone) {
            (Role::Active, Some(zone)) => {
                let others = state.zones().filter(|id| **id != zone.id).map(|id| view.zones.zone(id));
                let others = text::join(others, " and ");
                if !others.is_empty() {
                    notes.push(format!("safety check: policy {name} can't act on {others} while {zone} is acted on"));
                }
                if state.wants(&zone.id) {
                    let capacity = CapacityCheck::of(state, zone, view);
                    notes.push(format!("capacity: {capacity}"));
                    notes.push(if capacity.passes || state.policy.diversions.is_empty() {
                        format!("safety check: policy {name} passes")
                    } else {
                        format!(
                            "safety check: policy {name} holds and fences, but does not taint, cordon or deregister"
                        )
                    });
                }
            }
            (Role::DryRun, _) => notes.push(format!("policy {name} has dryRun, so it changes nothing")),
            (Role::Halted, _) => notes.push(format!("policy {name} is paused or invalid, so it changes nothing")),
            _ => {}
        }
    }
    notes
}
