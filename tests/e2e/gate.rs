//! `plan` as a merge gate, `export`, and the controls that go with them.

mod controls;
mod export;
mod forecast;
mod input;
mod repository;
mod scope;

use serde_json::{Value, json};

const NOWHERE: &str = "";
const PREFIX_LIST: &str = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0a1";
const POOL: &str = "arn:aws:ec2::111111111111:ipam-pool/ipam-pool-0a1";
const ALARM: &str = "arn:aws:cloudwatch:us-east-1:111111111111:alarm:errors";

/// `key` is `NAMESPACE/NAME`, or a name alone.
fn manifest(kind: &str, key: &str, spec: Value) -> Value {
    let version = match kind {
        "Namespace" | "ConfigMap" => "v1",
        "GlobalAccelerator" => "aga.k8s.aws/v1beta1",
        _ if kind.starts_with("Zonal") => "zonalshift.hawser.dev/v1alpha1",
        _ => "ram.services.k8s.aws/v1alpha1",
    };
    let (namespace, name) = key.split_once('/').unwrap_or((NOWHERE, key));
    let mut manifest = json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name } });
    if !namespace.is_empty() {
        manifest["metadata"]["namespace"] = json!(namespace);
    }
    if !spec.is_null() {
        manifest["spec"] = spec;
    }
    manifest
}

fn annotated(mut manifest: Value, key: &str, value: &str) -> Value {
    manifest["metadata"]["annotations"][key] = json!(value);
    manifest
}

fn share(key: &str, principals: &[&str]) -> Value {
    let name = key.rsplit('/').next();
    manifest("ResourceShare", key, json!({ "name": name, "principals": principals, "resourceARNs": [PREFIX_LIST] }))
}

fn template(actions: &[&str]) -> String {
    json!({ "Effect": "Allow", "Action": actions }).to_string()
}

/// A load balancer that the simulator takes on trust.
fn balancer(region: &str, name: &str) -> String {
    format!("arn:aws:elasticloadbalancing:{region}:111111111111:loadbalancer/app/{name}/00000000000000b2")
}

fn group(region: &str, weights: &[(&str, u8)]) -> Value {
    let endpoint = |(name, weight): &(&str, u8)| json!({ "type": "EndpointID", "endpointID": balancer(region, name), "weight": weight });
    json!({ "region": region, "endpoints": weights.iter().map(endpoint).collect::<Value>() })
}

fn listener(port: u16, groups: &[Value]) -> Value {
    json!({ "protocol": "TCP", "portRanges": [{ "fromPort": port, "toPort": port }], "endpointGroups": groups })
}

fn accelerator(key: &str, listeners: &[Value]) -> Value {
    manifest("GlobalAccelerator", key, json!({ "listeners": listeners }))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
