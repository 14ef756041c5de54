//! `hawser.dev/protect` and `hawser.dev/ignore-drift`.

use harness::{manifests, stackit};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    ALARM, PREFIX_LIST, accelerator, annotated, balancer, group, input::expect, items, listener, manifest,
    repository::Repository, share, template,
};
use crate::{
    shipping::{
        helm::{AGA, ALB, RAM, ZONALSHIFT},
        stack::ACCOUNT,
    },
    support::{assert_mentions, text, until},
};

const PROTECT: &str = "hawser.dev/protect";
const IGNORE: &str = "hawser.dev/ignore-drift";
const NOTHING: [&str; 0] = [];

/// The API server refuses the deletion. Without its policy, the controller keeps the resource all the same.
fn check_protection(r: &mut Repository, object: &str) {
    r.kubectl(&["annotate", object, &format!("{PROTECT}=True")]);
    let delete = |r: &Repository| r.try_kubectl(&["delete", object, "--dry-run=server"]);
    until("the policy to be in force", || delete(r).code != 0);
    assert_mentions(&delete(r).stderr, &["it has the annotation hawser.dev/protect"]);
    expect(&r.plan(&[], &[]), 1, &["(removed)\n  error: annotation hawser.dev/protect"]);

    let before = r.truth();
    r.kubectl(&["delete", "validatingadmissionpolicybindings", "--all"]);
    until("the policy to be gone", || delete(r).code == 0);
    r.kubectl(&["delete", object, "--wait=false"]);
    until("the refusal", || r.running.as_ref().unwrap().log().contains("\"Protected\""));
    assert_eq!(r.truth(), before);
    r.kubectl(&["annotate", object, &format!("{PROTECT}-")]);
    r.kubectl(&["wait", object, "--for=delete", "--timeout=60s"]);
    assert_ne!(r.truth(), before);
}

#[test]
fn on_shares_and_permissions() {
    let mut r = Repository::start(RAM);
    let permission = |actions: &[&str]| {
        let spec = json!({ "name": "read", "resourceType": "ec2:IpamPool", "policyTemplate": template(actions) });
        annotated(manifest("Permission", "default/read", spec), IGNORE, "spec.policyTemplate")
    };
    let ranges = |principals: &[&str]| {
        annotated(
            share("default/ranges", principals),
            "services.k8s.aws/ignore-field-drift",
            "spec.principals, spec.tags",
        )
    };
    r.merge(&[ranges(&["222222222222"]), permission(&["ec2:DescribeTags"])]);
    let live = |r: &Repository| r.truth()["shares"][0].take();
    assert_eq!(live(&r)["principals"], json!(["222222222222"]), "a new share is made from the whole spec");

    r.running = None;
    let arn = live(&r)["arn"].take();
    r.ram(ACCOUNT, "AssociateResourceShare", &json!({ "resourceShareArn": arn, "principals": ["333333333333"] }));
    r.ram(ACCOUNT, "UpdateResourceShare", &json!({ "resourceShareArn": arn, "name": "other" }));
    let mut edited = ranges(&["444444444444"]);
    edited["spec"]["tags"] = json!([{ "key": "team", "value": "net" }]);
    assert_eq!(r.merge(&[edited, permission(&["ec2:GetIpamPoolCidrs"])]), ["rename the share to \"ranges\""]);
    assert_eq!(
        json!([live(&r)["principals"], live(&r)["resources"]]),
        json!([["222222222222", "333333333333"], [PREFIX_LIST]])
    );

    expect(&r.ci(&["plan", "--feature-gates=IgnoreFieldDrift=false"]), 1, &["IgnoreFieldDrift=true"]);
    let plain = share("default/ranges", &["222222222222"]);
    expect(&r.plan(&[annotated(plain.clone(), IGNORE, "spec.principal")], &[]), 1, &["choose from spec.name"]);
    expect(
        &r.plan(&[annotated(plain.clone(), "hawser.dev/ignore-drifts", "spec.principals")], &[]),
        1,
        &["may be meant as"],
    );
    assert_mentions(&r.merge(&[plain]).concat(), &["remove principal 333333333333"]);
    check_protection(&mut r, "resourceshare/ranges");
}

