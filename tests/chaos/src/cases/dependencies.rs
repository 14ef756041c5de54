//! Each thing that a controller reads fails alone, from its start on, and an edit that does not need it goes through.

use serde_json::json;

use super::{Case, Class, cloud::inject};
use crate::{journal::Effect, scenario::ScenarioSpec, test_run::TestRun};

/// By scenario: the cloud's operations, and the plurals of kinds.
const DEPENDENCIES: [(&str, &str); 9] = [
    ("aga/accelerator", "DescribeLoadBalancers DescribeAcceleratorAttributes GetResources ListAccelerators"),
    ("aga/accelerator", "services ingresses gateways referencegrants"),
    ("alb/class", "ListCertificates secrets endpointslices gateways httproutes"),
    ("alb/gateway", "ListCertificates secrets endpointslices ingresses"),
    ("ram/share", "ListResourceSharePermissions ListPermissions ListPermissionAssociations resourceshareaccepters"),
    ("ram/permission", "resourceshares resourceshareaccepters"),
    ("zonalshift/following", "DescribeAvailabilityZones nodepools nodeclaims zonalshifts zonalautoshifts"),
    ("zonalshift/shift", "nodes nodepools zonalshiftpolicies zonalautoshifts"),
    ("zonalshift/autoshift", "nodes nodepools zonalshiftpolicies zonalshifts"),
];

pub fn cases(spec: &'static ScenarioSpec) -> Vec<Case> {
    let own = DEPENDENCIES.into_iter().filter(|(name, _)| *name == spec.name).flat_map(|(_, all)| all.split(' '));
    own.map(|dependency| Case::new(spec, Class::Dependency, dependency, move |test| without(test, dependency)))
        .collect()
}

fn without(test: &mut TestRun<'_>, dependency: &'static str) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.begin(phase)?;
    test.replica.kill();
    if dependency.starts_with(char::is_uppercase) {
        inject(test, &json!({ "operation": dependency, "status": 500 }))?;
    } else {
        test.replica.link.set(|faults| faults.unlistable = Some(dependency));
    }
    // It is not ready while any of its reconcilers lacks a kind.
    test.replica.spawn()?;
    let mark = test.journal.mark();
    test.enter(phase)?;
    test.until("the edit to go through", |test| {
        let (calls, side) = (test.journal.since(mark), test.journal.side());
        let is_own_object = |target: &str| target.starts_with("zonalshift") || target.starts_with("events");
        Ok(calls
            .iter()
            .any(|call| call.side == side && call.effect == Effect::Committed && !is_own_object(&call.target)))
    })?;
    test.replica.link.heal();
    test.clients.cloud.clear("faults")?;
    test.rest()?;
    test.finish()
}
