//! A shift from start to end: what is done to nodes and pools, in which order, and that it is all undone.

use std::time::Duration;

use harness::karpenter::{self, NODES, POOLS};
use serde_json::{Value, json};

use super::{A, B, CLUSTER, NONE, Scenario, scenario};
use crate::support::{Object, assert_mentions, condition, metric, text, until};

#[track_caller]
pub fn until_phase(policy: &Object, phase: &str) -> Value {
    policy.until(phase, |policy| policy["status"]["phase"] == phase)["status"].clone()
}

/// Each write to a node or pool since `version`, in the order that etcd took them, with what the object then had of ours.
fn timeline(s: &Scenario, version: &str) -> Vec<String> {
    let mut states = [NODES, POOLS].map(|collection| s.cluster.api.history(collection, version).unwrap()).concat();
    states.sort_by_key(|state| text(&state["metadata"]["resourceVersion"]).parse::<u64>().unwrap());
    let line = |state: &Value| {
        let kept = json!([state["metadata"]["annotations"], state["spec"]]).to_string();
        let marks =
            [("do-not-disrupt", "held"), ("NoSchedule", "tainted"), ("NotIn", "requirement"), ("\"0000\"", "budget")];
        let marks = marks.into_iter().filter(|(sign, _)| kept.contains(sign)).map(|(_, word)| word);
        let is_listed = state["kind"] == "NodePool"
            && state["metadata"]["managedFields"].to_string().contains("zonalshift-controller");
        let words: Vec<&str> = marks.chain(is_listed.then_some("managed")).collect();
        // The two nodes are patched side by side, in either order.
        format!("{}: {}", text(&state["metadata"]["name"]).trim_end_matches(['1', '2']), words.join(" "))
    };
    states.iter().map(line).collect()
}

#[test]
fn the_stand_in_removes_what_a_bare_requirement_or_template_change_drifts() {
    scenario(|s| {
        let mut git = s.fleet();
        s.patch_node("a2", &json!({ "metadata": { "annotations": { "karpenter.sh/do-not-disrupt": "true" } } }));
        git["spec"]["template"]["spec"]["requirements"] =
            json!([{ "key": "topology.kubernetes.io/zone", "operator": "NotIn", "values": ["us-east-1a"] }]);
        s.apply(&git);
        assert_eq!(s.karpenter.disrupted().unwrap(), ["a1"]);
        git["spec"]["template"]["metadata"] = json!({ "labels": { "team": "web" } });
        s.apply(&git);
        s.doomed = vec!["a1", "b1", "b2", "c1", "c2"];
    });
}

#[test]
fn a_shift_is_engaged_and_released_in_order_with_one_patch_per_object_and_stage() {
    scenario(|s| {
        let mut git = s.fleet();
        let (before, version) = (s.snapshot(), text(&s.node("c2")["metadata"]["resourceVersion"]));
        let policy = s.follow(json!({ "nodes": { "cordon": true, "excludeFromLoadBalancers": true } }));
        let id = s.shift(CLUSTER, A);

        let status = &policy.reaches("Enforced")["status"];
        assert_eq!((&status["phase"], &status["zone"]), (&json!("Shifted"), &json!({ "id": A, "name": "us-east-1a" })));
        assert_eq!(status["nodes"], json!({ "inZone": 2, "held": 2, "tainted": 2 }));
        assert_eq!(status["nodePools"], json!([{ "name": "general", "state": "Fenced" }]));
        assert_eq!(status["sources"][0]["shifts"][0]["id"], id);
        let node = s.node("a1");
        let taint = json!({ "key": "zonalshift.hawser.dev/shifted", "value": A, "effect": "NoSchedule" });
        assert_eq!(node["spec"], json!({ "taints": [taint], "unschedulable": true }));
        assert_eq!(node["metadata"]["labels"]["node.kubernetes.io/exclude-from-external-load-balancers"], "zonalshift");
        assert_eq!(node["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/scale-down-disabled"], "true");
        let read = |parts: &[&str]| metric(s.controller(), parts);
        until("the metrics", || read(&["zonalshift_nodepools", "Fenced"]) == 1 && read(&["zonalshift_nodes{"]) == 8);
        assert_eq!(read(&["zonalshift_active", "default", A, "Manual"]), 1);
        assert!(
            read(&["zonalshift_start_timestamp_seconds"]) > 0 && read(&["zonalshift_last_poll_success", CLUSTER]) > 0
        );
        assert_eq!(s.karpenter.drifted().unwrap(), ["a1", "a2"]);

        s.cancel(&id);
        until_phase(&policy, "Idle");
        assert_eq!(s.snapshot(), before);
        let expected = [
            ["a: held tainted", "a: held tainted", "general: requirement budget managed"].as_slice(),
            &["a: held", "a: held", "general: budget managed"],
            &["a: ", "a: ", "general: managed", "general: "],
        ];
        assert_eq!(timeline(s, &version), expected.concat());
        for reason in
            ["Warning ShiftDetected", "Normal NodePoolFenced", "Normal ShiftCleared", "Normal NodePoolRestored"]
        {
            policy.event(reason);
        }
        assert_eq!((policy.events().len(), read(&["zonalshift_active"])), (4, 0));

        git["spec"]["template"]["spec"]["requirements"][0]["values"] = json!(["arm64"]);
        s.cluster.api.apply(&format!("{POOLS}/general"), &git, false).expect("an apply without force");
    });
}

