//! The id and the record, which outlive a restore.
//!
//! A backup keeps annotations but neither the UID nor the status, so all that recovery needs is
//! in two annotations: the id, and a record of what was done in the cloud under that id.

use std::collections::BTreeSet;

use kube::{Resource, api::ObjectMeta};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    controls::Annotations,
    format::{self, Unreadable},
};
use crate::{digest::digest, kube::annotation_size, problem::Problem, text};

pub const ID: &str = "hawser.dev/id";
pub const RECORD: &str = "hawser.dev/record";

/// The API server's limit on all of an object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const ROOM_FOR_RECORD: usize = 8 << 10;

/// Who an object is, to the cloud. The id counts only together with the namespace and name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub id: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Identity {
    /// The idempotency token of one attempt to create. Restarts and spec edits do not change it.
    pub fn token(&self, attempt: u32) -> String {
        digest(&(&self.id, &self.namespace, &self.name, attempt))
    }
}

/// The content of the record annotation: the core's own entries, then the reconciler's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredRecord<R> {
    /// The object that this was written for. On any other it came with a copied manifest.
    of: String,
    /// The UID of the cluster that it was written in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The UID of a restored object, once the restore has been seen to be complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored_as: Option<String>,
    /// The keys of the tags that were set for the object. No other tag is removed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tag_keys: BTreeSet<String>,
    /// The digest of the inputs that the cloud was last seen to match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<String>,
    /// The resource is not complete yet, so fields whose drift is ignored still follow the spec.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_creating: bool,
    #[serde(flatten)]
    pub record: R,
}

pub(crate) fn read<R: Default + DeserializeOwned>(
    kind: &str,
    meta: &ObjectMeta,
) -> Result<(Identity, StoredRecord<R>), Problem> {
    let annotation = |key| meta.annotations.as_ref()?.get(key).map(|value| text::trim(value));
    let namespace = meta.namespace.clone().unwrap_or_default();
    let name = meta.name.clone().unwrap_or_default();
    let of = format!("{kind}/{namespace}/{name}");

    let stored = annotation(RECORD).map(format::read::<StoredRecord<R>>).transpose().map_err(|error| match error {
        Unreadable::Later(_) => {
            Problem::terminal("LaterVersion", format!("annotation {RECORD}: {error}. Until then nothing is changed"))
        }
        Unreadable::Damaged(_) => {
            let fault = format!("{error}; the controller writes this annotation, so undo the edit or remove it");
            Problem::invalid(format!("annotation {RECORD}"), fault)
        }
    })?;
    let is_copy = stored.as_ref().is_some_and(|content| content.of != of);
    let id = match annotation(ID).filter(|_| !is_copy) {
        Some(id) => parse_id(id)?,
        None => meta.uid.clone().unwrap_or_default(),
    };
    let (cluster, restored_as, tag_keys, settled, is_creating, record) = Default::default();
    let blank = || StoredRecord { of, cluster, restored_as, tag_keys, settled, is_creating, record };
    Ok((Identity { id, namespace, name }, stored.filter(|_| !is_copy).unwrap_or_else(blank)))
}

/// The record of another object, if it has a sound one of its own.
pub fn record_of<R: Default + DeserializeOwned, K: Resource<DynamicType: Default>>(object: &K) -> Option<R> {
    read(&K::kind(&Default::default()), object.meta()).ok().map(|(_, content)| content.record)
}

/// The id of another object, if it has a sound one.
pub fn id_of<K: Resource<DynamicType = ()>>(object: &K) -> Option<String> {
    let read = read::<serde_json::Map<String, serde_json::Value>>(&K::kind(&()), object.meta());
    read.ok().map(|(identity, _)| identity.id)
}

fn parse_id(id: &str) -> Result<String, Problem> {
    uuid::Uuid::parse_str(id).map(|id| id.to_string()).map_err(|_| {
        let fault =
            format!("{} is not a UID; copy it from the cloud resource's {ID} tag, or remove it", text::quote(id));
        Problem::invalid(format!("annotation {ID}"), fault)
    })
}

pub(crate) fn annotations<R: Serialize>(identity: &Identity, content: &StoredRecord<R>) -> Annotations {
    [(ID.to_owned(), identity.id.clone()), (RECORD.to_owned(), format::write(content))].into()
}

/// A record that could be stored before a create and not after it would leave the resource unrecorded.
pub(crate) fn check_room(annotations: &Annotations) -> Result<(), Problem> {
    let others = annotations.iter().filter(|(key, _)| *key != RECORD);
    if others.map(|(key, value)| key.len() + annotation_size(key, value)).sum::<usize>() + ROOM_FOR_RECORD
        <= MAX_ANNOTATION_BYTES
    {
        return Ok(());
    }
    let fix = "remove some, or use kubectl apply --server-side, which stores no copy of the manifest";
    Err(Problem::invalid("metadata.annotations", format!("they leave under 8 of 256 KiB for {RECORD}; {fix}")))
}

