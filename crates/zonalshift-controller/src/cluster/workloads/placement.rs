//! Which nodes a pod may run on, and which pools may launch one for it, whatever room they have. Pure.

use k8s_openapi::api::core::v1::{NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, Toleration};
use kube::ResourceExt;
use serde::Serialize;
use serde_json::Value;

use crate::{
    cluster::{self, Node, NodePool, POOL_LABEL, TAINT},
    zone::{Labels, Zone},
};

/// Karpenter sets labels under these by itself. Any other must be in the pool.
const KNOWN_DOMAINS: [&str; 4] = ["kubernetes.io/", "karpenter.", "k8s.aws/", "eks.amazonaws.com/"];
const HOSTNAME: &str = "kubernetes.io/hostname";
const NEVER_ON_NEW_NODES: [&str; 2] = [HOSTNAME, "eks.amazonaws.com/nodegroup"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Placement {
    pub selector: Labels,
    pub affinity: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    /// The nodes that can reach each of its volumes.
    pub volumes: Vec<NodeSelector>,
}

/// Somewhere for a pod to run.
trait Host {
    /// Whether it has, or could get, a value for this label that `accepts` takes.
    fn may_have(&self, key: &str, listed: &[String], accepts: impl Fn(Option<&str>) -> bool) -> bool;
    fn name(&self) -> Option<&str>;
}

impl Host for Node {
    fn may_have(&self, key: &str, _: &[String], accepts: impl Fn(Option<&str>) -> bool) -> bool {
        accepts(self.label(key))
    }

    fn name(&self) -> Option<&str> {
        kube::Resource::meta(self).name.as_deref()
    }
}

impl Host for (&NodePool, &Zone) {
    fn may_have(&self, key: &str, listed: &[String], accepts: impl Fn(Option<&str>) -> bool) -> bool {
        let ((pool, zone), name) = (self, self.0.name_any());
        let fixed = zone
            .label(key)
            .or(pool.template_labels.get(key).map(String::as_str))
            .or((key == POOL_LABEL).then_some(&name));
        let rules = || pool.requirements.iter().filter(|entry| entry["key"] == key);
        match (fixed, rules().find(|entry| entry["operator"] == "In")) {
            (Some(value), _) => accepts(Some(value)),
            (None, Some(choices)) => {
                choices["values"].as_array().into_iter().flatten().any(|value| accepts(value.as_str()))
            }
            (None, None) if NEVER_ON_NEW_NODES.contains(&key) && !listed.is_empty() => accepts(None),
            (None, None) => {
                rules().next().is_some() || KNOWN_DOMAINS.iter().any(|domain| key.contains(domain)) || accepts(None)
            }
        }
    }

    fn name(&self) -> Option<&str> {
        None
    }
}

fn accepts(rule: &NodeSelectorRequirement, value: Option<&str>) -> bool {
    let listed = rule.values.as_deref().unwrap_or_default();
    let is_listed = listed.iter().any(|one| Some(one.as_str()) == value);
    let numbers = || Some((value?.parse::<i64>().ok()?, listed.first()?.parse().ok()?));
    match rule.operator.as_str() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
        _ => true,
    }
}

fn selects(selector: &NodeSelector, host: &impl Host) -> bool {
    selector.node_selector_terms.iter().any(|NodeSelectorTerm { match_expressions, match_fields }| {
        let has = |rule: &NodeSelectorRequirement| {
            host.may_have(&rule.key, rule.values.as_deref().unwrap_or_default(), |value| accepts(rule, value))
        };
        match_expressions.iter().flatten().all(has)
            && match_fields.iter().flatten().all(|rule| accepts(rule, host.name()))
    })
}

impl Placement {
    fn has_affinity_for(&self, host: &impl Host) -> bool {
        let has = |(key, wanted): (&String, &String)| {
            host.may_have(key, std::slice::from_ref(wanted), |value| value == Some(wanted))
        };
        self.selector.iter().all(has) && self.affinity.as_ref().is_none_or(|affinity| selects(affinity, host))
    }

    fn fits(&self, host: &impl Host, taints: &[Value]) -> bool {
        self.has_affinity_for(host) && self.volumes.iter().all(|volume| selects(volume, host)) && self.tolerates(taints)
    }

    pub fn matches(&self, node: &Node) -> bool {
        self.has_affinity_for(node)
    }

    /// But for our own marks.
    pub fn admits(&self, node: &Node) -> bool {
        self.fits(node, &node.taints)
    }

    pub fn may_launch(&self, pool: &NodePool, zone: &Zone) -> bool {
        pool.headroom.is_some() && cluster::allows(pool, zone) && self.fits(&(pool, zone), &pool.taints)
    }

    /// Whether its selector, its affinity or a volume allows no other zone.
    pub fn is_confined_to(&self, zone: &Zone) -> bool {
        let names_only = |rule: &NodeSelectorRequirement| {
            let is_here = |value: &String| zone.label(&rule.key) == Some(value);
            rule.operator == "In" && (rule.key == HOSTNAME || rule.values.iter().flatten().all(is_here))
        };
        let confines = |selector: &NodeSelector| {
            selector.node_selector_terms.iter().all(|term| term.match_expressions.iter().flatten().any(names_only))
        };
        self.selector.keys().any(|key| zone.label(key).is_some() || key == HOSTNAME)
            || self.affinity.iter().chain(&self.volumes).any(confines)
    }

    /// Ours is left out, since it moves with the shift.
    pub fn tolerates(&self, taints: &[Value]) -> bool {
        let mut theirs = taints.iter().filter(|taint| taint["key"] != TAINT && taint["effect"] != "PreferNoSchedule");
        theirs.all(|taint| {
            let [key, value, effect] =
                ["key", "value", "effect"].map(|field| taint[field].as_str().unwrap_or_default());
            self.has_toleration(key, value, effect)
        })
    }

    pub fn tolerates_shift(&self, zone: &Zone) -> bool {
        self.has_toleration(TAINT, &zone.id.0, "NoSchedule")
    }

    fn has_toleration(&self, key: &str, value: &str, effect: &str) -> bool {
        let is_any_or = |given: Option<&str>, its: &str| given.is_none_or(|given| given.is_empty() || given == its);
        self.tolerations.iter().any(|one| {
            let has_value =
                one.operator.as_deref() == Some("Exists") || one.value.as_deref().unwrap_or_default() == value;
            has_value && is_any_or(one.key.as_deref(), key) && is_any_or(one.effect.as_deref(), effect)
        })
    }
}
