//! One test's namespace, cloud and controller, and the checks that end every test.

use std::{marker::PhantomData, process::Command, sync::Arc};

use harness::{Call, Cloud, Cluster, Controller, Launch};
use serde_json::{Value, json};

use super::{FAST_TIMINGS, Object, check_rest, check_status, metric, new_namespace, resyncs, until};

/// The account that a controller acts as, unless the test says otherwise.
pub const ACCOUNT: &str = "111111111111";

/// An AWS controller.
pub trait ControllerUnderTest: Sized {
    const BINARY: &str;
    const API_VERSION: &str;
    const KINDS: &[&str];
    const ENVIRONMENT: &[(&str, &str)] = &[];
    const ACCOUNT: &str = ACCOUNT;
    /// If not, each test needs the cluster to itself.
    const IS_NAMESPACED: bool = true;

    fn api_version(_kind: &str) -> &'static str {
        Self::API_VERSION
    }

    /// Whether the object is this controller's, where a kind is shared.
    fn serves(_object: &Value) -> bool {
        true
    }

    /// The chart's values that grant what these flags need.
    fn values(_scenario: &Scenario<Self>, _flags: &[&str]) -> Value {
        json!({})
    }

    /// The text of the IAM policies that `account` is to have.
    fn policy(account: &str) -> String;

    /// Creates an object, and waits until it is ready.
    fn add_bystander(scenario: &Scenario<Self>);
}

pub struct Scenario<S: ControllerUnderTest> {
    pub cluster: Arc<Cluster>,
    pub cloud: Arc<Cloud>,
    pub namespace: String,
    /// For the controller's next start.
    pub environment: Vec<(&'static str, String)>,
    /// The accounts in which the controller has a role.
    pub assumed: Vec<&'static str>,
    /// The first namespace, and those that were added.
    watched: Vec<String>,
    running: Option<Controller>,
    /// How the controller was last started.
    account: &'static str,
    flags: Vec<String>,
    /// How many of [`kubernetes_writes`](Self::kubernetes_writes) came before this test.
    earlier_writes: usize,
    subject: PhantomData<S>,
}

impl<S: ControllerUnderTest> Scenario<S> {
    pub fn play(cluster: Arc<Cluster>, cloud: Arc<Cloud>, test: impl FnOnce(&mut Self)) {
        let namespace = new_namespace(&cluster);
        let mut scenario = Self {
            cluster,
            cloud,
            watched: vec![namespace.clone()],
            namespace,
            environment: Vec::new(),
            assumed: Vec::new(),
            running: None,
            account: S::ACCOUNT,
            flags: Vec::new(),
            earlier_writes: 0,
            subject: PhantomData,
        };
        scenario.earlier_writes = scenario.kubernetes_writes().len();
        test(&mut scenario);
        scenario.close();
    }

    /// Plays another scenario in the same cloud, with a namespace and a controller of its own.
    pub fn beside(&self, test: impl FnOnce(&mut Self)) {
        Self::play(Arc::clone(&self.cluster), Arc::clone(&self.cloud), test);
    }

    /// A further namespace, which the controller watches from its next start.
    pub fn add_namespace(&mut self) -> String {
        self.watched.push(new_namespace(&self.cluster));
        self.watched.last().unwrap().clone()
    }

    /// Does `work` in another namespace.
    pub fn within<T>(&mut self, namespace: &str, work: impl FnOnce(&Self) -> T) -> T {
        let home = std::mem::replace(&mut self.namespace, namespace.to_owned());
        let result = work(self);
        self.namespace = home;
        result
    }

    pub fn command(&self, account: &str, arguments: &[&str]) -> Command {
        let launch = Launch { binary: S::BINARY, cluster: &self.cluster, cloud: &self.cloud, account };
        let mut values = S::values(self, arguments);
        if let Some(namespace) = arguments.iter().find_map(|flag| flag.strip_prefix("--leader-election-namespace=")) {
            values["leaderElection"] = json!({ "namespace": namespace });
        }
        self.attach_policy(account, &S::policy(account));
        let mut command = launch.command_with(&values).unwrap();
        command
            .envs(FAST_TIMINGS)
            .envs(S::ENVIRONMENT.to_vec())
            .envs(self.environment.clone())
            .envs(S::IS_NAMESPACED.then_some(("HAWSER_WATCH_NAMESPACE", self.watched.join(","))))
            .args(arguments);
        command
    }

    /// Has the simulator hold the controller to the policy, in its own account and wherever it has a role.
    fn attach_policy(&self, account: &str, policy: &str) {
        let documents: Vec<Value> =
            serde_json::Deserializer::from_str(policy).into_iter().map(Result::unwrap).collect();
        for account in [account].iter().chain(&self.assumed) {
            self.steer("aws/policies", &json!({ "account": account, "agent": "aws-sdk-rust", "documents": documents }));
        }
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
        Self::collection_in(&self.namespace, kind)
    }

