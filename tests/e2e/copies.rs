//! A backup that is restored in a second cluster, with the same credentials and the same settings.

use std::{net::Ipv4Addr, sync::Arc};

use harness::{Cloud, Cluster, Controller, Launch, manifests, paths, stackit::Project};
use serde_json::{Value, json};

use crate::support::{ACCOUNT, FAST_TIMINGS, Object, assert_mentions, check_rest, until};

const EKS: &str = "arn:aws:eks:eu-west-1:111111111111:cluster/shop";

struct Site<'a> {
    cluster: Arc<Cluster>,
    cloud: &'a Cloud,
    project: &'a Project,
}

impl<'a> Site<'a> {
    fn new(cloud: &'a Cloud, project: &'a Project, node: u8) -> Self {
        let cluster = Arc::new(Cluster::start(paths::tool).unwrap());
        paths::CONTROLLERS.iter().try_for_each(|controller| cluster.install(controller)).unwrap();
        cluster.api.create("/api/v1/nodes", &manifests::node("worker", Ipv4Addr::new(10, 0, 0, node))).unwrap();
        let site = Self { cluster, cloud, project };
        site.create(&manifests::service("default/shop", Some(30_080), &[]));
        site.create(&manifests::ingress("default/shop", &["shop.test / shop"]));
        site
    }

    fn uid(&self) -> String {
        self.cluster.uid().unwrap()
    }

    fn create(&self, manifest: &Value) -> Object {
        Object::create(&self.cluster, manifests::path(manifest).rsplit_once('/').unwrap().0, manifest)
    }

    fn run(&self, binary: &str, flags: &[&str]) -> Controller {
        let mut command =
            Launch { binary, cluster: &self.cluster, cloud: self.cloud, account: ACCOUNT }.command().unwrap();
        Controller::start(command.envs(FAST_TIMINGS).envs(self.project.environment()).args(flags)).unwrap()
    }
}

fn manifest(version: &str, kind: &str, spec: &Value) -> Value {
    let metadata = json!({ "name": "shop", "namespace": (!kind.starts_with("Zonal")).then_some("default") });
    json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec })
}

fn backup(object: &Object) -> Value {
    let mut backup = object.get();
    backup["status"] = Value::Null;
    backup["metadata"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| ["name", "namespace", "annotations", "finalizers"].contains(&key.as_str()));
    backup
}

fn until_recorded_in(object: &Object, uid: &str) {
    object.until("the record to name its cluster", |object| {
        let annotations = &object["metadata"]["annotations"];
        let record = annotations["hawser.dev/record"].as_str().unwrap_or_default();
        let is_ready = object["kind"] == "IngressClass" && record.contains("settled")
            || crate::support::condition(object, "Ready")["status"] == "True";
        record.contains(uid) && is_ready && annotations["hawser.dev/claim"].is_null()
    });
}

#[test]
fn a_copy_writes_nothing_until_it_is_claimed_and_the_old_cluster_then_stands_down() {
    let cloud = Cloud::start().unwrap();
    cloud.steer("settings", &json!({ "settleMs": 100 })).unwrap();
    cloud.steer("aws/managed-resources", &json!({ "arn": EKS })).unwrap();
    let project = Project::new(&cloud).unwrap();
    let (old, new) = (Site::new(&cloud, &project, 1), Site::new(&cloud, &project, 2));
    let writes =
        || cloud.calls().unwrap().into_iter().filter(|call| call.write).map(|call| call.operation).collect::<Vec<_>>();
    let (ram, zonal) = ("ram.services.k8s.aws/v1alpha1", "zonalshift.hawser.dev/v1alpha1");
    let permission = json!({ "name": "shop", "resourceType": "ec2:IpamPool", "policyTemplate": r#"{"Effect":"Allow","Action":["ec2:Read"]}"# });
    let shift = json!({ "resourceArn": EKS, "awayFrom": "eu-west-1a", "duration": "1h" });

    // With the flag or the annotation, and whether the resource has a place for a mark.
    for (binary, manifest, by_flag, is_marked) in [
        ("ram-controller", manifest(ram, "ResourceShare", &json!({ "name": "shop" })), false, true),
        ("ram-controller", manifest(ram, "Permission", &permission), true, true),
        ("aga-controller", manifest("aga.k8s.aws/v1beta1", "GlobalAccelerator", &json!({})), false, true),
        ("alb-ingress-controller", manifests::class(manifests::CLASS, &[]), true, true),
        ("zonalshift-controller", manifest(zonal, "ZonalShift", &shift), false, false),
    ] {
        let (in_old, original) = (old.run(binary, &[]), old.create(&manifest));
        until_recorded_in(&original, &old.uid());
        check_rest(&in_old, writes);
        let (stored, before) = (backup(&original), writes());

        let mut in_new = new.run(binary, &[]);
        let drill = new.create(&stored);
        assert_mentions(&drill.event("OtherCluster"), &[&old.uid(), &format!("hawser.dev/claim={}", new.uid())]);
        drill.remove();
        assert_eq!(writes(), before, "{manifest}");

        drop(in_old);
        let copy = new.create(&stored);
        if by_flag {
            drop(in_new);
            in_new = new.run(binary, &[&format!("--claim-from={}", old.uid())]);
        } else {
            copy.annotate("hawser.dev/claim", new.uid());
        }
        until_recorded_in(&copy, &new.uid());
        check_rest(&in_new, writes);
        let claimed = writes();
        assert_eq!(claimed.len(), before.len() + usize::from(is_marked), "{claimed:?}");

        if is_marked {
            // Even with the flag the other way round.
            let _returned = old.run(binary, &[&format!("--claim-from={}", new.uid())]);
            assert_mentions(&original.event("OtherCluster"), &[&new.uid()]);
            original.remove();
            assert_eq!(writes(), claimed);
        }
        copy.remove();
        until("the claimed resource to be deleted", || writes().len() > claimed.len());
    }
    let truth = cloud.inspect("truth").unwrap();
    for kind in ["shares", "permissions", "accelerators", "loadBalancers"] {
        assert_eq!(truth[kind], json!([]));
    }
}

#[test]
fn the_same_manifests_in_a_second_cluster_take_nothing_from_the_first() {
    let cloud = Cloud::start().unwrap();
    let project = Project::new(&cloud).unwrap();
    let sites = [1, 2].map(|node| Site::new(&cloud, &project, node));
    let share = manifest("ram.services.k8s.aws/v1alpha1", "ResourceShare", &json!({ "name": "shop" }));
    for (binary, manifest, kind) in [
        ("ram-controller", share, "shares"),
        ("alb-ingress-controller", manifests::class(manifests::CLASS, &[]), "loadBalancers"),
    ] {
        for site in &sites {
            let _running = site.run(binary, &[]);
            until_recorded_in(&site.create(&manifest), &site.uid());
        }
        assert_eq!(cloud.inspect("truth").unwrap()[kind].as_array().unwrap().len(), 2);
    }

    // An accelerator is known by the cluster's name, which is the same in both.
    let accelerator = manifest("aga.k8s.aws/v1beta1", "GlobalAccelerator", &json!({}));
    let _running = sites.each_ref().map(|site| site.run("aga-controller", &[]));
    until_recorded_in(&sites[0].create(&accelerator), &sites[0].uid());
    let second = sites[1].create(&accelerator);
    second.reaches("OtherCluster");
    second.remove();
    assert_eq!(cloud.inspect("truth").unwrap()["accelerators"][0]["enabled"], true);
}
