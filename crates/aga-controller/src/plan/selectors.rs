//! Puts one endpoint in a selector's place for each load balancer that it matches.

use std::collections::BTreeMap;

use hawser_core::{tags::Tags, text};

use super::Resolver;
use crate::{
    desired::{Endpoint, Group, Target},
    model::{Resolution, State},
};

/// A full group. More are a sign of tags that are too general.
const MAX_MATCHES: usize = 10;

impl Resolver<'_> {
    pub fn select(&self, group: &Group) -> Group {
        let expand = |endpoint: &Endpoint| match &endpoint.target {
            Target::Selector(tags) if endpoint.selected.is_none() => {
                let one = |(selected, withheld)| Endpoint { selected: Some(selected), withheld, ..endpoint.clone() };
                self.matches(group, endpoint, tags).into_iter().map(one).collect()
            }
            _ => vec![endpoint.clone()],
        };
        Group { endpoints: group.endpoints.iter().flat_map(expand).collect(), ..group.clone() }
    }

    /// At least one. Each comes with why it could not be added, if it could not.
    fn matches(&self, group: &Group, endpoint: &Endpoint, tags: &Tags) -> Vec<(Resolution, Option<String>)> {
        let (observed, region, selector) = (self.input.observed, &group.region, &endpoint.target);
        let (state, why) = match observed.matches(region, tags) {
            None => (State::Pending, "cannot be looked up".to_owned()),
            Some(ids) if ids.is_empty() => (State::NoLoadBalancer, format!("matches no load balancer in {region}")),
            Some(ids) if ids.len() > MAX_MATCHES => (
                State::TooManyMatches,
                format!("matches {} load balancers, and may match {MAX_MATCHES}; add a tag", ids.len()),
            ),
            Some(ids) => {
                return ids
                    .into_iter()
                    .map(|id| (self.resolve_match(id), observed.withheld.get(id).cloned()))
                    .collect();
            }
        };
        // No such answer proves that the earlier matches should go.
        let earlier = self.input.record.matches.get(&key(group, endpoint)).into_iter().flatten();
        let kept = earlier.filter(|id| self.is_live(id) && !self.is_gone(id)).map(|id| {
            (
                Resolution {
                    id: Some(id.clone()),
                    ..Resolution::failed(state, format!("{selector} {why}. Its last match {id} is kept"))
                },
                None,
            )
        });
        let kept: Vec<_> = kept.collect();
        if kept.is_empty() { vec![(Resolution::failed(state, format!("{selector} {why}")), None)] } else { kept }
    }

    fn resolve_match(&self, id: &str) -> Resolution {
        let state = self
            .load_balancer(id)
            .map(|listed| listed.state.as_str())
            .filter(|state| !state.starts_with("active") && !self.is_live(id));
        match state {
            None => self.resolve_id(id, self.input.observed.withheld.get(id)),
            Some("provisioning") => Resolution::failed(State::Provisioning, format!("{id} is still provisioning")),
            Some(state) => Resolution::failed(State::Pending, format!("{id} is in the state {state}")),
        }
    }
}

fn key(group: &Group, endpoint: &Endpoint) -> String {
    format!("{} in {}", endpoint.target, group.region)
}

/// To record, from groups whose selectors have been replaced.
pub fn matched(groups: &[&Group]) -> BTreeMap<String, Vec<String>> {
    let mut matched = BTreeMap::<_, Vec<String>>::new();
    for (group, endpoint) in
        groups.iter().flat_map(|group| group.endpoints.iter().map(move |endpoint| (group, endpoint)))
    {
        if let Some(id) = endpoint.selected.as_ref().and_then(|selected| selected.id.as_ref()) {
            let ids = matched.entry(key(group, endpoint)).or_default();
            ids.extend((!ids.contains(id)).then(|| id.clone()));
        }
    }
    matched
}

pub fn notes(matched: &BTreeMap<String, Vec<String>>) -> impl Iterator<Item = String> {
    matched.iter().map(|(selector, ids)| format!("{selector} stands for {}", text::join(ids, ", ")))
}
