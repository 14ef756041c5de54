//! Keeps one namespace's certificates away from another's hosts.
//!
//! The load balancer picks a certificate by its names alone, so the only way is not to attach it.

use std::collections::BTreeSet;

use hawser_core::text;

use super::certificates::{CertSelector, Choice};
use crate::{
    api::annotations::{DEFAULT_CERTIFICATE, SHARED_HOSTS},
    chain::{Chain, Cover},
    routing::claim,
    spec::TlsRequirement,
};

/// It holds for one port, since a certificate is checked only against the others on its port.
fn claim_on(requirement: &TlsRequirement, chain: &Chain) -> String {
    let names = text::join(chain.names.iter().collect::<BTreeSet<_>>(), ",");
    claim(requirement.namespace(), &format!("{} {names}", requirement.port))
}

/// A namespace claims the names of a certificate that it offers, and keeps them while that one stands by.
pub(super) fn claims(
    requirements: &[&TlsRequirement],
    chosen: &[Choice<'_>],
    recorded: &BTreeSet<String>,
) -> Vec<String> {
    let (attached, standbys): (Vec<&Choice<'_>>, _) = chosen.iter().partition(|choice| choice.source.is_some());
    let digests: BTreeSet<_> = attached.iter().map(|choice| &choice.chain.digest).collect();
    let offered = requirements.iter().flat_map(|requirement| {
        let own = requirement.certs.iter().filter(|cert| !cert.is_default && digests.contains(&cert.chain.digest));
        own.map(|cert| claim_on(requirement, &cert.chain))
    });
    let kept =
        standbys.iter().flat_map(|standby| requirements.iter().map(|requirement| claim_on(requirement, standby.chain)));
    offered.chain(kept.filter(|claim| recorded.contains(claim))).collect()
}

impl CertSelector<'_> {
    /// Whether it is attached, renews one that is, or comes from the class's administrator.
    pub(super) fn is_established(&self, choice: &Choice<'_>) -> bool {
        let Some((requirement, cert)) = choice.source else { return true };
        choice.is_attached || cert.is_default || self.claims.contains(&claim_on(requirement, choice.chain))
    }

    /// Why a new certificate must not go beside those in `accepted`, if it must not.
    pub(super) fn intrusion(&self, choice: &Choice<'_>, accepted: &[Choice<'_>]) -> Option<String> {
        let (requirement, _) = choice.source?;
        let namespace = requirement.namespace();
        let offers_it = |owner: &str| {
            let theirs =
                self.requirements.iter().filter(|other| other.namespace() == owner).flat_map(|other| &other.certs);
            theirs.into_iter().any(|cert| cert.chain.digest == choice.chain.digest)
        };
        let foreign = |name: &str| self.owners.other_than(name, namespace).filter(|(_, owner)| !offers_it(owner));
        if let Some((name, (_, owner))) = choice.chain.names.iter().find_map(|name| Some((name, foreign(name)?))) {
            return Some(format!(
                "is not attached, since it names {name}, which belongs to namespace {owner}; \
                 have one issued without that name, or on an IngressClass have the name listed in {SHARED_HOSTS}"
            ));
        }

        // A wildcard loses to a certificate that names the host, but may win against another wildcard.
        let is_own =
            |rival: &&Choice<'_>| self.claims.contains(&claim_on(requirement, rival.chain)) || rival.is(choice);
        let closest = |host: &str| {
            accepted.iter().filter(|rival| !is_own(rival)).filter_map(|rival| rival.chain.cover(host)).max()
        };
        let mut hosts =
            self.requirements.iter().flat_map(|other| &other.hosts).filter(|host| choice.chain.cover(host).is_some());
        let (host, (_, owner)) =
            hosts.find_map(|host| Some((host, foreign(host).filter(|_| closest(host) == Some(Cover::Wildcard))?)))?;
        Some(format!(
            "is not attached, since it could displace the one for {host} in namespace {owner}; \
             have one issued for your own hosts alone, or on an IngressClass rely on {DEFAULT_CERTIFICATE}"
        ))
    }
}
