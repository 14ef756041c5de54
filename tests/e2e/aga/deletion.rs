//! Deleting, and retaining.

use super::*;
use crate::support::{ACCOUNT, assert_mentions, condition, text, until};

fn busy() -> Value {
    fronting(&[elsewhere("eu-west-1", "web")])
}

#[test]
fn report_9_teardown_disables_once_polls_with_one_read_and_outlasts_a_late_listener() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&busy());
        s.run_without_resync();
        s.slow_down();
        s.steer(
            "faults",
            &json!({ "operation": "DeleteAccelerator", "code": "AssociatedListenerFoundException", "count": 1 }),
        );
        shop.delete();
        let deleting = shop.reaches("AcceleratorDeleting");
        assert_eq!(
            [&deleting["status"]["status"], &condition(&deleting, "AcceleratorDisabling")["status"]],
            ["DELETING", "True"]
        );
        assert_eq!(s.writes(), ["UpdateAccelerator", "DeleteEndpointGroup", "DeleteListener"]);

        s.cloud.clear("calls").unwrap();
        until("three polls", || s.all_calls().count() >= 3);
        assert!(s.all_calls().all(|call| call.operation == "DescribeAccelerator"));
        let ranges = json!([{ "FromPort": 22, "ToPort": 22 }]);
        s.console(
            "CreateListener",
            &json!({ "AcceleratorArn": arn, "Protocol": "TCP", "PortRanges": ranges, "IdempotencyToken": "t" }),
        );
        s.steer("settings", &json!({ "settleMs": 200 }));
        s.advance(3600);
        shop.until_gone();
        assert_eq!(s.writes(), ["DeleteListener", "DeleteAccelerator", "DeleteAccelerator"]);
        assert!(s.arns().is_empty());
    });
}

#[test]
fn report_2_only_proof_that_the_accelerator_is_gone_releases_the_finalizer() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&busy());
        s.kill();
        s.fail("DescribeAccelerator", "AccessDenied");
        shop.delete();
        s.run(ACCOUNT, &[]);
        assert_mentions(&shop.says("AccessDenied"), &["globalaccelerator:DescribeAccelerator"]);
        shop.event("Warning FailedCleanup");

        s.fail("ListAccelerators", "Throttling");
        s.delete_in_console(&arn);
        shop.reaches("Throttled");
        s.heal();
        shop.until_gone();
        assert_eq!(s.writes(), NO_WRITES);
    });
}

#[test]
fn other_credentials_prove_no_absence_and_retaining_is_the_way_out() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&busy());
        s.run("222222222222", &[]);
        assert_mentions(&shop.says("AccountMismatch"), &[ACCOUNT, "222222222222"]);
        shop.delete();
        shop.reaches("AccountMismatch");
        shop.annotate("hawser.dev/deletion-policy", "retain");
        shop.until_gone();
        assert_eq!((s.writes(), s.arns()), (vec![], vec![arn]));
    });
}

#[test]
fn a_retained_accelerator_is_released_and_the_same_object_takes_it_up_again() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&busy());
        shop.annotate("hawser.dev/deletion-policy", "retain");
        shop.remove();
        assert_eq!(s.writes(), ["TagResource"]);
        assert_eq!(s.live_tags(&arn), with(s.marked_tags("prod", "shop"), json!({ "hawser.dev/released": "true" })));

        assert_eq!(s.accelerator("shop", &busy()).reaches(READY)["status"]["acceleratorARN"], arn);
        assert_eq!(s.writes(), ["TagResource", "UntagResource"]);
        assert_eq!(s.live_tags(&arn), s.marked_tags("prod", "shop"));
    });
}

#[test]
fn another_cluster_adopts_it_once_it_is_released_and_keeps_the_old_endpoint_until_it_has_its_own() {
    scenario(|old| {
        old.service("old");
        let (shop, arn) = old.deployed(&fronting(&[service("old", 128)]));
        let addresses = shop.get()["status"]["ipSets"].take();
        old.beside(|new| {
            new.run(ACCOUNT, &["--cluster-name=next"]);
            let heir = new.create(KIND, "shop", &json!({ "hawser.dev/adopt": arn }), &fronting(&[service("new", 128)]));
            assert_mentions(&heir.says("NotOwned"), &["another owner", "prod", "retain"]);
            assert_eq!(new.writes(), NO_WRITES);

            shop.annotate("hawser.dev/deletion-policy", "retain");
            shop.remove();
            assert_mentions(&heir.says(UNRESOLVED), &["does not exist", "before stay"]);
            assert_eq!(new.layout(&arn), ["TCP 443 | eu-west-1 old=128"]);

            new.service("new");
            let status = heir.reaches(READY)["status"].take();
            assert_eq!((text(&status["acceleratorARN"]), &status["ipSets"]), (arn.clone(), &addresses));
            assert_eq!(new.layout(&arn), ["TCP 443 | eu-west-1 new=128"]);
            assert_eq!(new.live_tags(&arn), new.marked_tags("next", "shop"));
            assert!(!heir.events().concat().contains("UnknownAnnotation"));
        });
    });
}