    fn collection_in(namespace: &str, kind: &str) -> String {
        let place = if S::IS_NAMESPACED { format!("/namespaces/{namespace}") } else { String::new() };
        let plural = kind.strip_suffix('y').map_or_else(|| format!("{kind}s"), |stem| format!("{stem}ies"));
        format!("/apis/{}{place}/{}", S::api_version(kind), plural.to_lowercase())
    }

    pub fn manifest(&self, kind: &str, name: &str, annotations: &Value, spec: &Value) -> Value {
        let namespace = S::IS_NAMESPACED.then_some(&self.namespace);
        let metadata = json!({ "name": name, "namespace": namespace, "annotations": annotations });
        json!({ "apiVersion": S::api_version(kind), "kind": kind, "metadata": metadata, "spec": spec })
    }

    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, annotations: &Value, spec: &Value) -> Object {
        Object::create(&self.cluster, &self.collection(kind), &self.manifest(kind, name, annotations, spec))
    }

    /// Creates the objects in a file of `deploy/examples`.
    pub fn example(&self, path: &str) -> Vec<Object> {
        let yaml = std::fs::read_to_string(harness::paths::repository(&format!("deploy/examples/{path}"))).unwrap();
        let create = |one: Value| Object::create(&self.cluster, &self.collection(one["kind"].as_str().unwrap()), &one);
        serde_saphyr::from_multiple(&yaml).unwrap().into_iter().map(create).collect()
    }

    pub fn annotate_namespace(&self, annotations: &Value) {
        let path = format!("/api/v1/namespaces/{}", self.namespace);
        self.cluster.api.patch(&path, &json!({ "metadata": { "annotations": annotations } })).unwrap();
    }

    #[track_caller]
    pub fn steer(&self, path: &str, body: &Value) {
        self.cloud.steer(path, body).unwrap();
    }

    pub fn make_sparse(&self) {
        self.steer("settings", &json!({ "omitsOptionalFieldsFor": "aws-sdk-rust" }));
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
        let is_its_own = |call: &Call| call.account == self.account || self.assumed.contains(&call.account.as_str());
        self.cloud.calls().unwrap().into_iter().filter(is_its_own)
    }

    pub fn kubernetes_writes(&self) -> Vec<String> {
        let mut writes = if S::IS_NAMESPACED {
            self.watched.iter().flat_map(|namespace| self.cluster.controller_writes(namespace).unwrap()).collect()
        } else {
            self.cluster.all_controller_writes().unwrap()
        };
        writes.split_off(self.earlier_writes)
    }

    /// Returns once a resync that began after this call has been acted on.
    pub fn resync(&self) {
        resyncs(self.controller());
    }

    fn objects(&self) -> Vec<Value> {
        let paths = self.watched.iter().flat_map(|place| S::KINDS.iter().map(|kind| Self::collection_in(place, kind)));
        let lists = paths.filter_map(|path| self.cluster.api.get(&path).ok()?);
        lists.flat_map(|list| list["items"].as_array().cloned().unwrap_or_default()).filter(S::serves).collect()
    }

    fn close(&mut self) {
        self.heal();
        // Flags of the pace are for the test's own part. The checks need a quick resync.
        let is_of_pace = |flag: &String| flag.starts_with("--sweep-interval") || flag.starts_with("--backoff");
        if self.running.is_none() || self.flags.iter().any(is_of_pace) {
            let flags: Vec<String> = self.flags.iter().filter(|flag| !is_of_pace(flag)).cloned().collect();
            self.run(self.account, &flags.iter().map(String::as_str).collect::<Vec<_>>());
        }
        assert_eq!(self.cloud.inspect("aws/policies").unwrap()["denied"], json!([]), "deploy/iam lacks these");
        self.attach_policy(self.account, &S::policy(S::ACCOUNT));

        // It shows that nothing before it blocks others, and gives the resync a reason to run.
        S::add_bystander(self);
        until("every object to be counted", || {
            let of =
                |kind: &&str| metric(self.controller(), &["hawser_objects", &format!("\"{}\"", kind.to_lowercase())]);
            usize::try_from(S::KINDS.iter().map(of).sum::<i64>()) == Ok(self.objects().len())
        });
        check_rest(self.controller(), || [self.writes(), self.kubernetes_writes()].concat());
        for object in self.objects() {
            check_status(&self.cluster, &object);
        }
        assert!(!self.controller().log().contains("simulated-secret"), "the log holds a credential");
    }
}

impl<S: ControllerUnderTest> Drop for Scenario<S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.running.as_ref().map(Controller::log).unwrap_or_default());
            for object in self.objects() {
                println!("{}: {}", object["metadata"]["name"], object["status"]);
            }
        }
    }
}
