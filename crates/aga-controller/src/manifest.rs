//! What is live, as a spec would say it. What AWS or the CRD would fill in is left out.

use serde_json::{Value, json};

use crate::{
    api::{Affinity, HealthCheck, HealthProtocol},
    model::{Live, LiveEndpoint, LiveGroup, LiveListener},
    ports::Ports,
    sources::Reference,
};

/// `reference` gives the object that an endpoint is to be named by, if there is one.
pub fn listeners(live: &Live, namespace: &str, reference: impl Fn(&str) -> Option<Reference>) -> Value {
    let endpoint = |(id, LiveEndpoint { weight, preserves_client_ip, .. }): (&String, &LiveEndpoint)| {
        let reference = reference(id);
        json!({
            "type": reference.as_ref().map(|named| named.type_).unwrap_or_default(),
            "name": reference.as_ref().map(|named| &*named.key.name),
            "namespace": reference.as_ref().and_then(|named| unless(named.key.namespace.as_deref()?, namespace)),
            "endpointID": reference.is_none().then_some(id),
            "weight": unless(*weight, 128),
            "clientIPPreservationEnabled": unless(preserves_client_ip.unwrap_or_default(), true),
            "attachmentARN": live.attachments.get(id),
        })
    };
    let listener = |LiveListener { ports, affinity, groups, .. }: &LiveListener| {
        let group = |(region, LiveGroup { dial, overrides, health_check, endpoints, .. }): (&String, &LiveGroup)| {
            json!({
                "region": region,
                "trafficDialPercentage": (0..100_u8).find(|whole| f32::from(*whole) + 0.5 > *dial),
                "portOverrides": overrides,
                "healthCheck": unless(chosen(health_check, ports), HealthCheck::default()),
                "endpoints": endpoints.iter().map(endpoint).collect::<Value>(),
            })
        };
        json!({
            "protocol": ports.protocol,
            "portRanges": ports.ranges,
            "clientAffinity": unless(*affinity, Affinity::None),
            "endpointGroups": groups.iter().map(group).collect::<Value>(),
        })
    };
    live.listeners.iter().map(listener).collect()
}

#[expect(clippy::needless_pass_by_value, reason = "most defaults are literals")]
pub fn unless<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}

fn chosen(live: &HealthCheck, listener: &Ports) -> HealthCheck {
    let protocol = live.protocol.and_then(|protocol| unless(protocol, HealthProtocol::Tcp));
    HealthCheck {
        port: live.port.filter(|port| listener.ranges.first().is_none_or(|first| *port != i32::from(first.from_port))),
        protocol,
        path: live.path.clone().filter(|path| protocol.is_some() && path != "/"),
        interval_seconds: live.interval_seconds.filter(|seconds| *seconds != 30),
        threshold_count: live.threshold_count.filter(|count| *count != 3),
    }
}
