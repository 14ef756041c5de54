//! Changing between IPv4 and dual stack.
//!
//! A dual-stack accelerator takes only dual-stack endpoints, so that change comes after theirs, and
//! the change back comes before. An IPv4 accelerator takes a dual-stack Network Load Balancer only
//! without client IP preservation, so that is off while the two meet.

use hawser_core::{Problem, digest, text};

use super::{
    PlanInput, Resolver,
    groups::{describe_member, kept},
    guests::Guests,
};
use crate::{
    api::AddressType,
    desired::Desired,
    model::{Live, LiveGroup, LiveListener},
    step::{GroupCall, GroupSettings, GroupStep, Member, Step},
};

/// The step that changes the address type, if one is due, or why it must not be sent.
pub fn conversion(
    input: &PlanInput<'_>,
    resolver: &Resolver<'_>,
    desired: &Desired,
    live: &Live,
) -> Result<Option<Step>, Problem> {
    let (accelerator, to) = (&live.accelerator, desired.address_type);
    if accelerator.address_type == to {
        return Ok(None);
    }
    if let Some(problem) = input.observed.elb_failure.as_ref().filter(|_| to == AddressType::DualStack) {
        return Err(problem.clone());
    }
    let is_ipv4_only = |id: String| resolver.load_balancer(&id).is_some_and(|listed| listed.is_ipv4_only);
    let unfit = desired.endpoints().filter(|endpoint| resolver.resolve(endpoint).id.is_some_and(is_ipv4_only));
    let unfit = text::some_of(unfit.map(|endpoint| &endpoint.target), ", ");
    if to == AddressType::DualStack && !unfit.is_empty() {
        let fault = format!("{to} needs dual-stack load balancers; make one of {unfit}, and the change will follow");
        return Err(Problem::terminal("ConversionBlocked", format!("spec.ipAddressType: {fault}")));
    }

    let attempt = digest(&(desired, input.reconcile_at));
    if input.record.conversion.as_ref() == Some(&attempt) {
        let words = accelerator.last_event.as_deref().unwrap_or("it gives no reason").trim_end_matches('.');
        let fix = format!("once that is mended, annotate {} to try again", hawser_core::controls::RECONCILE_AT);
        let message = format!("spec.ipAddressType: AWS did not complete the change to {to}: {words}; {fix}");
        return Err(Problem::terminal("ConversionFailed", message));
    }
    let name = Some(desired.name.clone()).filter(|name| *name != accelerator.name);
    Ok(Some(Step::Convert { to, name, attempt }))
}

/// Holds off preservation for a member that joins before the accelerator is dual-stack.
pub fn admit_early(member: &mut Member, live: Option<&LiveGroup>) {
    let has_it = live
        .and_then(|group| group.endpoints.get(&member.id))
        .is_some_and(|live| live.preserves_client_ip == Some(true));
    member.preserves_client_ip &= has_it || !is_network(&member.id);
}

/// Turns preservation off where it would stand in the way of IPv4, unless the spec insists on it.
pub fn prepare_for_ipv4(
    resolver: &Resolver<'_>,
    desired: &Desired,
    listeners: &mut [LiveListener],
    guests: &Guests,
) -> Vec<Step> {
    let insists = |id: &str| {
        let mut preserving = desired.endpoints().filter(|endpoint| endpoint.preserves_client_ip);
        preserving.any(|endpoint| resolver.resolve(endpoint).id.as_deref() == Some(id))
    };
    let mut steps = Vec::new();
    for LiveListener { ports, groups, .. } in listeners {
        for (region, group) in groups.iter_mut().filter(|(region, _)| !guests.has(region)) {
            let (mut members, mut details) = (Vec::new(), Vec::new());
            // A list that names a dead load balancer is refused.
            let mut endpoints = group.endpoints.clone();
            endpoints.retain(|id, _| !resolver.is_gone(id));
            for (id, endpoint) in &mut endpoints {
                let mut member = kept(resolver, ports, id, endpoint);
                member.preserves_client_ip &= !is_network(id) || insists(id);
                details.extend(describe_member(&member, Some(endpoint)));
                endpoint.preserves_client_ip = Some(member.preserves_client_ip);
                members.push(member);
            }
            if !details.is_empty() {
                group.endpoints = endpoints;
                let settings = GroupSettings { members: Some(members), ..GroupSettings::default() };
                let call = GroupCall::Update { arn: group.arn.clone(), settings };
                steps.push(GroupStep::clearing(ports, region, call, details));
            }
        }
    }
    steps
}

fn is_network(id: &str) -> bool {
    id.contains(":loadbalancer/net/")
}
