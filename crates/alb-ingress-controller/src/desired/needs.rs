//! Which hosts an Ingress needs certificates for, and what its Secrets offer.

use std::collections::BTreeSet;

use hawser_core::{Key, text};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{Cluster, ingress::Tenant};
use crate::{
    chain::{Chain, Grade},
    routing::Protocol,
};

/// One Ingress on its HTTPS port.
#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub ingress: Key,
    pub port: u16,
    /// As it routes them, so they may be wildcards.
    pub hosts: BTreeSet<String>,
    pub offers: Vec<Offer>,
    /// Whether each of its Secrets holds a certificate.
    pub is_whole: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    /// Of the entry in `spec.tls`.
    pub index: usize,
    pub secret: Key,
    pub chain: Chain,
    pub grade: Grade,
}

impl Offer {
    pub fn fault(&self, fault: impl std::fmt::Display) -> String {
        format!("spec.tls[{}].secretName: the certificate in Secret {} {fault}", self.index, self.secret.name)
    }
}

/// Only an Ingress that was admitted to an HTTPS port has a need.
pub(super) fn of(tenant: &mut Tenant<'_>, cluster: &Cluster<'_>, now: Timestamp) -> Option<Need> {
    let Tenant { ingress, routes, warnings, .. } = tenant;
    let secured = routes.iter().map(|(_, claim)| claim).filter(|claim| claim.protocol == Protocol::Https);
    let (port, hosts) = (secured.clone().next()?.port, secured.map(|claim| claim.host.clone()).collect());
    let mut need = Need { ingress: Key::of(*ingress), port, hosts, offers: Vec::new(), is_whole: true };

    for (index, entry) in ingress.spec.tls.iter().flatten().enumerate() {
        // Without a Secret the entry only turns HTTPS on, for another Ingress's certificate to serve.
        let Some(name) = entry.secret_name.as_deref().filter(|name| !name.is_empty()) else { continue };
        let secret = Key::new(ingress.metadata.namespace.as_deref(), name);
        let in_secret = |fault| format!("in Secret {name}, {fault}");
        match cluster.secret(&secret).and_then(|content| content.chain.clone().map_err(in_secret)) {
            Ok(chain) => {
                let offer = Offer { index, secret, grade: chain.grade(now), chain };
                warnings.extend(flaw(&offer, now).map(|flaw| offer.fault(flaw)));
                need.offers.push(offer);
            }
            Err(fault) => {
                need.is_whole = false;
                warnings.push(format!("spec.tls[{index}].secretName: {fault}"));
            }
        }
    }

    let is_covered = |host: &&String| need.offers.iter().any(|offer| offer.chain.cover(host).is_some());
    let uncovered: Vec<_> = need.hosts.iter().filter(|host| !host.starts_with('*') && !is_covered(host)).collect();
    if need.is_whole && !need.offers.is_empty() && !uncovered.is_empty() {
        let hosts = text::some_of(uncovered, ", ");
        warnings.push(format!("spec.tls: none of its certificates covers {hosts}; have one issued that does"));
    }
    Some(need)
}

fn flaw(Offer { chain, grade, .. }: &Offer, now: Timestamp) -> Option<String> {
    match grade {
        Grade::OutOfDate if now > chain.not_after => Some(format!("expired at {}; renew it", chain.not_after)),
        Grade::OutOfDate => Some(format!("is not valid before {}", chain.not_before)),
        _ if !chain.is_ordered => Some("has its chain out of order; put each issuer after what it signed".to_owned()),
        _ => None,
    }
}
