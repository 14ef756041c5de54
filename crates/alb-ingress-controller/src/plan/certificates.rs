//! Chooses each listener's certificates.
//!
//! The load balancer picks a certificate by its names alone, whoever brought it and however poor it
//! is. So one that would displace a better one is held back, and one that is attached stays for as
//! long as it is the best that a host has.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Key, Next, Problem};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    chain::{Chain, Cover, Grade},
    desired::{Need, Offer},
    model::Certificate,
    routing::{Limit, host_matches},
};

/// A certificate without a Secret makes way this long before it expires, so that a sweep comes in time.
const NOTICE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug)]
pub struct Choice<'a> {
    pub chain: &'a Chain,
    /// None until it is uploaded.
    pub stored: Option<&'a Certificate>,
    /// None for a standby: one that is attached, and that no Secret holds any more.
    pub source: Option<(&'a Need, &'a Offer)>,
    grade: Grade,
    pub is_attached: bool,
}

/// What there is to choose from, on one port.
pub struct Stock<'a> {
    pub needs: Vec<&'a Need>,
    pub stored: &'a [Certificate],
    pub attached: &'a [String],
    pub now: Timestamp,
}

/// For each host, the certificates that cover it.
type Covers<'a> = BTreeMap<&'a str, Vec<(Cover, Choice<'a>)>>;
pub type Warnings = Vec<(Key, String)>;

impl<'a> Stock<'a> {
    /// `failure` says why STACKIT did not take an offer, if it did not.
    pub fn choose(&self, failure: impl Fn(&Offer) -> Option<&'a Problem>, warnings: &mut Warnings) -> Vec<Choice<'a>> {
        let routed: BTreeSet<&str> = self.needs.iter().flat_map(|need| &need.hosts).map(String::as_str).collect();
        let standbys = self.standbys();
        let (mut offered, mut strays, mut served) = (Vec::new(), Vec::new(), Vec::new());
        for need in &self.needs {
            let offers = self.offers(need, &failure, warnings);
            let is_short = !need.is_whole || offers.len() < need.offers.len();
            let hosts = hosts(need, offers.iter().chain(standbys.iter().filter(|_| is_short)), &routed);
            for offer in offers {
                let is_of_use = hosts.iter().any(|host| offer.chain.cover(host).is_some());
                if is_of_use { &mut offered } else { &mut strays }.push(offer);
            }
            served.extend(hosts.into_iter().map(|host| (host, *need)));
        }

        let mut covers: Covers<'a> = served.iter().map(|(host, _)| (*host, Vec::new())).collect();
        for offer in &offered {
            enter(&mut covers, *offer);
        }
        let mut chosen = keep_standbys(&standbys, &served, &mut covers, warnings);

        let mut held_back = Vec::new();
        let candidates =
            offered.into_iter().map(|offer| (offer, false)).chain(strays.into_iter().map(|stray| (stray, true)));
        for (offer, is_stray) in candidates {
            match displaced(&offer, is_stray, &covers) {
                _ if holds(&chosen, &offer) => {}
                Some(host) => held_back.push((offer, why_held_back(&offer, is_stray, host))),
                None if chosen.len() >= Limit::CERTIFICATES.most => {
                    held_back.push((
                        offer,
                        format!("is not attached, since {}; put more names in one", Limit::CERTIFICATES),
                    ));
                }
                None => chosen.push(offer),
            }
        }
        warnings.extend(
            held_back
                .into_iter()
                .filter(|(offer, _)| !holds(&chosen, offer))
                .filter_map(|(offer, why)| offer.warning(&why)),
        );
        warnings.extend(ties(&covers, &chosen));
        chosen
    }

    fn offers(
        &self,
        need: &'a Need,
        failure: impl Fn(&Offer) -> Option<&'a Problem>,
        warnings: &mut Warnings,
    ) -> Vec<Choice<'a>> {
        let choices = need.offers.iter().filter_map(|offer| {
            let copies = self.stored.iter().filter(|stored| stored.holds(&offer.chain));
            let stored = copies.min_by_key(|stored| (!self.attached.contains(&stored.id), &stored.id));
            let is_attached = stored.is_some_and(|stored| self.attached.contains(&stored.id));
            let choice =
                Choice { chain: &offer.chain, stored, source: Some((need, offer)), grade: offer.grade, is_attached };
            // An upload whose reply was lost has failed only if nothing came of it.
            let stands = |problem: &&Problem| stored.is_none() || (problem.next == Next::Terminal && !is_attached);
            let Some(cause) = failure(offer).filter(stands) else { return Some(choice) };
            warnings.extend(choice.warning(&format!("was not taken by STACKIT: {}", cause.traced())));
            None
        });
        choices.collect()
    }

    fn standbys(&self) -> Vec<Choice<'a>> {
        let is_offered = |stored: &Certificate| {
            self.needs.iter().flat_map(|need| &need.offers).any(|offer| stored.holds(&offer.chain))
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
    fn warning(&self, fault: &str) -> Option<(Key, String)> {
        self.source.map(|(need, offer)| (need.ingress.clone(), offer.fault(fault)))
    }

    fn is(&self, other: &Self) -> bool {
        self.chain.digest == other.chain.digest
    }
}

fn holds(chosen: &[Choice<'_>], choice: &Choice<'_>) -> bool {
    chosen.iter().any(|held| held.is(choice))
}

/// The hosts that an Ingress serves. Through a wildcard those are whichever names its certificates
/// have, unless another route names them.
fn hosts<'a: 'c, 'c>(
    need: &'a Need,
    own: impl Iterator<Item = &'c Choice<'a>>,
    routed: &BTreeSet<&str>,
) -> BTreeSet<&'a str> {
    let names = own.flat_map(|choice| &choice.chain.names);
    let caught =
        names.filter(|name| !routed.contains(name.as_str()) && need.hosts.iter().any(|host| host_matches(host, name)));
    need.hosts.iter().chain(caught).map(String::as_str).collect()
}

fn enter<'a>(covers: &mut Covers<'a>, choice: Choice<'a>) {
    for (host, rivals) in covers {
        let is_new = rivals.iter().all(|(_, rival)| !rival.is(&choice));
        rivals.extend(choice.chain.cover(host).filter(|_| is_new).map(|cover| (cover, choice)));
    }
}

