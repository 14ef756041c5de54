//! JSON without what says nothing.

use serde_json::{Value, json};

/// Without the fields that are null or empty, at any depth.
pub fn without_blanks(value: Value) -> Value {
    let is_blank = |field: &Value| field.is_null() || *field == json!([]) || *field == json!({});
    match value {
        Value::Array(items) => items.into_iter().map(without_blanks).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, field)| (key, without_blanks(field)))
            .filter(|(_, field)| !is_blank(field))
            .collect(),
        other => other,
    }
}
