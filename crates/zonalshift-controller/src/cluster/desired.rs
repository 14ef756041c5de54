//! The union of all policies: the one zone that is acted on, and whose rails let them act.

use std::fmt;

use kube::ResourceExt;

use super::{Node, View};
use crate::{
    api::Safety,
    policy::{Follower, Policy, Role},
    zone::{Zone, ZoneId},
};

#[derive(Default)]
pub struct Stance<'a> {
    pub zone: Option<Zone>,
    /// The policies that want it, and have stored that they do.
    pub orders: Vec<(&'a Policy, Rail)>,
    /// The policies whose wishes are not known for now. What stands may be theirs, so nothing is released.
    pub frozen_by: Vec<&'a str>,
}

impl<'a> Stance<'a> {
    /// A rehearsal stores nothing, so it can't wait for anything to be stored.
    pub fn of(followers: &'a [Follower], view: &View<'_>, is_rehearsal: bool) -> Self {
        let mut stance = Self { zone: choose(followers).map(|id| view.zones.zone(id)), ..Self::default() };
        for follower in followers {
            match (follower.role, stance.zone.as_ref().filter(|zone| follower.wants(&zone.id))) {
                (Role::Active, Some(zone)) if is_rehearsal || follower.has_stored(&zone.id) => {
                    stance.orders.push((&follower.policy, Rail::of(follower, zone, &view.nodes)));
                }
                (Role::Active, Some(_)) => stance.frozen_by.push(&follower.name),
                (Role::Halted, _) if follower.is_engaged() => stance.frozen_by.push(&follower.name),
                _ => {}
            }
        }
        stance
    }
}

/// The zone that is acted on stays while it is wanted. Otherwise the earliest shift wins, then the lowest id.
fn choose(followers: &[Follower]) -> Option<&ZoneId> {
    let is_current = |zone| followers.iter().any(|follower| follower.record.zone_id.as_ref() == Some(zone));
    let with = |role| followers.iter().filter(move |follower| follower.role == role);
    let shifted = with(Role::Active)
        .flat_map(|follower| &follower.shifts)
        .map(|shift| (Some(shift.start_time.0), &shift.zone_id));
    let kept = with(Role::Halted).filter_map(|follower| Some((None, follower.record.zone_id.as_ref()?)));
    shifted.chain(kept).min_by_key(|(start, zone)| (!is_current(*zone), *start, *zone)).map(|(_, zone)| zone)
}

/// Whether enough is left outside the zone for a policy to taint, cordon and deregister.
#[derive(Clone, Copy, Debug)]
pub struct Rail {
    pub passes: bool,
    ready_outside: usize,
    selected: usize,
    safety: Safety,
}

impl Rail {
    pub fn of(follower: &Follower, zone: &Zone, nodes: &[&Node]) -> Self {
        let selected: Vec<_> = nodes.iter().filter(|node| follower.policy.selects(node)).collect();
        let is_spare = |node: &Node| node.is_ready && !node.is_cordoned && !zone.holds(node.labels());
        let ready_outside = selected.iter().filter(|node| is_spare(node)).count();
        let (safety, selected) = (follower.policy.safety, selected.len());

        let is_enough = ready_outside >= safety.min_ready_nodes
            && ready_outside * 100 >= selected.saturating_mul(safety.min_ready_percent);
        // The zone's failure overloads the rest. Sending work back to it would only make that worse.
        let had_passed = follower.record.safety_passed && follower.record.zone_id.as_ref() == Some(&zone.id);
        Self { passes: is_enough || (had_passed && ready_outside > 0), ready_outside, selected, safety }
    }
}

impl fmt::Display for Rail {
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
