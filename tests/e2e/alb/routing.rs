//! Routes, their options, and tenants that get them wrong.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use harness::manifests;
use reqwest::{Method, header::HeaderMap};
use serde_json::json;

use super::{
    Scenario, scenario,
    scenario::{address_of, published},
    scenario_with, stopped,
};
use crate::support::{assert_mentions, metric, text, until};

#[test]
fn report_2_and_fault_a_missing_service_answers_503_and_stops_nothing_else() {
    scenario(|s| {
        s.service("library/catalogue");
        let web = s.create(&manifests::ingress(
            "library/web",
            &["books.example.test / catalogue", "books.example.test /staff backoffice"],
        ));
        published(&web);
        assert_eq!(
            ["/", "/staff"].map(|path| s.answer(&format!("http://books.example.test{path}"))),
            ["catalogue", "503"]
        );
        let warning = "spec.rules[1].http.paths[0].backend: there is no Service backoffice";
        web.event(&format!("Warning IngressWarning: {warning}"));
        s.class.event(&format!("Warning IngressWarning: Ingress library/web: {warning}"));

        // More passes, with the same fault.
        published(&s.serve("library/other", &["other.example.test / catalogue"]));
        assert_eq!(web.events().len(), 1);

        s.service("library/backoffice");
        s.expect("http://books.example.test/staff", "backoffice");
    });
}

#[test]
fn report_9_a_prefix_with_a_trailing_slash_matches_without_it() {
    scenario(|s| {
        published(&s.serve("garden/web", &["garden.test /plants/ nursery", "garden.test / home"]));
        let answers = ["/plants", "/plants/", "/plants/fern", "/plantsale"]
            .map(|path| s.answer(&format!("http://garden.test{path}")));
        assert_eq!(answers, ["nursery", "nursery", "nursery", "home"]);
    });
}

#[test]
fn fault_21_paths_to_one_service_share_a_pool() {
    scenario(|s| {
        let rules: Vec<String> = (1..=21).map(|n| format!("wide.test /{n} only")).collect();
        published(&s.serve("web/wide", &rules.iter().map(String::as_str).collect::<Vec<_>>()));
        assert_eq!(
            (s.answer("http://wide.test/21").as_str(), s.balancer()["targetPools"].as_array().unwrap().len()),
            ("only", 1)
        );
        let gauge = |name, resource| metric(s.controller(), &[name, r#"ingress_class="edge""#, resource]);
        until("the gauges", || gauge("hawser_alb_usage", "rules") == 21);
        assert_eq!([gauge("hawser_alb_usage", "pools"), gauge("hawser_alb_limit", "pools")], [1, 20]);
    });
}

#[test]
fn fault_what_the_api_would_refuse_blocks_nobody() {
    stopped(&[], |s| {
        s.serve("web/a-hostless", &["- ~ echo"]);
        let long = s.serve("web/b-long", &[&format!("long.test /{} echo", "x".repeat(300))]);
        let ports: Vec<_> = (1..=19)
            .map(|n| s.serve(&format!("web/c-{n:02}"), &[&format!("http-port: {}", 8000 + n), "ports.test / echo"]))
            .collect();
        s.run(&[]);

        published(&ports[17]);
        assert_eq!(["http://any.test/path", "http://ports.test:8018/"].map(|url| s.answer(url)), ["echo", "echo"]);
        long.event("spec.rules[0].http.paths[0].path: not served, since STACKIT allows 253 characters");
        ports[18].event("STACKIT allows 20 listeners");
        assert_eq!([address_of(&long.get()), address_of(&ports[18].get())], [None, None]);
        assert_eq!(s.writes(), ["CreateLoadBalancer"]);
    });
}

#[test]
fn fault_a_custom_ca_alone_turns_bridging_on() {
    scenario(|s| {
        let issued = s.issue("backend.internal");
        s.backend(&s.service("vault/api"), json!({ "tls": { "certificate": issued.chain, "key": issued.key } }));
        let mut secret = manifests::secret("vault/ca", &issued);
        secret["stringData"]["ca.crt"] = json!(s.authority.root());
        s.create(&secret);
        let pasted = format!("target-pool-tls-custom-ca: Our root\r\n{}", s.authority.root().replace('\n', "\r\n"));
        for (name, annotation, answer) in [
            ("inline", pasted.as_str(), "api"),
            ("stored", "target-pool-tls-custom-ca-secret: ca", "api"),
            ("unverified", "tls-bridging-no-validation: True", "api"),
            ("untrusted", "target-pool-tls-enabled: true", "503"),
        ] {
            published(&s.serve(&format!("vault/{name}"), &[annotation, &format!("{name}.test / api")]));
            let visit = s.request(Method::GET, &format!("http://{name}.test/"), HeaderMap::new()).unwrap();
            assert!(visit.answer() == answer && (answer == "503" || visit.echo["tls"] == true), "{name}: {visit:?}");
        }
        s.class.event("tls-bridging-no-validation]: is an old spelling");
    });
}

fn upgrade(s: &Scenario, host: &str) -> String {
    let mut stream = TcpStream::connect(s.project.listener(&s.balancer_name(), 80).unwrap()).unwrap();
    let key = "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    write!(stream, "GET / HTTP/1.1\r\nHost: {host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n{key}\r\n\r\n")
        .unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn websockets_cookies_and_ports_are_set_for_each_ingress() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("secure.test"));
        s.serve("web/plain", &["websocket: False", "plain.test / echo"]);
        s.serve(
            "web/chat",
            &["cookie-persistence-name: seat", "cookie-persistence-ttl-seconds: 60", "chat.test / echo"],
        );
        published(&s.serve("web/secure", &["https-only: true", "https-port: 8443", "tls tls", "secure.test / echo"]));

        assert_mentions(&upgrade(s, "chat.test"), &["101"]);
        assert_mentions(&upgrade(s, "plain.test"), &["403"]);
        assert_mentions(
            s.expect("http://chat.test/", "echo").headers["set-cookie"].to_str().unwrap(),
            &["seat=", "Max-Age=60"],
        );
        assert!(!s.expect("http://plain.test/", "echo").headers.contains_key("set-cookie"));
        assert_eq!(["https://secure.test:8443/", "http://secure.test/"].map(|url| s.answer(url)), ["echo", "404"]);
    });
}

