//! Special pools, no Karpenter at all, and Karpenter's real CRDs.

use std::fs;

use harness::karpenter::{self, NODES, POOLS};
use serde_json::{Value, json};

use super::{A, CLUSTER, Scenario, scenario, scenario_with, shifting::until_phase};
use crate::support::{Object, assert_mentions, text, until, upstream};

const NAME: &str = "topology.kubernetes.io/zone";
const ID: &str = "topology.k8s.aws/zone-id";

/// Takes every special pool through a shift and back.
fn special_pools(s: &mut Scenario) {
    let three = |key| json!({ "key": key, "operator": "Exists", "minValues": 3 });
    let filler = json!({ "key": "example.com/filler", "operator": "DoesNotExist" });
    let with = |name, path, value| {
        let mut pool = karpenter::pool(name, &json!([]));
        *pool.pointer_mut(path).unwrap() = value;
        pool
    };
    let mut bare = karpenter::pool("bare", &json!([]));
    bare["spec"].as_object_mut().unwrap().remove("disruption");
    let table = [
        (bare, Some("Fenced"), Some("us-east-1a")),
        (with("budgets-0", "/spec/disruption/budgets", json!([])), Some("Fenced"), Some("us-east-1a")),
        (
            with("budgets-50", "/spec/disruption/budgets", json!(vec![json!({ "nodes": "5" }); 50])),
            Some("Fenced"),
            Some("us-east-1a"),
        ),
        (
            with("foreign", "/spec/template/spec/nodeClassRef/group", json!("eks.amazonaws.com")),
            Some("Fenced"),
            Some("us-east-1a"),
        ),
        (karpenter::pool("full", &json!(vec![filler; 100])), Some("Skipped"), None),
        (karpenter::pool("min-both", &json!([three(NAME), three(ID)])), Some("Skipped"), None),
        (karpenter::pool("min-name", &json!([three(NAME)])), Some("Fenced"), Some(A)),
        (
            karpenter::pool("min-other", &json!([three("node.kubernetes.io/instance-type")])),
            Some("Fenced"),
            Some("us-east-1a"),
        ),
        (
            karpenter::pool("pinned", &json!([{ "key": NAME, "operator": "In", "values": ["us-east-1a"] }])),
            Some("Pinned"),
            Some("us-east-1a"),
        ),
    ];
    s.fleet();
    for (pool, ..) in &table {
        s.apply(pool);
        assert!(s.can_launch_into(&text(&pool["metadata"]["name"]), 'a'));
    }
    let before = s.snapshot();
    let policy = s.follow(json!({ "safety": { "minReadyPercent": 0 } }));
    let id = s.shift(CLUSTER, A);

    until("every fence", || {
        table.iter().all(|(pool, _, fence)| s.fence(&text(&pool["metadata"]["name"])).as_deref() == *fence)
    });
    policy.event("NodePoolFenced: NodePool pinned");
    s.resync();
    let listed = policy.reaches("PoolNotFenced")["status"]["nodePools"].as_array().cloned().unwrap();
    for (pool, state, fence) in &table {
        let name = text(&pool["metadata"]["name"]);
        let found = listed.iter().find(|listed| listed["name"] == name).and_then(|listed| listed["state"].as_str());
        assert_eq!((found, s.fence(&name).as_deref()), (*state, *fence), "{name}");
    }
    policy.event("NodePoolPinned: NodePool pinned");
    assert_mentions(&policy.event("NodePoolSkipped: NodePool min-both"), &["minValues on both"]);
    assert_eq!(s.launch("pinned"), None, "it is given no other zone");
    s.karpenter.drifted().unwrap();

    policy.edit(&json!({ "nodePools": { "pauseDisruption": "Drift" } }));
    until("the weaker budget", || {
        s.pool("general")["spec"]["disruption"]["budgets"][1]["reasons"] == json!(["Drifted"])
    });
    let spare = s.launch("min-name").unwrap();
    s.cancel(&id);
    until_phase(&policy, "Idle");
    let mut after = s.snapshot();
    after.remove(&spare);
    assert_eq!(after, before);
    assert!(!json!(s.list(POOLS)).to_string().contains("zonalshift"), "an entry is left in managedFields");
}

