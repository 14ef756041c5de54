//! A shift that takes load balancers with it.

use serde_json::{Value, json};

use super::{A, ACCOUNT, B, CLUSTER, NLB, SHIFT, Scenario, own_scenario, scenario};
use crate::support::{Object, assert_mentions, condition, text, until};

fn balancer(name: &str) -> String {
    format!("arn:aws:elasticloadbalancing:us-east-1:{ACCOUNT}:loadbalancer/net/{name}/00000000000000a1")
}

fn expose(s: &Scenario, path: &str, name: &str, spec: &Value) -> Object {
    let (group, plural) = path.rsplit_once('/').unwrap();
    let manifest = json!({ "metadata": { "name": name, "labels": { "edge": "yes" } }, "spec": spec });
    let object = Object::create(&s.cluster, &format!("{group}/namespaces/{}/{plural}", s.namespace), &manifest);
    let entry = json!({ "hostname": format!("{name}-00000000000000a1.elb.us-east-1.amazonaws.com") });
    s.cluster
        .api
        .patch(&format!("{}/status", object.path()), &json!({ "status": { "loadBalancer": { "ingress": [entry] } } }))
        .unwrap();
    object
}

fn shifting(s: &Scenario, targets: &Value) -> Object {
    s.create(SHIFT, "leave", &json!({ "resourceArn": CLUSTER, "awayFrom": A, "duration": "1h", "targets": targets }))
}

fn is_shifted(s: &Scenario, arn: &str) -> bool {
    s.resource(arn)["zonalShifts"][0]["awayFrom"] == A
}

#[test]
fn load_balancers_leave_first_and_come_back_last_and_one_that_fails_holds_up_no_other() {
    own_scenario(|s| {
        let [web, shop, off] = ["web", "shop", "off"].map(balancer);
        s.register(&web);
        s.register(&shop);
        let spec = json!({ "type": "LoadBalancer", "ports": [{ "port": 443 }] });
        let services = ["web", "off"].map(|name| expose(s, "/api/v1/services", name, &spec));
        expose(s, "/apis/networking.k8s.io/v1/ingresses", "shop", &json!({ "rules": [{ "host": "example.com" }] }));
        let rival = s.shift(NLB, B);
        s.cloud.clear("calls").unwrap();
        s.run(&[]);
        let by_label = json!({ "kind": "Service", "selector": { "matchLabels": { "edge": "yes" } } });
        let shift = shifting(
            s,
            &json!([{ "arn": NLB }, by_label, { "kind": "Ingress", "namespace": s.namespace, "name": "Shop" }]),
        );

        assert_mentions(
            &shift.says("TargetNotShifted"),
            &["/off: ARC does not know", "zonal_shift.config.enabled=true", &rival],
        );
        let started: Vec<String> =
            s.calls("StartZonalShift").iter().map(|call| text(&call.input["resourceIdentifier"])).collect();
        assert_eq!(started, [&shop, &web, CLUSTER]);
        let phases = |shift: &Value| {
            shift["status"]["targets"].as_array().unwrap().iter().map(|one| one["phase"].clone()).collect::<Value>()
        };
        assert_eq!(phases(&shift.get()), json!(["Pending", "Active", "Active", null]));
        assert_mentions(&text(&condition(&shift.get(), "Followed")["message"]), &["no node will change"]);

        s.cancel(&rival);
        s.register(&off);
        let own = text(&shift.reaches("Active")["status"]["zonalShiftId"]);
        assert!([NLB, &web, &shop, &off].iter().all(|arn| is_shifted(s, arn)));
        services[1].patch(&json!({ "metadata": { "labels": null } }));
        until("the one that is no longer selected to come back", || !is_shifted(s, &off));

        s.cloud.clear("calls").unwrap();
        shift.remove();
        let canceled: Vec<String> =
            s.calls("CancelZonalShift").iter().map(|call| text(&call.input["zonalShiftId"])).collect();
        assert_eq!((canceled.len(), &canceled[0]), (4, &own));
        assert!([CLUSTER, NLB, &web, &shop].iter().all(|arn| !is_shifted(s, arn)));
    });
}

#[test]
fn a_lost_reply_starts_no_second_shift_and_a_cancel_in_the_console_ends_the_targets_too() {
    scenario(|s| {
        s.lose_reply("StartZonalShift");
        s.run(&[]);
        let shift = shifting(s, &json!([{ "arn": NLB }]));
        let status = shift.reaches("Active")["status"].take();
        assert_eq!((s.calls("StartZonalShift").len(), is_shifted(s, NLB)), (2, true));
        let second = s.create(SHIFT, "second", &json!({ "resourceArn": NLB, "awayFrom": B, "duration": "1h" }));
        assert_mentions(&second.says("ShiftExists"), &["ZonalShift leave has shifted"]);
        second.remove();

        s.cancel(&text(&status["zonalShiftId"]));
        shift.until("the target to end", |shift| shift["status"]["targets"][0]["phase"] == "Canceled");
        assert!(!is_shifted(s, NLB));
    });
}

#[test]
fn a_target_is_shifted_even_if_the_resource_itself_cannot_be() {
    scenario(|s| {
        s.end("managed-resources", CLUSTER);
        s.run(&[]);
        let shift = shifting(s, &json!([{ "arn": NLB }]));
        shift.reaches("ResourceNotManaged");
        assert!(is_shifted(s, NLB));
        shift.remove();
        assert!(!is_shifted(s, NLB));
    });
}

#[test]
fn targets_wait_while_the_resource_is_out_of_another_zone_and_a_bad_entry_stops_nothing() {
    scenario(|s| {
        let rival = s.shift(CLUSTER, B);
        s.run(&[]);
        let shift = shifting(s, &json!([{ "arn": "edge" }, { "arn": NLB }]));
        assert_mentions(
            &text(&shift.reaches("ShiftExists")["status"]["targets"][0]["message"]),
            &["two zones would be out"],
        );
        assert!(!is_shifted(s, NLB));
        s.cancel(&rival);
        assert_mentions(&shift.says("TargetNotShifted"), &["spec.targets[0]"]);
        assert!(is_shifted(s, NLB) && is_shifted(s, CLUSTER));
    });
}

#[test]
fn what_is_certainly_wrong_is_refused_at_admission() {
    scenario(|s| {
        for (field, value, fault) in [
            ("awayFrom", json!("us-east-1x"), "a zone's name"),
            ("awayFrom", json!("eu-west-1a"), "not a zone of the region"),
            ("duration", json!("100h"), "up to 72h"),
            ("duration", json!("4d"), "up to 72h"),
            ("duration", json!("60"), "up to 72h"),
            ("resourceArn", json!("us-east-1/shop"), "give the ARN"),
            ("targets", json!([{ "kind": "Service" }]), "one of name and selector"),
            ("targets", json!([{ "kind": "Service", "name": "web" }]), "give the namespace"),
        ] {
            let mut spec = json!({ "resourceArn": CLUSTER, "awayFrom": " US-EAST-1A\r\n", "duration": "1H 30m" });
            let create = |spec: &Value| {
                s.cluster
                    .api
                    .create(&format!("{}?dryRun=All", s.collection(SHIFT)), &s.manifest(SHIFT, "one", &json!({}), spec))
            };
            create(&spec).unwrap();
            spec[field] = value;
            assert_mentions(&create(&spec).unwrap_err().to_string(), &[fault]);
        }
    });
}
