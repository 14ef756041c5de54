//! The finalizer. It is stored before the first cloud write, and removed only once the resource is
//! proven gone or is retained.

use kube::{Resource, ResourceExt};

pub fn is_on(object: &impl Resource, finalizer: &str) -> bool {
    object.finalizers().iter().any(|held| held == finalizer)
}

/// The object's finalizers with this one. A merge patch must carry the whole list.
pub(crate) fn added<'a>(object: &'a impl Resource, finalizer: &'a str) -> Vec<&'a str> {
    object.finalizers().iter().map(String::as_str).chain((!is_on(object, finalizer)).then_some(finalizer)).collect()
}

pub(crate) fn removed<'a>(object: &'a impl Resource, finalizer: &str) -> Vec<&'a String> {
    object.finalizers().iter().filter(|held| *held != finalizer).collect()
}
