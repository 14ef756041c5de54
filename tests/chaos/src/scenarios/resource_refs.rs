//! A share of prefix lists that ACK's objects stand for. Its selector is edited.

use std::sync::Arc;

use harness::wait;
use serde_json::{Value, json};

use super::ram::{self, OWNER, RECEIVER, prefix_list};
use crate::{
    oracle::Resource,
    scenario::{
        self, Clients, ControllerUnderTest, ExpectedState, MAIN, Phase, Sample, Scenario, ScenarioSpec, manifest,
    },
};

const API: &str = "ec2.services.k8s.aws/v1alpha1";
const KIND: &str = "ManagedPrefixList";

pub const REFS: ScenarioSpec = ScenarioSpec {
    name: "ram/refs",
    controller: &ControllerUnderTest {
        values: r#"{"enableFieldExport": true, "resourceRefKinds": [{"apiVersion": "ec2.services.k8s.aws/v1alpha1", "kind": "ManagedPrefixList", "resource": "managedprefixlists"}]}"#,
        environment: &[("HAWSER_RESOURCE_REF_KINDS", "ec2.services.k8s.aws/v1alpha1/ManagedPrefixList")],
        ..ram::CONTROLLER
    },
    annotations: Vec::new,
    set_up: |clients| Ok(Arc::new(Refs::new(clients)?)),
    ..ram::SHARE
};

struct Refs(Clients);

impl Refs {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        clients.cloud.steer(
            "aws/organizations",
            &json!({ "id": "o-aaaaaaaaaa", "accounts": [OWNER, RECEIVER], "sharingEnabled": true }),
        )?;
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        clients.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "managedprefixlists.ec2.services.k8s.aws" },
        "spec": {
            "group": "ec2.services.k8s.aws",
            "scope": "Namespaced",
            "names": { "kind": KIND, "plural": "managedprefixlists" },
            "versions": [{ "name": "v1alpha1", "served": true, "storage": true, "schema": schema }],
        },
        }))?;
        for name in ["0a", "0b", "0c"] {
            let mut list = manifest(API, KIND, name, &json!({}));
            scenario::set(&mut list, "/metadata/labels/id", json!(name));
            let conditions = json!([{ "type": "ACK.ResourceSynced", "status": "True" }]);
            scenario::set(
                &mut list,
                "/status",
                json!({ "ackResourceMetadata": { "arn": prefix_list(name) }, "conditions": conditions }),
            );
            wait::until("the kind to be served", || Ok(clients.apply(&list).ok()))?;
        }
        Ok(Self(clients))
    }
}

fn share(name: &str, selected: &str) -> Value {
    let selector = json!({ "matchLabels": { "id": selected } });
    let refs = json!([{ "apiVersion": API, "kind": KIND, "name": "0a" }, { "apiVersion": API, "kind": KIND, "selector": selector }]);
    manifest(ram::API, "ResourceShare", name, &json!({ "name": name, "principals": [RECEIVER], "resourceRefs": refs }))
}

impl Scenario for Refs {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let selected = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Create => "0b",
            _ => "0c",
        };
        ExpectedState::new(
            [share(MAIN, selected)],
            ["0a", selected].map(|name| format!("{} for {RECEIVER}", prefix_list(name))),
        )
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        ram::shares(&self.0)
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        Ok(vec![vec![share(name, "0b")]])
    }
}
