//! The fields whose drift can be ignored.

use hawser_core::ignored::TAGS;

pub const NAME: &str = "spec.name";
pub const ENABLED: &str = "spec.enabled";
pub const ADDRESS_TYPE: &str = "spec.ipAddressType";
pub const ADDRESSES: &str = "spec.ipAddresses";
pub const FLOW_LOGS: &str = "spec.flowLogs";
pub const LISTENERS: &str = "spec.listeners";
pub const AFFINITY: &str = "spec.listeners.clientAffinity";
pub const GROUPS: &str = "spec.listeners.endpointGroups";
pub const DIAL: &str = "spec.listeners.endpointGroups.trafficDialPercentage";
pub const OVERRIDES: &str = "spec.listeners.endpointGroups.portOverrides";
pub const HEALTH_CHECK: &str = "spec.listeners.endpointGroups.healthCheck";
pub const ENDPOINTS: &str = "spec.listeners.endpointGroups.endpoints";
pub const WEIGHT: &str = "spec.listeners.endpointGroups.endpoints.weight";
pub const PRESERVATION: &str = "spec.listeners.endpointGroups.endpoints.clientIPPreservationEnabled";

pub const IGNORABLE: &[&str] = &[
    NAME,
    ENABLED,
    ADDRESS_TYPE,
    ADDRESSES,
    TAGS,
    FLOW_LOGS,
    LISTENERS,
    AFFINITY,
    GROUPS,
    DIAL,
    OVERRIDES,
    HEALTH_CHECK,
    ENDPOINTS,
    WEIGHT,
    PRESERVATION,
];

pub const IGNORABLE_IN_BINDING: &[&str] = &[
    "spec.trafficDialPercentage",
    "spec.portOverrides",
    "spec.healthCheck",
    "spec.endpoints",
    "spec.endpoints.weight",
    "spec.endpoints.clientIPPreservationEnabled",
];

/// A group's field, as a binding has it.
pub fn in_binding(field: &str) -> String {
    field.replace(GROUPS, "spec")
}
