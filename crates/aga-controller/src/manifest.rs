//! What is live, as a spec would say it. What AWS or the CRD would fill in is left out.

use serde_json::{Value, json};

use crate::{
    api::{Affinity, HealthCheck, HealthProtocol},
    marks::{self, Guest},
    model::{Live, LiveEndpoint, LiveGroup, LiveListener},
    ports::Ports,
    sources::Reference,
};

/// Says which object an endpoint is to be named by, if any.
pub struct Naming<'a> {
    pub namespace: &'a str,
    pub reference: &'a dyn Fn(&str) -> Option<Reference>,
}

/// Without the groups in delegated regions.
pub fn listeners(live: &Live, naming: &Naming<'_>) -> Value {
    let guests = marks::guests(&live.tags);
    let listener = |listener: &LiveListener| {
        let own = listener.groups.iter().filter(|(region, _)| !guests.contains_key(*region));
        json!({
            "protocol": listener.ports.protocol,
            "portRanges": listener.ports.ranges,
            "clientAffinity": unless(listener.affinity, Affinity::None),
            "endpointGroups": own.map(|(region, one)| group(live, (listener, region, one), naming)).collect::<Value>(),
        })
    };
    live.listeners.iter().map(listener).collect()
}

pub fn delegations(live: &Live) -> Option<Value> {
    let delegation = |(region, guest): (_, Guest)| json!({ "region": region, "cluster": guest.cluster, "namespace": guest.namespace });
    Some(marks::guests(&live.tags))
        .filter(|guests| !guests.is_empty())
        .map(|guests| guests.into_iter().map(delegation).collect())
}

/// In a drained region, the dial is the one that it is to go back to.
pub fn dial(live: &Live, (listener, region, group): (&LiveListener, &String, &LiveGroup)) -> f32 {
    marks::dials(&live.tags, region)
        .get(listener.id())
        .copied()
        .filter(|_| marks::is_drained(&live.tags, region))
        .unwrap_or(group.dial)
}

pub fn group(
    live: &Live,
    place @ (listener, region, group): (&LiveListener, &String, &LiveGroup),
    naming: &Naming<'_>,
) -> Value {
    let endpoint = |(id, LiveEndpoint { weight, preserves_client_ip, .. }): (&String, &LiveEndpoint)| {
        let reference = (naming.reference)(id);
        json!({
            "type": reference.as_ref().map(|named| named.type_).unwrap_or_default(),
            "name": reference.as_ref().map(|named| &*named.key.name),
            "namespace": reference.as_ref().and_then(|named| unless(named.key.namespace.as_deref()?, naming.namespace)),
            "endpointID": reference.is_none().then_some(id),
            "weight": unless(*weight, 128),
            "clientIPPreservationEnabled": unless(preserves_client_ip.unwrap_or_default(), true),
            "attachmentARN": live.attachments.get(id),
        })
    };
    json!({
        "region": region,
        "trafficDialPercentage": unless(LiveGroup::percentage(dial(live, place)), 100),
        "portOverrides": group.overrides,
        "healthCheck": unless(chosen(&group.health_check, &listener.ports), HealthCheck::default()),
        "endpoints": group.endpoints.iter().map(endpoint).collect::<Value>(),
    })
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