fn keep_standbys<'a>(
    standbys: &[Choice<'a>],
    served: &[(&'a str, &Need)],
    covers: &mut Covers<'a>,
    warnings: &mut Warnings,
) -> Vec<Choice<'a>> {
    let mut kept = Vec::new();
    for (host, need) in served {
        let offers = covers.get(host).into_iter().flatten().filter(|(_, rival)| rival.source.is_some());
        let best_offer = offers.map(|(_, offer)| offer.grade).max();
        let better =
            standbys.iter().filter(|standby| standby.chain.cover(host).is_some() && Some(standby.grade) > best_offer);
        let Some(standby) =
            better.max_by_key(|standby| (standby.grade, standby.chain.not_after, &standby.chain.digest))
        else {
            continue;
        };
        let expiry = standby.chain.not_after;
        let warning =
            format!("spec.tls: {host} keeps its previous certificate for now; store a working one before {expiry}");
        warnings.push((need.ingress.clone(), warning));
        if !holds(&kept, standby) {
            kept.push(*standby);
            enter(covers, *standby);
        }
    }
    kept
}

/// A host for which the load balancer might pick `offer` over a certificate that it should not lose.
fn displaced<'a>(offer: &Choice<'_>, is_stray: bool, covers: &Covers<'a>) -> Option<&'a str> {
    let must_yield_to = |rival: &Choice<'_>| match offer.grade {
        _ if is_stray => rival.grade >= offer.grade.min(Grade::Incomplete),
        // It may come straight from a private root. Once it serves, no other tenant can push it out.
        Grade::Incomplete if offer.is_attached => false,
        grade => rival.grade > grade,
    };
    let mut contested = covers.iter().filter(|(host, rivals)| {
        let own = offer.chain.cover(host);
        rivals.iter().any(|(cover, rival)| own >= Some(*cover) && !rival.is(offer) && must_yield_to(rival))
    });
    contested.next().map(|(host, _)| *host)
}

fn why_held_back(offer: &Choice<'_>, is_stray: bool, host: &str) -> String {
    let flaw = match offer.grade {
        _ if is_stray => "covers none of this Ingress's hosts",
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
            .filter_map(|(_, rival)| Some((rival, rival.source?.1)));
        for (one, offer) in tied.clone() {
            let Some((_, other)) = tied.clone().find(|(_, other)| other.secret.namespace != offer.secret.namespace)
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
