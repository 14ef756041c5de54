//! A policy's Events and metrics. Pure.

use hawser_core::{Event, conditions::Condition, metrics::GaugeSample, text};

use super::status::{ENFORCED, Obstacle, PolicyReport, SHIFTED};
use crate::{
    api::{PolicyPhase, PoolState, ZonalShiftPolicyStatus},
    zone::Zone,
};

/// What has changed since `before` was stored. So a restart says nothing twice.
pub fn events(report: &PolicyReport, before: &ZonalShiftPolicyStatus) -> Vec<Event> {
    // After a reconcile that failed, the condition is unknown, and its message ends with what it was before.
    let is_shifted = |stored: &&Condition| {
        stored.is_true() || (stored.status == "Unknown" && before.phase == Some(PolicyPhase::Shifted))
    };
    let was_shifted = before.common.condition(SHIFTED).filter(is_shifted).and_then(|stored| stored.message.as_ref());
    let mut events = Vec::new();
    let is_over = |zone: &&Zone| was_shifted.is_some() && report.shifts.iter().all(|shift| shift.zone_id != zone.id);
    if let Some(zone) = before.zone.as_ref().filter(is_over) {
        events.push(Event::normal("ShiftCleared", format!("the policy no longer asks to stay out of {zone}")));
    }
    if !report.shifts.is_empty() && was_shifted.is_none_or(|message| !message.ends_with(&report.summary)) {
        events.push(Event::warning("ShiftDetected", &report.summary));
    }

    if let Some((obstacle, message)) = report.obstacles.first() {
        let is_new =
            before.common.condition(ENFORCED).is_none_or(|stored| stored.reason != Some(format!("{obstacle:?}")));
        events.extend(match obstacle {
            Obstacle::DryRun if !report.shifts.is_empty() && (is_new || !events.is_empty()) => {
                Some(Event::normal("DryRun", message))
            }
            Obstacle::InsufficientCapacity | Obstacle::ZoneConflict if is_new => {
                Some(Event::warning("RailBlocked", message))
            }
            Obstacle::PatchFailed if is_new => Some(Event::warning("PatchFailed", message)),
            Obstacle::Contested if is_new => Some(Event::warning("Contested", message)),
            Obstacle::ZoneUnresolved if is_new => Some(Event::warning("ZoneUnresolved", message)),
            _ => None,
        });
    }
    let pending = |status: &ZonalShiftPolicyStatus| status.pending_pods.clone().filter(|pods| pods.count > 0);
    if let (Some(pods), None) = (pending(&report.status), pending(before)) {
        let message = format!(
            "the shift leaves pods of {} Pending; `plan --away-from` names the fixes",
            text::some_of(&pods.workloads, ", ")
        );
        events.push(Event::warning("PodsPending", message));
    }
    events.extend(pool_events(report, before));
    events
}

fn pool_events(PolicyReport { status, restored, .. }: &PolicyReport, before: &ZonalShiftPolicyStatus) -> Vec<Event> {
    let zone = status.zone.as_ref().map(ToString::to_string).unwrap_or_default();
    let has_moved = before.zone.as_ref().map(|zone| &zone.id) != status.zone.as_ref().map(|zone| &zone.id);
    let mut events = Vec::new();
    for pool in &status.node_pools {
        let name = &pool.name;
        let was = before.node_pools.iter().find(|was| was.name == *name && !has_moved).map(|was| was.state);
        let is_fenced = |state| matches!(state, PoolState::Fenced | PoolState::Pinned | PoolState::Contested);
        if is_fenced(pool.state) && !was.is_some_and(is_fenced) {
            events.push(Event::normal("NodePoolFenced", format!("NodePool {name} no longer launches into {zone}")));
        }
        events.extend(match (pool.state, &pool.message) {
            (state, _) if was == Some(state) => None,
            (PoolState::Pinned, _) => Some(Event::warning(
                "NodePoolPinned",
                format!("NodePool {name} allows only {zone}, so it launches nothing; to exempt it, set spec.nodePools.selector"),
            )),
            (PoolState::Skipped, Some(why)) => Some(Event::warning("NodePoolSkipped", format!("NodePool {name} can still launch into {zone}, as {why}"))),
            _ => None,
        });
    }
    let restored =
        restored.iter().map(|name| Event::normal("NodePoolRestored", format!("NodePool {name} is restored")));
    events.into_iter().chain(restored).collect()
}

pub fn gauges(policy: &str, report: &PolicyReport) -> Vec<GaugeSample> {
    let mut gauges = Vec::new();
    let mut add = |name, help, labels: &[(&'static str, &str)], value: i64| {
        gauges.push(GaugeSample::new(name, help, &[&[("policy", policy)], labels].concat(), value));
    };
    // Latest first, so that of two with the same labels the earlier stands.
    for shift in report.shifts.iter().rev() {
        let type_ = format!("{:?}", shift.type_);
        let labels = [("zone_id", shift.zone_id.0.as_str()), ("type", &type_)];
        add("zonalshift_active", "1 while a shift is in force", &labels, 1);
        add("zonalshift_start_timestamp_seconds", "When the shift began", &labels, shift.start_time.0.as_second());
    }

    let number = |count: usize| count.try_into().unwrap_or(i64::MAX);
    let (nodes, [cordoned, deregistered]) = (report.status.nodes.unwrap_or_default(), report.diverted);
    for (action, count) in
        [("held", nodes.held), ("tainted", nodes.tainted), ("cordoned", cordoned), ("excluded", deregistered)]
    {
        add("zonalshift_nodes", "Nodes in the zone, by what was done to them", &[("action", action)], number(count));
    }
    for state in [PoolState::Fenced, PoolState::Pinned, PoolState::Skipped, PoolState::Contested, PoolState::Releasing]
    {
        let count = report.status.node_pools.iter().filter(|pool| pool.state == state).count();
        add("zonalshift_nodepools", "NodePools by state", &[("state", &format!("{state:?}"))], number(count));
    }
    if let Some(pods) = &report.status.pending_pods {
        add("zonalshift_pending_pods", "Pods that are Pending because of the shift", &[], number(pods.count));
    }
    // A dry run or a pause is in nobody's way until there is something to do.
    let obstacles = report.obstacles.iter().filter(|_| report.status.phase != Some(PolicyPhase::Idle));
    let reasons = obstacles
        .map(|(obstacle, _)| format!("{obstacle:?}"))
        .chain(report.failures.iter().map(|problem| problem.reason.to_owned()));
    for reason in reasons {
        let help = "1 while something keeps the policy from detecting a shift, or enforcing it";
        add("zonalshift_blocked", help, &[("reason", &reason)], 1);
    }
    gauges
}
