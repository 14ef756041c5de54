//! A guest's group in an accelerator that no object owns. Its only load balancer is replaced.

use std::sync::Arc;

use harness::{
    REGION,
    json::{at, items, text},
};
use serde_json::{Value, json};

use super::{aga::CONTROLLER, name_for};
use crate::{
    oracle::Resource,
    scenario::{self, Clients, ExpectedState, LIFE, MAIN, NAMESPACE, Phase, Sample, Scenario, ScenarioSpec, manifest},
};

const API: &str = "aga.hawser.dev/v1alpha1";
const KIND: &str = "EndpointGroupBinding";
const ACCOUNT: &str = "111111111111";

pub const BINDING: ScenarioSpec = ScenarioSpec {
    name: "aga/binding",
    controller: &CONTROLLER,
    account: ACCOUNT,
    phases: LIFE,
    kind: Some(KIND),
    annotations: || [scenario::controls(KIND), vec![(KIND, "hawser.dev/allow-traffic-loss".to_owned())]].concat(),
    set_up: |clients| Ok(Arc::new(Binding::new(clients)?)),
};

struct Binding {
    clients: Clients,
    accelerator: String,
}

fn balancer(region: &str, name: &str) -> String {
    format!("arn:aws:elasticloadbalancing:{region}:{ACCOUNT}:loadbalancer/net/{name}/00000000000000a1")
}

impl Binding {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        let console = |operation, input: Value| clients.cloud.accelerator(ACCOUNT, operation, &input);
        for colour in ["blue", "green"] {
            clients.cloud.steer(
                "aws/load-balancers",
                &json!({ "arn": balancer(REGION, colour), "tags": { "colour": colour } }),
            )?;
        }
        clients.cloud.steer("aws/load-balancers", &json!({ "arn": balancer("us-east-2", "theirs") }))?;
        let tags = json!([{ "Key": format!("hawser.dev/delegate/{REGION}"), "Value": format!("prod/{NAMESPACE}") }]);
        let made = console("CreateAccelerator", json!({ "Name": "shop", "IdempotencyToken": "1", "Tags": tags }))?;
        let accelerator = text(&made, "/Accelerator/AcceleratorArn").to_owned();
        // The second is for the objects with odd values.
        for port in [443, 80] {
            let ranges = json!([{ "FromPort": port, "ToPort": port }]);
            let token = port.to_string();
            let listener = console(
                "CreateListener",
                json!({ "AcceleratorArn": accelerator, "Protocol": "TCP", "PortRanges": ranges, "IdempotencyToken": token }),
            )?;
            let group = json!({
                "ListenerArn": at(&listener, "/Listener/ListenerArn"),
                "EndpointGroupRegion": "us-east-2",
                "EndpointConfigurations": [{ "EndpointId": balancer("us-east-2", "theirs") }],
                "IdempotencyToken": token,
            });
            console("CreateEndpointGroup", group)?;
        }
        Ok(Self { clients, accelerator })
    }

    fn spec(&self, port: u16, colour: &str, dial: u8) -> Value {
        json!({
            "acceleratorARN": self.accelerator,
            "listener": { "protocol": "TCP", "port": port },
            "trafficDialPercentage": dial,
            "endpoints": [{ "type": "LoadBalancerSelector", "matchTags": { "colour": colour }, "weight": 10 }],
        })
    }
}

impl Scenario for Binding {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let (colour, dial) = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Create => ("blue", 100),
            _ => ("green", 50),
        };
        ExpectedState::new([manifest(API, KIND, MAIN, &self.spec(443, colour, dial))], ["traffic", colour])
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let (truth, mut resources) = (self.clients.truth()?, Vec::new());
        for listener in items(&truth, "/accelerators/0/listeners") {
            let port = at(listener, "/ranges/0/FromPort");
            for group in items(listener, "/groups") {
                let is_main = text(group, "/region") == REGION && port == 443;
                let owner = match text(group, "/region") {
                    _ if is_main => format!("{NAMESPACE}/{MAIN}"),
                    REGION => format!("{NAMESPACE}/other"),
                    _ => String::new(),
                };
                let names =
                    items(group, "/endpoints").iter().filter_map(|endpoint| text(endpoint, "/id").split('/').nth(2));
                let serves = names.flat_map(|name| ["traffic", name]).filter(|_| is_main).map(str::to_owned).collect();
                let name = name_for(&format!("group on {port}"), &owner);
                let ids = [text(group, "/arn"), text(&truth, "/accelerators/0/dnsLabel")].map(str::to_owned).into();
                resources.push(Resource { name, ids, is_replaceable: false, serves, settings: group.clone() });
            }
        }
        Ok(resources)
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let mut spec = self.spec(80, "blue", 100);
        scenario::set(&mut spec, "/region", json!(REGION));
        scenario::set(&mut spec, "/portOverrides", json!([{ "listenerPort": 80, "endpointPort": 8080 }]));
        Ok(vec![vec![manifest(API, KIND, name, &spec)]])
    }
}
