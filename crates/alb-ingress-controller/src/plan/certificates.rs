//! Chooses each listener's certificates.
//!
//! The load balancer picks a certificate by its names alone, whoever brought it and however poor it
//! is. So one that would displace a better one is held back, and one that is attached stays for as
//! long as it is the best that a host has.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Next, Problem};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    chain::{Chain, Cover, Grade},
    model::Certificate,
    routing::{Limit, Owners, host_matches},
    spec::{CandidateCert, TlsRequirement, Warning},
};

/// A certificate without a Secret makes way this long before it expires, so that a resync comes in time.
pub const NOTICE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug)]
pub struct Choice<'a> {
    pub chain: &'a Chain,
    /// None until it is uploaded.
    pub stored: Option<&'a Certificate>,
    /// None for a standby: one that is attached, and that no Secret holds any more.
    pub source: Option<(&'a TlsRequirement, &'a CandidateCert)>,
    grade: Grade,
    pub is_attached: bool,
}

/// What there is to choose from, on one port.
pub struct CertSelector<'a> {
    pub requirements: Vec<&'a TlsRequirement>,
    pub stored: &'a [Certificate],
    pub attached: &'a [String],
    pub owners: &'a Owners,
    pub claims: &'a BTreeSet<String>,
    pub now: Timestamp,
}

/// For each host, the certificates that cover it.
type Covers<'a> = BTreeMap<&'a str, Vec<(Cover, Choice<'a>)>>;
pub type Warnings = Vec<Warning>;

impl<'a> CertSelector<'a> {
    /// `failure` says why STACKIT did not take an offer, if it did not.
    pub fn choose(
        &self,
        failure: impl Fn(&CandidateCert) -> Option<&'a Problem>,
        warnings: &mut Warnings,
    ) -> Vec<Choice<'a>> {
        let routed: BTreeSet<&str> =
            self.requirements.iter().flat_map(|requirement| &requirement.hosts).map(String::as_str).collect();
        let standbys = self.standbys();
        let (mut offered, mut strays, mut served) = (Vec::new(), Vec::new(), Vec::new());
        let all: Vec<_> =
            self.requirements.iter().map(|requirement| self.certs(requirement, &failure, warnings)).collect();
        let established = all.iter().flatten().filter(|cert| self.is_established(cert));
        let mut accepted: Vec<Choice<'_>> = established.chain(&standbys).copied().collect();
        for (requirement, mut certs) in self.requirements.iter().zip(all) {
            certs.retain(|cert| {
                let is_known = self.is_established(cert) || holds(&accepted, cert);
                let intrusion = (!is_known).then(|| self.intrusion(cert, &accepted)).flatten();
                warnings.extend(intrusion.as_ref().and_then(|why| cert.warning(why)));
                accepted.extend((!is_known && intrusion.is_none()).then_some(*cert));
                intrusion.is_none()
            });
            let is_short = !requirement.is_whole || certs.len() < requirement.certs.len();
            let hosts = hosts(requirement, certs.iter().chain(standbys.iter().filter(|_| is_short)), &routed);
            for cert in certs {
                let is_of_use = hosts.iter().any(|host| cert.chain.cover(host).is_some());
                if is_of_use { &mut offered } else { &mut strays }.push(cert);
            }
            served.extend(hosts.into_iter().map(|host| (host, *requirement)));
        }

        let mut covers: Covers<'a> = served.iter().map(|(host, _)| (*host, Vec::new())).collect();
        for cert in &offered {
            enter(&mut covers, *cert);
        }
        let mut chosen = keep_standbys(&standbys, &served, &mut covers, warnings);

        let mut held_back = Vec::new();
        let mut candidates: Vec<_> = offered
            .into_iter()
            .map(|cert| (cert, false))
            .chain(strays.into_iter().map(|stray| (stray, true)))
            .collect();
        // At the limit, it is a new one that is left out.
        candidates.sort_by_key(|(cert, _)| !self.is_established(cert));
        for (cert, is_stray) in candidates {
            match displaced(&cert, is_stray, &covers) {
                _ if holds(&chosen, &cert) => {}
                Some(host) => held_back.push((cert, why_held_back(&cert, is_stray, host))),
                None if chosen.len() >= Limit::CERTIFICATES.most => {
                    held_back
                        .push((cert, format!("is not attached, since {}; put more names in one", Limit::CERTIFICATES)));
                }
                None => chosen.push(cert),
            }
        }
        let left_out = held_back.into_iter().filter(|(cert, _)| !holds(&chosen, cert));
        warnings.extend(left_out.filter(|(cert, _)| !cert.is_default()).filter_map(|(cert, why)| cert.warning(&why)));
        warnings.extend(ties(&covers, &chosen));
        chosen
    }

    fn certs(
        &self,
        requirement: &'a TlsRequirement,
        failure: impl Fn(&CandidateCert) -> Option<&'a Problem>,
        warnings: &mut Warnings,
    ) -> Vec<Choice<'a>> {
        let choices = requirement.certs.iter().filter_map(|cert| {
            let copies = self.stored.iter().filter(|stored| stored.holds(&cert.chain));
            let stored = copies.min_by_key(|stored| (!self.attached.contains(&stored.id), &stored.id));
            let is_attached = stored.is_some_and(|stored| self.attached.contains(&stored.id));
            let choice = Choice {
                chain: &cert.chain,
                stored,
                source: Some((requirement, cert)),
                grade: cert.grade,
                is_attached,
            };
            // An upload whose reply was lost has failed only if nothing came of it.
            let stands = |problem: &&Problem| stored.is_none() || (problem.next == Next::Terminal && !is_attached);
            let Some(cause) = failure(cert).filter(stands) else { return Some(choice) };
            // Its API asks for that usage, and cert-manager's own issuers leave it out.
            let hint = if cert.chain.has_key_usage { "" } else { ", perhaps since it lacks the usage \"server auth\"" };
            warnings.extend(choice.warning(&format!("was not taken by STACKIT{hint}: {}", cause.traced())));
            None
        });
        choices.collect()
    }

    fn standbys(&self) -> Vec<Choice<'a>> {
        let is_offered = |stored: &Certificate| {
            self.requirements.iter().flat_map(|requirement| &requirement.certs).any(|cert| stored.holds(&cert.chain))
        };
        let left = self.stored.iter().filter(|stored| self.attached.contains(&stored.id) && !is_offered(stored));
        let soon = self.now.checked_add(NOTICE).unwrap_or(self.now);
        let standbys = left.filter_map(|stored| {
            let chain = stored.chain.as_ref()?;
            Some(Choice { chain, stored: Some(stored), source: None, grade: chain.grade(soon), is_attached: true })
        });
        standbys.filter(|standby| standby.grade > Grade::OutOfDate).collect()
    }
}

