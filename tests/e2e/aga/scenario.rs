//! What a scenario is for aga-controller: its objects, and the view from AWS's console.

use std::{fs, sync::Arc};

use harness::{Cloud, Cluster, REGION, paths};
use serde_json::{Value, json};

use super::{BINDING, KIND, READY, with};
use crate::support::{self, ACCOUNT, ControllerUnderTest, Object, text};

pub struct Aga;

pub type Scenario = support::Scenario<Aga>;

pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_in(support::shared_cluster(), test);
}

pub fn own_cluster() -> Arc<Cluster> {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install(Aga::BINARY).unwrap();
    Arc::new(cluster)
}

pub fn scenario_in(cluster: Arc<Cluster>, test: impl FnOnce(&mut Scenario)) {
    Scenario::play(cluster, Arc::new(Cloud::start().unwrap()), |s| {
        s.steer("settings", &json!({ "settleMs": 200 }));
        test(s);
        s.steer("settings", &json!({ "settleMs": 0 }));
    });
}

impl ControllerUnderTest for Aga {
    const BINARY: &str = "aga-controller";
    const API_VERSION: &str = "aga.k8s.aws/v1beta1";
    const KINDS: &[&str] = &[KIND, BINDING];
    const ENVIRONMENT: &[(&str, &str)] = &[("HAWSER_CLUSTER_NAME", "prod")];

    fn api_version(kind: &str) -> &'static str {
        if kind == BINDING { "aga.hawser.dev/v1alpha1" } else { Self::API_VERSION }
    }

    fn values(scenario: &Scenario, _: &[&str]) -> Value {
        if scenario.assumed.is_empty() {
            json!({})
        } else {
            json!({ "enableCARM": true, "roleMapNamespace": scenario.namespace })
        }
    }

    fn policy(_: &str) -> String {
        let read = |name| fs::read_to_string(paths::repository(&format!("deploy/iam/{name}.json"))).unwrap();
        ["aga", "aga-flow-logs", "ram-assume-roles"].map(read).concat()
    }

    fn add_bystander(scenario: &Scenario) {
        scenario.accelerator("bystander", &json!({})).reaches(READY);
    }
}

/// A Service, Ingress or Gateway, and its load balancer.
pub struct Backend {
    pub object: Object,
    pub arn: String,
    pub hostname: String,
    cluster: Arc<Cluster>,
}

impl Backend {
    pub fn report(&self, status: &Value) {
        self.cluster.api.patch(&format!("{}/status", self.object.path()), &json!({ "status": status })).unwrap();
    }

    pub fn report_entries(&self, entries: &Value) {
        self.report(&json!({ "loadBalancer": { "ingress": entries } }));
    }
}

impl Scenario {
    #[track_caller]
    pub fn accelerator(&self, name: &str, spec: &Value) -> Object {
        self.create(KIND, name, &json!({}), spec)
    }

    /// Starts the controller, and returns the object `shop` and its ARN once it is ready.
    #[track_caller]
    pub fn deployed(&mut self, spec: &Value) -> (Object, String) {
        self.run(ACCOUNT, &[]);
        let shop = self.accelerator("shop", spec);
        let arn = text(&shop.reaches(READY)["status"]["acceleratorARN"]);
        self.cloud.clear("calls").unwrap();
        (shop, arn)
    }

    /// Starts the controller, and returns after its only resync, so that all later calls are a reconcile's.
    pub fn run_without_resync(&mut self) {
        self.run(ACCOUNT, &["--sweep-interval=1h"]);
        support::until("the first resync", || support::metric(self.controller(), &["hawser_sweeps_total"]) > 0);
    }

    /// Registers a network load balancer, or changes one. Returns its ARN and hostname.
    pub fn load_balancer(&self, name: &str, traits: Value) -> (String, String) {
        let plain = json!({ "region": REGION, "name": name, "type": "network" });
        let made = self.cloud.register("aws/load-balancers", &with(plain, traits)).unwrap();
        (text(&made["arn"]), text(&made["dnsName"]))
    }

