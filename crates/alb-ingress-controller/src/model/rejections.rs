//! Finds the tenant's input for which STACKIT rejects a write, since its error need not say.
//!
//! A suspect is an Ingress's new routes, or a new certificate. After a rejection, a write without any suspect goes first.
//! Then the suspects are halved until one is rejected alone.

use std::collections::BTreeMap;

use hawser_core::Problem;
use k8s_openapi::jiff::Timestamp;

use super::Failure;

#[derive(Clone, Debug, Default)]
pub struct Rejections {
    /// The suspects of each rejected write.
    writes: Vec<(Vec<String>, Failure)>,
    /// No write has passed since, so the cause may be the class's own.
    pub is_unexplained: bool,
}

/// What to leave out of the next write.
#[derive(Debug, Default)]
pub struct SetAside {
    pub culprits: BTreeMap<String, Failure>,
    /// Only until the others have been tried.
    pub deferred: BTreeMap<String, Failure>,
}

impl Rejections {
    pub fn note(&mut self, suspects: &[String], problem: Problem, at: Timestamp) {
        self.is_unexplained = true;
        self.writes.retain(|(earlier, _)| !suspects.is_empty() && earlier != suspects);
        self.writes.extend((!suspects.is_empty()).then(|| (suspects.to_vec(), Failure { problem, at })));
    }

    pub fn forget_old(&mut self, now: Timestamp) {
        self.writes.retain(|(_, failure)| failure.stands_at(now));
    }

    pub fn without_any(suspects: &[String], at: Timestamp) -> SetAside {
        let failure = Failure { problem: Problem::terminal("Rejected", "an earlier write was rejected"), at };
        SetAside {
            deferred: suspects.iter().map(|one| (one.clone(), failure.clone())).collect(),
            ..SetAside::default()
        }
    }

    /// Leaves out enough of `suspects` for the write to repeat no rejected one.
    pub fn narrow(&self, suspects: &[String]) -> SetAside {
        let alone = self.writes.iter().filter_map(|(rejected, failure)| match rejected.as_slice() {
            [one] if suspects.contains(one) => Some((one.clone(), failure.clone())),
            _ => None,
        });
        let culprits: BTreeMap<_, _> = alone.collect();
        let unexplained =
            self.writes.iter().filter(|(rejected, _)| !rejected.iter().any(|one| culprits.contains_key(one)));
        let open = unexplained.map(|(rejected, failure)| {
            (rejected.iter().filter(|one| suspects.contains(one)).collect::<Vec<_>>(), failure)
        });
        // The last one that is left of several is tried too, since the culprit may have been mended.
        let Some((mut tried, failure)) = open.filter(|(open, _)| !open.is_empty()).min_by_key(|(open, _)| open.len())
        else {
            return SetAside { culprits, ..SetAside::default() };
        };
        tried.truncate(tried.len().div_ceil(2));
        let others = suspects.iter().filter(|one| !tried.contains(one) && !culprits.contains_key(*one));
        SetAside { deferred: others.map(|one| (one.clone(), failure.clone())).collect(), culprits }
    }
}
