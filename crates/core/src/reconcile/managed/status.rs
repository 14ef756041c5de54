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
    resource::conditions::{self, Condition, Truth},
};

pub(super) type Status = Map<String, Value>;

const CONDITIONS: &str = "conditions";
const OBSERVED_GENERATION: &str = "observedGeneration";
const TRUNCATED: &str = "StatusTruncated";
/// The spec has to fit beside it, in the 1.5 MiB that etcd takes.
const MAX_LIST_BYTES: usize = 256 << 10;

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
        let (before, mut wanted) = (conditions_of(stored), Vec::new());
        let mut own_types = [self.options.condition_types, self.options.upstream.condition_types()].concat();
        if report.status.is_some() {
            own_types.push(TRUNCATED);
        }
        let truncated = truncate(&mut status);
        match self.options.status {
            StatusStyle::NoStatus => return None,
            StatusStyle::OwnConditions => {}
            StatusStyle::Kstatus => {
                wanted = conditions::standard(outcome, pause.as_deref());
                own_types.extend(conditions::STANDARD);
                status.insert(OBSERVED_GENERATION.to_owned(), json!(generation));
            }
        }
        let is_in_doubt =
            |old: &&Condition| !conclusion.is_planned && self.options.condition_types.contains(&old.type_.as_str());
        wanted.extend(before.iter().filter(is_in_doubt).map(Condition::in_doubt).chain(truncated));
        wanted.extend(self.options.upstream.conditions(outcome).into_iter().chain(report.conditions.iter().cloned()));
        let conditions = conditions::merge(&before, wanted, &own_types, generation, Timestamp::now());
        status.insert(CONDITIONS.to_owned(), json!(conditions));

        let was_rejected = || state.attempt.rejected_statuses.contains(&digest_of(conclusion));
        (self.pruned.differs(stored, &status) && !was_rejected()).then_some(status)
    }
}

/// Cuts each list that is too long, and says so.
fn truncate(status: &mut Status) -> Option<Condition> {
    let mut cuts = Vec::new();
    for (field, list) in status.iter_mut().filter_map(|(field, value)| Some((field, value.as_array_mut()?))) {
        let mut room = Some(MAX_LIST_BYTES);
        let fits = |entry: &&Value| {
            room = room.and_then(|room| room.checked_sub(entry.to_string().len()));
            room.is_some()
        };
        let kept = list.iter().take_while(fits).count();
        cuts.extend(
            (kept < list.len()).then(|| format!("status.{field} has only the first {kept} of {} entries", list.len())),
        );
        list.truncate(kept);
    }
    (!cuts.is_empty()).then(|| Condition::new(TRUNCATED, Truth::True, "TooLarge", &cuts.join("; ")))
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
