//! The life of a load balancer's certificates: upload, attach, and only then delete.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Event, Next, Problem};

use super::{
    PlanInput, Step, cert_owners,
    certificates::{CertSelector, Choice, NOTICE, Warnings},
};
use crate::{
    model::{Certificate, Failure},
    names::{self, CLASS_LABEL, RELEASED_LABEL},
    spec::{CandidateCert, LoadBalancerSpec},
    stackit::wire::{Listener, LoadBalancer},
};

pub struct Tls<'a> {
    input: &'a PlanInput<'a>,
    spec: &'a LoadBalancerSpec,
    live: &'a LoadBalancer,
    /// None if the certificates could not be listed. Each listener then keeps what it has.
    chosen: Option<BTreeMap<u16, Vec<Choice<'a>>>>,
    pub warnings: Warnings,
}

impl<'a> Tls<'a> {
    pub fn new(input: &'a PlanInput<'a>, spec: &'a LoadBalancerSpec, live: &'a LoadBalancer) -> Self {
        let mut warnings = Warnings::new();
        let chosen = input.observed.certificates.as_ref().ok().map(|stored| {
            let ports: BTreeSet<u16> = spec.requirements.iter().map(|requirement| requirement.port).collect();
            let choices = ports.into_iter().map(|port| {
                let requirements = spec.requirements.iter().filter(|requirement| requirement.port == port).collect();
                let attached = live.listener(port).map(Listener::certificate_ids).unwrap_or_default();
                let (owners, claims) = (&spec.owners, &input.record.certificate_claims);
                let selector = CertSelector { requirements, stored, attached, owners, claims, now: input.clock.now };
                (
                    port,
                    selector.choose(|cert| input.upload_failure(cert).map(|failure| &failure.problem), &mut warnings),
                )
            });
            choices.collect()
        });
        Self { input, spec, live, chosen, warnings }
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice<'a>> {
        self.chosen.iter().flat_map(BTreeMap::values).flatten()
    }

    /// For each port. One that has yet to be uploaded goes by its name.
    pub fn ids(&self) -> BTreeMap<u16, Vec<String>> {
        let Some(chosen) = &self.chosen else { return self.live_ids() };
        let sorted = |choices: &Vec<Choice<'_>>| choices.iter().map(|choice| self.id(choice)).collect::<BTreeSet<_>>();
        chosen.iter().map(|(port, choices)| (*port, sorted(choices).into_iter().collect())).collect()
    }

    pub fn live_ids(&self) -> BTreeMap<u16, Vec<String>> {
        self.live.listeners.iter().map(|listener| (listener.port, listener.certificate_ids().to_vec())).collect()
    }

    /// Whether time alone takes a certificate off the load balancer.
    pub fn drops_expiring(&self) -> bool {
        let soon = self.input.clock.now.checked_add(NOTICE).unwrap_or(self.input.clock.now);
        let is_dropped = |id: &String| {
            self.live.certificate_ids().any(|live| live == id) && self.choices().all(|kept| self.id(kept) != *id)
        };
        self.input
            .stored()
            .iter()
            .any(|stored| stored.chain.as_ref().is_some_and(|chain| chain.not_after < soon) && is_dropped(&stored.id))
    }

    fn id(&self, choice: &Choice<'_>) -> String {
        choice
            .stored
            .map_or_else(|| names::certificate(self.input.id, &choice.chain.digest), |stored| stored.id.clone())
    }

    pub fn title(&self, id: &str) -> String {
        let chosen = self.choices().find(|choice| self.id(choice) == id).map(|choice| choice.chain.to_string());
        chosen
            .or_else(|| self.input.stored().iter().find(|stored| stored.id == id).map(title))
            .unwrap_or_else(|| id.to_owned())
    }

    pub fn covers(&self, id: &str, host: &str) -> bool {
        let chosen = self.choices().find(|choice| self.id(choice) == id).map(|choice| choice.chain);
        let stored = || self.input.stored().iter().find(|stored| stored.id == id)?.chain.as_ref();
        chosen.or_else(stored).is_some_and(|chain| chain.cover(host).is_some())
    }

