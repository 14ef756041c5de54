//! A failure stops only what depends on it, and what is left undone is named.

use std::sync::Arc;

use harness::{Cluster, paths};
use serde_json::{Value, json};

use super::{KIND, NO_WRITES, READY, UNRESOLVED, by_id, fronting, scenario, scenario_in, service, with};
use crate::support::{ACCOUNT, Object, assert_mentions, condition, new_namespace, text, until};

fn dialled(mut spec: Value, dial: u8) -> Value {
    spec["listeners"][0]["endpointGroups"][0]["trafficDialPercentage"] = json!(dial);
    spec
}

#[test]
fn a_region_is_drained_while_its_load_balancers_cannot_be_read() {
    scenario(|s| {
        let _backends = (s.service("blue"), s.service("green"));
        let (shop, arn) = s.deployed(&fronting(&[service("blue", 1), service("green", 1)]));
        shop.annotate(super::ALLOW_LOSS, "true");
        s.steer("faults", &json!({ "operation": "DescribeLoadBalancers", "status": 503 }));
        shop.edit(&dialled(fronting(&[service("blue", 0), service("green", 9)]), 0));
        until("the dial", || s.live_group(&arn)["TrafficDialPercentage"] == 0.0);
        assert_mentions(&shop.says("CloudError"), &["DescribeLoadBalancers"]);
        assert_mentions(&s.layout(&arn).concat(), &["blue=0 green=9"]);
        s.heal();
        shop.reaches(READY);
    });
}

#[test]
fn drift_is_held_beside_an_unresolved_endpoint_and_its_arrival_is_no_drift() {
    scenario(|s| {
        let _blue = s.service("blue");
        s.run(ACCOUNT, &["--drift=report"]);
        let shop = s.accelerator("shop", &fronting(&[service("blue", 1), service("green", 1)]));
        let arn = text(&shop.reaches(UNRESOLVED)["status"]["acceleratorARN"]);
        let group = s.live_group(&arn)["EndpointGroupArn"].clone();
        s.console("UpdateEndpointGroup", &json!({ "EndpointGroupArn": group, "TrafficDialPercentage": 0 }));
        shop.reaches("Drifted");
        assert_eq!(s.live_group(&arn)["TrafficDialPercentage"], 0.0);

        let _green = s.service("green");
        shop.reaches(READY);
    });
}

#[test]
fn a_grant_counts_in_whichever_version_is_served() {
    let cluster = Arc::new(Cluster::start(paths::tool).unwrap());
    cluster.install("aga-controller").unwrap();
    cluster.install_crds(include_str!("gateway-api.yaml")).unwrap();
    scenario_in(cluster, |s| {
        let bank = new_namespace(&s.cluster);
        let _vault = s.backend("Service", &bank, "vault", json!({}));
        let grants = |version| format!("/apis/gateway.networking.k8s.io/{version}/namespaces/{bank}/referencegrants");
        let from = json!({ "group": "aga.k8s.aws", "kind": KIND, "namespace": s.namespace });
        let spec = json!({ "from": [from], "to": [{ "group": "", "kind": "Service" }] });
        let grant = json!({ "apiVersion": "gateway.networking.k8s.io/v1beta1", "kind": "ReferenceGrant", "metadata": { "name": "in" }, "spec": spec });
        Object::create(&s.cluster, &grants("v1beta1"), &grant);
        let (shop, arn) = s.deployed(&fronting(&[with(service("vault", 1), json!({ "namespace": bank }))]));
        s.run(ACCOUNT, &["--relist-interval=1s"]);
        s.resync();

        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let versions = [("v1beta1", false), ("v1", true)]
            .map(|(name, is)| json!({ "name": name, "served": is, "storage": is, "schema": schema }));
        let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/referencegrants.gateway.networking.k8s.io";
        s.cluster.api.patch(crd, &json!({ "spec": { "versions": versions } })).unwrap();
        until("the other version", || s.controller().log().contains("following the version that is served"));
        s.resync();
        s.run(ACCOUNT, &[]);
        s.resync();
        shop.reaches(READY);
        assert_eq!(s.writes(), NO_WRITES);

        // It is still watched, and not just remembered.
        s.cluster.api.delete(&format!("{}/in", grants("v1"))).unwrap();
        shop.reaches(UNRESOLVED);
        assert!(!s.layout(&arn).concat().contains("vault"));
    });
}

#[test]
fn two_endpoints_with_one_load_balancer_are_named() {
    scenario(|s| {
        let blue = s.service("blue");
        s.run(ACCOUNT, &["--default-tags=team=platform"]);
        let spec = with(fronting(&[service("blue", 7), by_id(&blue.arn)]), json!({ "tags": { "team": "web" } }));
        let shop = s.accelerator("shop", &spec);
        assert_mentions(&shop.says("EndpointsMerged"), &["endpoints[0]", "whose settings apply instead"]);
        shop.event("--default-tags overrides team");
        shop.edit(&fronting(&[service("blue", 128), by_id(&blue.arn)]));
        shop.reaches(READY);
    });
}

#[test]
fn a_status_that_would_be_too_large_is_cut() {
    scenario(|s| {
        s.run(ACCOUNT, &[]);
        s.fail("CreateAccelerator", "LimitExceeded");
        let endpoints: Vec<Value> =
            (0..100).map(|nth| json!({ "type": "Service", "name": format!("s{nth}") })).collect();
        let listeners: Vec<Value> = (1..=15).map(|port| super::tcp(&[port], &[super::group(&endpoints)])).collect();
        let shop = s.accelerator("shop", &super::listening(&listeners));
        let stored = shop.reaches("QuotaExceeded");
        assert_mentions(&text(&condition(&stored, "StatusTruncated")["message"]), &["status.endpoints", "of 1500"]);
        shop.remove();
        s.heal();
    });
}

#[test]
fn new_accelerators_share_one_search() {
    scenario(|s| {
        (0..5).for_each(|nth| drop(s.made_in_console(&format!("other-{nth}"), &json!({}))));
        let shops: Vec<Object> = (0..12).map(|nth| s.accelerator(&format!("shop-{nth}"), &json!({}))).collect();
        s.run(ACCOUNT, &["--sweep-interval=1h"]);
        for shop in &shops {
            shop.reaches(READY);
        }
        // Two for each, and a few scans. A search by each would take over a hundred.
        let reads = s.calls("ListTagsForResource").len();
        assert!(reads <= 70, "{reads} reads");
        s.run(ACCOUNT, &[]);
    });
}