#[test]
fn on_accelerators() {
    let mut r = Repository::start(AGA);
    let fields =
        "spec.listeners.endpointGroups.trafficDialPercentage, spec.listeners[*].endpointGroups[*].endpoints[*].weight";
    let shop = |ignored, weights: &[(&str, u8)]| {
        annotated(accelerator("default/shop", &[listener(443, &[group("us-east-1", weights)])]), IGNORE, ignored)
    };
    r.merge(&[shop(fields, &[("blue", 10), ("green", 10)])]);

    r.running = None;
    let listeners = r.aga("ListListeners", &json!({ "AcceleratorArn": r.truth()["accelerators"][0]["arn"] }));
    let groups = r.aga("ListEndpointGroups", &json!({ "ListenerArn": listeners["Listeners"][0]["ListenerArn"] }));
    let endpoint = |name, weight| json!({ "EndpointId": balancer("us-east-1", name), "Weight": weight, "ClientIPPreservationEnabled": true });
    let (arn, endpoints) =
        (&groups["EndpointGroups"][0]["EndpointGroupArn"], [endpoint("blue", 99), endpoint("green", 1)]);
    r.aga(
        "UpdateEndpointGroup",
        &json!({ "EndpointGroupArn": arn, "TrafficDialPercentage": 30, "EndpointConfigurations": endpoints }),
    );
    assert_eq!(r.settle(), NOTHING);

    assert_eq!(r.merge(&[shop(fields, &[("blue", 10), ("red", 7)])]).len(), 2);
    let live = r.truth()["accelerators"][0]["listeners"][0]["groups"][0].take();
    let weights: Value = items(&live["endpoints"]).iter().map(|endpoint| endpoint["weight"].clone()).collect();
    assert_eq!(json!([live["dial"], weights]), json!([30.0, [99, 7]]));

    let whole = "spec.listeners.endpointGroups.endpoints, spec.listeners.endpointGroups.trafficDialPercentage";
    for ignored in [whole, "spec.listeners.endpointGroups", "spec.listeners"] {
        expect(&r.plan(&[shop(ignored, &[("other", 1)])], &[]), 0, &["no changes"]);
    }
    let events =
        r.kubectl(&["get", "events", "--field-selector=reason=SuccessfullyReconciled", "-o=name"]).lines().count();
    for weight in ["x", "y"] {
        r.kubectl(&["patch", "aga/shop", "--type=merge", "-p", &json!({ "spec": { "name": weight } }).to_string()]);
        r.kubectl(&["wait", "aga/shop", "--for=condition=Ready", "--timeout=60s"]);
    }
    until("the Events to be sent", || r.running.as_ref().unwrap().activity().unwrap().is_idle);
    assert_eq!(
        r.kubectl(&["get", "events", "--field-selector=reason=SuccessfullyReconciled", "-o=name"]).lines().count(),
        events
    );
    check_protection(&mut r, "aga/shop");
}

#[test]
fn on_autoshifts() {
    let (mut r, arn) = (Repository::start(ZONALSHIFT), format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/shop"));
    r.stack.cloud.steer("aws/managed-resources", &json!({ "arn": arn })).unwrap();
    let shop = |enabled, date| {
        let spec = json!({ "resourceArn": arn, "enabled": enabled, "practiceRun": { "outcomeAlarms": [ALARM], "blockedDates": [date] } });
        annotated(manifest("ZonalAutoshift", "shop", spec), IGNORE, "spec.enabled, spec.practiceRun.blockedDates")
    };
    assert_mentions(&r.merge(&[shop(true, "2030-12-24")]).concat(), &["2030-12-24", "turn autoshift on"]);
    assert_eq!(r.merge(&[shop(false, "2030-12-31")]), NOTHING);
    check_protection(&mut r, "zas/shop");
}

#[test]
fn on_classes() {
    let mut r = Repository::start(ALB);
    r.stack.cluster.api.create("/api/v1/nodes", &manifests::node("worker", stackit::node_address())).unwrap();
    let class = |plan: &str| {
        annotated(manifests::class("edge", &[&format!("plan-id: {plan}")]), IGNORE, "alb.stackit.cloud/plan-id")
    };
    r.merge(&[class("p10")]);
    let shop =
        [manifests::service("default/shop", None, &[]), manifests::ingress("default/shop", &["shop.test / shop"])];
    assert_mentions(&r.merge(&[&[class("p50")][..], &shop].concat()).concat(), &["add route"]);
    let name = text(&r.stack.project.load_balancers().unwrap()[0]["name"]);
    assert_eq!(r.stack.project.call(Method::GET, &format!("load-balancers/{name}"), None).unwrap()["planId"], "p10");
    check_protection(&mut r, "ingressclass/edge");
}
