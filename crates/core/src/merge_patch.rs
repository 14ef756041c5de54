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

pub fn apply(target: &mut Map<String, Value>, patch: Map<String, Value>) {
    for (key, value) in patch {
        match (target.get_mut(&key), value) {
            (_, Value::Null) => drop(target.remove(&key)),
            (Some(Value::Object(target)), Value::Object(patch)) => apply(target, patch),
            (_, Value::Object(patch)) => {
                let mut fresh = Map::new();
                apply(&mut fresh, patch);
                target.insert(key, Value::Object(fresh));
            }
            (_, value) => drop(target.insert(key, value)),
        }
    }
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
        let mut live = before.clone();
        live.insert("unknown".into(), json!(1));

        apply(&mut live, between(&before, &after));

        assert_eq!(json!(live), json!({ "nested": { "kept": 1 }, "list": [2], "unknown": 1 }));
    }
}
