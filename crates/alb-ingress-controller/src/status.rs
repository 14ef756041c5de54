//! What a plan tells the world: each Ingress's address and warnings, and the gauges.

use std::collections::{BTreeMap, HashMap};

use hawser_core::{Dependent, Key, Notice, metrics::Reading};
use serde_json::{Value, json};

use crate::{
    api::Ingress,
    desired::Member,
    plan::Choice,
    routing::Limit,
    stackit::wire::{Listener, LoadBalancer},
};

pub const INGRESS_WARNING: &str = "IngressWarning";

pub struct Publication<'a> {
    /// Set once the load balancer serves every admitted route. Until then admitted Ingresses keep what they have.
    pub address: Option<&'a str>,
    /// The only addresses that may be taken off an Ingress.
    pub own: Vec<&'a str>,
}

impl Publication<'_> {
    /// Each warning also goes to the `class`, whose owner may not be able to see into every namespace.
    pub fn dependents(
        &self,
        ingresses: &[&Ingress],
        members: &[Member],
        more_warnings: &[(Key, String)],
        class: &mut Vec<Notice>,
    ) -> Vec<Dependent> {
        let members: HashMap<&Key, &Member> = members.iter().map(|member| (&member.key, member)).collect();
        let dependents = ingresses.iter().filter_map(|ingress| {
            let key = Key::of(*ingress);
            let member = members.get(&key).copied();
            let more = more_warnings.iter().filter(|(about, _)| *about == key).map(|(_, warning)| warning);
            let warnings: Vec<&String> =
                member.iter().flat_map(|member| member.warnings.iter().chain(&member.advice)).chain(more).collect();
            let status = self.addresses_due(ingress, member).map(|due| json!({ "loadBalancer": { "ingress": due } }));
            if status.is_none() && warnings.is_empty() {
                return None;
            }
            class.extend(
                warnings.iter().map(|warning| Notice::warning(INGRESS_WARNING, format!("Ingress {key}: {warning}"))),
            );
            let mut dependent = Dependent::new(*ingress);
            dependent.status = status;
            dependent.notices = warnings.into_iter().map(|warning| Notice::warning(INGRESS_WARNING, warning)).collect();
            Some(dependent)
        });
        dependents.collect()
    }

    fn addresses_due(&self, ingress: &Ingress, member: Option<&Member>) -> Option<Value> {
        let held = &ingress.addresses;
        match member {
            Some(member) if member.is_admitted => {
                Some(json!([{ "ip": self.address? }])).filter(|due| *due != json!(held))
            }
            None if ingress.has_foreign_status => None,
            _ => {
                let others: Vec<_> =
                    held.iter().filter(|entry| entry.ip.as_deref().is_none_or(|ip| !self.own.contains(&ip))).collect();
                (others.len() < held.len()).then(|| json!(Some(others).filter(|others| !others.is_empty())))
            }
        }
    }
}

pub fn readings<'a>(
    class: &str,
    balancer: &LoadBalancer,
    certificates: impl Iterator<Item = &'a Choice<'a>>,
) -> Vec<Reading> {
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
        let reading = |name, help, value: usize| {
            Reading::new(
                name,
                help,
                &[("ingress_class", class), ("resource", limit.of)],
                value.try_into().unwrap_or(i64::MAX),
            )
        };
        [
            reading(
                "hawser_alb_usage",
                "How much of a limit the fullest part of a load balancer uses",
                used.unwrap_or(0),
            ),
            reading("hawser_alb_limit", "STACKIT's limits on a load balancer", limit.most),
        ]
    });

    let certificates: BTreeMap<&str, &Choice<'_>> =
        certificates.map(|choice| (choice.chain.digest.as_str(), choice)).collect();
    let expiries = certificates.into_iter().map(|(digest, Choice { chain, source, .. })| {
        let secret = source.map(|(_, offer)| offer.secret.to_string()).unwrap_or_default();
        let host = chain.names.first().map_or("", String::as_str);
        let labels = [
            ("ingress_class", class),
            ("certificate", crate::names::short(digest)),
            ("host", host),
            ("secret", &secret),
        ];
        let help = "When an attached certificate expires";
        Reading::new("hawser_alb_certificate_expiry_timestamp_seconds", help, &labels, chain.not_after.as_second())
    });
    limits.chain(expiries).collect()
}
