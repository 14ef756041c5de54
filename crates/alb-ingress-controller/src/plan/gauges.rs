//! The gauges of one load balancer: its use of each limit, and when its certificates expire.

use std::collections::BTreeMap;

use hawser_core::metrics::GaugeSample;

use super::certificates::Choice;
use crate::{
    owner::Owner,
    routing::Limit,
    stackit::wire::{Listener, LoadBalancer},
};

pub fn gauges<'a>(
    owner: &Owner,
    balancer: &LoadBalancer,
    certificates: impl Iterator<Item = &'a Choice<'a>>,
) -> Vec<GaugeSample> {
    let LoadBalancer { listeners, target_pools, .. } = balancer;
    let usage = [
        (Limit::LISTENERS, Some(listeners.len())),
        (Limit::POOLS, Some(target_pools.len())),
        (Limit::HOSTS, listeners.iter().map(|listener| listener.hosts().len()).max()),
        (Limit::RULES, listeners.iter().flat_map(Listener::hosts).map(|host| host.rules.len()).max()),
        (Limit::CERTIFICATES, listeners.iter().map(|listener| listener.certificate_ids().len()).max()),
        (Limit::TARGETS, target_pools.iter().map(|pool| pool.targets.len()).max()),
    ];
    let limits = usage.into_iter().flat_map(|(limit, used)| {
        let (labels, used) = ([owner.metric_label(), ("resource", limit.of)], used.unwrap_or(0));
        let sample =
            |name, help, value: usize| GaugeSample::new(name, help, &labels, value.try_into().unwrap_or(i64::MAX));
        [
            sample("hawser_alb_usage", "How much of a limit the fullest part of a load balancer uses", used),
            sample("hawser_alb_limit", "STACKIT's limits on a load balancer", limit.most),
        ]
    });

    let certificates: BTreeMap<&str, &Choice<'_>> =
        certificates.map(|choice| (choice.chain.digest.as_str(), choice)).collect();
    let expiries = certificates.into_iter().map(|(digest, Choice { chain, source, .. })| {
        let secret = source.map(|(_, cert)| cert.secret.to_string()).unwrap_or_default();
        let host = chain.names.first().map_or("", String::as_str);
        let short = crate::names::short(digest);
        let labels = [owner.metric_label(), ("certificate", short), ("host", host), ("secret", &secret)];
        let help = "When an attached certificate expires";
        GaugeSample::new("hawser_alb_certificate_expiry_timestamp_seconds", help, &labels, chain.not_after.as_second())
    });
    limits.chain(expiries).collect()
}
