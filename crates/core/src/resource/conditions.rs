//! Status conditions, as kstatus reads them.

use derive_more::Display;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::{Next, Outcome};

pub const READY: &str = "Ready";
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";
const PAUSED: &str = "Paused";
const NOT_CHECKED: &str = "NotChecked";
pub(crate) const STANDARD: [&str; 4] = [READY, RECONCILING, STALLED, PAUSED];

/// One aspect of the object's state.
// Looser than `metav1.Condition`, because the upstream controllers store conditions without a reason or a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    pub type_: String,
    /// True, False or Unknown.
    pub status: String,
    /// The cause, as one stable word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The cause and, where there is one, the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When the status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    /// The generation of the object that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

// The part of every status that the core writes. Flatten it into the kind's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonStatus {
    /// Ready, Reconciling, Stalled and Paused, and the kind's own conditions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The generation of the object that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl CommonStatus {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Truth {
    True,
    False,
    Unknown,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// What is left of it when it could not be checked.
    pub(crate) fn in_doubt(&self) -> Self {
        if self.reason.as_deref() == Some(NOT_CHECKED) {
            return self.clone();
        }
        let message = format!("it was last {}: {}", self.status, self.message.as_deref().unwrap_or_default());
        Self::new(&self.type_, Truth::Unknown, NOT_CHECKED, &message)
    }

    pub fn new(type_: &str, truth: Truth, reason: &str, message: &str) -> Self {
        Self {
            type_: type_.to_owned(),
            status: truth.to_string(),
            reason: Some(reason.to_owned()),
            message: Some(message.to_owned()),
            last_transition_time: None,
            observed_generation: None,
        }
    }
}

/// The conditions that every kind carries. Those that would be false are left out, except `Ready`.
pub(crate) fn standard(outcome: &Outcome, pause: Option<&str>) -> Vec<Condition> {
    let mut conditions = match outcome {
        Ok(ready) => vec![Condition::new(READY, Truth::True, ready.reason, &ready.message)],
        Err(problem) => {
            let progress = if problem.next == Next::Terminal { STALLED } else { RECONCILING };
            vec![
                Condition::new(READY, Truth::False, problem.reason, &problem.message),
                Condition::new(progress, Truth::True, problem.reason, &problem.message),
            ]
        }
    };
    conditions.extend(pause.map(|why| Condition::new(PAUSED, Truth::True, PAUSED, why)));
    conditions
}

/// The list to store, with transition times. It also serves a nested list, such as a listener's.
///
/// Of two `wanted` conditions of one type the later wins, so that an upstream controller's form of `Ready` can
/// replace ours. Other stored conditions survive, unless their type is among `own_types`.
pub fn merge(
    stored: &[Condition],
    wanted: Vec<Condition>,
    own_types: &[&str],
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let mut merged: Vec<Condition> = Vec::new();
    for mut condition in wanted {
        let same = stored.iter().find(|old| old.type_ == condition.type_ && old.status == condition.status);
        let since = same.and_then(|old| old.last_transition_time.clone());
        condition.last_transition_time = since.or(Some(Time(now)));
        condition.observed_generation = generation;
        match merged.iter_mut().find(|earlier| earlier.type_ == condition.type_) {
            Some(earlier) => *earlier = condition,
            None => merged.push(condition),
        }
    }
    let is_ours = |type_: &str| own_types.contains(&type_) || merged.iter().any(|new| new.type_ == type_);
    let others: Vec<Condition> = stored.iter().filter(|old| !is_ours(&old.type_)).cloned().collect();
    [merged, others].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Problem, Ready};

    fn write(stored: &[Condition], outcome: &Outcome, second: i64) -> Vec<Condition> {
        let now = Timestamp::from_second(second).unwrap();
        merge(stored, standard(outcome, None), &[&STANDARD[..], &["Peer"]].concat(), Some(3), now)
    }

    fn summary(conditions: &[Condition]) -> Vec<String> {
        let since = |c: &Condition| c.last_transition_time.as_ref().map_or(0, |t| t.0.as_second());
        conditions.iter().map(|c| format!("{}={}@{}", c.type_, c.status, since(c))).collect()
    }

    #[test]
    fn reconciling_and_stalled_exclude_each_other_and_go_when_false() {
        let waiting = write(&[], &Err(Problem::waiting("Creating", "m")), 1);
        assert_eq!(summary(&waiting), ["Ready=False@1", "Reconciling=True@1"]);
        let stalled = write(&waiting, &Err(Problem::terminal("InvalidSpec", "m")), 2);
        assert_eq!(summary(&stalled), ["Ready=False@1", "Stalled=True@2"]);
        let ready = write(&stalled, &Ok(Ready::new("Synced", "m")), 3);
        assert_eq!(summary(&ready), ["Ready=True@3"]);
        assert_eq!(ready[0].observed_generation, Some(3));
    }

    #[test]
    fn the_same_outcome_later_changes_nothing() {
        let outcome = Err(Problem::retry("Throttled", "m"));
        let first = write(&[], &outcome, 1);
        assert_eq!(write(&first, &outcome, 99), first);
    }

    #[test]
    fn a_strangers_condition_survives_and_a_stale_one_of_ours_does_not() {
        let stored = ["Other", "Peer"].map(|type_| Condition::new(type_, Truth::True, "R", "m"));
        let written = write(&stored, &Ok(Ready::new("Synced", "m")), 1);
        assert_eq!(summary(&written), ["Ready=True@1", "Other=True@0"]);
    }
}
