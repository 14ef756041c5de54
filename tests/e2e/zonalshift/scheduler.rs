//! A rehearsal against what the real kube-scheduler then does.

use std::collections::BTreeSet;

use fastrand::Rng;
use harness::karpenter::{self, NODES};
use serde_json::{Value, json};

use super::{A, CLUSTER, Scenario, ZONE, own_scenario};
use crate::{
    shipping::helm::{ZONALSHIFT, render},
    support::{Object, metric, text, until, until_some},
};

const HOSTNAME: &str = "kubernetes.io/hostname";
/// Those that end in 3 are tainted and labelled for one team. Only `a1` is large.
const FLEET: [&str; 8] = ["a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2"];

fn add_nodes(s: &Scenario) {
    for name in FLEET {
        let mut node = karpenter::node(name, None);
        node["metadata"]["labels"][HOSTNAME] = json!(name);
        node["status"]["allocatable"] =
            json!({ "cpu": if name == "a1" { "400" } else { "16" }, "memory": "64Gi", "pods": "500" });
        if name.ends_with('3') {
            node["metadata"]["labels"]["team"] = json!("data");
            node["spec"] = json!({ "taints": [{ "key": "team", "value": "data", "effect": "NoSchedule" }] });
        }
        Object::create(&s.cluster, NODES, &node);
    }
}

/// A pod's spec, and the nodes of its replicas.
fn generate(s: &Scenario, rng: &mut Rng, app: &str) -> (Value, Vec<&'static str>) {
    let (mut spec, mut nodes) = (json!({}), FLEET.to_vec());
    let is_teams = rng.u8(..4) == 0;
    if is_teams {
        spec["tolerations"] = json!([{ "key": "team", "operator": "Exists" }]);
    } else {
        nodes.retain(|node| !node.ends_with('3'));
    }
    match rng.u8(..24) {
        0 => {
            spec["nodeSelector"] = json!({ ZONE: "us-east-1a" });
            nodes.retain(|node| node.starts_with('a'));
        }
        1 | 2 | 12 | 13 => {
            let rule = json!({ "key": ZONE, "operator": "NotIn", "values": ["us-east-1c"] });
            spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!({ "nodeSelectorTerms": [{ "matchExpressions": [rule] }] });
            nodes.retain(|node| !node.starts_with('c'));
        }
        3 => {
            spec["volumes"] = s.volume(app, "us-east-1a")["volumes"].take();
            return (spec, vec!["a2"]);
        }
        4 => return (Scenario::requesting("17"), vec!["a1"]),
        5 => spec["tolerations"] = json!([{ "operator": "Exists" }]),
        6..12 if is_teams => {
            spec["nodeSelector"] = json!({ "team": "data" });
            nodes.retain(|node| node.ends_with('3'));
        }
        _ => {}
    }

    let (key, own) = (if rng.u8(..4) == 0 { HOSTNAME } else { ZONE }, json!({ "matchLabels": { "app": app } }));
    let mut replicas: Vec<&str> = (0..rng.usize(1..9)).map(|_| nodes[rng.usize(..nodes.len())]).collect();
    match rng.u8(..6) {
        0 => {}
        1 => {
            spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!([{ "topologyKey": key, "labelSelector": own }]);
            replicas.sort_unstable();
            replicas.dedup_by_key(|node| if key == ZONE { node.get(..1) } else { Some(*node) });
        }
        nth => {
            let is_required = nth != 2;
            spec["topologySpreadConstraints"] = json!([{
                "topologyKey": key,
                "labelSelector": own,
                "maxSkew": rng.u8(1..3),
                "whenUnsatisfiable": if is_required { "DoNotSchedule" } else { "ScheduleAnyway" },
                "minDomains": (is_required && rng.u8(..3) == 0).then_some(3),
                "nodeTaintsPolicy": rng.bool().then_some("Honor"),
                "nodeAffinityPolicy": (rng.u8(..4) == 0).then_some("Ignore"),
            }]);
        }
    }
    (spec, replicas)
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "kube-scheduler is pinned only for Linux")]
fn the_workloads_that_a_rehearsal_names_are_those_that_stay_pending() {
    own_scenario(|s| {
        add_nodes(s);
        let (mut rng, mut displaced) = (Rng::with_seed(23), Vec::new());
        for app in (0..120).map(|nth| format!("w{nth}")) {
            let (spec, replicas) = generate(s, &mut rng, &app);
            for node in replicas {
                let pod = s.pod(&app, Some(node), &spec);
                displaced.extend(node.starts_with('a').then(|| (pod, app.clone(), spec.clone())));
            }
        }
        let findings = s.findings();
        let named: BTreeSet<String> =
            findings.iter().map(|finding| finding.split([':', '/']).nth(1).unwrap().to_owned()).collect();

        let policy = s.follow(json!({ "safety": { "minRoomPercent": 0 } }));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        for (pod, app, spec) in &displaced {
            pod.remove();
            s.pod(app, None, spec);
        }
        let _scheduler = s.cluster.start_scheduler().unwrap();
        let unbound = format!("/api/v1/namespaces/{}/pods?fieldSelector=spec.nodeName%3D", s.namespace);
        let is_refused = |pod: &Value| pod["status"]["conditions"][0]["reason"] == "Unschedulable";
        let pending = until_some("the scheduler's verdicts", || {
            Some(s.list(&unbound)).filter(|pods| pods.iter().all(is_refused))
        });
        let workloads: BTreeSet<String> = pending.iter().map(|pod| text(&pod["metadata"]["labels"]["app"])).collect();
        println!(
            "{} of {} displaced pods are Pending, in {} workloads",
            pending.len(),
            displaced.len(),
            workloads.len()
        );
        assert_eq!(named, workloads, "{findings:#?}");
        for cause in ["a volume", "node affinity", "does not fit", "nodeTaintsPolicy", "minDomains", "anti-affinity"] {
            assert!(findings.iter().any(|finding| finding.contains(cause)), "no workload tests {cause}");
        }

        policy.until("the count", |policy| policy["status"]["pendingPods"]["count"] == pending.len());
        policy.event("PodsPending");
        until("the gauge", || {
            usize::try_from(metric(s.controller(), &["zonalshift_pending_pods"])) == Ok(pending.len())
        });

        // The zone has the emptiest node, and the controller's own pods tolerate its taint.
        let chart = render(ZONALSHIFT, &json!({}));
        let own = &chart.all("Deployment")[0]["spec"]["template"]["spec"];
        let mut spec = Scenario::requesting("2");
        (spec["affinity"], spec["tolerations"]) = (own["affinity"].clone(), own["tolerations"].clone());
        let placed = s.pod("controller", None, &spec).until("a node", |pod| pod["spec"]["nodeName"].is_string());
        assert!(!text(&placed["spec"]["nodeName"]).starts_with('a'));
    });
}
