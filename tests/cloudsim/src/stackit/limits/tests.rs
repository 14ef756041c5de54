use serde_json::{Value, json};

use super::*;

const RULE: &str = "/listeners/0/http/hosts/0/rules/0";

/// Of a valid load balancer with one field set.
fn verdict(parent: &str, field: &str, value: Value) -> Verdict {
    let mut balancer = json!({
        "name": "a",
        "planId": "p10",
        "networks": [{ "networkId": "11111111-1111-4111-8111-111111111111", "role": "ROLE_LISTENERS_AND_TARGETS" }],
        "options": { "ephemeralAddress": true },
        "listeners": [listener(0)],
        "targetPools": [pool(0)],
    });
    balancer.pointer_mut(parent).unwrap()[field] = value;
    load_balancer(&serde_json::from_value(balancer).unwrap(), &StackitSettings::default())
}

fn listener(n: usize) -> Value {
    json!({ "name": format!("l{n}"), "port": 80 + n, "protocol": "PROTOCOL_HTTP", "http": { "hosts": [host(0)] } })
}

fn host(n: usize) -> Value {
    json!({ "host": format!("h{n}"), "rules": [{ "targetPool": "p0" }] })
}

fn pool(n: usize) -> Value {
    json!({ "name": format!("p{n}"), "targetPort": 30_000 })
}

fn target(n: usize) -> Value {
    json!({ "ip": format!("127.0.1.{n}") })
}

#[test]
fn lists_may_reach_their_limit_and_not_pass_it() {
    let check = |parent, field: &str, most, item: fn(usize) -> Value| {
        assert_eq!(verdict(parent, field, (0..most).map(item).collect()), Ok(()));
        let problem = verdict(parent, field, (0..=most).map(item).collect()).unwrap_err();
        assert!(problem.contains(&format!("{field}: must have")), "{problem}");
    };
    check("", "listeners", 20, listener);
    check("", "targetPools", 20, pool);
    check("/targetPools/0", "targets", 250, target);
    check("/listeners/0/http", "hosts", 100, host);
    check("/listeners/0/http/hosts/0", "rules", 100, |_| json!({ "targetPool": "p0" }));
    check(RULE, "headers", 100, |_| json!({ "name": "a" }));
    check(RULE, "queryParameters", 100, |_| json!({ "name": "a" }));
}

#[test]
fn a_problem_names_its_field() {
    let (first_pool, first_host) = ("/targetPools/0", "/listeners/0/http/hosts/0");
    let no_jitter = json!({ "interval": "1s", "intervalJitter": "0s", "timeout": "1s", "healthyThreshold": 1, "unhealthyThreshold": 1 });
    for (parent, field, value, wanted) in [
        ("", "name", json!("A"), "name:"),
        ("", "name", json!("a".repeat(64)), "name:"),
        ("", "labels", json!({ "a/b": "" }), "not a valid key"),
        ("", "labels", json!({ "stackit-a": "" }), "reserved"),
        ("", "externalAddress", json!("203.0.113.1"), "exactly one"),
        ("", "options", json!({}), "exactly one"),
        ("", "listeners", json!([]), "listeners: must have"),
        ("/options", "accessControl", json!({ "allowedSourceRanges": ["10.0.0.1"] }), "CIDR"),
        ("/listeners/0", "protocol", json!("PROTOCOL_HTTPS"), "certificateIds:"),
        ("/listeners/0/http", "hosts", json!([host(0), host(0)]), "unique"),
        (first_host, "host", json!(""), "hosts[0].host:"),
        (first_host, "host", json!("a.*.b"), "hosts[0].host:"),
        (RULE, "targetPool", json!("gone"), "listeners[0].http.hosts[0].rules[0].targetPool:"),
        (RULE, "path", json!({ "prefix": "/".repeat(254) }), "path.prefix:"),
        (RULE, "cookiePersistence", json!({ "name": "c", "ttl": "123456789s" }), "ttl:"),
        (first_pool, "targets", json!([target(1), target(1)]), "unique"),
        (first_pool, "targets", json!([{ "ip": "127.0.0.1", "displayName": "a.b" }]), "displayName:"),
        (first_pool, "tlsConfig", json!({ "skipCertificateValidation": true }), "needs enabled"),
        (first_pool, "tlsConfig", json!({ "enabled": true, "customCa": "eA==" }), "customCa: not a PEM"),
        (first_pool, "tlsConfig", json!({ "enabled": true, "customCa": "-----BEGIN" }), "customCa: invalid value"),
        (first_pool, "activeHealthCheck", json!({ "interval": "1s" }), "all five"),
        (first_pool, "activeHealthCheck", no_jitter, "intervalJitter: must be positive"),
    ] {
        let verdict = verdict(parent, field, value);
        assert!(verdict.as_ref().is_err_and(|problem| problem.contains(wanted)), "{wanted}: {verdict:?}");
    }
}
