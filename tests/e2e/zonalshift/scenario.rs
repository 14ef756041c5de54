//! One test's cluster, cloud, Karpenter and controller, and the checks that end every test.

mod clusters;
mod console;
mod fleet;

use std::{fs, process::Command, sync::Arc};

use harness::{Call, Cloud, Cluster, Controller, Launch, karpenter::Karpenter, paths};
use serde_json::{Value, json};

use super::{ACCOUNT, AUTOSHIFT, CLUSTER, NLB, POLICY, SHIFT};
use crate::support::{BRISK, Object, check_rest, check_status};

pub const BINARY: &str = "zonalshift-controller";

pub struct Scenario {
    pub cluster: Arc<Cluster>,
    pub cloud: Cloud,
    pub karpenter: Karpenter,
    /// The nodes that the test means Karpenter to remove.
    pub doomed: Vec<&'static str>,
    running: Option<Controller>,
    /// How many writes the audit log held when the test began.
    earlier_writes: usize,
}

/// ARC knows the cluster and the load balancer. There are no nodes, and no controller runs.
pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    let cluster = clusters::borrow();
    Scenario::play(Arc::clone(&cluster), test);
    clusters::give_back(cluster);
}

pub fn collection(kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase()).replace("policys", "policies");
    format!("/apis/zonalshift.hawser.dev/v1alpha1/{plural}")
}

pub fn manifest(kind: &str, name: &str, spec: &Value) -> Value {
    json!({ "apiVersion": "zonalshift.hawser.dev/v1alpha1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

impl Scenario {
    /// In a cluster of its own, with these CRDs for Karpenter's kinds.
    pub fn with_crds(crds: &str, test: impl FnOnce(&mut Self)) {
        Self::play(clusters::start(crds), test);
    }

    fn play(cluster: Arc<Cluster>, test: impl FnOnce(&mut Self)) {
        let (cloud, karpenter) = (Cloud::start().unwrap(), Karpenter::start(&cluster.api));
        let earlier_writes = cluster.all_controller_writes().unwrap().len();
        let mut scenario = Self { cluster, cloud, karpenter, doomed: Vec::new(), running: None, earlier_writes };
        [CLUSTER, NLB].into_iter().for_each(|arn| scenario.register(arn));
        test(&mut scenario);
        scenario.close();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let launch = Launch { binary: BINARY, cluster: &self.cluster, cloud: &self.cloud, account: ACCOUNT };
        let mut command = launch.command().unwrap();
        command.envs(BRISK).envs([("HAWSER_RELEASE_DELAY", "100ms"), ("AWS_REGION", "us-east-1")]).args(arguments);
        command
    }

    /// Starts the controller, in place of any that runs.
    pub fn run(&mut self, flags: &[&str]) {
        self.kill();
        self.running = Some(Controller::start(&mut self.command(flags)).unwrap());
    }

    pub fn kill(&mut self) {
        self.running = None;
    }

    pub fn controller(&self) -> &Controller {
        self.running.as_ref().unwrap()
    }

    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, spec: &Value) -> Object {
        Object::create(&self.cluster, &collection(kind), &manifest(kind, name, spec))
    }

    /// Starts the controller if none runs, and returns a policy for the cluster once ARC has answered it.
    #[track_caller]
    pub fn follow(&mut self, mut spec: Value) -> Object {
        if self.running.is_none() {
            self.run(&[]);
        }
        spec["resourceArns"] = json!([CLUSTER]);
        let policy = self.create(POLICY, "default", &spec);
        policy.reaches("Following");
        policy
    }

    pub fn calls(&self, operation: &str) -> Vec<Call> {
        self.cloud.calls().unwrap().into_iter().filter(|call| call.operation == operation).collect()
    }

    /// The operations of the controller's cloud writes, in order, refused ones included.
    pub fn writes(&self) -> Vec<String> {
        self.cloud.calls().unwrap().into_iter().filter(|call| call.write).map(|call| call.operation).collect()
    }

    /// Each is like `patch nodes 200`.
    pub fn kubernetes_writes(&self) -> Vec<String> {
        self.cluster.all_controller_writes().unwrap().split_off(self.earlier_writes)
    }

    pub fn list(&self, collection: &str) -> Vec<Value> {
        clusters::list(&self.cluster, collection)
    }

    /// Returns once a poll of ARC that began after this call has been acted on.
    pub fn poll(&self) {
        crate::support::sweeps(self.controller());
    }

    fn objects(&self) -> Vec<Value> {
        [POLICY, SHIFT, AUTOSHIFT].iter().flat_map(|kind| self.list(&collection(kind))).collect()
    }

    fn close(&mut self) {
        self.heal();
        let policy =
            |name| fs::read_to_string(paths::repository(&format!("deploy/iam/zonalshift-{name}.json"))).unwrap();
        let allowed = ["policy", "shift", "autoshift"].map(policy).concat();
        for Call { operation, .. } in self.cloud.calls().unwrap() {
            assert!(allowed.contains(&format!(":{operation}\"")), "deploy/iam lacks {operation}");
        }
        assert!(self.running.as_ref().is_none_or(|running| !running.log().contains("simulated-secret")));

        // A restart drops the test's flags, and must itself find nothing to do.
        self.run(&[]);
        // It shows that nothing before it blocks others, and gives the polls a reason to run.
        let bystander = format!("{CLUSTER}-bystander");
        self.register(&bystander);
        self.create(POLICY, "bystander", &json!({ "resourceArns": [bystander] })).reaches("Following");
        check_rest(self.controller(), || [self.writes(), self.kubernetes_writes()].concat());
        self.objects().iter().for_each(check_status);
        assert_eq!(self.karpenter.disrupted().unwrap(), self.doomed, "the nodes that Karpenter removed");
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.running.as_ref().map(Controller::log).unwrap_or_default());
            self.objects().iter().for_each(|object| println!("{}: {}", object["metadata"]["name"], object["status"]));
        }
    }
}
