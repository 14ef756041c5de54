//! Special pools, and reverts.

use hawser_core::{Dependency, Step as _};
use serde_json::{Value, json};

use super::{NOTHING, shifted, world::pool};
use crate::{
    api::PoolState::{self, Contested, Fenced, Pinned, Skipped},
    cluster::fence::FLUX,
    zone::{ID_LABEL, NAME_LABEL},
};

fn requiring(requirements: &Value) -> Value {
    json!({ "spec": { "template": { "spec": { "requirements": requirements } } } })
}

#[test]
fn each_special_pool_is_fenced_on_a_key_that_it_can_bear_and_ends_as_it_began() {
    let within = |key, values: &[&str]| json!({ "key": key, "operator": "In", "values": values });
    let at_least = |key| json!({ "key": key, "operator": "Exists", "minValues": 3 });
    let not_b = json!({ "key": NAME_LABEL, "operator": "NotIn", "values": ["us-east-1b"] });
    let (name, id) = (Some(NAME_LABEL), Some(ID_LABEL));
    let table: [(Value, Option<PoolState>, Option<&str>); 15] = [
        (requiring(&json!([within(NAME_LABEL, &["us-east-1a"])])), Some(Pinned), name),
        (requiring(&json!([within(ID_LABEL, &["use1-az4"])])), Some(Pinned), name),
        (requiring(&json!([within(NAME_LABEL, &["us-east-1a", "us-east-1b"]), not_b])), Some(Pinned), name),
        (
            json!({ "spec": { "template": { "metadata": { "labels": { NAME_LABEL: "us-east-1a" } } } } }),
            Some(Pinned),
            name,
        ),
        (requiring(&json!([within(NAME_LABEL, &["us-east-1a", "us-east-1b"])])), Some(Fenced), name),
        (requiring(&json!([within(NAME_LABEL, &["us-east-1b"])])), Some(Fenced), name),
        (requiring(&json!([at_least(NAME_LABEL)])), Some(Fenced), id),
        (requiring(&json!([at_least("failure-domain.beta.kubernetes.io/zone")])), Some(Fenced), id),
        (requiring(&json!([at_least("topology.ebs.csi.aws.com/zone")])), Some(Fenced), id),
        (requiring(&json!([at_least(ID_LABEL), at_least("node.kubernetes.io/instance-type")])), Some(Fenced), name),
        (requiring(&json!([at_least(NAME_LABEL), at_least(ID_LABEL)])), Some(Skipped), None),
        (requiring(&json!(vec![not_b.clone(); 99])), Some(Fenced), name),
        (requiring(&json!(vec![not_b.clone(); 100])), Some(Skipped), None),
        (
            json!({ "spec": { "template": { "spec": { "nodeClassRef": { "group": "eks.amazonaws.com" } } } } }),
            Some(Fenced),
            name,
        ),
        (requiring(&json!([{ "key": NAME_LABEL, "operator": "Exists", "minValues": 2 }])), Some(Fenced), name),
    ];
    for (edit, state, key) in table {
        let mut world = shifted(&json!({}));
        world.edit("general", &edit);
        let (before, theirs) = (world.pools.clone(), world.requirements("general").as_array().unwrap().len());
        world.pass();
        assert_eq!(world.changes().pools.first().and_then(|pool| pool.state), state, "{edit}");
        assert_eq!(world.requirements("general")[theirs]["key"].as_str(), key, "{edit}");
        assert_eq!(world.pass(), NOTHING, "{edit}");
        world.release();
        assert_eq!(world.pools, before, "{edit}");
    }
}

#[test]
fn a_pool_waits_for_its_own_nodes_and_without_room_for_a_budget_needs_them_held() {
    let full = json!({ "budgets": vec![json!({ "nodes": "1" }); 50] });
    for (disruption, needs_holds) in [(json!({}), false), (full, true), (Value::Null, true)] {
        let mut world = shifted(&json!({}));
        world.edit("general", &json!({ "spec": { "disruption": disruption } }));
        world.pools.insert("batch".to_owned(), pool("batch", &json!([])));
        world.add_node("a3", Some("batch"));
        let (steps, budgets) = (world.changes().steps, world.budgets("general").clone());
        let (last, earlier) = steps.split_last().unwrap();
        let needs: Vec<_> = earlier.iter().map(|step| (&*step.name, last.depends_on(step))).collect();
        let (none, own) = (Dependency::None, Dependency::success_if(needs_holds));
        assert_eq!(needs, [("a3", none), ("batch", none), ("a1", own), ("a2", own)]);
        world.pass();
        assert_eq!(*world.budgets("general") == budgets, needs_holds);
    }
}

#[test]
fn an_emptied_list_of_budgets_stays_a_list() {
    let mut world = shifted(&json!({}));
    world.edit("general", &json!({ "spec": { "disruption": { "budgets": [] } } }));
    world.pass();
    world.release();
    assert_eq!(*world.budgets("general"), json!([]));
}

#[test]
fn flux_is_paused_and_resumed_unless_the_user_has_had_a_say() {
    for theirs in [None, Some("disabled"), Some("enabled")] {
        let mut world = shifted(&json!({ "nodePools": { "pauseFlux": true } }));
        world.edit("general", &json!({ "metadata": { "annotations": { FLUX: theirs } } }));
        world.pass();
        assert_eq!(world.pools["general"]["metadata"]["annotations"][FLUX], theirs.unwrap_or("disabled"));
        world.release();
        assert_eq!(world.pools["general"]["metadata"]["annotations"][FLUX].as_str(), theirs);
    }
}

#[test]
fn reverts_are_repaired_ever_more_slowly_and_three_make_a_contest_that_time_ends() {
    let mut world = shifted(&json!({}));
    let git = world.pools.clone();
    world.pass();
    let mut story = Vec::new();
    for _ in 0..9 {
        world.pools.clone_from(&git);
        let mut seconds = 0;
        while world.pass().is_empty() {
            world.wait(1);
            seconds += 1;
        }
        story.push((seconds, world.changes().pools[0].state.unwrap()));
    }
    let contested = [2, 4, 8, 16, 32, 60, 60].map(|seconds| (seconds, Contested));
    assert_eq!(story, [[(0, Fenced), (1, Fenced)].as_slice(), &contested].concat());
    world.wait(600);
    world.changes();
    assert_eq!(world.changes().pools[0].state, Some(Fenced));
}

#[test]
fn a_pool_that_lost_every_trace_is_waited_for_from_when_that_was_noticed() {
    let mut world = shifted(&json!({}));
    let git = world.pools.clone();
    world.pass();
    world.pools = git;
    world.shift("");
    world.wait(100);
    assert_eq!(world.pass(), ["untaint node a1", "untaint node a2"]);
    world.wait(29);
    assert_eq!(world.pass(), NOTHING);
    world.wait(1);
    assert_eq!(world.pass(), ["release node a1", "release node a2"]);
}

#[test]
fn our_entry_in_the_managed_fields_of_an_unmarked_pool_is_dropped() {
    let mut world = shifted(&json!({}));
    world.edit("general", &json!({ "metadata": { "managedFields": [{ "manager": "zonalshift-controller" }] } }));
    world.shift("");
    assert_eq!([world.pass(), world.pass()].concat(), ["give up the fields of NodePool general"]);
}
