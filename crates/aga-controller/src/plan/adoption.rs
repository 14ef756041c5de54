//! Fills in the spec of an object that adopts an accelerator and declares no listeners.

use hawser_core::{Amendment, tags};
use serde_json::json;

use super::PlanInput;
use crate::{
    desired::{Desired, Listeners},
    manifest::{self, Naming},
    marks,
    model::Live,
};

/// It is due after a replace too, which puts the empty spec back.
pub fn fill_in(input: &PlanInput<'_>, desired: &Desired, live: &Live) -> Option<Amendment> {
    let is_empty = matches!(&desired.listeners, Listeners::Declared(listeners) if listeners.is_empty());
    let is_due = !input.owner.owns(&live.tags) || !live.listeners.is_empty();
    if !(is_empty && is_due && desired.adopt.as_ref() == Some(&live.accelerator.arn)) {
        return None;
    }
    let has_name = desired.name != input.owner.default_name(desired.address_type);
    let kept = desired
        .tags
        .diff(&live.tags)
        .remove
        .into_iter()
        .filter(|key| key != tags::RELEASED && !tags::is_ownership_key(key) && !marks::is_mark(key));
    let spec = json!({
        "name": if has_name { &desired.name } else { &live.accelerator.name },
        "enabled": manifest::unless(live.accelerator.is_enabled, true),
        "ipAddressType": live.accelerator.address_type,
        "tags": kept.filter_map(|key| live.tags.get_key_value(&key)).map(|(key, value)| (key.clone(), value.clone())).collect::<tags::Tags>(),
        "listeners": manifest::listeners(live, &Naming { namespace: "", reference: &|_| None }),
        "delegations": manifest::delegations(live),
    });
    Some(Amendment { spec: Some(spec), ..Amendment::default() })
}
