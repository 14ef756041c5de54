//! What a policy says of itself, and what it stores. Pure.

use hawser_core::{
    Problem,
    conditions::{Condition, Truth},
    text,
};
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    api::{NodeCounts, PolicyPhase, PoolState, PoolStatus, ShiftStatus, ZonalShiftPolicyStatus},
    cluster::{
        self, CapacityCheck, ClusterSnapshot, EffectivePolicy, Item, Node, PolicyState, PoolReport, Record, Role,
    },
    zone::Zone,
};

pub const SHIFTED: &str = "Shifted";
pub const ENFORCED: &str = "Enforced";

/// What keeps a policy from being enforced. Its name is the reason of `Enforced`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Obstacle {
    Paused,
    DryRun,
    ZoneConflict,
    LaterVersion,
    KindUnavailable,
    PatchFailed,
    Contested,
    InsufficientCapacity,
    PoolNotFenced,
    ZoneUnresolved,
}

#[derive(Clone, Debug, Serialize)]
pub struct PolicyReport {
    pub status: ZonalShiftPolicyStatus,
    pub record: Record,
    pub shifts: Vec<ShiftStatus>,
    /// What the shifts are, in words.
    pub summary: String,
    /// All that keeps the policy from being enforced, gravest first, with a message.
    pub obstacles: Vec<(Obstacle, String)>,
    pub is_engaging: bool,
    /// The nodes that are left unmarked, since a launch loop would follow.
    pub exempt: String,
    /// The pools that it listed before, and that are now as they were.
    pub restored: Vec<String>,
    pub failures: Vec<Problem>,
    /// How many of its nodes are cordoned and deregistered by us.
    pub diverted: [usize; 2],
}

