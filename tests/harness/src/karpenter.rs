//! A stand-in for Karpenter: it launches nodes, on request and for Pending pods, marks them drifted, and disrupts them.
//!
//! A node and its claim share a name, which starts with the letter of their zone.

mod rules;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use rules::{ZONES, zone_labels};
use serde_json::{Value, json};

use crate::{
    Api, Refusal,
    json::{at, items, text},
    wait,
};

/// Minimal, and our own.
pub const CRDS: &str = include_str!("karpenter/crds.yaml");
pub const POOLS: &str = "/apis/karpenter.sh/v1/nodepools";
pub const CLAIMS: &str = "/apis/karpenter.sh/v1/nodeclaims";
pub const NODES: &str = "/api/v1/nodes";
const PENDING_PODS: &str = "/api/v1/pods?fieldSelector=spec.nodeName%3D";

const ROUND: Duration = Duration::from_millis(250);

/// A `NodePool` that Karpenter's real CRDs take too.
pub fn pool(name: &str, requirements: &Value) -> Value {
    let class = json!({ "group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default" });
    let template = json!({ "spec": { "nodeClassRef": class, "requirements": requirements } });
    let spec =
        json!({ "template": template, "disruption": { "consolidateAfter": "0s", "budgets": [{ "nodes": "10%" }] } });
    json!({ "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": name }, "spec": spec })
}

/// A Ready node.
pub fn node(name: &str, pool: Option<&str>) -> Value {
    let mut labels = zone_labels(name.chars().next().unwrap_or_default());
    if let (Some(labels), Some(pool)) = (labels.as_object_mut(), pool) {
        labels.insert("karpenter.sh/nodepool".to_owned(), json!(pool));
    }
    let allocatable = json!({ "cpu": "4", "memory": "16Gi", "pods": "110" });
    let status = json!({ "conditions": [{ "type": "Ready", "status": "True" }], "allocatable": allocatable, "capacity": allocatable });
    json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels }, "status": status })
}

pub struct Karpenter {
    api: Api,
    state: Arc<Mutex<State>>,
    rounds: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    /// The pool of each claim, and that pool's hash at the launch.
    launched: BTreeMap<String, (String, String)>,
    /// Each drifted claim, and since when it has had no reason to be.
    drifted: BTreeMap<String, Option<Instant>>,
    clear_delay: Duration,
    empty: BTreeSet<String>,
    disrupted: Vec<String>,
    rounds: u64,
    failure: Option<String>,
    is_provisioning: bool,
    is_stopping: bool,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Karpenter {
    pub fn start(api: &Api) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (shared, own_api) = (Arc::clone(&state), api.clone());
        let rounds = thread::spawn(move || {
            loop {
                thread::sleep(ROUND);
                let mut state = lock(&shared);
                if state.is_stopping {
                    return;
                }
                // An API server that restarts is no fault of the stand-in's.
                let is_own = |error: &anyhow::Error| error.downcast_ref::<Refusal>().is_some_and(|no| no.code < 429);
                let failure = state.round(&own_api).err().filter(is_own).map(|error| format!("{error:#}"));
                (state.failure, state.rounds) = (state.failure.take().or(failure), state.rounds + 1);
            }
        });
        Self { api: api.clone(), state, rounds: Some(rounds) }
    }

    /// Into the allowed zone with the fewest nodes, as topology spread would ask. None if the pool can't launch.
    pub fn launch(&self, pool: &str) -> anyhow::Result<Option<String>> {
        let mut letters = ZONES.map(|(letter, _)| letter);
        letters.sort_by_key(|letter| lock(&self.state).count_in(*letter));
        self.launch_among(pool, &letters)
    }

    /// Into the first of these zones that the pool allows.
    pub fn launch_among(&self, pool: &str, letters: &[char]) -> anyhow::Result<Option<String>> {
        let live = self.pool(pool)?;
        let letter = letters
            .iter()
            .find(|letter| rules::allows(&live, &zone_labels(**letter)) && rules::meets_min_values(&live));
        letter.map(|letter| self.register(pool, *letter)).transpose()
    }

    /// Completes a launch that was under way, whatever the pool says by now.
    pub fn register(&self, pool: &str, letter: char) -> anyhow::Result<String> {
        let live = self.pool(pool)?;
        lock(&self.state).register(&self.api, &live, letter)
    }

    /// From now on, it launches a node for each Pending pod that no node admits, by the pod's `nodeSelector`.
    pub fn provision(&self) {
        lock(&self.state).is_provisioning = true;
    }

    /// How long `Drifted` stays once it has no reason. Meanwhile it is acted on all the same.
    pub fn set_clear_delay(&self, delay: Duration) {
        lock(&self.state).clear_delay = delay;
    }

    /// Makes the node one to consolidate.
    pub fn empty(&self, node: &str) {
        lock(&self.state).empty.insert(node.to_owned());
    }

