//! A Gateway has the guarantees, the controls and the commands that a class has.

use harness::{gateway, manifests};
use serde_json::{Value, json};

use super::{EDGE, address, balancer, balancer_name, expect, has_conditions, scenario, serve};
use crate::{
    alb::{self, pool::GATEWAY_CLASSES},
    support::{Object, assert_mentions, metric, output, until},
};

const SHOP: &str = "http://shop.test/";

#[test]
fn the_crds_may_come_later_and_another_controllers_objects_are_left_alone() {
    alb::stopped(&[], |s| {
        for kind in gateway::KINDS {
            let path = format!("{}/{}", gateway::DEFINITIONS, gateway::definition(kind));
            until("a CRD of an earlier test to go", || s.cluster.api.delete(&path).is_err());
        }
        s.run(&[]);
        s.class.event("AlbReady");
        assert_eq!(s.controller().probe("/readyz").unwrap(), 200);

        gateway::install(&s.cluster.api).unwrap();
        let class = Object::create(&s.cluster, GATEWAY_CLASSES, &gateway::class());
        let foreign = class.sibling(&gateway::object(
            "GatewayClass",
            "other",
            &[],
            &json!({ "controllerName": "example.test/other" }),
        ));
        let mut manifest = gateway::gateway("infra/theirs", &["web HTTP 80"]);
        manifest["spec"]["gatewayClassName"] = json!("other");
        let (theirs, edge) = (s.create(&manifest), s.create(&gateway::gateway(EDGE, &["web HTTP 80"])));
        serve(s, "web/shop", EDGE, &["/ shop"]);
        expect(s, &edge, SHOP, "shop");
        assert_mentions(
            &class.reaches("Accepted")["status"]["supportedFeatures"].to_string(),
            &["ListenerSet", "HTTPRouteSchemeRedirect"],
        );
        for untouched in [foreign.get(), theirs.get()] {
            assert_eq!([&untouched["status"], &untouched["metadata"]["finalizers"]], [&Value::Null; 2]);
        }

        class.annotate("alb.stackit.cloud/internal-alb", "true");
        has_conditions(&class, "", &["Accepted=False InvalidParameters"]);
        has_conditions(&edge, "", &["Accepted=False Invalid"]);
        class.remove();
        has_conditions(&edge, "", &["Accepted=True Accepted", "Programmed=True Programmed"]);
        edge.edit(&json!({ "gatewayClassName": "other" }));
        edge.event("OtherClass");
        edge.remove();
        assert_eq!(s.project.load_balancers().unwrap().len(), 1);
    });
}

#[test]
fn annotations_reach_the_load_balancer_which_is_never_replaced() {
    scenario(|s| {
        s.steer("settings", &json!({ "planIds": ["p10", "p50"] }));
        let lines =
            ["web HTTP 80", "plan-id: p50", "allowed-source-ranges: 127.0.0.0/8", "web-application-firewall-name: waf"];
        let edge = s.create(&gateway::gateway(EDGE, &lines));
        let inner = s.create(&gateway::gateway("infra/inner", &["web HTTP 80", "internal-alb: true"]));
        let (first, live) = (address(&edge), balancer(s, &edge));
        assert_eq!(
            [
                &live["planId"],
                &live["listeners"][0]["wafConfigName"],
                &live["options"]["accessControl"]["allowedSourceRanges"][0]
            ],
            ["p50", "waf", "127.0.0.0/8"]
        );
        assert_eq!(json!(address(&inner)), balancer(s, &inner)["privateAddress"]);

        s.settle();
        edge.edit(&json!({ "addresses": [{ "value": "203.0.113.9" }] }));
        has_conditions(&edge, "", &["Accepted=True Accepted", "Programmed=False AddressNotUsable"]);
        edge.edit(&json!({ "addresses": [{ "value": first }] }));
        assert_eq!(address(&edge), first);
        assert_eq!(
            (s.writes(), &balancer(s, &edge)["options"]["ephemeralAddress"]),
            (vec!["UpdateLoadBalancer".to_owned()], &Value::Null)
        );
    });
}