impl Choice<'_> {
    fn warning(&self, fault: &str) -> Option<Warning> {
        self.source.map(|(requirement, cert)| cert.warning(&requirement.source, fault))
    }

    fn is_default(&self) -> bool {
        self.source.is_some_and(|(_, cert)| cert.is_default)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.chain.digest == other.chain.digest
    }
}

fn holds(chosen: &[Choice<'_>], choice: &Choice<'_>) -> bool {
    chosen.iter().any(|held| held.is(choice))
}

/// The hosts that a source serves. Through a wildcard those are whichever names its certificates
/// have, unless another route names them.
fn hosts<'a: 'c, 'c>(
    requirement: &'a TlsRequirement,
    own: impl Iterator<Item = &'c Choice<'a>>,
    routed: &BTreeSet<&str>,
) -> BTreeSet<&'a str> {
    let names = own.flat_map(|choice| &choice.chain.names);
    let caught = names.filter(|name| {
        !routed.contains(name.as_str()) && requirement.hosts.iter().any(|host| host_matches(host, name))
    });
    requirement.hosts.iter().chain(caught).map(String::as_str).collect()
}

fn enter<'a>(covers: &mut Covers<'a>, choice: Choice<'a>) {
    for (host, rivals) in covers {
        let is_new = rivals.iter().all(|(_, rival)| !rival.is(&choice));
        rivals.extend(choice.chain.cover(host).filter(|_| is_new).map(|cover| (cover, choice)));
    }
}

