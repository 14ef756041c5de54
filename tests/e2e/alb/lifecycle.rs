//! Drift, failures, `plan` and deletion.

use std::fs;

use harness::{manifests, paths};
use serde_json::json;

use super::{
    scenario,
    scenario::{address_of, node_port, published, store},
    stopped,
};
use crate::support::{assert_mentions, metric, output, until};

#[test]
fn deleting_the_class_clears_the_addresses_then_the_load_balancer_then_its_certificates() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("shop.test"));
        let ingress = s.serve("web/shop", &["tls tls", "shop.test / echo"]);
        published(&ingress);
        s.settle();

        s.fail("ListCertificates", 403);
        s.class.delete();
        s.class.event("Warning AccessDenied");
        assert!(s.class.find().is_some() && address_of(&ingress.get()).is_none());
        s.heal();
        s.class.until_gone();
        assert_eq!(s.writes(), ["DeleteLoadBalancer", "DeleteCertificate"]);
        assert!(s.project.load_balancers().unwrap().is_empty() && s.certificates().is_empty());

        let path = format!(
            "/apis/events.k8s.io/v1/events?fieldSelector=regarding.uid={},reason=WaitingForDeletion",
            s.class.uid()
        );
        let event = s.cluster.api.get(&path).unwrap().unwrap()["items"][0].take();
        assert_eq!(
            json!([event["type"], event["action"], event["reportingController"]]),
            json!(["Normal", "DeletingALB", "ingressclass-controller"])
        );
    });
}

#[test]
fn fault_drift_is_repaired_and_errors_become_events() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.settle();
        s.running = None;
        s.edit_balancer(|live| live["listeners"][0]["http"]["hosts"][0]["host"] = json!("moved.test"));
        s.fail("UpdateLoadBalancer", 403);
        s.run(&[]);
        assert_mentions(
            &s.class.event("Warning AccessDenied"),
            &["UpdateLoadBalancer", "alb.loadbalancer.*", "trace id"],
        );
        assert_mentions(&s.class.event("Warning Drifted"), &["add route http://shop.test/ (prefix)"]);
        let errors =
            ["stackit_api_http_errors_total", r#"method="PUT",operation="UpdateLoadBalancer",status_code="403""#];
        assert!(metric(s.controller(), &errors) > 0);
        s.heal();
        s.expect("http://moved.test/", "404");

        s.settle();
        s.edit_balancer(|live| live["targetPools"][0]["targetPort"] = json!(1));
        until("the resync's repair", || s.balancer()["targetPools"][0]["targetPort"] != 1);

        let pages = ["alb", "controllers"]
            .map(|page| fs::read_to_string(paths::repository(&format!("docs/{page}.md"))).unwrap());
        for series in s.controller().metrics().unwrap().keys() {
            let name = series.split('{').next().unwrap();
            assert_mentions(
                &pages.concat(),
                &[["_bucket", "_sum", "_count"].iter().fold(name, |name, end| name.trim_end_matches(end))],
            );
        }
    });
}

#[test]
fn the_pause_label_makes_a_change_in_the_portal_stand() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.settle();
        s.edit_balancer(|live| {
            live["labels"]["hawser-paused"] = json!("true");
            live["listeners"][0]["http"]["hosts"][0]["host"] = json!("moved.test");
        });
        s.class.event("Warning Paused");
        assert_eq!(s.writes(), [""; 0]);
        s.edit_balancer(|live| live["labels"]["hawser-paused"] = json!("false"));
        s.expect("http://moved.test/", "404");
    });
}

#[test]
fn fault_what_we_do_not_manage_survives_an_update() {
    stopped(&[], |s| {
        s.steer("settings", &json!({ "futureFields": true }));
        s.keeps_to_openapi = false;
        s.run(&[]);
        published(&s.serve("web/shop", &["shop.test / echo"]));
        let sink = json!({ "credentialsRef": "credentials-a", "pushUrl": "https://push.example.test/" });
        let check = json!({ "interval": "9s", "intervalJitter": "1s", "timeout": "2s", "healthyThreshold": 1, "unhealthyThreshold": 2 });
        let edits = [
            ("/options", "observability", json!({ "logs": sink, "metrics": sink })),
            ("/labels", "team", json!("web")),
            ("/targetPools/0", "activeHealthCheck", check),
            ("", "futureSetting", json!({ "a": [1] })),
            ("/options", "futureSetting", json!(true)),
            ("/listeners/0", "futureSetting", json!("on")),
            ("/targetPools/0", "futureSetting", json!(7)),
        ];
        s.edit_balancer(|live| {
            for (place, key, value) in &edits {
                live.pointer_mut(place).unwrap()[key] = value.clone();
            }
        });

        published(&s.serve("web/blog", &["blog.test / echo"]));
        let sent = s.calls("UpdateLoadBalancer").pop().unwrap().input;
        for (place, key, value) in edits {
            assert_eq!(sent.pointer(place).unwrap()[key], value, "{place}/{key}");
        }
    });
}

