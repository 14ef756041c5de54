//! The shared scenario, with a cluster to itself and a stand-in for Karpenter.

mod clusters;
mod console;
mod fleet;
mod workloads;

use std::{
    fs,
    ops::{Deref, DerefMut},
    process::Command,
    sync::Arc,
};

use harness::{
    Cloud, Cluster,
    karpenter::{self, Karpenter},
    paths,
};
use serde_json::{Value, json};

use super::{ACCOUNT, AUTOSHIFT, CLUSTER, NLB, POLICY, SHIFT};
use crate::support::{self, ControllerUnderTest, Object};

pub struct ZonalShift;

impl ControllerUnderTest for ZonalShift {
    const BINARY: &str = "zonalshift-controller";
    const API_VERSION: &str = "zonalshift.hawser.dev/v1alpha1";
    const KINDS: &[&str] = &[POLICY, SHIFT, AUTOSHIFT];
    const ENVIRONMENT: &[(&str, &str)] = &[("HAWSER_RELEASE_DELAY", "100ms"), ("AWS_REGION", "us-east-1")];
    const ACCOUNT: &str = ACCOUNT;
    const IS_NAMESPACED: bool = false;

    fn policy(_: &str) -> String {
        iam_policies().concat()
    }

    fn add_bystander(s: &support::Scenario<Self>) {
        let arn = format!("{CLUSTER}-bystander");
        s.steer("aws/managed-resources", &json!({ "arn": arn }));
        s.create(POLICY, "bystander", &json!({}), &json!({ "resourceArns": [arn] })).reaches("Following");
    }
}

pub fn iam_policies() -> [String; 3] {
    let read = |name| fs::read_to_string(paths::repository(&format!("deploy/iam/zonalshift-{name}.json"))).unwrap();
    ["policy", "shift", "autoshift"].map(read)
}

pub struct Scenario<'a> {
    shared: &'a mut support::Scenario<ZonalShift>,
    pub karpenter: &'a Karpenter,
    /// The nodes that the test means Karpenter to remove. Any other fails it.
    pub doomed: Vec<&'static str>,
}

/// ARC knows the cluster and the load balancer. There are no nodes, and no controller runs.
pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    let cluster = clusters::borrow();
    play(&cluster, test);
    clusters::give_back(cluster);
}

/// The same, with these CRDs for Karpenter's kinds.
pub fn scenario_with(crds: &str, test: impl FnOnce(&mut Scenario)) {
    play(&clusters::start(crds), test);
}

/// For a test that leaves pods or Services behind.
pub fn own_scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_with(karpenter::CRDS, test);
}

fn play(cluster: &Arc<Cluster>, test: impl FnOnce(&mut Scenario)) {
    let (karpenter, mut doomed) = (Karpenter::start(&cluster.api), Vec::new());
    support::Scenario::play(Arc::clone(cluster), Arc::new(Cloud::start().unwrap()), |shared| {
        let mut scenario = Scenario { shared, karpenter: &karpenter, doomed: Vec::new() };
        scenario.register(CLUSTER);
        scenario.register(NLB);
        test(&mut scenario);
        // The closing checks then also show that a restart undoes nothing that should stand.
        scenario.heal();
        scenario.run(&[]);
        doomed = scenario.doomed;
    });
    assert_eq!(karpenter.disrupted().unwrap(), doomed, "the nodes that Karpenter removed");
}

impl Deref for Scenario<'_> {
    type Target = support::Scenario<ZonalShift>;

    fn deref(&self) -> &Self::Target {
        self.shared
    }
}

impl DerefMut for Scenario<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.shared
    }
}

impl Scenario<'_> {
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.shared.command(ACCOUNT, arguments)
    }

    pub fn run(&mut self, flags: &[&str]) {
        self.shared.run(ACCOUNT, flags);
    }

    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, spec: &Value) -> Object {
        self.shared.create(kind, name, &json!({}), spec)
    }

    /// Starts the controller, and returns a policy for the cluster once ARC has answered it.
    #[track_caller]
    pub fn follow(&mut self, spec: Value) -> Object {
        self.follow_with(&[], spec)
    }

    #[track_caller]
    pub fn follow_with(&mut self, flags: &[&str], mut spec: Value) -> Object {
        self.run(flags);
        spec["resourceArns"] = json!([CLUSTER]);
        let policy = self.create(POLICY, "default", &spec);
        policy.reaches("Following");
        policy
    }

    pub fn list(&self, collection: &str) -> Vec<Value> {
        crate::support::items(&self.cluster, collection)
    }
}