fn keep_standbys<'a>(
    standbys: &[Choice<'a>],
    served: &[(&'a str, &TlsRequirement)],
    covers: &mut Covers<'a>,
    warnings: &mut Warnings,
) -> Vec<Choice<'a>> {
    let mut kept = Vec::new();
    for (host, requirement) in served {
        // Another namespace's certificate ends a standby only by renewing it, unless the host relies on those anyway.
        let is_reliant = requirement.is_whole && requirement.certs.is_empty();
        let is_own = |rival: &Choice<'_>| {
            requirement.certs.iter().any(|own| own.chain.digest == rival.chain.digest)
                || rival.source.is_some_and(|(other, _)| other.namespace() == requirement.namespace())
        };
        let best_grade = |standby: &Choice<'_>| {
            let certs =
                covers.get(host).into_iter().flatten().map(|(_, rival)| rival).filter(|rival| rival.source.is_some());
            let successors =
                certs.filter(|rival| is_reliant || is_own(rival) || rival.chain.names == standby.chain.names);
            successors.map(|cert| cert.grade).max()
        };
        let better = standbys
            .iter()
            .filter(|standby| standby.chain.cover(host).is_some() && Some(standby.grade) > best_grade(standby));
        let Some(standby) =
            better.max_by_key(|standby| (standby.grade, standby.chain.not_after, &standby.chain.digest))
        else {
            continue;
        };
        let expiry = standby.chain.not_after;
        let fault = format!("{host} keeps its previous certificate for now; store a working one before {expiry}");
        warnings.push(Warning { source: requirement.source.clone(), field: requirement.field.clone(), fault });
        if !holds(&kept, standby) {
            kept.push(*standby);
            enter(covers, *standby);
        }
    }
    kept
}

/// A host for which the load balancer might pick `cert` over a certificate that it should not lose.
fn displaced<'a>(cert: &Choice<'_>, is_stray: bool, covers: &Covers<'a>) -> Option<&'a str> {
    let must_yield_to = |rival: &Choice<'_>| match cert.grade {
        _ if is_stray => rival.grade >= cert.grade.min(Grade::Incomplete),
        // It may come straight from a private root. Once it serves, no other tenant can push it out.
        Grade::Incomplete if cert.is_attached => false,
        grade => rival.grade > grade,
    };
    let mut contested = covers.iter().filter(|(host, rivals)| {
        let own = cert.chain.cover(host);
        rivals.iter().any(|(cover, rival)| own >= Some(*cover) && !rival.is(cert) && must_yield_to(rival))
    });
    contested.next().map(|(host, _)| *host)
}

fn why_held_back(cert: &Choice<'_>, is_stray: bool, host: &str) -> String {
    let flaw = match cert.grade {
        _ if is_stray => "covers none of the hosts that it is given for",
        Grade::Temporary => "is cert-manager's placeholder",
        Grade::Incomplete => "lacks its intermediate",
        Grade::OutOfDate | Grade::Good => "is out of date",
    };
    format!("is not attached, since it {flaw} and would displace the one for {host}")
}

fn ties(covers: &Covers<'_>, chosen: &[Choice<'_>]) -> Warnings {
    let mut warnings = Vec::new();
    for (host, rivals) in covers {
        let attached = rivals.iter().filter(|(_, rival)| holds(chosen, rival));
        let closest = attached.clone().map(|(cover, _)| *cover).max();
        let tied = attached
            .filter(|(cover, _)| Some(*cover) == closest)
            .filter_map(|(_, rival)| Some((rival, rival.source?.1)))
            .filter(|(_, cert)| !cert.is_default);
        for (one, cert) in tied.clone() {
            let Some((_, other)) = tied.clone().find(|(_, other)| other.secret.namespace != cert.secret.namespace)
            else {
                continue;
            };
            let fault =
                format!("covers {host}, as does the one in {}; either may be served, so keep one", other.secret);
            warnings.extend(one.warning(&fault));
        }
    }
    warnings
}
