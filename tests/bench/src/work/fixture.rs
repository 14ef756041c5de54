//! One object for each controller, and the least that must be sent before its first cloud write.

use bench::Controller;
use harness::{
    Api,
    json::{items, text},
    karpenter::NODES,
    manifests, stackit,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{shares, shift};
use crate::{
    load::version,
    objects::{self, ACCOUNT, CLASSES, INGRESSES, SERVICES, SHARES, SHIFTED_ZONE},
    test_run::TestRun,
};

pub fn collection(controller: Controller) -> &'static str {
    match controller {
        Controller::Ram => SHARES,
        Controller::Aga => "/apis/aga.k8s.aws/v1beta1/namespaces/default/globalaccelerators",
        Controller::Zonalshift => "/apis/zonalshift.hawser.dev/v1alpha1/zonalshifts",
        Controller::Alb => INGRESSES,
    }
}

/// Sets up what the object of this `index` needs, and returns it. Each finds the cloud as the first did.
pub fn prepare(test: &TestRun<'_>, controller: Controller, index: usize) -> anyhow::Result<Value> {
    let (TestRun { cluster, cloud, .. }, name) = (test, format!("shop-{index}"));
    Ok(match controller {
        Controller::Ram => objects::share(index),
        Controller::Aga => {
            for earlier in items(&cloud.accelerator(ACCOUNT, "ListAccelerators", &json!({}))?, "/Accelerators") {
                cloud.withdraw("aws/accelerators", &json!({ "arn": text(earlier, "/AcceleratorArn") }))?;
            }
            objects::custom("aga.k8s.aws/v1beta1", "GlobalAccelerator", &name, &json!({ "name": name }))
        }
        Controller::Zonalshift => {
            let arn = objects::cluster_arn(index);
            cloud.steer("aws/managed-resources", &json!({ "arn": arn }))?;
            let spec = json!({ "resourceArn": arn, "awayFrom": SHIFTED_ZONE, "duration": "1h", "comment": name });
            objects::custom("zonalshift.hawser.dev/v1alpha1", "ZonalShift", &name, &spec)
        }
        Controller::Alb => {
            if index == 0 {
                cluster.api.create(NODES, &objects::node(0, 1))?;
                cluster.api.create(SERVICES, &objects::service(0))?;
                cluster.api.create(CLASSES, &manifests::class(manifests::CLASS, &[]))?;
            }
            manifests::ingress("default/shop", &[&format!("shop.test /{index} service-0")])
        }
    })
}

pub fn apply(test: &TestRun<'_>, controller: Controller, manifest: &Value) -> anyhow::Result<()> {
    let path = format!("{}/{}", collection(controller), text(manifest, "/metadata/name"));
    test.cluster.api.apply(&path, manifest, true).map(drop)
}

/// A live read, since only that justifies a write; the finalizer, where the object needs one; and the write.
pub fn baseline(test: &TestRun<'_>, api: &Api, controller: Controller, object: &Value) -> anyhow::Result<()> {
    let (name, id) = (text(object, "/metadata/name"), text(object, "/metadata/uid"));
    let claim = || shares::claim(api, collection(controller), object, "");
    match controller {
        Controller::Ram => shares::create(test, api, object).map(drop),
        Controller::Aga => {
            test.cloud.accelerator(ACCOUNT, "ListAccelerators", &json!({}))?;
            claim()?;
            let input = json!({ "Name": name, "IdempotencyToken": id });
            test.cloud.accelerator(ACCOUNT, "CreateAccelerator", &input).map(drop)
        }
        Controller::Zonalshift => {
            let arn = text(object, "/spec/resourceArn");
            shift::read_resource(test, arn)?;
            claim()?;
            shift::start(test, arn)
        }
        Controller::Alb => route(test, object),
    }
}

fn route(TestRun { project, .. }: &TestRun<'_>, ingress: &Value) -> anyhow::Result<()> {
    const PATH: &str = "load-balancers/shop";
    let rule = json!({ "path": { "prefix": format!("/{}", version(ingress)) }, "targetPool": "pool" });
    let http = json!({ "hosts": [{ "host": "shop.test", "rules": [rule] }] });
    let balancer = |live: &Value| {
        json!({
            "name": "shop",
            "version": live.get("version"),
            "networks": [{ "networkId": stackit::NETWORK, "role": "ROLE_LISTENERS_AND_TARGETS" }],
            "options": { "privateNetworkOnly": true },
            "listeners": [{ "name": "http", "port": 80, "protocol": "PROTOCOL_HTTP", "http": http }],
            "targetPools": [{ "name": "pool", "targetPort": 30080, "targets": [{ "displayName": "node", "ip": "10.1.0.1" }] }],
        })
    };
    match project.call(Method::GET, PATH, None) {
        Ok(live) => project.call(Method::PUT, PATH, Some(&balancer(&live))),
        Err(_) => project.call(Method::POST, "load-balancers", Some(&balancer(&Value::Null))),
    }
    .map(drop)
}
