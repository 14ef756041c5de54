//! A failure stops only what depends on it.

use harness::karpenter;
use serde_json::{Value, json};

use super::{A, CLUSTER, NLB, SHIFT, Scenario, scenario, scenario_with, shifting::until_phase};
use crate::support::{assert_mentions, condition, until};

/// As a pool that an earlier Karpenter stored, in a version that the CRD no longer has.
fn break_pools(s: &Scenario) -> Value {
    let mut old = karpenter::pool("old", &json!([]));
    old["apiVersion"] = json!("karpenter.sh/v1alpha5");
    s.cluster.put_in_etcd(&old).unwrap();
    s.cluster.restart_api_server().unwrap();
    old
}

#[test]
fn nodes_are_handled_while_pools_cannot_be_listed_and_their_holds_outlast_that() {
    scenario_with(karpenter::CRDS, |s| {
        s.fleet();
        let policy = s.follow(json!({}));
        s.kill();
        let old = break_pools(s);
        s.run(&["--call-timeout=2s"]);
        let id = s.shift(CLUSTER, A);
        until("the taints", || !s.tainted().is_empty());
        assert_mentions(&policy.says("KindUnavailable"), &["cannot list nodepools"]);
        assert_eq!(s.controller().probe("/readyz").unwrap(), 200);
        s.create(SHIFT, "drill", &json!({ "resourceArn": NLB, "awayFrom": A, "duration": "1h" })).reaches("Applied");

        s.cluster.delete_despite_finalizers(&old).unwrap();
        policy.reaches("Enforced");
        s.kill();
        break_pools(s);
        s.cancel(&id);
        s.run(&["--call-timeout=2s"]);
        until("the taints to go", || s.tainted().is_empty());
        until_phase(&policy, "Releasing");
        assert!(!s.held().is_empty(), "the fence stands, and Karpenter would replace the nodes");

        s.cluster.delete_despite_finalizers(&old).unwrap();
        until_phase(&policy, "Idle");
        assert!(s.held().is_empty());
    });
}

#[test]
fn a_failed_reconcile_leaves_conditions_unknown_and_repeats_no_event() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        let shift = s.create(SHIFT, "drill", &json!({ "resourceArn": CLUSTER, "awayFrom": A, "duration": "1h" }));
        shift.reaches("Applied");
        policy.reaches("Enforced");

        s.fail_with("*", 500);
        shift.until("doubt", |shift| condition(shift, "Applied")["status"] == "Unknown");
        s.heal();
        shift.reaches("Applied");

        policy.edit(&json!({ "resourceArns": [CLUSTER, "arn:aws:s3:::typo"] }));
        assert_eq!(condition(&policy.reaches("InvalidSpec"), "Shifted")["status"], "Unknown");
        policy.edit(&json!({ "resourceArns": [CLUSTER] }));
        policy.reaches("Enforced");
        shift.remove();
        policy.event("ShiftCleared");
        assert_eq!(policy.events().iter().filter(|event| event.contains("ShiftDetected")).count(), 1);
    });
}
