//! The reads that only some objects call for.

use std::collections::BTreeSet;

use hawser_core::aws::{Arn, Region};
use itertools::Itertools;

use crate::{
    api::{EndpointSpec, EndpointType, GlobalAccelerator, HasGroups},
    desired::region_of,
    model::State,
    sources::{RefStatus, Reference, Referrer, ResolvedRef, Sources},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtraReads {
    /// Those of the cluster's region.
    pub(super) load_balancers: bool,
    /// The regions that have a selector.
    pub(super) selected: Vec<Region>,
    /// The endpoints, given by id, that AWS has refused or that were found to be gone.
    pub(super) doubted: BTreeSet<String>,
    pub(super) flow_logs: bool,
    /// The load balancer whose ports are to be discovered.
    pub(super) ports_of: Option<Balancer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Balancer {
    Arn(Arn),
    Hostname(String),
}

impl ExtraReads {
    pub fn for_groups(object: &impl HasGroups, home: &Region) -> Self {
        let selectors = object.endpoints().filter(|(_, endpoint)| endpoint.type_ == EndpointType::Selector);
        let doubted = object.reported().into_iter().flat_map(|(common, endpoints)| {
            let refusal = common.conditions.iter().find(|condition| condition.reason.as_deref() == Some("Rejected"));
            let is_named = move |id: &str| {
                refusal.and_then(|refusal| refusal.message.as_ref()).is_some_and(|words| words.contains(id))
            };
            let by_id = endpoints.iter().filter(|endpoint| endpoint.target.starts_with("arn:"));
            by_id.filter(move |endpoint| {
                endpoint.resolution == format!("{:?}", State::NoLoadBalancer) || is_named(&endpoint.target)
            })
        });
        Self {
            load_balancers: object.endpoints().any(|(_, endpoint)| endpoint.name.is_some()),
            selected: selectors.filter_map(|(region, _)| region_of(region, home).ok()).unique().collect(),
            doubted: doubted.map(|endpoint| endpoint.target.clone()).collect(),
            ..Self::default()
        }
    }

    pub fn for_accelerator(object: &GlobalAccelerator, sources: &Sources, home: &Region) -> Self {
        let from = Referrer::of(object);
        let balancer = |endpoint: &EndpointSpec| match &endpoint.endpoint_id {
            Some(id) => Arn::parse(id).ok().map(Balancer::Arn),
            // Only some releases of the AWS Load Balancer Controller put the ports in an Ingress's status.
            None => match sources.look_up(from, &Reference::of(endpoint, from.namespace)?) {
                ResolvedRef { ref_status: RefStatus::Hostname(name), ports } if ports.is_empty() => {
                    Some(Balancer::Hostname(name))
                }
                _ => None,
            },
        };
        Self {
            flow_logs: object.spec.flow_logs.is_some(),
            ports_of: object.spec.discovery().and_then(|(_, endpoint)| balancer(endpoint)),
            ..Self::for_groups(object, home)
        }
    }
}