/// Whether an object's annotations say all that the `wanted` ones do.
pub(crate) fn is_stored(wanted: &Annotations, stored: &Annotations) -> bool {
    wanted.iter().all(|(key, wanted)| {
        stored.get(key).is_some_and(|stored| stored == wanted || (key == RECORD && format::is_alike(stored, wanted)))
    })
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    const FIRST_UID: &str = "11111111-1111-4111-8111-11111111111a";
    const SECOND_UID: &str = "22222222-2222-4222-8222-222222222222";

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Record {
        arn: Option<String>,
    }

    fn open(name: &str, uid: &str, annotations: Annotations) -> Result<(Identity, StoredRecord<Record>), Problem> {
        let meta = ObjectMeta {
            namespace: Some("web".into()),
            name: Some(name.into()),
            uid: Some(uid.into()),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        };
        read("Share", &meta)
    }

    fn original() -> (Identity, Annotations) {
        let (identity, mut content) = open("shop", FIRST_UID, Annotations::new()).unwrap();
        content.record.arn = Some("arn:1".into());
        let stored = annotations(&identity, &content);
        (identity, stored)
    }

    #[test]
    fn the_stored_form_is_fixed() {
        let (_, stored) = original();
        assert_eq!(stored[ID], FIRST_UID);
        assert_eq!(stored[RECORD], r#"{"version":2,"of":"Share/web/shop","arn":"arn:1"}"#);
    }

    #[test]
    fn an_earlier_record_needs_no_write_and_a_later_one_is_not_read() {
        let stored =
            |record: &str| [(ID.to_owned(), FIRST_UID.to_owned()), (RECORD.to_owned(), record.to_owned())].into();
        assert!(is_stored(&original().1, &stored(r#"{"of":"Share/web/shop","arn":"arn:1"}"#)));
        assert!(!is_stored(&original().1, &stored(r#"{"of":"Share/web/shop","arn":"arn:2"}"#)));
        let problem = open("shop", FIRST_UID, stored(r#"{"version":3,"of":[],"arn":{}}"#)).unwrap_err();
        assert_eq!(problem.reason, "LaterVersion");
    }

    #[test]
    fn a_restored_object_keeps_its_identity_and_record() {
        let (before, stored) = original();
        let (after, content) = open("shop", SECOND_UID, stored).unwrap();
        assert_eq!(after.token(0), before.token(0));
        assert_ne!(after.token(1), before.token(0));
        assert_eq!(content.record.arn.as_deref(), Some("arn:1"));
    }

    #[test]
    fn a_copied_manifest_is_a_new_object() {
        let (identity, content) = open("copy", SECOND_UID, original().1).unwrap();
        assert_eq!(identity.id, SECOND_UID);
        assert_eq!(content.record, Record::default());
    }

    #[test]
    fn an_id_given_by_hand_counts_only_with_the_name() {
        let by_hand = || [(ID.to_owned(), format!("{}\n", FIRST_UID.to_uppercase()))].into();
        assert_eq!(open("shop", SECOND_UID, by_hand()).unwrap().0, original().0);
        assert_ne!(open("copy", SECOND_UID, by_hand()).unwrap().0.token(0), original().0.token(0));
    }

    #[test]
    fn a_damaged_annotation_is_named_and_not_overwritten() {
        for key in [ID, RECORD] {
            let problem = open("shop", FIRST_UID, [(key.to_owned(), "{oops".to_owned())].into()).unwrap_err();
            assert!(problem.message.starts_with(&format!("annotation {key}: ")), "{problem}");
        }
    }

    #[test]
    fn the_id_and_the_record_keep_the_laws_of_a_parser() {
        let read = |key: &'static str| {
            move |value: &str| {
                let read = open("shop", FIRST_UID, [(key.to_owned(), value.to_owned())].into());
                read.map(|(identity, content)| annotations(&identity, &content)[key].clone())
            }
        };
        let id = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
        Parser::of(id, read(ID))
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage(id, &["is not a UID"]);
        Parser::of(
            r#"\{"version":2,"of":"Share/web/shop"(,"settled":"[a-f]{8}")?,"arn":(null|"[a-z:]{1,9}")\}"#,
            read(RECORD),
        )
        .round_trips()
        .ignores_padding()
        .withstands_damage(r#"\{"version":2,"of":"Share/web/shop",.*\}"#, &["undo the edit or remove it", "upgrade"]);
    }
}
