//! How many more pods a topology spread constraint, or an anti-affinity to the workload itself, lets in. Pure.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::{PodAntiAffinity, TopologySpreadConstraint},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use serde::Serialize;

use super::{
    census::{Census, Displaced},
    outlook::Hosts,
    placement::Placement,
};
use crate::{cluster::Node, zone::Labels};

/// Only a rule that is required, and that counts the pod itself.
#[derive(Clone, Debug, Serialize)]
pub struct Spread {
    key: String,
    selector: LabelSelector,
    /// None for an anti-affinity.
    skew: Option<Skew>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Skew {
    max: u64,
    min_domains: usize,
    honours_affinity: bool,
    honours_taints: bool,
}

impl Spread {
    /// `own` are the pod's labels.
    pub fn all(
        constraints: Vec<TopologySpreadConstraint>,
        anti_affinity: Option<PodAntiAffinity>,
        own: &Labels,
    ) -> Vec<Self> {
        let constraints =
            constraints.into_iter().filter(|one| one.when_unsatisfiable == "DoNotSchedule").filter_map(|one| {
                let mut selector = one.label_selector?;
                let shared = one
                    .match_label_keys
                    .into_iter()
                    .flatten()
                    .filter_map(|key| Some((key.clone(), own.get(&key)?.clone())));
                selector.match_labels.get_or_insert_default().extend(shared);
                let skew = Skew {
                    max: one.max_skew.try_into().ok()?,
                    min_domains: one.min_domains.unwrap_or(1).try_into().ok()?,
                    honours_affinity: one.node_affinity_policy.as_deref() != Some("Ignore"),
                    honours_taints: one.node_taints_policy.as_deref() == Some("Honor"),
                };
                Some(Self { key: one.topology_key, selector, skew: Some(skew) })
            });
        let terms = anti_affinity
            .into_iter()
            .filter_map(|rules| rules.required_during_scheduling_ignored_during_execution)
            .flatten();
        let terms = terms.filter(|term| term.namespaces.is_none() && term.namespace_selector.is_none());
        let terms =
            terms.filter_map(|term| Some(Self { key: term.topology_key, selector: term.label_selector?, skew: None }));
        let counts_itself = |one: &Self| {
            Selector::try_from(one.selector.clone()).is_ok_and(|its| !its.selects_all() && its.matches(own))
        };
        constraints.chain(terms).filter(counts_itself).collect()
    }

    /// The most pods that it lets in once the zone's are gone, and why. None if it sets no bound.
    pub fn bound(
        &self,
        census: &Census<'_>,
        pods: &Displaced,
        placement: &Placement,
        hosts: &Hosts<'_>,
    ) -> Option<(u64, String)> {
        let (key, zone) = (self.key.as_str(), census.zone);
        let is_counted = |node: &Node| {
            let has_all_keys =
                pods.spreads.iter().all(|other| other.skew.is_none() || node.label(&other.key).is_some());
            let is_open = || !zone.holds(node.labels()) && placement.tolerates(&node.taints);
            self.skew.is_none_or(|skew| {
                has_all_keys
                    && (!skew.honours_affinity || placement.matches(node))
                    && (!skew.honours_taints || is_open())
            })
        };
        let domains: Vec<Option<&str>> =
            census.nodes.iter().map(|node| node.label(key).filter(|_| is_counted(node))).collect();
        let domain = |index: &usize| domains.get(*index).copied().flatten();

        // A node without the key is beyond an anti-affinity, and so is one that is yet to get a value for it.
        let existing = hosts.nodes.iter().map(domain).filter(|domain| domain.is_some() || self.skew.is_none());
        let usable: BTreeSet<&str> =
            existing.chain(hosts.launches.iter().map(|(_, zone)| zone.label(key))).collect::<Option<_>>()?;
        let mut counts: BTreeMap<&str, u64> =
            domains.iter().flatten().chain(&usable).map(|domain| (*domain, 0)).collect();
        let selector = Selector::try_from(self.selector.clone()).ok()?;
        for (_, nodes) in census.neighbours(&pods.namespace).filter(|(labels, _)| self.selects(&selector, labels)) {
            nodes.iter().filter_map(domain).for_each(|domain| *counts.entry(domain).or_default() += 1);
        }

        let (most, why) = match self.skew {
            None => (
                1,
                format!(
                    "its anti-affinity allows one pod for each {key}; make that preferred, or use a spread constraint"
                ),
            ),
            Some(skew) => {
                let stuck =
                    counts.iter().filter(|(domain, _)| !usable.contains(*domain)).min_by_key(|(_, count)| **count);
                let fewer = format!("lower minDomains to {}", usable.len());
                match stuck {
                    _ if counts.len() < skew.min_domains => {
                        (skew.max, format!("its spread over {key} needs {} domains; {fewer}", skew.min_domains))
                    }
                    None => return None,
                    Some((domain, count)) => {
                        let fix = match (skew.honours_taints, skew.min_domains > usable.len()) {
                            (false, false) => "set nodeTaintsPolicy: Honor".to_owned(),
                            (false, true) => format!("set nodeTaintsPolicy: Honor, and {fewer}"),
                            (true, _) => "set whenUnsatisfiable: ScheduleAnyway".to_owned(),
                        };
                        (
                            skew.max + count,
                            format!("its spread over {key} still counts {domain}, which takes no pod; {fix}"),
                        )
                    }
                }
            }
        };
        Some((
            usable.iter().filter_map(|domain| counts.get(domain)).map(|count| most.saturating_sub(*count)).sum(),
            why,
        ))
    }

    fn selects(&self, selector: &Selector, lines: &str) -> bool {
        let labels = || lines.lines().filter_map(|line| line.split_once('='));
        // Most pods fail the cheap test, and are never parsed.
        self.selector.match_labels.iter().flatten().all(|(_, value)| lines.contains(value.as_str()))
            && selector.matches(&labels().map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }
}
