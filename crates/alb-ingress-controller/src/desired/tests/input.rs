//! Each annotation as it is typed, and each limit on what is typed.

use hawser_core::text;
use properties::Parser;

use super::*;
use crate::{api::annotations::TLS_CA_SECRET, spec::Address};

/// A parser of the class's annotation `name`, whose value `pick` finds again in the outcome.
fn annotation(name: &str, pick: fn(&Desired) -> String) -> impl Fn(&str) -> Result<String, Problem> {
    move |value| {
        let world = World::new(&["cookie-persistence-name: c", &format!("{name}: {value}")]);
        world.with("a/i", &["h / s1"]).try_desired().map(|desired| pick(&desired))
    }
}

fn rule(desired: &Desired) -> &routing::Rule {
    desired.spec.table.route(80, "h", "/").unwrap()
}

#[test]
fn numbers_and_switches_keep_the_laws_of_a_parser() {
    Parser::of("[1-5][0-9]{0,4}", annotation("http-port", |desired| text::join(desired.spec.table.0.keys(), ",")))
        .round_trips()
        .ignores_padding()
        .withstands_damage("[1-9][0-9]{0,4}", &["from 1 to 65535"]);
    let seconds = |desired: &Desired| rule(desired).cookie.as_ref().unwrap().seconds.to_string();
    Parser::of("[0-9]{1,8}s?", annotation("cookie-persistence-ttl-seconds", seconds))
        .ignores_padding()
        .withstands_damage("[0-9]{1,8}", &["a number of seconds"]);
    Parser::of("true|false|t|f|1|0", annotation("websocket", |desired| rule(desired).websocket.to_string()))
        .ignores_padding()
        .ignores_case()
        .withstands_damage("true|false", &["true or false"]);
}

#[test]
fn names_and_addresses_keep_the_laws_of_a_parser() {
    Parser::of("p[0-9]{1,3}", annotation("plan-id", |desired| desired.spec.balancer.plan.clone()))
        .round_trips()
        .ignores_padding()
        .ignores_case()
        .withstands_damage("[a-z0-9]([a-z0-9-]*[a-z0-9])?", &[names::NAME_FORM]);
    let address = |desired: &Desired| match &desired.spec.balancer.address {
        Address::Static(address) => address.clone(),
        _ => String::new(),
    };
    Parser::of(r"203\.0\.113\.1?[1-9]", annotation("external-address", address))
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"([0-9]+(\.[0-9]+){3})?", &["IPv4 address"]);
    let ranges = annotation("allowed-source-ranges", |desired| text::join(&desired.spec.balancer.source_ranges, ","));
    Parser::of(r"10\.[1-9]\.0\.0/(16|24)(,192\.0\.2\.[1-9]/32)?(,2001:db8::/32)?", ranges)
        .round_trips()
        .ignores_padding_around(",")
        .ignores_case()
        .withstands_damage("([0-9a-f.:]+/[0-9]+,?)+", &["as a range such as", "list a range"]);
}

#[test]
fn a_reference_to_a_secret_keeps_the_laws_of_a_parser() {
    let read = |value: &str| {
        let meta = World::new(&[&format!("target-pool-tls-custom-ca-secret: {value}")]).class.metadata;
        backend::namespaced_key(Layer { place: Place::Class, meta: &meta }.find(TLS_CA_SECRET).unwrap())
    };
    Parser::of("[a-z]{1,5}/[a-z]{1,5}", read)
        .round_trips()
        .ignores_padding_around("/")
        .ignores_case()
        .withstands_damage("[a-z0-9.-]+/[a-z0-9.-]+", &["NAMESPACE/NAME", "not a Kubernetes name"]);
}

#[test]
fn ranges_and_paths_are_taken_up_to_their_limits() {
    let ranges = format!("allowed-source-ranges: {}", text::join((0..100).map(|n| format!("10.0.0.{n}")), ","));
    let path = format!("/{}", "x".repeat(252));
    let desired = World::new(&[&ranges]).with("a/i", &[&format!("h {path} s1")]).desired();
    assert_eq!(
        (desired.spec.balancer.source_ranges.len(), answer(&desired.spec.table, 80, "h", &path)),
        (100, "s1".to_owned())
    );
}

#[test]
fn a_flood_of_annotations_draws_a_few_warnings_however_many_paths_lead_to_it() {
    let lines = |count, line: fn(usize) -> String| (0..count).map(line).collect::<Vec<_>>();
    let (flood, paths) = (lines(1000, |n| format!("typo-{n}: x")), lines(1000, |n| format!("h{} /{n} web", n % 10)));
    let [flood, paths] = [&flood, &paths].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let world = World::new(&flood).with("a/i", &paths).with_service(manifests::service("a/web", Some(30001), &flood));
    let desired = world.desired();
    assert_eq!(desired.warnings.len(), 20);
    assert_eq!(desired.members[0].warnings[10..], ["spec: and 10 more warnings"]);
    assert_eq!(answer(&desired.spec.table, 80, "h9", "/999"), "s1");
}
