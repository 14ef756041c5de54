//! A page with every field of a CRD.

use std::path::PathBuf;

use harness::json::text;
use serde_json::Value;

use super::NOTICE;

pub fn page(crd: &Value) -> (PathBuf, String) {
    let schema = crd.pointer("/spec/versions/0/schema/openAPIV3Schema").unwrap_or(&Value::Null);
    let (kind, group, version) =
        (text(crd, "/spec/names/kind"), text(crd, "/spec/group"), text(crd, "/spec/versions/0/name"));
    let scope = if text(crd, "/spec/scope") == "Cluster" { "cluster-wide" } else { "namespaced" };
    let mut lines = vec![
        format!(
            "<!-- {NOTICE} -->\n\n# {kind}\n\n`{group}/{version}`, {scope}. {}\n",
            cell(text(schema, "/description"))
        ),
        "| Field | Type | Limits | Meaning |\n|---|---|---|---|".to_owned(),
    ];
    rows("", schema, &mut lines);
    (format!("{}.md", kind.to_lowercase()).into(), lines.join("\n") + "\n")
}

fn rows(prefix: &str, parent: &Value, lines: &mut Vec<String>) {
    for (name, field) in parent.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let is_required =
            parent.get("required").and_then(Value::as_array).is_some_and(|all| all.iter().any(|one| one == name));
        let item = field.get("items").unwrap_or(field);
        let path = format!("{prefix}{name}{}", if field.get("items").is_some() { "[]" } else { "" });
        let type_ = if item.get("additionalProperties").is_some() { "map" } else { text(item, "/type") };
        let mut bounds: Vec<String> =
            is_required.then(|| "required".to_owned()).into_iter().chain(limits(field)).collect();
        bounds.extend(field.get("items").into_iter().flat_map(limits));
        lines.push(format!(
            "| `{path}` | {type_} | {} | {} |",
            cell(&bounds.join("; ")),
            cell(text(field, "/description"))
        ));
        rows(&format!("{path}."), item, lines);
    }
}

fn limits(field: &Value) -> impl Iterator<Item = String> {
    let wordings = [
        ("default", "default `", "`"),
        ("enum", "one of `", "`"),
        ("minimum", "at least ", ""),
        ("maximum", "at most ", ""),
        ("minItems", "at least ", " items"),
        ("maxItems", "at most ", " items"),
        ("maxLength", "at most ", " characters"),
        ("pattern", "`", "`"),
    ];
    let stated = wordings
        .into_iter()
        .filter_map(move |(key, before, after)| Some(format!("{before}{}{after}", shown(field.get(key)?))));
    let rules = field.get("x-kubernetes-validations").and_then(Value::as_array).into_iter().flatten();
    stated.chain(rules.map(|rule| text(rule, "/message").to_owned()))
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(choices) => {
            choices.iter().filter(|choice| !choice.is_null()).map(shown).collect::<Vec<_>>().join("`, `")
        }
        other => other.to_string().trim_end_matches(".0").to_owned(),
    }
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
