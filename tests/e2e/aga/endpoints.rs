//! Resolving Services, Ingresses and Gateways, and discovering their ports.

use std::sync::Arc;

use harness::{Cluster, paths};

use super::*;
use crate::support::{ACCOUNT, Object, assert_mentions, condition, new_namespace, text};

#[test]
fn f1_a_failed_lookup_removes_nothing_and_proven_absence_does() {
    scenario(|s| {
        let [blue, green, red] = ["blue", "green", "red"].map(|name| s.service(name));
        let (shop, arn) = s.deployed(&fronting(&[service("blue", 1), service("green", 2), service("red", 3)]));
        s.steer("faults", &json!({ "operation": "DescribeLoadBalancers", "code": "Throttling" }));
        assert_mentions(&shop.says("EndpointLoadFailed"), &["DescribeLoadBalancers", "Throttling"]);
        shop.event("Warning FailedEndpointLoad");
        s.heal();
        shop.reaches(READY);

        // As after a restore, when no status has been written yet.
        blue.report_entries(&json!([]));
        assert_mentions(&shop.says(UNRESOLVED), &["endpoints[0]", "/blue", "is kept"]);
        assert_eq!(s.writes(), NO_WRITES);

        green.object.remove();
        s.until_layout(&arn, &["TCP 443 | eu-west-1 blue=1 red=3"]);
        s.cloud.withdraw("aws/load-balancers", &json!({ "arn": red.arn })).unwrap();
        s.until_layout(&arn, &["TCP 443 | eu-west-1 blue=1"]);
        assert_eq!(s.writes(), ["RemoveEndpoints", "RemoveEndpoints"]);
    });
}

#[test]
fn f12_status_tells_each_endpoints_resolution_and_health() {
    scenario(|s| {
        let blue = s.service("blue");
        s.backend("Service", &s.namespace, "green", json!({ "state": "provisioning" }));
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &fronting(&[service("blue", 1), service("green", 2), service("red", 3)]));
        let column = |object: &Value, field: &str| -> Value {
            object["status"]["endpoints"].as_array().into_iter().flatten().map(|entry| entry[field].clone()).collect()
        };
        let partial = shop.reaches(UNRESOLVED);
        assert_eq!(condition(&partial, "Ready")["status"], "False");
        assert_eq!(column(&partial, "resolution"), json!(["Resolved", "Provisioning", "NotFound"]));
        assert_eq!(column(&partial, "health"), json!(["HEALTHY", null, null]));
        assert_eq!(column(&partial, "endpointID")[0], blue.arn);

        s.load_balancer(&format!("green-{}", s.namespace), json!({}));
        shop.event("Warning WarningEndpoints");
        s.service("red");
        assert_eq!(column(&shop.reaches(READY), "weight"), json!([1, 2, 3]));
        s.steer("aws/endpoint-health", &json!({ "id": blue.arn, "state": "UNHEALTHY" }));
        shop.until("ill health", |object| column(object, "health") == json!(["UNHEALTHY", "HEALTHY", "HEALTHY"]));
    });
}

#[test]
fn f5_and_report_5_each_occurrence_has_its_own_weight_and_zero_is_sent() {
    scenario(|s| {
        let _ = (s.service("blue"), s.service("green"));
        let spec = |blue, green| {
            let shared = group(&[service("blue", blue), service("green", green)]);
            listening(&[tcp(&[443], &[shared]), tcp(&[80], &[group(&[service("blue", 200)])])])
        };
        let (shop, arn) = s.deployed(&spec(0, 100));
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 blue=0 green=100", "TCP 80 | eu-west-1 blue=200"]);
        shop.edit(&spec(100, 0));
        shop.reaches(READY);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 blue=100 green=0", "TCP 80 | eu-west-1 blue=200"]);
        assert_eq!(s.writes(), ["UpdateEndpointGroup"]);
    });
}