    /// The names of those that are yet to be attached.
    pub fn additions(&self) -> Vec<String> {
        let additions = self.choices().filter(|choice| !choice.is_attached);
        let names = additions.map(|choice| names::certificate(self.input.id, &choice.chain.digest));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// To record. None if the certificates could not be listed.
    pub fn claims(&self) -> Option<BTreeSet<String>> {
        let claims = self.chosen.as_ref()?.iter().flat_map(|(port, chosen)| {
            let requirements: Vec<_> = self.spec.requirements.iter().filter(|one| one.port == *port).collect();
            cert_owners::claims(&requirements, chosen, &self.input.record.certificate_claims)
        });
        Some(claims.collect())
    }

    pub fn uploads(&self) -> Vec<Step> {
        self.upload_each(
            self.choices().filter(|choice| choice.stored.is_none()).filter_map(|choice| Some(choice.source?.1)),
        )
    }

    fn failed(&self) -> impl Iterator<Item = (&'a CandidateCert, &'a Failure)> {
        let certs = self.spec.requirements.iter().flat_map(|requirement| &requirement.certs);
        let missing = certs.filter(|cert| {
            self.chosen.is_some() && !self.input.stored().iter().any(|stored| stored.holds(&cert.chain))
        });
        missing.filter_map(|cert| Some((cert, self.input.upload_failure(cert)?)))
    }

    /// Uploads that failed and may yet work.
    pub fn retries(&self) -> Vec<Step> {
        self.upload_each(
            self.failed().filter(|(_, failure)| failure.problem.next != Next::Terminal).map(|(cert, _)| cert),
        )
    }

    /// A load balancer that was handed over has its last owner's certificates or none, so none can stand by.
    pub fn holds_back_takeover(&self) -> Option<Problem> {
        let is_foreign = |id: &String| self.input.stored().iter().all(|own| own.id != *id);
        let has_none = self.input.owner.is_gateway() && self.live.certificate_ids().next().is_none();
        if !(self.live.labels.contains_key(RELEASED_LABEL) && (has_none || self.live.certificate_ids().any(is_foreign)))
        {
            return None;
        }
        let failure = self.failed().next().map(|(_, failure)| &failure.problem);
        let broken = self.spec.requirements.iter().find(|requirement| !requirement.is_whole);
        let broken =
            broken.map(|one| Problem::blocked("NoCertificate", format!("{} of {} has none", one.field, one.source)));
        let cause = self.input.observed.certificates.as_ref().err().or(failure).or(broken.as_ref())?;
        Some(cause.reworded(format!("the load balancer is taken over once its certificates are uploaded: {cause}")))
    }

    /// The Secrets whose certificates STACKIT will not take.
    pub fn refused(&self) -> BTreeSet<&'a hawser_core::Key> {
        let refused = self.failed().filter(|(_, failure)| failure.problem.next == Next::Terminal);
        refused.map(|(cert, _)| &cert.secret).collect()
    }

    /// Only for a load balancer that is ready and up to date, and so has let go of them.
    pub fn deletions(&self, events: &mut Vec<Event>) -> Vec<Step> {
        let is_attached = |stored: &Certificate| self.live.certificate_ids().any(|id| *id == stored.id);
        self.input.delete_certificates(&self.live.name, |stored| !is_attached(stored), events)
    }

    fn upload_each(&self, certs: impl Iterator<Item = &'a CandidateCert>) -> Vec<Step> {
        let mut labels = self.spec.project.labels.clone();
        labels.insert(CLASS_LABEL.to_owned(), self.input.id.to_owned());
        let mut digests = BTreeSet::new();
        let uploads = certs.filter(|cert| digests.insert(&cert.chain.digest)).map(|cert| Step::Upload {
            name: names::certificate(self.input.id, &cert.chain.digest),
            labels: labels.clone(),
            secret: cert.secret.clone(),
            chain: cert.chain.clone(),
        });
        uploads.collect()
    }
}

impl PlanInput<'_> {
    fn stored(&self) -> &[Certificate] {
        self.observed.certificates.as_deref().unwrap_or_default()
    }

    fn upload_failure(&self, cert: &CandidateCert) -> Option<&Failure> {
        let name = names::certificate(self.id, &cert.chain.digest);
        self.set_aside.get(&name).or_else(|| self.observed.failures.get(&name))
    }

    /// One that somebody attached to another load balancer is theirs to keep.
    pub(super) fn delete_certificates(
        &self,
        own: &str,
        is_spare: impl Fn(&Certificate) -> bool,
        events: &mut Vec<Event>,
    ) -> Vec<Step> {
        let deletions = self.stored().iter().filter(|stored| is_spare(stored)).filter_map(|stored| {
            let Some(user) = stored.users.iter().find(|user| *user != own) else {
                return Some(Step::DeleteCertificate { id: stored.id.clone(), title: title(stored) });
            };
            let message = format!("certificate {} is not deleted, since load balancer {user} uses it", stored.id);
            events.push(Event::warning(self.owner.warning_reason(), message));
            None
        });
        deletions.collect()
    }
}

fn title(stored: &Certificate) -> String {
    stored.chain.as_ref().map_or_else(|| stored.id.clone(), ToString::to_string)
}
