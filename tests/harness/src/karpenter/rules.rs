//! Karpenter's rules, as far as a fence meets them. It knows nothing of the controller's marks.

use serde_json::{Value, json};

use crate::json::{at, fields, items};

const NAME_KEY: &str = "topology.kubernetes.io/zone";
const ID_KEY: &str = "topology.k8s.aws/zone-id";
const ALIASES: [&str; 2] = ["failure-domain.beta.kubernetes.io/zone", "topology.ebs.csi.aws.com/zone"];

/// The simulator's zones in `us-east-1`.
pub const ZONES: [(char, &str); 3] = [('a', "use1-az4"), ('b', "use1-az6"), ('c', "use1-az1")];

pub fn zone_labels(letter: char) -> Value {
    let id = ZONES.iter().find(|(known, _)| *known == letter).map(|(_, id)| id);
    json!({ NAME_KEY: format!("us-east-1{letter}"), ID_KEY: id })
}

/// The pool's requirements on the zone, each with the key that Karpenter reads it as.
fn zone_requirements(pool: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    items(pool, "/spec/template/spec/requirements").iter().filter_map(|requirement| {
        let key = at(requirement, "/key").as_str()?;
        let key = if ALIASES.contains(&key) { NAME_KEY } else { key };
        Some(([NAME_KEY, ID_KEY].into_iter().find(|known| *known == key)?, requirement))
    })
}

fn admits(requirement: &Value, value: Option<&Value>) -> bool {
    let is_listed = value.is_some_and(|value| items(requirement, "/values").contains(value));
    match at(requirement, "/operator").as_str() {
        Some("In") => is_listed,
        Some("NotIn") => !is_listed,
        _ => true,
    }
}

/// Requirements on one key are intersected.
pub fn allows(pool: &Value, labels: &Value) -> bool {
    zone_requirements(pool).all(|(key, requirement)| admits(requirement, labels.get(key)))
}

/// A claim lists what is left of each key, and is rejected if that is fewer than `minValues`.
pub fn meets_min_values(pool: &Value) -> bool {
    zone_requirements(pool).all(|(key, requirement)| {
        let is_left = |labels: &Value| {
            zone_requirements(pool).all(|(other, entry)| other != key || admits(entry, labels.get(key)))
        };
        let left = ZONES.iter().filter(|(letter, _)| is_left(&zone_labels(*letter))).count();
        at(requirement, "/minValues").as_u64().is_none_or(|least| left as u64 >= least)
    })
}

/// What a change to drifts every node. Requirements and budgets are outside it.
pub fn hash(pool: &Value) -> String {
    let template = at(pool, "/spec/template");
    json!(["/metadata", "/spec/taints", "/spec/startupTaints"].map(|path| at(template, path))).to_string()
}

/// Whether no budget for `reason` is zero. A share of the pool rounds up, so only 0% is.
pub fn may_disrupt(pool: &Value, reason: &str) -> bool {
    items(pool, "/spec/disruption/budgets").iter().all(|budget| {
        let reasons = items(budget, "/reasons");
        let nodes = at(budget, "/nodes").as_str().and_then(|nodes| nodes.trim_end_matches('%').parse::<u32>().ok());
        nodes != Some(0) || !(reasons.is_empty() || reasons.contains(&json!(reason)))
    })
}

/// For a pod without tolerations.
pub fn takes(node: &Value, pod: &Value) -> bool {
    let is_open = items(node, "/spec/taints").is_empty() && at(node, "/spec/unschedulable") != true;
    is_open
        && fields(pod, "/spec/nodeSelector").all(|(key, value)| at(node, "/metadata/labels").get(key) == Some(value))
}

/// Only the Node's annotation counts, and not its claim's.
pub fn is_protected(node: &Value) -> bool {
    at(node, "/metadata/annotations/karpenter.sh~1do-not-disrupt") == "true"
}
