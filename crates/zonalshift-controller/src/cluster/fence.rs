//! The fence on a `NodePool`: two entries that say that they are ours, and an annotation. Pure.
//!
//! The requirement stops launches, but also makes Karpenter call the zone's nodes drifted. So it
//! only ever lands together with the budget that keeps Karpenter from acting on that.

use std::collections::BTreeSet;

use hawser_core::resource::format;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{NodePool, objects::Provider};
use crate::{
    api::PauseDisruption,
    zone::{ID_LABEL, NAME_KEYS, NAME_LABEL, Zone, ZoneId},
};

pub const MARK: &str = "zonalshift.hawser.dev/fence";
pub const FLUX: &str = "kustomize.toolkit.fluxcd.io/reconcile";
pub const MANAGER: &str = env!("CARGO_PKG_NAME");

/// No zone has this name.
const SIGN: &str = "zonalshift-fence";
/// Zero, as nobody else spells it.
const NO_NODES: &str = "0000";
const FLUX_OFF: &str = "disabled";

const MAX_REQUIREMENTS: usize = 100;
const MAX_BUDGETS: usize = 50;

/// The content of the annotation [`MARK`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PoolMark {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
    pub flux_paused: bool,
    /// When our requirement stopped excluding a zone whose nodes are still held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lifted_at: Option<Time>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fence {
    pub zone: Zone,
    pub key: &'static str,
    pub value: String,
    /// None where the pool can't take one.
    pub budget: Option<PauseDisruption>,
    pub pauses_flux: bool,
}

#[derive(Clone, Debug, Serialize)]
pub enum Change {
    /// `lifted` is for the zone before this one.
    Fence { fence: Fence, lifted: Lifted, is_repair: bool },
    /// Takes the requirement away, and keeps the budget.
    Lift { zone: Option<ZoneId> },
    /// Takes the rest away.
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Lifted {
    Nothing,
    Earlier,
    Now,
}

impl Fence {
    /// The error says why the pool can't be fenced. `others` is how many other zones it is known to launch into.
    pub fn of(
        pool: &NodePool,
        zone: &Zone,
        others: usize,
        pause: PauseDisruption,
        pauses_flux: bool,
    ) -> Result<Self, &'static str> {
        // A claim that must list three zones and may list two is rejected, and the pool launches nothing.
        let has_min_values = |keys| {
            theirs_on(pool, keys)
                .filter_map(|requirement| requirement["minValues"].as_u64())
                .any(|least| least > others as u64)
        };
        let (key, value) = match &zone.name {
            _ if pool.provider == Provider::BuiltIn => {
                return Err("it is built into EKS, which stops it only for a shift of the cluster itself");
            }
            _ if pool.requirements.iter().filter(|entry| !is_our_requirement(entry)).count() >= MAX_REQUIREMENTS => {
                return Err("it has 100 requirements, which is the most; remove one");
            }
            // Only the name takes the zone out of Karpenter's topology domains.
            Some(name) if !has_min_values(NAME_KEYS) => (NAME_LABEL, &name.0),
            Some(_) if pool.provider == Provider::Other => {
                return Err("its minValues on the zone needs this zone; lower it");
            }
            None if pool.provider == Provider::Other => return Err("the zone's name is unknown"),
            _ if !has_min_values(&[ID_LABEL]) => (ID_LABEL, &zone.id.0),
            Some(_) => return Err("it has minValues on both zone keys; remove one"),
            None => return Err("it has minValues on the zone id, and the zone's name is unknown"),
        };
        let has_room =
            |budgets: &Vec<Value>| budgets.iter().filter(|entry| !is_our_budget(entry)).count() < MAX_BUDGETS;
        let budget = pool.budgets.as_ref().is_some_and(has_room).then_some(pause);
        Ok(Self { zone: zone.clone(), key, value: value.clone(), budget, pauses_flux })
    }

    fn requirement(&self) -> Value {
        json!({ "key": self.key, "operator": "NotIn", "values": [self.value, SIGN] })
    }

    fn budget(&self) -> Option<Value> {
        self.budget.map(|pause| match pause {
            PauseDisruption::All => json!({ "nodes": NO_NODES }),
            PauseDisruption::Drift => json!({ "nodes": NO_NODES, "reasons": ["Drifted"] }),
        })
    }

    /// Whether the pool has both entries, in whatever form.
    pub fn stands_on(&self, pool: &NodePool) -> bool {
        excluded(pool).any(|value| self.zone.is_called(value)) && (self.budget.is_none() || has_budget(pool))
    }
}

fn is_our_requirement(entry: &Value) -> bool {
    entry["operator"] == "NotIn" && values(entry).any(|value| value == SIGN)
}

fn is_our_budget(entry: &Value) -> bool {
    entry["nodes"] == NO_NODES
}

