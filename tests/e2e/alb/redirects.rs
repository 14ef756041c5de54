//! The responder, under its own account and behind the load balancer.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use harness::{Controller, Launch, manifests};
use serde_json::json;

use super::{Scenario, scenario, scenario::published};
use crate::support::{Object, text, until, until_some};

const NAME: &str = "alb-ingress-controller-responder";
/// Below those that the API server picks by itself.
const PORTS: [u16; 2] = [30001, 30002];

/// No kube-proxy runs here, so it listens on its node ports.
pub fn install(s: &Scenario) -> (Controller, Object) {
    let mut service = manifests::service(&format!("hawser/{NAME}"), None, &[]);
    service["spec"]["ports"] =
        json!(PORTS.map(|port| json!({ "name": format!("p{port}"), "port": port, "nodePort": port })));
    s.create(&service);
    let rules = s.create(
        &json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "namespace": "hawser", "name": NAME } }),
    );
    let launch = Launch { binary: "alb-ingress-controller", cluster: &s.cluster, cloud: &s.cloud, account: "" };
    let address = format!("--responder-addr={}:{}", s.address, PORTS[0]);
    let responder =
        Controller::start(launch.server_command().unwrap().args([&address, "--responder-ports=2"])).unwrap();
    until("the responder to be ready", || responder.probe("/readyz").unwrap() == 200);
    (responder, rules)
}

fn location(s: &Scenario, url: &str, status: &str) -> String {
    s.expect(url, status).headers["location"].to_str().unwrap().to_owned()
}

#[test]
fn redirects_come_and_go_with_their_annotations_and_share_the_pool_of_the_503s() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("shop.test"));
        s.service("web/shop");
        let lines = ["tls tls", "shop.test / shop", "shop.test /gone missing"];
        published(&s.create(&manifests::ingress("web/shop", &lines)));
        s.settle();
        let (_responder, rules) = install(s);
        s.resync();
        assert_eq!((s.writes(), rules.get().get("data")), (vec![], None));

        s.class.annotate("alb.stackit.cloud/ssl-redirect", "true");
        assert_eq!(location(s, "http://shop.test/cart?item=1", "308"), "https://shop.test/cart?item=1");
        let urls =
            ["https://shop.test/cart", "https://shop.test/gone", "http://shop.test/.well-known/acme-challenge/t"];
        assert_eq!(urls.map(|url| s.answer(url)), ["shop", "503", "404"]);

        let to_new = "nginx.ingress.kubernetes.io/permanent-redirect: https://new.test$request_uri";
        let old = s.create(&manifests::ingress("docs/old", &[to_new, "old.test / missing"]));
        published(&old);
        assert_eq!(location(s, "http://old.test/page", "301"), "https://new.test/page");
        assert_eq!((s.balancer()["targetPools"].as_array().unwrap().len(), old.events()), (2, vec![]));

        old.remove();
        s.class.annotate("alb.stackit.cloud/ssl-redirect", "false");
        s.expect("http://shop.test/", "shop");
        rules.until("the port to be freed", |rules| rules.get("data").is_none());
    });
}

#[test]
fn a_host_on_two_classes_gets_each_class_its_own_redirect() {
    scenario(|s| {
        let (_responder, rules) = install(s);
        let redirect = |url: &str| format!("nginx.ingress.kubernetes.io/temporal-redirect: {url}");
        published(&s.create(&manifests::ingress("web/shop", &[&redirect("https://good.test"), "shop.test / none"])));

        let other = s.class.sibling(&manifests::class("other", &[]));
        let mut rival = manifests::ingress("rival/shop", &[&redirect("https://evil.test"), "shop.test /login none"]);
        rival["spec"]["ingressClassName"] = json!("other");
        published(&s.create(&rival));
        assert_eq!(location(s, "http://shop.test/login", "302"), "https://good.test");

        other.remove();
        let left = rules.get()["data"].take();
        assert!(left.as_object().unwrap().len() == 1 && text(&left["30001"]).contains("good.test"), "{left}");
    });
}

#[test]
fn the_responder_ends_a_connection_that_is_silent_or_sends_too_much() {
    scenario(|s| {
        let _responder = install(s);
        let exchange = |request: &str| {
            let mut stream = until_some("a connection", || TcpStream::connect((s.address, PORTS[0])).ok());
            let mut reply = Vec::new();
            // A reset may follow the reply, since the rest of the request is never read.
            drop(stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_end(&mut reply)));
            String::from_utf8(reply).unwrap().lines().next().unwrap_or_default().to_owned()
        };
        let request =
            |padding: usize| format!("GET / HTTP/1.1\r\nHost: any.test\r\nX: {}\r\n\r\n", "x".repeat(padding));
        assert_eq!(exchange(&request(1)), "HTTP/1.1 503 Service Unavailable");
        assert!(["", "HTTP/1.1 431 Request Header Fields Too Large"].contains(&exchange(&request(100_000)).as_str()));
        assert_eq!(exchange("GET / HT"), "");
    });
}