#[test]
fn lost_replies_and_conflicts_duplicate_nothing() {
    stopped(&[], |s| {
        s.secret("web/tls", &s.issue("shop.test"));
        let ingress = s.serve("web/shop", &["tls tls", "shop.test / echo"]);
        for operation in ["CreateCertificate", "CreateLoadBalancer"] {
            s.steer("faults", &json!({ "operation": operation, "when": "after", "count": 1 }));
        }
        s.run(&[]);
        published(&ingress);
        s.steer("faults", &json!({ "operation": "UpdateLoadBalancer", "status": 409, "count": 2 }));
        published(&s.serve("web/blog", &["blog.test / echo"]));
        assert_eq!(
            ["CreateCertificate", "CreateLoadBalancer", "UpdateLoadBalancer"].map(|write| s.calls(write).len()),
            [1, 1, 3]
        );
        assert_eq!(s.answer("https://shop.test/"), "echo");
    });
}

#[test]
fn a_call_that_hangs_or_fails_is_not_read_as_absence() {
    stopped(&[], |s| {
        s.run(&["--call-timeout=3s"]);
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.settle();
        s.steer("faults", &json!({ "operation": "GetLoadBalancer", "delayMs": 60_000 }));
        s.class.delete();
        s.class.event("no answer within --call-timeout");
        s.heal();
        s.steer("faults", &json!({ "operation": "*", "service": "alb", "status": 404 }));
        s.class.event("ListLoadBalancers failed with 404");
        assert!(s.class.find().is_some() && s.writes().is_empty());
        s.heal();
        s.class.until_gone();
    });
}

#[test]
fn every_guess_about_the_api_may_be_wrong() {
    stopped(&[], |s| {
        let switches = json!({
            "plainTextErrors": true, "omitsFalse": false, "omitsEmptyLists": false, "echoesDefaultHealthCheck": true,
            "opaqueCertificateIds": true, "upperCaseFingerprints": true, "updatesWhilePending": false, "allowsEmptyPools": false,
            "deletingMissingCertificateIsError": true, "allowsTrailingSlash": false, "maxPageSize": 1, "emptyPages": 1,
        });
        s.steer("settings", &switches);
        s.run(&[]);
        let secrets = ["a", "b"].map(|name| s.secret(&format!("web/{name}"), &s.issue(&format!("{name}.test"))));
        s.serve("web/a", &["tls a", "a.test /x/ echo"]);
        published(&s.serve("web/b", &["tls b", "b.test / echo"]));
        let renewed = s.issue("a.test");
        store(&secrets[0], &renewed);
        until("the renewal", || s.presents("a.test", &renewed) && s.certificates().len() == 2);
        assert_eq!(["https://a.test/x", "https://b.test/"].map(|url| s.answer(url)), ["echo", "echo"]);
    });
}

#[test]
fn plan_tells_a_change_route_by_route_and_writes_nothing() {
    scenario(|s| {
        let (old, new) = (s.service("web/old"), s.service("web/new"));
        published(&s.serve("web/shop", &["shop.test / old", "shop.test /gone old"]));
        s.settle();
        assert_eq!(output(&mut s.command(&["plan"])).code, 0);

        let file = s.cluster.folder().join("edit.json");
        let issued = s.issue("shop.test");
        let edit = [
            manifests::ingress("web/shop", &["tls tls", "shop.test / new", "websockets: true"]),
            manifests::secret("web/tls", &issued),
        ];
        fs::write(&file, json!({ "kind": "List", "items": edit }).to_string()).unwrap();
        let plan = output(s.command(&["plan", "-f"]).arg(&file));
        let (old, new) = (node_port(&old), node_port(&new));
        assert_mentions(
            &plan.stdout,
            &[
                "from Secret web/tls",
                &format!(
                    "change route http://shop.test/ (prefix): node port {new}, WebSocket (was node port {old}, WebSocket)"
                ),
                "remove route http://shop.test/gone (prefix)",
                &format!("add route https://shop.test/ (prefix): node port {new}"),
                "the nearest is alb.stackit.cloud/websocket",
            ],
        );
        assert_eq!((plan.code, s.writes().len(), plan.stdout.contains("PRIVATE")), (2, 0, false));
    });
}

#[test]
fn a_burst_is_gathered_and_lists_no_certificates() {
    stopped(&[], |s| {
        s.secret("web/tls", &s.issue("*.shop.test"));
        let first = s.serve("web/first", &["tls tls", "first.shop.test / echo"]);
        s.run(&["--debounce=1s", "--sweep-interval=1h"]);
        published(&first);
        let listings = s.calls("ListCertificates").len();
        let burst: Vec<_> =
            (0..40).map(|n| s.serve(&format!("web/i{n}"), &["tls tls", &format!("{n}.shop.test / echo")])).collect();
        for ingress in &burst {
            published(ingress);
        }
        assert!(s.calls("UpdateLoadBalancer").len() < 20);
        assert_eq!(s.calls("ListCertificates").len(), listings);
        s.running = None;
    });
}

#[test]
fn a_label_that_stackit_adds_is_neither_drift_nor_sent_back() {
    scenario(|s| {
        s.steer("settings", &json!({ "addsOwnLabel": true }));
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.serve("web/blog", &["blog.test / echo"]);
        s.expect("http://blog.test/", "echo");
        assert!(s.calls("UpdateLoadBalancer").iter().all(|call| call.status != 400));
    });
}
