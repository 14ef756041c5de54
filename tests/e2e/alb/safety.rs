//! Ordinary acts, and slips, that must lose and expose nothing.

use harness::manifests;
use serde_json::{Value, json};

use super::{
    scenario,
    scenario::{address_of, published},
    scenario_with,
};
use crate::support::{assert_mentions, output, until};

const SHOP: &str = "http://shop.test/";

#[test]
fn a_class_that_is_restored_before_its_ingresses_loses_no_route_and_no_certificate() {
    scenario(|s| {
        let secret = s.secret("web/tls", &s.issue("shop.test"));
        let ingress = s.serve("web/shop", &["shop.test / shop", "tls tls"]);
        s.expect("https://shop.test/", "shop");
        s.settle();
        s.running = None;
        let [class, backup, certificate] = [&s.class, &ingress, &secret].map(crate::support::Object::lose);

        s.run(&[]);
        s.class = s.class.sibling(&class);
        assert_mentions(&s.class.event("Restoring"), &["route http://shop.test/", "--restore-grace"]);
        let ingress = ingress.sibling(&backup);
        s.resync();
        secret.sibling(&certificate);
        published(&ingress);
        s.settle();
        assert_eq!(
            s.cloud
                .calls()
                .unwrap()
                .iter()
                .filter(|call| call.operation == "UpdateLoadBalancer"
                    && call.status == 200
                    && !call.input.to_string().contains("shop.test"))
                .count(),
            0
        );
        assert_eq!(s.certificates().len(), 1);

        // Once all is back, a removal is a removal again.
        ingress.remove();
        until("the route to go", || !s.balancer().to_string().contains("shop.test"));
    });
}

#[test]
fn a_restored_class_keeps_its_load_balancer_through_a_replace_even_without_the_newer_labels() {
    scenario(|s| {
        let address = published(&s.serve("web/shop", &["shop.test / shop"]));
        for has_labels in [true, false] {
            s.settle();
            s.running = None;
            if !has_labels {
                s.edit_balancer(|body| {
                    body["labels"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("hawser-cl"));
                });
            }
            let name = s.balancer_name();
            s.class = s.class.sibling(&s.class.lose());
            s.class.replace(&json!({}), &manifests::class("", &[])["spec"]);
            s.run(&[]);
            until("the id", || s.balancer_name() == name);
            until("the class to be ready", || s.controller().log().contains(&format!("serves at {address}")));
            assert_eq!(s.project.load_balancers().unwrap().len(), 1);
        }
    });
}

#[test]
fn a_retained_load_balancer_goes_on_serving_and_its_successor_takes_it_up() {
    scenario_with(&["hawser.dev/deletion-policy: retain"], |s| {
        let address = published(&s.serve("web/shop", &["shop.test / shop"]));
        let name = s.balancer_name();
        s.class.remove();
        let kept = s.project.load_balancers().unwrap().remove(0);
        assert_eq!(kept["labels"]["hawser-released"], "true");
        assert_mentions(&kept.to_string(), &["shop.test"]);

        s.class = s.class.sibling(&manifests::class(manifests::CLASS, &[]));
        s.class.event(&format!("{name} serves at {address}"));
        assert_eq!(s.balancer()["labels"]["hawser-released"], Value::Null);
        s.expect(SHOP, "shop");
    });
}

#[test]
fn a_misspelt_restriction_makes_no_public_load_balancer() {
    scenario_with(&["internal-lb: true"], |s| {
        assert_mentions(&s.class.event("MisspeltAnnotation"), &["internal-lb", "alb.stackit.cloud/internal-alb"]);
        assert_eq!(s.writes(), [""; 0]);
    });
}

#[test]
fn nothing_more_is_exposed_while_a_restriction_is_not_in_effect() {
    let (ranges, allowed) = ("alb.stackit.cloud/allowed-source-ranges", "127.0.0.0/8");
    for (edit, reason) in [
        (json!({ "alb.stackit.cloud/internal-alb": "true" }), "StillPublic"),
        (json!({ ranges: null, "alb.stackit.cloud/allowed-source-range": allowed }), "MisspeltAnnotation"),
    ] {
        scenario_with(&["allowed-source-ranges: 127.0.0.0/8"], |s| {
            let (shop, old) = (s.serve("web/shop", &["shop.test / shop"]), s.serve("web/old", &["old.test / shop"]));
            assert_eq!(published(&shop), published(&old));
            s.class.patch(&json!({ "metadata": { "annotations": edit } }));
            s.settle();
            let admin = s.serve("web/admin", &["admin.test / admin"]);
            s.class.event(reason);
            old.remove();
            until("the old route to go", || !s.balancer().to_string().contains("old.test"));

            let live = s.balancer();
            assert_eq!(live["options"]["accessControl"]["allowedSourceRanges"], json!([allowed]));
            assert!(!live.to_string().contains("admin.test") && address_of(&admin.get()).is_none());
            s.expect(SHOP, "shop");
        });
    }
}

#[test]
fn a_broken_key_is_no_reason_to_try_a_token() {
    scenario(|s| {
        let mut command = s.command(&["plan"]);
        command.env("STACKIT_SERVICE_ACCOUNT_KEY_PATH", "/dev/null").env("STACKIT_SERVICE_ACCOUNT_TOKEN", "other");
        let failed = output(&mut command);
        assert!(failed.code == 1 && failed.stderr.contains("STACKIT_SERVICE_ACCOUNT_KEY_PATH /dev/null"), "{failed:?}");
    });
}
