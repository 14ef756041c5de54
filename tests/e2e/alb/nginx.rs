//! Ingresses that were written for ingress-nginx.

use harness::manifests;
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};

use super::{
    scenario,
    scenario::{address_of, published},
    stopped,
};
use crate::support::{assert_mentions, output};

const ALLOW_LIST: &str = "nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8";

#[test]
fn an_allow_list_answers_503_until_it_is_knowingly_ignored() {
    scenario(|s| {
        published(&s.serve("web/home", &["shop.test ~/ home"]));
        let admin = s.serve("web/admin", &[ALLOW_LIST, "shop.test ~/admin admin"]);
        s.expect("http://shop.test/admin/users", "503");
        assert_mentions(&admin.event("whitelist-source-range"), &["allowed-source-ranges", "ignore-annotations"]);
        assert_eq!((address_of(&admin.get()), s.answer("http://shop.test/static/app.js").as_str()), (None, "home"));

        admin.annotate("alb.stackit.cloud/ignore-annotations", "whitelist-source-range");
        s.expect("http://shop.test/admin/users", "admin");
    });
}

#[test]
fn a_canary_takes_only_the_requests_with_its_header() {
    scenario(|s| {
        let canary =
            ["canary: true", "canary-by-header: X-Canary"].map(|line| format!("nginx.ingress.kubernetes.io/{line}"));
        let canary = s.serve("web/a-canary", &[&canary[0], &canary[1], "shop.test / next"]);
        s.serve("web/main", &["shop.test / stable"]);
        published(&canary);
        let marked = HeaderMap::from_iter([("x-canary".parse().unwrap(), "always".parse().unwrap())]);
        let answers = [HeaderMap::new(), marked].map(|headers| s.request(Method::GET, "http://shop.test/", headers));
        assert_eq!(answers.map(|visit| visit.unwrap().answer()), ["stable", "next"]);
    });
}

#[test]
fn a_class_keeps_the_defaults_that_it_began_with_until_it_chooses() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test ~/ shop"]));
        s.settle();
        s.class.annotate("hawser.dev/record", Value::Null);
        s.run(&[]);
        s.resync();
        assert_eq!((s.answer("http://shop.test/app.js").as_str(), s.writes()), ("shop", vec![]));

        s.class.annotate("alb.stackit.cloud/routing-defaults", "stackit");
        s.expect("http://shop.test/app.js", "404");
    });
}

#[test]
fn plan_from_class_reports_on_each_ingress_and_writes_nothing() {
    stopped(&[], |s| {
        s.create(&manifests::cluster_ip("web/inner"));
        for (name, annotation) in [
            ("plain", "other.test/key: 1"),
            ("tuned", "nginx.ingress.kubernetes.io/proxy-body-size: 8m"),
            ("private", ALLOW_LIST),
        ] {
            let mut ingress =
                manifests::ingress(&format!("web/{name}"), &[annotation, &format!("{name}.test / inner")]);
            ingress["spec"]["ingressClassName"] = json!("nginx");
            s.create(&ingress);
        }
        let before = s.cluster.all_controller_writes().unwrap();
        let plan = |arguments: &[&str]| output(s.command(&["plan"]).args(arguments).env_remove("HAWSER_CLOUD_CONFIG"));

        let report = plan(&["--from-class", "nginx"]);
        assert_eq!(report.code, 0, "{report:?}");
        assert_mentions(
            &report.stdout,
            &[
                "Ingress web/plain: served\nIngress web/private: refused\n  metadata.annotations[nginx.ingress.kubernetes.io/whitelist",
                "Ingress web/tuned: changed\n  metadata.annotations[nginx.ingress.kubernetes.io/proxy-body-size]: has no effect",
                "They need 1 of a class's 18 backend pools",
            ],
        );
        let report: Value = serde_json::from_str(&plan(&["--from-class=NGINX", "-o", "json"]).stdout).unwrap();
        assert_eq!(report["ingresses"][1]["verdict"], "refused");
        assert_mentions(&plan(&["--from-class", "ngnix"]).stderr, &["those in use are [nginx]"]);
        assert_eq!((s.cluster.all_controller_writes().unwrap(), s.cloud.calls().unwrap().len()), (before, 0));
    });
}
