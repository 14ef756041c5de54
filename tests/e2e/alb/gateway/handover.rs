//! From a class to a Gateway, by the manual's steps.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use harness::{gateway, manifests};
use reqwest::{Method, header::HeaderMap};
use serde_json::json;

use super::{EDGE, address, expect, has_conditions, scenario, serve};
use crate::{
    alb::scenario::published,
    support::{assert_mentions, items, output, until},
};

const HAND_OVER: &str = "alb.stackit.cloud/hand-over-to";
const SHOP: &str = "https://shop.test/";
const OWN_SERVICES: &str = "/api/v1/namespaces/web/services?labelSelector=hawser.dev/node-ports-for";

#[test]
fn the_address_stays_no_request_fails_and_nothing_is_left_behind() {
    scenario(|s| {
        let issued = s.issue("shop.test");
        for key in ["web/tls", "infra/tls"] {
            s.secret(key, &issued);
        }
        s.create(&manifests::cluster_ip("web/wiki"));
        let ingress = s.serve("web/shop", &["tls tls", "shop.test / shop", "shop.test /wiki wiki"]);
        let (first, name) = (published(&ingress), s.balancer_name());
        s.expect(SHOP, "shop");
        s.settle();

        s.class.annotate(HAND_OVER, EDGE);
        let edge = s.create(&gateway::gateway(EDGE, &["tls HTTPS 443 shop.test tls"]));
        has_conditions(&serve(s, "web/shop", EDGE, &["/ shop"]), "/parents/0", &["Accepted=True Accepted"]);
        assert_mentions(
            &has_conditions(&edge, "", &["Programmed=False Pending"]),
            &["once IngressClass edge is deleted"],
        );
        assert_mentions(&output(&mut s.command(&["plan"])).stdout, &["remove route https://shop.test/wiki (prefix)"]);
        assert_eq!(s.writes(), [""; 0]);

        let (is_done, project, root) = (AtomicBool::new(false), &s.project, s.authority.root());
        thread::scope(|scope| {
            let client = scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert_eq!(
                        project.visit(&name, Method::GET, SHOP, Some(&root), HeaderMap::new()).unwrap().answer(),
                        "shop"
                    );
                }
            });
            let removed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| s.class.remove()));
            is_done.store(true, Ordering::Relaxed);
            client.join().and(removed).unwrap();
        });
        assert_eq!(address(&edge), first);
        assert_eq!((s.project.load_balancers().unwrap().len(), s.certificates().len()), (1, 1));
        assert_eq!(items(&s.cluster, OWN_SERVICES).len(), 0);

        ingress.remove();
        edge.remove();
        assert_eq!((s.project.load_balancers().unwrap().len(), s.certificates().len()), (0, 0));
    });
}

#[test]
fn nothing_is_lost_or_exposed_while_the_gateway_cannot_take_over() {
    scenario(|s| {
        s.class.annotate("alb.stackit.cloud/allowed-source-ranges", "127.0.0.0/8");
        s.secret("web/tls", &s.issue("shop.test"));
        let first = published(&s.serve("web/shop", &["tls tls", "shop.test / shop"]));
        s.settle();
        s.class.annotate(HAND_OVER, EDGE);
        s.class.delete();
        s.class.event("this controller serves no Gateway infra/edge");
        serve(s, "web/shop", EDGE, &["host shop.test", "/ shop"]);
        let edge = s.create(&gateway::gateway(
            EDGE,
            &["web HTTP 80", "tls HTTPS 443 shop.test tls", "allowed-source-ranges: 0.0.0.0/0"],
        ));
        s.class.event("or one of its listeners is not valid");
        s.secret("infra/tls", &s.issue("shop.test"));
        s.class.event("lacks this class's value of the annotation alb.stackit.cloud/allowed-source-ranges");
        assert_eq!(s.writes(), [""; 0]);

        s.fail("CreateCertificate", 500);
        edge.patch(
            &json!({ "metadata": { "annotations": { "alb.stackit.cloud/allowed-source-ranges": "127.0.0.0/8" } } }),
        );
        until("more tries", || s.calls("CreateCertificate").len() > 2);
        assert_eq!((s.answer(SHOP), s.calls("UpdateLoadBalancer").len()), ("shop".to_owned(), 1));

        // It has never served, so the load balancer is not its to delete.
        let (spec, annotations) = (edge.get()["spec"].take(), ["allowed-source-ranges: 127.0.0.0/8"]);
        edge.remove();
        assert_eq!(s.answer(SHOP), "shop");
        s.heal();
        let edge = s.create(&gateway::object("Gateway", EDGE, &annotations, &spec));
        s.class.until_gone();
        assert_eq!(address(&edge), first);
        expect(s, &edge, SHOP, "shop");
    });
}

#[test]
fn a_second_class_blocks_it_and_node_ports_stay_while_they_are_in_use() {
    scenario(|s| {
        s.create(&manifests::cluster_ip("web/wiki"));
        let first = published(&s.serve("web/wiki", &["shop.test / wiki"]));
        let before = s.answer("http://shop.test/");
        let other = s.class.sibling(&manifests::class("other", &["hand-over-to: infra/edge"]));
        other.event("AlbReady");
        s.class.annotate(HAND_OVER, EDGE);
        s.secret("infra/tls", &s.issue("shop.test"));
        s.fail("CreateCertificate", 500);
        serve(s, "web/shop", EDGE, &["host shop.test", "/ shop"]);
        let manifest = gateway::gateway(EDGE, &["web HTTP 80", "tls HTTPS 443 shop.test tls"]);
        let edge = s.create(&manifest);
        s.class.delete();
        s.class.event("is also named by IngressClass other");

        other.annotate(HAND_OVER, json!(null));
        until("the Gateway to start on the load balancer", || s.calls("CreateCertificate").len() > 1);
        edge.remove();
        s.resync();
        assert_eq!((s.class.find().is_some(), s.answer("http://shop.test/")), (true, before));
        assert_eq!(items(&s.cluster, OWN_SERVICES).len(), 1);

        s.heal();
        let edge = s.create(&manifest);
        s.class.until_gone();
        assert_eq!((address(&edge), items(&s.cluster, OWN_SERVICES).len()), (first, 0));
    });
}
