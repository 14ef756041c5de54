//! The status fields.

use hawser_core::resource::ownership::Ownership;
use serde_json::{Value, json};

use crate::{
    api::{BindingStatus, DelegatedGroup, DelegationStatus, EndpointStatus, GlobalAcceleratorStatus},
    desired::{Desired, DesiredBinding, Endpoint, Group, Listeners},
    marks::{self, Guest},
    model::{Accelerator, Found, Live, LiveGroup, LiveListener},
    plan::{BindingInput, PlanInput, Resolver},
    ports::Ports,
    step::Step,
};

const IN_PROGRESS: &str = "IN_PROGRESS";

/// There is no `desired` while the object is being deleted.
pub fn status(input: &PlanInput<'_>, desired: Option<&Desired>) -> GlobalAcceleratorStatus {
    let stored = input.reported.cloned().unwrap_or_default();
    let endpoints = |live: &Live| desired.map(|desired| endpoints(input, desired, live)).unwrap_or_default();
    let mut status = match (input.ownership(), &input.observed.found) {
        (Ownership::Ours(live), _) => GlobalAcceleratorStatus {
            endpoints: endpoints(live),
            delegations: delegations(live),
            ..describe(&live.accelerator)
        },
        (_, Found::Deploying(polled)) => {
            GlobalAcceleratorStatus { endpoints: stored.endpoints, delegations: stored.delegations, ..describe(polled) }
        }
        (Ownership::Absent, _) => {
            GlobalAcceleratorStatus { endpoints: endpoints(&Live::default()), ..Default::default() }
        }
        (Ownership::NotOurs(_) | Ownership::Unknown(_), _) => return stored,
    };
    if desired.is_none() {
        status.status = Some("DELETING".to_owned());
    }
    status
}

/// The patch for what a step has made true, which was not so when the status was made.
pub fn after(step: &Step, created: Option<&Accelerator>) -> Option<Value> {
    match step {
        Step::Create(_) => created.map(|created| json!(describe(created))),
        Step::Adopt { arn, .. } => Some(json!({ "acceleratorARN": arn })),
        Step::Tag(_) | Step::Untag(_) | Step::Delegate { .. } | Step::Undelegate { .. } | Step::NoteDials { .. } => {
            None
        }
        _ => Some(json!({ "status": IN_PROGRESS })),
    }
}

fn describe(accelerator: &Accelerator) -> GlobalAcceleratorStatus {
    let Accelerator { arn, dns_name, dual_stack_dns_name, ip_sets, is_deployed, .. } = accelerator.clone();
    let status = Some(if is_deployed { "DEPLOYED" } else { IN_PROGRESS }.to_owned());
    let accelerator_arn = Some(arn);
    GlobalAcceleratorStatus { accelerator_arn, dns_name, dual_stack_dns_name, ip_sets, status, ..Default::default() }
}

fn endpoints(input: &PlanInput<'_>, desired: &Desired, live: &Live) -> Vec<EndpointStatus> {
    let resolver = Resolver::new(input, live);
    let listeners = resolver.listeners(desired).unwrap_or_default();
    let mut groups: Vec<(Option<&Ports>, &Group)> = Vec::new();
    for listener in &listeners {
        groups.extend(listener.groups.iter().map(|group| (Some(&listener.ports), group)));
    }
    if let (Listeners::Discovered(discovery), true) = (&desired.listeners, groups.is_empty()) {
        groups.push((None, &discovery.group));
    }

    let of_group = |(ports, group): (Option<&Ports>, &Group)| {
        of_group(&resolver, ports, group, live.listeners.iter().find(|listener| Some(&listener.ports) == ports))
    };
    groups.into_iter().flat_map(of_group).collect()
}

fn of_group(
    resolver: &Resolver<'_>,
    ports: Option<&Ports>,
    group: &Group,
    listener: Option<&LiveListener>,
) -> Vec<EndpointStatus> {
    let live_group = listener.and_then(|listener| listener.groups.get(group.region.as_str()));
    let status = |endpoint: Endpoint| {
        let resolution = resolver.resolve(&endpoint);
        let live = live_group.zip(resolution.id.as_ref()).and_then(|(group, id)| group.endpoints.get(id));
        EndpointStatus {
            listener: ports.map(Ports::to_string),
            region: group.region.to_string(),
            target: endpoint.target.to_string(),
            resolution: format!("{:?}", resolution.state),
            message: resolution.why,
            weight: live.map(|live| live.weight),
            health: live.and_then(|live| live.health.clone()),
            endpoint_id: resolution.id,
        }
    };
    resolver.select(group).endpoints.into_iter().map(status).collect()
}

fn delegations(live: &Live) -> Vec<DelegationStatus> {
    let describe = |(listener, _, group): (&LiveListener, _, &LiveGroup)| DelegatedGroup {
        listener: listener.ports.to_string(),
        traffic_dial_percentage: LiveGroup::percentage(group.dial).into(),
        endpoints: group.weighted().map(|_| 1).sum(),
        healthy_endpoints: group.weighted().map(|(_, endpoint)| i64::from(endpoint.is_healthy())).sum(),
    };
    let status = |(region, Guest { cluster, namespace }): (String, Guest)| {
        let groups = live.groups().filter(|(_, its, _)| **its == region).map(describe).collect();
        DelegationStatus { region, cluster, namespace, groups }
    };
    marks::guests(&live.tags).into_iter().map(status).collect()
}

/// It tells nothing of an accelerator that the binding may not use.
pub fn of_binding(input: &BindingInput<'_>, desired: &DesiredBinding, stored: Option<&BindingStatus>) -> BindingStatus {
    let region = Some(desired.group.region.to_string());
    let (live, listener) = match (input.place(desired), &input.common.observed.found) {
        (Ok(place), _) => place,
        (_, Found::Deploying(_) | Found::InOtherAccount(_)) => {
            return BindingStatus { region, ..stored.cloned().unwrap_or_default() };
        }
        _ => return BindingStatus { region, ..BindingStatus::default() },
    };
    let group = listener.groups.get(desired.group.region.as_str());
    BindingStatus {
        endpoint_group_arn: group.map(|group| group.arn.clone()),
        region,
        traffic_dial_percentage: group.map(|group| LiveGroup::percentage(group.dial).into()),
        dns_name: live.accelerator.dns_name.clone(),
        dual_stack_dns_name: live.accelerator.dual_stack_dns_name.clone(),
        endpoints: of_group(&Resolver::new(&input.common, live), Some(&listener.ports), &desired.group, Some(listener)),
        ..BindingStatus::default()
    }
}
