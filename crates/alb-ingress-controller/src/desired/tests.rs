mod canary;
mod defaults;
mod foreign;
mod input;
mod prescription;
mod redirects;

use harness::{manifests, pki::Authority};
use insta::assert_snapshot;
use serde_json::json;

use super::*;
use crate::{
    fixtures::{World, answer, parse, warnings},
    routing::{self, Cookie, MAX_BACKENDS, Trust},
    spec::Address,
};

fn world() -> World {
    World::new(&[])
}

#[test]
fn rules_are_ordered_by_kind_then_length_and_share_pools() {
    let lines = ["h / s1", "h /a/ s1", "h ~/long s1", "h /b s1", "h =/x s1", "h /a/b s1", "default s2"];
    let table = world().with("a/i", &lines).desired().spec.table;
    let paths: Vec<String> = table.0[&80].hosts["h"].iter().map(|rule| rule.path.to_string()).collect();
    assert_eq!(paths, ["/x (exact)", "/long (exact)", "/a/b (prefix)", "/a (prefix)", "/b (prefix)", "/ (prefix)"]);
    assert_eq!([answer(&table, 80, "h", "/z"), answer(&table, 80, "other", "/z")], ["s1", "s2"]);
}

#[test]
fn on_a_shared_host_the_first_claimant_wins_and_priority_counts_only_within_a_namespace() {
    let desired = World::new(&["shared-hosts: H., *"])
        .with("a/old", &["h /x s1", "h =/y s1", "default s1"])
        .with("b/young", &["priority: 9", "h /x/ s2", "h ~/y s2", "default s2"])
        .with("a/urgent", &["priority:  5 ", "h =/y s3"])
        .with("d/clash", &["https-port: 80", "https-only: T", "tls ", "h /z s4"])
        .desired();
    assert_eq!(["/x", "/y", "/z"].map(|path| answer(&desired.spec.table, 80, "h", path)), ["s1", "s3", "s1"]);
    assert_snapshot!(warnings(&desired), @"
    a/old: spec.rules[1].http.paths[0]: not served, since Ingress a/urgent has h/y (exact) first; change one
    b/young: spec.rules[0].http.paths[0]: not served, since Ingress a/old has h/x (prefix) first; change one
    b/young: spec.rules[1].http.paths[0]: not served, since Ingress a/urgent has h/y (exact) first; change one
    b/young: spec.defaultBackend: not served, since Ingress a/old has h/ (prefix) first; change one
    b/young: spec.defaultBackend: not served, since Ingress a/old has */ (prefix) first; change one
    d/clash: spec.rules[0].http.paths[0]: not served over HTTPS, since the class has port 80 for the other protocol; use another
    ");
}

#[test]
fn a_host_and_the_names_below_its_wildcard_belong_to_the_first_namespace() {
    let challenge = "h =/.well-known/acme-challenge/t s3";
    let desired = world()
        .with("a/i", &["h / s1", "*.w.test / s1", "a.x.test / s1", "- /a s1"])
        .with("a/j", &["h /j s2", "own.w.test / s2"])
        .with(
            "b/i",
            &[
                "priority: 9",
                "h /x s3",
                challenge,
                "b.w.test / s3",
                "*.b.w.test / s3",
                "*.x.test / s3",
                "- /b s3",
                "g / s3",
            ],
        )
        .desired();
    let answers = [("h", "/x"), ("h", "/j"), ("b.w.test", "/"), ("own.w.test", "/"), ("b.x.test", "/b"), ("g", "/")];
    assert_eq!(
        answers.map(|(host, path)| answer(&desired.spec.table, 80, host, path)),
        ["s1", "s2", "s1", "s2", "404", "s3"]
    );
    assert_snapshot!(warnings(&desired), @"
    b/i: spec.rules[0].http.paths[0]: not served, since host h belongs to namespace a; use another, or have h listed in the class's alb.stackit.cloud/shared-hosts
    b/i: spec.rules[1].http.paths[0]: not served, since host h belongs to namespace a; use another, or have h listed in the class's alb.stackit.cloud/shared-hosts
    b/i: spec.rules[2].http.paths[0]: not served, since host *.w.test belongs to namespace a; use another, or have b.w.test listed in the class's alb.stackit.cloud/shared-hosts
    b/i: spec.rules[3].http.paths[0]: not served, since host *.w.test belongs to namespace a; use another, or have *.b.w.test listed in the class's alb.stackit.cloud/shared-hosts
    b/i: spec.rules[4].http.paths[0]: not served, since host a.x.test belongs to namespace a; use another, or have *.x.test listed in the class's alb.stackit.cloud/shared-hosts
    b/i: spec.rules[5].http.paths[0]: not served, since rules without a host belong to namespace a; name a host, or have * listed in the class's alb.stackit.cloud/shared-hosts
    ");
}

#[test]
fn a_rule_without_a_host_catches_no_name_that_another_namespace_serves_on_another_port() {
    let challenge = "secure =/.well-known/acme-challenge/t s4";
    let table = world()
        .with("a/i", &["plain / s1"])
        .with("a/j", &["https-only: true", "tls ", "secure / s2", challenge])
        .with("a/k", &["https-only: true", "tls ", "*.w / s2", "x.w =/.well-known/acme-challenge/t s4"])
        .with("b/i", &["tls ", "default s3"])
        .desired()
        .spec
        .table;
    let answers = [(443, "plain"), (80, "secure"), (80, "x.w"), (80, "other")]
        .map(|(port, host)| answer(&table, port, host, "/"));
    assert_eq!(answers, ["503", "404", "503", "s3"]);
}

#[test]
fn no_ingress_changes_the_protocol_of_a_port_of_the_class() {
    let desired =
        world().with("a/i", &["priority: 1", "http-port: 443", "h / s1"]).with("b/i", &["tls ", "g / s2"]).desired();
    assert_eq!(answer(&desired.spec.table, 443, "g", "/"), "s2");
    assert!(warnings(&desired).contains("since the class has port 443 for the other protocol"));
}

#[test]
fn only_the_route_that_crosses_a_limit_is_refused() {
    type Lines = fn(usize) -> [String; 2];
    // Two listeners are kept for the ports of the class.
    let cases: [(Limit, usize, Lines); 3] = [
        (Limit::LISTENERS, 18, |n| [format!("http-port: {}", 8000 + n), "h / s1".into()]),
        (Limit::HOSTS, 100, |n| [format!("h{n} / s1"), "priority: 0".into()]),
        (Limit::RULES, 100, |n| [format!("h /{n} s1"), "priority: 0".into()]),
    ];
    for (limit, most, lines) in cases {
        let full = (0..=most)
            .fold(world(), |world, n| world.with(&format!("a/i{n}"), &lines(n).each_ref().map(String::as_str)));
        let desired = full.desired();
        let fault = format!("spec.rules[0].http.paths[0]: not served, since {limit}; move it to another IngressClass");
        assert_eq!(warnings(&desired), format!("a/i{most}: {fault}"));
        assert_eq!(desired.members.iter().filter(|member| member.is_admitted).count(), most);
    }
}

#[test]
fn on_a_full_class_a_broken_or_refused_route_answers_503_and_a_challenge_has_room() {
    let challenge = "/.well-known/acme-challenge/t";
    let full = (1..=30).fold(world().with("a/root", &["h / s0", "h /staff missing"]), |world, n| {
        world.with(&format!("a/i{n}"), &[&format!("h /{n} s{n}")])
    });
    let desired = full
        .with("a/typo", &["websocket: enabled", "h /typo s1"])
        .with("b/solver", &[&format!("g ={challenge} s99")])
        .desired();
    let answers = ["/17", "/18", "/staff", "/typo"].map(|path| answer(&desired.spec.table, 80, "h", path));
    assert_eq!(
        (answers, answer(&desired.spec.table, 80, "g", challenge)),
        (["s17", "503", "503", "503"].map(String::from), "s99".into())
    );
    assert!(warnings(&desired).contains(&format!(
        "a/i18: spec.rules[0].http.paths[0]: answers 503, since the class has all the {MAX_BACKENDS}"
    )));
}

#[test]
fn a_broken_backend_answers_503_and_says_why() {
    let service = |name: &str, spec| json!({ "metadata": { "namespace": "a", "name": name }, "spec": spec });
    let mut world = world()
        .with("a/i", &["h / s1", "h /1 missing", "h /2 inner", "h /3 udp", "h /4 portless", "h /5 s1", "h /6 s1"])
        .with_service(service("inner", json!({ "ports": [{ "port": 80 }] })))
        .with_service(service(
            "udp",
            json!({ "type": "NodePort", "ports": [{ "port": 80, "protocol": "UDP", "nodePort": 1 }] }),
        ))
        .with_service(service(
            "portless",
            json!({ "type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{ "port": 80 }] }),
        ));
    world.policy.node_port_services = false;
    let rules = world.ingresses[0].spec.rules.as_mut().unwrap();
    rules[5].http.as_mut().unwrap().paths[0].backend = parse(json!({ "resource": { "kind": "Bucket", "name": "b" } }));
    rules[6].http.as_mut().unwrap().paths[0].backend =
        parse(json!({ "service": { "name": "s1", "port": { "name": "http" } } }));
    let desired = world.desired();
    let answers = ["/1", "/2", "/3", "/4", "/5", "/6"].map(|path| answer(&desired.spec.table, 80, "h", path));
    assert_eq!(answers, ["503", "503", "503", "503", "503", "s1"]);
    assert_snapshot!(warnings(&desired), @"
    a/i: spec.rules[1].http.paths[0].backend: there is no Service missing; create it. Until then it answers 503
    a/i: spec.rules[2].http.paths[0].backend: Service inner has no node ports; set its type to NodePort. Until then it answers 503
    a/i: spec.rules[3].http.paths[0].backend: Service udp has no TCP port 80; add it, or name another. Until then it answers 503
    a/i: spec.rules[4].http.paths[0].backend: port 80 of Service portless has no nodePort; set one. Until then it answers 503
    a/i: spec.rules[5].http.paths[0].backend: a resource cannot be a backend; name a Service. Until then it answers 503
    ");
}

#[test]
fn annotations_are_read_as_people_type_them() {
    let class = [
        "WebSocket: True\n",
        "allowed-source-ranges: 10.0.0.1/8, 192.0.2.7 ,10.0.0.0/8,\r\n",
        "cookie-persistence-name: all",
    ];
    let desired = World::new(&class)
        .with("a/i", &["http-port:  8080", "cookie-persistence-ttl-seconds: 60s", "h / s1"])
        .with("a/j", &["ALB.stackit.cloud/websocket: f", "cookie-persistence-name:  ", "h / s1"])
        .desired();
    let options = |port| desired.spec.table.route(port, "h", "/").map(|rule| (rule.websocket, rule.cookie.clone()));
    assert_eq!(options(8080), Some((true, Some(Cookie { name: "all".into(), seconds: 60 }))));
    assert_eq!(options(80), Some((false, None)));
    assert_eq!(Vec::from_iter(&desired.spec.balancer.source_ranges), ["10.0.0.0/8", "192.0.2.7/32"]);
    assert_eq!(warnings(&desired), "");
}

#[test]
fn a_fault_in_an_ingress_names_the_field_and_the_fix() {
    let long = format!("h /{} s1", "x".repeat(253));
    let desired = World::new(&["internal: true", "external-address: 203.0.113.1", "priority: 1"])
        .with("a/port", &["http-port: 0", "h /1 s1"])
        .with("a/cookie", &["cookie-persistence-name: My_Cookie", "h /2 s1"])
        .with(
            "a/typos",
            &["websockets: true", "plan-id: p10", "tls-enabled: true", "alb.stackit.io/https-only: true", "h /3 s1"],
        )
        .with("a/paths", &[&long, "h ~/a?b s1"])
        .with("a/secure", &["https-only: true", "h /4 s1", "h /5 s1"])
        .desired();
    assert_eq!(
        ["/1", "/2", "/3", "/4"].map(|path| answer(&desired.spec.table, 80, "h", path)),
        ["503", "503", "s1", "404"]
    );
    assert_eq!(desired.spec.balancer.address, Address::Private);
    assert_snapshot!(warnings(&desired), @r#"
    metadata.annotations[alb.stackit.cloud/internal]: is an old spelling; write alb.stackit.cloud/internal-alb
    metadata.annotations[alb.stackit.cloud/priority]: has no effect here; put it on the Ingress
    metadata.annotations[alb.stackit.cloud/external-address]: has no effect beside alb.stackit.cloud/internal-alb; remove one
    a/port: metadata.annotations[alb.stackit.cloud/http-port]: "0" is not valid; write a port from 1 to 65535. Until then this Ingress answers 503
    a/cookie: metadata.annotations[alb.stackit.cloud/cookie-persistence-name]: "My_Cookie" is not valid; use up to 63 lower-case letters, digits and inner '-'. Until then this Ingress answers 503
    a/typos: metadata.annotations[alb.stackit.cloud/plan-id]: has no effect here; put it on the IngressClass or Gateway
    a/typos: metadata.annotations[alb.stackit.cloud/tls-enabled]: is unknown and has no effect; the nearest is alb.stackit.cloud/target-pool-tls-enabled
    a/typos: metadata.annotations[alb.stackit.cloud/websockets]: is unknown and has no effect; the nearest is alb.stackit.cloud/websocket
    a/typos: metadata.annotations[alb.stackit.io/https-only]: has no effect; write alb.stackit.cloud/https-only
    a/paths: spec.rules[0].http.paths[0].path: not served, since STACKIT allows 253 characters; shorten it
    a/paths: spec.rules[1].http.paths[0].path: not served, since no request's path can hold '?'; remove or percent-encode it
    a/secure: spec.tls: is missing, though alb.stackit.cloud/https-only is set; add it. Until then nothing is served
    "#);
}

#[test]
fn a_flood_of_faults_is_cut_short() {
    let lines: Vec<String> = (0..500).map(|n| format!("h /{n} s1")).collect();
    let desired = world().with("a/i", &lines.iter().map(String::as_str).collect::<Vec<_>>()).desired();
    assert_eq!(desired.members[0].warnings[10..], ["spec: and 390 more warnings"]);
}

#[test]
fn a_fault_in_the_class_stops_it() {
    let many =
        format!("allowed-source-ranges: {}", hawser_core::text::join((0..=100).map(|n| format!("10.0.0.{n}")), ","));
    for (annotation, fix) in [
        ("network-mode: PodIP", "only NodePort"),
        ("external-address: 2001:db8::1", "public IPv4 address"),
        ("internal-alb: maybe", "true or false"),
        ("allowed-source-ranges:  ", "remove the annotation to let everybody in"),
        ("allowed-source-ranges: 10.0.0.0/33", "as a range such as"),
        (&many, "100 ranges"),
        ("web-application-firewall-name: my waf", "lower-case letters"),
        ("allowed-source-ranges: 10.0.0.0/8;10.1.0.0/16", "separate ranges by commas"),
        ("shared-hosts: a.test;b.test", "separate hosts by commas"),
        ("default-certificate: wildcard", "NAMESPACE/NAME"),
        ("class-change-grace: soon", "a number and a unit"),
        ("health-check-path: healthz", "starts with /"),
        ("health-check-statuses: 200, 404", "from 200 to 299"),
        ("health-check-interval-seconds: 0", "from 1 to 300"),
        ("logs-push-url: https://user:secret@logs.test", "remove the user"),
        ("https-port: 65536", "from 1 to 65535"),
        ("cookie-persistence-ttl-seconds: 100000000", "8 digits"),
        ("target-pool-tls-custom-ca: junk", "must be PEM"),
        ("target-pool-tls-custom-ca-secret: ca", "NAMESPACE/NAME"),
    ] {
        let problem = World::new(&[annotation]).try_desired().unwrap_err();
        let field = format!("metadata.annotations[alb.stackit.cloud/{}]: ", annotation.split(':').next().unwrap());
        assert!(
            problem.reason == "InvalidIngressClass"
                && problem.message.starts_with(&field)
                && problem.message.contains(fix),
            "{problem}"
        );
    }
}

#[test]
fn bridging_is_taken_from_the_nearest_object() {
    let [inline, stored] = ["inline", "stored"].map(|name| Authority::new(name).unwrap());
    let custom = |authority: &Authority| {
        Some(Trust::Custom(crate::chain::Authority::parse(authority.root().as_bytes()).unwrap()))
    };
    let (ca, old_ca) =
        (format!("target-pool-tls-custom-ca: {}", inline.root()), format!("tls-bridging-custom-ca: {}", inline.root()));
    let (on, off, skip) = (
        "target-pool-tls-enabled: 1",
        "target-pool-tls-enabled: 0",
        "target-pool-tls-skip-certificate-validation: true",
    );
    let by_name = "target-pool-tls-custom-ca-secret: ca";
    let mut secret = manifests::secret("a/ca", &stored.issue(&["x"]).unwrap());
    secret["stringData"]["ca.crt"] = json!(stored.root());

    let cases: [([&[&str]; 3], _); 14] = [
        ([&[], &[], &[on]], Ok(Some(Trust::System))),
        ([&[off], &[on], &[&ca]], Ok(None)),
        ([&[], &[&ca], &[]], Ok(custom(&inline))),
        ([&[skip], &[], &[]], Ok(Some(Trust::Anyone))),
        ([&[], &[&ca, by_name], &[]], Ok(custom(&stored))),
        ([&[&ca], &[by_name], &[]], Ok(custom(&inline))),
        ([&[], &[], &["target-pool-tls-custom-ca-secret: a/ca"]], Ok(custom(&stored))),
        ([&[skip, "target-pool-tls-custom-ca:  "], &[], &[&ca]], Ok(Some(Trust::Anyone))),
        ([&[], &["tls-bridging-trusted-ca: true"], &[]], Ok(Some(Trust::System))),
        ([&[], &["tls-bridging-trusted-ca: false", &old_ca], &[]], Ok(custom(&inline))),
        ([&[], &["tls-bridging-no-validation: true", off], &[]], Ok(None)),
        ([&[skip], &[], &[&ca]], Err("contradicts")),
        ([&["target-pool-tls-enabled: sure"], &[on], &[]], Err("Service web, metadata.annotations")),
        ([&[], &["target-pool-tls-custom-ca-secret: b/ca"], &[]], Err("a Secret in this namespace")),
    ];
    for ([service, ingress, class], expected) in cases {
        let mut world = World::new(class)
            .with("a/i", &[ingress, &["h /x web", "alone /x web"]].concat())
            .with("a/j", &["h / s1"])
            .with_service(manifests::service("a/web", Some(30002), service));
        world.secrets.push(parse(secret.clone()));
        let desired = world.desired();
        match expected {
            Ok(trust) => assert_eq!(
                desired.spec.table.route(80, "h", "/x").unwrap().pool.tls,
                trust,
                "{service:?} {ingress:?} {class:?}"
            ),
            Err(fault) => {
                assert!(warnings(&desired).contains(fault), "{}", warnings(&desired));
                assert_eq!(["h", "alone"].map(|host| answer(&desired.spec.table, 80, host, "/x")), ["503", "503"]);
            }
        }
    }
}

#[test]
fn targets_are_the_youngest_nodes_that_stay() {
    let node = |n: u32| {
        let mut node = manifests::node(&format!("node-{n}"), Ipv4Addr::from_bits(n));
        node["metadata"]["creationTimestamp"] = json!(Timestamp::from_second(n.into()).unwrap());
        node
    };
    let mut nodes: Vec<_> = (1..=8).map(node).collect();
    nodes[0]["spec"] = json!({ "unschedulable": true, "taints": [{ "key": "other", "effect": "NoSchedule" }] });
    nodes[0]["status"]["conditions"] =
        json!([{ "type": "Ready", "status": "False" }, { "type": "Terminating", "status": "False" }]);
    nodes[1]["spec"] = json!({ "taints": [{ "key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule" }] });
    nodes[2]["status"]["conditions"] = json!([{ "type": "Terminating", "status": "True" }]);
    nodes[3]["metadata"]["labels"] = json!({ "node.kubernetes.io/exclude-from-external-load-balancers": "" });
    nodes[4]["status"]["addresses"][0]["type"] = json!("ExternalIP");
    nodes[5]["status"]["addresses"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({ "type": "InternalIP", "address": "2001:db8::1" }));
    nodes[6]["status"] = nodes[7]["status"].clone();

    let mut world = world();
    world.nodes = nodes.into_iter().map(parse).collect();
    assert_eq!(world.desired().spec.targets.into_values().collect::<Vec<_>>(), ["node-1", "node-6", "node-8"]);

    world.nodes = (1..=251).map(node).map(parse).collect();
    let desired = world.desired();
    assert_eq!((desired.spec.targets.len(), desired.spec.targets.values().next().unwrap().as_str()), (250, "node-2"));
    assert!(warnings(&desired).contains("250 targets"));
}