#[test]
fn every_special_pool() {
    scenario(special_pools);
}

/// Without the conversion webhook, which needs Karpenter itself.
fn with_real_crd(folder: &str) {
    let data = upstream("zonalshift");
    let read = |path: &str| fs::read_to_string(data.join(path)).unwrap();
    let mut pools: Value = serde_saphyr::from_str(&read(&format!("{folder}/karpenter.sh_nodepools.yaml"))).unwrap();
    pools["spec"].as_object_mut().unwrap().remove("conversion");
    scenario_with(&format!("{pools}\n{}", read("crds/karpenter.sh_nodeclaims.yaml")), |s| {
        for example in fs::read_dir(data.join("examples")).unwrap() {
            let path = example.unwrap().path();
            let mut documents: Vec<Value> = serde_saphyr::from_multiple(&fs::read_to_string(&path).unwrap()).unwrap();
            documents[0]["metadata"]["name"] = json!(format!("example-{}", path.file_stem().unwrap().display()));
            s.apply(&documents[0]);
        }
        special_pools(s);
    });
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn every_special_pool_under_karpenters_current_crd() {
    with_real_crd("crds");
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn every_special_pool_under_karpenters_first_crd() {
    with_real_crd("crds-v1.0.0");
}

#[test]
fn a_pool_and_its_nodes_that_both_selectors_exclude_get_no_write() {
    scenario(|s| {
        s.fleet();
        let mut gpu = karpenter::pool("gpu", &json!([{ "key": NAME, "operator": "In", "values": ["us-east-1a"] }]));
        gpu["metadata"]["labels"] = json!({ "zonal": "true" });
        s.apply(&gpu);
        let node = s.launch("gpu").unwrap();
        let before = (s.pool("gpu"), s.node(&node));
        let without = |key, operator, values: &[&str]| json!({ "selector": { "matchExpressions": [{ "key": key, "operator": operator, "values": values }] } });
        let policy = s.follow(json!({ "nodePools": without("zonal", "DoesNotExist", &[]), "nodes": without("karpenter.sh/nodepool", "NotIn", &["gpu"]) }));
        s.begin("practice-runs", CLUSTER, A);
        policy.reaches("Enforced");
        assert_eq!((s.pool("gpu"), s.node(&node)), before);

        policy.edit(
            &json!({ "nodePools": { "selector": { "matchExpressions": null, "matchLabels": { "zonal": "true" } } } }),
        );
        policy.event("NodePoolRestored: NodePool general");
        assert_eq!((s.fence("general"), s.fence("gpu").as_deref()), (None, Some("us-east-1a")));
    });
}

#[test]
fn a_pool_without_a_budget_is_not_fenced_until_every_hold_has_landed() {
    scenario(|s| {
        let mut git = s.fleet();
        git["spec"].as_object_mut().unwrap().remove("disruption");
        s.apply(&git);
        let (refusal, policy) = (s.refuse_patches("a2"), s.follow(json!({})));
        s.shift(CLUSTER, A);
        policy.reaches("PatchFailed");
        s.resync();
        assert_eq!((s.held(), s.fence("general")), (vec!["a1".to_owned()], None));
        refusal.delete();
        policy.reaches("Enforced");
        assert_eq!(s.karpenter.drifted().unwrap(), ["a1", "a2"]);
    });
}

#[test]
fn without_karpenter_nodes_are_still_held_and_its_crds_are_found_later() {
    scenario_with("", |s| {
        for name in ["a1", "b1"] {
            Object::create(&s.cluster, NODES, &karpenter::node(name, None));
        }
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        assert_eq!((s.held(), s.tainted()), (vec!["a1".to_owned()], vec!["a1".to_owned()]));
        assert!(!s.controller().log().contains("ERROR"), "{}", s.controller().log());

        s.cluster.install_crds(karpenter::CRDS).unwrap();
        s.apply(&karpenter::pool("general", &json!([])));
        s.until_fenced(Some("us-east-1a"));
    });
}
