//! What is set on a Node, and the patch that gets from what it has to what it should have. Pure.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::resource::format;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Node;
use crate::zone::ZoneId;

pub const APPLIED: &str = "zonalshift.hawser.dev/applied";
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// A tainted node has a label with this key too, since a pod can prefer to avoid only a label.
pub const TAINT: &str = "zonalshift.hawser.dev/shifted";
pub const EXCLUDE: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Item {
    DoNotDisrupt,
    ScaleDownDisabled,
    Taint,
    Cordon,
    ExcludeFromLoadBalancers,
}

/// The content of the annotation [`APPLIED`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeMark {
    pub zone_id: ZoneId,
    /// The node is held for its pool's fence. This outlives a replace of the pool, which takes every other trace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fenced: bool,
    /// Each item that we set, and its value before that.
    pub previous: BTreeMap<Item, Option<String>>,
}

/// What a node should have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Marks {
    pub zone: ZoneId,
    pub items: BTreeSet<Item>,
    pub is_for_fence: bool,
}

/// The difference between a node and its [`Marks`].
pub struct Edit {
    pub set: Vec<Item>,
    pub undone: Vec<Item>,
    pub patch: Value,
}

impl Item {
    const ALL: [Self; 5] =
        [Self::DoNotDisrupt, Self::ScaleDownDisabled, Self::Taint, Self::Cordon, Self::ExcludeFromLoadBalancers];
    pub const HOLDS: [Self; 2] = [Self::DoNotDisrupt, Self::ScaleDownDisabled];

    /// Whether it sends work or traffic elsewhere.
    pub fn diverts(self) -> bool {
        !Self::HOLDS.contains(&self)
    }

    fn our_value(self, zone: &ZoneId) -> &str {
        match self {
            Self::DoNotDisrupt | Self::ScaleDownDisabled | Self::Cordon => "true",
            Self::Taint => &zone.0,
            Self::ExcludeFromLoadBalancers => "zonalshift",
        }
    }

    fn value_on(self, node: &Node) -> Option<&str> {
        match self {
            Self::DoNotDisrupt => node.annotations().get(DO_NOT_DISRUPT).map(String::as_str),
            Self::ScaleDownDisabled => node.annotations().get(SCALE_DOWN_DISABLED).map(String::as_str),
            Self::Taint => node
                .taints
                .iter()
                .find(|taint| taint["key"] == TAINT)
                .map(|taint| taint["value"].as_str().unwrap_or("")),
            Self::Cordon => node.is_cordoned.then_some("true"),
            Self::ExcludeFromLoadBalancers => node.labels().get(EXCLUDE).map(String::as_str),
        }
    }

    /// Whether the node is in this state, whoever put it there.
    pub fn is_on(self, node: &Node) -> bool {
        let counts_with_any_value = matches!(self, Self::Taint | Self::ExcludeFromLoadBalancers);
        self.value_on(node).is_some_and(|value| counts_with_any_value || value == "true")
    }

    /// The taint and the label say so themselves. The rest are ours only by the mark's word.
    pub fn is_ours_on(self, node: &Node) -> bool {
        match self {
            Self::Taint => self.is_on(node),
            Self::ExcludeFromLoadBalancers => self.value_on(node) == Some("zonalshift"),
            _ => self.is_on(node) && node.mark.as_ref().is_some_and(|mark| mark.previous.contains_key(&self)),
        }
    }

    pub fn ours_on(node: &Node) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|item| item.is_ours_on(node))
    }
}

/// None if the node is as it should be.
pub fn edit(node: &Node, wanted: Option<&Marks>) -> Option<Edit> {
    let (mut set, mut undone) = (Vec::new(), Vec::new());
    let (mut values, mut previous) = (BTreeMap::new(), BTreeMap::new());
    for item in Item::ALL {
        let recorded = || node.mark.as_ref()?.previous.get(&item)?.clone();
        let (current, is_ours) = (item.value_on(node), item.is_ours_on(node));
        match wanted.filter(|wanted| wanted.items.contains(&item)).map(|wanted| item.our_value(&wanted.zone)) {
            Some(value) if is_ours || !item.is_on(node) => {
                // What somebody wrote over ours is their latest word, and so what comes back.
                previous.insert(item, if is_ours { recorded() } else { current.map(str::to_owned) });
                if current != Some(value) {
                    values.insert(item, Some(value.to_owned()));
                    set.push(item);
                }
            }
            None if is_ours => {
                values.insert(item, recorded());
                undone.push(item);
            }
            _ => {}
        }
    }
    let mark = wanted.filter(|wanted| wanted.is_for_fence || !previous.is_empty()).map(|wanted| NodeMark {
        zone_id: wanted.zone.clone(),
        fenced: wanted.is_for_fence,
        previous,
    });
    (!values.is_empty() || mark != node.mark).then(|| Edit { set, undone, patch: patch(node, values, mark.as_ref()) })
}

fn patch(node: &Node, values: BTreeMap<Item, Option<String>>, mark: Option<&NodeMark>) -> Value {
    let [mut annotations, mut labels, mut spec] = [(); 3].map(|()| Map::new());
    annotations.insert(APPLIED.to_owned(), json!(mark.map(format::write)));
    labels.insert(
        TAINT.to_owned(),
        json!(mark.filter(|mark| mark.previous.contains_key(&Item::Taint)).map(|mark| &mark.zone_id)),
    );
    for (item, value) in values {
        match item {
            Item::DoNotDisrupt => annotations.insert(DO_NOT_DISRUPT.to_owned(), json!(value)),
            Item::ScaleDownDisabled => annotations.insert(SCALE_DOWN_DISABLED.to_owned(), json!(value)),
            Item::ExcludeFromLoadBalancers => labels.insert(EXCLUDE.to_owned(), json!(value)),
            Item::Cordon => spec.insert("unschedulable".to_owned(), json!(value.map(|_| true))),
            Item::Taint => {
                let others = node.taints.iter().filter(|taint| taint["key"] != TAINT).cloned();
                let ours = value.map(|zone| json!({ "key": TAINT, "value": zone, "effect": "NoSchedule" }));
                let taints: Vec<Value> = others.chain(ours).collect();
                spec.insert("taints".to_owned(), json!((!taints.is_empty()).then_some(taints)))
            }
        };
    }
    json!({ "metadata": { "annotations": annotations, "labels": labels }, "spec": spec })
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn a_stored_mark_reads_back_and_a_damaged_one_is_whole_or_none() {
        let read = |stored: &str| {
            let node: Node =
                serde_json::from_value(json!({ "metadata": { "annotations": { APPLIED: stored } } })).unwrap();
            node.mark.map(|mark| serde_json::to_string(&mark).unwrap()).ok_or("no mark")
        };
        Parser::of(
            r#"\{"zoneId":"use1-az[1-6]"(,"fenced":true)?,"previous":\{("doNotDisrupt":"false",)?"cordon":null\}\}"#,
            read,
        )
        .round_trips()
        .withstands_damage(r#"\{"zoneId":.*"previous":\{.*\}\}"#, &["no mark"]);
    }
}
