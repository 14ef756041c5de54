//! How our CRDs stand to an upstream controller's.

use serde_json::Value;

pub fn schema_of(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

/// Every field of `theirs` is in `ours` with the same type, and nothing more is required.
pub fn check_superset(path: &str, theirs: &Value, ours: &Value) {
    assert_eq!(ours["type"], theirs["type"], "the type of {path}");
    for required in ours["required"].as_array().into_iter().flatten() {
        assert!(
            theirs["required"].as_array().is_some_and(|list| list.contains(required)),
            "{path} requires {required}"
        );
    }
    for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
        if !path.is_empty() || ["spec", "status"].contains(&name.as_str()) {
            check_superset(&format!("{path}.{name}"), field, &ours["properties"][name]);
        }
    }
    if theirs["items"].is_object() {
        check_superset(&format!("{path}[]"), &theirs["items"], &ours["items"]);
    }
}
