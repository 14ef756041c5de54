//! Which hosts an Ingress needs certificates for, and what its Secrets offer.

use hawser_core::{Key, text};
use k8s_openapi::jiff::Timestamp;

use super::{Cluster, ingress::Tenant};
use crate::{
    chain::Grade,
    routing::Protocol,
    spec::{CandidateCert, TlsRequirement},
};

/// Only an Ingress that was admitted to an HTTPS port has a need.
pub(super) fn requirement(tenant: &mut Tenant<'_>, cluster: &Cluster<'_>, now: Timestamp) -> Option<TlsRequirement> {
    let Tenant { ingress, routes, warnings, .. } = tenant;
    let secured = routes.iter().map(|(_, route)| route).filter(|route| route.protocol == Protocol::Https);
    let (port, hosts) = (secured.clone().next()?.port, secured.map(|route| route.host.clone()).collect());
    let mut requirement =
        TlsRequirement { source: Key::of(*ingress), field: "spec.tls", port, hosts, certs: Vec::new(), is_whole: true };

    for (index, entry) in ingress.spec.tls.iter().flatten().enumerate() {
        // Without a Secret the entry only turns HTTPS on, for another Ingress's certificate to serve.
        let Some(name) = entry.secret_name.as_deref().filter(|name| !name.is_empty()) else { continue };
        let secret = Key::new(ingress.metadata.namespace.as_deref(), name);
        let in_secret = |fault| format!("in Secret {name}, {fault}");
        match cluster.secret(&secret).and_then(|content| content.chain.clone().map_err(in_secret)) {
            Ok(chain) => {
                let cert = CandidateCert {
                    index,
                    field: format!("spec.tls[{index}].secretName"),
                    secret,
                    grade: chain.grade(now),
                    chain,
                };
                warnings.extend(flaw(&cert, now).map(|flaw| cert.warning(&requirement.source, flaw).to_string()));
                requirement.certs.push(cert);
            }
            Err(fault) => {
                requirement.is_whole = false;
                warnings.push(format!("spec.tls[{index}].secretName: {fault}"));
            }
        }
    }

    let is_covered = |host: &&String| requirement.certs.iter().any(|cert| cert.chain.cover(host).is_some());
    let uncovered: Vec<_> =
        requirement.hosts.iter().filter(|host| !host.starts_with('*') && !is_covered(host)).collect();
    if requirement.is_whole && !requirement.certs.is_empty() && !uncovered.is_empty() {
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