impl PolicyReport {
    pub fn of(state: &PolicyState, snapshot: &ClusterSnapshot<'_>) -> Self {
        let acted = snapshot.effective.zone.as_ref().filter(|zone| state.is_active_for(&zone.id));
        let capacity = acted.map(|zone| CapacityCheck::of(state, zone, snapshot.view));
        let is_kept = state.role == Role::Halted && state.record.zone_id.is_some();
        let may_have_fences = snapshot.view.pools_unknown.is_some() && !state.stored.node_pools.is_empty();
        let is_releasing = state.is_engaged() && acted.is_none() && (snapshot.changes.has_leftovers || may_have_fences);
        let (phase, zone) = match state.shifts.first().map(|shift| snapshot.view.zones.zone(&shift.zone_id)) {
            _ if acted.is_some() => (PolicyPhase::Shifted, acted.cloned()),
            Some(_) if is_kept => (PolicyPhase::Shifted, state.stored.zone.clone()),
            _ if is_releasing => (PolicyPhase::Releasing, state.stored.zone.clone()),
            Some(zone) => (PolicyPhase::Shifted, Some(zone)),
            None => (PolicyPhase::Idle, None),
        };

        let is_involved = acted.is_some() || is_releasing;
        let nodes = zone.as_ref().map(|zone| nodes_in(zone, state, snapshot)).unwrap_or_default();
        let count = |has: fn(&Node) -> bool| nodes.iter().filter(|node| is_involved && has(node)).count();
        let held = count(|node| Item::HOLDS.iter().all(|item| item.is_on(node)));
        let status = ZonalShiftPolicyStatus {
            phase: Some(phase),
            zone,
            sources: state.sources.iter().map(|source| source.status.clone()).collect(),
            nodes: Some(NodeCounts { in_zone: nodes.len(), held, tainted: count(|node| Item::Taint.is_on(node)) }),
            node_pools: pools(state, snapshot, acted.is_some()),
            pending_pods: snapshot.pending.clone().filter(|_| acted.is_some()),
            ..ZonalShiftPolicyStatus::default()
        };

        let mut record = Record {
            zone_id: acted.map(|zone| zone.id.clone()),
            safety_passed: capacity.is_some_and(|capacity| capacity.passes),
            sources: status.sources.iter().filter(|source| !source.shifts.is_empty()).cloned().collect(),
        };
        if state.role == Role::Halted {
            record = Record { sources: record.sources, ..state.record.clone() };
        } else if is_releasing && state.stored.phase != Some(PolicyPhase::Releasing) {
            // Until the status says so, only the record shows that the leftovers are this policy's.
            record.zone_id.clone_from(&state.record.zone_id);
        }
        let is_waiting = |zone: &Zone| !state.has_stored(&zone.id) || !snapshot.changes.steps.is_empty();
        Self {
            record,
            shifts: state.shifts.clone(),
            summary: summary(state, snapshot),
            obstacles: obstacles(state, snapshot, &status, capacity, is_involved),
            is_engaging: acted.is_some_and(is_waiting)
                || capacity.is_some_and(|capacity| capacity.is_measuring && !state.policy.diversions.is_empty()),
            exempt: text::some_of(&snapshot.changes.exempt, ", "),
            restored: restored(state, snapshot),
            failures: state
                .sources
                .iter()
                .filter_map(|source| source.failure.clone())
                .chain(pools_unknown(state, snapshot))
                .collect(),
            diverted: [
                count(|node| Item::Cordon.is_ours_on(node)),
                count(|node| Item::ExcludeFromLoadBalancers.is_ours_on(node)),
            ],
            status,
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let shifted = match self.shifts.first() {
            Some(shift) => Condition::new(SHIFTED, Truth::True, &format!("{:?}", shift.type_), &self.summary),
            None => Condition::new(SHIFTED, Truth::False, "NoShift", "no shift that counts is in force"),
        };
        let enforced = match (self.obstacles.first(), self.status.zone.as_ref().filter(|_| !self.shifts.is_empty())) {
            (Some((obstacle, message)), _) => Condition::new(ENFORCED, Truth::False, &format!("{obstacle:?}"), message),
            (None, Some(_)) if self.is_engaging => {
                Condition::new(ENFORCED, Truth::Unknown, "Engaging", "patches are under way")
            }
            (None, Some(zone)) => {
                let skipped = pools_in(&self.status, PoolState::Skipped);
                let pools = (!skipped.is_empty()).then(|| format!("; NodePool {skipped} can still launch there"));
                let nodes = (!self.exempt.is_empty()).then(|| {
                    format!(
                        "; {} joined during the shift with no fence to stop another, and can take pods",
                        self.exempt
                    )
                });
                let message = format!(
                    "all that the policy asks for {zone} is in place{}",
                    text::join(pools.into_iter().chain(nodes), "")
                );
                Condition::new(ENFORCED, Truth::True, ENFORCED, &message)
            }
            (None, None) => Condition::new(ENFORCED, Truth::True, "Standby", "there is nothing to enforce"),
        };
        vec![shifted, enforced]
    }
}

fn pools_unknown(state: &PolicyState, snapshot: &ClusterSnapshot<'_>) -> Option<Problem> {
    let problem = snapshot
        .view
        .pools_unknown
        .as_ref()
        .filter(|_| state.policy.wants_fences() || !state.stored.node_pools.is_empty())?;
    Some(problem.reworded(format!("nodes are handled, but NodePools may be neither fenced nor restored: {problem}")))
}

fn pools_in(status: &ZonalShiftPolicyStatus, wanted: PoolState) -> String {
    text::some_of(status.node_pools.iter().filter(|pool| pool.state == wanted).map(|pool| &pool.name), ", ")
}

fn summary(state: &PolicyState, snapshot: &ClusterSnapshot<'_>) -> String {
    let lines = state.sources.iter().flat_map(|source| {
        source.status.shifts.iter().filter(|shift| state.shifts.contains(shift)).map(|shift| {
            let zone = snapshot.view.zones.zone(&shift.zone_id);
            format!("{} is shifted away from {zone} ({:?})", source.status.arn, shift.type_)
        })
    });
    text::message(&text::some_of(lines, "; "))
}

fn nodes_in<'a>(zone: &Zone, state: &PolicyState, snapshot: &ClusterSnapshot<'a>) -> Vec<&'a Node> {
    let fenced: Vec<_> =
        snapshot.view.pools.iter().filter(|pool| state.policy.fences(pool)).map(|pool| pool.name_any()).collect();
    let is_its = |node: &Node| state.policy.selects(node) || fenced.iter().any(|pool| node.pool() == Some(pool));
    snapshot.view.nodes.iter().copied().filter(|node| zone.holds(node.labels()) && is_its(node)).collect()
}

/// Those that it has fenced, and those that it listed before and that are not yet as they were.
fn pools(state: &PolicyState, snapshot: &ClusterSnapshot<'_>, is_acting: bool) -> Vec<PoolStatus> {
    let status = |report: &PoolReport| {
        let pool_state = report.state?;
        let is_its = if pool_state == PoolState::Releasing {
            state.stored.node_pools.iter().any(|listed| listed.name == report.name)
        } else {
            let pool = snapshot.view.pools.iter().find(|pool| pool.name_any() == report.name)?;
            is_acting && (state.policy.fences(pool) || pool_state == PoolState::Skipped)
        };
        is_its.then(|| PoolStatus {
            name: report.name.clone(),
            state: pool_state,
            message: report
                .skipped
                .map(|skipped| skipped.why)
                .or(report.caveat)
                .filter(|_| pool_state != PoolState::Releasing)
                .map(str::to_owned),
        })
    };
    if state.role == Role::Halted || (snapshot.view.pools_unknown.is_some() && snapshot.view.pools.is_empty()) {
        return state.stored.node_pools.clone();
    }
    snapshot.changes.pools.iter().filter_map(status).collect()
}

