use std::cmp::Reverse;

use harness::{gateway as make, manifests, pki::Authority};
use insta::assert_snapshot;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    desired::Desired,
    fixtures::{NOW, World, outcome, parse},
    routing::{Condition, Conditions, Incumbents, host_matches},
};

const EDGE: &str = "a/edge";

/// The namespaces `a` and `b` have the Services `s1` to `s30`. Each of `others` is younger than those before it.
fn inputs(world: World, gateway: Value, others: &[Value]) -> (Inputs, Verdicts) {
    fn all<T: serde::de::DeserializeOwned>(objects: &[Value], kind: &str) -> Vec<T> {
        let aged = objects.iter().cloned().zip(0..).map(|(mut object, age)| {
            object["metadata"]["creationTimestamp"] = json!(Timestamp::from_second(age).unwrap());
            object
        });
        aged.filter(|object| object["kind"] == kind).map(parse).collect()
    }
    let services = ["a", "b"].into_iter().flat_map(|home| (1..=30).map(move |n| (format!("{home}/s{n}"), 30000 + n)));
    let world =
        services.fold(world, |world, (key, port)| world.with_service(manifests::service(&key, Some(port), &[])));
    let (sets, routes, grants) = (all(others, "ListenerSet"), all(others, "HTTPRoute"), all(others, "ReferenceGrant"));
    let (sets, routes, grants) = (sets.iter().collect(), routes.iter().collect(), grants.iter().collect());
    let related = Related { class: None, sets, routes, grants, namespaces: [].into() };
    read(&parse(gateway), &related, &world.cluster(), &ProjectConfig::default(), NOW)
}

fn read_with(world: World, gateway: Value, others: &[Value], incumbents: &Incumbents) -> (Desired, Verdicts) {
    let (inputs, verdicts) = inputs(world, gateway, others);
    (inputs.resolve(incumbents, &[].into()), verdicts)
}

fn serve(listeners: &[&str], others: &[Value]) -> (Desired, Verdicts) {
    read_with(World::new(&[]).with_responder(), make::gateway(EDGE, listeners), others, &Incumbents::default())
}

/// `request` is `HOST PATH [HEADER=VALUE…]`, on port 80.
fn answer(desired: &Desired, request: &str) -> String {
    let words: Vec<_> = request.split(' ').collect();
    let headers = words.iter().filter_map(|word| word.split_once('='));
    let given = Conditions::new(
        headers.map(|(name, value)| Condition { name: name.into(), value: value.into() }).collect(),
        vec![],
    );
    let rules = desired.spec.table.0[&80].rules_for(words[0]);
    outcome(rules.iter().find(|rule| rule.path.matches(words[1]) && rule.when.follow_from(&given)))
}

fn borrowed(lines: &[String]) -> Vec<&str> {
    lines.iter().map(String::as_str).collect()
}

fn with(mut object: Value, pointer: &str, patch: &Value) -> Value {
    object.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
    object
}

#[test]
fn what_stackit_cannot_express_is_dropped_and_its_requests_reach_no_other_backend() {
    let backend = |name: &str, weight: u8| json!({ "name": name, "port": 80, "weight": weight });
    let regex = |value: &str| json!({ "matches": [{ "path": { "type": "RegularExpression", "value": value } }] });
    let on_admin = |key: &str, value: Value| json!({ "matches": [{ "path": { "value": "/admin" }, key: value }] });
    for (patch, field, elsewhere) in [
        (json!({ "backendRefs": [backend("s2", 9), backend("s3", 1)] }), "backendRefs", "s1"),
        (
            json!({ "backendRefs": [{ "name": "s2", "port": 80, "filters": [{ "type": "CORS" }] }] }),
            "backendRefs",
            "s1",
        ),
        (json!({ "filters": [{ "type": "RequestHeaderModifier" }] }), "filters", "s1"),
        (json!({ "filters": [{ "type": "URLRewrite" }] }), "filters", "s1"),
        (json!({ "filters": [{ "type": "RequestMirror" }] }), "filters", "s1"),
        (json!({ "filters": [{ "type": "ExtensionRef" }] }), "filters", "s1"),
        (json!({ "timeouts": { "request": "1s" } }), "timeouts", "s1"),
        (json!({ "retry": {} }), "retry", "s1"),
        (on_admin("method", json!("POST")), "matches[0].method", "s1"),
        (
            on_admin("headers", json!([{ "type": "RegularExpression", "name": "a", "value": ".*" }])),
            "matches[0].headers[0]",
            "s1",
        ),
        (
            on_admin("queryParams", json!([{ "name": "a", "value": "x".repeat(254) }])),
            "matches[0].queryParams[0]",
            "s1",
        ),
        (
            json!({ "matches": [{ "path": { "value": format!("/admin/{}", "x".repeat(254)) } }] }),
            "matches[0].path",
            "s1",
        ),
        (regex("^/admin/.*"), "matches[0].path.type", "s1"),
        (regex("/admin/?.*"), "matches[0].path.type", "500"),
        (regex("/login/a|/admin/x"), "matches[0].path.type", "500"),
    ] {
        let route = with(make::route("a/admin", EDGE, &["/admin s2"]), "/spec/rules/0", &patch);
        let (desired, verdicts) = serve(&["web HTTP 80"], &[make::route("a/all", EDGE, &["/ s1"]), route]);
        assert_eq!([answer(&desired, "h /admin/x"), answer(&desired, "h /shop")], ["500", elsewhere], "{patch}");
        assert!(verdicts.routes[1].dropped[0].starts_with(&format!("spec.rules[0].{field}: ")), "{verdicts:?}");
        assert_eq!(verdicts.listeners[0].attached_routes, 1);
    }
}

