//! An accelerator whose every part changes, but for one endpoint on one port.

use std::sync::Arc;

use harness::{
    REGION,
    json::{at, items, text},
};
use serde_json::{Value, json};

use super::{name_for, words};
use crate::{
    oracle::Resource,
    scenario::{
        self, Clients, ControllerUnderTest, ExpectedState, LIFE, MAIN, NAMESPACE, Phase, Sample, Scenario,
        ScenarioSpec, manifest,
    },
};

const API: &str = "aga.k8s.aws/v1beta1";
const KIND: &str = "GlobalAccelerator";
const ACCOUNT: &str = "111111111111";
const ADDRESS: &str = "eipalloc-000000b2";

pub(super) const CONTROLLER: ControllerUnderTest = ControllerUnderTest {
    binary: "aga-controller",
    service: "globalaccelerator",
    policies: Some("aga"),
    values: "{}",
    environment: &[("HAWSER_CLUSTER_NAME", "prod")],
    kinds: &[("aga.hawser.dev/v1alpha1", "EndpointGroupBinding"), (API, KIND), ("v1", "Service")],
};

pub const ACCELERATOR: ScenarioSpec = ScenarioSpec {
    name: "aga/accelerator",
    controller: &CONTROLLER,
    account: ACCOUNT,
    phases: LIFE,
    kind: Some(KIND),
    annotations: || [scenario::controls(KIND), vec![(KIND, "hawser.dev/adopt".to_owned())]].concat(),
    set_up: |clients| Ok(Arc::new(Accelerator::new(clients)?)),
};

