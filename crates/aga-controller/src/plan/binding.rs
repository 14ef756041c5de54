//! A guest's side of a delegation: one group, in an accelerator that somebody else owns.

use hawser_core::{Problem, Ready, resource::ownership::Ownership, tags, text};
use serde::Serialize;

use super::{Plan, PlanInput, Resolver, deploying, drains, groups, losses, traffic::Traffic};
use crate::{
    api::Protocol,
    desired::{DesiredBinding, Listener},
    marks,
    model::{Bound, Found, Live, LiveListener, Record},
};

pub struct BindingInput<'a> {
    pub common: PlanInput<'a>,
    pub siblings: &'a [Sibling],
    /// So a deployment that is under way is somebody else's.
    pub was_ready: bool,
}

/// Another binding in the namespace, for the same accelerator and region.
#[derive(Serialize)]
pub struct Sibling {
    pub name: String,
    pub protocol: Protocol,
    pub port: u16,
    /// If the two turn out to name one listener, it is that one's.
    pub comes_first: bool,
    pub is_leaving: bool,
}

impl<'a> BindingInput<'a> {
    /// The accelerator and the listener, if the group is this binding's to manage.
    pub fn place(&self, desired: &DesiredBinding) -> Result<(&'a Live, &'a LiveListener), Problem> {
        let DesiredBinding { accelerator, protocol, port, group, .. } = desired;
        let live = match &self.common.observed.found {
            Found::Whole(live) => live,
            Found::Deploying(_) => return Err(deploying()),
            Found::InOtherAccount(problem) => return Err(problem.clone()),
            Found::Nothing | Found::Several(_) => {
                let message = format!(
                    "spec.acceleratorARN: {accelerator} does not exist; create another binding, with the ARN in its owner's status"
                );
                return Err(Problem::blocked("AcceleratorNotFound", message));
            }
        };
        self.check_delegation(live, group.region.as_str())?;

        let named = live.listeners.iter().find(|listener| listener.ports.has(*protocol, *port));
        let missing = |fault: String| Err(Problem::blocked("ListenerNotFound", format!("spec.listener: {fault}")));
        let listener = match (
            named,
            self.bound_listener(live).filter(|bound| bound.groups.contains_key(group.region.as_str())),
        ) {
            (_, Some(bound)) if !bound.ports.has(*protocol, *port) => {
                return missing(format!(
                    "the group's listener is now {}; create a binding for one of those ports, and then delete this one",
                    bound.ports
                ));
            }
            (Some(listener), _) => listener,
            (None, _) => {
                let listeners = text::some_of(live.listeners.iter().map(|listener| &listener.ports), "; ");
                return missing(format!(
                    "the accelerator listens on [{listeners}], and not on {protocol} {port}; ask its owner to add that"
                ));
            }
        };
        match self.siblings_on(listener).find(|sibling| sibling.comes_first) {
            Some(Sibling { name, .. }) => {
                let message = format!(
                    "EndpointGroupBinding {name} has the {} group of listener {}; delete one of the two",
                    group.region, listener.ports
                );
                Err(Problem::blocked("GroupTaken", message))
            }
            None => Ok((live, listener)),
        }
    }

    fn check_delegation(&self, live: &Live, region: &str) -> Result<(), Problem> {
        let (own, delegated) = (self.common.owner.as_guest(), marks::guests(&live.tags).remove(region));
        if delegated.as_ref() == Some(&own) {
            return Ok(());
        }
        let state = delegated.map_or_else(
            || "is not delegated".to_owned(),
            |other| format!("is delegated to {}", text::quote(&other.to_string())),
        );
        let message = format!(
            "{region} {state}, so nothing is written. The accelerator's owner must add {{region: {region}, cluster: {}, namespace: {}}} \
             to spec.delegations or, if no object owns it, set the tag {}{region}={own}",
            own.cluster,
            own.namespace,
            marks::DELEGATE
        );
        Err(Problem::blocked("NotDelegated", message))
    }

