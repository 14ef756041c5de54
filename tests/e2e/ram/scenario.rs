//! What a scenario is for ram-controller.

use std::{fs, sync::Arc};

use harness::{Cloud, Cluster, paths};
use serde_json::{Value, json};

use super::{ACCEPTER, OWNER, SHARE};
use crate::support::{self, Object, Subject, text};

pub struct Ram;

pub type Scenario = support::Scenario<Ram>;

pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_in(support::shared_cluster(), test);
}

pub fn scenario_in(cluster: Arc<Cluster>, test: impl FnOnce(&mut Scenario)) {
    Scenario::play(cluster, Arc::new(Cloud::start().unwrap()), test);
}

impl Subject for Ram {
    const BINARY: &str = "ram-controller";
    const API_VERSION: &str = "ram.services.k8s.aws/v1alpha1";
    const KINDS: &[&str] = &[SHARE, ACCEPTER];

    fn policy(account: &str) -> String {
        let roles = if account == OWNER { ["owner", "receiver"].as_slice() } else { &["receiver"] };
        let policy = |role| fs::read_to_string(paths::repository(&format!("deploy/iam/ram-{role}.json"))).unwrap();
        roles.iter().map(policy).collect()
    }

    fn add_bystander(scenario: &Scenario) {
        scenario.share("bystander", json!({})).reaches("Synced");
    }
}

impl Scenario {
    /// A share to create, named after its object.
    #[track_caller]
    pub fn share(&self, name: &str, mut spec: Value) -> Object {
        spec["name"] = json!(name);
        self.create(SHARE, name, &json!({}), &spec)
    }

    /// Starts the controller as the owner, and returns a share's object and ARN once it is synced.
    #[track_caller]
    pub fn synced_share(&mut self, spec: Value) -> (Object, String) {
        self.run(OWNER, &[]);
        let share = self.share("ranges", spec);
        let arn = text(&share.reaches("Synced")["status"]["ackResourceMetadata"]["arn"]);
        self.cloud.clear("calls").unwrap();
        (share, arn)
    }

    pub fn accepter(&self, kind: &str, arn: &str) -> Object {
        self.accepter_with(kind, "join", arn, &json!({}))
    }

    pub fn accepter_with(&self, kind: &str, name: &str, arn: &str, annotations: &Value) -> Object {
        let spec = json!({ "shareARN": arn });
        self.create(kind, name, annotations, &if kind == SHARE { json!({ "acceptInvitation": spec }) } else { spec })
    }
}
