//! The resource behind an endpoint id, and what each kind of resource demands.

use super::{Request, conversion::AddressType, errors::invalid};
use crate::{
    arn::Arn,
    elb::registry::{self, LoadBalancer, Scheme, TargetType},
    inventory::is_ec2_id,
    wire::Error,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Balancer(registry::Kind),
    ElasticIp,
    Instance,
}

const NETWORK: Kind = Kind::Balancer(registry::Kind::Network);

pub struct Target<'a> {
    pub id: &'a str,
    pub owner: &'a str,
    pub is_active: bool,
    kind: Kind,
    /// None where nothing was registered, and so anything goes.
    region: Option<&'a str>,
    is_dual_stack: Option<bool>,
    balancer: Option<&'a LoadBalancer>,
}

impl<'a> Target<'a> {
    pub fn find(id: &'a str, request: &Request<'a>) -> Result<Self, Error> {
        let arn = Arn::parse(id);
        let (kind, key) = identify(id, arn).ok_or_else(|| invalid(format!("{id} is not a valid endpoint id.")))?;
        let presumed = Self {
            id,
            owner: arn.map_or(request.caller.account.as_str(), |arn| arn.account),
            is_active: true,
            kind,
            region: arn.map(|arn| arn.region),
            is_dual_stack: (kind == Kind::ElasticIp).then_some(false),
            balancer: None,
        };
        let missing = || invalid(format!("The endpoint {id} does not exist."));
        if let Some(balancer) = request.inventory.load_balancers.get(key) {
            Ok(Self {
                owner: &balancer.account,
                is_active: matches!(balancer.state, registry::State::Active | registry::State::ActiveImpaired),
                is_dual_stack: Some(balancer.address_type != registry::AddressType::Ipv4),
                balancer: Some(balancer),
                ..presumed
            })
        } else if let Some(host) = request.inventory.hosts.get(key) {
            // A bare id is looked up in the caller's account.
            let is_dual_stack = presumed.is_dual_stack.or(Some(host.dual_stack));
            let found = Self { region: Some(&host.region), is_dual_stack, ..presumed };
            if host.account == found.owner { Ok(found) } else { Err(missing()) }
        } else if request.settings.aga.unregistered_endpoints_exist && !request.inventory.is_deleted(key) {
            Ok(presumed)
        } else {
            Err(missing())
        }
    }

    pub fn preserves_by_default(&self, request: &Request<'_>) -> bool {
        !matches!(self.kind, NETWORK | Kind::ElasticIp) || request.settings.aga.network_endpoints_preserve_by_default
    }

    pub fn check_usable_in(&self, region: &str) -> Result<(), Error> {
        if self.region.is_some_and(|own| own != region) {
            // As misleading as the real message, which does not mention regions.
            self.refuse("is not valid")
        } else if self.kind == Kind::Balancer(registry::Kind::Gateway) {
            self.refuse("is a Gateway Load Balancer, which is not supported")
        } else if !self.is_active {
            self.refuse("is not active")
        } else {
            Ok(())
        }
    }

    pub fn check_preservation(&self, preserves: bool) -> Result<(), Error> {
        if !preserves && self.balancer.is_some_and(|balancer| balancer.scheme == Scheme::Internal) {
            self.refuse("is an internal load balancer, which requires client IP address preservation")
        } else if preserves && self.kind == Kind::ElasticIp {
            self.refuse("is an Elastic IP address, which does not support client IP address preservation")
        } else if preserves && self.is_network_with(|balancer| balancer.security_groups.is_empty()) {
            self.refuse("has no security groups, and so does not support client IP address preservation")
        } else {
            Ok(())
        }
    }

    pub fn check_stack(&self, accelerator: AddressType, preserves: bool) -> Result<(), Error> {
        match accelerator {
            AddressType::DualStack if self.is_dual_stack == Some(false) => {
                self.refuse("is not dual-stack, as every endpoint of a dual-stack accelerator must be")
            }
            AddressType::DualStack if self.is_network_with(|balancer| balancer.target_type == TargetType::Ip) => {
                self.refuse("has IP targets, which a dual-stack accelerator does not support")
            }
            AddressType::Ipv4 if preserves && self.kind == NETWORK && self.is_dual_stack == Some(true) => self
                .refuse("is dual-stack, and so does not support client IP address preservation for IPv4 accelerators"),
            _ => Ok(()),
        }
    }

    fn is_network_with(&self, property: impl FnOnce(&LoadBalancer) -> bool) -> bool {
        self.kind == NETWORK && self.balancer.is_some_and(property)
    }

    fn refuse(&self, problem: &str) -> Result<(), Error> {
        Err(invalid(format!("The endpoint {} {problem}.", self.id)))
    }
}

/// The kind, and what the inventory calls it.
fn identify<'a>(id: &'a str, arn: Option<Arn<'a>>) -> Option<(Kind, &'a str)> {
    let bare = match arn {
        None => id,
        Some(arn) if arn.service == "ec2" => arn.resource.split_once('/')?.1,
        Some(arn) => return registry::kind_and_name(arn).map(|(kind, _)| (Kind::Balancer(kind), id)),
    };
    let kinds = [("eipalloc-", Kind::ElasticIp), ("i-", Kind::Instance)];
    kinds.into_iter().find(|(prefix, _)| is_ec2_id(bare, prefix)).map(|(_, kind)| (kind, bare))
}
