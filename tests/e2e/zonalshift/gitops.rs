//! Reverts, edits and crashes in the middle of a shift.

use std::time::Duration;

use harness::karpenter::POOLS;
use serde_json::{Value, json};

use super::{A, CLUSTER, Scenario, scenario, shifting::until_phase};
use crate::support::{metric, until};

fn add_family(git: &mut Value, family: &str) {
    let requirement = json!({ "key": "karpenter.k8s.aws/instance-family", "operator": "NotIn", "values": [family] });
    git["spec"]["template"]["spec"]["requirements"].as_array_mut().unwrap().push(requirement);
}

#[track_caller]
fn assert_is_as_in_git(s: &Scenario, git: &Value) {
    let live = s.pool("general");
    assert_eq!((&live["spec"], &live["metadata"]["annotations"]), (&git["spec"], &Value::Null));
    assert!(!live["metadata"]["managedFields"].to_string().contains("zonalshift-controller"));
    assert_eq!((s.held(), s.tainted()), (vec![], vec![]));
}

#[test]
fn a_forced_apply_costs_no_node_and_its_change_stays() {
    scenario(|s| {
        let mut git = s.fleet();
        s.karpenter.set_clear_delay(Duration::MAX);
        let policy = s.follow(json!({}));
        let id = s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        assert_eq!(s.karpenter.drifted().unwrap(), ["a1", "a2"]);

        add_family(&mut git, "t2");
        s.apply(&git);
        policy.event("Warning FenceReverted");
        s.until_fenced(Some("us-east-1a"));
        until("the revert to be counted", || {
            metric(s.controller(), &["zonalshift_fence_reverts_total", "general"]) == 1
        });

        s.cancel(&id);
        s.until_fenced(None);
        // This one takes the budget too, so only the holds are left between Karpenter and the nodes.
        s.apply(&git);
        s.resync();
        s.resync();
        assert_eq!(s.held(), ["a1", "a2"]);
        s.karpenter.set_clear_delay(Duration::from_millis(500));
        until_phase(&policy, "Idle");
        assert_is_as_in_git(s, &git);
    });
}

#[test]
fn three_reverts_make_a_contest_and_flux_can_be_paused() {
    scenario(|s| {
        let git = s.fleet();
        let policy = s.follow(json!({}));
        let id = s.shift(CLUSTER, A);
        for _ in 0..3 {
            s.until_fenced(Some("us-east-1a"));
            s.apply(&git);
        }
        assert_eq!(policy.reaches("Contested")["status"]["nodePools"][0]["state"], "Contested");

        policy.edit(&json!({ "nodePools": { "pauseFlux": true } }));
        until("Flux to be paused", || {
            s.pool("general")["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/reconcile"] == "disabled"
        });
        s.cancel(&id);
        until_phase(&policy, "Idle");
        assert_is_as_in_git(s, &git);
    });
}

/// The planner's property test covers every order. This is the same through the real binary and API server.
#[test]
fn a_crash_and_an_edit_or_revert_after_every_write_cost_no_node() {
    scenario(|s| {
        let mut git = s.fleet();
        s.karpenter.set_clear_delay(Duration::from_secs(1));
        let policy = s.follow(json!({}));
        let versions = |s: &Scenario| {
            [s.node("a1"), s.node("a2"), s.pool("general")].map(|object| object["metadata"]["resourceVersion"].clone())
        };
        let mut meddle = |s: &mut Scenario, round: usize| {
            let before = versions(s);
            s.run(&["--concurrency=1"]);
            until("a write, or the end", || {
                versions(s) != before || (round >= 4 && policy.get()["status"]["phase"] == "Idle")
            });
            s.kill();
            s.karpenter.drifted().unwrap();
            let mut live = s.pool("general");
            for pool in [&mut git, &mut live] {
                add_family(pool, &format!("m{round}"));
            }
            let edit = |patch| drop(s.cluster.api.patch(&format!("{POOLS}/general"), &patch).unwrap());
            match round % 4 {
                0 | 3 => s.apply(&git),
                1 => edit(json!({ "metadata": { "annotations": null }, "spec": git["spec"] })),
                _ => edit(json!({ "spec": live["spec"] })),
            }
        };
        s.kill();
        let id = s.shift(CLUSTER, A);
        for round in [0, 1, 3, 2] {
            meddle(s, round);
        }
        s.cancel(&id);
        for round in [6, 4, 5, 10] {
            meddle(s, round);
        }

        s.run(&[]);
        until_phase(&policy, "Idle");
        until("the pool to be given up", || !s.pool("general").to_string().contains("zonalshift"));
        assert_is_as_in_git(s, &git);
    });
}
