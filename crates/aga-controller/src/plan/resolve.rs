//! Turns endpoints into ids, and tells proven absence from mere doubt.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{
    Problem,
    aws::{Arn, Region},
};

use super::PlanInput;
use crate::{
    api::Kind,
    desired::{Desired, Endpoint, Group, Listener, Listeners, Target},
    fields,
    model::{Live, LoadBalancer, Resolution, State, endpoint_key},
    ports::Ports,
    sources::{RefStatus, Reference},
};

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub(super) input: &'a PlanInput<'a>,
    pub(super) live: &'a Live,
}

impl<'a> Resolver<'a> {
    pub fn new(input: &'a PlanInput<'a>, live: &'a Live) -> Self {
        Self { input, live }
    }

    pub fn ignores(&self, field: &str) -> bool {
        match self.input.kind {
            Kind::GlobalAccelerator => self.input.ignored.has(field),
            Kind::EndpointGroupBinding => self.input.ignored.has(&fields::in_binding(field)),
        }
    }

    pub fn listeners(&self, desired: &Desired) -> Result<Vec<Listener>, Problem> {
        match &desired.listeners {
            Listeners::Declared(listeners) => Ok(listeners.clone()),
            Listeners::Discovered(discovery)
                if self.input.observed.elb_failure.is_none()
                    && desired.endpoints().all(|e| self.resolve(e).state == State::Resolved) =>
            {
                discovery.listeners(&self.input.observed.served_ports)
            }
            Listeners::Discovered(discovery) => discovery
                .keeping(&self.live.listeners.iter().map(|listener| listener.ports.clone()).collect::<Vec<_>>()),
        }
    }

    pub fn resolve(&self, endpoint: &Endpoint) -> Resolution {
        let (reference, ref_status) = match &endpoint.target {
            Target::Id(id) => return self.resolve_id(id, endpoint.withheld.as_ref()),
            Target::Selector(_) => {
                return endpoint.selected.clone().unwrap_or_else(|| Resolution::failed(State::Pending, String::new()));
            }
            Target::Object(reference, ref_status) => (reference, ref_status),
        };
        let (state, why) = match self.find(reference, ref_status) {
            Ok(load_balancer) => return Resolution::resolved(&load_balancer.arn),
            Err(failure) => failure,
        };
        let PlanInput { record, uid, .. } = self.input;
        let before = record.endpoints.get(&reference.to_string()).filter(|_| record.seen_by.as_deref() == Some(uid));
        let before = before.cloned();
        let is_proven = matches!(state, State::NotFound | State::NotGranted);
        if is_proven || before.as_ref().is_some_and(|id| self.is_gone(id)) {
            return Resolution { state, id: None, withdrawn: before, why: Some(format!("{reference} {why}")) };
        }
        let id = before.filter(|id| self.is_live(id));
        let meanwhile = if id.is_some() { ". Its last load balancer is kept" } else { "" };
        Resolution { state, id, withdrawn: None, why: Some(format!("{reference} {why}{meanwhile}")) }
    }

    /// It is taken on trust, unless it shows some sign of being gone and ELB bears that out.
    pub(super) fn resolve_id(&self, id: &str, withheld: Option<&String>) -> Resolution {
        if self.input.observed.suspects.contains(id) && self.is_gone(id) {
            let why = format!("{id} does not exist; correct the id, or name the load balancer by its tags");
            return Resolution { withdrawn: Some(id.to_owned()), ..Resolution::failed(State::NoLoadBalancer, why) };
        }
        let withheld = withheld.filter(|_| !self.is_live(id));
        withheld.map_or_else(|| Resolution::resolved(id), |why| Resolution::failed(State::NotGranted, why.clone()))
    }

    fn find(&self, reference: &Reference, ref_status: &RefStatus) -> Result<&LoadBalancer, (State, String)> {
        let fail = |state, why: &str| Err((state, why.to_owned()));
        let hostname = match ref_status {
            RefStatus::Hostname(hostname) => hostname,
            RefStatus::NoHostname => return fail(State::Pending, "has no load balancer in its status yet"),
            RefStatus::Unreadable => return fail(State::Pending, "cannot be decoded; check its ports and status"),
            RefStatus::Unknown(cause) => return fail(State::Pending, &format!("cannot be looked up: {cause}")),
            RefStatus::Missing => return fail(State::NotFound, "does not exist; create it, or correct the name"),
            RefStatus::NotLoadBalancer => return fail(State::NotFound, "is not of type LoadBalancer; change its type"),
            RefStatus::NotGranted => {
                let (kind, from) = (reference.type_, &self.input.owner.identity.namespace);
                let fix = format!("create a ReferenceGrant there from {}s in {from} to that {kind}", self.input.kind);
                return fail(State::NotGranted, &format!("is in another namespace; {fix}"));
            }
        };
        if self.input.observed.elb_failure.is_some() && !self.has_listed(&self.input.owner.cluster.region) {
            return fail(State::Pending, "has a load balancer that cannot be looked up");
        }
        match self.load_balancers().find(|listed| listed.hostname.eq_ignore_ascii_case(hostname)) {
            Some(listed) if listed.state.starts_with("active") || self.is_live(&listed.arn) => Ok(listed),
            Some(listed) if listed.state == "provisioning" => {
                fail(State::Provisioning, "has a load balancer that is still provisioning")
            }
            Some(listed) => fail(State::Pending, &format!("has a load balancer in the state {}", listed.state)),
            None => {
                let region = &self.input.owner.cluster.region;
                fail(State::NoLoadBalancer, &format!("names {hostname}, which no load balancer in {region} has"))
            }
        }
    }

