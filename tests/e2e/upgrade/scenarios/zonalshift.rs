//! Shifts, autoshifts, and a policy with its nodes and pools in mid-shift.

use harness::karpenter;
use serde_json::{Value, json};

use super::{Recorder, manifest};
use crate::{
    support::{ACCOUNT, condition, until},
    zonalshift::{A, AUTOSHIFT, POLICY, SHIFT},
};

const API: &str = "zonalshift.hawser.dev/v1alpha1";
pub const CLUSTER: &str = "arn:aws:eks:us-east-1:111111111111:cluster/shop";

fn arn(name: &str) -> String {
    format!("{CLUSTER}-{name}")
}

fn shift(name: &str) -> Value {
    manifest(
        API,
        SHIFT,
        name,
        json!({ "resourceArn": arn(name), "awayFrom": "us-east-1a", "duration": "1h", "comment": name }),
    )
}

fn autoshift(name: &str) -> Value {
    let alarms = [format!("arn:aws:cloudwatch:us-east-1:{ACCOUNT}:alarm:errors")];
    manifest(API, AUTOSHIFT, name, json!({ "resourceArn": arn(name), "practiceRun": { "outcomeAlarms": alarms } }))
}

pub fn tell(r: &mut Recorder<'_>) {
    for arn in [CLUSTER.to_owned(), arn("settled"), arn("drifted"), arn("unanswered")] {
        r.site.cloud.steer("aws/managed-resources", &json!({ "arn": arn })).unwrap();
    }
    let pool = Some("general");
    let mut nodes = [("a1", pool), ("a2", pool), ("a3", None), ("b1", pool), ("c1", pool)]
        .map(|(name, pool)| karpenter::node(name, pool));
    // What people set before the shift must come back after it.
    nodes[0]["metadata"]["annotations"] = json!({ "karpenter.sh/do-not-disrupt": "false" });
    nodes[1]["spec"] = json!({ "unschedulable": true, "taints": [{ "key": "theirs", "effect": "NoSchedule" }] });
    for node in &nodes {
        r.create(node);
    }
    r.create(&karpenter::pool(
        "general",
        &json!([{ "key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"] }]),
    ));
    r.unmarked = r.paths.iter().map(|path| r.site.get(path)).collect();

    let marks = json!({ "cordon": true, "excludeFromLoadBalancers": true });
    let spec =
        json!({ "resourceArns": [CLUSTER], "pollInterval": "1s", "nodes": marks, "nodePools": { "pauseFlux": true } });
    let objects =
        [manifest(API, POLICY, "shifted", spec), autoshift("drifted"), autoshift("settled"), shift("settled")];
    let [policy, drifted, ..] = objects.map(|object| r.create(&object));
    r.settle();
    r.site.cloud.steer("aws/autoshifts", &json!({ "arn": CLUSTER, "awayFrom": A })).unwrap();
    until("the shift", || condition(&r.site.get(&policy), "Enforced")["reason"] == "Enforced");

    let request = format!("PUT /managedresources/{}", arn("drifted").replace('/', "%2F"));
    r.site.cloud.arc(ACCOUNT, &request, Some(&json!({ "zonalAutoshiftStatus": "DISABLED" }))).unwrap();
    r.until_drifted(&drifted);

    r.cut_off(&[
        ("UpdateZonalAutoshiftConfiguration", autoshift("unanswered")),
        ("StartZonalShift", shift("unanswered")),
    ]);
}