    fn bound_listener<'l>(&self, live: &'l Live) -> Option<&'l LiveListener> {
        let bound = self.common.record.bound.as_ref()?;
        live.listeners.iter().find(|listener| listener.arn == bound.listener)
    }

    fn siblings_on(&self, listener: &LiveListener) -> impl Iterator<Item = &Sibling> {
        self.siblings.iter().filter(move |sibling| listener.ports.has(sibling.protocol, sibling.port))
    }

    pub fn plan(&self, desired: &DesiredBinding) -> Plan {
        let planned = self.place(desired).and_then(|(live, listener)| {
            let is_own =
                |its: &LiveListener, region: &str| its.arn == listener.arn && region == desired.group.region.as_str();
            drains::first(self.update(desired, live, listener), self.common.record, live, is_own)
        });
        planned.unwrap_or_else(|problem| {
            let mut record = self.common.record.clone();
            // The group has been handed over, so deleting the binding must leave it.
            record.bound.take_if(|_| ["NotDelegated", "GroupTaken"].contains(&problem.reason));
            Plan {
                resync_soon: ["NotDelegated", "ListenerNotFound"].contains(&problem.reason),
                ..Plan::new(record, Err(problem))
            }
        })
    }

    fn update(&self, desired: &DesiredBinding, live: &Live, listener: &LiveListener) -> Result<Plan, Problem> {
        desired.check_ports(listener, live)?;
        let (live, region) = (&mut live.clone(), &desired.group.region);
        let preservation = live.restore_preservation(&self.common.record.preservation);
        let (resolver, listener) = (
            Resolver::new(&self.common, live),
            live.listeners.iter().find(|own| own.arn == listener.arn).unwrap_or(listener),
        );
        let group = groups::with_live_settings(&resolver, &resolver.select(&desired.group), Some(listener));

        let mut traffic = Traffic::new(resolver, &[&group], preservation);
        traffic.converge(
            &Listener::like(listener, Some(group.clone())),
            Some(listener),
            |its| its != region.as_str(),
            false,
        );
        let record = &mut traffic.plan.record;
        (record.arn, record.bound) =
            (Some(desired.accelerator.clone()), Some(Bound { listener: listener.arn.clone(), region: region.clone() }));
        record.create_sent_at.take_if(|_| listener.groups.contains_key(region.as_str()));

        let state = if marks::is_drained(&live.tags, region.as_str()) { ", and drained" } else { "" };
        let ready =
            Ready::new("Bound", format!("the {region} group of listener {} is deployed{state}", listener.ports));
        Ok(finish(traffic.conclude(None, (live.accelerator.is_deployed || self.was_ready).then_some(ready)), live))
    }

    pub fn plan_deletion(&self) -> Plan {
        let PlanInput { record, observed, clock, .. } = self.common;
        let ownership = match (&observed.found, &record.bound) {
            (Found::Deploying(_), _) => Ownership::Unknown(deploying()),
            (Found::InOtherAccount(problem), _) => Ownership::Unknown(problem.clone()),
            (Found::Whole(live), Some(Bound { region, .. })) => {
                match self.bound_listener(live).filter(|listener| listener.groups.contains_key(region.as_str())) {
                    None if clock.is_pending(record.create_sent_at) => {
                        Ownership::Unknown(Problem::waiting("CreateUnconfirmed", "the group may yet show up"))
                    }
                    None => Ownership::Absent,
                    Some(listener) => self
                        .check_delegation(live, region.as_str())
                        .map_or_else(Ownership::NotOurs, |()| Ownership::Ours((live, listener, region))),
                }
            }
            _ => Ownership::Absent,
        };
        Plan::deletion(record.clone(), ownership, |(live, listener, region), plan| {
            if let Some(heir) = self.siblings_on(listener).find(|sibling| !sibling.is_leaving) {
                plan.outcome =
                    Ok(Ready::new("HandedOver", format!("the group is left to EndpointGroupBinding {}", heir.name)));
                return;
            }
            let mut traffic = Traffic::new(Resolver::new(&self.common, live), &[], record.preservation.clone());
            traffic.converge(&Listener::like(listener, None), Some(listener), |its| its != region.as_str(), false);
            // Only a read proves that it is gone.
            let ready = (live.accelerator.is_deployed).then(|| Ready::new("Deleted", ""));
            let left = finish(traffic.conclude(None, ready), live);
            let record = Record { arn: Some(live.accelerator.arn.clone()), create_sent_at: None, ..record.clone() };
            *plan = Plan { record, outcome: left.outcome.and(Err(deploying())), ..left };
        })
    }
}

fn finish(mut plan: Plan, live: &Live) -> Plan {
    losses::mark(&mut plan, &live.listeners, &[]);
    Plan { is_paused: tags::is_paused(&live.tags), ..plan }
}