fn values(requirement: &Value) -> impl Iterator<Item = &str> {
    requirement["values"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn theirs_on<'a>(pool: &'a NodePool, keys: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    pool.requirements.iter().filter(|entry| !is_our_requirement(entry) && keys.iter().any(|key| entry["key"] == *key))
}

/// The names or ids that our requirement excludes.
pub fn excluded(pool: &NodePool) -> impl Iterator<Item = &str> {
    pool.requirements.iter().filter(|entry| is_our_requirement(entry)).flat_map(values).filter(|value| *value != SIGN)
}

pub fn has_requirement(pool: &NodePool) -> bool {
    pool.requirements.iter().any(is_our_requirement)
}

fn has_budget(pool: &NodePool) -> bool {
    pool.budgets.iter().flatten().any(is_our_budget)
}

pub fn is_marked(pool: &NodePool) -> bool {
    pool.mark.is_some() || has_requirement(pool) || has_budget(pool)
}

/// Whether the user lets the pool launch into this zone.
pub fn allows(pool: &NodePool, zone: &Zone) -> bool {
    NAME_KEYS.iter().chain(&[ID_LABEL]).filter_map(|key| Some((*key, zone.label(key)?))).all(|(key, value)| {
        let admits = |entry: &Value| match entry["operator"].as_str() {
            Some("In") => values(entry).any(|listed| listed == value),
            Some("NotIn") => values(entry).all(|listed| listed != value),
            _ => true,
        };
        theirs_on(pool, &[key]).all(admits) && pool.template_labels.get(key).is_none_or(|label| label == value)
    })
}

/// Whether the user allows the pool no other zone.
pub fn is_pinned(pool: &NodePool, zone: &Zone) -> bool {
    [NAME_KEYS, &[ID_LABEL]].into_iter().any(|keys| {
        let listed = |operator| theirs_on(pool, keys).filter(move |entry| entry["operator"] == operator);
        let labels = keys.iter().filter_map(|key| pool.template_labels.get(*key)).map(|label| [label.as_str()].into());
        let choices = listed("In").map(|entry| values(entry).collect::<BTreeSet<_>>()).chain(labels);
        let mut allowed = choices.reduce(|one, other| &one & &other).unwrap_or_default();
        allowed.retain(|value| !listed("NotIn").flat_map(values).any(|banned| banned == *value));
        !allowed.is_empty() && allowed.iter().all(|value| zone.is_called(value))
    })
}

/// The merge patch that makes `change` to the pool as it is now. None if it is made already.
pub fn patch(pool: &NodePool, change: &Change, now: Timestamp) -> Option<Value> {
    let before = pool.mark.clone().unwrap_or_default();
    let flux = pool.annotations().get(FLUX);
    let is_our_pause = before.flux_paused && flux.is_some_and(|value| value == FLUX_OFF);
    let budgets = pool.budgets.as_deref().unwrap_or_default();
    let (requirement, budgets, mark) = match change {
        Change::Fence { fence, lifted, .. } => {
            let mark = PoolMark {
                zone_id: Some(fence.zone.id.clone()),
                flux_paused: fence.pauses_flux && (is_our_pause || flux.is_none()),
                lifted_at: match lifted {
                    Lifted::Nothing => None,
                    Lifted::Earlier => before.lifted_at,
                    Lifted::Now => Some(Time(now)),
                },
            };
            (Some(fence.requirement()), with_ours(budgets, is_our_budget, fence.budget()), Some(mark))
        }
        Change::Lift { zone } => {
            let mark = PoolMark { zone_id: zone.clone(), flux_paused: is_our_pause, lifted_at: Some(Time(now)) };
            (None, None, Some(mark))
        }
        Change::Restore => (None, with_ours(budgets, is_our_budget, None), None),
    };

    let (mut annotations, mut spec) = (Map::new(), Map::new());
    if mark != pool.mark {
        annotations.insert(MARK.to_owned(), json!(mark.as_ref().map(format::write)));
    }
    let pauses_flux = mark.is_some_and(|mark| mark.flux_paused);
    if pauses_flux != is_our_pause {
        annotations.insert(FLUX.to_owned(), json!(pauses_flux.then_some(FLUX_OFF)));
    }
    if let Some(requirements) = with_ours(&pool.requirements, is_our_requirement, requirement) {
        spec.insert("template".to_owned(), json!({ "spec": { "requirements": requirements } }));
    }
    // An emptied list is sent as such: without one, the CRD's default of 10% would come back.
    if let Some(budgets) = budgets {
        spec.insert("disruption".to_owned(), json!({ "budgets": budgets }));
    }
    (!annotations.is_empty() || !spec.is_empty())
        .then(|| json!({ "metadata": { "annotations": annotations }, "spec": spec }))
}

/// The list with `wanted` as our only entry, unless it is so already. The user's stay as they are.
fn with_ours(list: &[Value], is_ours: fn(&Value) -> bool, wanted: Option<Value>) -> Option<Vec<Value>> {
    let differs = !list.iter().filter(|entry| is_ours(entry)).eq(&wanted);
    differs.then(|| list.iter().filter(|entry| !is_ours(entry)).cloned().chain(wanted).collect())
}
