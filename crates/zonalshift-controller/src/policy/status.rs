//! What a policy says of itself, and what it stores. Pure.

use hawser_core::{
    Problem,
    conditions::{Condition, Truth},
    text,
};
use kube::ResourceExt;
use serde::Serialize;

use super::{Follower, Role, follower::Record};
use crate::{
    api::{NodeCounts, PolicyPhase, PoolState, PoolStatus, ShiftStatus, ZonalShiftPolicyStatus},
    cluster::{self, Item, Node, PoolReport, Rail, Stance},
    survey::Survey,
    zone::Zone,
};

pub const SHIFTED: &str = "Shifted";
pub const ENFORCED: &str = "Enforced";

#[derive(Clone, Debug, Serialize)]
pub struct Account {
    pub status: ZonalShiftPolicyStatus,
    pub record: Record,
    pub shifts: Vec<ShiftStatus>,
    /// What the shifts are, in words.
    pub summary: String,
    /// All that keeps the policy from being enforced, gravest first, as reason and message.
    pub obstacles: Vec<(&'static str, String)>,
    pub is_engaging: bool,
    /// The pools that it listed before, and that are now as they were.
    pub restored: Vec<String>,
    pub failures: Vec<Problem>,
    /// How many of its nodes are cordoned and deregistered by us.
    pub diverted: [usize; 2],
}

impl Account {
    pub fn of(follower: &Follower, survey: &Survey<'_>) -> Self {
        let acted =
            survey.stance.zone.as_ref().filter(|zone| follower.role == Role::Active && follower.wants(&zone.id));
        let rail = acted.map(|zone| Rail::of(follower, zone, &survey.view.nodes));
        let is_kept = follower.role == Role::Halted && follower.record.zone_id.is_some();
        let is_releasing = follower.is_engaged() && acted.is_none() && survey.course.has_leftovers;
        let (phase, zone) = match follower.shifts.first().map(|shift| survey.view.zones.zone(&shift.zone_id)) {
            _ if acted.is_some() => (PolicyPhase::Shifted, acted.cloned()),
            Some(_) if is_kept => (PolicyPhase::Shifted, follower.stored.zone.clone()),
            _ if is_releasing => (PolicyPhase::Releasing, follower.stored.zone.clone()),
            Some(zone) => (PolicyPhase::Shifted, Some(zone)),
            None => (PolicyPhase::Idle, None),
        };

        let is_involved = acted.is_some() || is_releasing;
        let nodes = zone.as_ref().map(|zone| nodes_in(zone, follower, survey)).unwrap_or_default();
        let count = |has: fn(&Node) -> bool| nodes.iter().filter(|node| is_involved && has(node)).count();
        let held = count(|node| Item::HOLDS.iter().all(|item| item.is_on(node)));
        let status = ZonalShiftPolicyStatus {
            phase: Some(phase),
            zone,
            sources: follower.sources.iter().map(|source| source.status.clone()).collect(),
            nodes: Some(NodeCounts { in_zone: nodes.len(), held, tainted: count(|node| Item::Taint.is_on(node)) }),
            node_pools: pools(follower, survey, acted.is_some()),
            ..ZonalShiftPolicyStatus::default()
        };

        let mut record = Record {
            zone_id: acted.map(|zone| zone.id.clone()),
            safety_passed: rail.is_some_and(|rail| rail.passes),
            sources: status.sources.iter().filter(|source| !source.shifts.is_empty()).cloned().collect(),
        };
        if follower.role == Role::Halted {
            record = Record { sources: record.sources, ..follower.record.clone() };
        } else if is_releasing && follower.stored.phase != Some(PolicyPhase::Releasing) {
            // Until the status says so, only the record shows that the leftovers are this policy's.
            record.zone_id.clone_from(&follower.record.zone_id);
        }
        let is_waiting = |zone: &Zone| !follower.has_stored(&zone.id) || !survey.course.steps.is_empty();
        Self {
            record,
            shifts: follower.shifts.clone(),
            summary: summary(follower, survey),
            obstacles: obstacles(follower, survey, &status, rail, is_involved),
            is_engaging: acted.is_some_and(is_waiting),
            restored: restored(follower, survey),
            failures: follower.sources.iter().filter_map(|source| source.failure.clone()).collect(),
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
            (Some((reason, message)), _) => Condition::new(ENFORCED, Truth::False, reason, message),
            (None, Some(_)) if self.is_engaging => {
                Condition::new(ENFORCED, Truth::Unknown, "Engaging", "patches are under way")
            }
            (None, Some(zone)) => {
                let skipped = pools_in(&self.status, PoolState::Skipped);
                let except =
                    if skipped.is_empty() { String::new() } else { format!(", except the fence of {skipped}") };
                Condition::new(
                    ENFORCED,
                    Truth::True,
                    ENFORCED,
                    &format!("all that the policy asks for {zone} is in place{except}"),
                )
            }
            (None, None) => Condition::new(ENFORCED, Truth::True, "Standby", "there is nothing to enforce"),
        };
        vec![shifted, enforced]
    }
}

fn pools_in(status: &ZonalShiftPolicyStatus, state: PoolState) -> String {
    text::some_of(status.node_pools.iter().filter(|pool| pool.state == state).map(|pool| &pool.name), ", ")
}

fn summary(follower: &Follower, survey: &Survey<'_>) -> String {
    let lines = follower.sources.iter().flat_map(|source| {
        source.status.shifts.iter().filter(|shift| follower.shifts.contains(shift)).map(|shift| {
            format!(
                "{} is shifted away from {} ({:?})",
                source.status.arn,
                survey.view.zones.zone(&shift.zone_id),
                shift.type_
            )
        })
    });
    text::message(&text::some_of(lines, "; "))
}

fn nodes_in<'a>(zone: &Zone, follower: &Follower, survey: &Survey<'a>) -> Vec<&'a Node> {
    let fenced: Vec<_> =
        survey.view.pools.iter().filter(|pool| follower.policy.fences(pool)).map(|pool| pool.name_any()).collect();
    let is_its = |node: &Node| follower.policy.selects(node) || fenced.iter().any(|pool| node.pool() == Some(pool));
    survey.view.nodes.iter().copied().filter(|node| zone.holds(node.labels()) && is_its(node)).collect()
}

