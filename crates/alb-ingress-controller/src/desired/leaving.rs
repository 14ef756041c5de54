//! An Ingress that has moved to another class keeps its old routes until that serves it, and while DNS caches expire.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{class::Class, options::Options};
use crate::{
    api::{
        Ingress,
        annotations::{CLASS_CHANGE_GRACE, Layer, Place},
    },
    model::{Leaving, Record},
};

/// The record must stay small. Any more keep their routes only until they have another address.
const MAX_RECORDED: usize = 500;

/// Those of `leavers` that keep their routes for now, each with what it is told, and what to record of them.
pub(super) fn within_grace<'a>(
    leavers: impl Iterator<Item = &'a Ingress>,
    class: &Class<'_>,
    record: &Record,
    now: Timestamp,
) -> (Vec<(&'a Ingress, Option<String>)>, Leaving) {
    let (mut kept, mut leaving) = (Vec::new(), Leaving::new());
    for ingress in leavers {
        let layers = [Layer { place: Place::Ingress, meta: &ingress.metadata }, class.layer];
        let grace = Options::read_grace(&layers).unwrap_or(class.options.class_change_grace);
        let uid = ingress.metadata.uid.clone().unwrap_or_default();
        // A proxy behind this load balancer publishes the same address.
        let is_elsewhere = ingress.has_foreign_status || !ingress.has_address(record.address.as_deref());
        let has_moved = !ingress.addresses.is_empty() && is_elsewhere;
        let moved_at = record.leaving.get(&uid).copied().flatten().or(has_moved.then_some(now));
        if grace == SignedDuration::ZERO || moved_at.is_some_and(|moved_at| now.duration_since(moved_at) >= grace) {
            continue;
        }
        let notice = format!(
            "spec.ingressClassName: IngressClass {} keeps serving the old routes until {grace:#} after the new class does; \
             to end that now, set {CLASS_CHANGE_GRACE} to 0",
            class.owner
        );
        kept.push((ingress, Some(notice)));
        if leaving.len() < MAX_RECORDED {
            leaving.insert(uid, moved_at);
        }
    }
    (kept, leaving)
}
