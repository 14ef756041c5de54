//! One pool's way through a shift: fenced, perhaps reverted, lifted, waited for, restored.

use std::{collections::BTreeSet, time::Duration};

use hawser_core::text;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{Planner, PoolReport, Skipped};
use crate::{
    api::PoolState,
    cluster::{
        EffectivePolicy, Node, NodePool,
        fence::{self, Change, Fence, Lifted},
        objects::Provider,
        step::Action,
    },
    zone::{self, Zone},
};

const CONTESTED_AFTER: usize = 3;
const LONGEST_BACKOFF_SECONDS: u64 = 60;

#[derive(Default)]
pub(super) struct PoolPlan {
    pub report: PoolReport,
    pub action: Option<Action>,
    /// The zones in which its nodes must be held.
    pub guarded: Vec<Zone>,
    /// It has marks for a zone that it need not stay out of.
    pub is_leaving: bool,
    /// It launches nothing into the zone that is acted on.
    pub is_fenced: bool,
    /// The zone that it is to stay out of.
    pub kept: Option<Zone>,
}

/// How far a pool has got with the zones that it need not stay out of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    /// Our requirement still excludes one, or nothing says when it stopped.
    Due,
    Waiting,
    /// Karpenter no longer calls their nodes drifted, so the holds can go.
    Settled,
}

