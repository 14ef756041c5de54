//! cert-manager's HTTP-01 flow, with the objects that it would make.

use harness::{manifests, pki::Issued};
use serde_json::json;

use super::{
    scenario,
    scenario::{published, store},
    scenario_with,
};

const TOKEN: &str = "/.well-known/acme-challenge/tok1";

#[test]
fn report_3_an_empty_secret_withholds_neither_the_address_nor_the_challenge() {
    scenario(|s| {
        let issued = s.issue("clinic.test");
        let secret = s.secret("clinic/site-tls", &Issued { chain: String::new(), ..issued.clone() });
        published(
            &s.serve("clinic/site", &["tls site-tls", "clinic.test / site", &format!("clinic.test ~{TOKEN} solver")]),
        );
        assert_eq!((s.answer(&format!("http://clinic.test{TOKEN}")).as_str(), s.certificates().len()), ("solver", 0));

        store(&secret, &issued);
        s.expect("https://clinic.test/", "site");
    });
}

#[test]
fn report_5_and_fault_a_challenge_is_exempt_from_bridging_and_from_the_class() {
    scenario(|s| {
        let issued = s.issue("vault.test");
        s.secret("vault/tls", &issued);
        s.backend(&s.service("vault/ui"), json!({ "tls": { "certificate": issued.chain, "key": issued.key } }));
        let ca = format!("target-pool-tls-custom-ca: {}", s.authority.root());
        published(&s.serve(
            "vault/ui",
            &[
                "target-pool-tls-enabled: true",
                &ca,
                "tls tls",
                "vault.test / ui",
                &format!("vault.test ~{TOKEN} solver"),
            ],
        ));
        assert_eq!(s.expect(&format!("http://vault.test{TOKEN}"), "solver").echo["tls"], false);
        assert_eq!(s.expect("http://vault.test/", "ui").echo["tls"], true);

        for (key, value) in [("https-only", "true"), ("http-port", "8080"), ("target-pool-tls-enabled", "true")] {
            s.class.annotate(&format!("alb.stackit.cloud/{key}"), value);
        }
        let own = s.serve("vault/solver", &[&format!("new.test ={TOKEN} solver")]);
        published(&own);
        let urls = [
            format!("http://vault.test{TOKEN}"),
            format!("http://new.test{TOKEN}"),
            "http://vault.test/".into(),
            "https://vault.test/".into(),
        ];
        assert_eq!(urls.map(|url| s.answer(&url)), ["solver", "solver", "404", "ui"]);
        assert!(own.events().is_empty());
    });
}

#[test]
fn fault_a_solver_does_not_hide_the_wildcard_that_serves_its_host() {
    scenario_with(&["network-mode: NodePort"], |s| {
        s.serve("blogs/all", &["*.blogs.test / blogs"]);
        s.service("blogs/solver");
        let mut solver = manifests::ingress(
            "blogs/solver",
            &["kubernetes.io/ingress.class: edge", &format!("ada.blogs.test ~{TOKEN} solver")],
        );
        solver["spec"]["ingressClassName"].take();
        published(&s.create(&solver));
        assert_eq!(
            [TOKEN, "/posts"].map(|path| s.answer(&format!("http://ada.blogs.test{path}"))),
            ["solver", "blogs"]
        );
    });
}
