//! Which hosts an Ingress needs certificates for, and what its Secrets offer.

use hawser_core::{Key, text};
use k8s_openapi::jiff::Timestamp;

use super::{Cluster, backend, class::Class, tenant::Tenant};
use crate::{
    api::{
        Ingress,
        annotations::{DEFAULT_CERTIFICATE, Layer},
    },
    chain::Grade,
    routing::Protocol,
    spec::{CandidateCert, TlsRequirement},
};

/// The certificates in some Secrets.
#[derive(Clone, Debug, Default)]
pub(super) struct Offer {
    pub certs: Vec<CandidateCert>,
    /// A Secret holds none.
    pub is_short: bool,
    pub warnings: Vec<String>,
}

impl Offer {
    pub fn add(&mut self, index: usize, field: String, secret: Key, cluster: &Cluster<'_>, now: Timestamp) {
        let in_secret = |fault| format!("in Secret {}, {fault}", secret.name);
        match cluster.secret(&secret).and_then(|content| content.chain.clone().map_err(in_secret)) {
            Ok(chain) => {
                let cert = CandidateCert { index, field, secret, grade: chain.grade(now), chain, is_default: false };
                self.warnings.extend(flaw(&cert, now).map(|flaw| cert.warning(&cert.secret, flaw).to_string()));
                self.certs.push(cert);
            }
            Err(fault) => {
                self.is_short = true;
                self.warnings.push(format!("{field}: {fault}"));
            }
        }
    }
}

/// What is wrong with its Secret is the class's to hear, and stops nothing.
pub(super) fn default_offer(
    class: Layer<'_>,
    cluster: &Cluster<'_>,
    now: Timestamp,
    warnings: &mut Vec<String>,
) -> Result<Option<Offer>, String> {
    let Some(found) = class.find(DEFAULT_CERTIFICATE).filter(|found| !found.value.is_empty()) else { return Ok(None) };
    let mut offer = Offer::default();
    offer.add(0, format!("metadata.annotations[{DEFAULT_CERTIFICATE}]"), backend::namespaced_key(found)?, cluster, now);
    offer.certs.iter_mut().for_each(|cert| cert.is_default = true);
    warnings.append(&mut offer.warnings);
    Ok(Some(offer))
}

/// The Ingress's own certificates, and then the class's.
pub(super) fn offer(ingress: &Ingress, class: &Class<'_>, cluster: &Cluster<'_>, now: Timestamp) -> Offer {
    let mut offer = Offer::default();
    for (index, entry) in ingress.spec.tls.iter().flatten().enumerate() {
        // Without a Secret the entry only turns HTTPS on, for some other certificate to serve.
        if let Some(name) = entry.secret_name.as_deref().filter(|name| !name.is_empty()) {
            let secret = Key::new(ingress.metadata.namespace.as_deref(), name);
            offer.add(index, format!("spec.tls[{index}].secretName"), secret, cluster, now);
        }
    }
    if let Some(default) = &class.default_offer {
        offer.is_short |= default.is_short && offer.certs.is_empty();
        offer.certs.extend(default.certs.iter().cloned());
    }
    offer
}

/// Only an Ingress that was admitted to an HTTPS port has a need.
pub(super) fn requirement(Tenant { key, routes, warnings, offer, .. }: &mut Tenant) -> Option<TlsRequirement> {
    let secured = routes.iter().map(|(_, route)| route).filter(|route| route.protocol == Protocol::Https);
    let (port, hosts) = (secured.clone().next()?.port, secured.map(|route| route.host.clone()).collect());
    let Offer { certs, is_short, warnings: faults } = std::mem::take(offer);
    let mut requirement =
        TlsRequirement { source: key.clone(), field: "spec.tls".to_owned(), port, hosts, certs, is_whole: !is_short };
    warnings.extend(faults);

    let TlsRequirement { hosts, certs, .. } = &mut requirement;
    let covers = |cert: &CandidateCert, host: &str| cert.chain.cover(host).is_some();
    if hosts.iter().all(|host| certs.iter().any(|cert| !cert.is_default && covers(cert, host))) {
        certs.retain(|cert| !cert.is_default);
    }
    let is_uncovered = |host: &&String| !host.starts_with('*') && !certs.iter().any(|cert| covers(cert, host));
    let uncovered: Vec<_> = hosts.iter().filter(is_uncovered).collect();
    if !is_short && !certs.is_empty() && !uncovered.is_empty() {
        let hosts = text::some_of(uncovered, ", ");
        warnings.push(format!("spec.tls: none of its certificates covers {hosts}; have one issued that does"));
    }
    Some(requirement)
}

fn flaw(CandidateCert { chain, grade, .. }: &CandidateCert, now: Timestamp) -> Option<String> {
    match grade {
        Grade::OutOfDate if now > chain.not_after => Some(format!("expired at {}; renew it", chain.not_after)),
        Grade::OutOfDate => Some(format!("is not valid before {}", chain.not_before)),
        _ if !chain.is_ordered => Some("has its chain out of order; put each issuer after what it signed".to_owned()),
        _ => None,
    }
}
