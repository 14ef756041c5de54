//! The cluster's pods.

use serde_json::{Value, json};

use super::Scenario;
use crate::support::{Object, Output, output};

impl Scenario<'_> {
    /// A pod of the Deployment `app`. Without a node, it is Pending. `spec` is merged into a small one.
    #[track_caller]
    pub fn pod(&self, app: &str, node: Option<&str>, spec: &Value) -> Object {
        let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{app}-5d8f"), "uid": app, "controller": true });
        let metadata = json!({ "labels": { "app": app, "pod-template-hash": "5d8f" }, "ownerReferences": [owner] });
        let mut pod = json!({ "metadata": metadata, "spec": Self::requesting("10m") });
        pod["spec"].as_object_mut().unwrap().extend(spec.as_object().cloned().unwrap());
        pod["spec"]["nodeName"] = json!(node);
        pod["spec"]["terminationGracePeriodSeconds"] = json!(0);
        let collection = format!("/api/v1/namespaces/{}/pods", self.namespace);
        pod["metadata"]["name"] = json!(format!("{app}-{:x}", fastrand::u64(..)));
        Object::create(&self.cluster, &collection, &pod)
    }

    pub fn requesting(cpu: &str) -> Value {
        json!({ "containers": [{ "name": "main", "image": "none", "resources": { "requests": { "cpu": cpu, "memory": "16Mi" } } }] })
    }

    /// A bound claim whose volume is in this zone. Returns the part of a pod's spec that mounts it.
    pub fn volume(&self, name: &str, zone: &str) -> Value {
        let (size, modes) = (json!({ "storage": "1Gi" }), json!(["ReadWriteOnce"]));
        let rule = json!({ "key": crate::zonalshift::ZONE, "operator": "In", "values": [zone] });
        let volume = json!({
            "capacity": size,
            "accessModes": modes,
            "csi": { "driver": "ebs.csi.aws.com", "volumeHandle": name },
            "claimRef": { "namespace": self.namespace, "name": name },
            "nodeAffinity": { "required": { "nodeSelectorTerms": [{ "matchExpressions": [rule] }] } },
        });
        Object::create(
            &self.cluster,
            "/api/v1/persistentvolumes",
            &json!({ "metadata": { "name": name }, "spec": volume }),
        );
        let metadata = json!({ "name": name, "annotations": { "pv.kubernetes.io/bind-completed": "yes" } });
        let claim = json!({ "accessModes": modes, "resources": { "requests": size }, "volumeName": name });
        let collection = format!("/api/v1/namespaces/{}/persistentvolumeclaims", self.namespace);
        Object::create(&self.cluster, &collection, &json!({ "metadata": metadata, "spec": claim }));
        json!({ "volumes": [{ "name": "data", "persistentVolumeClaim": { "claimName": name } }] })
    }

    pub fn cli(&self, arguments: &[&str]) -> Output {
        output(&mut self.command(arguments))
    }

    /// The warnings of a rehearsal for `us-east-1a`.
    pub fn findings(&self) -> Vec<String> {
        let plan: Value =
            serde_json::from_str(&self.cli(&["plan", "--away-from=us-east-1a", "-o", "json"]).stdout).unwrap();
        serde_json::from_value(plan["objects"][0]["warnings"].clone()).unwrap()
    }
}