#[test]
fn a_service_that_gets_a_new_load_balancer_is_followed() {
    scenario(|s| {
        let web = s.service("web");
        let (shop, arn) = s.deployed(&fronting(&[service("web", 1)]));
        s.run_without_resync();
        web.report_entries(&json!([{ "hostname": s.load_balancer("second", json!({})).1 }]));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 second=1"]);
        assert_eq!(s.writes(), ["AddEndpoints", "RemoveEndpoints"]);
        assert!(!shop.events().concat().contains("Drifted"));
    });
}

#[test]
fn f14_and_f15_ports_are_discovered_from_an_ingress_a_service_and_a_load_balancer() {
    scenario(|s| {
        let behind_nlb = s.backend("Ingress", &s.namespace, "nlb", json!({}));
        let dns = s.service("dns");
        let port = |name, port, protocol| json!({ "name": name, "port": port, "protocol": protocol });
        let ports = [port("a", 53, "TCP"), port("b", 54, "TCP"), port("c", 53, "UDP")];
        dns.object.edit(&json!({ "ports": ports }));
        dns.report_entries(&json!([{ "hostname": dns.hostname }]));
        let listeners = json!([{ "port": 53, "protocol": "TCP_UDP" }, { "port": 853, "protocol": "TLS" }]);
        let (both, _) = s.load_balancer("both", json!({ "listeners": listeners }));

        s.run(ACCOUNT, &[]);
        let endpoints = [json!({ "type": "Ingress", "name": "nlb" }), service("dns", 128), by_id(&both)];
        let objects =
            [0, 1, 2].map(|index| s.accelerator(&format!("a{index}"), &discovering(endpoints[index].clone())));
        let arns = objects.each_ref().map(|object| text(&object.reaches(READY)["status"]["acceleratorARN"]));
        assert_eq!(s.layout(&arns[0]), ["TCP 443 | eu-west-1 nlb=128"]);
        assert_eq!(s.layout(&arns[1]), ["TCP 53-54 | eu-west-1 dns=128", "UDP 53 | eu-west-1 dns=128"]);
        assert_eq!(s.layout(&arns[2]), ["TCP 53,853 | eu-west-1 both=128", "UDP 53 | eu-west-1 both=128"]);

        behind_nlb.report_entries(&json!([{ "hostname": behind_nlb.hostname }]));
        assert_mentions(&objects[0].says("ModelBuildFailed"), &["spec.listeners[0]", "no ports"]);
        assert_eq!(s.layout(&arns[0]), ["TCP 443 | eu-west-1 nlb=128"]);
        s.load_balancer("both", json!({ "listeners": [{ "port": 853, "protocol": "TLS" }] }));
        s.until_layout(&arns[2], &["TCP 853 | eu-west-1 both=128"]);
    });
}

#[test]
fn f8_gateway_api_may_arrive_late_and_a_revoked_grant_stops_the_traffic_but_keeps_the_ports() {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install("aga-controller").unwrap();
    scenario_in(Arc::new(cluster), |s| {
        let edge = new_namespace(&s.cluster);
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &discovering(json!({ "type": "Gateway", "name": "door", "namespace": edge })));
        assert_mentions(&shop.says(UNRESOLVED), &["ReferenceGrant"]);
        assert_eq!(s.controller().log().matches("working without this kind").count(), 3);

        s.cluster.install_crds(include_str!("gateway-api.yaml")).unwrap();
        s.backend("Gateway", &edge, "door", json!({}));
        let from = json!({ "group": "aga.k8s.aws", "kind": KIND, "namespace": s.namespace });
        let spec = json!({ "from": [from], "to": [{ "group": "gateway.networking.k8s.io", "kind": "Gateway" }] });
        let version = "gateway.networking.k8s.io/v1beta1";
        let manifest =
            json!({ "apiVersion": version, "kind": "ReferenceGrant", "metadata": { "name": "in" }, "spec": spec });
        let grant =
            Object::create(&s.cluster, &format!("/apis/{version}/namespaces/{edge}/referencegrants"), &manifest);
        let arn = text(&shop.reaches(READY)["status"]["acceleratorARN"]);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 door=128"]);

        grant.remove();
        assert_eq!(shop.reaches(UNRESOLVED)["status"]["endpoints"][0]["resolution"], "NotGranted");
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1"]);
    });
}
