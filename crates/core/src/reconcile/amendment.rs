//! A plan's change to its own object.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{kube::Event, text};

/// A change to the object itself, as adoption makes. It is stored in one write with the record.
#[derive(Debug, Default)]
pub struct Amendment {
    /// None removes one.
    pub annotations: BTreeMap<String, Option<String>>,
    /// The id of an earlier object whose resource this one takes up.
    pub id: Option<String>,
    /// A merge patch.
    pub spec: Option<Value>,
}

impl Amendment {
    /// A warning if the spec that is filled in differs from what the user wrote, since Git will write that again.
    pub(super) fn overrides(&self, object: &Value) -> Option<Event> {
        let (declared, found) = (object.get("spec")?.as_object()?, self.spec.as_ref()?.as_object()?);
        let effect = |(field, declared): (&String, &Value)| match (declared, found.get(field)?) {
            (Value::Array(declared), Value::Array(found)) => {
                let removed = text::some_of(found.iter().filter(|item| !declared.contains(item)), ", ");
                (!removed.is_empty()).then(|| format!("remove {removed} from spec.{field}"))
            }
            (Value::Array(_) | Value::Object(_), _) => None,
            (declared, found) => (declared != found).then(|| format!("change spec.{field} from {found} to {declared}")),
        };
        let effects = text::some_of(declared.iter().filter_map(effect), "; ");
        let message = format!(
            "the spec is filled in from the cloud, and applying this manifest again would {effects}; correct the manifest first"
        );
        (!effects.is_empty()).then(|| Event::warning("ManifestDiffers", message))
    }
}
