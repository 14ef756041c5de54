//! Which accelerator is an object's: takeover, restores, strangers, adoption and loss.

use super::*;
use crate::support::{ACCOUNT, assert_mentions, output, text};

#[test]
fn upstreams_accelerator_is_taken_over_without_a_write() {
    scenario(|s| {
        let web = s.service("web");
        let arn = s.made_in_console("shop", &with(s.tracking_tags("prod", "shop"), json!({ "team": "platform" })));
        let ranges = json!([{ "FromPort": 443, "ToPort": 443 }, { "FromPort": 80, "ToPort": 80 }]);
        let listener =
            json!({ "AcceleratorArn": arn, "Protocol": "TCP", "PortRanges": ranges, "IdempotencyToken": "l" });
        let listener = s.console("CreateListener", &listener)["Listener"]["ListenerArn"].take();
        let endpoint = json!({ "EndpointId": web.arn, "Weight": 7, "ClientIPPreservationEnabled": true });
        let live_group = json!({ "ListenerArn": listener, "EndpointGroupRegion": "eu-west-1", "IdempotencyToken": "g",
            "EndpointConfigurations": [endpoint], "ThresholdCount": 5 });
        s.console("CreateEndpointGroup", &live_group);
        s.advance(60);

        let endpoints = [service("web", 7), service("missing", 1)];
        let own = json!({ "name": "shop", "tags": { "team": "loses" } });
        let shop = s.accelerator("shop", &with(listening(&[tcp(&[80, 443], &[group(&endpoints)])]), own));
        shop.patch(&json!({ "metadata": { "finalizers": ["aga.k8s.aws/resources"] } }));
        let ready = json!({ "type": "Ready", "status": "True", "reason": READY, "message": "as upstream left it" });
        s.write_status(&shop, &json!({ "acceleratorARN": arn, "observedGeneration": 1, "conditions": [ready] }));

        let flags = ["--default-tags=team=platform"];
        assert_eq!(output(s.command(ACCOUNT, &flags).arg("plan")).code, 0);
        s.run(ACCOUNT, &flags);
        assert_eq!(shop.reaches(UNRESOLVED)["status"]["acceleratorARN"], arn);
        assert_eq!(s.writes(), NO_WRITES);
    });
}

#[test]
fn f3_an_object_that_lost_its_status_and_its_record_finds_its_accelerator_by_its_tags() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({}));
        s.kill();
        shop.lose();
        s.fail("ListTagsForResource", "AccessDenied");
        let restored = s.accelerator("shop", &json!({}));
        s.run(ACCOUNT, &[]);
        restored.reaches("AccessDenied");

        let twin = s.made_in_console("twin", &s.tracking_tags("prod", "shop"));
        s.heal();
        assert_mentions(&restored.says("AmbiguousAccelerator"), &[&arn, &twin]);
        s.delete_in_console(&twin);
        assert_eq!(restored.reaches(READY)["status"]["acceleratorARN"], arn);
        assert_eq!(s.writes(), NO_WRITES);
    });
}

#[test]
fn f4_a_status_copied_from_another_cluster_neither_changes_nor_deletes_its_accelerator() {
    scenario(|s| {
        let theirs = s.made_in_console("theirs", &s.tracking_tags("staging", "shop"));
        let shop = s.accelerator("shop", &json!({}));
        shop.patch(&json!({ "metadata": { "finalizers": ["aga.k8s.aws/resources"] } }));
        s.write_status(&shop, &json!({ "acceleratorARN": theirs }));
        s.run(ACCOUNT, &[]);
        assert_mentions(&shop.says("NotOwned"), &[&theirs, "elbv2.k8s.aws/cluster", "staging"]);
        shop.remove();
        shop.event("NotDeleted");
        assert_eq!((s.writes(), s.arns()), (vec![], vec![theirs]));
    });
}

#[test]
fn a_token_that_returns_another_clusters_accelerator_leads_to_no_write_on_it() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({}));
        s.kill();
        let id = shop.lose()["metadata"]["annotations"]["hawser.dev/id"].take();
        let copy = s.create(KIND, "shop", &json!({ "hawser.dev/id": id }), &fronting(&[]));
        s.run(ACCOUNT, &["--cluster-name=staging"]);
        assert_mentions(&copy.says("NotOwned"), &[&arn]);
        assert_eq!(s.writes(), ["CreateAccelerator"]);
    });
}

#[test]
fn report_3_namesakes_in_other_clusters_and_regions_have_their_own_accelerators() {
    scenario(|s| {
        let (prod, survivor) = s.deployed(&json!({}));
        s.kill();
        prod.lose();
        for flag in ["--cluster-name=staging", "--aws-region=us-east-2"] {
            s.run(ACCOUNT, &[flag]);
            let namesake = s.accelerator("shop", &json!({}));
            assert_ne!(namesake.reaches(READY)["status"]["acceleratorARN"], survivor);
            namesake.remove();
        }
        assert_eq!(s.arns(), std::slice::from_ref(&survivor));
        assert!(s.all_calls().all(|call| !call.write || !call.input.to_string().contains(&survivor)));
    });
}

#[test]
fn an_unmarked_accelerator_is_adopted_by_its_arn_and_a_wrong_arn_creates_nothing() {
    scenario(|s| {
        let [legacy, other] = ["legacy", "other"].map(|name| s.made_in_console(name, &json!({ "old": "tag" })));
        let unknown = format!("arn:aws:globalaccelerator::{ACCOUNT}:accelerator/00000000-0000-4000-8000-000000000001");
        s.run(ACCOUNT, &[]);
        let shop = s.create(KIND, "shop", &json!({ "hawser.dev/adopt": unknown }), &json!({ "name": "legacy" }));
        assert_mentions(&shop.says("AdoptionRefused"), &[&unknown]);
        shop.annotate("hawser.dev/adopt", format!(" {legacy}\n"));
        assert_eq!(shop.reaches(READY)["status"]["acceleratorARN"], legacy);
        assert_eq!(s.live_tags(&legacy), with(s.marked_tags("prod", "shop"), json!({ "old": "tag" })));

        let rival = s.create(KIND, "rival", &json!({ "hawser.dev/adopt": legacy }), &json!({}));
        assert_mentions(&rival.says("NotOwned"), &["aga.k8s.aws/stack"]);
        shop.annotate("hawser.dev/adopt", other);
        assert_mentions(&shop.says("AdoptionRefused"), &["already has", &legacy]);
        assert_eq!(s.writes(), ["TagResource"]);
    });
}

#[test]
fn f7_an_accelerator_deleted_by_hand_is_mourned_and_made_again_with_a_new_token() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({ "ipAddressType": "DUAL_STACK" }));
        let address = text(&shop.get()["status"]["ipSets"][0]["ipAddresses"][0]);
        shop.annotate("hawser.dev/drift", "report");
        s.resync();
        s.delete_in_console(&arn);
        assert_mentions(&shop.event("Warning AddressesLost"), &[&arn, &address]);
        let status = shop.reaches("Drifted")["status"].take();
        for field in ["acceleratorARN", "dnsName", "dualStackDnsName", "ipSets", "status"] {
            assert_eq!(status[field], Value::Null, "{field}");
        }

        shop.annotate("hawser.dev/drift", "repair");
        assert_ne!(shop.reaches(READY)["status"]["acceleratorARN"], arn);
        assert_eq!(s.writes(), ["CreateAccelerator"]);
        assert_ne!(s.calls("CreateAccelerator")[0].input["IdempotencyToken"], shop.uid());
    });
}