struct Accelerator {
    clients: Clients,
    /// Each load balancer's name and ARN. `blue` is also behind a Service.
    balancers: Vec<(&'static str, String)>,
}

impl Accelerator {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        let mut balancers = Vec::new();
        for name in ["blue", "green", "red"] {
            let arn =
                format!("arn:aws:elasticloadbalancing:{REGION}:{ACCOUNT}:loadbalancer/net/{name}/00000000000000a1");
            let dns_name = format!("{name}-00000000000000a1.elb.{REGION}.amazonaws.com");
            clients.cloud.steer("aws/load-balancers", &json!({ "arn": arn, "dnsName": dns_name }))?;
            if balancers.is_empty() {
                let spec = json!({ "type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{ "port": 443 }] });
                let service = manifest("v1", "Service", name, &spec);
                clients.apply(&service)?;
                let status = json!({ "status": { "loadBalancer": { "ingress": [{ "hostname": dns_name }] } } });
                clients.api.patch(&format!("{}/status", harness::manifests::path(&service)), &status)?;
            }
            balancers.push((name, arn));
        }
        clients.cloud.steer("aws/endpoints", &json!({ "id": ADDRESS, "region": "us-east-2" }))?;

        // Its namesake, with all the same tags but the cluster's.
        let made = clients.cloud.accelerator(
            ACCOUNT,
            "CreateAccelerator",
            &json!({ "Name": "shop", "IdempotencyToken": "1" }),
        )?;
        let tags = json!({
            "elbv2.k8s.aws/cluster": "staging",
            "elbv2.k8s.aws/cluster-region": REGION,
            "aga.k8s.aws/stack": format!("{NAMESPACE}/{MAIN}"),
            "aga.k8s.aws/resource": KIND,
        });
        clients
            .cloud
            .steer("aws/accelerator-tags", &json!({ "arn": at(&made, "/Accelerator/AcceleratorArn"), "tags": tags }))?;
        Ok(Self { clients, balancers })
    }

    fn by_arn(&self, name: &str) -> Value {
        let arn = self.balancers.iter().find(|(known, _)| *known == name).map(|(_, arn)| arn);
        json!({ "type": "EndpointID", "endpointID": arn })
    }

    fn first(&self) -> Value {
        let endpoints = json!([{ "type": "Service", "name": "blue", "weight": 100 }, self.by_arn("green")]);
        // Otherwise AWS takes the port that the listener had when the group was made.
        let home = json!({ "healthCheck": { "port": 443 }, "endpoints": endpoints });
        json!({
            "name": "shop",
            "tags": { "team": "web", "tier": "gold" },
            "flowLogs": { "enabled": false },
            "listeners": [
                { "protocol": "TCP", "portRanges": ports(&[80, 443]), "endpointGroups": [home] },
                { "protocol": "UDP", "portRanges": ports(&[53]), "endpointGroups": [{ "endpoints": [self.by_arn("green")] }] },
            ],
        })
    }

    fn second(&self) -> Value {
        let blue = json!({ "type": "Service", "name": "blue", "namespace": NAMESPACE, "weight": 50 });
        let home = json!({ "trafficDialPercentage": 80, "healthCheck": { "port": 443 }, "endpoints": [blue, self.by_arn("red")] });
        let away = json!({
            "region": "us-east-2",
            "portOverrides": [{ "listenerPort": 8443, "endpointPort": 9443 }],
            "healthCheck": { "protocol": "HTTPS", "port": 443, "path": "/up", "intervalSeconds": 10, "thresholdCount": 2 },
            "endpoints": [{ "type": "EndpointID", "endpointID": ADDRESS, "clientIPPreservationEnabled": false }],
        });
        json!({
            "name": "shop-2",
            "tags": { "team": "edge" },
            "flowLogs": { "enabled": true, "s3Bucket": "logs", "s3Prefix": "shop" },
            "listeners": [
                { "protocol": "TCP", "portRanges": ports(&[443, 8443]), "clientAffinity": "SOURCE_IP", "endpointGroups": [away, home] },
            ],
        })
    }
}

fn ports(numbers: &[u16]) -> Value {
    numbers.iter().map(|port| json!({ "fromPort": port, "toPort": port })).collect()
}

/// Such as `TCP 443 to blue`. A disabled accelerator has none.
fn routes(accelerator: &Value) -> Vec<String> {
    let mut routes = Vec::new();
    for listener in items(accelerator, "/listeners").iter().filter(|_| at(accelerator, "/enabled") == true) {
        for endpoint in items(listener, "/groups").iter().flat_map(|group| items(group, "/endpoints")) {
            let id = text(endpoint, "/id");
            let (protocol, name) = (text(listener, "/protocol"), id.split('/').nth(2).unwrap_or(id));
            let ranges = items(listener, "/ranges").iter();
            routes.extend(ranges.map(|range| format!("{protocol} {} to {name}", at(range, "/FromPort"))));
        }
    }
    routes
}

impl Scenario for Accelerator {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let (spec, ports, endpoints, other): (_, _, &[&str], _) = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Create => (self.first(), [80, 443], &["blue", "green"], Some("UDP 53 to green".to_owned())),
            _ => (self.second(), [443, 8443], &["blue", "red", ADDRESS], None),
        };
        let wants = ports.iter().flat_map(|port| endpoints.iter().map(move |name| format!("TCP {port} to {name}")));
        ExpectedState::new([manifest(API, KIND, MAIN, &spec)], wants.chain(other))
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let resource = |live: &Value| {
            let is_ours = text(live, "/tags/elbv2.k8s.aws~1cluster") == "prod";
            let owner = if is_ours { text(live, "/tags/aga.k8s.aws~1stack") } else { "" };
            let ids = [text(live, "/arn"), text(live, "/dnsLabel")]
                .into_iter()
                .chain(words(live, "/addresses/0/IpAddresses"));
            let mut settings = live.clone();
            // Turning flow logs off leaves their destination, as it is meant to.
            if at(live, "/flowLogs/FlowLogsEnabled") == false {
                scenario::set(&mut settings, "/flowLogs", json!("off"));
            }
            // A group may be made again, under another ARN.
            for listener in settings.get_mut("listeners").and_then(Value::as_array_mut).into_iter().flatten() {
                for group in listener.get_mut("groups").and_then(Value::as_array_mut).into_iter().flatten() {
                    scenario::set(group, "/arn", Value::Null);
                }
            }
            // Routes of the objects with odd values are not the scenario's.
            let serves = routes(live).into_iter().filter(|_| owner.ends_with(MAIN)).collect();
            let ids = ids.map(str::to_owned).collect();
            Resource { name: name_for("accelerator", owner), ids, is_replaceable: false, serves, settings }
        };
        Ok(items(&self.clients.truth()?, "/accelerators").iter().map(resource).collect())
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let rest = json!({
            "ipAddresses": ["203.0.113.7"],
            "delegations": [{ "region": "us-east-2", "cluster": "us", "namespace": "shop" }],
            "dns": { "hostnames": ["shop.example.com"] },
        });
        let specs = [self.second(), self.first(), rest];
        Ok(specs.map(|spec| vec![manifest(API, KIND, name, &spec)]).into())
    }
}
