//! The ways in which following a shift could make things worse.

use std::{collections::BTreeSet, time::UNIX_EPOCH};

use harness::karpenter::{self, NODES, POOLS};

use serde_json::json;

use super::{A, B, CLUSTER, NLB, NONE, POLICY, Scenario, ZONE, own_scenario, scenario, shifting::until_phase};
use crate::support::{Object, assert_mentions, condition, text, until};

fn enforcement(policy: &Object, reason: &str) -> String {
    text(&condition(&policy.reaches(reason), "Enforced")["message"])
}

fn until_later_than_the_shift(s: &Scenario) {
    let start = s.resource(CLUSTER)["zonalShifts"][0]["startTime"].as_f64().unwrap();
    until("the next second", || UNIX_EPOCH.elapsed().unwrap().as_secs_f64() > start + 1.0);
}

#[test]
fn a_launcher_that_is_not_fenced_launches_once_for_a_pod_that_needs_the_zone() {
    own_scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({ "nodePools": { "fence": false } }));
        s.shift(CLUSTER, A);
        assert_mentions(&enforcement(&policy, "Enforced"), &["NodePool general can still launch there"]);
        until_later_than_the_shift(s);
        s.karpenter.provision();
        s.pod("database", None, &json!({ "nodeSelector": { ZONE: "us-east-1a" } }));
        policy.until("the new node", |policy| policy["status"].to_string().contains("a3 joined during the shift"));
        s.resync();
        s.karpenter.drifted().unwrap();
        assert_eq!(
            (s.list(NODES).len(), s.held(), s.tainted()),
            (7, vec!["a1".into(), "a2".into()], vec!["a1".into(), "a2".into()])
        );
        assert_mentions(&s.cli(&["plan"]).stdout, &["unmarked: a3", "skipped: NodePool general", "fence is off"]);

        policy.edit(&json!({ "nodePools": { "fence": true } }));
        until("the third taint", || s.tainted().len() == 3);
        s.karpenter.drifted().unwrap();
        assert_eq!(s.list(NODES).len(), 7);
    });
}

#[test]
fn a_built_in_pool_counts_as_stopped_only_in_a_shift_of_the_cluster() {
    scenario(|s| {
        s.fleet();
        let mut pool = karpenter::pool("general-purpose", &json!([]));
        pool["metadata"]["labels"] = json!({ "app.kubernetes.io/managed-by": "eks" });
        pool["spec"]["template"]["spec"]["nodeClassRef"]["group"] = json!("eks.amazonaws.com");
        s.apply(&pool);
        s.run(&[]);
        let policy = s.create(POLICY, "default", &json!({ "resourceArns": [CLUSTER, NLB] }));
        s.shift(NLB, A);
        assert_mentions(
            &enforcement(&policy, "PoolNotFenced"),
            &["general-purpose can still launch", "built into EKS"],
        );
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        assert_eq!(s.fence("general-purpose"), None);
    });
}

#[test]
fn the_capacity_check_counts_only_room_that_the_zones_pods_can_use() {
    own_scenario(|s| {
        let mut pool = s.fleet();
        pool["spec"]["limits"] = json!({ "cpu": 24 });
        s.apply(&pool);
        s.cluster
            .api
            .patch(&format!("{POOLS}/general"), &json!({ "status": { "resources": { "cpu": "24" } } }))
            .unwrap();
        for node in ["b1", "b2"] {
            s.patch_node(node, &json!({ "spec": { "taints": [{ "key": "gpu", "effect": "NoSchedule" }] } }));
        }
        for node in ["a1", "a2", "c1", "c2"] {
            s.pod("web", Some(node), &Scenario::requesting("3"));
        }
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        assert_mentions(&enforcement(&policy, "InsufficientCapacity"), &["6000m CPU", "0% fits elsewhere"]);
        s.until_fenced(Some("us-east-1a"));
        assert_eq!((s.held().len(), s.tainted()), (2, NONE.map(String::from).into()));

        s.cluster.api.patch(&format!("{POOLS}/general"), &json!({ "spec": { "limits": { "cpu": "28" } } })).unwrap();
        policy.reaches("Enforced");
        assert_eq!(s.tainted(), ["a1", "a2"]);
    });
}

#[test]
fn when_a_shift_moves_no_two_zones_are_tainted_at_once_and_each_node_is_told() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        let first = s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        assert_eq!(s.node("a1")["metadata"]["labels"]["zonalshift.hawser.dev/shifted"], A);
        let since = text(&s.cluster.api.get(NODES).unwrap().unwrap()["metadata"]["resourceVersion"]);
        s.kill();
        s.cancel(&first);
        let second = s.shift(CLUSTER, B);
        s.run(&[]);
        until("the move", || s.tainted() == ["b1", "b2"]);

        let mut tainted: BTreeSet<String> = ["a1", "a2"].map(String::from).into();
        for node in s.cluster.api.history(NODES, &since).unwrap() {
            let name = text(&node["metadata"]["name"]);
            if node["spec"]["taints"].is_array() {
                tainted.insert(name)
            } else {
                tainted.remove(&name)
            };
            assert!(tainted.iter().map(|name| name.get(..1)).collect::<BTreeSet<_>>().len() <= 1, "{tainted:?}");
        }
        assert_eq!(Vec::from_iter(tainted), ["b1", "b2"]);

        s.cancel(&second);
        until_phase(&policy, "Idle");
        let uid = s.node("b1")["metadata"]["uid"].take();
        let events =
            || s.list("/apis/events.k8s.io/v1/events").into_iter().filter(|event| event["regarding"]["uid"] == uid);
        until("both Events", || {
            ["ZoneShifted", "ZoneReleased"].iter().all(|reason| events().any(|event| event["reason"] == *reason))
        });
    });
}
