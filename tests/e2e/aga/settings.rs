//! Tags, addresses, flow logs, health checks and attachments, and changes made in the console.

use super::*;
use crate::support::{ACCOUNT, assert_mentions, condition, text, until};

#[test]
fn reports_4_and_10_tags_follow_the_spec_and_spare_those_of_aws_and_other_tools() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({ "tags": { "team": "a", "old": "x" } }));
        s.run(ACCOUNT, &["--external-managed-tags=cost"]);
        let foreign = json!({ "aws:cloudformation:stack-name": "edge", "cost": "42" });
        s.tag(&arn, &foreign);
        s.resync();
        assert_eq!(s.writes(), NO_WRITES);

        shop.edit(&json!({ "tags": { "team": "b", "old": null } }));
        shop.reaches(READY);
        assert_eq!(s.writes(), ["TagResource", "UntagResource"]);
        assert_eq!(s.live_tags(&arn), with(with(s.marked_tags("prod", "shop"), foreign), json!({ "team": "b" })));
    });
}

#[test]
fn f16_an_address_that_aws_cannot_change_is_reported_and_the_accelerator_stays() {
    scenario(|s| {
        let (shop, _) = s.deployed(&json!({}));
        shop.edit(&with(fronting(&[]), json!({ "ipAddresses": ["198.51.100.11"] })));
        assert_mentions(&shop.says("AddressesImmutable"), &["spec.ipAddresses", "an address of your own"]);
        s.resync();
        assert_eq!(s.writes(), ["CreateListener", "CreateEndpointGroup", "UpdateAccelerator"]);
    });
}

#[test]
fn f11_the_address_type_changes_only_when_the_endpoints_allow_it() {
    scenario(|s| {
        s.steer("settings", &json!({ "ipv4ConversionChecksEndpoints": true }));
        s.service("old");
        s.backend("Service", &s.namespace, "dual", json!({ "ipAddressType": "dualstack" }));
        let spec = |type_, name| with(fronting(&[service(name, 1)]), json!({ "ipAddressType": type_ }));
        let (shop, arn) = s.deployed(&spec("IPV4", "old"));
        let (before, name) = (shop.get()["status"].take(), s.live(&arn)["Name"].take());
        shop.edit(&spec("DUAL_STACK", "old"));
        assert_mentions(&shop.says("ConversionBlocked"), &["spec.ipAddressType", "/old"]);
        assert_eq!(s.writes(), NO_WRITES);

        shop.edit(&spec("DUAL_STACK", "dual"));
        let status = shop.reaches(READY)["status"].take();
        assert!(status["dualStackDnsName"].is_string() && s.live(&arn)["Name"] != name);
        assert_eq!(
            (&status["ipSets"][0], &status["ipSets"][1]["ipAddressFamily"]),
            (&before["ipSets"][0], &json!("IPv6"))
        );
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 dual=1"]);

        shop.edit(&spec("IPV4", "old"));
        let status = shop.reaches(READY)["status"].take();
        assert_eq!((&status["dualStackDnsName"], &status["ipSets"]), (&Value::Null, &before["ipSets"]));
        assert!(s.all_calls().all(|call| call.status == 200));
    });
}

#[test]
fn a_conversion_that_aws_undoes_is_reported_and_not_repeated() {
    scenario(|s| {
        let (shop, _) = s.deployed(&json!({}));
        s.steer("settings", &json!({ "dualStackConversion": "alwaysFailsLate" }));
        shop.edit(&json!({ "ipAddressType": "DUAL_STACK" }));
        assert_mentions(&shop.says("ConversionFailed"), &["could not be assigned"]);
        s.run(ACCOUNT, &[]);
        s.resync();
        assert_eq!(s.writes(), ["UpdateAccelerator"]);

        s.steer("settings", &json!({ "dualStackConversion": "checked" }));
        shop.annotate("hawser.dev/reconcile-at", "now");
        shop.reaches(READY);
    });
}

