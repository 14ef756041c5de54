//! Classes, each with an Ingress whose routes rest on STACKIT's defaults.

use harness::{manifests, pki::Authority, stackit::NETWORK};
use reqwest::Method;
use serde_json::{Value, json};

use super::Recorder;
use crate::support::{output, text, until};

fn ingress(class: &str, lines: &[&str]) -> Value {
    let mut ingress = manifests::ingress(&format!("default/{class}"), lines);
    ingress["spec"]["ingressClassName"] = json!(class);
    ingress
}

pub fn tell(r: &mut Recorder<'_>) {
    r.create(&manifests::node("worker", [10, 0, 0, 1].into()));
    r.create(&manifests::service("default/home", Some(30001), &[]));
    r.create(&manifests::service("default/api", Some(30002), &["target-pool-tls-skip-certificate-validation: true"]));
    r.create(&manifests::secret("default/tls", &Authority::new("Test CA").unwrap().issue(&["shop.test"]).unwrap()));
    let rich = [
        "tls tls",
        "shop.test / home",
        "shop.test ~/about home",
        "shop.test =/api api",
        "shop.test /staff missing",
        "default home",
        "cookie-persistence-name: seat",
        "websockets: true",
        "nginx.ingress.kubernetes.io/proxy-body-size: 8m",
    ];
    for class in ["settled", "drifted"] {
        r.create(&ingress(class, &rich));
        r.create(&manifests::class(class, &["allowed-source-ranges: 10.0.0.0/8"]));
    }

    // One as STACKIT's controller leaves it, and one that was retained and is taken up by its id.
    let retained = "11111111-1111-4111-8111-111111111111";
    let mut peers = manifests::class("taken-over", &[]);
    peers["metadata"]["finalizers"] = json!(["stackit.cloud/alb-ingress"]);
    for class in [peers, manifests::class("adopted", &[&format!("hawser.dev/id: {retained}")])] {
        let (name, path) = (text(&class["metadata"]["name"]), r.create(&class));
        let id = if name == "adopted" { retained.to_owned() } else { text(&r.site.get(&path)["metadata"]["uid"]) };
        r.create(&ingress(&name, &["shop.test ~/about home"]));
        let host =
            json!({ "host": "shop.test", "rules": [{ "path": { "exactMatch": "/about" }, "targetPool": "theirs" }] });
        let balancer = json!({
            "name": format!("k8s-ingress-{id}-{name}"), "labels": { "alb-ingress-controller-ingress-class-uid": id },
            "networks": [{ "networkId": NETWORK, "role": "ROLE_LISTENERS_AND_TARGETS" }], "options": { "ephemeralAddress": true },
            "listeners": [{ "name": "port-80", "port": 80, "protocol": "PROTOCOL_HTTP", "http": { "hosts": [host] } }],
            "targetPools": [{ "name": "theirs", "targetPort": 30001, "targets": [{ "displayName": "worker", "ip": "10.0.0.1" }] }],
        });
        r.site.project.call(Method::POST, "load-balancers", Some(&balancer)).unwrap();
    }
    r.settle();

    let balancers = r.site.project.load_balancers().unwrap();
    let mut body = balancers.into_iter().find(|live| text(&live["name"]).ends_with("drifted")).unwrap();
    let read_only =
        ["status", "errors", "privateAddress", "externalAddress", "loadBalancerSecurityGroup", "targetSecurityGroup"];
    body.as_object_mut().unwrap().retain(|key, _| !read_only.contains(&key.as_str()));
    body["options"]["accessControl"]["allowedSourceRanges"] = json!(["10.1.0.0/16"]);
    r.site.project.call(Method::PUT, &format!("load-balancers/{}", text(&body["name"])), Some(&body)).unwrap();
    until("the drift to be held", || {
        output(&mut r.site.cluster.kubectl(&["get", "events"])).stdout.contains("Drifted")
    });

    r.create(&ingress("unanswered", &["shop.test ~/about home"]));
    r.cut_off(&[("CreateLoadBalancer", manifests::class("unanswered", &[]))]);
}
