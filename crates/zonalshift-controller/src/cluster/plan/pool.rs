//! One pool's way through a shift: fenced, perhaps reverted, lifted, waited for, restored.

use std::{collections::BTreeSet, time::Duration};

use hawser_core::text;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{Planner, PoolReport};
use crate::{
    api::PoolState,
    cluster::{
        Node, NodePool,
        fence::{self, Change, Fence, Lifted},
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
        let fence =
            self.wanted(pool).and_then(|fence| fence.map_err(|why| plan.report.skipped_because = Some(why)).ok());
        let zone = fence.as_ref().map(|fence| &fence.zone);

        let left = self.zones_left(pool, nodes, zone);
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
        let skipped = plan.report.skipped_because.map(|_| PoolState::Skipped);
        plan.report.state = skipped.or(plan.is_leaving.then_some(PoolState::Releasing));
        plan
    }

    /// Where policies disagree, the stronger setting wins.
    fn wanted(&self, pool: &NodePool) -> Option<Result<Fence, &'static str>> {
        let policies = || self.effective.acting.iter().map(|(policy, _)| policy).filter(|policy| policy.fences(pool));
        let pause = policies().map(|policy| policy.pause_disruption).max()?;
        Some(Fence::of(pool, self.effective.zone.as_ref()?, pause, policies().any(|policy| policy.pauses_flux)))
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

fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}
