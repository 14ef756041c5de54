//! What the work is made of.

use std::net::Ipv4Addr;

use harness::{REGION, karpenter, manifests};
use serde_json::{Map, Value, json};

pub const ACCOUNT: &str = "111111111111";
/// In the owner's Organization.
pub const PRINCIPALS: [&str; 2] = ["222222222222", "333333333333"];

pub const SHARES: &str = "/apis/ram.services.k8s.aws/v1alpha1/namespaces/default/resourceshares";
pub const POLICIES: &str = "/apis/zonalshift.hawser.dev/v1alpha1/zonalshiftpolicies";
pub const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
pub const INGRESSES: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";
pub const SERVICES: &str = "/api/v1/namespaces/default/services";

/// The id of `us-east-1a`, which has the nodes whose index is a multiple of three.
pub const SHIFTED_ZONE: &str = "use1-az4";

pub fn custom(api_version: &str, kind: &str, name: &str, spec: &Value) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

pub fn share_name(index: usize) -> String {
    format!("share-{index}")
}

pub fn share(index: usize) -> Value {
    let resources = [0, 1].map(|nth| format!("arn:aws:ec2:{REGION}:{ACCOUNT}:prefix-list/pl-{index:016x}{nth}"));
    let spec = json!({ "name": share_name(index), "principals": PRINCIPALS, "resourceARNs": resources });
    custom("ram.services.k8s.aws/v1alpha1", "ResourceShare", &share_name(index), &spec)
}

pub fn cluster_arn(index: usize) -> String {
    format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/shop-{index}")
}

pub fn policy() -> Value {
    custom("zonalshift.hawser.dev/v1alpha1", "ZonalShiftPolicy", "shop", &json!({ "resourceArns": [cluster_arn(0)] }))
}

pub fn service(index: usize) -> Value {
    manifests::service(&format!("default/service-{index}"), None, &[])
}

pub fn pool_name(index: usize) -> String {
    format!("pool-{index}")
}

pub fn node_name(index: usize) -> String {
    format!("ip-{}.ec2.internal", node_address(index).to_string().replace('.', "-"))
}

/// Not on loopback, so the simulator never dials it.
fn node_address(index: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(0x0a01_0001 + u32::try_from(index).unwrap_or_default())
}

pub fn node_conditions(second: usize) -> Value {
    let states = [("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False"), ("Ready", "True")];
    json!(states.map(|(type_, status)| json!({
        "type": type_,
        "status": status,
        "reason": format!("Kubelet{type_}"),
        "message": format!("kubelet is posting its {type_} status"),
        "lastHeartbeatTime": format!("2030-01-01T00:00:{second:02}Z"),
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    })))
}

/// As large as one that Karpenter launched on EKS: 30 labels, 25 images, and about 12 KB in all.
pub fn node(index: usize, pools: usize) -> Value {
    let (name, zone) = (node_name(index), ["a", "b", "c"].get(index % 3).copied().unwrap_or_default());
    let mut node = karpenter::node(zone, Some(&pool_name(index / 3 % pools)));
    let mut labels = node.pointer_mut("/metadata/labels").map(Value::take).unwrap_or_default();
    if let Value::Object(labels) = &mut labels {
        labels.insert("kubernetes.io/hostname".to_owned(), json!(name));
        let of_instance =
            |nth| (format!("karpenter.k8s.aws/instance-trait-{nth}"), json!(format!("m7i-{}", index % 97)));
        labels.extend((0..26).map(of_instance));
    }
    let annotation = |nth| (format!("node.example.test/note-{nth}"), json!(format!("{index:040x}")));
    let image = |nth: usize| {
        let repository = format!("images.example.test/platform/workload-{nth}");
        json!({ "names": [format!("{repository}@sha256:{nth:064x}"), format!("{repository}:v1.{nth}.0")], "sizeBytes": 1 << 26 })
    };
    let room = json!({ "cpu": "16", "memory": "64Gi", "pods": "234", "ephemeral-storage": "100Gi" });
    json!({
        "metadata": { "name": name, "labels": labels, "annotations": (0..6).map(annotation).collect::<Map<_, _>>() },
        "spec": { "providerID": format!("aws:///us-east-1{zone}/i-{index:017x}") },
        "status": {
            "addresses": [{ "type": "InternalIP", "address": node_address(index) }, { "type": "Hostname", "address": name }],
            "capacity": room,
            "allocatable": room,
            "conditions": node_conditions(0),
            "images": (0..25).map(image).collect::<Value>(),
            "nodeInfo": { "machineID": format!("{index:032x}"), "kubeletVersion": "v1.34.3", "osImage": "Bottlerocket" },
        },
    })
}
