//! How many calls one accelerator with two listeners costs.

use super::*;
use crate::support::{assert_mentions, condition, text, until};

fn two_listeners(s: &Scenario) -> Value {
    let _ = (s.service("blue"), s.service("green"));
    listening(&[tcp(&[80], &[group(&[service("blue", 1)])]), tcp(&[443], &[group(&[service("green", 1)])])])
}

fn operations(s: &Scenario) -> Vec<String> {
    s.all_calls().map(|call| call.operation).collect()
}

#[test]
fn creating_takes_five_writes_and_each_poll_one_read() {
    scenario(|s| {
        s.slow_down();
        let shop = s.accelerator("shop", &two_listeners(s));
        s.run_without_resync();
        let deploying = shop.reaches("Deploying");
        let (ready, status) = (condition(&deploying, "Ready"), &deploying["status"]);
        assert_eq!(
            [&ready["status"], &ready["reason"], &status["status"]],
            ["Unknown", "AcceleratorProvisioning", "IN_PROGRESS"]
        );
        assert_eq!(deploying["metadata"]["finalizers"], json!(["aga.k8s.aws/resources"]));
        let (listener, group) = ("CreateListener", "CreateEndpointGroup");
        assert_eq!(s.writes(), ["CreateAccelerator", listener, group, listener, group]);
        assert_eq!(s.calls("CreateAccelerator")[0].input["IdempotencyToken"], shop.uid());
        assert_eq!(s.calls("CreateAccelerator")[0].region, "us-west-2");

        let passes = || crate::support::metric(s.controller(), &["controller_runtime_reconcile_total"]);
        let first = passes();
        s.cloud.clear("calls").unwrap();
        until("five polls", || operations(s).len() >= 5);
        let polls = operations(s);
        assert!(polls.iter().all(|operation| operation == "DescribeAccelerator"), "{polls:?}");
        assert!(i64::try_from(polls.len()).unwrap() <= passes() - first + 1, "a poll read twice");

        s.advance(3600);
        let status = shop.reaches(READY)["status"].take();
        let live = s.live(&text(&status["acceleratorARN"]));
        assert_eq!((&status["status"], &status["dnsName"]), (&live["Status"], &live["DnsName"]));
        assert_mentions(&status["ipSets"].to_string(), &["IPv4", &text(&live["IpSets"][0]["IpAddresses"][1])]);
        assert_eq!(s.live_tags(&text(&status["acceleratorARN"])), s.marked_tags("prod", "shop"));
        let mut last_pass = operations(s);
        last_pass.retain(|operation| operation != "DescribeAccelerator");
        let groups = "ListEndpointGroups";
        assert_eq!(last_pass, ["ListTagsForResource", "ListListeners", groups, groups, "DescribeLoadBalancers"]);
        shop.event("Normal SuccessfullyReconciled");
    });
}

#[test]
fn a_resync_reads_tags_in_bulk_or_else_one_by_one_and_stays_within_five_reads() {
    scenario(|s| {
        s.made_in_console("stranger", &json!({}));
        let logs = json!({ "flowLogs": { "enabled": true, "s3Bucket": "logs" } });
        s.deployed(&with(two_listeners(s), logs));
        let one_resync = || {
            s.resync();
            s.cloud.clear("calls").unwrap();
            s.resync();
            let calls = operations(s);
            calls.split(|operation| operation == "ListAccelerators").nth(1).unwrap().join(" ")
        };

        let own = "ListListeners ListEndpointGroups ListEndpointGroups DescribeAcceleratorAttributes";
        assert_eq!(one_resync(), format!("GetResources {own} DescribeLoadBalancers"));

        s.fail("GetResources", "AccessDenied");
        assert_eq!(one_resync(), format!("GetResources ListTagsForResource {own} DescribeLoadBalancers"));
        assert_eq!(s.controller().log().matches("accelerator by accelerator").count(), 1);
    });
}

#[test]
fn the_lagging_tagging_api_never_causes_a_write() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({ "tags": { "team": "a" } }));
        s.steer("settings", &json!({ "taggingLagMs": 60_000 }));
        s.advance(120);
        shop.edit(&json!({ "tags": { "team": "b" } }));
        shop.reaches(READY);
        s.cloud.clear("calls").unwrap();
        s.resync();
        assert!(!s.calls("ListTagsForResource").is_empty(), "the stale tags should have been checked");
        assert_eq!((s.writes(), &s.live_tags(&arn)["team"]), (vec![], &json!("b")));
    });
}