#[test]
fn a_backend_without_weight_gets_nothing_and_an_invalid_one_gives_500() {
    for (backends, expected, reason) in [
        (json!([{ "name": "s1", "port": 80, "weight": 0 }, { "name": "s2", "port": 80, "weight": 7 }]), "s2", ""),
        (json!([{ "name": "s1", "port": 80, "weight": 0 }]), "500", ""),
        (json!([]), "500", ""),
        (json!([{ "name": "none", "port": 80 }]), "500", "BackendNotFound"),
        (json!([{ "name": "s1", "port": 81 }]), "500", "BackendNotFound"),
        (json!([{ "name": "s1", "port": 80, "kind": "Bucket" }]), "500", "InvalidKind"),
        (json!([{ "name": "none", "port": 80, "namespace": "b" }]), "500", "RefNotPermitted"),
    ] {
        let route = with(make::route("a/r", EDGE, &["/ s1"]), "/spec/rules/0", &json!({ "backendRefs": backends }));
        let (desired, verdicts) =
            serve(&["web HTTP 80"], &[route, make::grant("b/other", "HTTPRoute", "c", "Service")]);
        let told = verdicts.routes[0].unresolved.first().map_or("", |fault| fault.reason);
        assert_eq!((answer(&desired, "h /").as_str(), told), (expected, reason), "{backends}");
    }
}

#[test]
fn an_earlier_listener_wins_and_of_two_in_one_object_neither_does() {
    let sets = [
        make::listener_set(
            "b/old",
            EDGE,
            &["own HTTP 80 b.test", "taken HTTP 80 a.test", "tcp TCP 80", "twin HTTP 81 x.test"],
        ),
        make::listener_set("b/new", EDGE, &["late HTTP 80 b.test", "tls HTTPS 80 c.test", "free HTTP 82"]),
    ];
    let (_, verdicts) = serve(&["web HTTP 80 a.test", "one HTTP 81 x.test", "two HTTP 81 x.test", "udp UDP 80"], &sets);
    let all = verdicts.listeners.iter().chain(verdicts.sets.iter().flat_map(|set| &set.listeners));
    let refused = all.filter_map(|one| Some(format!("{} {}", one.name, one.refusal.as_ref()?.reason)));
    assert_snapshot!(text::join(refused, ", "), @"one HostnameConflict, two HostnameConflict, udp UnsupportedProtocol, taken HostnameConflict, tcp ProtocolConflict, twin HostnameConflict, late HostnameConflict, tls ProtocolConflict");
}

#[test]
fn a_gateway_that_could_expose_more_than_it_asks_is_refused() {
    for (patch, reason) in [
        (json!({ "tls": { "frontend": {} } }), "Invalid"),
        (
            json!({ "infrastructure": { "annotations": { "alb.stackit.cloud/allowed-source-ranges": "office" } } }),
            "Invalid",
        ),
        (json!({ "infrastructure": { "parametersRef": { "name": "private" } } }), "InvalidParameters"),
        (json!({ "addresses": [{ "type": "Hostname", "value": "a.test" }] }), "UnsupportedAddress"),
        (json!({ "addresses": [{ "value": "192.0.2.1" }, { "value": "192.0.2.2" }] }), "AddressNotUsable"),
        (json!({ "addresses": [{ "value": "2001:db8::1" }] }), "AddressNotUsable"),
        (json!({ "listeners": [{ "name": "a", "protocol": "TCP", "port": 1 }] }), "ListenersNotValid"),
    ] {
        let gateway = with(make::gateway(EDGE, &["web HTTP 80"]), "/spec", &patch);
        let (_, verdicts) = read_with(World::new(&[]), gateway, &[], &Incumbents::default());
        assert_eq!(verdicts.refusal.unwrap().reason, reason, "{patch}");
    }
}

