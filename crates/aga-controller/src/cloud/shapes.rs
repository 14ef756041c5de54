//! Between the SDK's types and ours. A reply that lacks what it must have gives nothing, not a guess.

use std::collections::BTreeMap;

use aws_sdk_globalaccelerator::types;
use hawser_core::tags::Tags;
use serde::de::{DeserializeOwned, IntoDeserializer, value::Error};

use crate::{
    api::{HealthCheck, IpSet, PortOverride, PortRange},
    model::{Accelerator, LiveEndpoint, LiveGroup, LiveListener},
    ports::Ports,
    step::{GroupSettings, Member},
};

pub fn accelerator(sdk: types::Accelerator) -> Option<Accelerator> {
    #[expect(deprecated, reason = "AWS's examples have only the older field")]
    let ip_set = |set: types::IpSet| IpSet {
        ip_address_family: set.ip_address_family.map(|family| family.as_str().to_owned()).or(set.ip_family),
        ip_addresses: set.ip_addresses.unwrap_or_default(),
    };
    let mut ip_sets: Vec<IpSet> = sdk.ip_sets.into_iter().flatten().map(ip_set).collect();
    // Sorted, or a change of order would be a change of status.
    ip_sets.sort_by(|one, other| one.ip_address_family.cmp(&other.ip_address_family));
    for set in &mut ip_sets {
        set.ip_addresses.sort();
    }
    let last_event = sdk.events.into_iter().flatten().max_by_key(|event| event.timestamp);
    Some(Accelerator {
        arn: sdk.accelerator_arn?,
        name: sdk.name?,
        address_type: word(sdk.ip_address_type?)?,
        is_enabled: sdk.enabled?,
        is_deployed: sdk.status? == types::AcceleratorStatus::Deployed,
        ip_sets,
        dns_name: sdk.dns_name.filter(|name| !name.is_empty()),
        dual_stack_dns_name: sdk.dual_stack_dns_name.filter(|name| !name.is_empty()),
        last_event: last_event.and_then(|event| event.message),
    })
}

/// Without its groups.
pub fn listener(sdk: types::Listener) -> Option<LiveListener> {
    let range =
        |sdk: types::PortRange| Some(PortRange { from_port: port(sdk.from_port)?, to_port: port(sdk.to_port)? });
    let ranges: Vec<PortRange> = sdk.port_ranges?.into_iter().map(range).collect::<Option<_>>()?;
    Some(LiveListener {
        arn: sdk.listener_arn?,
        ports: Ports::new(word(sdk.protocol?)?, ranges),
        affinity: word(sdk.client_affinity?)?,
        groups: BTreeMap::new(),
    })
}

/// With its region.
pub fn group(sdk: types::EndpointGroup) -> Option<(String, LiveGroup)> {
    let port_override = |sdk: types::PortOverride| {
        Some(PortOverride { listener_port: port(sdk.listener_port)?, endpoint_port: port(sdk.endpoint_port)? })
    };
    let endpoint = |sdk: types::EndpointDescription| {
        let health = sdk.health_state.map(|state| state.as_str().to_owned());
        let preserves_client_ip = sdk.client_ip_preservation_enabled;
        Some((sdk.endpoint_id?, LiveEndpoint { weight: sdk.weight?, preserves_client_ip, health }))
    };
    let group = LiveGroup {
        arn: sdk.endpoint_group_arn?,
        dial: sdk.traffic_dial_percentage?,
        overrides: sdk.port_overrides.into_iter().flatten().map(port_override).collect::<Option<_>>()?,
        endpoints: sdk.endpoint_descriptions.into_iter().flatten().map(endpoint).collect::<Option<_>>()?,
        health_check: HealthCheck {
            port: sdk.health_check_port,
            protocol: sdk.health_check_protocol.and_then(word),
            path: sdk.health_check_path,
            interval_seconds: sdk.health_check_interval_seconds,
            threshold_count: sdk.threshold_count,
        },
    };
    Some((sdk.endpoint_group_region?, group))
}

fn port(number: Option<i32>) -> Option<u16> {
    number?.try_into().ok()
}

/// Our enums are spelt as AWS's are.
fn word<T: DeserializeOwned>(sdk: impl AsRef<str>) -> Option<T> {
    T::deserialize(IntoDeserializer::<Error>::into_deserializer(sdk.as_ref())).ok()
}

pub fn tags(tags: &Tags) -> Vec<types::Tag> {
    // Building fails only without a key or a value.
    tags.iter().filter_map(|(key, value)| types::Tag::builder().key(key).value(value).build().ok()).collect()
}

pub fn ranges(ports: &Ports) -> Vec<types::PortRange> {
    let convert = |range: &PortRange| {
        types::PortRange::builder().from_port(range.from_port.into()).to_port(range.to_port.into()).build()
    };
    ports.ranges().iter().map(convert).collect()
}

pub fn overrides(settings: &GroupSettings) -> Option<Vec<types::PortOverride>> {
    let convert = |entry: &PortOverride| {
        let builder = types::PortOverride::builder().listener_port(entry.listener_port.into());
        builder.endpoint_port(entry.endpoint_port.into()).build()
    };
    Some(settings.overrides.as_ref()?.iter().map(convert).collect())
}

/// With every field given: an omitted weight would become 128.
pub fn members(members: &[Member]) -> Vec<types::EndpointConfiguration> {
    let convert = |member: &Member| {
        types::EndpointConfiguration::builder()
            .endpoint_id(&member.id)
            .weight(member.weight)
            .client_ip_preservation_enabled(member.preserves_client_ip)
            .set_attachment_arn(member.attachment.clone())
            .build()
    };
    members.iter().map(convert).collect()
}

pub fn identifiers(ids: &[String]) -> Vec<types::EndpointIdentifier> {
    ids.iter().filter_map(|id| types::EndpointIdentifier::builder().endpoint_id(id).build().ok()).collect()
}
