//! Leader election, and stopping.

use harness::Controller;
use serde_json::{Value, json};

use crate::{
    ram::{OWNER, Scenario, sparse_scenario},
    support::{assert_mentions, metric, until},
};

fn leads(controller: &Controller) -> bool {
    metric(controller, &["leader_election_master_status", "hawser-ram-controller"]) == 1
}

fn lease(s: &Scenario) -> Value {
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/hawser-ram-controller", s.namespace);
    s.cluster.api.get(&path).unwrap().unwrap()["spec"].clone()
}

/// Returns the leader. The scenario's own controller stands by.
fn two_replicas(s: &mut Scenario) -> Controller {
    let flags = ["--leader-elect", &format!("--leader-election-namespace={}", s.namespace)];
    let leader = Controller::start(&mut s.command(OWNER, &flags)).unwrap();
    until("a leader", || leads(&leader));
    s.run(OWNER, &flags);
    until("a standby", || s.controller().log().contains("standing by"));

    s.share("first", json!({})).reaches("Synced");
    assert_eq!(s.controller().probe("/readyz").unwrap(), 200);
    assert_eq!(metric(s.controller(), &["hawser_cloud_calls_total"]), 0);
    leader
}

#[test]
fn a_standby_takes_over_from_a_killed_leader() {
    sparse_scenario(|s| {
        drop(two_replicas(s));
        s.share("second", json!({})).reaches("Synced");
        assert!(leads(s.controller()));
        assert_eq!(lease(s)["leaseTransitions"], 1);
    });
}

#[test]
fn a_leader_that_was_cut_off_exits_without_another_write() {
    sparse_scenario(|s| {
        let mut old = two_replicas(s);
        old.set_frozen(true).unwrap();
        let share = s.share("second", json!({}));
        share.reaches("Synced");
        old.set_frozen(false).unwrap();
        assert_eq!(old.wait_for_exit().unwrap().code(), Some(1));
        assert_mentions(&old.log(), &["lost the Lease hawser-ram-controller"]);
        assert_eq!(s.writes(), ["CreateResourceShare"; 2]);
    });
}

#[test]
fn sigterm_finishes_the_reconcile_and_then_releases_the_lease() {
    sparse_scenario(|s| {
        s.run(OWNER, &["--leader-elect", &format!("--leader-election-namespace={}", s.namespace)]);
        s.steer("faults", &json!({ "operation": "CreateResourceShare", "delayMs": 2000 }));
        let share = s.share("ranges", json!({}));
        share.until("the finalizer", |share| share["metadata"]["finalizers"].is_array());
        s.controller_mut().terminate().unwrap();
        assert_eq!(s.controller_mut().wait_for_exit().unwrap().code(), Some(0));
        s.kill();

        let record = share.get()["metadata"]["annotations"]["hawser.dev/record"].to_string();
        assert_mentions(&record, &[":resource-share/"]);
        assert_eq!(lease(s)["holderIdentity"], Value::Null);
    });
}
