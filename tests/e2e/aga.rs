//! aga-controller.

mod accounts;
mod aws;
mod calls;
mod deletion;
mod dns;
mod endpoints;
mod failures;
mod flags;
mod ownership;
mod partial;
mod regions;
mod safety;
mod scenario;
mod schema;
mod selectors;
mod settings;
mod shards;
mod traffic;
mod transitions;

use scenario::{Scenario, scenario, scenario_in};
use serde_json::{Value, json};

const KIND: &str = "GlobalAccelerator";
const BINDING: &str = "EndpointGroupBinding";
const ALLOW_LOSS: &str = "hawser.dev/allow-traffic-loss";
const READY: &str = "AcceleratorReady";
const UNRESOLVED: &str = "EndpointUnresolved";
const NO_WRITES: [&str; 0] = [];

/// A load balancer that the simulator takes on trust.
fn elsewhere(region: &str, name: &str) -> Value {
    by_id(&format!("arn:aws:elasticloadbalancing:{region}:111111111111:loadbalancer/app/{name}/00000000000000b2"))
}

fn by_id(id: &str) -> Value {
    json!({ "type": "EndpointID", "endpointID": id })
}

fn service(name: &str, weight: u8) -> Value {
    json!({ "type": "Service", "name": name, "weight": weight })
}

/// In the cluster's region.
fn group(endpoints: &[Value]) -> Value {
    json!({ "endpoints": endpoints })
}

fn tcp(ports: &[u16], groups: &[Value]) -> Value {
    let ranges: Value = ports.iter().map(|port| json!({ "fromPort": port, "toPort": port })).collect();
    json!({ "protocol": "TCP", "portRanges": ranges, "endpointGroups": groups })
}

fn listening(listeners: &[Value]) -> Value {
    json!({ "listeners": listeners })
}

/// A spec that sends port 443 to these.
fn fronting(endpoints: &[Value]) -> Value {
    listening(&[tcp(&[443], &[group(endpoints)])])
}

/// A spec that leaves its protocol and ports to be discovered.
fn discovering(endpoint: Value) -> Value {
    listening(&[json!({ "endpointGroups": [group(&[endpoint])] })])
}

/// `base`, with the fields of `more`.
fn with(mut base: Value, more: Value) -> Value {
    let (Value::Object(fields), Value::Object(more)) = (&mut base, more) else { panic!("both must be objects") };
    fields.extend(more);
    base
}
