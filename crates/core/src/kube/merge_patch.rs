//! JSON merge patches (RFC 7386).

use serde_json::{Map, Value};

/// The patch that turns `before` into `after`. It names every field of `after`, changed or not.
pub(crate) fn between(before: &Map<String, Value>, after: &Map<String, Value>) -> Map<String, Value> {
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let set = after.iter().map(|(key, value)| match (before.get(key), value) {
        (Some(Value::Object(before)), Value::Object(after)) => (key.clone(), Value::Object(between(before, after))),
        _ => (key.clone(), value.clone()),
    });
    removed.chain(set).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_removes_what_is_gone_at_any_depth_and_spares_the_rest() {
        let fields = |value: Value| value.as_object().unwrap().clone();
        let before = fields(json!({ "gone": 1, "nested": { "gone": 1, "kept": 1 }, "list": [1, 2] }));
        let after = fields(json!({ "nested": { "kept": 1 }, "list": [2] }));
        let mut live = json!(before);
        live["unknown"] = json!(1);

        json_patch::merge(&mut live, &between(&before, &after).into());

        assert_eq!(live, json!({ "nested": { "kept": 1 }, "list": [2], "unknown": 1 }));
    }
}
