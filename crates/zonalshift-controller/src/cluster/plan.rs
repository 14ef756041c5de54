//! From the stance and the cluster as it is, to the patches that are due. Pure.

mod pool;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use hawser_core::{Problem, text};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::Serialize;

use super::{
    EffectivePolicy, Item, Journal, Node, View,
    marks::{self, Marks},
    step::Step,
};
use crate::{api::PoolState, zone::Zone};

/// How long a pool's budget and holds outlast its requirement.
#[derive(Clone, Copy, Debug)]
pub struct ReleaseTimeouts {
    pub delay: Duration,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ClusterPlan {
    /// Each pool comes after its own nodes.
    pub steps: Vec<Step>,
    /// The pools that are wanted fenced, or still have something of ours.
    pub pools: Vec<PoolReport>,
    /// Something of ours stands that no policy wants.
    pub has_leftovers: bool,
    /// The nodes and pools that a later release has marked.
    pub marked_later: Vec<String>,
}

impl ClusterPlan {
    pub fn later_marks(&self) -> Option<Problem> {
        let objects = Some(text::some_of(&self.marked_later, ", ")).filter(|objects| !objects.is_empty())?;
        let message =
            format!("a later release marked {objects}; upgrade the controller again. Until then the marks stay");
        Some(Problem::terminal("LaterVersion", message))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct PoolReport {
    pub name: String,
    /// None until its first fence has landed.
    pub state: Option<PoolState>,
    pub skipped_because: Option<&'static str>,
    pub is_wanted: bool,
    pub is_pinned: bool,
    pub has_lost_its_mark: bool,
    /// What its next step waits for, and when to look again.
    pub wait: Option<(String, Timestamp)>,
    /// An Event's reason and message.
    pub warning: Option<(&'static str, String)>,
}

struct Planner<'a> {
    effective: &'a EffectivePolicy<'a>,
    view: &'a View<'a>,
    journal: &'a Journal,
    timeouts: ReleaseTimeouts,
    now: Timestamp,
}

pub fn plan(
    effective: &EffectivePolicy<'_>,
    view: &View<'_>,
    journal: &Journal,
    timeouts: ReleaseTimeouts,
    now: Timestamp,
) -> ClusterPlan {
    let planner = Planner { effective, view, journal, timeouts, now };
    let mut members: BTreeMap<Option<&str>, Vec<&Node>> = BTreeMap::new();
    for node in &view.nodes {
        members.entry(node.pool()).or_default().push(node);
    }

    let mut changes = ClusterPlan::default();
    for pool in &view.pools {
        let nodes = members.remove(&pool.meta().name.as_deref()).unwrap_or_default();
        if pool.has_later_mark {
            changes.marked_later.push(format!("NodePool {}", pool.name_any()));
            continue;
        }
        let mut plan = planner.pool(pool, &nodes);
        for node in &nodes {
            planner.node(node, &plan.guarded, &mut changes);
        }
        changes.has_leftovers |= plan.is_leaving;
        if plan.report.is_wanted || !planner.is_frozen() {
            changes.steps.extend(plan.action.map(|action| Step::on_pool(&plan.report.name, action)));
        } else {
            plan.report.warning = None;
        }
        if plan.report.is_wanted || plan.report.state.is_some() {
            changes.pools.push(plan.report);
        }
    }
    for node in members.into_values().flatten() {
        // Its pool's fence may still stand, and Karpenter would replace the node without its holds.
        let fenced = node.mark.as_ref().filter(|mark| mark.fenced && view.pools_unknown.is_some());
        let guarded = Vec::from_iter(fenced.map(|mark| view.zones.zone(&mark.zone_id)));
        changes.has_leftovers |=
            guarded.iter().any(|zone| effective.zone.as_ref().is_none_or(|shifted| shifted.id != zone.id));
        planner.node(node, &guarded, &mut changes);
    }
    changes
}

impl Planner<'_> {
    fn is_frozen(&self) -> bool {
        !self.effective.frozen_by.is_empty()
    }

    /// `guarded` are the zones in which the node's pool needs its nodes held.
    fn node(&self, node: &Node, guarded: &[Zone], changes: &mut ClusterPlan) {
        if node.has_later_mark {
            return changes.marked_later.push(format!("node {}", node.name_any()));
        }
        let mut wanted = self.marks(node, guarded);
        let is_wanted = |item| wanted.as_ref().is_some_and(|marks| marks.items.contains(&item));
        changes.has_leftovers |= !Item::ours_on(node).all(is_wanted) || (wanted.is_none() && node.mark.is_some());
        if self.is_frozen() {
            let Some(wanted) = &mut wanted else { return };
            wanted.items.extend(Item::ours_on(node));
            wanted.is_for_fence |= node.mark.as_ref().is_some_and(|mark| mark.fenced);
        }
        changes.steps.extend(marks::edit(node, wanted.as_ref()).map(|edit| Step::on_node(node, wanted, edit)));
    }

    fn marks(&self, node: &Node, guarded: &[Zone]) -> Option<Marks> {
        // The mark still places a node whose zone's name has since become unknown.
        let is_in =
            |zone: &&Zone| zone.holds(node.labels()) || node.mark.as_ref().is_some_and(|mark| mark.zone_id == zone.id);
        let (shifted, guarded) = (self.effective.zone.as_ref().filter(is_in), guarded.iter().find(is_in));
        let mut marks =
            Marks { zone: shifted.or(guarded)?.id.clone(), items: [].into(), is_for_fence: guarded.is_some() };
        if marks.is_for_fence {
            marks.items.extend(Item::HOLDS);
        }
        for (policy, capacity) in
            self.effective.acting.iter().filter(|(policy, _)| shifted.is_some() && policy.selects(node))
        {
            marks.items.extend(Item::HOLDS.iter().filter(|_| policy.holds));
            marks.items.extend(policy.diversions.iter().filter(|_| capacity.passes));
        }
        (!marks.items.is_empty()).then_some(marks)
    }
}
