//! The custom resource, whose comments are the descriptions in the CRD, and the kinds that it refers to.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

pub mod related;
mod spec;
mod status;

pub use spec::{
    AddressType, Affinity, EndpointSpec, EndpointType, FlowLogs, GlobalAccelerator, GlobalAcceleratorSpec, GroupSpec,
    HealthCheck, HealthProtocol, ListenerSpec, MAX_ITEMS, PortOverride, PortRange, Protocol,
};
pub use status::{EndpointStatus, GlobalAcceleratorStatus, IpSet};

/// The annotation that names an existing accelerator to take up.
pub const ADOPT: &str = "hawser.dev/adopt";
