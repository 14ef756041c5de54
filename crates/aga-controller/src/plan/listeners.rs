//! Brings the listeners to their ports, by way of states that AWS accepts.

use std::cmp::Reverse;

use hawser_core::Problem;

use super::groups::describe_overrides;
use crate::{
    api::PortOverride,
    desired::Listener,
    model::LiveListener,
    ports::{MAX_RANGES, Ports},
    step::{GroupCall, GroupSettings, GroupStep, Step},
};

/// Below this, a live listener is too unlike a wanted one to become it.
const MIN_LIKENESS: u32 = 15;

/// A wanted listener, and the live one that becomes it, as the steps so far leave it.
pub struct Pair<'a> {
    pub wanted: &'a Listener,
    pub live: Option<LiveListener>,
}

/// Pairs the most alike first. Also returns the live listeners that are left over.
pub fn pair(wanted: &[Listener], live: Vec<LiveListener>) -> (Vec<Pair<'_>>, Vec<LiveListener>) {
    let mut candidates = Vec::new();
    for (wanted_at, wanted) in wanted.iter().enumerate() {
        candidates.extend(live.iter().enumerate().map(|(live_at, live)| (likeness(wanted, live), wanted_at, live_at)));
    }
    candidates.retain(|(likeness, ..)| *likeness >= MIN_LIKENESS);
    candidates.sort_by_key(|(likeness, ..)| Reverse(*likeness));

    let mut pairs: Vec<Pair<'_>> = wanted.iter().map(|wanted| Pair { wanted, live: None }).collect();
    let mut unpaired: Vec<Option<LiveListener>> = live.into_iter().map(Some).collect();
    for (_, wanted_at, live_at) in candidates {
        if let Some(pair) = pairs.get_mut(wanted_at).filter(|pair| pair.live.is_none()) {
            pair.live = unpaired.get_mut(live_at).and_then(Option::take);
        }
    }
    (pairs, unpaired.into_iter().flatten().collect())
}

/// Upstream's score, so that an edit reuses the same listeners under either controller.
fn likeness(wanted: &Listener, live: &LiveListener) -> u32 {
    if wanted.ports == live.ports {
        return u32::MAX;
    }
    let shared = wanted.ports.shared_with(&live.ports).count();
    let all = (wanted.ports.count() + live.ports.count()).saturating_sub(shared).max(1);
    40 * u32::from(wanted.ports.protocol == live.ports.protocol)
        + 100 * shared / all
        + 10 * u32::from(wanted.affinity == live.affinity)
}

pub fn delete(listener: &LiveListener) -> Vec<Step> {
    let groups = listener.groups.iter().map(|(region, group)| {
        let details = group.endpoints.keys().map(|id| format!("remove {id}")).collect();
        GroupStep::clearing(&listener.ports, region, GroupCall::Delete { arn: group.arn.clone() }, details)
    });
    groups.chain([Step::DeleteListener { arn: listener.arn.clone(), ports: listener.ports.clone() }]).collect()
}

