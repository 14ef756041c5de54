//! The CRD: what the API server refuses, and how it stands to upstream's.

use std::{fs, path::Path, sync::Arc};

use harness::{Cluster, paths};

use super::*;
use crate::support::{
    self, ACCOUNT, Object, assert_mentions, check_rest, check_status, check_superset, schema_of, text, upstream,
};

const UPSTREAM_CRD: &str = "aga/aga.k8s.aws_globalaccelerators.yaml";

fn read(path: &Path) -> Value {
    serde_saphyr::from_multiple(&fs::read_to_string(path).unwrap()).unwrap().remove(0)
}

#[test]
fn the_api_server_refuses_what_it_can_tell_is_wrong_and_fills_in_the_defaults() {
    scenario(|s| {
        let ranged = |ranges: Value| listening(&[with(tcp(&[], &[]), json!({ "portRanges": ranges }))]);
        for (spec, refusal) in [
            (ranged(json!([{ "fromPort": 90, "toPort": 80 }])), "swap them"),
            (ranged(json!([{ "fromPort": 80, "toPort": 90 }, { "fromPort": 90, "toPort": 91 }])), "overlap"),
            (fronting(&[json!({ "type": "EndpointID", "name": "web" })]), "takes an endpointID"),
            (fronting(&[json!({ "type": "Service" })]), "take a name"),
            (fronting(&[with(service("web", 0), json!({ "weight": 256 }))]), "255"),
            (json!({ "name": "my shop" }), "spec.name"),
        ] {
            let created = s.cluster.api.create(&s.collection(KIND), &s.manifest(KIND, "bad", &json!({}), &spec));
            assert_mentions(&created.unwrap_err().to_string(), &[refusal]);
        }
        let stored = s.accelerator("shop", &discovering(json!({ "type": "Service", "name": "web" }))).get();
        let endpoint = with(service("web", 128), json!({ "clientIPPreservationEnabled": true }));
        let group = json!({ "trafficDialPercentage": 100, "endpoints": [endpoint] });
        let listener = json!({ "clientAffinity": "NONE", "endpointGroups": [group] });
        assert_eq!(stored["spec"], json!({ "ipAddressType": "IPV4", "listeners": [listener] }));
    });
}

#[test]
fn our_examples_converge() {
    scenario(|s| {
        let _ = (s.service("blue"), s.service("green"));
        s.run(ACCOUNT, &[]);
        for example in ["accelerator", "two-regions"] {
            s.example(&format!("aga/{example}.yaml"))[0].reaches(READY);
        }
    });
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn our_crd_has_every_field_of_upstreams() {
    let theirs = read(&upstream(UPSTREAM_CRD));
    let ours = read(&paths::crds("aga-controller"));
    assert_eq!(ours["metadata"]["name"], theirs["metadata"]["name"]);
    check_superset("", schema_of(&theirs), schema_of(&ours));
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn upstreams_examples_converge_under_our_crd() {
    converge_upstreams_examples(&paths::crds("aga-controller"));
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn upstreams_examples_converge_under_upstreams_crd() {
    let crd = upstream(UPSTREAM_CRD);
    converge_upstreams_examples(&crd);
}

/// In the order of the files.
const LAYOUTS: [&[&str]; 12] = [
    &["TCP 443,80 | eu-west-1 web-app-ingress=128"],
    &["TCP 443 sticky | eu-west-1 api-service=128"],
    &["TCP 443,80 | eu-west-1 my-gateway=128"],
    &["TCP 443 | eu-west-1 web-ingress=200"],
    &["TCP 443,80 sticky | eu-west-1 web-ingress=128", "UDP 53 | eu-west-1 dns-service=128"],
    &["TCP 80 | eu-west-1 service-1=200 service-2=100"],
    &["TCP 443,80 | eu-west-1 443>8443 80>8080 backend-service=128"],
    &["TCP 443 | eu-west-1 local-service=128 | us-west-2 50% remote-lb=128"],
    &["TCP 443,80 | eu-west-1 443>8443 80>8080 primary-service=128 | us-west-2 0% 443>8443 80>8080 failover-lb=128"],
    &["TCP 443,80 | eu-west-1 blue-service=200 green-service=50"],
    &["TCP 443 | eu-west-1 secure-ingress=128"],
    &["TCP 443,80 | eu-west-1 dual-stack-service=128"],
];

fn converge_upstreams_examples(crd: &Path) {
    let folder = upstream("aga/examples");
    let cluster = Cluster::start(paths::tool).unwrap();
    let gateway_api = ["gateways", "referencegrants"]
        .map(|plural| upstream(&format!("common/gateway-api/gateway.networking.k8s.io_{plural}.yaml")));
    for crd in gateway_api.iter().map(AsRef::as_ref).chain([crd]) {
        cluster.install_crds(&fs::read_to_string(crd).unwrap()).unwrap();
    }
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with("-accelerator.yaml"));
    files.sort();
    assert_eq!(files.len(), LAYOUTS.len());

    scenario_in(Arc::new(cluster), |s| {
        s.run(ACCOUNT, &["--watch-namespace="]);
        let mut provided = Vec::new();
        let objects: Vec<_> = files.iter().map(|file| apply(s, &read(file), &mut provided)).collect();
        for (object, layout) in objects.iter().zip(LAYOUTS) {
            assert_eq!(s.layout(&text(&object.reaches(READY)["status"]["acceleratorARN"])), layout);
            check_status(&s.cluster, &object.get());
        }
        check_rest(s.controller(), || [s.writes(), s.cluster.all_controller_writes().unwrap()].concat());

        objects.iter().for_each(Object::delete);
        objects.iter().for_each(Object::until_gone);
        support::until("an empty account", || s.arns().is_empty());
    });
}

/// Creates the example as it is, and all that it refers to.
fn apply(s: &Scenario, example: &Value, provided: &mut Vec<Value>) -> Object {
    let namespace = text(&example["metadata"]["namespace"]);
    if namespace != "default" {
        s.cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": namespace } })).unwrap();
    }
    let within = |parent: &Value, list: &str| parent[list].as_array().cloned().unwrap_or_default();
    let groups = within(&example["spec"], "listeners").into_iter().flat_map(|it| within(&it, "endpointGroups"));
    for endpoint in groups.flat_map(|group| within(&group, "endpoints")) {
        if let Some(arn) = endpoint.get("endpointID") {
            s.steer("aws/load-balancers", &json!({ "arn": arn, "account": ACCOUNT }));
        } else if !provided.contains(&endpoint["name"]) {
            let stack = if example["spec"]["ipAddressType"] == "DUAL_STACK" { "dualstack" } else { "ipv4" };
            let type_ = if endpoint["type"] == "Service" { "network" } else { "application" };
            let traits = json!({ "type": type_, "ipAddressType": stack });
            s.backend(&text(&endpoint["type"]), &namespace, &text(&endpoint["name"]), traits);
            provided.push(endpoint["name"].clone());
        }
    }
    Object::create(&s.cluster, &s.collection(KIND).replace(&s.namespace, &namespace), example)
}