impl Planner<'_> {
    pub(super) fn pool(&self, pool: &NodePool, nodes: &[&Node]) -> PoolPlan {
        let mut plan = PoolPlan::default();
        plan.report.name = pool.name_any();
        let wanted = self.wanted(pool, nodes);
        plan.report.skipped = self.skipped(pool, wanted.as_ref());
        let fence = wanted.and_then(Result::ok);
        // One that is being reverted launches a node each time.
        let is_reverted = !self.journal.repairs(&plan.report.name).is_empty();
        plan.is_fenced = fence.as_ref().is_some_and(|fence| fence.stands_on(pool) && !is_reverted);
        plan.report.caveat = fence.as_ref().and_then(|fence| caveat(pool, fence));
        let zone = fence.as_ref().map(|fence| &fence.zone);

        let left = self.zones_left(pool, nodes, zone);
        plan.kept = zone.cloned();
        plan.is_leaving = !left.is_empty() || (fence.is_none() && fence::is_marked(pool));
        let release =
            if plan.is_leaving { self.release(pool, &left, zone, &mut plan.report) } else { Release::Settled };
        plan.guarded = zone.into_iter().chain(left.iter().filter(|_| release != Release::Settled)).cloned().collect();

        if let Some(fence) = fence {
            let lifted = match release {
                _ if !plan.is_leaving => Lifted::Nothing,
                Release::Due => Lifted::Now,
                Release::Waiting | Release::Settled => Lifted::Earlier,
            };
            plan.action = self.engage(pool, fence, lifted, &mut plan.report).map(Action::Pool);
            return plan;
        }
        plan.action = match release {
            Release::Due => Some(Action::Pool(Change::Lift { zone: left.first().map(|zone| zone.id.clone()) })),
            Release::Waiting => None,
            Release::Settled if fence::is_marked(pool) => Some(Action::Pool(Change::Restore)),
            Release::Settled => pool.lists_us.then_some(Action::Disown),
        };
        plan.is_leaving |= pool.lists_us;
        plan.report.state =
            plan.is_leaving.then_some(PoolState::Releasing).or(plan.report.skipped.map(|_| PoolState::Skipped));
        plan
    }

    /// Where policies disagree, the stronger setting wins.
    fn wanted(&self, pool: &NodePool, nodes: &[&Node]) -> Option<Result<Fence, &'static str>> {
        let policies = || self.effective.acting.iter().map(|(policy, _)| policy).filter(|policy| policy.fences(pool));
        let pause = policies().map(|policy| policy.pause_disruption).max()?;
        let zone = self.effective.zone.as_ref()?;
        let is_used = |other: &Zone| {
            other.id != zone.id && fence::allows(pool, other) && nodes.iter().any(|node| other.holds(node.labels()))
        };
        let others = self.view.zones.zones().filter(is_used).count();
        Some(Fence::of(pool, zone, others, pause, policies().any(|policy| policy.pauses_flux)))
    }

    /// None for a pool that is to be fenced, or that cannot launch into the zone anyway.
    fn skipped(&self, pool: &NodePool, wanted: Option<&Result<Fence, &'static str>>) -> Option<Skipped> {
        let EffectivePolicy { zone, acting, is_cluster_shifted, .. } = self.effective;
        let is_stopped = pool.provider == Provider::BuiltIn && *is_cluster_shifted;
        zone.as_ref().filter(|zone| !acting.is_empty() && !is_stopped && fence::allows(pool, zone))?;
        let by_choice = |why| Skipped { why, is_by_choice: true };
        match wanted {
            Some(fence) => fence.as_ref().err().map(|why| Skipped { why, is_by_choice: false }),
            None if acting.iter().any(|(policy, _)| policy.wants_fences()) => {
                Some(by_choice("spec.nodePools.selector leaves it out"))
            }
            None => Some(by_choice("spec.nodePools.fence is off")),
        }
    }

    /// By any trace, since a revert may have taken some of them.
    fn zones_left(&self, pool: &NodePool, nodes: &[&Node], kept: Option<&Zone>) -> Vec<Zone> {
        let zones = &self.view.zones;
        let marks = nodes.iter().filter_map(|node| node.mark.as_ref()).filter(|mark| mark.fenced);
        let required =
            fence::excluded(pool).filter_map(|value| zones.find(value).map(|zone| zone.id).ok().or(zone::as_id(value)));
        let ids: BTreeSet<_> = marks
            .map(|mark| mark.zone_id.clone())
            .chain(pool.mark.as_ref().and_then(|mark| mark.zone_id.clone()))
            .chain(required)
            .collect();
        ids.iter().filter(|id| kept.is_none_or(|kept| kept.id != **id)).map(|id| zones.zone(id)).collect()
    }

    fn release(&self, pool: &NodePool, left: &[Zone], kept: Option<&Zone>, report: &mut PoolReport) -> Release {
        let name = &report.name;
        let is_still_excluded = match kept {
            Some(kept) => fence::excluded(pool).any(|value| !kept.is_called(value)),
            None => fence::has_requirement(pool),
        };
        report.has_lost_its_mark = kept.is_none() && !fence::is_marked(pool);
        let noticed = report.has_lost_its_mark.then(|| self.journal.noticed(name).unwrap_or(self.now));
        // The annotation holds whole seconds, and the wait must not come out short.
        let stored =
            pool.mark.as_ref().and_then(|mark| Some(after(mark.lifted_at.as_ref()?.0, Duration::from_secs(1))));
        let Some(lifted_at) = stored.or(noticed).filter(|_| !is_still_excluded) else { return Release::Due };

        // A claim that can't be placed may be in the zone.
        let may_be_in = |labels| {
            let is_placed = self.view.zones.zones().any(|zone| zone.holds(labels));
            left.is_empty() || !is_placed || left.iter().any(|zone| zone.holds(labels))
        };
        let claims = self.view.drifted.iter().filter(|claim| claim.pool() == Some(name) && may_be_in(claim.labels()));
        let unknown = self.view.are_claims_unknown.then(|| "NodeClaims that cannot be listed".to_owned());
        let drifted = text::some_of(claims.map(|claim| claim.name_any()).chain(unknown), ", ");
        let (earliest, latest) = (after(lifted_at, self.timeouts.delay), after(lifted_at, self.timeouts.timeout));
        if self.now < earliest {
            report.wait =
                Some((format!("NodePool {name} keeps its budget and holds while Karpenter catches up"), earliest));
        } else if !drifted.is_empty() && self.now < latest {
            report.wait =
                Some((format!("NodePool {name} keeps its budget and holds while {drifted} are drifted"), latest));
        } else if !drifted.is_empty() {
            let timeout = SignedDuration::try_from(self.timeouts.timeout).unwrap_or(SignedDuration::MAX);
            let message = format!(
                "NodePool {name} is released although {drifted} stayed drifted for {timeout:#} after the fence was lifted; \
                 unless its own requirements exclude them, check Karpenter's log"
            );
            report.warning = Some(("DriftNotCleared", message));
        }
        if report.wait.is_some() { Release::Waiting } else { Release::Settled }
    }

    fn engage(&self, pool: &NodePool, fence: Fence, lifted: Lifted, report: &mut PoolReport) -> Option<Change> {
        let (name, zone) = (&report.name, &fence.zone);
        let claims_fence =
            pool.mark.as_ref().is_some_and(|mark| mark.zone_id.as_ref() == Some(&zone.id) && mark.lifted_at.is_none());
        let stands = fence.stands_on(pool);
        let is_repair = !stands && (claims_fence || self.journal.has_fenced(name, &zone.id));
        let repairs = self.journal.repairs(name);
        let reverts = repairs.len() + usize::from(is_repair);

        (report.is_wanted, report.is_pinned) = (true, fence::is_pinned(pool, zone));
        report.state = (stands || is_repair).then_some(match (reverts, report.is_pinned) {
            (CONTESTED_AFTER.., _) => PoolState::Contested,
            (_, true) => PoolState::Pinned,
            (_, false) => PoolState::Fenced,
        });
        if is_repair {
            let message = format!(
                "the fence of NodePool {name} was removed ({} in 10 minutes) and is put back; \
                 have your GitOps tool ignore it, or set spec.nodePools.pauseFlux",
                text::count(reverts, "revert")
            );
            report.warning = Some(("FenceReverted", message));
            let seconds = (1_u64 << repairs.len().saturating_sub(1).min(6)).min(LONGEST_BACKOFF_SECONDS);
            if let Some(due) =
                repairs.last().map(|last| after(*last, Duration::from_secs(seconds))).filter(|due| self.now < *due)
            {
                report.wait =
                    Some((format!("NodePool {name} keeps being reverted, so it is fenced again after a pause"), due));
                return None;
            }
        }
        let change = Change::Fence { fence, lifted, is_repair };
        fence::patch(pool, &change, self.now).map(|_| change)
    }
}

fn caveat(pool: &NodePool, fence: &Fence) -> Option<&'static str> {
    if pool.headroom.is_none() {
        return Some("it has replicas, and held nodes count, so raise those to replace the zone's nodes");
    }
    (fence.key == zone::ID_LABEL).then_some("it is fenced by zone id, so Karpenter launches nothing for pods that must spread over all zones; lower its minValues on the zone")
}

fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}
