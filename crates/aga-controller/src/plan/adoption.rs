//! Fills in the spec of an object that adopts an accelerator and declares no listeners.

use hawser_core::{Amendment, tags};
use serde_json::{Value, json};

use super::PlanInput;
use crate::{
    desired::{Desired, Listeners},
    model::{Live, LiveEndpoint, LiveGroup, LiveListener},
};

/// It is due after a replace too, which puts the empty spec back.
pub fn fill_in(input: &PlanInput<'_>, desired: &Desired, live: &Live) -> Option<Amendment> {
    let is_empty = matches!(&desired.listeners, Listeners::Declared(listeners) if listeners.is_empty());
    let is_due = !input.owner.owns(&live.tags) || !live.listeners.is_empty();
    if !(is_empty && is_due && desired.adopt.as_ref() == Some(&live.accelerator.arn)) {
        return None;
    }
    let has_name = desired.name != input.owner.default_name(desired.address_type);
    let kept = desired
        .tags
        .diff(&live.tags)
        .remove
        .into_iter()
        .filter(|key| key != tags::RELEASED && !tags::is_ownership_key(key));
    let spec = json!({
        "name": if has_name { &desired.name } else { &live.accelerator.name },
        "ipAddressType": live.accelerator.address_type,
        "tags": kept.filter_map(|key| live.tags.get_key_value(&key)).map(|(key, value)| (key.clone(), value.clone())).collect::<tags::Tags>(),
        "listeners": live.listeners.iter().map(|one| listener(one, live)).collect::<Vec<_>>(),
    });
    Some(Amendment { spec: Some(spec), ..Amendment::default() })
}

fn listener(LiveListener { ports, affinity, groups, .. }: &LiveListener, live: &Live) -> Value {
    let groups: Vec<_> = groups.iter().map(|(region, one)| group(region, one, live)).collect();
    json!({ "protocol": ports.protocol, "portRanges": ports.ranges, "clientAffinity": affinity, "endpointGroups": groups })
}

fn group(region: &str, LiveGroup { dial, overrides, endpoints, .. }: &LiveGroup, live: &Live) -> Value {
    let endpoint = |(id, LiveEndpoint { weight, preserves_client_ip, .. }): (&String, &LiveEndpoint)| {
        let preserves = preserves_client_ip.unwrap_or_default();
        json!({
            "type": "EndpointID", "endpointID": id, "weight": weight,
            "clientIPPreservationEnabled": preserves, "attachmentARN": live.attachments.get(id),
        })
    };
    let dial = (0..=100_u8).find(|whole| f32::from(*whole) + 0.5 > *dial);
    let endpoints: Vec<_> = endpoints.iter().map(endpoint).collect();
    json!({ "region": region, "trafficDialPercentage": dial, "portOverrides": overrides, "endpoints": endpoints })
}
