//! A cluster in memory, which takes the planner's patches as the API server would.

use std::{collections::BTreeMap, time::Duration};

use hawser_core::{Step as _, Stored};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::ShiftType,
    cloud::{ActiveShift, Resource},
    cluster::{
        ClusterPlan, EffectivePolicy, Journal, Node, NodePool, PolicyState, ReleaseTimeouts, RoomState, View, fence,
        marks,
        objects::NodeClaim,
        plan,
        step::{Action, Step},
    },
    polls::PollResult,
    zone::{
        ID_LABEL, NAME_LABEL, ZoneMap,
        fixture::{map, zone},
    },
};

pub const PATIENCE: ReleaseTimeouts =
    ReleaseTimeouts { delay: Duration::from_secs(30), timeout: Duration::from_mins(10) };

/// Objects are kept by name. A node's name starts with the letter of its zone.
#[derive(Clone, Debug)]
pub struct World {
    pub nodes: BTreeMap<String, Value>,
    pub pools: BTreeMap<String, Value>,
    /// The nodes whose claims Karpenter calls drifted.
    pub drifted: Vec<String>,
    /// Each with the letters of the zones that it is shifted from, earliest first.
    pub policies: BTreeMap<String, (Value, String)>,
    pub zones: ZoneMap,
    pub room: RoomState,
    pub journal: Journal,
    pub now: Timestamp,
}

pub fn pool(name: &str, requirements: &Value) -> Value {
    let template =
        json!({ "spec": { "nodeClassRef": { "group": "karpenter.k8s.aws" }, "requirements": requirements } });
    let spec = json!({ "template": template, "disruption": { "budgets": [{ "nodes": "10%" }] } });
    json!({ "metadata": { "name": name, "annotations": {} }, "spec": spec })
}

pub fn merge(object: &mut Value, patch: &Value) {
    json_patch::merge(object, patch);
}

fn decode<K: DeserializeOwned>(object: &Value) -> K {
    K::deserialize(object).unwrap()
}

impl World {
    /// Two nodes in each zone, all of the pool `general`, and one policy with this spec.
    pub fn new(spec: &Value) -> Self {
        let (nodes, drifted, policies, room, journal) = Default::default();
        let pools = [("general".to_owned(), pool("general", &json!([])))].into();
        let mut world =
            Self { nodes, pools, drifted, policies, zones: map(), room, journal, now: Timestamp::UNIX_EPOCH };
        for name in ["a1", "a2", "b1", "b2", "c1", "c2"] {
            world.add_node(name, Some("general"));
        }
        world.add_policy("default", spec, "");
        world
    }

    pub fn add_node(&mut self, name: &str, pool: Option<&str>) {
        let zone = zone(name.chars().next().unwrap());
        let mut node = json!({ "metadata": { "name": name, "annotations": {} }, "spec": {} });
        let labels = json!({ ID_LABEL: zone.id, NAME_LABEL: zone.name, "karpenter.sh/nodepool": pool });
        let status = json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
        merge(&mut node, &json!({ "metadata": { "labels": labels }, "status": status }));
        self.nodes.insert(name.to_owned(), node);
    }

    pub fn add_policy(&mut self, name: &str, spec: &Value, zones: &str) {
        let arns = json!({ "resourceArns": ["arn:aws:eks:us-east-1:111122223333:cluster/shop"] });
        let mut policy = json!({ "metadata": { "name": name }, "spec": arns });
        merge(&mut policy, &json!({ "spec": spec }));
        self.policies.insert(name.to_owned(), (policy, zones.to_owned()));
    }

    pub fn shift(&mut self, zones: &str) {
        zones.clone_into(&mut self.policies.get_mut("default").unwrap().1);
    }

    /// Of a node, a pool or a policy.
    pub fn edit(&mut self, name: &str, patch: &Value) {
        let policy = self.policies.get_mut(name).map(|(policy, _)| policy);
        merge(self.nodes.get_mut(name).or(self.pools.get_mut(name)).or(policy).unwrap(), patch);
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn changes(&mut self) -> ClusterPlan {
        let states: Vec<PolicyState> =
            self.policies.values().map(|(policy, zones)| self.state(policy, zones)).collect();
        let nodes: Vec<Node> = self.nodes.values().map(decode).collect();
        let pools: Vec<NodePool> = self.pools.values().map(decode).collect();
        let drift = json!({ "conditions": [{ "type": "Drifted", "status": "True", "reason": "RequirementsDrifted" }] });
        let claim = |name| decode(&json!({ "metadata": self.nodes[name]["metadata"], "status": drift }));
        let claims: Vec<NodeClaim> = self.drifted.iter().map(claim).collect();
        let (nodes, pools, drifted) = (nodes.iter().collect(), pools.iter().collect(), claims.iter().collect());
        let view = View { nodes, pools, drifted, zones: self.zones.clone(), room: self.room, ..View::default() };

        let changes = plan(&EffectivePolicy::of(&states, &view, true), &view, &self.journal, PATIENCE, self.now);
        self.journal.keep_for(&changes, self.now);
        changes
    }

    fn state(&self, policy: &Value, zones: &str) -> PolicyState {
        let shift = |(letter, second)| ActiveShift {
            id: String::from(letter),
            type_: ShiftType::Manual,
            zone: zone(letter).id,
            is_applied: true,
            start: Timestamp::from_second(second).unwrap(),
            expiry: Timestamp::MAX,
            comment: String::new(),
        };
        let answer = Resource { shifts: zones.chars().zip(0..).map(shift).collect(), ..Resource::default() };
        PolicyState::of(
            &decode::<Stored<_>>(policy),
            |_| PollResult { answer: Some(answer.clone()), failure: None },
            self.now,
        )
    }

    pub fn send(&mut self, step: &Step) {
        let patch = match &step.action {
            Action::Node { marks, .. } => {
                marks::edit(&decode(&self.nodes[&step.name]), marks.as_ref()).map(|edit| edit.patch)
            }
            Action::Pool(change) => fence::patch(&decode(&self.pools[&step.name]), change, self.now),
            Action::Disown => Some(json!({ "metadata": { "managedFields": null } })),
        };
        if let Some(patch) = patch {
            self.edit(&step.name, &patch);
        }
        self.journal.note_success(step, self.now);
    }

    /// Makes one reconcile, and returns its steps.
    pub fn pass(&mut self) -> Vec<String> {
        let steps = self.changes().steps;
        for step in &steps {
            self.send(step);
        }
        steps.iter().map(Step::summary).collect()
    }

    /// Ends every shift, and lets the release run its course.
    pub fn release(&mut self) {
        self.policies.values_mut().for_each(|(_, zones)| zones.clear());
        for _ in 0..3 {
            self.pass();
            self.wait(31);
        }
        assert_eq!(self.pass(), [""; 0]);
    }

    pub fn requirements(&self, pool: &str) -> &Value {
        &self.pools[pool]["spec"]["template"]["spec"]["requirements"]
    }

    pub fn budgets(&self, pool: &str) -> &Value {
        &self.pools[pool]["spec"]["disruption"]["budgets"]
    }

    pub fn is_held(&self, node: &str) -> bool {
        self.nodes[node]["metadata"]["annotations"][marks::DO_NOT_DISRUPT] == "true"
    }
}
