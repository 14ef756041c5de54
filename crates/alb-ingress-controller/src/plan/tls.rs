//! The life of a class's certificates: upload, attach, and only then delete.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Next, Notice};

use super::{
    CLASS_WARNING, Situation, Step,
    certificates::{Choice, Stock, Warnings},
};
use crate::{
    desired::{Desired, Offer},
    model::{Certificate, Failure},
    names::{self, CLASS_LABEL},
    stackit::wire::{Listener, LoadBalancer},
};

pub struct Tls<'a> {
    situation: &'a Situation<'a>,
    desired: &'a Desired,
    live: &'a LoadBalancer,
    /// None if the certificates could not be listed. Each listener then keeps what it has.
    chosen: Option<BTreeMap<u16, Vec<Choice<'a>>>>,
    pub warnings: Warnings,
}

impl<'a> Tls<'a> {
    pub fn new(situation: &'a Situation<'a>, desired: &'a Desired, live: &'a LoadBalancer) -> Self {
        let mut warnings = Warnings::new();
        let chosen = situation.observed.certificates.as_ref().ok().map(|stored| {
            let ports: BTreeSet<u16> = desired.needs.iter().map(|need| need.port).collect();
            let choices = ports.into_iter().map(|port| {
                let needs = desired.needs.iter().filter(|need| need.port == port).collect();
                let attached = live.listener(port).map(Listener::certificate_ids).unwrap_or_default();
                let stock = Stock { needs, stored, attached, now: situation.now };
                (
                    port,
                    stock
                        .choose(|offer| situation.upload_failure(offer).map(|failure| &failure.problem), &mut warnings),
                )
            });
            choices.collect()
        });
        Self { situation, desired, live, chosen, warnings }
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice<'a>> {
        self.chosen.iter().flat_map(BTreeMap::values).flatten()
    }

    /// For each port. One that has yet to be uploaded goes by its name.
    pub fn ids(&self) -> BTreeMap<u16, Vec<String>> {
        let Some(chosen) = &self.chosen else {
            return self
                .live
                .listeners
                .iter()
                .map(|listener| (listener.port, listener.certificate_ids().to_vec()))
                .collect();
        };
        let sorted = |choices: &Vec<Choice<'_>>| choices.iter().map(|choice| self.id(choice)).collect::<BTreeSet<_>>();
        chosen.iter().map(|(port, choices)| (*port, sorted(choices).into_iter().collect())).collect()
    }

    fn id(&self, choice: &Choice<'_>) -> String {
        choice
            .stored
            .map_or_else(|| names::certificate(self.situation.id, &choice.chain.digest), |stored| stored.id.clone())
    }

    pub fn title(&self, id: &str) -> String {
        let chosen = self.choices().find(|choice| self.id(choice) == id).map(|choice| choice.chain.to_string());
        chosen
            .or_else(|| self.situation.stored().iter().find(|stored| stored.id == id).map(title))
            .unwrap_or_else(|| id.to_owned())
    }

    /// STACKIT's API asks for the usage "Server Auth", and does not say whether having none will do.
    pub fn doubtful(&self) -> Vec<String> {
        let doubtful = self.choices().filter(|choice| !choice.is_attached && !choice.chain.has_key_usage);
        doubtful.map(|choice| names::certificate(self.situation.id, &choice.chain.digest)).collect()
    }

    pub fn uploads(&self) -> Vec<Step> {
        self.upload_each(
            self.choices().filter(|choice| choice.stored.is_none()).filter_map(|choice| Some(choice.source?.1)),
        )
    }

    fn failed(&self) -> impl Iterator<Item = (&'a Offer, &'a Failure)> {
        let offers = self.desired.needs.iter().flat_map(|need| &need.offers);
        let missing = offers.filter(|offer| {
            self.chosen.is_some() && !self.situation.stored().iter().any(|stored| stored.holds(&offer.chain))
        });
        missing.filter_map(|offer| Some((offer, self.situation.upload_failure(offer)?)))
    }

    /// Uploads that failed and may yet work.
    pub fn retries(&self) -> Vec<Step> {
        self.upload_each(
            self.failed().filter(|(_, failure)| failure.problem.next != Next::Terminal).map(|(offer, _)| offer),
        )
    }

    /// The Secrets whose certificates STACKIT will not take.
    pub fn refused(&self) -> BTreeSet<&'a hawser_core::Key> {
        self.failed()
            .filter(|(_, failure)| failure.problem.next == Next::Terminal)
            .map(|(offer, _)| &offer.secret)
            .collect()
    }

    /// Only for a load balancer that is ready and up to date, and so has let go of them.
    pub fn deletions(&self, notices: &mut Vec<Notice>) -> Vec<Step> {
        let is_attached = |stored: &Certificate| self.live.certificate_ids().any(|id| *id == stored.id);
        self.situation.delete_certificates(&self.live.name, |stored| !is_attached(stored), notices)
    }

    fn upload_each(&self, offers: impl Iterator<Item = &'a Offer>) -> Vec<Step> {
        let mut labels = self.desired.site.labels.clone();
        labels.insert(CLASS_LABEL.to_owned(), self.situation.id.to_owned());
        let mut digests = BTreeSet::new();
        let uploads = offers.filter(|offer| digests.insert(&offer.chain.digest)).map(|offer| Step::Upload {
            name: names::certificate(self.situation.id, &offer.chain.digest),
            labels: labels.clone(),
            secret: offer.secret.clone(),
            chain: offer.chain.clone(),
        });
        uploads.collect()
    }
}

impl Situation<'_> {
    fn stored(&self) -> &[Certificate] {
        self.observed.certificates.as_deref().unwrap_or_default()
    }

    fn upload_failure(&self, offer: &Offer) -> Option<&Failure> {
        self.observed.failures.get(&names::certificate(self.id, &offer.chain.digest))
    }

    /// One that somebody attached to another load balancer is theirs to keep.
    pub(super) fn delete_certificates(
        &self,
        own: &str,
        is_spare: impl Fn(&Certificate) -> bool,
        notices: &mut Vec<Notice>,
    ) -> Vec<Step> {
        let deletions = self.stored().iter().filter(|stored| is_spare(stored)).filter_map(|stored| {
            let Some(user) = stored.users.iter().find(|user| *user != own) else {
                return Some(Step::DeleteCertificate { id: stored.id.clone(), title: title(stored) });
            };
            let message = format!("certificate {} is not deleted, since load balancer {user} uses it", stored.id);
            notices.push(Notice::warning(CLASS_WARNING, message));
            None
        });
        deletions.collect()
    }
}

fn title(stored: &Certificate) -> String {
    stored.chain.as_ref().map_or_else(|| stored.id.clone(), ToString::to_string)
}
