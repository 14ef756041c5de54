//! What is known of one class's certificates between reconciles.
//!
//! A certificate never changes, and listing them means reading the whole project's. So they are
//! listed again only after a resync, a failed write, or a change in what the class refers to.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::Problem;
use k8s_openapi::jiff::Timestamp;

use crate::{
    model::{Certificate, Failure},
    spec::LoadBalancerSpec,
};

/// The digests of the chains in a class's Secrets.
type References = BTreeSet<String>;

pub fn references(spec: &LoadBalancerSpec) -> References {
    spec.requirements.iter().flat_map(|requirement| &requirement.certs).map(|cert| cert.chain.digest.clone()).collect()
}

#[derive(Default)]
pub struct CertCache {
    certificates: Vec<Certificate>,
    /// None while `certificates` cannot be trusted.
    listed_for: Option<References>,
    pub failures: BTreeMap<String, Failure>,
}

impl CertCache {
    pub fn certificates_for<'a>(
        &self,
        references: &References,
        mut attached: impl Iterator<Item = &'a String>,
    ) -> Option<Arc<[Certificate]>> {
        let is_current = self.listed_for.as_ref() == Some(references)
            && attached.all(|id| self.certificates.iter().any(|known| known.id == *id));
        is_current.then(|| self.certificates.as_slice().into())
    }

    pub fn learn(&mut self, references: Option<References>, listed: &[Certificate]) {
        (self.listed_for, self.certificates) = (references, listed.to_vec());
    }

    pub fn invalidate(&mut self) {
        self.listed_for = None;
    }

    pub fn add(&mut self, created: Certificate) {
        self.certificates.push(created);
    }

    pub fn forget(&mut self, id: &str) {
        self.certificates.retain(|known| known.id != id);
    }

    pub fn id_of(&self, name: &str) -> Option<String> {
        self.certificates.iter().find(|known| known.name == name).map(|known| known.id.clone())
    }

    /// Notes how a write ended, and returns why it failed. A repeat keeps the first one's trace
    /// id, or each would count as a change.
    pub fn conclude(&mut self, subject: &str, result: Result<(), Problem>, at: Timestamp) -> Option<String> {
        let earlier = self.failures.remove(subject).map(|failure| failure.problem);
        let problem = result.err()?;
        self.invalidate();
        let problem = earlier.filter(|earlier| earlier.message == problem.message).unwrap_or(problem);
        let cause = problem.traced();
        self.failures.insert(subject.to_owned(), Failure { problem, at });
        Some(cause)
    }

    /// False once nothing in it is worth keeping, which is how a class that is gone is forgotten.
    pub fn outlives_resync(&mut self, now: Timestamp) -> bool {
        self.failures.retain(|_, failure| failure.stands_at(now));
        self.listed_for.take().is_some() || !self.failures.is_empty()
    }
}
