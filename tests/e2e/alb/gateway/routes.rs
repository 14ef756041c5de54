//! What routes do, and what they are told.

use harness::{gateway, manifests};
use serde_json::{Value, json};

use super::{EDGE, address, expect, has_conditions, scenario, serve};
use crate::{
    alb::{redirects, scenario::store},
    support::{assert_mentions, metric, until},
};

const ACCEPTED: [&str; 2] = ["Accepted=True Accepted", "ResolvedRefs=True ResolvedRefs"];

#[test]
fn requests_follow_listeners_hostnames_headers_and_parameters() {
    scenario(|s| {
        s.secret("infra/tls", &s.issue("shop.test"));
        let edge = s.create(&gateway::gateway(
            EDGE,
            &["any HTTP 80", "admin HTTP 80 admin.test", "tls HTTPS 443 shop.test tls"],
        ));
        let all = serve(s, "web/all", "infra/edge#any", &["/ front", "/api api"]);
        serve(s, "web/shop", EDGE, &["host shop.test", "/cart cart", "/cart Beta=1 beta", "/cart ?debug=1 debug"]);
        has_conditions(&all, "/parents/0", &ACCEPTED);
        for (request, answer) in [
            ("http://shop.test/cart", "cart"),
            ("http://shop.test/cart?debug=1 beta=1", "beta"),
            ("http://shop.test/cart?debug=1", "debug"),
            ("http://shop.test/api", "api"),
            ("https://shop.test/cart", "cart"),
            ("https://shop.test/api", "404"),
            ("http://other.test/cart", "front"),
            ("http://admin.test/", "404"),
        ] {
            expect(s, &edge, request, answer);
        }
        address(&edge);
        assert_eq!([0, 1, 2].map(|index| edge.get()["status"]["listeners"][index]["attachedRoutes"].take()), [2, 0, 1]);
        has_conditions(
            &edge,
            "/listeners/2",
            &[ACCEPTED[0], ACCEPTED[1], "Programmed=True Programmed", "Conflicted=False NoConflicts"],
        );
        assert_eq!(
            (
                edge.events().iter().filter(|event| event.starts_with("Warning")).count(),
                metric(s.controller(), &["hawser_alb_http_routes", EDGE])
            ),
            (0, 2)
        );
    });
}

#[test]
fn two_rules_that_share_requests_change_places_with_their_route() {
    scenario(|s| {
        let edge = s.create(&gateway::gateway(EDGE, &["web HTTP 80"]));
        let route = serve(s, "web/shop", EDGE, &["/ a=1 first", "/ b=1 second"]);
        expect(s, &edge, "http://shop.test/ a=1 b=1", "first");
        route.edit(&gateway::route("", EDGE, &["/ b=1 second", "/ a=1 first"])["spec"]);
        expect(s, &edge, "http://shop.test/ a=1 b=1", "second");
    });
}

#[test]
fn the_responder_redirects_and_answers_500_and_lets_a_challenge_through() {
    scenario(|s| {
        let (_responder, rules) = redirects::install(s);
        let edge = s.create(&gateway::gateway(EDGE, &["web HTTP 80"]));
        let mut manifest =
            gateway::route("web/shop", EDGE, &["host shop.test", "/gone missing", "/slow shop", "/shop shop"]);
        manifest["spec"]["rules"][1]["timeouts"] = json!({ "request": "1s" });
        let to_https = json!({ "filters": [{ "type": "RequestRedirect", "requestRedirect": { "scheme": "https", "statusCode": 301 } }] });
        manifest["spec"]["rules"].as_array_mut().unwrap().push(to_https);
        s.service("web/shop");
        let route = s.create(&manifest);
        let told = has_conditions(
            &route,
            "/parents/0",
            &[ACCEPTED[0], "ResolvedRefs=False BackendNotFound", "PartiallyInvalid=True UnsupportedValue"],
        );
        assert_mentions(
            &told,
            &["spec.rules[0].backendRefs[0]: there is no Service web/missing", "Dropped Rule: spec.rules[1].timeouts"],
        );
        assert_eq!(
            expect(s, &edge, "http://shop.test/cart?a=1", "301").headers["location"],
            "https://shop.test/cart?a=1"
        );

        // As cert-manager makes it.
        serve(s, "web/cm-acme-http-solver", EDGE, &["host shop.test", "=/.well-known/acme-challenge/t solver"]);
        for (path, answer) in
            [("/gone", "500"), ("/slow", "500"), ("/shop", "shop"), ("/.well-known/acme-challenge/t", "solver")]
        {
            expect(s, &edge, &format!("http://shop.test{path}"), answer);
        }
        edge.event("HTTPRoute web/shop: spec.rules[1].timeouts");

        route.edit(&gateway::route("", EDGE, &["/ shop"])["spec"]);
        has_conditions(&route, "/parents/0", &ACCEPTED);
        assert!(!route.get().to_string().contains("PartiallyInvalid"));
        rules.until("the port to be freed", |rules| rules.get("data").is_none());
    });
}