fn restored(state: &PolicyState, snapshot: &ClusterSnapshot<'_>) -> Vec<String> {
    let listed = state.stored.node_pools.iter().filter(|pool| pool.state != PoolState::Skipped).map(|pool| &pool.name);
    let exists = |name: &String| snapshot.view.pools.iter().any(|pool| pool.name_any() == *name);
    listed
        .filter(|name| {
            exists(name)
                && snapshot
                    .changes
                    .pools
                    .iter()
                    .all(|pool| pool.name != **name || pool.state == Some(PoolState::Skipped))
        })
        .cloned()
        .collect()
}

fn obstacles(
    state: &PolicyState,
    snapshot: &ClusterSnapshot<'_>,
    status: &ZonalShiftPolicyStatus,
    capacity: Option<CapacityCheck>,
    is_involved: bool,
) -> Vec<(Obstacle, String)> {
    let mut found = Vec::new();
    let mut add = |obstacle, message: String| found.push((obstacle, text::message(&message)));
    match state.role {
        Role::Halted => add(Obstacle::Paused, "while the policy is paused, nothing is engaged or released".to_owned()),
        Role::DryRun => add(Obstacle::DryRun, dry_run(state, snapshot)),
        Role::Active | Role::Leaving => {}
    }
    if let Some(acted) = snapshot.effective.zone.as_ref().filter(|_| state.role == Role::Active) {
        let others = state.zones().filter(|id| **id != acted.id).map(|id| snapshot.view.zones.zone(id));
        let others = text::join(others, " and ");
        if !others.is_empty() {
            add(
                Obstacle::ZoneConflict,
                format!("{others} must wait, since the cluster leaves one zone at a time and is out of {acted}"),
            );
        }
    }
    if let Some(problem) = snapshot.changes.later_marks() {
        add(Obstacle::LaterVersion, problem.message);
    }
    if let Some(problem) = pools_unknown(state, snapshot) {
        add(Obstacle::KindUnavailable, problem.message);
    }
    if is_involved && !snapshot.journal.failures.is_empty() {
        add(Obstacle::PatchFailed, text::some_of(snapshot.journal.failures.values(), "; "));
    }
    let contested = pools_in(status, PoolState::Contested);
    if !contested.is_empty() {
        let fix = "have your GitOps tool ignore it, or set spec.nodePools.pauseFlux";
        add(
            Obstacle::Contested,
            format!("the fence of {contested} keeps being removed, and launches can slip through; {fix}"),
        );
    }
    if let Some(capacity) =
        capacity.filter(|capacity| !capacity.passes && !capacity.is_measuring && !state.policy.diversions.is_empty())
    {
        add(Obstacle::InsufficientCapacity, format!("no node is tainted, cordoned or deregistered: {capacity}"));
    }
    let unfenced =
        snapshot.changes.pools.iter().filter(|_| capacity.is_some() && state.policy.wants_fences()).filter_map(
            |pool| {
                Some(format!(
                    "NodePool {} can still launch into the zone, as {}",
                    pool.name,
                    pool.skipped.filter(|skipped| !skipped.is_by_choice)?.why
                ))
            },
        );
    let unfenced = text::some_of(unfenced, "; ");
    if !unfenced.is_empty() {
        add(Obstacle::PoolNotFenced, unfenced);
    }
    if let Some(zone) = status.zone.as_ref().filter(|zone| zone.name.is_none() && capacity.is_some()) {
        let fix = "allow ec2:DescribeAvailabilityZones for the controller's IAM role";
        add(
            Obstacle::ZoneUnresolved,
            format!("the name of {zone} is unknown, so nodes without a zone id label are missed; {fix}"),
        );
    }
    found
}

/// What the policy would add to the cluster, were it alone and not a dry run.
fn dry_run(state: &PolicyState, snapshot: &ClusterSnapshot<'_>) -> String {
    let alone = [PolicyState { role: Role::Active, ..state.clone() }];
    let effective =
        EffectivePolicy { frozen_by: vec![&state.name], ..EffectivePolicy::of(&alone, snapshot.view, true) };
    let changes = cluster::plan(&effective, snapshot.view, snapshot.journal, snapshot.timeouts, snapshot.now);
    let (pools, nodes): (Vec<_>, Vec<_>) = changes.steps.iter().partition(|step| step.is_on_pool());
    if changes.steps.is_empty() {
        return "spec.dryRun is on, so nothing is changed".to_owned();
    }
    format!("spec.dryRun is on; otherwise the policy would {}", text::some_of(pools.into_iter().chain(nodes), "; "))
}
