//! Which nodes get traffic.

use std::collections::BTreeSet;

use harness::{manifests, stackit};
use reqwest::{Method, header::HeaderMap};
use serde_json::json;

use super::{
    Scenario, scenario,
    scenario::{node_port, published},
};
use crate::support::{metric, text, until};

#[track_caller]
fn expect_targets(s: &Scenario, names: &[&str]) {
    until(&format!("the targets {names:?}"), || {
        s.balancer()["targetPools"].as_array().unwrap().iter().all(|pool| {
            let targets = pool["targets"].as_array().unwrap().iter().map(|target| text(&target["displayName"]));
            Vec::from_iter(targets.collect::<BTreeSet<_>>()) == names
        })
    });
}

#[test]
fn report_8_nodes_that_are_about_to_go_leave_first() {
    scenario(|s| {
        let [b, c] = ["node-b", "node-c"].map(|name| s.worker.sibling(&manifests::node(name, stackit::node_address())));
        published(&s.serve("web/shop", &["shop.test / one", "shop.test /two two"]));
        expect_targets(s, &["node-b", "node-c", "worker"]);

        b.edit(&json!({ "taints": [{ "key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule" }] }));
        c.patch(
            &json!({ "metadata": { "labels": { "node.kubernetes.io/exclude-from-external-load-balancers": "" } } }),
        );
        expect_targets(s, &["worker"]);
        b.edit(&json!({ "taints": null }));
        expect_targets(s, &["node-b", "worker"]);
    });
}

#[test]
fn a_heartbeat_causes_no_reconcile() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.settle();
        let passes = || metric(s.controller(), &["controller_runtime_reconcile_total"]);
        let before = passes();
        for second in 10..20 {
            let ready = json!({ "type": "Ready", "status": "False", "lastHeartbeatTime": format!("2030-01-01T00:00:{second}Z") });
            s.cluster
                .api
                .patch(&format!("{}/status", s.worker.path()), &json!({ "status": { "conditions": [ready] } }))
                .unwrap();
        }
        s.resync();
        assert_eq!((passes(), s.calls("GetLoadBalancer").len()), (before, 0));
    });
}

#[test]
fn fault_dots_in_the_name_of_a_node_or_a_class_do_no_harm() {
    scenario(|s| {
        s.worker.sibling(&manifests::node("ip-10.eu01.internal", stackit::node_address()));
        s.class.sibling(&manifests::class("edge.example.test", &[]));
        s.service("web/echo");
        let mut manifest = manifests::ingress("web/shop", &["shop.test / echo"]);
        manifest["spec"]["ingressClassName"] = json!("edge.example.test");
        published(&s.create(&manifest));
        assert!(s.calls("CreateLoadBalancer").iter().all(|call| call.status == 200));
    });
}

#[test]
fn a_local_service_gets_traffic_only_where_it_has_pods() {
    scenario(|s| {
        let podless = stackit::node_address();
        s.worker.sibling(&manifests::node("podless", podless));
        let mut manifest =
            manifests::service("web/local", None, &["target-pool-tls-skip-certificate-validation: true"]);
        (manifest["spec"]["type"], manifest["spec"]["externalTrafficPolicy"]) = (json!("LoadBalancer"), json!("Local"));
        let service = s.create(&manifest);
        let (issued, health_port) = (s.issue("local"), service.get()["spec"]["healthCheckNodePort"].clone());
        for (node, name, health) in [(s.address, "local", 200), (podless, "black-hole", 503)] {
            let tls = json!({ "certificate": issued.chain, "key": issued.key });
            s.steer(
                "backends",
                &json!({ "name": name, "address": format!("{node}:{}", node_port(&service)), "tls": tls }),
            );
            s.steer(
                "backends",
                &json!({ "name": "kube-proxy", "address": format!("{node}:{health_port}"), "status": health }),
            );
        }
        published(&s.serve("web/shop", &["shop.test / local"]));
        for _ in 0..20 {
            assert_eq!(s.request(Method::GET, "http://shop.test/", HeaderMap::new()).unwrap().answer(), "local");
        }
    });
}
