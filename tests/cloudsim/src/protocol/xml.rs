//! XML documents, written from JSON values.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::Value;

pub struct Dialect<'a> {
    pub namespace: &'a str,
    /// The element around each entry of a list.
    pub entry: &'a str,
}

impl Dialect<'_> {
    pub fn respond(&self, status: StatusCode, root: &str, children: &[Value]) -> Response {
        let content: String = children.iter().map(|child| self.content(child)).collect();
        let document = format!(r#"<{root} xmlns="{}">{content}</{root}>"#, self.namespace);
        (status, [(header::CONTENT_TYPE, "text/xml")], document).into_response()
    }

    fn content(&self, value: &Value) -> String {
        let element = |name: &str, value| format!("<{name}>{}</{name}>", self.content(value));
        match value {
            Value::Object(fields) => {
                fields.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| element(name, value)).collect()
            }
            Value::Array(entries) => entries.iter().map(|entry| element(self.entry, entry)).collect(),
            Value::String(text) => escape(text),
            other => other.to_string(),
        }
    }
}

/// XML has no way to write most control characters, and a message may quote any input.
fn escape(text: &str) -> String {
    let printable = text.replace(|c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\x0c', "\u{fffd}");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_become_elements() {
        for (value, wanted) in [
            (json!({ "A": { "B": 1 } }), "<A><B>1</B></A>"),
            (json!({ "A": ["x", { "B": true }] }), "<A><member>x</member><member><B>true</B></member></A>"),
            (json!({ "A": [], "B": null }), "<A></A>"),
            (json!("<a&b>\0"), "&lt;a&amp;b&gt;\u{fffd}"),
        ] {
            assert_eq!(Dialect { namespace: "", entry: "member" }.content(&value), wanted);
        }
    }
}