    /// The claims that are drifted, once it has seen the cluster as it is now.
    pub fn drifted(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.caught_up()?.drifted.keys().cloned().collect())
    }

    /// The nodes that it has removed, once it has had the chance to act on the cluster as it is now.
    pub fn disrupted(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.caught_up()?.disrupted.clone())
    }

    fn caught_up(&self) -> anyhow::Result<MutexGuard<'_, State>> {
        let before = lock(&self.state).rounds;
        let state =
            wait::until(
                "Karpenter's next round",
                || Ok(Some(lock(&self.state)).filter(|state| state.rounds > before)),
            )?;
        match &state.failure {
            Some(failure) => bail!("the stand-in for Karpenter failed: {failure}"),
            None => Ok(state),
        }
    }

    fn pool(&self, name: &str) -> anyhow::Result<Value> {
        self.api.get(&format!("{POOLS}/{name}"))?.with_context(|| format!("there is no NodePool {name}"))
    }
}

impl Drop for Karpenter {
    fn drop(&mut self) {
        lock(&self.state).is_stopping = true;
        drop(self.rounds.take().map(JoinHandle::join));
    }
}

impl State {
    fn count_in(&self, letter: char) -> usize {
        self.launched.keys().filter(|name| name.starts_with(letter)).count()
    }

    fn register(&mut self, api: &Api, pool: &Value, letter: char) -> anyhow::Result<String> {
        let (name, pool_name) = (format!("{letter}{}", self.count_in(letter) + 1), text(pool, "/metadata/name"));
        let node = node(&name, Some(pool_name));
        let spec = json!({ "nodeClassRef": at(pool, "/spec/template/spec/nodeClassRef"), "requirements": [] });
        let metadata = at(&node, "/metadata");
        api.create(
            CLAIMS,
            &json!({ "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "spec": spec }),
        )?;
        api.create(NODES, &node)?;
        self.launched.insert(name.clone(), (pool_name.to_owned(), rules::hash(pool)));
        Ok(name)
    }

    /// One node in a round. A new node counts as room until somebody taints it, as in Karpenter.
    fn launch_for_pods(&mut self, api: &Api, pools: &Value, nodes: &Value) -> anyhow::Result<()> {
        let pods = api.get(PENDING_PODS)?.unwrap_or_default();
        let homeless = items(&pods, "/items")
            .iter()
            .filter(|pod| !items(nodes, "/items").iter().any(|node| rules::takes(node, pod)));
        let mut choices = homeless.flat_map(|pod| {
            items(pools, "/items").iter().flat_map(move |pool| ZONES.map(|(letter, _)| (pod, pool, letter)))
        });
        let choice = choices.find(|(pod, pool, letter)| {
            rules::allows(pool, &zone_labels(*letter))
                && rules::meets_min_values(pool)
                && rules::takes(&node(&letter.to_string(), None), pod)
        });
        choice.map(|(_, pool, letter)| self.register(api, pool, letter)).transpose().map(drop)
    }

    fn round(&mut self, api: &Api) -> anyhow::Result<()> {
        if self.launched.is_empty() {
            return Ok(());
        }
        // Pools first: a hold that came before a pool's change is then seen too.
        let (pools, nodes) = (api.get(POOLS)?.unwrap_or_default(), api.get(NODES)?.unwrap_or_default());
        if self.is_provisioning {
            self.launch_for_pods(api, &pools, &nodes)?;
        }
        for (name, (pool, hash)) in self.launched.clone() {
            let Some((pool, node)) = named(&pools, &pool).zip(named(&nodes, &name)) else { continue };
            let reasons = [
                (rules::hash(pool) != hash, "NodePoolDrifted"),
                (!rules::allows(pool, at(node, "/metadata/labels")), "RequirementsDrifted"),
            ];
            self.mark(api, &name, reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason)))?;

            let causes = [(self.drifted.contains_key(&name), "Drifted"), (self.empty.contains(&name), "Empty")];
            if !rules::is_protected(node)
                && causes.iter().any(|(holds, cause)| *holds && rules::may_disrupt(pool, cause))
            {
                api.delete(&format!("{NODES}/{name}"))?;
                api.delete(&format!("{CLAIMS}/{name}"))?;
                self.drifted.remove(&name);
                self.disrupted.push(name);
            }
        }
        Ok(())
    }

    fn mark(&mut self, api: &Api, name: &str, reason: Option<&str>) -> anyhow::Result<()> {
        let changes = match (reason, self.drifted.get_mut(name)) {
            (Some(_), _) => self.drifted.insert(name.to_owned(), None).is_none(),
            (None, Some(since)) => {
                since.get_or_insert_with(Instant::now).elapsed() >= self.clear_delay
                    && self.drifted.remove(name).is_some()
            }
            (None, None) => false,
        };
        if changes {
            let condition = |reason| {
                let time = "2000-01-01T00:00:00Z";
                json!({ "type": "Drifted", "status": "True", "reason": reason, "message": reason, "lastTransitionTime": time })
            };
            let conditions: Vec<Value> = reason.into_iter().map(condition).collect();
            api.patch(&format!("{CLAIMS}/{name}/status"), &json!({ "status": { "conditions": conditions } }))?;
        }
        Ok(())
    }
}

fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list, "/items").iter().find(|object| at(object, "/metadata/name") == name)
}
