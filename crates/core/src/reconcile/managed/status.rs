//! Builds the status, and tells whether it differs from the stored one.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    digest::digest,
    kube::{Object, Stored},
    reconcile::{Conclusion, Managed, ManagedRunner, ObjectState, StatusStyle},
    resource::conditions::{self, Condition},
};

pub(super) type Status = Map<String, Value>;

const CONDITIONS: &str = "conditions";
const OBSERVED_GENERATION: &str = "observedGeneration";

impl<M: Managed> ManagedRunner<M> {
    /// The status to write, unless it is stored already or was rejected before.
    pub(super) fn status_due(
        &self,
        object: &Stored<M::Object>,
        stored: &Status,
        conclusion: &Conclusion,
        state: &ObjectState,
    ) -> Option<Status> {
        let (Conclusion { outcome, report, pause, .. }, generation) = (conclusion, object.meta().generation);
        let mut status = report.status.as_ref().and_then(Value::as_object).unwrap_or(stored).clone();
        let (mut wanted, mut own_types) = (Vec::new(), self.options.condition_types.to_vec());
        match self.options.status {
            StatusStyle::NoStatus => return None,
            StatusStyle::OwnConditions => {}
            StatusStyle::Kstatus => {
                wanted = conditions::standard(outcome, pause.as_deref());
                own_types.extend(conditions::STANDARD);
                status.insert(OBSERVED_GENERATION.to_owned(), json!(generation));
            }
        }
        wanted.extend(self.options.upstream.conditions(outcome).into_iter().chain(report.conditions.iter().cloned()));
        let conditions = conditions::merge(&conditions_of(stored), wanted, &own_types, generation, Timestamp::now());
        status.insert(CONDITIONS.to_owned(), json!(conditions));

        let was_rejected = || state.attempt.rejected_statuses.contains(&digest_of(conclusion));
        (self.pruned.differs(stored, &status) && !was_rejected()).then_some(status)
    }
}

pub(super) fn digest_of(conclusion: &Conclusion) -> String {
    digest(&(conclusion.outcome_digest(), &conclusion.report.status, &conclusion.pause))
}

pub(super) fn conditions_of(status: &Status) -> Vec<Condition> {
    status.get(CONDITIONS).and_then(|list| Vec::deserialize(list).ok()).unwrap_or_default()
}

/// Whether the status speaks of the object's present generation, as far as the CRD lets it say.
pub(super) fn is_current<K: Object>(object: &Stored<K>) -> bool {
    let status = object.status();
    let observed = status.get(OBSERVED_GENERATION).and_then(Value::as_i64);
    status.contains_key(CONDITIONS) && (observed.is_none() || observed == object.meta().generation)
}

/// The status fields that the installed CRD drops, because it is an upstream controller's and lacks them.
///
/// They are still sent with every write, in case the CRD was upgraded, but never cause one.
#[derive(Default)]
pub(super) struct Pruned(Mutex<BTreeSet<String>>);

impl Pruned {
    pub fn differs(&self, stored: &Status, wanted: &Status) -> bool {
        let pruned = self.0.lock();
        if pruned.is_empty() {
            return stored != wanted;
        }
        let kept = |status: &Status| {
            let mut status = json!(status);
            walk(&mut status, "", &mut |path| !pruned.contains(path));
            status
        };
        kept(stored) != kept(wanted)
    }

    /// Compares a write with its reply, and returns the fields newly found to be dropped.
    pub fn learn(&self, sent: &Status, stored: &Status) -> Vec<String> {
        let mut kept = BTreeSet::new();
        walk(&mut json!(stored), "", &mut |path| {
            kept.insert(path.to_owned());
            true
        });
        let (mut pruned, mut dropped) = (self.0.lock(), Vec::new());
        pruned.retain(|path| !kept.contains(path));
        walk(&mut json!(sent), "", &mut |path| {
            if !kept.contains(path) && pruned.insert(path.to_owned()) {
                dropped.push(format!("status{path}"));
            }
            kept.contains(path)
        });
        dropped
    }
}

/// Visits every field by a path without list indexes, and removes those that `keep` refuses.
fn walk(value: &mut Value, path: &str, keep: &mut impl FnMut(&str) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| walk(item, path, keep)),
        Value::Object(fields) => fields.retain(|key, field| {
            let path = format!("{path}.{key}");
            let is_kept = keep(&path);
            if is_kept {
                walk(field, &path, keep);
            }
            is_kept
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(value: &Value) -> Status {
        value.as_object().unwrap().clone()
    }

    #[test]
    fn a_dropped_field_is_reported_once_and_causes_no_write_until_the_crd_takes_it() {
        let sent = status(&json!({ "ours": [{ "a": 1 }], "conditions": [{ "type": "Ready", "ours": 1 }] }));
        let stored = status(&json!({ "conditions": [{ "type": "Ready" }] }));
        let pruned = Pruned::default();
        assert!(pruned.differs(&stored, &sent));

        assert_eq!(pruned.learn(&sent, &stored), ["status.conditions.ours", "status.ours"]);
        assert!(pruned.learn(&sent, &stored).is_empty());
        assert!(!pruned.differs(&stored, &sent));
        assert!(pruned.differs(&stored, &status(&json!({ "conditions": [{ "type": "Stalled" }] }))));

        pruned.learn(&sent, &sent);
        assert!(pruned.differs(&stored, &sent));
    }
}
