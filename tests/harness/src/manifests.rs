//! Built-in objects, in few words. A key is `NAMESPACE/NAME`.

use std::net::Ipv4Addr;

use serde_json::{Map, Value, json};

use crate::{json::text, pki::Issued};

pub const CLASS: &str = "edge";

/// Each line is one of:
///
/// | Line | Means |
/// |---|---|
/// | `HOST /PATH SERVICE` | A prefix rule; `=/PATH` is exact, `~/PATH` implementation-specific, and host `-` is none |
/// | `default SERVICE` | The default backend |
/// | `tls SECRET` | An entry in `spec.tls` |
/// | `KEY: VALUE` | An annotation, by default under `alb.stackit.cloud/` |
pub fn ingress(key: &str, lines: &[&str]) -> Value {
    let backend = |service: &str| json!({ "service": { "name": service, "port": { "number": 80 } } });
    let (mut rules, mut tls, mut default) = (Vec::new(), Vec::new(), None);
    for line in lines.iter().filter(|line| !line.contains(": ")) {
        match line.split(' ').collect::<Vec<_>>().as_slice() {
            ["default", service] => default = Some(backend(service)),
            ["tls", secret] => tls.push(json!({ "secretName": secret })),
            [host, path, service] => {
                let (kind, path) = match path.split_at_checked(1) {
                    Some(("=", path)) => ("Exact", path),
                    Some(("~", path)) => ("ImplementationSpecific", path),
                    _ => ("Prefix", *path),
                };
                let paths = json!([{ "path": path, "pathType": kind, "backend": backend(service) }]);
                rules.push(json!({ "host": host.trim_start_matches('-'), "http": { "paths": paths } }));
            }
            // Left for the API server to refuse.
            _ => rules.push(json!(line)),
        }
    }
    let spec = json!({ "ingressClassName": CLASS, "rules": rules, "tls": tls, "defaultBackend": default });
    json!({ "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata(key, lines), "spec": spec })
}

pub fn class(name: &str, annotations: &[&str]) -> Value {
    let (metadata, spec) = (metadata(name, annotations), json!({ "controller": "stackit.cloud/alb-ingress" }));
    json!({ "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": metadata, "spec": spec })
}

/// With one port, 80, named `http`. Without a node port, the API server picks one.
pub fn service(key: &str, node_port: Option<u16>, annotations: &[&str]) -> Value {
    let spec = json!({ "type": "NodePort", "ports": [{ "name": "http", "port": 80, "nodePort": node_port }] });
    json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata(key, annotations), "spec": spec })
}

/// With the port 80, named `http`, which leads to the port `web` of the pods whose `app` is its name.
pub fn cluster_ip(key: &str) -> Value {
    let (metadata, ports) = (metadata(key, &[]), json!([{ "name": "http", "port": 80, "targetPort": "web" }]));
    let spec = json!({ "selector": { "app": text(&metadata, "/name") }, "ports": ports });
    json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec })
}

pub fn secret(key: &str, issued: &Issued) -> Value {
    let (metadata, data) = (metadata(key, &[]), json!({ "tls.crt": issued.chain, "tls.key": issued.key }));
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls", "stringData": data })
}

pub fn node(name: &str, address: Ipv4Addr) -> Value {
    let status = json!({ "addresses": [{ "type": "InternalIP", "address": address }] });
    json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name }, "status": status })
}

pub fn path(object: &Value) -> String {
    let collection =
        collection(text(object, "/apiVersion"), text(object, "/kind"), text(object, "/metadata/namespace"));
    format!("{collection}/{}", text(object, "/metadata/name"))
}

/// In all namespaces, if `namespace` is empty.
pub fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let place = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{root}/{api_version}{place}/{}", plural(kind))
}

pub(crate) fn plural(kind: &str) -> String {
    let plural = match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with('a') => format!("{stem}ies"),
        _ if kind.ends_with('s') => format!("{kind}es"),
        _ => format!("{kind}s"),
    };
    plural.to_lowercase()
}

pub(crate) fn metadata(key: &str, lines: &[&str]) -> Value {
    let annotations = lines.iter().filter_map(|line| line.split_once(": ")).map(|(key, value)| {
        (if key.contains('/') { key.to_owned() } else { format!("alb.stackit.cloud/{key}") }, json!(value))
    });
    let (namespace, name) = key.split_once('/').map_or((None, key), |(namespace, name)| (Some(namespace), name));
    json!({ "namespace": namespace, "name": name, "annotations": annotations.collect::<Map<_, _>>() })
}
