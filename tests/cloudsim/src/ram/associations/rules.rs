//! What RAM refuses to associate or disassociate.

use crate::{
    ram::{
        Request,
        names::{self, Principal},
        state::{Associations, Share, State},
    },
    wire::{Error, is_account},
};

const MAX_PER_SHARE: usize = 5000;
const MAX_PER_REGION: usize = 25_000;

fn invalid(message: impl Into<String>) -> Error {
    Error::new("InvalidParameter", message)
}

fn not_permitted(message: &str) -> Error {
    Error::new("OperationNotPermitted", message)
}

fn organization_only() -> Error {
    invalid("This can be shared only inside your AWS Organization, once sharing with the Organization is enabled.")
}

/// Any well-formed ARN of the caller's account and region exists.
pub fn check_resource(resource: &str, request: &Request<'_>) -> Result<(), Error> {
    let arn = names::arn(resource)?;
    let region = match arn.region {
        // It is shared in its IPAM's home region, which its ARN does not name.
        "" if arn.kind() == "ipam-pool" => &request.caller.region,
        "" => "us-east-1",
        region => region,
    };
    if arn.account != request.caller.account {
        return Err(invalid(format!("The resource {resource} is not owned by this account.")));
    }
    if region != request.caller.region {
        return Err(invalid(format!("The resource {resource} can be shared only in {region}.")));
    }
    Ok(())
}

pub fn check_source(source: &str) -> Result<(), Error> {
    let is_valid = is_account(source) || source.starts_with("o-") || names::arn(source).is_ok();
    if is_valid { Ok(()) } else { Err(invalid(format!("The source {source} is malformed."))) }
}

/// The account to invite, if the principal is outside the caller's Organization.
pub fn outsider<'a>(principal: &'a str, request: &Request<'_>) -> Result<Option<&'a str>, Error> {
    let ours = request.organizations.of(&request.caller.account);
    let (id, unit) = match names::principal(principal)? {
        Principal::Service => return Ok(None),
        Principal::Account(account) | Principal::Identity(account) => {
            let is_member =
                ours.is_some_and(|ours| ours.sharing_enabled && ours.accounts.iter().any(|member| member == account));
            return Ok((!is_member && account != request.caller.account).then_some(account));
        }
        Principal::Organization(id) => (id, None),
        Principal::Unit(id, unit) => (id, Some(unit)),
    };
    match ours.filter(|ours| ours.id == id && unit.is_none_or(|unit| ours.units.contains_key(unit))) {
        None => Err(Error::new("UnknownResource", format!("{principal} could not be found."))),
        Some(ours) if !ours.sharing_enabled => Err(not_permitted("Sharing with your AWS Organization is not enabled.")),
        Some(_) => Ok(None),
    }
}

/// How many of the share's principals are services, and how many are not.
fn services_and_others(share: &Share, request: &Request<'_>) -> (usize, usize) {
    let is_service = |principal: &&str| matches!(names::principal(principal), Ok(Principal::Service));
    let (services, others): (Vec<_>, Vec<_>) = share.live(&share.principals, request).partition(is_service);
    (services.len(), others.len())
}

/// Checks the share as it is before an association.
pub fn check_order(share: &Share, request: &Request<'_>) -> Result<(), Error> {
    let is_service = |principal| matches!(names::principal(principal), Ok(Principal::Service));
    let is_late = request.list("principals").into_iter().any(is_service)
        && share.live(&share.resources, request).next().is_some();
    if is_late && request.settings.aws.service_principals_come_first {
        return Err(invalid("A service principal cannot be added to a resource share that has resources."));
    }
    Ok(())
}

/// Checks the share as it would be after an association.
pub fn check_share(share: &Share, request: &Request<'_>) -> Result<(), Error> {
    let is_external =
        |principal: &str| share.principals.get(principal).is_some_and(|association| association.is_external);
    let has_outsiders = share.live(&share.principals, request).any(is_external);
    let is_organization_only = |resource: &str| names::is_of_type(resource, |known| known.is_organization_only);
    let has_sources = share.live(&share.sources, request).next().is_some();
    match services_and_others(share, request) {
        _ if has_outsiders && share.live(&share.resources, request).any(is_organization_only) => {
            Err(organization_only())
        }
        _ if has_outsiders && !share.allows_external => {
            Err(not_permitted("The resource share does not allow external principals."))
        }
        (1.., 1..) => Err(invalid("Service principals cannot be mixed with other principals.")),
        (0, others) if has_sources && (others > 0 || !request.items("sources").is_empty()) => {
            Err(invalid("Sources need a service principal."))
        }
        _ => Ok(()),
    }
}

pub fn check_last_source(share: &Share, request: &Request<'_>) -> Result<(), Error> {
    let removed_last = !request.items("sources").is_empty() && share.live(&share.sources, request).next().is_none();
    if removed_last && services_and_others(share, request).0 > 0 {
        return Err(invalid("At least one source must remain while the share has service principals."));
    }
    Ok(())
}

pub fn check_quotas(share: &Share, state: &State, request: &Request<'_>) -> Result<(), Error> {
    let others_may_matter = state.index.principals + share.principals.len() > MAX_PER_REGION
        || state.index.resources + share.resources.len() > MAX_PER_REGION
        || state.index.invitations + share.invitations.len() > request.settings.aws.max_pending_invitations;
    let others = state.shares.values().take_while(|_| others_may_matter);
    let others = others.filter(|other| other.arn != share.arn && other.is_owned(request));
    let all: Vec<&Share> = others.chain([share]).collect();
    // Counting what is stored is cheap, and is never less than what is live.
    let exceeds = |shares: &[&Share], limit: usize, kind: fn(&Share) -> &Associations| {
        shares.iter().map(|share| kind(share).len()).sum::<usize>() > limit
            && shares.iter().map(|share| share.live(kind(share), request).count()).sum::<usize>() > limit
    };
    let is_full = [(&[share][..], MAX_PER_SHARE), (&all, MAX_PER_REGION)].into_iter().any(|(shares, limit)| {
        exceeds(shares, limit, |share| &share.principals) || exceeds(shares, limit, |share| &share.resources)
    });
    let invitations = all.iter().flat_map(|share| &share.invitations);
    let pending =
        invitations.filter(|invitation| invitation.withdrawn.is_none() && invitation.status(request) == "PENDING");
    if is_full || pending.count() > request.settings.aws.max_pending_invitations {
        return Err(Error::new(
            "ResourceShareLimitExceeded",
            "You have reached the limit of associations or pending invitations.",
        ));
    }
    Ok(())
}

/// A receiver may only take itself out, and only out of some shares.
pub fn check_leaving(share: &Share, request: &Request<'_>) -> Result<(), Error> {
    let names_only_itself = request.list("principals") == [&request.caller.account]
        && request.items("resourceArns").len() + request.items("sources").len() == 0;
    let was_invited = share
        .ways_in(request)
        .iter()
        .any(|(principal, association)| *principal == request.caller.account && association.is_external);
    if !names_only_itself || !was_invited {
        return Err(not_permitted("You can leave only a resource share that your account was invited to."));
    }
    if !share
        .live(&share.resources, request)
        .all(|resource| names::is_of_type(resource, |known| known.receiver_may_leave))
    {
        return Err(not_permitted("You cannot leave a resource share that holds resources of these types."));
    }
    Ok(())
}
