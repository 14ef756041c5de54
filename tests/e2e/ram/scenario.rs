//! One test's namespace, cloud and controller, and the checks that end every test.

use std::{fs, process::Command, sync::Arc};

use harness::{Call, Cloud, Cluster, Controller, Launch, paths};
use serde_json::{Value, json};

use super::{ACCEPTER, OWNER, SHARE};
use crate::support::{self, BRISK, Object, check_rest, check_status, metric, text, until};

pub struct Scenario {
    pub cluster: Arc<Cluster>,
    pub cloud: Arc<Cloud>,
    pub namespace: String,
    running: Option<Controller>,
    /// How the controller was last started.
    account: &'static str,
    flags: Vec<String>,
}

pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_in(support::shared_cluster(), test);
}

pub fn scenario_in(cluster: Arc<Cluster>, test: impl FnOnce(&mut Scenario)) {
    Scenario::play(cluster, Arc::new(Cloud::start().unwrap()), test);
}

impl Scenario {
    fn play(cluster: Arc<Cluster>, cloud: Arc<Cloud>, test: impl FnOnce(&mut Self)) {
        let namespace = support::new_namespace(&cluster);
        let mut scenario = Self { cluster, cloud, namespace, running: None, account: OWNER, flags: Vec::new() };
        test(&mut scenario);
        scenario.close();
    }

    /// Plays another scenario in the same cloud, with a namespace and a controller of its own.
    pub fn beside(&self, test: impl FnOnce(&mut Self)) {
        Self::play(Arc::clone(&self.cluster), Arc::clone(&self.cloud), test);
    }

    pub fn command(&self, account: &str, arguments: &[&str]) -> Command {
        let launch = Launch { binary: "ram-controller", cluster: &self.cluster, cloud: &self.cloud, account };
        let mut command = launch.command().unwrap();
        command.envs(BRISK).env("HAWSER_WATCH_NAMESPACE", &self.namespace).args(arguments);
        command
    }

    /// Starts the controller, in place of any that runs.
    pub fn run(&mut self, account: &'static str, flags: &[&str]) {
        self.kill();
        self.running = Some(Controller::start(&mut self.command(account, flags)).unwrap());
        (self.account, self.flags) = (account, flags.iter().map(ToString::to_string).collect());
    }

    pub fn kill(&mut self) {
        self.running = None;
    }

    pub fn controller(&self) -> &Controller {
        self.running.as_ref().unwrap()
    }

    pub fn controller_mut(&mut self) -> &mut Controller {
        self.running.as_mut().unwrap()
    }

    pub fn collection(&self, kind: &str) -> String {
        format!("/apis/ram.services.k8s.aws/v1alpha1/namespaces/{}/{}s", self.namespace, kind.to_lowercase())
    }

    pub fn manifest(&self, kind: &str, name: &str, annotations: &Value, spec: &Value) -> Value {
        let metadata = json!({ "name": name, "namespace": self.namespace, "annotations": annotations });
        json!({ "apiVersion": "ram.services.k8s.aws/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec })
    }

    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, annotations: &Value, spec: &Value) -> Object {
        Object::create(&self.cluster, &self.collection(kind), &self.manifest(kind, name, annotations, spec))
    }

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

    pub fn annotate_namespace(&self, annotations: &Value) {
        let path = format!("/api/v1/namespaces/{}", self.namespace);
        self.cluster.api.patch(&path, &json!({ "metadata": { "annotations": annotations } })).unwrap();
    }

    #[track_caller]
    pub fn steer(&self, path: &str, body: &Value) {
        self.cloud.steer(path, body).unwrap();
    }

    pub fn fail(&self, operation: &str, code: &str) {
        self.steer("faults", &json!({ "operation": operation, "code": format!("{code}Exception") }));
    }

    pub fn heal(&self) {
        self.cloud.clear("faults").unwrap();
    }

    pub fn advance(&self, seconds: u32) {
        self.steer("clock", &json!({ "advanceSeconds": seconds }));
    }

    /// The controller's calls of one operation.
    pub fn calls(&self, operation: &str) -> Vec<Call> {
        self.all_calls().filter(|call| call.operation == operation).collect()
    }

    /// The operations of the controller's cloud writes, in order, refused ones included.
    pub fn writes(&self) -> Vec<String> {
        self.all_calls().filter(|call| call.write).map(|call| call.operation).collect()
    }

    pub fn all_calls(&self) -> impl Iterator<Item = Call> {
        self.cloud.calls().unwrap().into_iter().filter(|call| call.account == self.account)
    }

    pub fn kubernetes_writes(&self) -> Vec<String> {
        self.cluster.controller_writes(&self.namespace).unwrap()
    }

    /// Returns once a sweep that began after this call has been acted on.
    pub fn sweep(&self) {
        support::sweeps(self.controller());
    }

    fn objects(&self) -> Vec<Value> {
        let list = |kind| self.cluster.api.get(&self.collection(kind)).unwrap().unwrap_or_default();
        [SHARE, ACCEPTER].iter().flat_map(|kind| list(kind)["items"].as_array().cloned().unwrap_or_default()).collect()
    }

    fn close(&mut self) {
        self.heal();
        // Flags of the pace are for the test's own part. The checks need a brisk sweep.
        let is_of_pace = |flag: &String| flag.starts_with("--sweep-interval") || flag.starts_with("--backoff");
        if self.running.is_none() || self.flags.iter().any(is_of_pace) {
            let flags: Vec<String> = self.flags.iter().filter(|flag| !is_of_pace(flag)).cloned().collect();
            self.run(self.account, &flags.iter().map(String::as_str).collect::<Vec<_>>());
        }
        let role = if self.account == OWNER { ["owner", "receiver"].as_slice() } else { &["receiver"] };
        let policy = |role| fs::read_to_string(paths::repository(&format!("deploy/iam/ram-{role}.json"))).unwrap();
        let allowed: String = role.iter().map(policy).collect();
        for call in self.all_calls().filter(|call| call.operation != "GetCallerIdentity") {
            assert!(allowed.contains(&format!("\"ram:{}\"", call.operation)), "deploy/iam lacks {}", call.operation);
        }

        // It shows that nothing before it blocks others, and gives the sweep a reason to run.
        self.share("bystander", json!({})).reaches("Synced");
        until("every object to be counted", || {
            usize::try_from(metric(self.controller(), &["hawser_objects"])) == Ok(self.objects().len())
        });
        check_rest(self.controller(), || [self.writes(), self.kubernetes_writes()].concat());
        self.objects().iter().for_each(check_status);
        assert!(!self.controller().log().contains("simulated-secret"), "the log holds a credential");
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.running.as_ref().map(Controller::log).unwrap_or_default());
            for kind in [SHARE, ACCEPTER] {
                let list = self.cluster.api.get(&self.collection(kind)).ok().flatten().unwrap_or_default();
                for object in list["items"].as_array().into_iter().flatten() {
                    println!("{}: {}", object["metadata"]["name"], object["status"]);
                }
            }
        }
    }
}