#[test]
fn a_tenant_cannot_send_the_projects_credentials_to_its_own_url() {
    let (desired, _) = serve(&["web HTTP 80", "logs-push-url: https://evil.test", "logs-credentials-ref: main"], &[]);
    assert!(desired.spec.balancer.sinks.is_empty());
    assert!(desired.warnings[0].ends_with("has no effect here; put it on the IngressClass"));
}

#[test]
fn a_certificate_is_asked_for_only_while_it_is_granted() {
    let issued = Authority::new("CA").unwrap().issue(&["shop.test"]).unwrap();
    let gateway = make::gateway(EDGE, &["tls HTTPS 443 shop.test b/tls"]);
    for (from, expected) in [("Gateway", (1, "s1")), ("ListenerSet", (0, "404"))] {
        let others = [make::route("a/r", EDGE, &["/ s1"]), make::grant("b/grant", from, "a", "Secret")];
        let (desired, _) =
            read_with(World::new(&[]).with_secret("b/tls", &issued), gateway.clone(), &others, &Incumbents::default());
        let answer = outcome(desired.spec.table.route(443, "shop.test", "/"));
        assert_eq!((desired.spec.requirements.len(), answer.as_str()), expected);
    }
}

#[test]
fn on_a_full_gateway_a_live_route_keeps_its_pool_and_a_challenge_gets_one() {
    let route = |n: u16| make::route(&format!("a/r{n}"), EDGE, &[&format!("/p{n} s{n}")]);
    let live: Vec<_> = (2..=19).map(route).collect();
    let incumbents = Incumbents { table: serve(&["web HTTP 80"], &live).0.spec.table, ..Incumbents::default() };
    let solver = make::route("b/solver", EDGE, &["host new.test", "=/.well-known/acme-challenge/t s30"]);
    let all = [vec![route(1)], live, vec![solver]].concat();
    let (desired, _) = read_with(World::new(&[]), make::gateway(EDGE, &["web HTTP 80"]), &all, &incumbents);
    let requests = ["h /p1", "h /p19", "new.test /p19", "new.test /.well-known/acme-challenge/t"];
    assert_eq!(requests.map(|request| answer(&desired, request)), ["503", "s19", "s19", "s30"]);
    assert_snapshot!(desired.members[0].warnings[0], @"spec.rules[0]: answers 503, since the Gateway has all the 18 backends that it can; move it to another Gateway");
}

#[test]
fn a_tenant_takes_nothing_from_another_by_a_refused_match_or_by_sheer_number() {
    let victim = make::route("a/shop", EDGE, &["host h", "/ s1"]);
    let incumbents = Incumbents {
        table: serve(&["web HTTP 80"], std::slice::from_ref(&victim)).0.spec.table,
        ..Incumbents::default()
    };
    let rival = |patch: Value| with(make::route("b/r", EDGE, &["host h", "/ s2"]), "/spec/rules/0/matches/0", &patch);
    let many = |line: fn(usize) -> String| {
        let lines: Vec<_> = (0..400).map(line).chain(["host h".to_owned(), "/b s2".to_owned()]).collect();
        make::route("b/r", EDGE, &borrowed(&lines))
    };
    for routes in [
        [victim.clone(), rival(json!({ "method": "DELETE" }))],
        [victim.clone(), rival(json!({ "path": { "type": "RegularExpression", "value": "/(a|b)" } }))],
        [many(|n| format!("/b{n} s2")), victim.clone()],
        [many(|n| format!("host h{n}")), victim.clone()],
    ] {
        let (desired, _) = read_with(World::new(&[]), make::gateway(EDGE, &["web HTTP 80"]), &routes, &incumbents);
        assert_eq!(answer(&desired, "h /"), "s1");
    }
}

#[test]
fn a_route_that_is_set_aside_hides_nothing() {
    let routes = [make::route("a/all", EDGE, &["/api s1"]), make::route("b/new", EDGE, &["host h", "/ s2"])];
    let (inputs, _) = inputs(World::new(&[]), make::gateway(EDGE, &["web HTTP 80"]), &routes);
    let answers = [[].into(), [Key::new(Some("b"), "new")].into()]
        .map(|aside| answer(&inputs.resolve(&Incumbents::default(), &aside), "h /api"));
    assert_eq!(answers, ["s2", "s1"]);
}

