//! The custom resources, whose comments are the descriptions in the CRDs, and the kinds that they refer to.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

mod binding;
pub mod related;
mod spec;
mod status;

pub use binding::{BindingStatus, EndpointGroupBinding};
use hawser_core::{Object, conditions::CommonStatus};
pub use spec::{
    AddressType, Affinity, Delegation, EndpointSpec, EndpointType, FlowLogs, GlobalAccelerator, GlobalAcceleratorSpec,
    GroupSpec, HealthCheck, HealthProtocol, ListenerSpec, MAX_ITEMS, PortOverride, PortRange, Protocol,
};
pub use status::{DelegatedGroup, DelegationStatus, EndpointStatus, GlobalAcceleratorStatus, IpSet};

/// The annotation that names an existing accelerator to take up.
pub const ADOPT: &str = "hawser.dev/adopt";

/// The annotation that lets a change through, though it leaves traffic with nowhere to go.
pub const ALLOW_LOSS: &str = "hawser.dev/allow-traffic-loss";

/// The kinds that have endpoint groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Kind {
    GlobalAccelerator,
    EndpointGroupBinding,
}

impl Kind {
    pub fn group(self) -> &'static str {
        match self {
            Self::GlobalAccelerator => "aga.k8s.aws",
            Self::EndpointGroupBinding => "aga.hawser.dev",
        }
    }
}

/// What those kinds have in common.
pub trait HasGroups: Object {
    const KIND: Kind;

    /// Each with its group's region, as that was typed.
    fn endpoints(&self) -> impl Iterator<Item = (Option<&String>, &EndpointSpec)>;

    fn reported(&self) -> Option<(&CommonStatus, &[EndpointStatus])>;
}

impl HasGroups for GlobalAccelerator {
    const KIND: Kind = Kind::GlobalAccelerator;

    fn endpoints(&self) -> impl Iterator<Item = (Option<&String>, &EndpointSpec)> {
        let groups = self.spec.listeners.iter().flat_map(|listener| &listener.endpoint_groups);
        groups.flat_map(|group| group.endpoints.iter().map(|endpoint| (group.region.as_ref(), endpoint)))
    }

    fn reported(&self) -> Option<(&CommonStatus, &[EndpointStatus])> {
        self.status.as_ref().map(|status| (&status.common, status.endpoints.as_slice()))
    }
}

impl HasGroups for EndpointGroupBinding {
    const KIND: Kind = Kind::EndpointGroupBinding;

    fn endpoints(&self) -> impl Iterator<Item = (Option<&String>, &EndpointSpec)> {
        self.spec.endpoints.iter().map(|endpoint| (self.spec.region.as_ref(), endpoint))
    }

    fn reported(&self) -> Option<(&CommonStatus, &[EndpointStatus])> {
        self.status.as_ref().map(|status| (&status.common, status.endpoints.as_slice()))
    }
}