#[test]
fn report_7_health_checks_are_set_where_the_spec_speaks_and_left_where_it_does_not() {
    scenario(|s| {
        let spec = |weight: u8, check: Value| {
            let endpoints = [with(elsewhere("eu-west-1", "web"), json!({ "weight": weight }))];
            listening(&[tcp(&[443], &[with(group(&endpoints), json!({ "healthCheck": check }))])])
        };
        let (shop, arn) = s.deployed(&spec(1, Value::Null));
        s.console(
            "UpdateEndpointGroup",
            &json!({ "EndpointGroupArn": s.live_group(&arn)["EndpointGroupArn"], "ThresholdCount": 5 }),
        );
        for pass in 1..=10 {
            let reads = s.calls("DescribeAccelerator").len();
            shop.annotate("hawser.dev/reconcile-at", pass.to_string());
            until("a reconcile", || s.calls("DescribeAccelerator").len() > reads);
        }
        assert_eq!(s.writes(), NO_WRITES);

        let check = json!({ "protocol": "HTTP", "port": 8080, "path": "/up", "intervalSeconds": 10 });
        for edit in [spec(2, Value::Null), spec(2, check), spec(3, Value::Null)] {
            shop.edit(&edit);
            shop.reaches(READY);
        }
        let live = s.live_group(&arn);
        let fields = ["Protocol", "Port", "Path", "IntervalSeconds"].map(|field| &live[format!("HealthCheck{field}")]);
        assert_eq!(json!([fields, live["ThresholdCount"]]), json!([["HTTP", 8080, "/up", 10], 5]));
        assert_eq!(s.writes().len(), 3);
    });
}

#[test]
fn flow_logs_are_moved_left_alone_and_turned_off() {
    scenario(|s| {
        let (shop, arn) =
            s.deployed(&json!({ "flowLogs": { "enabled": true, "s3Bucket": "first", "s3Prefix": "edge" } }));
        for (logs, is_on) in [
            (json!({ "s3Bucket": "second", "s3Prefix": null }), true),
            (Value::Null, true),
            (json!({ "enabled": false }), false),
        ] {
            shop.edit(&json!({ "flowLogs": logs }));
            shop.reaches(READY);
            assert_eq!(
                s.console("DescribeAcceleratorAttributes", &json!({ "AcceleratorArn": arn }))["AcceleratorAttributes"],
                json!({ "FlowLogsEnabled": is_on, "FlowLogsS3Bucket": "second", "FlowLogsS3Prefix": "edge" })
            );
        }
    });
}

#[test]
fn another_accounts_endpoint_joins_by_an_attachment_which_can_be_rotated_or_left_out() {
    scenario(|s| {
        const LENDER: &str = "222222222222";
        let (theirs, _) = s.load_balancer("theirs", json!({ "account": LENDER }));
        let [first, second] = ["first", "second"].map(|name| {
            let grant = json!({ "Principals": [ACCOUNT], "Resources": [{ "EndpointId": theirs }] });
            let grant = with(grant, json!({ "Name": name, "IdempotencyToken": name }));
            let made = s.cloud.accelerator(LENDER, "CreateCrossAccountAttachment", &grant).unwrap();
            made["CrossAccountAttachment"]["AttachmentArn"].clone()
        });
        let spec = |weight: u8, arn: &Value| {
            fronting(&[with(by_id(&theirs), json!({ "weight": weight, "attachmentARN": arn }))])
        };
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &spec(1, &Value::Null));
        assert_mentions(&shop.says("AccessDenied"), &["endpoints[0].attachmentARN"]);

        for edit in [spec(1, &first), spec(1, &second), spec(2, &Value::Null)] {
            shop.edit(&edit);
            shop.reaches(READY);
        }
        s.cloud.accelerator(LENDER, "DeleteCrossAccountAttachment", &json!({ "AttachmentArn": first })).unwrap();
        assert_eq!(s.layout(&text(&shop.get()["status"]["acceleratorARN"])), ["TCP 443 | eu-west-1 theirs=2"]);
        assert_eq!(s.calls("UpdateEndpointGroup").len(), 2);
    });
}

#[test]
fn f17_the_resync_repairs_a_change_in_the_console_unless_the_pause_tag_stands() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&fronting(&[elsewhere("eu-west-1", "web")]));
        let drain = json!({ "EndpointGroupArn": s.live_group(&arn)["EndpointGroupArn"], "TrafficDialPercentage": 0 });
        s.console("UpdateAccelerator", &json!({ "AcceleratorArn": arn, "Enabled": false }));
        assert_mentions(&shop.event("Warning Drifted"), &["enable the accelerator"]);
        until("the repair", || s.live(&arn)["Enabled"] == true);
        shop.reaches(READY);

        s.tag(&arn, &json!({ "hawser-paused": "true" }));
        s.console("UpdateEndpointGroup", &drain);
        shop.until("a held repair", |object| condition(object, "Ready")["reason"] == "Paused");
        s.resync();
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 0% web=128"]);

        s.console("UntagResource", &json!({ "ResourceArn": arn, "TagKeys": ["hawser-paused"] }));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 web=128"]);
        shop.reaches(READY);
    });
}
