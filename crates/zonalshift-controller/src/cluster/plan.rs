//! From the stance and the cluster as it is, to the patches that are due. Pure.

mod pool;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use hawser_core::{Problem, text};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::Serialize;

use self::pool::PoolPlan;
use super::{
    EffectivePolicy, Item, Journal, Node, View,
    fence::Change,
    marks::{self, Marks},
    step::{Action, Step},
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
    /// The rest of a release, which waits for Karpenter.
    pub deferred: Vec<Step>,
    /// The nodes that are left unmarked, since a launch loop would follow.
    pub exempt: Vec<String>,
    /// The pools that are wanted fenced, that can launch into the zone, or that still have something of ours.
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
    pub skipped: Option<Skipped>,
    /// What its fence does not achieve.
    pub caveat: Option<&'static str>,
    pub is_wanted: bool,
    pub is_pinned: bool,
    pub has_lost_its_mark: bool,
    /// What its next step waits for, and when to look again.
    pub wait: Option<(String, Timestamp)>,
    /// An Event's reason and message.
    pub warning: Option<(&'static str, String)>,
}

/// Why a pool can still launch into the zone.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Skipped {
    pub why: &'static str,
    /// No policy asks for its fence.
    pub is_by_choice: bool,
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
            planner.node(node, &plan.guarded, plan.is_fenced, &mut changes);
        }
        if plan.is_leaving && !planner.is_frozen() {
            changes.deferred.extend(planner.rest_of_release(&plan, &nodes));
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
        planner.node(node, &guarded, false, &mut changes);
    }
    // The last zone cannot be reopened yet, so the next is not closed.
    let is_elsewhere = |node: &&Node| {
        node.mark.as_ref().zip(effective.zone.as_ref()).is_some_and(|(mark, zone)| mark.zone_id != zone.id)
    };
    if effective.is_storing
        && view.nodes.iter().any(|node| is_elsewhere(node) && Item::ours_on(node).any(Item::diverts))
    {
        return ClusterPlan { steps: Vec::new(), ..changes };
    }
    changes.steps.sort_by_key(|step| !step.reopens());
    changes
}

impl Planner<'_> {
    fn is_frozen(&self) -> bool {
        !self.effective.frozen_by.is_empty()
    }

    /// `guarded` are the zones in which the node's pool needs its nodes held.
    fn node(&self, node: &Node, guarded: &[Zone], is_fenced: bool, changes: &mut ClusterPlan) {
        if node.has_later_mark {
            return changes.marked_later.push(format!("node {}", node.name_any()));
        }
        let is_exempt = !is_fenced && self.is_latecomer(node);
        let mut wanted = self.marks(node, guarded, is_exempt);
        changes.exempt.extend((is_exempt && wanted != self.marks(node, guarded, false)).then(|| node.name_any()));
        let is_wanted = |item| wanted.as_ref().is_some_and(|marks| marks.items.contains(&item));
        changes.has_leftovers |= !Item::ours_on(node).all(is_wanted) || (wanted.is_none() && node.mark.is_some());
        if self.is_frozen() {
            let Some(wanted) = &mut wanted else { return };
            wanted.items.extend(Item::ours_on(node));
            wanted.is_for_fence |= node.mark.as_ref().is_some_and(|mark| mark.fenced);
        }
        changes.steps.extend(marks::edit(node, wanted.as_ref()).map(|edit| Step::on_node(node, wanted, edit)));
    }

    /// Whether it may have been launched for a pod that needs the zone. Were it closed to that pod, another would be launched.
    fn is_latecomer(&self, node: &Node) -> bool {
        let joined = node.creation_timestamp().map(|time| time.0);
        self.effective.since.is_some_and(|since| joined > Some(since)) && !Item::ours_on(node).any(Item::diverts)
    }

    fn rest_of_release(&self, pool: &PoolPlan, nodes: &[&Node]) -> Vec<Step> {
        let unholding = |node: &&Node| {
            let [now, later] = [&pool.guarded, pool.kept.as_slice()].map(|guarded| self.marks(node, guarded, false));
            let mut edit = marks::edit(node, later.as_ref()).filter(|_| now != later)?;
            edit.undone.retain(|item| !item.diverts());
            (!edit.undone.is_empty()).then(|| Step::on_node(node, later, edit))
        };
        let is_waiting =
            matches!(pool.action, None | Some(Action::Pool(Change::Lift { .. }))) && !pool.report.has_lost_its_mark;
        let restoring = (is_waiting && pool.kept.is_none())
            .then(|| Step::on_pool(&pool.report.name, Action::Pool(Change::Restore)));
        nodes.iter().filter_map(unholding).chain(restoring).collect()
    }

    fn marks(&self, node: &Node, guarded: &[Zone], is_exempt: bool) -> Option<Marks> {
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
            self.effective.acting.iter().filter(|(policy, _)| shifted.is_some() && !is_exempt && policy.selects(node))
        {
            marks.items.extend(Item::HOLDS.iter().filter(|_| policy.holds));
            // After a restart the pods are read again, since a check may have passed before that was stored.
            let is_kept = |item: Item| capacity.is_measuring && Item::ours_on(node).any(|ours| ours == item);
            marks.items.extend(policy.diversions.iter().filter(|item| capacity.passes || is_kept(**item)));
        }
        (!marks.items.is_empty()).then_some(marks)
    }
}
