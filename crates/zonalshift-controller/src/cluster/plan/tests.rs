mod any_order;
mod pools;
mod world;

use insta::assert_snapshot;
use serde_json::{Value, json};
use world::World;

use crate::{
    api::PoolState,
    cluster::{RoomState, marks},
    zone::ZoneMap,
};

const NOTHING: [&str; 0] = [];

fn shifted(spec: &Value) -> World {
    let mut world = World::new(spec);
    world.shift("a");
    world
}

/// What a policy stores once it acts on zone a.
fn engaged(safety_passed: bool) -> Value {
    let record = json!({ "of": "ZonalShiftPolicy//default", "zoneId": "use1-az4", "safetyPassed": safety_passed });
    json!({ "metadata": { "annotations": { "hawser.dev/record": record.to_string() } } })
}

fn make_unready(world: &mut World, names: &[&str]) {
    for name in names {
        world.edit(name, &json!({ "status": null }));
    }
}

#[test]
fn a_shift_from_start_to_end() {
    let mut world = shifted(&json!({ "nodes": { "cordon": true, "excludeFromLoadBalancers": true } }));
    let before = world.clone();
    let mut story = vec![world.pass(), world.pass()];
    assert_snapshot!(world.nodes["a1"]["metadata"]["annotations"][marks::APPLIED].as_str().unwrap(), @r#"{"version":2,"zoneId":"use1-az4","fenced":true,"previous":{"doNotDisrupt":null,"scaleDownDisabled":null,"taint":null,"cordon":null,"excludeFromLoadBalancers":null}}"#);

    world.shift("");
    world.drifted = vec!["a2".to_owned(), "b1".to_owned()];
    story.push(world.pass());
    assert_snapshot!(world.pools["general"]["metadata"]["annotations"], @r#"{"zonalshift.hawser.dev/fence":"{\"version\":2,\"zoneId\":\"use1-az4\",\"fluxPaused\":false,\"liftedAt\":\"1970-01-01T00:00:00Z\"}"}"#);
    world.wait(90);
    story.push(world.pass());
    world.drifted.remove(0);
    story.push(world.pass());

    assert_snapshot!(story.iter().map(|steps| format!("[{}]", steps.join("\n "))).collect::<Vec<_>>().join("\n"), @r"
    [hold, taint, cordon and deregister node a1
     hold, taint, cordon and deregister node a2
     fence NodePool general out of us-east-1a (use1-az4): require topology.kubernetes.io/zone NotIn us-east-1a; allow no voluntary disruption]
    []
    [register, uncordon and untaint node a1
     register, uncordon and untaint node a2
     lift the fence of NodePool general, and keep its budget]
    []
    [release node a1
     release node a2
     restore NodePool general]
    ");
    assert_eq!((world.nodes, world.pools), (before.nodes, before.pools));
}

#[test]
fn holds_outlast_the_requirement_by_the_delay_and_drift_by_the_timeout_at_most() {
    for (drifted, last_quiet_second, warning) in
        [(vec![], 30, None), (vec!["a1".to_owned()], 600, Some("DriftNotCleared"))]
    {
        let mut world = shifted(&json!({}));
        world.pass();
        world.shift("");
        world.drifted = drifted;
        world.pass();
        world.wait(last_quiet_second);
        assert_eq!(world.pass(), NOTHING);
        world.wait(1);
        assert_eq!(world.changes().pools[0].warning.as_ref().map(|(reason, _)| *reason), warning);
        assert_eq!(world.pass().len(), 3);
    }
}

#[test]
fn what_a_node_had_before_or_was_given_meanwhile_is_what_it_keeps() {
    let mut world = shifted(&json!({ "nodes": { "cordon": true, "excludeFromLoadBalancers": true } }));
    let exclude = |value| json!({ "metadata": { "labels": { "node.kubernetes.io/exclude-from-external-load-balancers": value } } });
    let annotate = |value| json!({ "metadata": { "annotations": { marks::DO_NOT_DISRUPT: value } } });
    let taints = json!([{ "key": "eks-arc-zonal-shift/impaired-zone", "effect": "NoSchedule" }]);
    world.edit("a1", &json!({ "spec": { "unschedulable": true, "taints": taints } }));
    world.edit("a1", &annotate("true"));
    let mut expected = world.clone();
    world.pass();

    for world in [&mut world, &mut expected] {
        world.edit("a2", &annotate("false"));
        world.edit("a2", &exclude("karpenter"));
    }
    assert_eq!(world.pass(), ["hold node a2"]);
    world.release();
    assert_eq!(world.nodes, expected.nodes);
}

#[test]
fn a_fence_holds_its_pools_nodes_whatever_the_node_rules_say() {
    let mut world = shifted(&json!({ "nodes": { "hold": false, "selector": { "matchLabels": { "team": "web" } } } }));
    world.add_node("a3", None);
    assert_eq!(world.pass()[..2], ["hold node a1", "hold node a2"]);
    assert!(!world.is_held("a3"));
}

#[test]
fn nodes_of_no_fenced_pool_are_released_at_once_and_the_control_plane_is_left_alone() {
    let mut world = shifted(&json!({ "nodePools": { "fence": false } }));
    world.add_node("a3", None);
    world.edit("a3", &json!({ "metadata": { "labels": { "node-role.kubernetes.io/control-plane": "" } } }));
    assert_eq!(world.pass(), ["hold and taint node a1", "hold and taint node a2"]);
    world.shift("");
    assert_eq!(world.pass(), ["untaint and release node a1", "untaint and release node a2"]);
}

#[test]
fn the_safety_check_gates_only_the_taint_and_once_passed_stays_so_while_any_node_is_left() {
    let table: [(&[&str], bool, &str); 5] = [
        (&["b1", "b2"], false, "hold and taint node a1"),
        (&["b1", "b2", "c1"], false, "hold node a1"),
        (&["b1", "b2", "c1"], true, "hold and taint node a1"),
        (&["b1", "b2", "c1", "c2"], true, "hold node a1"),
        (&["a1", "a2"], false, "hold and taint node a1"),
    ];
    for (unready, had_passed, first) in table {
        let mut world = shifted(&json!({}));
        make_unready(&mut world, unready);
        world.edit("default", &engaged(had_passed));
        let steps = world.pass();
        assert_eq!((steps[0].as_str(), steps.len()), (first, 3), "{unready:?} {had_passed}");
    }
}

#[test]
fn while_the_pods_are_read_a_taint_neither_comes_nor_goes() {
    let mut world = shifted(&json!({}));
    world.pass();
    world.add_node("a3", Some("general"));
    world.room = RoomState::Measuring;
    assert_eq!(world.pass(), ["hold node a3"]);
}

#[test]
fn one_zone_is_acted_on_the_current_then_the_earliest_then_the_lowest_id() {
    for (zones, other_policy, is_engaged, first) in
        [("ba", "", false, "b1"), ("ba", "", true, "a1"), ("a", "c", false, "c1")]
    {
        let mut world = World::new(&json!({}));
        world.shift(zones);
        world.add_policy("other", &json!({}), other_policy);
        if is_engaged {
            world.edit("default", &engaged(true));
        }
        let steps = world.pass();
        assert_eq!((&steps[0], steps.len()), (&format!("hold and taint node {first}"), 3));
    }
}

#[test]
fn of_two_policies_the_stronger_setting_wins_and_each_releases_only_its_own() {
    let mut world = shifted(&json!({ "nodePools": { "pauseDisruption": "Drift" } }));
    world.add_policy("strict", &json!({ "nodes": { "cordon": true }, "nodePools": { "pauseFlux": true } }), "a");
    world.pass();
    assert_eq!(world.budgets("general")[1], json!({ "nodes": "0000" }));

    world.edit("strict", &json!({ "spec": { "dryRun": true } }));
    assert_eq!(world.pass()[..2], ["uncordon node a1", "uncordon node a2"]);
    assert_eq!(world.budgets("general")[1], json!({ "nodes": "0000", "reasons": ["Drifted"] }));
    assert_eq!(world.pools["general"]["metadata"]["annotations"].as_object().unwrap().len(), 1, "Flux is still paused");
}

#[test]
fn a_change_of_zone_holds_the_new_nodes_first_and_releases_the_old_after_the_wait() {
    let mut world = shifted(&json!({}));
    world.pass();
    world.shift("b");
    let steps = world.pass();
    assert_eq!(steps[..4], ["untaint node a1", "untaint node a2", "hold and taint node b1", "hold and taint node b2"]);
    assert_eq!(world.requirements("general")[0]["values"], json!(["us-east-1b", "zonalshift-fence"]));
    assert_eq!(world.pass(), NOTHING);
    world.wait(31);
    assert_eq!(world.pass(), ["release node a1", "release node a2"]);
    world.pass();
    assert!(!world.pools["general"].to_string().contains("liftedAt"));
}

#[test]
fn a_new_shift_during_the_release_is_no_revert() {
    let mut world = shifted(&json!({}));
    world.pass();
    let fenced = world.clone();
    world.shift("");
    world.pass();
    world.shift("a");
    assert_eq!(world.changes().pools[0].warning, None);
    world.pass();
    assert_eq!((world.nodes, world.pools), (fenced.nodes, fenced.pools));
}

#[test]
fn a_paused_or_broken_policy_releases_nothing() {
    let edits = [
        json!({ "metadata": { "annotations": { "hawser.dev/paused": "true" } } }),
        json!({ "spec": { "pollInterval": "soon" } }),
        json!({ "spec": { "resourceArns": 7 } }),
    ];
    for edit in edits {
        let mut world = shifted(&json!({}));
        world.pass();
        world.edit("default", &engaged(true));
        world.edit("default", &edit);
        world.shift("");
        assert_eq!(world.pass(), NOTHING, "{edit}");
        world.policies.clear();
        assert_eq!(world.pass().len(), 3, "with no policy at all, the marks go");
    }
}

#[test]
fn without_the_zones_name_the_fence_goes_by_id() {
    let mut world = shifted(&json!({}));
    world.zones = ZoneMap::default();
    world.pass();
    let fence =
        json!({ "key": "topology.k8s.aws/zone-id", "operator": "NotIn", "values": ["use1-az4", "zonalshift-fence"] });
    assert_eq!(*world.requirements("general"), json!([fence]));
    assert_eq!(world.changes().pools[0].state, Some(PoolState::Fenced));
}