#[test]
fn a_solver_whose_service_goes_before_its_route_puts_no_warning_on_the_gateway() {
    scenario(|s| {
        let edge = s.create(&gateway::gateway(EDGE, &["web HTTP 80"]));
        let (solver, challenge) = (s.service("web/solver"), "=/.well-known/acme-challenge/t solver");
        let route = s.create(&gateway::route("web/cm-acme-http-solver", EDGE, &[challenge]));
        expect(s, &edge, "http://shop.test/.well-known/acme-challenge/t", "solver");
        solver.remove();
        has_conditions(&route, "/parents/0", &["ResolvedRefs=False BackendNotFound"]);

        s.create(&gateway::route("web/shop", EDGE, &[challenge, "/ solver"]));
        edge.event("HTTPRoute web/shop: spec.rules[1].backendRefs[0]: there is no Service web/solver");
        let events = edge.events();
        assert!(!events.iter().any(|event| event.contains("HTTPRoute web/cm-acme-http-solver")), "{events:#?}");
    });
}

#[test]
fn a_grant_opens_a_service_and_a_secret_for_as_long_as_it_stands() {
    scenario(|s| {
        let (issued, edge) =
            (s.issue("shop.test"), s.create(&gateway::gateway(EDGE, &["web HTTP 80", "tls HTTPS 443 - keys/tls"])));
        let secret = s.secret("keys/tls", &issued);
        s.service("data/db");
        let route = s.create(&gateway::route("web/shop", EDGE, &["/ data/db"]));
        has_conditions(&route, "/parents/0", &["ResolvedRefs=False RefNotPermitted"]);
        has_conditions(&edge, "/listeners/1", &["ResolvedRefs=False RefNotPermitted", "Programmed=False Invalid"]);

        let grants = [
            gateway::grant("data/web", "HTTPRoute", "web", "Service"),
            gateway::grant("keys/infra", "Gateway", "infra", "Secret"),
        ];
        let grants = grants.map(|grant| s.create(&grant));
        expect(s, &edge, "https://shop.test/", "db");
        store(&secret, &harness::pki::Issued { chain: String::new(), ..issued });
        has_conditions(&edge, "/listeners/1", &["ResolvedRefs=False InvalidCertificateRef"]);
        s.settle();
        expect(s, &edge, "https://shop.test/", "db");

        grants.iter().for_each(crate::support::Object::delete);
        // Without a responder, that is the nearest to 500.
        expect(s, &edge, "http://shop.test/", "503");
        until("the certificate to go", || s.certificates().is_empty());
    });
}

#[test]
fn only_our_own_entries_in_a_routes_status_are_touched() {
    scenario(|s| {
        let [edge, inner] = [EDGE, "infra/inner"].map(|key| s.create(&gateway::gateway(key, &["web HTTP 80"])));
        let set = s.create(&gateway::listener_set("web/own", EDGE, &["own HTTP 80 own.test"]));
        s.service("web/shop");
        let mut manifest = gateway::route("web/shop", EDGE, &["/ shop"]);
        let parents = [EDGE, "infra/inner", "ListenerSet web/own", "infra/theirs"]
            .map(|key| gateway::route("", key, &[])["spec"]["parentRefs"][0].take());
        manifest["spec"]["parentRefs"] = json!(parents);
        let route = s.create(&manifest);
        let entries = || route.get()["status"]["parents"].as_array().cloned().unwrap_or_default();
        until("an entry for each of our parents", || entries().len() == 3);
        let theirs =
            json!({ "controllerName": "example.test/other", "parentRef": parents[3], "conditions": [], "extra": 1 });
        s.cluster
            .api
            .patch(&format!("{}/status", route.path()), &json!({ "status": { "parents": [theirs] } }))
            .unwrap();
        until("them to be put back", || entries().len() == 4);
        has_conditions(&set, "", &[ACCEPTED[0], "Programmed=True Programmed"]);
        assert_eq!(edge.get()["status"]["attachedListenerSets"], 1);
        expect(s, &edge, "http://own.test/", "shop");

        set.remove();
        inner.remove();
        route.edit(&json!({ "parentRefs": parents[1..] }));
        until("ours to go", || entries() == [theirs.clone()]);
        expect(s, &edge, "http://shop.test/", "404");
    });
}

#[test]
fn a_namespace_attaches_while_it_has_the_label_and_its_cluster_ip_gets_a_node_port() {
    scenario(|s| {
        let mut manifest = gateway::gateway(EDGE, &["web HTTP 80"]);
        manifest["spec"]["listeners"][0]["allowedRoutes"]["namespaces"] =
            json!({ "from": "Selector", "selector": { "matchLabels": { "edge": "yes" } } });
        s.create(&manifest);
        s.create(&manifests::cluster_ip("labelled/shop"));
        let route = s.create(&gateway::route("labelled/shop", EDGE, &["/ shop"]));
        let label = |value: Value| {
            s.cluster
                .api
                .patch("/api/v1/namespaces/labelled", &json!({ "metadata": { "labels": { "edge": value } } }))
                .unwrap()
        };
        let own = || {
            crate::support::items(
                &s.cluster,
                "/api/v1/namespaces/labelled/services?labelSelector=hawser.dev/node-ports-for",
            )
        };
        has_conditions(&route, "/parents/0", &["Accepted=False NotAllowedByListeners"]);
        assert_eq!(own().len(), 0);

        label(json!("yes"));
        has_conditions(&route, "/parents/0", &ACCEPTED);
        assert_eq!(own()[0]["metadata"]["ownerReferences"][0]["kind"], "GatewayClass");
        label(Value::Null);
        until("the node port to be closed", || own().is_empty());
    });
}
