//! What `plan` expects of a permission whose edit has not been reconciled.

use hawser_core::{IgnoredFields, record, text};
use kube::ResourceExt;

use super::{
    desired::TEMPLATE,
    model::{Record, Template},
};
use crate::{ack::IGNORE_FIELD_DRIFT, api::Permission};

/// The version that it is about to get, if the record shows that its template was edited.
pub fn next_version(object: &Permission) -> Option<u32> {
    let settled = record::record_of::<Record, _>(object)?.notes.settled_version?;
    let wanted = Template::new(text::trim(object.spec.policy_template.as_deref()?));
    let ignored =
        IgnoredFields::read(object.annotations(), Some(IGNORE_FIELD_DRIFT), &[TEMPLATE, hawser_core::ignored::TAGS])
            .ok()?;
    settled.number.checked_add(1).filter(|_| wanted.digest != settled.template && !ignored.has(TEMPLATE))
}
