//! Several namespaces on one class.

use std::net::Ipv4Addr;

use harness::{manifests, pki::Authority};

use serde_json::json;

use super::{
    scenario,
    scenario::{address_of, published},
    scenario_with,
};
use crate::support::{assert_mentions, metric, output, until};

#[test]
fn another_namespace_gets_neither_a_path_nor_the_handshake_of_a_host_until_it_is_shared() {
    scenario(|s| {
        let rival = s.serve("rival/web", &["rival.test / rival"]);
        let own = s.issue("*.shop.test");
        s.secret("shop/tls", &own);
        published(&s.serve("shop/web", &["tls tls", "www.shop.test / shop"]));

        s.secret("rival/tls", &Authority::new("Own").unwrap().issue(&["rival.test", "www.shop.test"]).unwrap());
        let lines = ["tls tls", "rival.test / rival", "www.shop.test =/login rival"];
        rival.edit(&manifests::ingress("rival/web", &lines)["spec"]);
        rival.event("host www.shop.test belongs to namespace shop");
        rival.event("it names www.shop.test, which belongs to namespace shop");
        s.run(&[]);
        s.resync();
        assert!(s.answer("https://www.shop.test/login") == "shop" && s.presents("www.shop.test", &own));

        s.class.annotate("alb.stackit.cloud/shared-hosts", "other.test, WWW.shop.test");
        s.expect("http://www.shop.test/login", "rival");
    });
}

#[test]
fn what_stackit_rejects_of_one_ingress_holds_up_no_other() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / shop"]));
        s.steer("faults", &json!({ "operation": "UpdateLoadBalancer", "status": 400, "containing": "odd.test" }));
        s.running = None;
        let (odd, blog) = (s.serve("odd/web", &["odd.test / odd"]), s.serve("web/blog", &["blog.test / blog"]));
        s.run(&[]);
        assert_mentions(&odd.event("set aside"), &["400", "trace id"]);
        published(&blog);
        s.worker.sibling(&manifests::node("second", Ipv4Addr::new(127, 0, 0, 9)));
        until("the new node", || s.balancer()["targetPools"][0]["targets"].as_array().unwrap().len() == 2);
        assert_eq!((address_of(&odd.get()), blog.events()), (None, vec![]));

        odd.edit(&manifests::ingress("odd/web", &["even.test / odd"])["spec"]);
        s.expect("http://even.test/", "odd");
    });
}

#[test]
fn an_address_comes_with_the_first_served_route_and_stays_through_a_mistake() {
    scenario(|s| {
        let web = s.create(&manifests::ingress("web/shop", &["shop.test / shop"]));
        s.expect("http://shop.test/", "503");
        let gauge = |name| metric(s.controller(), &[name, r#"ingress_class="edge""#]);
        s.settle();
        assert_eq!(
            (address_of(&web.get()), ["hawser_alb_refused_ingresses", "hawser_alb_unavailable_routes"].map(gauge)),
            (None, [1, 1])
        );

        s.service("web/shop");
        let address = published(&web);
        web.annotate("alb.stackit.cloud/websocket", "enabled");
        s.expect("http://shop.test/", "503");
        s.settle();
        assert_eq!(address_of(&web.get()), Some(address));
    });
}

#[test]
fn a_new_ingress_gets_its_address_though_nodes_change_faster_than_an_update_takes() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / shop"]));
        s.steer("settings", &json!({ "settleMs": 3000 }));
        let (blog, mut count) = (s.serve("web/blog", &["blog.test / blog"]), 0_u8);
        let node = s.worker.sibling(&manifests::node("restless", Ipv4Addr::LOCALHOST));
        until("the address", || {
            count = count.wrapping_add(1);
            let status = manifests::node("", Ipv4Addr::new(127, 0, 1, count))["status"].take();
            s.cluster.api.patch(&format!("{}/status", node.path()), &json!({ "status": status })).unwrap();
            address_of(&blog.get()).is_some()
        });
        s.steer("settings", &json!({ "settleMs": 100 }));
    });
}

#[test]
fn an_ingress_that_moves_to_another_class_is_served_by_both_for_a_while() {
    scenario(|s| {
        let web = s.serve("web/shop", &["shop.test / shop"]);
        let old = published(&web);
        s.class.sibling(&manifests::class("other", &[]));
        web.edit(&json!({ "ingressClassName": "other" }));
        web.until("the new address", |web| address_of(web).unwrap() != old);
        web.event("IngressClass edge keeps serving the old routes until 15m after the new class does");
        s.run(&[]);
        s.resync();
        assert_eq!(s.answer("http://shop.test/"), "shop");

        web.annotate("alb.stackit.cloud/class-change-grace", "1s");
        s.expect("http://shop.test/", "404");
    });
}

#[test]
fn the_default_certificate_a_health_check_and_the_logs_reach_the_load_balancer() {
    let class = [
        "default-certificate: admin/tls",
        "logs-push-url: https://logs.test/push",
        "logs-credentials-ref: credentials-1",
    ];
    scenario_with(&class, |s| {
        s.class.event("default-certificate]: there is no Secret");
        s.secret("admin/tls", &s.issue("*.apps.test"));
        published(&s.serve(
            "web/shop",
            &["health-check-path: /up", "health-check-statuses: 200, 204", "shop.apps.test / shop"],
        ));
        s.expect("https://shop.apps.test/", "shop");
        let live = s.balancer();
        assert_eq!(
            live["options"]["observability"]["logs"],
            json!({ "pushUrl": "https://logs.test/push", "credentialsRef": "credentials-1" })
        );
        let check = &live["targetPools"][0]["activeHealthCheck"]["httpHealthChecks"];
        assert_eq!((&check["path"], &check["okStatuses"]), (&json!("/up"), &json!(["200", "204"])));
    });
}

#[test]
fn a_stalled_class_is_told_to_doctor_and_to_the_ingresses_that_wait_for_it() {
    scenario(|s| {
        s.class.event("AlbReady");
        s.class.annotate("alb.stackit.cloud/https-port", "secure");
        let web = s.serve("web/shop", &["shop.test / shop"]);
        assert_mentions(&web.event("IngressClass edge cannot be updated"), &["https-port"]);
        let doctor = output(&mut s.command(&["doctor"]));
        assert_mentions(&doctor.stdout, &["FAIL  IngressClass edge: InvalidIngressClass", "Found 1 fault"]);

        s.class.annotate("alb.stackit.cloud/https-port", "443");
        published(&web);

        assert_mentions(&output(&mut s.command(&["doctor"])).stdout, &["ok    IngressClass edge: load balancer"]);
    });
}
