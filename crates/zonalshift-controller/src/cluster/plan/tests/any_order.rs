//! Whatever happens between any two writes, Karpenter is given no node to take, and the user's
//! latest spec is what remains.

use proptest::{prelude::*, test_runner::Config};
use serde_json::{Value, json};

use super::world::{World, pool};
use crate::{
    cluster::{Journal, step::Step},
    zone::NAME_LABEL,
};

#[derive(Clone, Debug)]
enum Event {
    Shift(&'static str),
    /// Begins a reconcile, if none is under way, and sends this many of its steps.
    Send(usize),
    Crash,
    /// Adds a requirement to the live pool, and to Git.
    Edit,
    /// Sets both lists to Git's. A replace takes the annotations too.
    Revert {
        is_replace: bool,
    },
    /// Karpenter marks drift, and may get round to clearing it.
    Look {
        clears: bool,
    },
    Wait(i64),
}

fn any_event() -> impl Strategy<Value = Event> {
    prop_oneof![
        3 => prop::sample::select(&["", "", "a", "a", "b"]).prop_map(Event::Shift),
        8 => (1..6_usize).prop_map(Event::Send),
        1 => Just(Event::Crash),
        1 => Just(Event::Edit),
        2 => any::<bool>().prop_map(|is_replace| Event::Revert { is_replace }),
        4 => prop::bool::weighted(0.3).prop_map(|clears| Event::Look { clears }),
        // Sixty of these stay short of the timeout, after which a drifted node is given up on purpose.
        6 => Just(Event::Wait(9)),
    ]
}

fn push(pool: &mut Value, requirement: &Value) {
    pool["spec"]["template"]["spec"]["requirements"].as_array_mut().unwrap().push(requirement.clone());
}

fn look(world: &mut World, clears: bool) {
    let banned = world.requirements("general").as_array().unwrap().iter().filter(|entry| entry["operator"] == "NotIn");
    let banned: Vec<&Value> = banned.flat_map(|entry| entry["values"].as_array().unwrap()).collect();
    let is_drifted = |name: &&String| {
        banned.contains(&&world.nodes[*name]["metadata"]["labels"][NAME_LABEL])
            || (!clears && world.drifted.contains(name))
    };
    world.drifted = world.nodes.keys().filter(is_drifted).cloned().collect();
}

proptest! {
    #![proptest_config(Config { cases: 200, ..properties::seeded() })]

    #[test]
    fn no_drifted_node_is_ever_unheld_and_the_users_latest_spec_remains(
        events in prop::collection::vec(any_event(), 20..60),
        has_budgets: bool,
    ) {
        let mut world = World::new(&json!({ "nodes": { "cordon": true, "hold": false }, "nodePools": { "pauseFlux": true } }));
        let mut git = pool("general", &json!([]));
        if !has_budgets {
            git["spec"].as_object_mut().unwrap().remove("disruption");
        }
        world.pools.insert("general".to_owned(), git.clone());
        let (nodes, mut under_way) = (world.nodes.clone(), Vec::<Step>::new());

        for (number, event) in events.into_iter().enumerate() {
            let live = world.pools.get_mut("general").unwrap();
            match event {
                Event::Shift(zones) => world.shift(zones),
                Event::Send(count) => {
                    if under_way.is_empty() {
                        under_way = world.changes().steps;
                    }
                    under_way.drain(..count.min(under_way.len())).for_each(|step| world.send(&step));
                }
                Event::Crash => (under_way, world.journal) = (Vec::new(), Journal::default()),
                Event::Edit => {
                    let requirement = json!({ "key": format!("edit-{number}"), "operator": "Exists" });
for pool in [live, &mut git] { push(pool, &requirement); }
                }
                Event::Revert { is_replace: true } => live.clone_from(&git),
                Event::Revert { is_replace: false } => live["spec"] = git["spec"].clone(),
                Event::Look { clears } => look(&mut world, clears),
                Event::Wait(seconds) => world.wait(seconds),
            }
            // Stricter than Karpenter, which the budget would stop too: a revert can take that at any time.
            prop_assert!(world.drifted.iter().all(|node| world.is_held(node)), "after event {number}: {:?}", world.drifted);
        }

        world.drifted.clear();
        world.release();
        prop_assert_eq!((&world.pools["general"], &world.nodes), (&git, &nodes));
    }
}
