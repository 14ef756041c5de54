//! Two releases that split one kind between them.

use std::process::Command;

use harness::{Controller, Launch};
use serde_json::{Value, json};

use super::{ControllerUnderTest, FAST_TIMINGS, Object, Scenario, check_rest, metric, until};

/// A release of the chart with these values, once it holds its Lease.
pub fn start(launch: Launch<'_>, values: &Value, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Controller {
    let mut command = launch.command_with(values).unwrap();
    let shard = Controller::start(adjust(command.envs(FAST_TIMINGS).env("HAWSER_LEADER_ELECT", "true"))).unwrap();
    until("the shard to lead", || metric(&shard, &["leader_election_master_status"]) == 1);
    shard
}

pub fn selecting(shard: &str) -> Value {
    json!({ "watchSelectors": format!("shard={shard}") })
}

pub fn assign(object: &Object, shard: &str) {
    object.patch(&json!({ "metadata": { "labels": { "shard": shard } } }));
}

/// `objects` are new, and of one kind. The two shards run at once, so each has a Lease of its own.
pub fn check_split_and_move(
    objects: [&Object; 2],
    start: impl Fn(&str) -> Controller,
    writes: impl Fn() -> Vec<String>,
) {
    let serves = |shard: &Controller, count| {
        until(&format!("a shard to have {count} ready"), || {
            [["hawser_objects", ""], ["hawser_objects", "ready"]].iter().all(|parts| metric(shard, parts) == count)
        });
    };
    let [moving, staying] = objects;
    assign(moving, "a");
    assign(staying, "b");
    let (untouched, first) = (staying.get(), start("a"));
    serves(&first, 1);
    check_rest(&first, &writes);
    assert_eq!(staying.get(), untouched, "the first shard touched the other's object");

    let (untouched, writes_of_one, second) = (moving.get(), writes(), start("b"));
    serves(&second, 1);
    check_rest(&second, &writes);
    assert_eq!(moving.get(), untouched, "the second shard touched the other's object");
    let writes_of_both = [writes_of_one.clone(), writes_of_one].concat();
    assert_eq!(writes(), writes_of_both);

    assign(moving, "b");
    serves(&first, 0);
    serves(&second, 2);
    check_rest(&second, &writes);
    assert_eq!(writes(), writes_of_both, "the move caused a cloud write");
}

impl<S: ControllerUnderTest> Scenario<S> {
    /// Beside the scenario's own controller, if that runs.
    pub fn shard(&self, mut values: Value) -> Controller {
        if values.get("watchNamespace").is_none() {
            values["watchNamespace"] = json!(self.namespace);
        }
        let launch = Launch { binary: S::BINARY, cluster: &self.cluster, cloud: &self.cloud, account: S::ACCOUNT };
        start(launch, &values, |command| command.envs(S::ENVIRONMENT.to_vec()))
    }
}
