//! The 30 cases of the Ingress conformance suite. Each request is sent once, as soon as the address is published.

use std::collections::BTreeSet;

use harness::manifests;
use reqwest::{
    Method,
    header::{HeaderMap, USER_AGENT},
};
use serde_json::json;

use super::{
    scenario,
    scenario::{address_of, published},
};

/// Seven cases.
#[test]
fn a_default_backend_takes_every_request_and_spreads_them_over_its_pods() {
    scenario(|s| {
        s.backend(&s.service("web/echo-service"), json!({ "pods": 10 }));
        let address = published(&s.serve("web/default", &["default echo-service"]));
        for (method, host, path) in [
            (Method::GET, "my-host", "/"),
            (Method::GET, "my-host", "/sub-path"),
            (Method::POST, "some-host", "/"),
            (Method::PUT, &address, "/resource"),
            (Method::DELETE, "some-host", "/resource"),
            (Method::PATCH, "my-host", "/resource"),
        ] {
            let agent = HeaderMap::from_iter([(USER_AGENT, "Go-http-client/1.1".parse().unwrap())]);
            let visit = s.request(method.clone(), &format!("http://{host}{path}"), agent).unwrap();
            assert_eq!((visit.answer().as_str(), visit.version.as_str()), ("echo-service", "HTTP/1.1"));
            let seen = json!([
                visit.echo["method"],
                visit.echo["path"],
                visit.echo["version"],
                visit.echo["headers"]["user-agent"]
            ]);
            assert_eq!(seen, json!([method.as_str(), path, "HTTP/1.1", "Go-http-client/1.1"]));
            for header in ["content-length", "content-type", "date", "server"] {
                assert!(visit.headers.contains_key(header), "{header}");
            }
        }
        let pods = (0..100).map(|_| {
            s.request(Method::GET, "http://load-balancing/", HeaderMap::new()).unwrap().echo["pod"].as_u64().unwrap()
        });
        assert_eq!(pods.collect::<BTreeSet<_>>().len(), 10);
    });
}

/// One case.
#[test]
fn an_ingress_of_an_unknown_class_gets_no_address() {
    scenario(|s| {
        let mut manifest = manifests::ingress("web/stranger", &["stranger / echo"]);
        manifest["spec"]["ingressClassName"] = json!("some-invalid-class-name");
        let stranger = s.create(&manifest);
        published(&s.serve("web/member", &["member / echo"]));
        assert_eq!((address_of(&stranger.get()), s.answer("http://stranger/").as_str()), (None, "404"));
    });
}

/// Six cases, of which one cannot be expressed.
#[test]
fn hosts_match_exactly_or_by_wildcard() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("foo.bar.com"));
        s.service("web/wildcard-foo-com");
        s.service("web/foo-bar-com");
        let mut manifest =
            manifests::ingress("web/hosts", &["tls tls", "*.foo.com / wildcard-foo-com", "foo.bar.com / foo-bar-com"]);
        manifest["spec"]["rules"][1]["http"]["paths"][0]["backend"]["service"]["port"] = json!({ "name": "http" });
        published(&s.create(&manifest));
        for (scheme, host, answer) in [
            ("https", "foo.bar.com", "foo-bar-com"),
            ("http", "foo.bar.com", "foo-bar-com"),
            ("http", "subdomain.bar.com", "404"),
            ("http", "bar.foo.com", "wildcard-foo-com"),
            ("http", "foo.com", "404"),
        ] {
            let visit = s.request(Method::GET, &format!("{scheme}://{host}/"), HeaderMap::new()).unwrap();
            assert_eq!(visit.answer(), answer, "{host}");
            assert!(answer == "404" || visit.echo["host"] == host);
        }
        // The suite wants 404, but STACKIT's wildcard spans dots.
        assert_eq!(s.answer("http://baz.bar.foo.com/"), "wildcard-foo-com");
    });
}

/// Sixteen cases, of which the suite lists one twice.
#[test]
fn paths_match_exactly_or_by_whole_segments() {
    scenario(|s| {
        s.steer("settings", &json!({ "allowsTrailingSlash": false }));
        let rules = [
            "exact =/foo foo-exact",
            "prefix /foo foo-prefix",
            "prefix /aaa/bbb aaa-slash-bbb-prefix",
            "prefix /aaa aaa-prefix",
            "mixed /foo foo-prefix",
            "mixed =/foo foo-exact",
            "trailing-slash /aaa/bbb/ aaa-slash-bbb-slash-prefix",
            "trailing-slash =/foo/ foo-slash-exact",
        ];
        published(&s.serve("web/paths", &rules));
        for (url, answer) in [
            ("exact/foo", "foo-exact"),
            ("exact/foo/", "404"),
            ("exact/FOO", "404"),
            ("exact/bar", "404"),
            ("prefix/foo", "foo-prefix"),
            ("prefix/foo/", "foo-prefix"),
            ("prefix/FOO", "404"),
            ("prefix/aaaccc", "404"),
            ("prefix/aaa/bbb", "aaa-slash-bbb-prefix"),
            ("prefix/aaa/bbb/ccc", "aaa-slash-bbb-prefix"),
            ("prefix/aaa/ccc", "aaa-prefix"),
            ("mixed/foo", "foo-exact"),
            ("trailing-slash/aaa/bbb", "aaa-slash-bbb-slash-prefix"),
            ("trailing-slash/aaa/bbb/", "aaa-slash-bbb-slash-prefix"),
            ("trailing-slash/foo", "404"),
        ] {
            assert_eq!(s.answer(&format!("http://{url}")), answer, "{url}");
        }
    });
}
