//! Which shifts a policy acts on, its rails, and its own life cycle.

use serde_json::json;

use super::{A, B, CLUSTER, NLB, NONE, POLICY, scenario, shifting::until_phase};
use crate::support::{assert_mentions, condition, metric, text, until};

#[test]
fn every_type_of_shift_is_seen_and_may_be_filtered_out() {
    scenario(|s| {
        s.steer("settings", &json!({ "mirrorsAutoshifts": true, "omitsOptionalShiftFields": true }));
        let policy = s.follow(json!({}));
        let picky = s.create(POLICY, "picky", &json!({ "resourceArns": [CLUSTER], "shiftTypes": ["Manual"] }));
        for (what, type_) in
            [("practice-runs", "PracticeRun"), ("experiments", "FisExperiment"), ("autoshifts", "Autoshift")]
        {
            s.begin(what, CLUSTER, B);
            assert_eq!(policy.reaches(type_)["status"]["sources"][0]["shifts"].as_array().unwrap().len(), 1);
            let seen = picky.until(type_, |picky| picky["status"]["sources"][0]["shifts"][0]["type"] == type_);
            assert_eq!(seen["status"]["phase"], "Idle");
        }

        // The autoshift waits behind it as NOT_APPLIED, in the same zone.
        let id = s.shift(CLUSTER, B);
        for policy in [&policy, &picky] {
            policy.reaches("Manual");
        }
        s.cancel(&id);
        policy.reaches("Autoshift");
        until_phase(&picky, "Idle");
    });
}

#[test]
fn each_resource_is_polled_once_at_the_shortest_interval() {
    scenario(|s| {
        let slow = s.follow_with(&["--sweep-interval=1h"], json!({ "pollInterval": "1h" }));
        s.create(POLICY, "brisk", &json!({ "resourceArns": [format!(" {CLUSTER}\n"), CLUSTER], "pollInterval": "1s" }))
            .reaches("Following");
        s.shift(CLUSTER, A);
        slow.reaches("Manual");
        let scopes = s
            .controller()
            .metrics()
            .unwrap()
            .into_keys()
            .filter(|series| series.starts_with("hawser_sweeps_total") && series.contains("arc/"));
        assert_eq!(scopes.count(), 1);
        assert_eq!(s.calls("DescribeAvailabilityZones").len(), 1);
    });
}

#[test]
fn reconcile_at_has_arc_asked_at_once() {
    scenario(|s| {
        let policy = s.follow_with(&["--sweep-interval=1h"], json!({ "pollInterval": "1h" }));
        s.shift(CLUSTER, A);
        policy.annotate("hawser.dev/reconcile-at", "now");
        policy.reaches("Manual");
    });
}

#[test]
fn too_little_capacity_stops_the_taints_but_not_the_fence() {
    scenario(|s| {
        s.fleet();
        let set_ready = |s: &super::Scenario, node: &str, status| {
            s.patch_node(
                &format!("{node}/status"),
                &json!({ "status": { "conditions": [{ "type": "Ready", "status": status }] } }),
            );
        };
        for node in ["b1", "b2", "c1"] {
            set_ready(s, node, "Unknown");
        }
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        assert_mentions(&policy.event("Warning RailBlocked"), &["1 of 6", "25%"]);
        policy.reaches("InsufficientCapacity");
        s.until_fenced(Some("us-east-1a"));
        assert_eq!((s.held().len(), s.tainted().len()), (2, 0));
        assert_eq!(metric(s.controller(), &["zonalshift_blocked", "InsufficientCapacity"]), 1);

        set_ready(s, "c1", "True");
        policy.reaches("Enforced");
        s.kill();
        set_ready(s, "c1", "False");
        s.run(&[]);
        s.resync();
        assert_eq!(s.tainted(), ["a1", "a2"], "once passed, it stays passed");
        set_ready(s, "c2", "False");
        until("the taints to go", || s.tainted().is_empty());
    });
}

#[test]
fn a_second_zone_waits_its_turn() {
    scenario(|s| {
        s.fleet();
        let (first, second) = (s.follow(json!({})), s.create(POLICY, "edge", &json!({ "resourceArns": [NLB] })));
        let id = s.shift(CLUSTER, B);
        first.reaches("Enforced");
        s.shift(NLB, A);
        assert_mentions(
            &text(&condition(&second.reaches("ZoneConflict"), "Enforced")["message"]),
            &["us-east-1a", "us-east-1b"],
        );
        assert_eq!(s.tainted(), ["b1", "b2"]);
        s.cancel(&id);
        second.reaches("Enforced");
        until_phase(&first, "Idle");
        assert_eq!((s.held(), s.fence("general").unwrap()), (s.tainted(), "us-east-1a".to_owned()));
    });
}

#[test]
fn a_dry_run_only_reports_and_turning_it_on_releases() {
    scenario(|s| {
        s.fleet();
        let (before, policy) = (s.snapshot(), s.follow(json!({ "dryRun": true })));
        s.shift(CLUSTER, A);
        assert_mentions(&policy.event("Normal DryRun"), &["would fence NodePool general", "hold and taint node a1"]);
        s.resync();
        assert!(!s.kubernetes_writes().iter().any(|write| write.starts_with("patch node")));

        policy.edit(&json!({ "dryRun": false }));
        policy.reaches("Enforced");
        policy.edit(&json!({ "dryRun": true }));
        policy.event("NodePoolRestored");
        assert_eq!(s.snapshot(), before);
    });
}

#[test]
fn a_typo_or_a_pause_releases_nothing_and_deletion_waits_for_the_release() {
    scenario(|s| {
        s.fleet();
        let (before, policy) = (s.snapshot(), s.follow(json!({})));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        let fenced = s.snapshot();
        s.create(POLICY, "other", &json!({ "resourceArns": [NLB] })).reaches("Following");

        policy.edit(&json!({ "pollInterval": "10", "resourceArns": ["shop"] }));
        assert_mentions(
            &policy.says("InvalidSpec"),
            &["spec.resourceArns[0]", "the form is", "spec.pollInterval", "30s"],
        );
        s.resync();
        policy.annotate("hawser.dev/paused", "true");
        policy.delete();
        policy.reaches("Paused");
        s.resync();
        assert_eq!(s.snapshot(), fenced);

        policy.annotate("hawser.dev/paused", None::<&str>);
        policy.until_gone();
        assert_eq!(s.snapshot(), before);
    });
}

#[test]
fn marks_are_released_even_if_no_policy_is_left() {
    scenario(|s| {
        s.fleet();
        let (before, policy) = (s.snapshot(), s.follow(json!({})));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        s.kill();
        policy.lose();
        s.run(&[]);
        until("the release", || s.snapshot() == before);
        assert_eq!(s.writes(), NONE);
    });
}