/// Those that it has fenced, and those that it listed before and that are not yet as they were.
fn pools(follower: &Follower, survey: &Survey<'_>, is_acting: bool) -> Vec<PoolStatus> {
    let status = |report: &PoolReport| {
        let state = report.state?;
        let is_its = if state == PoolState::Releasing {
            follower.stored.node_pools.iter().any(|listed| listed.name == report.name)
        } else {
            let pool = survey.view.pools.iter().find(|pool| pool.name_any() == report.name)?;
            is_acting && follower.policy.fences(pool)
        };
        is_its.then(|| PoolStatus {
            name: report.name.clone(),
            state,
            message: report.skipped_because.map(str::to_owned),
        })
    };
    if follower.role == Role::Halted {
        return follower.stored.node_pools.clone();
    }
    survey.course.pools.iter().filter_map(status).collect()
}

fn restored(follower: &Follower, survey: &Survey<'_>) -> Vec<String> {
    let listed =
        follower.stored.node_pools.iter().filter(|pool| pool.state != PoolState::Skipped).map(|pool| &pool.name);
    let exists = |name: &String| survey.view.pools.iter().any(|pool| pool.name_any() == *name);
    listed.filter(|name| exists(name) && survey.course.pools.iter().all(|pool| pool.name != **name)).cloned().collect()
}

fn obstacles(
    follower: &Follower,
    survey: &Survey<'_>,
    status: &ZonalShiftPolicyStatus,
    rail: Option<Rail>,
    is_involved: bool,
) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    let mut add = |reason, message: String| found.push((reason, text::message(&message)));
    match follower.role {
        Role::Halted => add("Paused", "while the policy is paused, nothing is engaged or released".to_owned()),
        Role::DryRun => add("DryRun", dry_run(follower, survey)),
        Role::Active | Role::Leaving => {}
    }
    if let Some(acted) = survey.stance.zone.as_ref().filter(|_| follower.role == Role::Active) {
        let others = follower.zones().filter(|id| **id != acted.id).map(|id| survey.view.zones.zone(id));
        let others = text::join(others, " and ");
        if !others.is_empty() {
            add(
                "ZoneConflict",
                format!("{others} must wait, since the cluster leaves one zone at a time and is out of {acted}"),
            );
        }
    }
    if let Some(problem) = survey.course.later_marks() {
        add(problem.reason, problem.message);
    }
    if is_involved && !survey.journal.failures.is_empty() {
        add("PatchFailed", text::some_of(survey.journal.failures.values(), "; "));
    }
    let contested = pools_in(status, PoolState::Contested);
    if !contested.is_empty() {
        let fix = "have your GitOps tool ignore it, or set spec.nodePools.pauseFlux";
        add("Contested", format!("the fence of {contested} keeps being removed, and launches can slip through; {fix}"));
    }
    if let Some(rail) = rail.filter(|rail| !rail.passes && !follower.policy.diversions.is_empty()) {
        add("InsufficientCapacity", format!("no node is tainted, cordoned or deregistered: {rail}"));
    }
    if let Some(zone) = status.zone.as_ref().filter(|zone| zone.name.is_none() && rail.is_some()) {
        let fix = "allow ec2:DescribeAvailabilityZones for the controller's IAM role";
        add(
            "ZoneUnresolved",
            format!("the name of {zone} is unknown, so nodes without a zone id label are missed; {fix}"),
        );
    }
    found
}

/// What the policy would add to the cluster, were it alone and not a dry run.
fn dry_run(follower: &Follower, survey: &Survey<'_>) -> String {
    let alone = [Follower { role: Role::Active, ..follower.clone() }];
    let stance = Stance { frozen_by: vec![&follower.name], ..Stance::of(&alone, survey.view, true) };
    let course = cluster::plan(&stance, survey.view, survey.journal, survey.patience, survey.now);
    let (pools, nodes): (Vec<_>, Vec<_>) = course.steps.iter().partition(|step| step.is_on_pool());
    if course.steps.is_empty() {
        return "spec.dryRun is on, so nothing is changed".to_owned();
    }
    format!("spec.dryRun is on; otherwise the policy would {}", text::some_of(pools.into_iter().chain(nodes), "; "))
}
