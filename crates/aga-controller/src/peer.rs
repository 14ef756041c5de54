//! The AWS Load Balancer Controller's conditions and Events, which people's alerts match on.

use hawser_core::{
    Next, Outcome, Problem,
    conditions::{Condition, READY, Truth},
};

use crate::plan::{DISABLING, ENDPOINT_UNRESOLVED};

pub const EVENT_SOURCE: &str = "globalAccelerator";
pub const ACCELERATOR_DISABLING: &str = "AcceleratorDisabling";

/// Upstream's coarser account of a problem.
enum Class {
    Provisioning,
    Deleting,
    Model,
    Endpoints,
    Lookup,
    Deployment,
}

/// None for what upstream has no word for.
fn class(problem: &Problem) -> Option<Class> {
    Some(match (problem.reason, problem.operation) {
        ("Paused" | "Drifted", _) => return None,
        (DISABLING, _) => Class::Deleting,
        ("InvalidSpec" | "Undecodable", _) => Class::Model,
        (ENDPOINT_UNRESOLVED, _) => Class::Endpoints,
        (_, Some("DescribeLoadBalancers" | "DescribeListeners")) => Class::Lookup,
        _ if problem.next == Next::Waiting => Class::Provisioning,
        _ => Class::Deployment,
    })
}

/// `Ready` takes upstream's reason. Ours stays on `Reconciling` or `Stalled`.
pub fn conditions(outcome: &Outcome) -> Vec<Condition> {
    let Err(problem) = outcome else { return Vec::new() };
    let ready = |truth, reason| Condition::new(READY, truth, reason, &problem.message);
    match class(problem) {
        None => Vec::new(),
        Some(Class::Provisioning) => vec![ready(Truth::Unknown, "AcceleratorProvisioning")],
        Some(Class::Model) => vec![ready(Truth::False, "ModelBuildFailed")],
        Some(Class::Endpoints | Class::Lookup) => vec![ready(Truth::False, "EndpointLoadFailed")],
        Some(Class::Deployment) => vec![ready(Truth::False, "DeploymentFailed")],
        Some(Class::Deleting) => vec![
            ready(Truth::False, "AcceleratorDeleting"),
            Condition::new(ACCELERATOR_DISABLING, Truth::True, ACCELERATOR_DISABLING, &problem.message),
        ],
    }
}

pub fn event(outcome: &Outcome, is_deleting: bool) -> Option<&'static str> {
    let Err(problem) = outcome else { return (!is_deleting).then_some("SuccessfullyReconciled") };
    let class = class(problem).filter(|_| problem.next != Next::Waiting)?;
    Some(match (class, problem.operation) {
        (_, Some("store the finalizer and the record")) => "FailedAddFinalizer",
        (_, Some("remove the finalizer")) => "FailedRemoveFinalizer",
        (_, Some("write the status")) => "FailedUpdateStatus",
        _ if is_deleting => "FailedCleanup",
        (Class::Model, _) => "FailedBuildModel",
        (Class::Endpoints, _) => "WarningEndpoints",
        (Class::Lookup, _) => "FailedEndpointLoad",
        _ => "FailedDeploy",
    })
}
