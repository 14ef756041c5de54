//! The AWS Load Balancer Controller's conditions and Events, which people's alerts match on.

use hawser_core::{
    Cause, Event, Next, Outcome, Problem, Upstream,
    conditions::{Condition, READY, Truth},
};

const ACCELERATOR_DISABLING: &str = "AcceleratorDisabling";

/// Nothing has failed, and upstream has no such state.
const OWN_REASONS: [&str; 3] = ["TrafficHeld", "AwaitingHealth", "GuestsRemain"];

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
    Some(match (problem.cause, problem.operation) {
        (Cause::Paused | Cause::Drifted | Cause::OtherCluster, _) => return None,
        (Cause::Deleting, _) => Class::Deleting,
        _ if OWN_REASONS.contains(&problem.reason) && problem.next != Next::Waiting => return None,
        (Cause::InvalidInput, _) => Class::Model,
        (Cause::ReferenceNotReady | Cause::KindUnavailable, _) => Class::Endpoints,
        (_, Some("DescribeLoadBalancers" | "DescribeListeners" | "DescribeTags")) => Class::Lookup,
        _ if problem.next == Next::Waiting => Class::Provisioning,
        _ => Class::Deployment,
    })
}

pub struct LoadBalancerController;

impl Upstream for LoadBalancerController {
    /// `Ready` takes upstream's reason. Ours stays on `Reconciling` or `Stalled`.
    fn conditions(&self, outcome: &Outcome) -> Vec<Condition> {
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

    fn condition_types(&self) -> &'static [&'static str] {
        &[ACCELERATOR_DISABLING]
    }

    fn event(&self, outcome: &Outcome, is_deleting: bool) -> Option<Event> {
        let reason = match outcome {
            Ok(_) => (!is_deleting).then_some("SuccessfullyReconciled")?,
            Err(problem) => match (class(problem).filter(|_| problem.next != Next::Waiting)?, problem.cause) {
                (_, Cause::AddFinalizer) => "FailedAddFinalizer",
                (_, Cause::RemoveFinalizer) => "FailedRemoveFinalizer",
                (_, Cause::WriteStatus) => "FailedUpdateStatus",
                _ if is_deleting => "FailedCleanup",
                (Class::Model, _) => "FailedBuildModel",
                (Class::Endpoints, _) => "WarningEndpoints",
                (Class::Lookup, _) => "FailedEndpointLoad",
                _ => "FailedDeploy",
            },
        };
        Some(Event { reason, ..Event::of(outcome) })
    }

    fn reporter(&self) -> Option<(&'static str, &'static str)> {
        Some(("globalAccelerator", "Reconcile"))
    }
}
