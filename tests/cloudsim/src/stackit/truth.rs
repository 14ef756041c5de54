//! STACKIT's part of `/_sim/truth`.

use serde_json::{Value, json};

use super::Stackit;

impl Stackit {
    pub fn load_balancers(&self) -> Vec<Value> {
        let all = self.projects.values().flat_map(|project| project.balancers.values());
        all.filter(|balancer| !balancer.is_terminating)
            .map(|balancer| {
                // The groups are made with it, so they tell it from a successor of the same name.
                let [id, _] = &balancer.security_groups;
                json!({ "id": id, "address": balancer.external_address(), "spec": *balancer.wanted })
            })
            .collect()
    }

    pub fn certificates(&self) -> Vec<Value> {
        let all = self.projects.values().flat_map(|project| &project.certificates);
        all.map(|(id, each)| json!({ "id": id, "name": each.name, "labels": each.labels, "hosts": each.leaf.names }))
            .collect()
    }
}