    /// Whether endpoints that the spec does not account for must stay in this group for now.
    ///
    /// One of them may be the load balancer of an endpoint that can't be resolved. And a group is
    /// not emptied for an endpoint that never worked, such as one with a misspelt name. After a
    /// restore, what is missing may be on its way.
    pub fn keeps_strays(&self, group: &Group) -> bool {
        let all: Vec<Resolution> = group.endpoints.iter().map(|endpoint| self.resolve(endpoint)).collect();
        let is_empty = all.iter().all(|resolution| resolution.id.is_none());
        let mut unknown = all.iter().filter(|resolution| resolution.id.is_none() && resolution.withdrawn.is_none());
        unknown.any(|resolution| {
            is_empty || self.input.is_restoring || !matches!(resolution.state, State::NotFound | State::NotGranted)
        })
    }

    /// Whether the groups name endpoints, and not one of them can take traffic.
    pub fn have_no_endpoint(&self, groups: &[Group]) -> bool {
        let mut endpoints = groups.iter().flat_map(|group| &group.endpoints).peekable();
        endpoints.peek().is_some() && endpoints.all(|endpoint| self.resolve(endpoint).id.is_none())
    }

    /// The endpoints that must go, whatever becomes of the traffic.
    pub fn withdrawn(&self, group: &Group) -> BTreeSet<String> {
        let own = group.endpoints.iter().filter_map(|endpoint| self.resolve(endpoint).withdrawn);
        own.chain(self.input.observed.vanished.iter().cloned()).collect()
    }

    /// Whether this is a load balancer that a listing would show, and does not.
    pub fn is_gone(&self, id: &str) -> bool {
        let own = Arn::parse(&self.live.accelerator.arn).ok().and_then(|arn| arn.account);
        let is_covered = Arn::parse(id).is_ok_and(|arn| {
            let mut inventories = self.input.observed.inventories.iter();
            arn.service == "elasticloadbalancing"
                && inventories.any(|one| {
                    arn.region.as_ref() == Some(&one.region)
                        && arn.account.as_ref() == one.account.as_ref().or(own.as_ref())
                })
        });
        is_covered && self.load_balancer(id).is_none()
    }

    fn has_listed(&self, region: &Region) -> bool {
        self.input.observed.inventories.iter().any(|inventory| inventory.region == *region)
    }

    pub fn load_balancer(&self, id: &str) -> Option<&LoadBalancer> {
        self.load_balancers().find(|listed| listed.arn == id)
    }

    /// What people know an endpoint as that the spec may no longer name.
    pub fn label(&self, id: &str) -> String {
        let known = self.input.record.endpoints.iter().find(|(_, arn)| *arn == id);
        known.map_or_else(|| id.to_owned(), |(reference, _)| format!("{id}, of {reference}"))
    }

    /// The attachment that an endpoint was last sent with: in this listener, or else in any. Failing that, one that AWS lists.
    pub fn attachment(&self, listener: &Ports, id: &str) -> Option<&String> {
        let sent = &self.input.record.attachments;
        let in_any = || sent.iter().find(|(endpoint_key, _)| endpoint_key.ends_with(id)).map(|(_, arn)| arn);
        sent.get(&endpoint_key(listener, id)).or_else(in_any).or(self.live.attachments.get(id))
    }

    /// The load balancer that each object has, or last had. One that has left the spec counts while it is in a group.
    pub fn last_known(&self, groups: &[&Group]) -> BTreeMap<String, String> {
        let objects = groups
            .iter()
            .flat_map(|group| &group.endpoints)
            .filter(|endpoint| matches!(endpoint.target, Target::Object(..)));
        let entry = |endpoint: &Endpoint| {
            let Resolution { id, withdrawn, .. } = self.resolve(endpoint);
            Some((endpoint.target.to_string(), id.or(withdrawn)?))
        };
        let PlanInput { record, uid, .. } = self.input;
        let named: BTreeSet<_> =
            groups.iter().flat_map(|group| &group.endpoints).filter_map(|endpoint| self.resolve(endpoint).id).collect();
        let mut known = record.endpoints.clone();
        known.retain(|_, id| record.seen_by.as_deref() == Some(uid) && self.is_live(id) && !named.contains(id));
        known.into_iter().chain(objects.filter_map(entry)).collect()
    }

    fn load_balancers(&self) -> impl Iterator<Item = &LoadBalancer> {
        self.input.observed.inventories.iter().flat_map(|inventory| &inventory.load_balancers)
    }

    pub(super) fn is_live(&self, id: &str) -> bool {
        self.live.endpoint_ids().any(|live| live == id)
    }
}
