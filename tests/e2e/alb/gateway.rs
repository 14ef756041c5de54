//! Gateway API, with real requests. `cargo xtask conformance` has the specification's own tests.

mod handover;
mod lifecycle;
mod routes;

use harness::{gateway, stackit::Visit};
use reqwest::{Method, header::HeaderMap};
use serde_json::Value;

use super::{Scenario, pool::GATEWAY_CLASSES, stopped};
use crate::support::{Object, text, until_some};

const EDGE: &str = "infra/edge";

/// With the CRDs, our `GatewayClass` and a running controller.
fn scenario(test: impl FnOnce(&mut Scenario)) {
    stopped(&[], |s| {
        gateway::install(&s.cluster.api).unwrap();
        Object::create(&s.cluster, GATEWAY_CLASSES, &gateway::class());
        s.run(&[]);
        test(s);
    });
}

/// A route, after those of its Services that are not there yet.
fn serve(s: &Scenario, key: &str, parent: &str, lines: &[&str]) -> Object {
    let rules = lines.iter().filter(|line| line.starts_with(['/', '=']));
    s.ensure_services(key, rules.copied());
    s.create(&gateway::route(key, parent, lines))
}

fn address(gateway: &Object) -> String {
    text(&gateway.reaches("Programmed")["status"]["addresses"][0]["value"])
}

fn balancer_name(gateway: &Object) -> String {
    until_some("a load balancer", || {
        let record =
            gateway.get()["metadata"]["annotations"]["hawser.dev/record"].as_str().map(serde_json::from_str::<Value>);
        record?.unwrap().get("name").map(text)
    })
}

fn balancer(s: &Scenario, gateway: &Object) -> Value {
    s.project.call(Method::GET, &format!("load-balancers/{}", balancer_name(gateway)), None).unwrap()
}

/// `request` is a URL, and any `HEADER=VALUE`. Waits until it is answered by this backend, or with this status.
#[track_caller]
fn expect(s: &Scenario, gateway: &Object, request: &str, answer: &str) -> Visit {
    let (name, mut words) = (balancer_name(gateway), request.split(' '));
    let url = words.next().unwrap();
    let headers = words.filter_map(|word| word.split_once('='));
    let headers: HeaderMap = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    until_some(&format!("{request} to be answered by {answer}"), || {
        let visit = s.project.visit(&name, Method::GET, url, Some(&s.authority.root()), headers.clone());
        visit.ok().filter(|visit| visit.answer() == answer)
    })
}

/// Waits until the conditions at `pointer` are of this generation, and have each of `wanted`, as `TYPE=STATUS REASON`.
/// Returns their messages.
#[track_caller]
fn has_conditions(object: &Object, pointer: &str, wanted: &[&str]) -> String {
    until_some(&format!("{} to have {wanted:?}", object.name), || {
        let live = object.get();
        let conditions = live.pointer(&format!("/status{pointer}/conditions"))?.as_array()?;
        let current = conditions.iter().filter(|one| one["observedGeneration"] == live["metadata"]["generation"]);
        let lines: Vec<_> = current
            .map(|one| format!("{}={} {}", text(&one["type"]), text(&one["status"]), text(&one["reason"])))
            .collect();
        let messages = conditions.iter().map(|one| text(&one["message"]) + "\n");
        wanted.iter().all(|one| lines.iter().any(|line| line == one)).then(|| messages.collect())
    })
}
