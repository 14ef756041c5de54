//! The status fields.

use hawser_core::resource::ownership::Ownership;
use serde_json::{Value, json};

use crate::{
    api::{EndpointStatus, GlobalAcceleratorStatus},
    desired::{Desired, Group, Listeners},
    model::{Accelerator, Found, Live},
    plan::{PlanInput, Resolver},
    ports::Ports,
    step::Step,
};

const IN_PROGRESS: &str = "IN_PROGRESS";

/// There is no `desired` while the object is being deleted.
pub fn status(input: &PlanInput<'_>, desired: Option<&Desired>) -> GlobalAcceleratorStatus {
    let stored = input.reported.cloned().unwrap_or_default();
    let endpoints = |live: &Live| desired.map(|desired| endpoints(input, desired, live)).unwrap_or_default();
    let mut status = match (input.ownership(), &input.observed.found) {
        (Ownership::Ours(live), _) => {
            GlobalAcceleratorStatus { endpoints: endpoints(live), ..describe(&live.accelerator) }
        }
        (_, Found::Deploying(polled)) => GlobalAcceleratorStatus { endpoints: stored.endpoints, ..describe(polled) },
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
        Step::Tag(_) | Step::Untag(_) => None,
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

    let mut statuses = Vec::new();
    for (ports, group) in groups {
        let listener = live.listeners.iter().find(|listener| Some(&listener.ports) == ports);
        let live_group = listener.and_then(|listener| listener.groups.get(group.region.as_str()));
        for endpoint in &group.endpoints {
            let resolution = resolver.resolve(endpoint);
            let live = live_group.zip(resolution.id.as_ref()).and_then(|(group, id)| group.endpoints.get(id));
            statuses.push(EndpointStatus {
                listener: ports.map(Ports::to_string),
                region: group.region.to_string(),
                target: endpoint.target.to_string(),
                resolution: format!("{:?}", resolution.state),
                message: resolution.why,
                weight: live.map(|live| live.weight),
                health: live.and_then(|live| live.health.clone()),
                endpoint_id: resolution.id,
            });
        }
    }
    statuses
}
