//! The conditions `Healthy` and `Drained`, and their gauges. They say what AWS reports, whatever the spec asks for.

use std::collections::BTreeSet;

use hawser_core::{
    Key, Plan,
    conditions::{Condition, Truth},
    metrics::GaugeSample,
    text,
};

use crate::{
    api::HasGroups,
    marks,
    model::{Found, Live, LiveEndpoint, LiveGroup, Record},
    step::Step,
};

const HEALTHY: &str = "Healthy";
const DRAINED: &str = "Drained";
const CHECKING: &str = "Checking";
pub const CONDITIONS: &[&str] = &[HEALTHY, DRAINED];

/// `live` is there if the object may use the accelerator. `is_its` takes a listener's ARN and a region.
pub fn report<K: HasGroups>(
    plan: &mut Plan<Step, Record>,
    object: &K,
    found: &Found,
    live: Option<&Live>,
    is_its: impl Fn(&str, &str) -> bool,
) {
    let conditions: Vec<Condition> = match (live, found) {
        (Some(live), _) => {
            let groups: Vec<_> = live
                .groups()
                .filter(|(listener, region, _)| is_its(&listener.arn, region))
                .map(|(_, region, group)| (region, group))
                .collect();
            [healthy(live, &groups)].into_iter().chain(drained(live, &groups)).collect()
        }
        // A poll reads no groups.
        (None, Found::Deploying(_)) => {
            CONDITIONS.iter().filter_map(|type_| object.reported()?.0.condition(type_).cloned()).collect()
        }
        (None, _) => vec![no_groups()],
    };
    let find = |type_: &str| conditions.iter().find(|condition| condition.type_ == type_);
    let (kind, key) = (K::KIND.to_string(), Key::of(object).to_string());
    let gauge =
        |name, help, is_set: bool| GaugeSample::new(name, help, &[("kind", &kind), ("object", &key)], is_set.into());
    let known = find(HEALTHY).filter(|health| health.status != Truth::Unknown.to_string());
    plan.report.gauges.extend(known.map(|health| {
        gauge("hawser_aga_healthy", "1 while every endpoint that is to take traffic is healthy", health.is_true())
    }));
    plan.report.gauges.extend(find(DRAINED).map(|_| gauge("hawser_aga_drained", "1 while a region is drained", true)));
    plan.report.notes.extend(find(DRAINED).and_then(|drained| drained.message.clone()));
    plan.resync_soon |= find(HEALTHY).is_some_and(|health| health.reason.as_deref() == Some(CHECKING));
    plan.report.conditions.extend(conditions);
}

fn no_groups() -> Condition {
    Condition::new(HEALTHY, Truth::Unknown, "NoGroup", "there is no endpoint group")
}

/// Groups that are dialled to 0 count only where all are.
fn healthy(live: &Live, groups: &[(&String, &LiveGroup)]) -> Condition {
    let is_any_dialled = groups.iter().any(|(_, group)| group.dial > 0.0);
    let counted = groups.iter().filter(|(_, group)| group.dial > 0.0 || !is_any_dialled);
    let weighted: Vec<(&String, &LiveEndpoint)> = counted.flat_map(|(_, group)| group.weighted()).collect();
    let those = |is_such: fn(&LiveEndpoint) -> bool| {
        let ids: BTreeSet<_> = weighted.iter().filter(|(_, endpoint)| is_such(endpoint)).map(|(id, _)| id).collect();
        (!ids.is_empty()).then(|| text::some_of(ids, ", "))
    };
    let (truth, reason, message) = if groups.is_empty() {
        return no_groups();
    } else if !live.accelerator.is_enabled {
        (Truth::Unknown, "Disabled", "the accelerator is disabled".to_owned())
    } else if weighted.is_empty() {
        (Truth::False, "NoEndpoints", "no endpoint has a weight, so traffic has nowhere to go".to_owned())
    } else if let Some(ids) = those(LiveEndpoint::is_unhealthy) {
        (Truth::False, "EndpointUnhealthy", format!("AWS reports as unhealthy: {ids}"))
    } else if let Some(ids) = those(|endpoint| !endpoint.is_healthy()) {
        (Truth::Unknown, CHECKING, format!("AWS has yet to check {ids}"))
    } else if let Some(ids) = those(|endpoint| endpoint.health.is_none()) {
        (Truth::Unknown, "NotReported", format!("AWS reports no health for {ids}"))
    } else {
        (Truth::True, "EndpointsHealthy", "every endpoint that has a weight is healthy".to_owned())
    };
    Condition::new(HEALTHY, truth, reason, &text::message(&message))
}

fn drained(live: &Live, groups: &[(&String, &LiveGroup)]) -> Option<Condition> {
    let regions: Vec<String> =
        marks::drained(&live.tags).filter(|drained| groups.iter().any(|(region, _)| *region == drained)).collect();
    let undo = format!("aga-controller undrain {} --region {}", live.accelerator.arn, regions.first()?);
    let message =
        format!("the dial of {} is kept at 0 by a drain; to end that, run {undo}", text::some_of(&regions, " and "));
    Some(Condition::new(DRAINED, Truth::True, DRAINED, &message))
}
