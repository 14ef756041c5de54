//! The state of the cloud and the cluster, without what differs between two good runs. Pure.

use std::{collections::BTreeMap, sync::LazyLock};

use harness::json::{at, fields, text};
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::oracle::Resource;

/// They count the steps on the way, which a fault may add to.
const COUNTERS: [&str; 2] = ["observedGeneration", "version"];

static MADE_UP: LazyLock<Result<Regex, regex_lite::Error>> =
    LazyLock::new(|| Regex::new(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|^version \d+"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot(BTreeMap<String, Value>);

impl Snapshot {
    pub fn new(resources: &[Resource], objects: &[Value]) -> Self {
        let in_cloud = resources.iter().map(|each| (each.name.clone(), json!([each.serves, each.settings])));
        let in_cluster = objects.iter().map(|object| {
            let parts = json!({
                "isDeleting": at(object, "/metadata/deletionTimestamp").is_string(),
                "finalizers": at(object, "/metadata/finalizers"),
                "annotations": fields(object, "/metadata/annotations").map(|(key, _)| key).collect::<Vec<_>>(),
                "isSettled": text(object, "/metadata/annotations/hawser.dev~1record").contains("\"settled\""),
                "isCurrent": is_current(object),
                // A route that has lost its last parent is like one that never had any.
            "status": Some(at(object, "/status")).filter(|status| **status != json!({ "parents": [] })),
            });
            (format!("{} {}", text(object, "/kind"), text(object, "/metadata/name")), parts)
        });
        Self(in_cloud.chain(in_cluster).map(|(name, value)| (name, plain(value, resources))).collect())
    }

    /// With no field of these names, and no condition of these types, in any status.
    pub fn without(&self, names: &[&str]) -> Self {
        let mut parts = self.0.clone();
        parts.values_mut().filter_map(|part| part.get_mut("status")).for_each(|status| remove(status, names));
        Self(parts)
    }

    /// A line for each value that is not as in `clean`.
    pub fn differences(&self, clean: &Self) -> Vec<String> {
        let mut lines = Vec::new();
        compare("", &json!(self.0), &json!(clean.0), &mut lines);
        lines
    }
}

/// Whether the status describes the present spec, where the kind is one of our CRDs.
pub fn is_current(object: &Value) -> bool {
    let is_ours = [".k8s.aws/", ".hawser.dev/"].iter().any(|group| text(object, "/apiVersion").contains(group));
    !is_ours || at(object, "/status/observedGeneration") == at(object, "/metadata/generation")
}

/// With lists sorted, each resource's ids replaced by its name, and other UUIDs, times and counts blanked.
fn plain(value: Value, resources: &[Resource]) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| !COUNTERS.contains(&key.as_str()))
            .map(|(key, value)| (key, plain(value, resources)))
            .collect(),
        Value::Array(items) => {
            let mut items: Vec<Value> = items.into_iter().map(|item| plain(item, resources)).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::String(mut text) if text.contains(|c: char| c.is_ascii_digit()) => {
            for Resource { name, ids, .. } in resources {
                text = ids.iter().fold(text, |text, id| text.replace(id, &format!("<{name}>")));
            }
            MADE_UP.as_ref().map_or_else(|_| text.as_str().into(), |made_up| made_up.replace_all(&text, "…").into())
        }
        other => other,
    }
}

fn remove(value: &mut Value, names: &[&str]) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !names.contains(&name.as_str()));
            fields.values_mut().for_each(|field| remove(field, names));
        }
        Value::Array(items) => {
            items.retain(|item| !names.contains(&text(item, "/type")));
            for item in &mut *items {
                remove(item, names);
            }
            items.sort_by_cached_key(Value::to_string);
        }
        _ => {}
    }
}

fn compare(path: &str, found: &Value, clean: &Value, lines: &mut Vec<String>) {
    match (found, clean) {
        _ if found == clean => {}
        (Value::Object(ours), Value::Object(theirs)) => {
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                let [found, clean] = [ours, theirs].map(|side| side.get(key).unwrap_or(&Value::Null));
                compare(&format!("{path}/{key}"), found, clean, lines);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).for_each(|(found, clean)| compare(path, found, clean, lines));
        }
        _ => lines.push(format!("{} is {found}, not {clean}", path.trim_start_matches('/'))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "arn:share/11111111-1111-4111-8111-111111111111";
    const SECOND: &str = "arn:share/22222222-2222-4222-8222-222222222222";

    fn snapshot(arn: &str, status: &Value) -> Snapshot {
        let share = Resource { name: "share".to_owned(), ids: vec![arn.to_owned()], ..Resource::default() };
        Snapshot::new(&[share], &[json!({ "kind": "Share", "metadata": { "name": "main" }, "status": status })])
    }

    #[test]
    fn ids_times_and_order_do_not_count_but_pointing_at_the_wrong_resource_does() {
        let clean = snapshot(FIRST, &json!({ "arn": FIRST, "at": "2030-01-01T00:00:00Z", "members": [1, 2] }));
        let status = |arn| json!({ "arn": arn, "at": "2031-02-02T10:00:00Z", "members": [2, 1] });
        assert_eq!(snapshot(SECOND, &status(SECOND)), clean);
        assert_eq!(
            snapshot(SECOND, &status(FIRST)).differences(&clean),
            [r#"Share main/status/arn is "arn:share/…", not "<share>""#]
        );
    }
}