#[test]
fn nothing_launches_into_the_zone_and_no_empty_node_goes_until_the_release() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        let id = s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        for node in ["a2", "b2"] {
            s.karpenter.empty(node);
        }
        assert_eq!([(); 3].map(|()| s.launch("general").unwrap()), ["b3", "c3", "b4"]);
        assert_eq!(s.karpenter.disrupted().unwrap(), NONE);

        // Topology spread that honours taints is left with two zones. Without that it insists on the third, in vain.
        assert_eq!(s.tainted(), ["a1", "a2"]);
        assert!(!s.can_launch_into("general", 'a'));

        s.karpenter.register("general", 'a').unwrap();
        s.apply(&karpenter::pool("late", &json!([])));
        until("the late node and pool", || s.tainted().len() == 3 && s.held().len() == 3 && s.fence("late").is_some());

        s.cancel(&id);
        until_phase(&policy, "Idle");
        assert!(s.can_launch_into("general", 'a'));
        s.doomed = vec!["a2", "b2"];
    });
}

#[test]
fn a_shift_that_expires_with_half_the_nodes_patched_is_undone_and_what_eks_did_stays() {
    scenario(|s| {
        s.fleet();
        let eks = json!({ "key": "eks-arc-zonal-shift/impaired-zone", "effect": "NoSchedule" });
        s.patch_node("a1", &json!({ "spec": { "unschedulable": true, "taints": [eks] } }));
        let (before, refusal) = (s.snapshot(), s.refuse_patches("a2"));
        let policy = s.follow(json!({ "nodes": { "cordon": true } }));
        s.shift(CLUSTER, A);

        assert_mentions(
            &text(&condition(&policy.reaches("PatchFailed"), "Enforced")["message"]),
            &["node a2", "under repair"],
        );
        s.until_fenced(Some("us-east-1a"));
        assert_eq!((s.held(), s.karpenter.drifted().unwrap().len()), (vec!["a1".to_owned()], 2));

        s.karpenter.set_clear_delay(Duration::MAX);
        s.steer("clock", &json!({ "advanceSeconds": 3601 }));
        policy.event("ShiftCleared");
        until("our taint and requirement to go", || s.tainted().is_empty() && s.fence("general").is_none());
        s.resync();
        assert_eq!(
            (&until_phase(&policy, "Releasing")["nodePools"][0]["state"], s.held().len()),
            (&json!("Releasing"), 1)
        );

        s.karpenter.set_clear_delay(Duration::ZERO);
        until_phase(&policy, "Idle");
        assert_eq!(s.snapshot(), before);
        refusal.delete();
        until("patches to be taken", || s.cluster.api.patch(&format!("{NODES}/a2"), &json!({})).is_ok());
    });
}

#[test]
fn a_shift_that_is_replaced_between_polls_moves_the_fence() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        let id = s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        s.karpenter.set_clear_delay(Duration::MAX);
        s.karpenter.drifted().unwrap();

        s.kill();
        s.cancel(&id);
        s.shift(CLUSTER, B);
        s.run(&[]);
        s.until_fenced(Some("us-east-1b"));
        assert_mentions(&policy.event("ShiftCleared"), &["us-east-1a"]);
        s.resync();
        assert_eq!((s.tainted(), s.held().len()), (vec!["b1".to_owned(), "b2".to_owned()], 4));
        s.karpenter.set_clear_delay(Duration::ZERO);
        until("the first zone's holds to go", || s.held() == ["b1", "b2"]);
    });
}

#[test]
fn drift_that_never_clears_is_given_up_on_with_a_warning() {
    scenario(|s| {
        let mut git = s.fleet();
        let policy = s.follow_with(&["--release-timeout=1s"], json!({}));
        let id = s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        git["spec"]["template"]["spec"]["requirements"] =
            json!([{ "key": "topology.kubernetes.io/zone", "operator": "NotIn", "values": ["us-east-1a"] }]);
        s.apply(&git);
        s.karpenter.drifted().unwrap();
        s.cancel(&id);
        assert_mentions(&policy.event("Warning DriftNotCleared"), &["NodePool general", "a1"]);
        until_phase(&policy, "Idle");
        s.doomed = vec!["a1", "a2"];
    });
}

#[test]
fn a_heartbeat_causes_no_reconcile() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        s.karpenter.drifted().unwrap();
        until("rest", || metric(s.controller(), &["hawser_objects", "working"]) == 0);
        s.resync();
        let passes = || metric(s.controller(), &["controller_runtime_reconcile_total"]);
        let before = passes();
        for (node, second) in ["a1", "b1", "a1"].into_iter().zip(0..) {
            let ready = json!({ "type": "Ready", "status": "True", "lastHeartbeatTime": format!("2030-01-01T00:00:0{second}Z") });
            s.patch_node(&format!("{node}/status"), &json!({ "status": { "conditions": [ready] } }));
        }
        s.resync();
        assert_eq!(passes(), before);
    });
}
