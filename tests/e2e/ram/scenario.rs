//! What a scenario is for ram-controller.

use std::{fs, sync::Arc};

use harness::{Cloud, Cluster, paths};
use serde_json::{Value, json};

use super::{ACCEPTER, EXPORT, OWNER, PERMISSION, SHARE};
use crate::support::{self, ControllerUnderTest, Object, text};

pub struct Ram;

pub type Scenario = support::Scenario<Ram>;

pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_in(support::shared_cluster(), test);
}

/// The controller's replies lack every field that AWS's examples leave out.
pub fn sparse_scenario(test: impl FnOnce(&mut Scenario)) {
    scenario(|s| {
        s.make_sparse();
        test(s);
    });
}

pub fn scenario_in(cluster: Arc<Cluster>, test: impl FnOnce(&mut Scenario)) {
    Scenario::play(cluster, Arc::new(Cloud::start().unwrap()), test);
}

pub fn arn_of(object: &Value) -> String {
    text(&object["status"]["ackResourceMetadata"]["arn"])
}

impl ControllerUnderTest for Ram {
    const BINARY: &str = "ram-controller";
    const API_VERSION: &str = "ram.services.k8s.aws/v1alpha1";
    const KINDS: &[&str] = &[SHARE, ACCEPTER, PERMISSION, EXPORT];

    fn api_version(kind: &str) -> &'static str {
        if kind == EXPORT { "services.k8s.aws/v1alpha1" } else { Self::API_VERSION }
    }

    fn serves(object: &Value) -> bool {
        object["spec"]["from"]["resource"]["group"].as_str().is_none_or(|group| group.starts_with("ram."))
    }

    fn values(scenario: &Scenario, flags: &[&str]) -> Value {
        let has = |part: &str| flags.iter().any(|flag| flag.contains(part));
        let mut values = json!({});
        if has("--enable-field-export") {
            values["enableFieldExport"] = json!(true);
        }
        if has("--resource-ref-kinds") {
            values["resourceRefKinds"] = super::resource_refs::chart_values();
        }
        if has("IAMRoleSelector=true") && has("--enable-carm=false") {
            (values["featureGates"], values["enableCARM"]) = (json!({ "IAMRoleSelector": true }), json!(false));
        }
        if let Some((_, namespace)) = scenario.environment.iter().find(|(name, _)| *name == "ACK_SYSTEM_NAMESPACE") {
            values["roleMapNamespace"] = json!(namespace);
        }
        values
    }

    fn policy(account: &str) -> String {
        let roles = if account == super::RECEIVER {
            ["receiver"].as_slice()
        } else {
            &["owner", "receiver", "permission-author", "lattice-routes"]
        };
        let policy = |role| fs::read_to_string(paths::repository(&format!("deploy/iam/ram-{role}.json"))).unwrap();
        roles.iter().chain(&["assume-roles"]).map(policy).collect()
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
        let arn = arn_of(&share.reaches("Synced"));
        self.cloud.clear("calls").unwrap();
        (share, arn)
    }

    /// A config map or a secret, by its plural.
    pub fn core_object(&self, plural: &str, name: &str, data: &Value) -> Object {
        let collection = format!("/api/v1/namespaces/{}/{plural}", self.namespace);
        Object::create(&self.cluster, &collection, &json!({ "metadata": { "name": name }, "data": data }))
    }

    pub fn accepter(&self, kind: &str, arn: &str) -> Object {
        self.accepter_with(kind, "join", arn, &json!({}))
    }

    pub fn accepter_with(&self, kind: &str, name: &str, arn: &str, annotations: &Value) -> Object {
        let spec = json!({ "shareARN": arn });
        self.create(kind, name, annotations, &if kind == SHARE { json!({ "acceptInvitation": spec }) } else { spec })
    }
}