/// Moves the live listeners to their ports. A port must be free before another listener takes it.
pub fn rearrange(pairs: &mut [Pair<'_>], steps: &mut Vec<Step>) -> Result<(), Problem> {
    let all: Vec<&Listener> = pairs.iter().map(|pair| pair.wanted).collect();
    let mut moving: Vec<(&Listener, &mut LiveListener)> =
        pairs.iter_mut().filter_map(|pair| Some((pair.wanted, pair.live.as_mut()?))).collect();
    for (wanted, live) in &mut moving {
        strip_overrides(live, |region, entry| is_in_the_way(entry, region, wanted, &all), steps);
    }
    while let Some((index, to)) = next_move(&moving, &all)? {
        let Some((wanted, live)) = moving.get_mut(index) else { break };
        strip_overrides(live, |_, entry| !to.contains(entry.listener_port), steps);
        let is_interim = to != wanted.ports;
        let affinity = if is_interim { live.affinity } else { wanted.affinity };
        let old_affinity = std::mem::replace(&mut live.affinity, affinity);
        let from = std::mem::replace(&mut live.ports, to.clone());
        steps.push(Step::UpdateListener {
            arn: live.arn.clone(),
            from,
            to,
            affinity,
            old_affinity,
            is_interim,
            is_destructive: false,
        });
    }
    Ok(())
}

/// Each listener moves at most twice: out of the others' way, and then to its own ports.
fn next_move(moving: &[(&Listener, &mut LiveListener)], all: &[&Listener]) -> Result<Option<(usize, Ports)>, Problem> {
    let others = |index| moving.iter().enumerate().filter(move |(other, _)| *other != index).map(|(_, other)| other);
    let is_free = |index, ports: &Ports| others(index).all(|(_, live)| !live.ports.clashes_with(ports));
    let due = moving.iter().enumerate().filter(|(_, (w, live))| (&w.ports, w.affinity) != (&live.ports, live.affinity));
    if let Some((index, (wanted, _))) = due.clone().find(|(index, (wanted, _))| is_free(*index, &wanted.ports)) {
        return Ok(Some((index, wanted.ports.clone())));
    }

    // Each waits for another. One shrinks to the ports that it keeps or, with none, parks on an unused one.
    let blocks = |index, live: &LiveListener| others(index).any(|(wanted, _)| wanted.ports.clashes_with(&live.ports));
    let mut blockers = due.filter(|(index, (_, live))| blocks(*index, live));
    let shrunk = blockers.clone().find_map(|(index, (wanted, live))| {
        let kept = live.ports.shared_with(&wanted.ports);
        (kept.protocol == wanted.ports.protocol && (1..=MAX_RANGES).contains(&kept.ranges().len()))
            .then_some((index, kept))
    });
    let (None, Some((index, (wanted, live)))) = (&shrunk, blockers.next()) else { return Ok(shrunk) };
    let is_unused = |ports: &Ports| {
        let groups = moving.iter().flat_map(|(_, live)| live.groups.values());
        is_free(index, ports)
            && all.iter().all(|other| other.path == wanted.path || !other.ports.clashes_with(ports))
            && groups.flat_map(|group| &group.overrides).all(|entry| !ports.contains(entry.endpoint_port))
    };
    let parking = (1..=u16::MAX).rev().map(|port| Ports::merged(live.ports.protocol, [port])).find(is_unused);
    let fault = "its ports and another listener's change places, and no port is free meanwhile; make two edits";
    parking.map(|ports| Some((index, ports))).ok_or_else(|| Problem::invalid(&wanted.path, fault))
}

/// Whether AWS would refuse some later step while `own`'s group in `region` has this override.
fn is_in_the_way(entry: PortOverride, region: &str, own: &Listener, all: &[&Listener]) -> bool {
    let wants_its_port = |listener: &Listener| {
        let is_own = listener.ports == own.ports;
        let others = listener.groups.iter().filter(|group| !is_own || group.region.as_str() != region);
        let mut wanted = others.flat_map(|group| &group.overrides);
        wanted.any(|wanted| wanted.endpoint_port == entry.endpoint_port && (!is_own || *wanted != entry))
    };
    !own.ports.contains(entry.listener_port)
        || all.iter().any(|listener| listener.ports.contains(entry.endpoint_port) || wants_its_port(listener))
}

fn strip_overrides(live: &mut LiveListener, must_go: impl Fn(&str, PortOverride) -> bool, steps: &mut Vec<Step>) {
    for (region, group) in &mut live.groups {
        let before = group.overrides.clone();
        group.overrides.retain(|entry| !must_go(region, *entry));
        if group.overrides != before {
            let settings = GroupSettings { overrides: Some(group.overrides.clone()), ..GroupSettings::default() };
            let call = GroupCall::Update { arn: group.arn.clone(), settings };
            steps.push(GroupStep::clearing(&live.ports, region, call, describe_overrides(&before, &group.overrides)));
        }
    }
}
