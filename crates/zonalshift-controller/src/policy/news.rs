//! A policy's Events and metrics. Pure.

use hawser_core::{Notice, metrics::Reading};

use super::status::{Account, ENFORCED, SHIFTED};
use crate::{
    api::{PolicyPhase, PoolState, ZonalShiftPolicyStatus},
    zone::Zone,
};

/// What has changed since `before` was stored. So a restart says nothing twice.
pub fn notices(account: &Account, before: &ZonalShiftPolicyStatus) -> Vec<Notice> {
    let said = |type_| before.common.conditions.iter().find(|condition| condition.type_ == type_);
    let was_shifted =
        said(SHIFTED).filter(|condition| condition.status == "True").and_then(|said| said.message.as_ref());
    let mut notices = Vec::new();
    let is_over = |zone: &&Zone| was_shifted.is_some() && account.shifts.iter().all(|shift| shift.zone_id != zone.id);
    if let Some(zone) = before.zone.as_ref().filter(is_over) {
        notices.push(Notice::normal("ShiftCleared", format!("the policy no longer asks to stay out of {zone}")));
    }
    if !account.shifts.is_empty() && was_shifted != Some(&account.summary) {
        notices.push(Notice::warning("ShiftDetected", &account.summary));
    }

    if let Some((reason, message)) = account.obstacles.first() {
        let is_new = said(ENFORCED).is_none_or(|said| said.reason.as_deref() != Some(reason));
        notices.extend(match *reason {
            "DryRun" if !account.shifts.is_empty() && (is_new || !notices.is_empty()) => {
                Some(Notice::normal(reason, message))
            }
            "InsufficientCapacity" | "ZoneConflict" if is_new => Some(Notice::warning("RailBlocked", message)),
            "PatchFailed" | "Contested" | "ZoneUnresolved" if is_new => Some(Notice::warning(reason, message)),
            _ => None,
        });
    }
    notices.extend(pool_notices(account, before));
    notices
}

fn pool_notices(Account { status, restored, .. }: &Account, before: &ZonalShiftPolicyStatus) -> Vec<Notice> {
    let zone = status.zone.as_ref().map(ToString::to_string).unwrap_or_default();
    let has_moved = before.zone.as_ref().map(|zone| &zone.id) != status.zone.as_ref().map(|zone| &zone.id);
    let mut notices = Vec::new();
    for pool in &status.node_pools {
        let name = &pool.name;
        let was = before.node_pools.iter().find(|was| was.name == *name && !has_moved).map(|was| was.state);
        let is_fenced = |state| matches!(state, PoolState::Fenced | PoolState::Pinned | PoolState::Contested);
        if is_fenced(pool.state) && !was.is_some_and(is_fenced) {
            notices.push(Notice::normal("NodePoolFenced", format!("NodePool {name} no longer launches into {zone}")));
        }
        notices.extend(match (pool.state, &pool.message) {
            (state, _) if was == Some(state) => None,
            (PoolState::Pinned, _) => Some(Notice::warning(
                "NodePoolPinned",
                format!("NodePool {name} allows only {zone}, so it launches nothing; to exempt it, set spec.nodePools.selector"),
            )),
            (_, Some(why)) => Some(Notice::warning("NodePoolSkipped", format!("NodePool {name} can still launch into {zone}, as {why}"))),
            _ => None,
        });
    }
    let restored = restored
        .iter()
        .map(|name| Notice::normal("NodePoolRestored", format!("NodePool {name} has nothing of ours left")));
    notices.into_iter().chain(restored).collect()
}

pub fn readings(policy: &str, account: &Account) -> Vec<Reading> {
    let mut readings = Vec::new();
    let mut add = |name, help, labels: &[(&'static str, &str)], value: i64| {
        readings.push(Reading::new(name, help, &[&[("policy", policy)], labels].concat(), value));
    };
    // Latest first, so that of two with the same labels the earlier stands.
    for shift in account.shifts.iter().rev() {
        let type_ = format!("{:?}", shift.type_);
        let labels = [("zone_id", shift.zone_id.0.as_str()), ("type", &type_)];
        add("zonalshift_active", "1 while a shift is in force", &labels, 1);
        add("zonalshift_start_timestamp_seconds", "When the shift began", &labels, shift.start_time.0.as_second());
    }

    let number = |count: usize| count.try_into().unwrap_or(i64::MAX);
    let (nodes, [cordoned, deregistered]) = (account.status.nodes.unwrap_or_default(), account.diverted);
    for (action, count) in
        [("held", nodes.held), ("tainted", nodes.tainted), ("cordoned", cordoned), ("excluded", deregistered)]
    {
        add("zonalshift_nodes", "Nodes in the zone, by what was done to them", &[("action", action)], number(count));
    }
    for state in [PoolState::Fenced, PoolState::Pinned, PoolState::Skipped, PoolState::Contested, PoolState::Releasing]
    {
        let count = account.status.node_pools.iter().filter(|pool| pool.state == state).count();
        add("zonalshift_nodepools", "NodePools by state", &[("state", &format!("{state:?}"))], number(count));
    }
    // A dry run or a pause is in nobody's way until there is something to do.
    let obstacles = account.obstacles.iter().filter(|_| account.status.phase != Some(PolicyPhase::Idle));
    let reasons = obstacles.map(|(reason, _)| *reason).chain(account.failures.iter().map(|problem| problem.reason));
    for reason in reasons {
        add(
            "zonalshift_blocked",
            "1 while something keeps the policy from hearing of a shift, or enforcing it",
            &[("reason", reason)],
            1,
        );
    }
    readings
}
