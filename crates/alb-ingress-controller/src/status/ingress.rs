//! What a class and its Ingresses are told: each Ingress's address, and the warnings.

use std::collections::HashMap;

use hawser_core::{Cause, Dependent, Event, Key, Outcome, Problem, Upstream, metrics::GaugeSample};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    api::{Ingress, IngressClass},
    desired::{Desired, Member},
    owner::Owner,
    plan::{Plan, Publication},
};

/// STACKIT's controller, whose Events people filter by.
pub struct StackitController;

impl Upstream for StackitController {
    fn event(&self, outcome: &Outcome, _: bool) -> Option<Event> {
        let is_deleting = outcome.as_ref().is_err_and(|problem| problem.cause == Cause::Deleting);
        is_deleting.then(|| Event::of(outcome).during("DeletingALB"))
    }

    fn reporter(&self) -> Option<(&'static str, &'static str)> {
        Some(("ingressclass-controller", "Reconciling"))
    }
}

/// Adds the Ingresses to a plan. They are of every class, since one that has left this class may still have its address.
pub fn publish(
    (mut plan, publication): (Plan, Option<Publication>),
    desired: Option<&Desired>,
    ingresses: &[&Ingress],
    class: &Owner,
) -> Plan {
    let Some(publication) = publication else { return plan };
    let own = desired.into_iter().flat_map(|desired| &desired.warnings);
    plan.report.events.splice(..0, own.map(|warning| Event::warning(class.warning_reason(), warning)));

    plan.report.gauges.extend(desired.into_iter().flat_map(|desired| gauges(class, &desired.members)));

    let members: HashMap<&Key, &Member> =
        desired.iter().flat_map(|desired| &desired.members).map(|member| (&member.key, member)).collect();

    for ingress in ingresses {
        let key = Key::of(*ingress);
        let member = members.get(&key).copied();
        let planned = publication.warnings.iter().filter(|warning| warning.source == key).map(ToString::to_string);
        let desired = member.iter().flat_map(|member| member.warnings.iter().chain(&member.advice));
        let warnings: Vec<String> = desired.cloned().chain(planned).collect();
        let status =
            addresses_due(&publication, ingress, member).map(|due| json!({ "loadBalancer": { "ingress": due } }));
        if status.is_some() || !warnings.is_empty() {
            // The class's owner may not be able to see into every namespace, so the class gets each warning too.
            plan.report.events.extend(warnings.iter().map(|warning| event(&format!("Ingress {key}: {warning}"))));
            let mut dependent = Dependent::new(*ingress).with_events(warnings.iter().map(|warning| event(warning)));
            dependent.status = status;
            plan.report.dependents.push(dependent);
        }
    }
    plan
}

fn event(message: &str) -> Event {
    Event::warning("IngressWarning", message).during("ReconcilingALB")
}

/// Tells the Ingresses that wait for an address why the class gives them none. Their owners may not see its Events.
pub fn not_updated<'a>(
    class: &IngressClass,
    members: impl Iterator<Item = &'a Ingress>,
    problem: &Problem,
) -> Vec<Dependent> {
    let message = format!("IngressClass {} cannot be updated, so tell its administrator: {problem}", class.name_any());
    let waiting = members.filter(|ingress| ingress.addresses.is_empty());
    waiting.map(|ingress| Dependent::new(ingress).with_events([event(&message)])).collect()
}

fn gauges(class: &Owner, members: &[Member]) -> [GaugeSample; 3] {
    let staying = || members.iter().filter(|member| !member.is_leaving);
    let refused = staying().filter(|member| !member.is_served() && !member.warnings.is_empty());
    let counts = [
        ("hawser_alb_ingresses", "Ingresses of a class", staying().count()),
        ("hawser_alb_refused_ingresses", "Ingresses of which no route is served", refused.count()),
    ];
    super::gauges(class, members, counts)
}

fn addresses_due(publication: &Publication, ingress: &Ingress, member: Option<&Member>) -> Option<Value> {
    let held = &ingress.addresses;
    let has_own = held.iter().any(|entry| entry.ip.as_ref().is_some_and(|ip| publication.own.contains(ip)));
    match member {
        Some(member) if member.is_leaving => None,
        // It keeps an address whatever becomes of its routes, since external-dns would delete its record.
        Some(member) => {
            let is_due = (has_own || member.is_served()) && publication.has_written(member);
            Some(json!([{ "ip": publication.address.as_ref()? }])).filter(|due| is_due && *due != json!(held))
        }
        None if ingress.has_foreign_status => None,
        None => {
            let others: Vec<_> =
                held.iter().filter(|entry| entry.ip.as_ref().is_none_or(|ip| !publication.own.contains(ip))).collect();
            (others.len() < held.len()).then(|| json!(Some(others).filter(|others| !others.is_empty())))
        }
    }
}
