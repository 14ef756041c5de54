//! What an export asks for, validated.

use derive_more::Display;
use hawser_core::{
    FieldErrors, Key, Problem, check_name,
    text::{self, given},
};
use serde::Serialize;
use serde_json::Value;

use crate::api::{FieldExport, FieldExportSpec};

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub path: String,
    /// The object that the path is run on.
    pub source: Value,
    pub slot: Slot,
}

/// One key of a config map or a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
#[display("key {key} of {} {object}", self.kind())]
pub struct Slot {
    pub is_secret: bool,
    pub object: Key,
    pub key: String,
}

impl Slot {
    pub fn of(export: &FieldExport, may_cross_namespaces: bool) -> Result<Self, Problem> {
        let (to, own) = (&export.spec.to, Key::of(export));
        let own_namespace = own.namespace.as_deref().unwrap_or_default();
        let (namespace, name) = (given(to.namespace.as_ref()).unwrap_or(own_namespace), text::trim(&to.name));
        if namespace != own_namespace && !may_cross_namespaces {
            return Err(Problem::not_allowed("spec.to.namespace", "--enable-cross-namespace"));
        }
        let key = given(to.key.as_ref()).map_or_else(|| format!("{own_namespace}.{}", own.name), str::to_owned);
        let kind = text::trim(&to.kind).to_ascii_lowercase();

        let mut errors = FieldErrors::default();
        errors.check("spec.to.namespace", check_name(namespace));
        errors.check("spec.to.name", check_name(name));
        errors.check("spec.to.key", check_key(&key));
        if !["configmap", "secret"].contains(&kind.as_str()) {
            errors.add("spec.to.kind", format!("{} is not valid; use configmap or secret", text::quote(&to.kind)));
        }
        errors.into_result().map(|()| Self {
            is_secret: kind == "secret",
            object: Key::new(Some(namespace), name),
            key,
        })
    }

    pub fn kind(&self) -> &'static str {
        if self.is_secret { "Secret" } else { "ConfigMap" }
    }
}

fn check_key(key: &str) -> Result<(), String> {
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_plain && key.len() <= 253 && key != "." && !key.starts_with("..") {
        return Ok(());
    }
    Err(format!("{} is not a key; use up to 253 letters, digits, '-', '_' and '.'", text::quote(key)))
}

pub fn path(spec: &FieldExportSpec) -> Result<String, Problem> {
    match text::trim(&spec.from.path) {
        path if (1..=MAX_PATH_BYTES).contains(&path.len()) => Ok(path.to_owned()),
        _ => Err(Problem::invalid("spec.from.path", format!("write a jq path of 1 to {MAX_PATH_BYTES} bytes"))),
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::json;

    use super::*;

    fn export(path: &str, kind: &str, key: &str) -> FieldExport {
        let from = json!({ "path": path, "resource": { "group": "g", "kind": "K", "name": "n" } });
        let spec = json!({ "from": from, "to": { "kind": kind, "name": "n", "key": key } });
        serde_json::from_value(json!({ "metadata": { "namespace": "web", "name": "e" }, "spec": spec })).unwrap()
    }

    #[test]
    fn a_slot_keeps_the_laws_of_a_parser() {
        Parser::of("ConfigMap|Secret", |kind| Slot::of(&export(".", kind, "k"), false).map(|slot| slot.kind()))
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage("ConfigMap|Secret", &["use configmap or secret"]);
        Parser::of("[a-zA-Z_][a-z.-]{0,8}", |key| Slot::of(&export(".", "secret", key), false).map(|slot| slot.key))
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"\.?[\w-][\w.-]*", &["is not a key"]);
    }

    #[test]
    fn a_path_is_taken_up_to_its_limit() {
        let is_taken = |length| path(&export(&".".repeat(length), "secret", "k").spec).is_ok();
        assert!(is_taken(MAX_PATH_BYTES) && !is_taken(MAX_PATH_BYTES + 1));
    }
}
