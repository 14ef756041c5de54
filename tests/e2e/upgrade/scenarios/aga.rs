//! Accelerators.

use harness::REGION;
use serde_json::{Value, json};

use super::{Recorder, manifest};
use crate::support::{ACCOUNT, text};

fn accelerator(name: &str, listeners: &Value) -> Value {
    manifest("aga.k8s.aws/v1beta1", "GlobalAccelerator", name, json!({ "name": name, "listeners": listeners }))
}

pub fn tell(r: &mut Recorder<'_>) {
    let call =
        |r: &Recorder<'_>, operation, input: Value| r.site.cloud.accelerator(ACCOUNT, operation, &input).unwrap();
    let balancer = r
        .site
        .cloud
        .register("aws/load-balancers", &json!({ "region": REGION, "name": "web", "type": "network" }))
        .unwrap();
    let spec = json!({ "type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{ "port": 443 }] });
    let service = r.create(&manifest("v1", "Service", "web", spec));
    r.set_status(&service, &json!({ "loadBalancer": { "ingress": [{ "hostname": balancer["dnsName"] }] } }));
    let near = json!({ "endpoints": [{ "type": "Service", "name": "web", "weight": 7 }] });
    let elsewhere = format!("arn:aws:elasticloadbalancing:us-east-2:{ACCOUNT}:loadbalancer/app/far/00000000000000b2");
    let far = json!({ "region": "us-east-2", "trafficDialPercentage": 0, "endpoints": [{ "type": "EndpointID", "endpointID": elsewhere }] });
    let listeners = json!([{ "protocol": "TCP", "portRanges": [{ "fromPort": 443, "toPort": 443 }], "endpointGroups": [near, far] }]);

    let [adopted, taken_over] = ["adopted", "taken-over"].map(|name| {
        call(r, "CreateAccelerator", json!({ "Name": name, "IdempotencyToken": name }))["Accelerator"]["AcceleratorArn"].take()
    });
    let mut claimant = accelerator("adopted", &listeners);
    claimant["metadata"]["annotations"] = json!({ "hawser.dev/adopt": adopted });
    r.create(&claimant);

    let tags = json!({
        "elbv2.k8s.aws/cluster": "prod",
        "elbv2.k8s.aws/cluster-region": REGION,
        "aga.k8s.aws/stack": "default/taken-over",
        "aga.k8s.aws/resource": "GlobalAccelerator",
    });
    r.site.cloud.steer("aws/accelerator-tags", &json!({ "arn": taken_over, "tags": tags })).unwrap();
    let mut peers = accelerator("taken-over", &listeners);
    peers["metadata"]["finalizers"] = json!(["aga.k8s.aws/resources"]);
    let path = r.create(&peers);
    r.set_status(&path, &json!({ "acceleratorARN": taken_over }));

    let [_, drifted] = ["settled", "drifted"].map(|name| r.create(&accelerator(name, &listeners)));
    r.settle();
    let arn = text(&r.site.get(&drifted)["status"]["acceleratorARN"]);
    call(r, "UpdateAccelerator", json!({ "AcceleratorArn": arn, "Name": "renamed" }));
    r.until_drifted(&drifted);

    r.cut_off(&[("CreateAccelerator", accelerator("unanswered", &Value::Null))]);
}
