//! Finds the steps after which some traffic has nowhere to go.

use std::collections::BTreeMap;

use super::Plan;
use crate::{
    desired::Listener,
    model::{LiveGroup, LiveListener},
    ports::Ports,
    step::{GroupCall, GroupSettings, GroupStep, Member, Step},
};

/// What decides whether a group takes traffic.
#[derive(Clone, Default)]
struct Capacity {
    is_open: bool,
    weights: BTreeMap<String, i32>,
}

impl Capacity {
    fn of(group: &LiveGroup) -> Self {
        Self {
            is_open: group.dial > 0.0,
            weights: group.endpoints.iter().map(|(id, one)| (id.clone(), one.weight)).collect(),
        }
    }

    fn has_endpoint(&self) -> bool {
        self.weights.values().any(|weight| *weight > 0)
    }

    fn serves(&self) -> bool {
        self.is_open && self.has_endpoint()
    }

    fn apply(&mut self, call: &GroupCall) {
        let weights =
            |members: &[Member]| members.iter().map(|one| (one.id.clone(), one.weight)).collect::<BTreeMap<_, _>>();
        match call {
            GroupCall::Create { settings, .. } | GroupCall::Update { settings, .. } => {
                let GroupSettings { dial, members, .. } = settings;
                self.is_open = dial.map_or(self.is_open, |dial| dial > 0.0);
                self.weights = members.as_deref().map_or(std::mem::take(&mut self.weights), weights);
            }
            GroupCall::Add { members, .. } => self.weights.extend(weights(members)),
            GroupCall::Remove { ids, .. } => self.weights.retain(|id, _| !ids.contains(id)),
            GroupCall::Delete { .. } => *self = Self::default(),
        }
    }
}

/// The ARN of its listener, and its region. A group of a listener that is yet to be created is left out.
fn place<'a>(step: &GroupStep, live: &'a [LiveListener]) -> Option<(&'a str, String)> {
    let is_its = |listener: &&LiveListener| match &step.call {
        GroupCall::Create { listener_arn, .. } => listener_arn.as_ref() == Some(&listener.arn),
        GroupCall::Update { arn, .. }
        | GroupCall::Add { arn, .. }
        | GroupCall::Remove { arn, .. }
        | GroupCall::Delete { arn } => listener.groups.values().any(|group| group.arn == *arn),
    };
    Some((&live.iter().find(is_its)?.arn, step.region.clone()))
}

/// Marks the plan's steps as destructive by how things stand once all of them are sent.
pub fn mark(plan: &mut Plan, live: &[LiveListener], wanted: &[Listener]) {
    let groups = live.iter().flat_map(|listener| {
        listener.groups.iter().map(|(region, group)| ((listener.arn.as_str(), region.clone()), Capacity::of(group)))
    });
    let mut now: BTreeMap<_, _> = groups.collect();
    let mut end = now.clone();
    for step in plan.steps.iter().chain(&plan.deferred) {
        if let Step::Group(step) = step
            && let Some(place) = place(step, live)
        {
            end.entry(place).or_default().apply(&step.call);
        }
    }
    for step in plan.steps.iter_mut().chain(&mut plan.deferred) {
        match step {
            Step::Group(step) if let Some(place) = place(step, live) => {
                let is_emptied = end.get(&place).is_some_and(|group| !group.has_endpoint());
                let is_closed = !end.iter().any(|((listener, _), group)| *listener == place.0 && group.serves());
                let group = now.entry(place).or_default();
                let before = group.clone();
                group.apply(&step.call);
                step.is_destructive = (is_emptied && before.has_endpoint() && !group.has_endpoint())
                    || (is_closed && before.serves() && !group.serves());
            }
            Step::UpdateListener { arn, from, is_destructive, .. } => {
                let is_first_move = live.iter().any(|listener| listener.arn == *arn && listener.ports == *from);
                *is_destructive = is_first_move && still_served(from, wanted) < from.count();
            }
            _ => {}
        }
    }
}

fn still_served(ports: &Ports, wanted: &[Listener]) -> u32 {
    let alike = wanted.iter().filter(|listener| listener.ports.protocol == ports.protocol);
    alike.map(|listener| ports.shared_with(&listener.ports).count()).sum()
}