#[test]
fn a_hostname_on_another_port_gives_no_right_to_a_certificate_for_it() {
    let set = make::listener_set("b/own", EDGE, &["plain HTTP 8081 shop.test", "tls HTTPS 8443 shop.test tls"]);
    let (desired, _) = serve(&["tls HTTPS 443 shop.test tls"], &[set]);
    assert_eq!(desired.spec.owners.other_than("shop.test", "b"), Some(("shop.test", "a")));
}

#[test]
fn one_gateway_cannot_fill_the_responder() {
    let hosts = (0..16).map(|n| format!("host h{n}"));
    let lines: Vec<_> = hosts.chain((0..90).map(|n| format!("/p{n} none"))).collect();
    let (desired, _) = serve(&["web HTTP 80"], &[make::route("a/r", EDGE, &borrowed(&lines))]);
    let (owner, world) = (Owner::of(&Key::new(Some("a"), "edge")), World::new(&[]).with_responder());
    let publish =
        crate::responder::publish(&world.directory.unwrap(), &owner, Some((80, &desired.spec.table)), true).unwrap();
    assert!(json!(publish.edit).to_string().len() < 64 << 10);
    assert!(crate::responder::overflow(&owner, &desired.spec.table).unwrap().contains("48 KiB"));
}

const HOSTS: [&str; 5] = ["*", "*.test", "*.x.test", "a.x.test", "b.test"];
const PATHS: [&str; 5] = ["/", "/a", "=/a", "/a/b", "/ab"];
const HEADERS: [&str; 4] = ["", "k=1 ", "l=1 ", "k=1 l=1 "];

/// The listener that it names, its hostnames, its path and its headers.
type Drawn = (usize, Vec<&'static str>, &'static str, &'static str);

/// The specification's rules, request by request.
fn specified(listeners: &[&'static str], routes: &[Drawn], (host, path, headers): (&str, &str, &str)) -> String {
    let rank = |pattern: &str| (!pattern.starts_with('*'), pattern.len());
    let chosen = (0..listeners.len())
        .filter(|index| host_matches(listeners[*index], host))
        .max_by_key(|index| rank(listeners[*index]));
    let matching = routes.iter().enumerate().filter_map(|(age, (listener, hostnames, asked, needs))| {
        let hostnames = if hostnames.is_empty() { &vec![listeners[chosen?]] } else { hostnames };
        let hostname =
            hostnames.iter().filter(|pattern| host_matches(pattern, host)).map(|pattern| rank(pattern)).max()?;
        let has_path = asked
            .strip_prefix('=')
            .map_or(*asked == "/" || format!("{path}/").starts_with(&format!("{asked}/")), |exact| exact == path);
        let is_match = listener % listeners.len() == chosen?
            && has_path
            && needs.split_whitespace().all(|one| headers.contains(one));
        is_match.then_some((hostname, asked.starts_with('='), asked.len(), needs.len(), Reverse(age)))
    });
    matching.max().map_or("404".to_owned(), |(.., Reverse(age))| format!("s{}", age + 1))
}

proptest! {
    #![proptest_config(properties::seeded())]

    #[test]
    fn every_request_goes_where_the_specification_says(
        listeners in prop::sample::subsequence(&HOSTS, 1..=4),
        routes in prop::collection::vec(
            (0..4_usize, prop::sample::subsequence(&HOSTS[1..], 0..=2), prop::sample::select(&PATHS), prop::sample::select(&HEADERS)),
            0..12,
        ),
    ) {
        let lines: Vec<_> = listeners.iter().enumerate().map(|(index, host)| format!("l{index} HTTP 80 {}", if *host == "*" { "-" } else { host })).collect();
        let objects = routes.iter().enumerate().map(|(age, (listener, hostnames, path, headers))| {
            let lines: Vec<_> = hostnames.iter().map(|host| format!("host {host}")).chain([format!("{path} {headers}s{}", age + 1)]).collect();
            make::route(&format!("a/r{age}"), &format!("{EDGE}#l{}", listener % listeners.len()), &borrowed(&lines))
        });
        let (desired, _) = serve(&borrowed(&lines), &objects.collect::<Vec<_>>());
        for request @ (host, path, headers) in itertools::iproduct!(["other", "c.test", "b.test", "c.x.test", "a.x.test"], ["/", "/a", "/a/b", "/ab"], HEADERS) {
            prop_assert_eq!(answer(&desired, &format!("{host} {path} {headers}")), specified(&listeners, &routes, request), "{:?}", request);
        }
    }
}