    pub fn service(&self, name: &str) -> Backend {
        self.backend("Service", &self.namespace, name, json!({}))
    }

    /// It serves TCP 443, and its status names a load balancer with these `traits`.
    pub fn backend(&self, kind: &str, namespace: &str, name: &str, traits: Value) -> Backend {
        // In an account no two have one name, and the cluster has other tests' objects too.
        let (arn, hostname) = self.load_balancer(&format!("{name}-{}", self.namespace), traits);
        let entry = json!({ "hostname": hostname, "ports": [{ "port": 443, "protocol": "TCP" }] });
        let balanced = json!({ "loadBalancer": { "ingress": [entry] } });
        let (version, plural, spec, status) = match kind {
            "Service" => {
                let ports = json!([{ "port": 443 }]);
                let spec = json!({ "type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": ports });
                ("v1", "services", spec, balanced)
            }
            "Ingress" => {
                let spec = json!({ "defaultBackend": { "service": { "name": "any", "port": { "number": 80 } } } });
                ("networking.k8s.io/v1", "ingresses", spec, balanced)
            }
            _ => {
                let listener = json!({ "name": "a", "port": 443, "protocol": "HTTP" });
                let spec = json!({ "gatewayClassName": "any", "listeners": [listener] });
                let status = json!({ "addresses": [{ "type": "Hostname", "value": hostname }] });
                ("gateway.networking.k8s.io/v1", "gateways", spec, status)
            }
        };
        let collection =
            format!("/{}/{version}/namespaces/{namespace}/{plural}", if version == "v1" { "api" } else { "apis" });
        let manifest = json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name }, "spec": spec });
        let object = Object::create(&self.cluster, &collection, &manifest);
        let backend = Backend { object, arn, hostname, cluster: Arc::clone(&self.cluster) };
        backend.report(&status);
        backend
    }

    pub fn write_status(&self, object: &Object, status: &Value) {
        self.cluster.api.patch(&format!("{}/status", object.path()), &json!({ "status": status })).unwrap();
    }

    /// None lets it follow its load balancer again.
    pub fn set_health(&self, id: &str, state: Option<&str>) {
        self.steer("aws/endpoint-health", &json!({ "id": id, "state": state }));
    }

    pub fn delete_load_balancer(&self, arn: &str) {
        self.cloud.withdraw("aws/load-balancers", &json!({ "arn": arn })).unwrap();
    }

    /// Requires that a whole resync makes no write, in the cloud or the cluster.
    pub fn rests(&self) {
        support::check_rest(self.controller(), || [self.writes(), self.kubernetes_writes()].concat());
    }

    /// Holds every deployment until the clock is advanced by an hour.
    pub fn slow_down(&self) {
        self.steer("settings", &json!({ "settleMs": 3_000_000 }));
    }

    #[track_caller]
    pub fn console(&self, operation: &str, input: &Value) -> Value {
        self.cloud.accelerator(ACCOUNT, operation, input).unwrap()
    }

    /// An accelerator that somebody else made.
    pub fn made_in_console(&self, name: &str, tags: &Value) -> String {
        let input = json!({ "Name": name, "IdempotencyToken": name });
        let arn = text(&self.console("CreateAccelerator", &input)["Accelerator"]["AcceleratorArn"]);
        self.tag(&arn, tags);
        arn
    }

    pub fn tracking_tags(&self, cluster: &str, name: &str) -> Value {
        json!({
            "elbv2.k8s.aws/cluster": cluster,
            "elbv2.k8s.aws/cluster-region": REGION,
            "aga.k8s.aws/stack": format!("{}/{name}", self.namespace),
            "aga.k8s.aws/resource": KIND,
        })
    }

    /// With the mark that a create or an adoption adds.
    pub fn marked_tags(&self, cluster: &str, name: &str) -> Value {
        with(self.tracking_tags(cluster, name), json!({ "hawser.dev/cluster-uid": self.cluster.uid().unwrap() }))
    }

    pub fn tag(&self, arn: &str, tags: &Value) {
        self.steer("aws/accelerator-tags", &json!({ "arn": arn, "tags": tags }));
    }

    pub fn delete_in_console(&self, arn: &str) {
        self.cloud.withdraw("aws/accelerators", &json!({ "arn": arn })).unwrap();
    }

    fn list(&self, plural: &str, parent: Value) -> Vec<Value> {
        items(&self.console(&format!("List{plural}"), &with(parent, json!({ "MaxResults": 100 })))[plural])
    }

    pub fn arns(&self) -> Vec<String> {
        sorted(self.list("Accelerators", json!({})).iter().map(|listed| text(&listed["AcceleratorArn"])))
    }

    pub fn live(&self, arn: &str) -> Value {
        self.console("DescribeAccelerator", &json!({ "AcceleratorArn": arn }))["Accelerator"].take()
    }

    pub fn live_tags(&self, arn: &str) -> Value {
        let listed = items(&self.console("ListTagsForResource", &json!({ "ResourceArn": arn }))["Tags"]);
        listed.iter().map(|tag| (text(&tag["Key"]), tag["Value"].clone())).collect()
    }

    /// Of an accelerator that has just one.
    pub fn live_group(&self, arn: &str) -> Value {
        let listener = self.list("Listeners", json!({ "AcceleratorArn": arn })).remove(0);
        self.list("EndpointGroups", json!({ "ListenerArn": listener["ListenerArn"] })).remove(0)
    }

    /// A line for each listener, like `TCP 80,443 | eu-west-1 50% 80>8080 blue=128`. Defaults are left
    /// out, and `!` marks an endpoint without client IP preservation.
    pub fn layout(&self, arn: &str) -> Vec<String> {
        let describe = |listener: &Value| {
            let ranges = sorted(items(&listener["PortRanges"]).iter().map(|range| {
                match (&range["FromPort"], &range["ToPort"]) {
                    (from, to) if from == to => from.to_string(),
                    (from, to) => format!("{from}-{to}"),
                }
            }));
            let sticky = if listener["ClientAffinity"] == "NONE" { "" } else { " sticky" };
            let input = json!({ "ListenerArn": listener["ListenerArn"] });
            // The listener may have been deleted since it was listed.
            let listed = self.cloud.accelerator(ACCOUNT, "ListEndpointGroups", &input).ok()?;
            let groups = sorted(items(&listed["EndpointGroups"]).iter().map(describe_group)).concat();
            Some(format!("{} {}{sticky}{groups}", text(&listener["Protocol"]), ranges.join(",")))
        };
        let read = || self.list("Listeners", json!({ "AcceleratorArn": arn })).iter().map(&describe).collect();
        sorted(support::until_some::<Vec<_>>("a steady view", read).into_iter())
    }

    #[track_caller]
    pub fn until_layout(&self, arn: &str, expected: &[&str]) {
        support::until(&format!("the layout {expected:?}"), || self.layout(arn) == expected);
    }
}

fn describe_group(group: &Value) -> String {
    let dial = group["TrafficDialPercentage"].as_f64().filter(|dial| *dial < 100.0).map(|dial| format!(" {dial}%"));
    let port_override = |entry: &Value| format!(" {}>{}", entry["ListenerPort"], entry["EndpointPort"]);
    let endpoint = |endpoint: &Value| {
        let (id, mark) =
            (text(&endpoint["EndpointId"]), if endpoint["ClientIPPreservationEnabled"] == true { "" } else { "!" });
        let name = id.split('/').nth(2).unwrap_or(&id).split("-test-").next().unwrap();
        format!(" {name}={}{mark}", endpoint["Weight"])
    };
    let overrides = sorted(items(&group["PortOverrides"]).iter().map(port_override)).concat();
    let endpoints = sorted(items(&group["EndpointDescriptions"]).iter().map(endpoint)).concat();
    format!(" | {}{}{overrides}{endpoints}", text(&group["EndpointGroupRegion"]), dial.unwrap_or_default())
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}