#[test]
fn the_firewall_and_the_source_ranges_keep_visitors_out() {
    scenario_with(&["web-application-firewall-name: strict", "allowed-source-ranges: 10.0.0.0/8, 127.0.0.0/8"], |s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        let attack = HeaderMap::from_iter([("x-sim-attack".parse().unwrap(), "1".parse().unwrap())]);
        assert_eq!(
            (
                s.answer("http://shop.test/").as_str(),
                s.request(Method::GET, "http://shop.test/", attack).unwrap().status
            ),
            ("echo", 403)
        );

        s.class.annotate("alb.stackit.cloud/allowed-source-ranges", "10.0.0.0/8");
        until("loopback to be shut out", || s.request(Method::GET, "http://shop.test/", HeaderMap::new()).is_err());

        s.settle();
        s.class.annotate("alb.stackit.cloud/allowed-source-ranges", "10.0.0.0/88");
        s.class.event("Warning InvalidIngressClass: metadata.annotations[alb.stackit.cloud/allowed-source-ranges]");
        assert_eq!(s.writes(), [""; 0]);
    });
}

#[test]
fn the_legacy_annotation_and_the_default_class_can_be_switched() {
    stopped(&[], |s| {
        s.service("web/echo");
        let [legacy, bare] =
            [("legacy", "kubernetes.io/ingress.class: edge"), ("bare", "priority: 0")].map(|(name, annotation)| {
                let mut manifest =
                    manifests::ingress(&format!("web/{name}"), &[annotation, &format!("{name}.test / echo")]);
                manifest["spec"]["ingressClassName"].take();
                s.create(&manifest)
            });
        // Only now, or the API server would fill in the class.
        s.class.annotate("ingressclass.kubernetes.io/is-default-class", "true");

        s.run(&[]);
        published(&legacy);
        assert_eq!(s.answer("http://bare.test/"), "404");

        s.run(&["--default-class", "--legacy-class-annotation=false"]);
        published(&bare);
        assert_eq!((s.answer("http://legacy.test/").as_str(), address_of(&legacy.get())), ("404", None));
        s.class.annotate("ingressclass.kubernetes.io/is-default-class", "false");
        bare.until("no address", |ingress| address_of(ingress).is_none());
    });
}

#[test]
fn fault_only_an_ingress_that_was_served_has_the_address() {
    scenario(|s| {
        let first = s.serve("one/shop", &["shop.test / first"]);
        let address = published(&first);
        let second = s.serve("one/second", &["shop.test / second"]);
        second.event("Ingress one/shop has shop.test/ (prefix) first");
        assert_eq!(address_of(&second.get()), None);

        second.annotate("alb.stackit.cloud/priority", "1");
        assert_eq!((published(&second), s.answer("http://shop.test/").as_str()), (address.clone(), "second"));
        first.event("Ingress one/second has shop.test/ (prefix) first");
        assert_eq!(published(&first), address);

        second.edit(&json!({ "ingressClassName": "another" }));
        second.until("no address", |ingress| address_of(ingress).is_none());
        s.expect("http://shop.test/", "first");

        // The other class's controller stands behind the load balancer, and publishes its address too.
        let status = json!({ "status": { "loadBalancer": { "ingress": [{ "ip": address }] } } });
        s.cluster.api.patch(&format!("{}/status", second.path()), &status).unwrap();
        s.resync();
        assert_eq!(text(&second.get()["status"]["loadBalancer"]["ingress"][0]["ip"]), address);
    });
}
