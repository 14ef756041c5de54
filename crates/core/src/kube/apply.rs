//! What the API server would store if a manifest were applied. Pure.

use serde_json::{Map, Value, json};

use super::{merge_patch, stored::LAST_APPLIED};

/// A three-way merge, as kubectl and Helm make it: of what the manifest lacks, only what was declared before is removed.
///
/// `base` is the manifest as it was, if that is known.
pub(super) fn as_if_applied(live: &Value, manifest: &Value, base: Option<&Value>) -> Value {
    let mut merged = live.clone();
    json_patch::merge(&mut merged, &merge_patch::between(&declared_before(live, base), &declared(manifest)).into());
    if let Some(Value::Object(metadata)) = merged.get_mut("metadata") {
        metadata.retain(|_, field| *field != json!({}));
    }
    keep_node_ports(live, &mut merged);
    merged
}

/// Where nothing says which fields were declared, the manifest is taken to be the whole spec.
fn declared_before(live: &Value, base: Option<&Value>) -> Map<String, Value> {
    let last_applied = live.pointer("/metadata/annotations").and_then(|annotations| annotations.get(LAST_APPLIED));
    let last_applied = last_applied.and_then(|copy| serde_json::from_str(copy.as_str()?).ok());
    let managers = live.pointer("/metadata/managedFields").and_then(Value::as_array).into_iter().flatten();
    let applied = managers
        .filter(|entry| text(entry, "operation") == "Apply" || text(entry, "manager") == "helm")
        .filter(|entry| entry.get("subresource").is_none())
        .filter_map(|entry| entry.get("fieldsV1").map(field_names));
    let known = applied.chain(last_applied).chain(base.cloned()).reduce(|mut all, more| {
        json_patch::merge(&mut all, &more);
        all
    });
    declared(&known.unwrap_or_else(|| json!({ "spec": live.get("spec") })))
}

/// A set of managed fields, as an object that has those fields. A list counts as one field.
fn field_names(set: &Value) -> Value {
    let fields = set.as_object().into_iter().flatten();
    fields.filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, field_names(inner)))).collect()
}

/// A manifest without what only the API server and the controller set, which an export from a cluster still has.
fn declared(manifest: &Value) -> Map<String, Value> {
    let entries = |path| manifest.pointer(path).and_then(Value::as_object).cloned().unwrap_or_default();
    let mut fields = entries("");
    fields.retain(|key, value| key != "status" && !value.is_null());
    let metadata = json!({ "labels": entries("/metadata/labels"), "annotations": entries("/metadata/annotations") });
    fields.insert("metadata".to_owned(), metadata);
    fields.retain(|key, _| key != "apiVersion" && key != "kind");
    fields
}

/// A Service keeps the node ports that it was given, though its manifest does not name them.
fn keep_node_ports(live: &Value, merged: &mut Value) {
    let Some(spec) = merged.get_mut("spec").filter(|spec| ["NodePort", "LoadBalancer"].contains(&text(spec, "type")))
    else {
        return;
    };
    let is_local = text(spec, "type") == "LoadBalancer" && text(spec, "externalTrafficPolicy") == "Local";
    if let Some(spec) = spec.as_object_mut() {
        match live.pointer("/spec/healthCheckNodePort").filter(|_| is_local) {
            Some(port) => drop(spec.entry("healthCheckNodePort").or_insert(port.clone())),
            None if is_local => {}
            None => drop(spec.remove("healthCheckNodePort")),
        }
    }
    let before = live.pointer("/spec/ports").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let mut taken: Vec<Value> = ports(merged).filter_map(|port| port.get("nodePort").cloned()).collect();
    for field in ["port", "name"] {
        for port in ports(merged).filter(|port| port.get("nodePort").is_none_or(Value::is_null)) {
            let same = before.iter().filter(|old| old.get(field) == port.get(field));
            if let Some(kept) = same.filter_map(|old| old.get("nodePort")).find(|kept| !taken.contains(kept)) {
                taken.push(kept.clone());
                port.insert("nodePort".to_owned(), kept.clone());
            }
        }
    }
}

/// A dry run gives every Service the same node ports, and none of them will be its own.
pub(super) fn drop_dry_run_ports(sent: &Value, reply: &mut Value) {
    for (index, port) in ports(reply).enumerate() {
        if sent.pointer(&format!("/spec/ports/{index}/nodePort")).is_none_or(Value::is_null) {
            port.remove("nodePort");
        }
    }
    if sent.pointer("/spec/healthCheckNodePort").is_none() {
        reply.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("healthCheckNodePort"));
    }
}

fn ports(service: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    service
        .pointer_mut("/spec/ports")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_declared_before_is_removed() {
        let old = json!({ "metadata": { "annotations": { "declared": "1" } }, "spec": { "kept": 1, "dropped": 1 } });
        let fields =
            json!({ "f:metadata": { "f:annotations": { ".": {}, "f:declared": {} } }, "f:spec": { "f:dropped": {} } });
        let manifest = json!({ "metadata": {}, "spec": { "kept": 2 } });
        for (known, base, is_known) in [
            (json!({ "annotations": { LAST_APPLIED: old.to_string() } }), None, true),
            (json!({ "managedFields": [{ "operation": "Apply", "fieldsV1": fields }] }), None, true),
            (json!({ "managedFields": [{ "manager": "helm", "fieldsV1": fields }] }), None, true),
            (json!({}), Some(&old), true),
            (json!({ "managedFields": [{ "manager": "kubectl-edit", "fieldsV1": fields }] }), None, false),
        ] {
            let mut live = old.clone();
            json_patch::merge(
                &mut live,
                &json!({ "metadata": { "annotations": { "added": "1" } }, "spec": { "added": 1 } }),
            );
            json_patch::merge(&mut live, &json!({ "metadata": known }));
            let merged = as_if_applied(&live, &manifest, base);
            let spec = if is_known { json!({ "kept": 2, "added": 1 }) } else { json!({ "kept": 2 }) };
            assert_eq!(merged["spec"], spec, "{known}");
            let annotations = &merged["metadata"]["annotations"];
            assert_eq!((annotations["added"].is_null(), annotations["declared"].is_null()), (false, is_known));
        }
    }

    #[test]
    fn a_service_keeps_its_node_ports_by_number_or_by_name() {
        let service = |type_, ports| json!({ "spec": { "type": type_, "ports": ports } });
        let live = service("NodePort", json!([{ "name": "a", "port": 80, "nodePort": 30080 }]));
        for (type_, ports, expected) in [
            ("NodePort", json!([{ "name": "b", "port": 80 }]), json!([30080])),
            ("NodePort", json!([{ "name": "a", "port": 81 }]), json!([30080])),
            ("NodePort", json!([{ "name": "a", "port": 81 }, { "name": "b", "port": 80 }]), json!([null, 30080])),
            ("NodePort", json!([{ "name": "a", "port": 80, "nodePort": 30001 }]), json!([30001])),
            ("ClusterIP", json!([{ "name": "a", "port": 80 }]), json!([null])),
        ] {
            let mut merged = as_if_applied(&live, &service(type_, ports), None);
            assert_eq!(super::ports(&mut merged).map(|port| json!(port.get("nodePort"))).collect::<Value>(), expected);
        }
    }
}
