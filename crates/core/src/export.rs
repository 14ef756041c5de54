//! What a controller tells `export`: which resources there are in the cloud, and a manifest for each.

use serde_json::Value;

use crate::resource::{controls::Annotations, tags::Tags};

/// Which resources are asked for, and where their objects are to be.
#[derive(Clone, Debug, Default)]
pub struct ExportRequest {
    /// Patterns in which `*` stands for any text. One must match.
    pub(crate) names: Vec<String>,
    /// Each must be there, with its value if it has one.
    pub(crate) tags: Vec<(String, Option<String>)>,
    /// As `-n` names it.
    pub namespace: Option<String>,
    /// For where nothing else says.
    pub default_namespace: String,
}

impl ExportRequest {
    pub fn wants(&self, name: &str, tags: &Tags) -> bool {
        let has = |(key, value): &(String, Option<String>)| {
            tags.get(key).is_some_and(|live| value.as_ref().is_none_or(|value| value == live))
        };
        (self.names.is_empty() || self.names.iter().any(|pattern| matches(pattern, name))) && self.tags.iter().all(has)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(&self.default_namespace)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// One resource in the cloud. Those that are not wanted are listed too, so that a filter changes no object's name.
pub struct Exportable {
    pub arn: String,
    pub name: String,
    pub tags: Tags,
    /// Or why it is skipped.
    pub manifest: Result<Draft, String>,
}

/// A manifest without its name. The core adds the deletion policy.
#[derive(Default)]
pub struct Draft {
    /// None for a cluster-scoped kind.
    pub namespace: Option<String>,
    /// Those that adopt the resource.
    pub annotations: Annotations,
    pub spec: Value,
    /// The fields whose value in the cloud a spec cannot express, each with the reason. Their drift is ignored.
    pub inexpressible: Vec<(&'static str, String)>,
    /// Printed as comments.
    pub remarks: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, expected) in [
            ("prod-eu-1", true),
            ("PROD-*", true),
            ("*-1", true),
            ("*eu*", true),
            ("p*d*u*1", true),
            ("*", true),
            ("prod", false),
            ("*us*", false),
            ("prod-eu*eu-1", false),
        ] {
            assert_eq!(matches(pattern, "prod-eu-1"), expected, "{pattern}");
        }
    }
}
