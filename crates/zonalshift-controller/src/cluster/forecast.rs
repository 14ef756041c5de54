//! What `plan` says beside the steps: what is pinned or skipped, how much is left, and what a rail would stop.

use hawser_core::text;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use super::Rail;
use crate::{
    api::{ShiftStatus, ShiftType},
    policy::{Follower, Role},
    survey::Survey,
    zone::Zone,
};

/// Adds a shift that is not happening to every policy, and returns what else had to be supposed.
pub fn suppose(followers: &mut Vec<Follower>, zone: &Zone, now: Timestamp) -> Vec<String> {
    let mut notes = vec![format!("rehearsal: as if every policy saw a shift away from {zone}")];
    if followers.iter().all(|follower| follower.role == Role::Leaving) {
        notes.push("rehearsal: there is no ZonalShiftPolicy, so one with the defaults is supposed".to_owned());
        followers.push(Follower::with_defaults("(defaults)"));
    }
    for follower in followers {
        if follower.role == Role::DryRun {
            notes.push(format!("rehearsal: as if policy {} did not have dryRun", follower.name));
            follower.role = Role::Active;
        }
        follower.shifts.push(ShiftStatus {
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

pub fn notes(Survey { followers, view, stance, course, .. }: &Survey<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for pool in &course.pools {
        let name = &pool.name;
        notes.extend(
            pool.is_pinned.then(|| format!("pinned: NodePool {name} allows no other zone, so it can launch nothing")),
        );
        notes.extend(
            pool.skipped_because.map(|why| format!("skipped: NodePool {name} can still launch there, as {why}")),
        );
    }
    for follower in followers.iter().filter(|follower| !follower.shifts.is_empty()) {
        let name = &follower.name;
        match (follower.role, &stance.zone) {
            (Role::Active, Some(zone)) => {
                let others = follower.zones().filter(|id| **id != zone.id).map(|id| view.zones.zone(id));
                let others = text::join(others, " and ");
                if !others.is_empty() {
                    notes.push(format!("rail: policy {name} can't act on {others} while {zone} is acted on"));
                }
                if follower.wants(&zone.id) {
                    let rail = Rail::of(follower, zone, &view.nodes);
                    notes.push(format!("capacity: {rail}"));
                    notes.push(if rail.passes || follower.policy.diversions.is_empty() {
                        format!("rail: none stops policy {name}")
                    } else {
                        format!("rail: policy {name} holds and fences, but does not taint, cordon or deregister")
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
