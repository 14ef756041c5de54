//! What an owning object remembers.

use hawser_core::{
    Effects, Problem,
    aws::{AccountId, CallError, Region},
    cloud::CloudError,
};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{accounts::RecordedLocation, arn::RamArn, cloud::classify};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<Notes> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arn: Option<RamArn>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Goes into the create's idempotency token. It advances only once the last create is known
    /// to have been refused, or what it made to be gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<Creation>,
    #[serde(flatten)]
    pub notes: Notes,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How the object came by its resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    #[default]
    Made,
    /// Adopted, or taken over from ACK.
    Inherited,
    /// Found while the object was read-only, which gives no right to change it.
    Observed,
}

/// A create that was, or may have been, sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Creation {
    pub requested_at: Timestamp,
    pub account: AccountId,
    pub region: Region,
    /// RAM has said that the token was used before, so something was made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_confirmed: bool,
}

impl<Notes: Default + PartialEq> Record<Notes> {
    /// The resource to look for first. Status is asked only where nothing was ever recorded.
    pub fn known_arn<'a>(&'a self, reported: Option<&'a RamArn>) -> Option<&'a RamArn> {
        self.arn.as_ref().or(reported.filter(|_| is_default(self)))
    }

    /// Where the resource is or may be, as far as that is settled.
    pub fn location(&self, reported: Option<&RamArn>) -> RecordedLocation {
        let of_arn = self.known_arn(reported).map(|arn| (arn.owner.clone(), arn.region.clone()));
        let of_create = || self.create.as_ref().map(|create| (create.account.clone(), create.region.clone()));
        let (account, region) = of_arn.or_else(of_create).unzip();
        RecordedLocation { account, region }
    }

    /// What must be stored before a create is sent.
    pub fn begin_create(&mut self, account: &AccountId, region: &Region, is_replacement: bool, now: Timestamp) {
        let (account, region) = (account.clone(), region.clone());
        *self = Self {
            attempt: self.attempt.wrapping_add(is_replacement.into()),
            create: Some(Creation { requested_at: now, account, region, is_confirmed: false }),
            ..Self::default()
        };
    }
}

/// Notes what a failed create says about its token.
pub fn fail_create<N: Clone + PartialEq>(effects: &mut Effects<Record<N>>, error: CallError) -> Problem {
    if error.is(&["IdempotentParameterMismatch"]) {
        effects.record.create.iter_mut().for_each(|create| create.is_confirmed = true);
        return Problem::waiting("Creating", "an earlier create went through; waiting for RAM to list what it made");
    }
    let sent = effects.record.attempt;
    effects.undo_if_refused(&error);
    // Throttling and a denial say nothing about the token, which may still guard an earlier create.
    if !(error.may_have_happened() || error.is_throttled() || error.is_denied()) {
        effects.record.attempt = sent.wrapping_add(1);
    }
    classify(error)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hawser_core::text;
    use properties::Parser;

    use super::*;

    #[test]
    fn a_stored_record_keeps_the_laws_of_a_parser() {
        let arn = r#""arn":"arn:aws:ram:eu-west-1:[0-9]{12}:(resource-share|permission)/[a-f]{4}""#;
        let create =
            r#""create":\{"requestedAt":"2030-01-1[0-9]T00:00:00Z","account":"[0-9]{12}","region":"eu-west-1"\}"#;
        let stored = format!(r#"\{{({arn}(,"origin":"inherited")?|"attempt":[1-9],{create})\}}"#);
        let read = |json: &str| {
            let record = serde_json::from_str::<Record<BTreeMap<String, bool>>>(json);
            record.and_then(|record| serde_json::to_string(&record)).map_err(|error| text::message(&error.to_string()))
        };
        Parser::of(&stored, read).round_trips().withstands_damage(r"\{.*\}", &["at line"]);
    }
}
