//! When ARC or EC2 says no, or nothing.

use harness::Controller;
use serde_json::{Value, json};

use super::{A, B, CLUSTER, NLB, POLICY, scenario, scenario::iam_policies, shifting::until_phase};
use crate::support::{assert_mentions, metric, until};

/// Returns once this process has failed to poll a few times, and acted on that.
fn until_blind(controller: &Controller) {
    let failures = || metric(controller, &["hawser_sweeps_total", "error"]);
    let before = failures();
    until("failed polls", || failures() >= before + 2);
}

#[test]
fn an_autoshift_stands_through_errors_a_restart_and_a_restore() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        s.begin("autoshifts", CLUSTER, B);
        policy.reaches("Enforced");
        let fenced = s.snapshot();

        s.fail_with("*", 500);
        assert_mentions(&policy.says("ArcUnreachable"), &[CLUSTER]);
        s.end("autoshifts", CLUSTER);
        s.run(&[]);
        until_blind(s.controller());
        assert_eq!((s.snapshot(), s.fence("general").as_deref()), (fenced.clone(), Some("us-east-1b")));

        s.kill();
        let restored = policy.sibling(&policy.lose());
        s.run(&[]);
        restored.reaches("ArcUnreachable");
        until_blind(s.controller());
        assert_eq!(s.snapshot(), fenced);

        s.heal();
        until_phase(&restored, "Idle");
        assert_eq!(s.fence("general"), None);
    });
}

#[test]
fn while_blind_a_practice_run_outlasts_its_expiry_and_an_autoshift_ends_when_stale() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({ "maxStaleness": "1s" }));
        s.begin("practice-runs", CLUSTER, A);
        policy.reaches("Enforced");
        // A 404 is an error like any other.
        s.fail_with("GetManagedResource", 404);
        policy.reaches("ResourceNotManaged");
        (0..2).for_each(|_| until_blind(s.controller()));
        assert_eq!(s.tainted(), ["a1", "a2"]);

        s.begin("autoshifts", CLUSTER, A);
        s.heal();
        policy.reaches("Autoshift");
        s.fail_with("GetManagedResource", 429);
        until_phase(&policy, "Idle");
        policy.reaches("ArcUnreachable");
        s.end("autoshifts", CLUSTER);
    });
}

#[test]
fn an_unregistered_resource_fails_loudly_and_the_others_are_still_followed() {
    scenario(|s| {
        s.fleet();
        s.end("managed-resources", CLUSTER);
        s.shift(NLB, A);
        s.run(&[]);
        let policy = s.create(POLICY, "default", &json!({ "resourceArns": [CLUSTER, NLB] }));
        assert_mentions(&policy.says("ResourceNotManaged"), &[CLUSTER, "--zonal-shift-config enabled=true"]);
        assert_mentions(&policy.event("Warning ResourceNotManaged"), &[CLUSTER]);
        policy.reaches("Enforced");
        let is_loud = |line: &Value| line["level"] == "ERROR" && line["reason"] == "ResourceNotManaged";
        assert!(s.controller().log_lines().iter().any(is_loud));
        assert_eq!(metric(s.controller(), &["zonalshift_blocked", "ResourceNotManaged"]), 1);
        assert_eq!((s.controller().probe("/healthz").unwrap(), s.controller().probe("/readyz").unwrap()), (200, 200));

        s.register(CLUSTER);
        policy.reaches("Following");
    });
}

#[test]
fn a_missing_permission_names_the_action_and_the_shipped_policies_have_the_form_that_works() {
    scenario(|s| {
        s.fail_with("*", 403);
        s.run(&[]);
        let policy = s.create(POLICY, "default", &json!({ "resourceArns": [CLUSTER] }));
        assert_mentions(
            &policy.says("AccessDenied"),
            &[CLUSTER, "allow arc-zonal-shift:GetManagedResource", r#"Resource "*""#],
        );
        policy.event("Warning AccessDenied");
    });
    for text in iam_policies() {
        for statement in serde_json::from_str::<Value>(&text).unwrap()["Statement"].as_array().unwrap() {
            let is_scoped = statement["Condition"]["StringEquals"]["arc-zonal-shift:ResourceIdentifier"].is_array();
            assert_eq!(statement["Resource"], "*");
            assert_eq!(is_scoped, statement["Action"].to_string().contains("GetManagedResource"), "{statement}");
        }
    }
}

#[test]
fn without_ec2_the_nodes_labels_give_the_name_and_without_those_the_fence_goes_by_id() {
    scenario(|s| {
        s.fleet();
        let name_label = |s: &super::Scenario, node, name: Option<&str>| {
            s.patch_node(node, &json!({ "metadata": { "labels": { "topology.kubernetes.io/zone": name } } }));
        };
        for node in ["a1", "a2"] {
            name_label(s, node, None);
        }
        s.fail_with("DescribeAvailabilityZones", 403);
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        policy.reaches("ZoneUnresolved");
        s.until_fenced(Some(A));
        name_label(s, "a1", Some("us-east-1a"));
        policy.reaches("Enforced");
        s.until_fenced(Some("us-east-1a"));
    });
}

#[test]
fn a_blind_leader_makes_way_and_stays_up() {
    scenario(|s| {
        s.fleet();
        let leads = |controller: &Controller| metric(controller, &["leader_election_master_status"]) == 1;
        // This replica's ARC is a simulator of its own, which only fails.
        let cut_off = harness::Cloud::start().unwrap();
        cut_off.steer("faults", &json!({ "operation": "*", "status": 500 })).unwrap();
        let mut command = s.command(&["--leader-elect", "--step-down-after=1s"]);
        let blind = Controller::start(command.env("AWS_ENDPOINT_URL", &cut_off.url)).unwrap();
        until("a leader", || leads(&blind));
        s.run(&["--leader-elect"]);
        until("a standby", || s.controller().log().contains("standing by"));

        s.shift(CLUSTER, A);
        let policy = s.create(POLICY, "default", &json!({ "resourceArns": [CLUSTER] }));
        policy.reaches("Enforced");
        until("the first to stand by", || blind.log().contains("standing by"));
        assert_eq!((leads(&blind), leads(s.controller()), blind.probe("/readyz").unwrap()), (false, true, 200));
        policy.reaches("Following");

        // With nobody else left it leads again, and goes by what the other has stored.
        s.controller_mut().terminate().unwrap();
        policy.reaches("ArcUnreachable");
        s.karpenter.register("general", 'a').unwrap();
        until("the new node's taint", || s.tainted().len() == 3);
    });
}