#[test]
fn a_forged_id_record_or_finalizer_gains_nothing() {
    scenario(|s| {
        s.secret("infra/tls", &s.issue("shop.test"));
        let edge = s.create(&gateway::gateway(EDGE, &["tls HTTPS 443 - tls"]));
        address(&edge);
        s.settle();
        for live in s.project.load_balancers().unwrap() {
            let mut forged = gateway::gateway("rival/edge", &["web HTTP 80"]);
            let record = json!({ "of": "Gateway/rival/edge", "name": live["name"] }).to_string();
            forged["metadata"]["annotations"] = json!({ "hawser.dev/id": live["labels"]["alb-ingress-controller-ingress-class-uid"], "hawser.dev/record": record });
            let forged = s.create(&forged);
            forged.event("NotOwned");
            forged.annotate("hawser.dev/deletion-policy", "retain");
            forged.remove();
        }
        let mut classless = gateway::gateway("rival/classless", &["web HTTP 80"]);
        (classless["spec"]["gatewayClassName"], classless["metadata"]["finalizers"]) =
            (json!("none"), json!(["hawser.dev/stackit-alb"]));
        s.create(&classless).event("there is no such GatewayClass");
        assert_eq!(s.writes(), [""; 0]);
    });
}

#[test]
fn a_route_reconciles_only_its_own_gateway() {
    scenario(|s| {
        let [edge, other] = [EDGE, "infra/other"].map(|key| s.create(&gateway::gateway(key, &["web HTTP 80"])));
        address(&other);
        s.settle();
        s.run(&["--sweep-interval=1h"]);
        until("the resync", || metric(s.controller(), &["hawser_objects", "gateway\"", "ready"]) == 2);
        serve(s, "web/shop", EDGE, &["/ shop"]);
        expect(s, &edge, SHOP, "shop");
        let reads: Vec<_> = s.calls("GetLoadBalancer").iter().map(|call| call.output["name"].to_string()).collect();
        assert!(reads.iter().any(|read| read.contains(&balancer_name(&edge))), "{reads:?}");
        assert!(!reads.iter().any(|read| read.contains(&balancer_name(&other))), "{reads:?}");
        s.running = None;
    });
}

#[test]
fn plan_pause_doctor_and_release_work() {
    scenario(|s| {
        let edge = s.create(&gateway::gateway(EDGE, &["web HTTP 80"]));
        let route = serve(s, "web/shop", EDGE, &["/ shop"]);
        expect(s, &edge, SHOP, "shop");
        s.settle();

        let plan = |manifest: &Value| {
            let file = s.cluster.folder().join("route.json");
            std::fs::write(&file, manifest.to_string()).unwrap();
            output(s.command(&["plan", "--fail-on=destructive", "-f"]).arg(file))
        };
        let broken = plan(&gateway::route("web/shop", EDGE, &["/ typo"]));
        assert_eq!(broken.code, 3, "{broken:?}");
        assert_mentions(
            &broken.stdout,
            &["Gateway infra/edge", "change route http://*/ (prefix): 503", "there is no Service web/typo"],
        );
        assert_mentions(
            &plan(&gateway::route("web/new", "infra/egde", &["/ shop"])).stdout,
            &["there is no Gateway infra/egde"],
        );
        let doctor = output(&mut s.command(&["doctor"]));
        assert_eq!(doctor.code, 0, "{doctor:?}");
        assert_mentions(
            &doctor.stdout,
            &["HTTPRoute: 1 listed", "gateways.gateway.networking.k8s.io/status: may patch"],
        );

        edge.annotate("hawser.dev/paused", "true");
        s.resync();
        route.remove();
        assert_mentions(
            &has_conditions(&edge, "", &["Programmed=False Pending"]),
            &["hawser.dev/paused", "remove route"],
        );
        assert_eq!(s.writes(), [""; 0]);

        s.running = None;
        assert_mentions(
            &output(&mut s.command(&["release"])).stdout,
            &["hawser.dev/stackit-alb from Gateway infra/edge"],
        );
        edge.remove();
        assert_eq!(s.project.load_balancers().unwrap().len(), 2);
    });
}

#[test]
fn deleting_the_crd_deletes_no_load_balancer() {
    scenario(|s| {
        s.create(&manifests::cluster_ip("web/shop"));
        s.create(&gateway::route("web/shop", EDGE, &["/ shop"]));
        let edge = s.create(&gateway::gateway(EDGE, &["web HTTP 80"]));
        let (first, path) = (address(&edge), format!("{}/{}", gateway::DEFINITIONS, gateway::definition("Gateway")));
        s.cluster.api.delete(&path).unwrap();
        until("the CRD to go", || s.cluster.api.get(&path).unwrap().is_none());
        gateway::install(&s.cluster.api).unwrap();
        assert_eq!(address(&s.create(&gateway::gateway(EDGE, &["web HTTP 80"]))), first);
    });
}
