//! AWS's limits, and what it may or may not do.

use super::*;
use crate::support::{ACCOUNT, assert_mentions, text};

#[test]
fn an_accelerator_lives_its_whole_life_on_the_sparsest_replies() {
    scenario(|s| {
        s.make_sparse();
        let web =
            |is_preserved| with(elsewhere("eu-west-1", "web"), json!({ "clientIPPreservationEnabled": is_preserved }));
        let (shop, arn) = s.deployed(&fronting(&[web(true)]));
        assert_eq!(shop.get()["status"]["ipSets"][0]["ipAddressFamily"], "IPv4");
        s.resync();
        shop.edit(&fronting(&[web(false)]));
        shop.reaches(READY);
        s.run(ACCOUNT, &[]);
        s.resync();
        assert_eq!(
            (s.layout(&arn), s.writes()),
            (vec!["TCP 443 | eu-west-1 web=128!".into()], vec!["UpdateEndpointGroup".into()])
        );
        shop.remove();
        assert!(s.arns().is_empty());
    });
}

#[test]
fn the_two_region_example_runs_under_the_shipped_policies() {
    scenario(|s| {
        s.steer("settings", &json!({ "endpointsNeedEc2Reads": true }));
        s.run(ACCOUNT, &[]);
        s.example("aga/two-regions.yaml")[0].reaches(READY);
    });
}

#[test]
fn more_than_ten_endpoints_go_in_batches_and_an_edit_that_no_call_can_make_is_named() {
    scenario(|s| {
        s.steer("settings", &json!({ "maxEndpoints": 30 }));
        let mut endpoints: Vec<Value> = (0..13).map(|n| elsewhere("eu-west-1", &format!("web{n}"))).collect();
        let (shop, arn) = s.deployed(&fronting(&endpoints));
        assert_eq!(s.live_group(&arn)["EndpointDescriptions"].as_array().unwrap().len(), 13);

        endpoints[0]["weight"] = json!(1);
        shop.edit(&listening(&[tcp(&[443], &[with(group(&endpoints), json!({ "trafficDialPercentage": 50 }))])]));
        assert_mentions(&shop.says("InvalidSpec"), &["endpointGroups[0].endpoints", "up to 10", "weight 128 -> 1"]);
        assert_eq!(s.live_group(&arn)["TrafficDialPercentage"], 50.0);
        assert!(s.all_calls().all(|call| call.status == 200));
    });
}

#[test]
fn flow_logs_without_a_prefix_work_where_aws_refuses_an_empty_one() {
    scenario(|s| {
        s.steer("settings", &json!({ "refusesEmptyFlowLogsPrefix": true }));
        let (_shop, arn) = s.deployed(&json!({ "flowLogs": { "enabled": true, "s3Bucket": "edge-logs" } }));
        let attributes = s.console("DescribeAcceleratorAttributes", &json!({ "AcceleratorArn": arn }));
        assert_eq!(attributes["AcceleratorAttributes"]["FlowLogsEnabled"], true);
    });
}

#[test]
fn a_name_may_have_periods_and_a_health_path_only_what_aws_takes() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({ "name": "shop.example.com" }));
        assert_eq!(s.live(&arn)["Name"], "shop.example.com");
        let check = json!({ "healthCheck": { "protocol": "HTTP", "path": "/a,b" } });
        shop.edit(&listening(&[tcp(&[443], &[check])]));
        assert_mentions(&shop.says("InvalidSpec"), &["healthCheck.path", "percent-encode"]);
    });
}

#[test]
fn an_ingress_that_reports_no_ports_has_those_of_its_load_balancer() {
    scenario(|s| {
        let listeners = json!([{ "protocol": "HTTPS", "port": 8443 }, { "protocol": "HTTP", "port": 80 }]);
        let web = s.backend("Ingress", &s.namespace, "web", json!({ "type": "application", "listeners": listeners }));
        web.report_entries(&json!([{ "hostname": web.hostname }]));
        let (_shop, arn) = s.deployed(&discovering(json!({ "type": "Ingress", "name": "web" })));
        assert_eq!(s.layout(&arn), ["TCP 80,8443 | eu-west-1 web=128"]);
    });
}

#[test]
fn quic_is_carried_over_udp() {
    scenario(|s| {
        let (balancer, _) = s.load_balancer("web", json!({ "listeners": [{ "protocol": "QUIC", "port": 443 }] }));
        let (_shop, arn) = s.deployed(&discovering(by_id(&balancer)));
        assert_mentions(&s.layout(&arn)[0], &["UDP 443 |"]);
    });
}

#[test]
fn an_attachment_that_only_aws_knows_survives_an_edit() {
    scenario(|s| {
        const LENDER: &str = "222222222222";
        let (theirs, _) = s.load_balancer("theirs", json!({ "account": LENDER }));
        let tags = json!([{ "Key": "team", "Value": "web" }]);
        let grant = json!({ "Name": "a", "IdempotencyToken": "a", "Principals": [ACCOUNT], "Resources": [{ "EndpointId": theirs }], "Tags": tags });
        let made = s.cloud.accelerator(LENDER, "CreateCrossAccountAttachment", &grant).unwrap();
        let attachment = text(&made["CrossAccountAttachment"]["AttachmentArn"]);
        let listed = s.cloud.accelerator(LENDER, "ListTagsForResource", &json!({ "ResourceArn": attachment }));
        assert_eq!(listed.unwrap()["Tags"], tags);

        let (shop, arn) = s.deployed(&fronting(&[]));
        s.kill();
        let endpoints = json!([{ "EndpointId": theirs, "AttachmentArn": attachment }]);
        let group = s.live_group(&arn)["EndpointGroupArn"].take();
        s.console("AddEndpoints", &json!({ "EndpointGroupArn": group, "EndpointConfigurations": endpoints }));
        shop.edit(&fronting(&[with(by_id(&theirs), json!({ "weight": 7 }))]));
        s.run(ACCOUNT, &[]);
        s.until_layout(&arn, &["TCP 443 | eu-west-1 theirs=7"]);
    });
}
