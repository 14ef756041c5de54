//! Gateway API's objects, in few words, and stand-ins for its CRDs. The conformance suite runs with the real ones.

use serde_json::{Value, json};

use crate::{
    Api,
    manifests::{self, metadata},
    wait,
};

pub const API: &str = "gateway.networking.k8s.io/v1";
pub const CLASS: &str = "stackit";
pub const KINDS: [&str; 5] = ["GatewayClass", "Gateway", "ListenerSet", "HTTPRoute", "ReferenceGrant"];
pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// They take any field, and fill in no default.
pub fn install(api: &Api) -> anyhow::Result<()> {
    for kind in KINDS {
        let (name, schema) =
            (definition(kind), json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true }));
        let version = |name: &str| json!({ "name": name, "served": true, "storage": name == "v1", "subresources": { "status": {} }, "schema": { "openAPIV3Schema": schema } });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": name, "annotations": { "api-approved.kubernetes.io": "unapproved" } },
            "spec": {
                "group": "gateway.networking.k8s.io",
                "scope": if kind == "GatewayClass" { "Cluster" } else { "Namespaced" },
                "names": { "kind": kind, "plural": manifests::plural(kind) },
                "versions": if kind == "ReferenceGrant" { vec![version("v1"), version("v1beta1")] } else { vec![version("v1")] },
            },
        });
        api.apply(&format!("{DEFINITIONS}/{name}"), &definition, true)?;
    }
    // A new CRD's storage answers 429 until its cache is filled.
    KINDS.iter().try_for_each(|kind| {
        wait::until("a CRD", || Ok(api.get(&manifests::collection(API, kind, "")).ok().flatten().map(drop)))
    })
}

pub fn definition(kind: &str) -> String {
    format!("{}.gateway.networking.k8s.io", manifests::plural(kind))
}

/// Of `lines`, those of the form `KEY: VALUE` are annotations, as for an [Ingress](manifests::ingress).
pub fn object(kind: &str, key: &str, lines: &[&str], spec: &Value) -> Value {
    json!({ "apiVersion": API, "kind": kind, "metadata": metadata(key, lines), "spec": spec })
}

pub fn class() -> Value {
    object("GatewayClass", CLASS, &[], &json!({ "controllerName": "hawser.dev/stackit-alb" }))
}

/// Each line is `NAME PROTOCOL PORT [HOSTNAME] [SECRET]`, where the hostname `-` is none. All namespaces may attach.
pub fn gateway(key: &str, lines: &[&str]) -> Value {
    let all = json!({ "namespaces": { "from": "All" } });
    object(
        "Gateway",
        key,
        lines,
        &json!({ "gatewayClassName": CLASS, "listeners": listeners(lines), "allowedListeners": all }),
    )
}

pub fn listener_set(key: &str, gateway: &str, lines: &[&str]) -> Value {
    object("ListenerSet", key, lines, &json!({ "parentRef": reference(gateway), "listeners": listeners(lines) }))
}

fn listeners(lines: &[&str]) -> Value {
    let listener = |line: &&str| {
        let mut words = line.split(' ');
        let [name, protocol, port, hostname, secret] = [(); 5].map(|()| words.next().filter(|word| *word != "-"));
        without_nulls(json!({
            "name": name,
            "protocol": protocol,
            "port": port.and_then(|port| port.parse::<u16>().ok()),
            "hostname": hostname,
            "tls": secret.map(|secret| json!({ "certificateRefs": [reference(secret)] })),
            "allowedRoutes": { "namespaces": { "from": "All" } },
        }))
    };
    lines.iter().filter(|line| !line.contains(": ")).map(listener).collect()
}

/// `parent` is `[ListenerSet ]NAMESPACE/NAME[#SECTION]`. Each line is `host HOSTNAME`, or a rule: `/PATH [CONDITION…] SERVICE`,
/// where `=/PATH` is exact, and a condition is `HEADER=VALUE` or `?PARAMETER=VALUE`.
pub fn route(key: &str, parent: &str, lines: &[&str]) -> Value {
    let hostnames: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("host ")).collect();
    let rules = lines.iter().filter(|line| !line.contains(": ")).filter_map(|line| {
        let (path, rest) = line.split_once(' ').filter(|(first, _)| *first != "host")?;
        let (kind, path) = path.strip_prefix('=').map_or(("PathPrefix", path), |path| ("Exact", path));
        let conditions = |is_query: bool| {
            let pairs = rest.split(' ').filter(|word| word.starts_with('?') == is_query).filter_map(|word| word.split_once('='));
            pairs.map(|(name, value)| json!({ "name": name.trim_start_matches('?'), "value": value })).collect::<Value>()
        };
        let mut backend = reference(rest.rsplit(' ').next()?);
        backend.as_object_mut()?.insert("port".to_owned(), json!(80));
        let matches = json!([{ "path": { "type": kind, "value": path }, "headers": conditions(false), "queryParams": conditions(true) }]);
        Some(json!({ "matches": matches, "backendRefs": [backend] }))
    });
    let spec = json!({ "parentRefs": [reference(parent)], "hostnames": hostnames, "rules": rules.collect::<Value>() });
    object("HTTPRoute", key, lines, &spec)
}

/// It lets the objects of kind `from` in `namespace` refer to those of kind `to`.
pub fn grant(key: &str, from: &str, namespace: &str, to: &str) -> Value {
    let from = json!({ "group": "gateway.networking.k8s.io", "kind": from, "namespace": namespace });
    object("ReferenceGrant", key, &[], &json!({ "from": [from], "to": [{ "group": "", "kind": to }] }))
}

fn reference(text: &str) -> Value {
    let (kind, text) = text.split_once(' ').map_or((None, text), |(kind, rest)| (Some(kind), rest));
    let (text, section) = text.split_once('#').map_or((text, None), |(key, section)| (key, Some(section)));
    let (namespace, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
    without_nulls(json!({ "kind": kind, "namespace": namespace, "name": name, "sectionName": section }))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
