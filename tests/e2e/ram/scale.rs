//! What the benchmark's figures rest on: exact call counts, and splitting the work between releases.

use serde_json::json;

use super::{LIST, OTHER_LIST, OWNER, RECEIVER, Scenario, THIRD, arn_of, scenario};
use crate::support::{Object, metric, resyncs, shards, until, until_some};

fn shares(s: &Scenario, count: usize) -> Vec<Object> {
    s.organize(true);
    s.steer("settings", &json!({ "settleMs": 0 }));
    let spec = json!({ "principals": [RECEIVER, THIRD], "resourceARNs": [LIST, OTHER_LIST] });
    (0..count).map(|nth| s.share(&format!("s{nth}"), spec.clone())).collect()
}

/// Starts one worker on shares whose creates are slow until the cloud is healed.
fn start_with_backlog(s: &mut Scenario, count: usize) -> Vec<Object> {
    let shares = shares(s, count);
    s.steer("faults", &json!({ "operation": "CreateResourceShare", "delayMs": 500 }));
    s.run(OWNER, &["--concurrency=1", "--sweep-interval=1h"]);
    shares
}

fn until_ready(s: &Scenario, count: i64) {
    until("all to be ready", || metric(s.controller(), &["hawser_objects", "ready"]) == count);
}

/// The operations of the calls that name this share.
fn calls_about(s: &Scenario, arn: &str) -> Vec<String> {
    s.all_calls().filter(|call| call.input.to_string().contains(arn)).map(|call| call.operation).collect()
}

const ONE_READ: [&str; 5] = [
    "GetResourceShares",
    "GetResourceShareAssociations",
    "GetResourceShareAssociations",
    "ListSourceAssociations",
    "ListResourceSharePermissions",
];

#[test]
fn a_new_share_costs_seven_calls_and_a_resync_one_for_each_page() {
    scenario(|s| {
        let calls = |s: &Scenario| s.all_calls().filter(|call| call.service == "ram").collect::<Vec<_>>();
        s.run(OWNER, &["--sweep-interval=1h"]);
        let shares = shares(s, 4);
        until_ready(s, 4);
        for share in &shares {
            let name = share.get()["metadata"]["name"].to_string();
            assert_eq!(calls_about(s, &name), ["GetResourceShares", "CreateResourceShare"]);
            assert_eq!(calls_about(s, &arn_of(&share.get())), ONE_READ);
        }
        assert_eq!(calls(s).len(), 6 + 4 * 7);

        s.kill();
        s.cloud.clear("calls").unwrap();
        s.steer("settings", &json!({ "maxPageSize": 2 }));
        s.run(OWNER, &["--sweep-interval=1h"]);
        until_ready(s, 4);
        let mut calls = calls(s);
        assert!(calls.iter().all(|call| call.input["maxResults"] == 500));
        calls.retain(|call| call.operation != "ListPermissions");
        // Shares, principals, resources, sources, and attached permissions.
        assert_eq!(calls.len(), 2 + 4 + 4 + 1 + 2);
        s.steer("settings", &json!({ "maxPageSize": 500 }));
    });
}

#[test]
fn only_the_share_that_drifted_is_read_again() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let arns: Vec<_> = shares(s, 3).iter().map(|share| arn_of(&share.reaches("Synced"))).collect();
        s.resync();
        s.cloud.clear("calls").unwrap();

        s.console(OWNER, "UpdateResourceShare", &json!({ "resourceShareArn": arns[0], "name": "drifted" }));
        until("the repair", || s.live(&arns[0])["name"] == "s0");
        until("the read after it", || calls_about(s, &arns[0]).len() > 2 * ONE_READ.len());
        s.resync();
        assert_eq!(calls_about(s, &arns[0]), [&ONE_READ[..], &["UpdateResourceShare"], &ONE_READ].concat());
        assert_eq!([&arns[1], &arns[2]].map(|arn| calls_about(s, arn).len()), [0, 0]);
    });
}

#[test]
fn an_edit_overtakes_the_backlog_of_a_start() {
    scenario(|s| {
        let shares = start_with_backlog(s, 10);
        until("the first create", || !s.writes().is_empty());
        shares[9].edit(&json!({ "name": "edited" }));
        let place = until_some("its create", || {
            s.calls("CreateResourceShare").iter().position(|call| call.input["name"] == "edited")
        });
        assert!(place < 8, "{place} others went first");
        s.heal();
        until_ready(s, 10);
    });
}

#[test]
fn in_a_backlog_a_share_is_finished_before_others_are_begun_and_gets_one_status() {
    scenario(|s| {
        let shares = start_with_backlog(s, 20);
        let early = arn_of(&shares[1].reaches("Synced"));
        s.heal();
        until_ready(s, 20);

        let mut after_its_poll = s.all_calls().skip_while(|call| !call.input.to_string().contains(&early));
        assert!(after_its_poll.any(|call| call.operation == "CreateResourceShare"));
        // The last ten are no backlog, and get two each.
        let writes = s.cluster.controller_writes(&s.namespace).unwrap();
        let statuses = writes.iter().filter(|write| write.contains("/status")).count();
        assert!((20..=32).contains(&statuses), "{statuses} statuses were written");
    });
}

#[test]
fn a_throttled_account_still_gets_each_share_once() {
    scenario(|s| {
        s.steer("settings", &json!({ "callsPerSecond": 10 }));
        shares(s, 4);
        s.run(OWNER, &["--sweep-interval=1h"]);
        until_ready(s, 4);
        s.steer("settings", &json!({ "callsPerSecond": null }));
        assert_eq!(s.share_states(), ["ACTIVE"; 4]);
    });
}

#[test]
fn shards_by_label_keep_apart_and_hand_a_share_over_without_a_write() {
    scenario(|s| {
        let shares = shares(s, 2);
        shards::check_split_and_move([&shares[0], &shares[1]], |name| s.shard(shards::selecting(name)), || s.writes());
    });
}

#[test]
fn shards_by_namespace_keep_apart_and_hand_a_namespace_over_without_a_write() {
    scenario(|s| {
        let other = s.add_namespace();
        let (ours, theirs) = (s.share("ours", json!({})), s.within(&other, |s| s.share("theirs", json!({}))));
        let first = s.shard(json!({}));
        ours.reaches("Synced");
        resyncs(&first);
        assert_eq!(s.cluster.controller_writes(&other).unwrap(), [""; 0]);

        let second = s.shard(json!({ "watchNamespace": other }));
        theirs.reaches("Synced");
        assert_eq!([&first, &second].map(|shard| metric(shard, &["hawser_steps_total"])), [1, 1]);

        drop((first, second));
        s.run(OWNER, &[]);
        until_ready(s, 2);
        s.resync();
        assert_eq!(s.writes(), ["CreateResourceShare"; 2]);
    });
}
