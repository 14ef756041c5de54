//! ARNs, principals and resource types.

use crate::{
    arn::Arn,
    wire::{Error, is_account},
};

pub fn arn(text: &str) -> Result<Arn<'_>, Error> {
    Arn::parse(text).ok_or_else(|| malformed(text))
}

/// Checks that `text` names one of RAM's own resources, of this kind.
pub fn ram_arn<'a>(text: &'a str, kind: &str) -> Result<&'a str, Error> {
    let Arn { service, resource, .. } = arn(text)?;
    let is_of_kind = resource.split_once('/').is_some_and(|(found, id)| found == kind && !id.is_empty());
    if service == "ram" && is_of_kind { Ok(text) } else { Err(malformed(text)) }
}

fn malformed(text: &str) -> Error {
    Error::new("MalformedArn", format!("The specified ARN {text} is not valid. Verify the ARN and try again."))
}

#[derive(Clone, Copy)]
pub enum Principal<'a> {
    Account(&'a str),
    /// A role or user, with its account.
    Identity(&'a str),
    Organization(&'a str),
    /// An organization's id and a unit's.
    Unit(&'a str, &'a str),
    Service,
}

pub fn principal(text: &str) -> Result<Principal<'_>, Error> {
    if is_account(text) {
        return Ok(Principal::Account(text));
    }
    let parts = arn(text).ok().map(|arn| (arn.service, arn.account, arn.resource.split('/').collect::<Vec<_>>()));
    match parts.as_ref().map(|(service, account, path)| (*service, *account, path.as_slice())) {
        None if text.ends_with(".amazonaws.com") => Ok(Principal::Service),
        Some(("iam", account, ["role" | "user", _, ..])) if is_account(account) => Ok(Principal::Identity(account)),
        Some(("organizations", _, ["organization", id])) => Ok(Principal::Organization(id)),
        Some(("organizations", _, ["ou", id, unit])) => Ok(Principal::Unit(id, unit)),
        _ => Err(Error::new("InvalidParameter", "Principal ID is malformed. Verify the ID and try again.")),
    }
}

pub struct ResourceType {
    /// The service and the kind, as in the resource's ARN.
    in_arn: &'static str,
    pub name: &'static str,
    pub receiver_may_leave: bool,
    pub is_organization_only: bool,
    /// Its invitations last seven days, not twelve hours.
    pub has_long_invitations: bool,
}

const fn known(in_arn: &'static str, name: &'static str, receiver_may_leave: bool) -> ResourceType {
    ResourceType { in_arn, name, receiver_may_leave, is_organization_only: false, has_long_invitations: false }
}

pub const RESOURCE_TYPES: &[ResourceType] = &[
    ResourceType { is_organization_only: true, ..known("ec2:subnet", "ec2:Subnet", true) },
    ResourceType { has_long_invitations: true, ..known("ec2:transit-gateway", "ec2:TransitGateway", true) },
    known("ec2:capacity-reservation", "ec2:CapacityReservation", true),
    known("ec2:coip-pool", "ec2:CoipPool", true),
    known("ec2:dedicated-host", "ec2:DedicatedHost", true),
    known("ec2:ipam-pool", "ec2:IpamPool", false),
    known("ec2:local-gateway-route-table", "ec2:LocalGatewayRouteTable", true),
    known("ec2:prefix-list", "ec2:PrefixList", true),
    known("ec2:traffic-mirror-target", "ec2:TrafficMirrorTarget", true),
    known("ec2:transit-gateway-multicast-domain", "ec2:TransitGatewayMulticastDomain", true),
    known("imagebuilder:component", "imagebuilder:Component", false),
    known("license-manager:license-configuration", "license-manager:LicenseConfiguration", true),
    known("network-firewall:firewall-policy", "network-firewall:FirewallPolicy", false),
    known("outposts:outpost", "outposts:Outpost", true),
    known("outposts:site", "outposts:Site", true),
    known("rds:cluster", "rds:Cluster", true),
    known("route53resolver:resolver-rule", "route53resolver:ResolverRule", true),
];

/// The type of a resource. One that is not listed above is named after its ARN.
pub fn type_of(resource: &str) -> String {
    let Ok(arn) = arn(resource) else { return String::new() };
    let (service, kind) = (arn.service, arn.kind());
    let capitalised =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    match RESOURCE_TYPES.iter().find(|known| known.in_arn.split_once(':') == Some((service, kind))) {
        Some(known) => known.name.to_owned(),
        None => format!("{service}:{}", kind.split('-').map(capitalised).collect::<String>()),
    }
}

/// Whether the resource is of a listed type with this quality.
pub fn is_of_type(resource: &str, quality: fn(&ResourceType) -> bool) -> bool {
    let name = type_of(resource);
    RESOURCE_TYPES.iter().any(|known| known.name == name && quality(known))
}
