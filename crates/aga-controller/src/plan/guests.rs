//! The owner's side of a delegation: it publishes it, and takes nothing from under a guest.

use std::collections::BTreeMap;

use hawser_core::{Problem, text};

use super::listeners::Pair;
use crate::{
    api::ALLOW_LOSS,
    desired::Listener,
    marks::{self, Guest},
    model::{Live, LiveListener},
    step::{GroupCall, Step},
};

const REASON: &str = "GuestsRemain";

/// The regions whose groups the owner leaves alone.
pub struct Guests {
    by_region: BTreeMap<String, Guest>,
    /// Why a delegation that has left the spec is not withdrawn, if one is not.
    pub problem: Option<Problem>,
}

impl Guests {
    /// A region comes back only once each of its groups is gone or in the spec, since any other would be deleted.
    pub fn new(declared: &BTreeMap<String, Guest>, pairs: &[Pair<'_>], live: &Live, allows_loss: bool) -> Self {
        let is_declared = |listener: &LiveListener, region: &str| {
            let pair = pairs.iter().find(|pair| pair.live.as_ref().is_some_and(|live| live.arn == listener.arn));
            pair.is_some_and(|pair| pair.wanted.groups.iter().any(|group| group.region.as_str() == region))
        };
        let mut remaining = marks::guests(&live.tags);
        remaining.retain(|region, _| {
            !allows_loss
                && !declared.contains_key(region)
                && live.groups().any(|(listener, its, _)| its == region && !is_declared(listener, region))
        });
        let problem = (!remaining.is_empty()).then(|| {
            let fix = format!("have the binding deleted, declare the group here to take it over, or annotate {ALLOW_LOSS}=true to delete it");
            Problem::blocked(REASON, format!("spec.delegations: the delegation stays, since {}; {fix}", who(live.listeners.iter(), &remaining)))
        });
        Self { by_region: declared.clone().into_iter().chain(remaining).collect(), problem }
    }

    pub fn has(&self, region: &str) -> bool {
        self.by_region.contains_key(region)
    }

    pub fn steps(&self, live: &Live) -> Vec<Step> {
        let published = marks::guests(&live.tags);
        let changed = self.by_region.iter().filter(|(region, guest)| published.get(*region) != Some(guest));
        let delegations =
            changed.map(|(region, guest)| Step::Delegate { region: region.clone(), guest: guest.clone() });
        undelegations(live, |region| !self.has(region)).into_iter().chain(delegations).collect()
    }

    /// Why the listeners must stay as they are, if a guest's would be deleted or lose a port.
    pub fn against_rearranging(
        &self,
        pairs: &[Pair<'_>],
        left_over: &[LiveListener],
        allows_loss: bool,
    ) -> Option<Problem> {
        let loses_ports = |wanted: &Listener, live: &LiveListener| {
            wanted.ports.protocol != live.ports.protocol
                || live.ports.shared_with(&wanted.ports).count() < live.ports.count()
        };
        let shrinking = pairs
            .iter()
            .filter_map(|pair| pair.live.as_ref().filter(|live| !allows_loss && loses_ports(pair.wanted, live)));
        let there = who(shrinking.chain(left_over), &self.by_region);
        let fix = format!("have the binding deleted. To take only some of its ports away, annotate {ALLOW_LOSS}=true");
        (!there.is_empty())
            .then(|| Problem::blocked(REASON, format!("spec.listeners: no ports change, since {there}; {fix}")))
    }
}

pub fn undelegations(live: &Live, is_withdrawn: impl Fn(&str) -> bool) -> Vec<Step> {
    let withdrawn = marks::guests(&live.tags).into_iter().filter(|(region, _)| is_withdrawn(region));
    withdrawn
        .map(|(region, guest)| Step::Undelegate {
            keys: marks::keys(&live.tags, marks::DELEGATE, &region),
            region,
            guest,
        })
        .collect()
}

pub fn against_deletion(live: &Live) -> Option<Problem> {
    let there = who(live.listeners.iter(), &marks::guests(&live.tags));
    let fix =
        format!("have the binding deleted or, if its cluster is gone, remove the tag {}<region>", marks::DELEGATE);
    (!there.is_empty())
        .then(|| Problem::blocked(REASON, format!("the accelerator is not deleted, since {there}; {fix}")))
}

pub fn deletes_idle_group(live: &Live, step: &Step) -> bool {
    let Step::Group(step) = step else { return false };
    let GroupCall::Delete { arn } = &step.call else { return false };
    !marks::guests(&live.tags).contains_key(&step.region)
        && live.groups().any(|(.., group)| group.arn == *arn && !group.serves())
}

/// Empty if no guest has a group on these listeners.
fn who<'a>(listeners: impl Iterator<Item = &'a LiveListener>, guests: &BTreeMap<String, Guest>) -> String {
    let groups = listeners.flat_map(|listener| listener.groups.keys().map(move |region| (&listener.ports, region)));
    text::some_of(
        groups.filter_map(|(ports, region)| {
            Some(format!("{} has the {region} group of listener {ports}", guests.get(region)?))
        }),
        " and ",
    )
}
