//! Global Accelerator's part of `/_sim/truth`.

use serde_json::{Value, json};

use super::{Aga, conversion::AddressType, groups::Group, listeners::Listener, state::Accelerator};

impl Aga {
    pub fn accelerators(&self) -> Vec<Value> {
        self.state.latest().accelerators.values().map(accelerator).collect()
    }
}

fn accelerator(accelerator: &Accelerator) -> Value {
    json!({
        "arn": accelerator.arn,
        "name": accelerator.name,
        "dnsLabel": accelerator.dns_label,
        "addresses": accelerator.addresses.describe(AddressType::Ipv4),
        "enabled": accelerator.is_enabled,
        "tags": accelerator.tags.latest(),
        "flowLogs": accelerator.flow_logs,
        "listeners": accelerator.listeners.iter().map(listener).collect::<Vec<_>>(),
    })
}

fn listener(listener: &Listener) -> Value {
    let groups: Vec<Value> = listener.groups.iter().map(group).collect();
    json!({ "protocol": listener.protocol, "ranges": listener.ranges, "affinity": listener.affinity, "groups": groups })
}

fn group(group: &Group) -> Value {
    let endpoints = group.endpoints.iter().map(
        |endpoint| json!({ "id": endpoint.id, "weight": endpoint.weight, "preserves": endpoint.preserves_client_ip }),
    );
    json!({
    "arn": group.arn,
    "region": group.region,
        "dial": group.dial,
        "overrides": group.overrides,
        "healthCheck": group.health_check,
        "endpoints": endpoints.collect::<Vec<_>>(),
    })
}
