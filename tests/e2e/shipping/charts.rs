//! The charts, on a real API server.

use std::fs;

use harness::{Cluster, paths};
use serde_json::{Value, json};

use super::helm::{AGA, RAM, bare, helm, succeeds};
use crate::support::{assert_mentions, items, output, upstream};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[test]
fn the_charts_install_side_by_side_upgrade_and_uninstall() {
    let cluster = Cluster::start(paths::tool).unwrap();
    let labels = json!({ "pod-security.kubernetes.io/enforce": "restricted" });
    cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": "infra", "labels": labels } })).unwrap();
    let deployments = "/apis/apps/v1/namespaces/infra/deployments";

    for controller in paths::CONTROLLERS {
        succeeds(helm(None, &["lint", "--strict"], controller, &json!({})));
        let notes = succeeds(helm(Some(&cluster), &["install", controller, "-n=infra"], controller, &json!({})));
        assert_mentions(&notes, &[&format!("kubectl exec -n infra deploy/{controller} -- {controller} doctor")]);
        let values = json!({ "replicaCount": 3, "podDisruptionBudget": { "enabled": true, "minAvailable": 1 } });
        succeeds(helm(Some(&cluster), &["upgrade", controller, "-n=infra"], controller, &values));
    }
    let installed = items(&cluster, deployments);
    assert_eq!(installed.len(), paths::CONTROLLERS.len() + 1);
    for deployment in installed {
        let is_responder = deployment["metadata"]["name"] == "alb-ingress-controller-responder";
        assert_eq!(deployment["spec"]["replicas"], if is_responder { 2 } else { 3 });
        // A Deployment would only draw a warning.
        let mut pod = json!({ "metadata": { "name": "trial" }, "spec": deployment["spec"]["template"]["spec"] });
        let admit = |pod: &Value| cluster.api.create("/api/v1/namespaces/infra/pods?dryRun=All", pod);
        admit(&pod).unwrap();
        // OpenShift refuses a pod that names its own user or group.
        assert_eq!(
            pod["spec"]["securityContext"].take(),
            json!({ "runAsNonRoot": true, "seccompProfile": { "type": "RuntimeDefault" } })
        );
        assert_mentions(&admit(&pod).unwrap_err().to_string(), &["restricted"]);
    }

    let crds = items(&cluster, CRDS);
    succeeds(output(bare(&cluster).args(["uninstall", "-n=infra"]).args(paths::CONTROLLERS)));
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector=app.kubernetes.io/part-of=hawser";
    assert_eq!([deployments, roles, CRDS].map(|path| items(&cluster, path).len()), [0, 0, crds.len()]);
    for crd in crds {
        assert_eq!(crd["metadata"]["annotations"]["argocd.argoproj.io/sync-options"], "Prune=false,Delete=false");
    }
}

#[test]
fn a_peers_crd_can_be_left_to_it_or_taken_over_with_its_objects() {
    let cluster = Cluster::start(paths::tool).unwrap();
    for (controller, theirs, group, version, kind) in [
        (RAM, "ram/crds/ram.services.k8s.aws_resourceshares.yaml", "ram.services.k8s.aws", "v1alpha1", "ResourceShare"),
        (AGA, "aga/aga.k8s.aws_globalaccelerators.yaml", "aga.k8s.aws", "v1beta1", "GlobalAccelerator"),
    ] {
        let plural = format!("{}s", kind.to_lowercase());
        let name = format!("{plural}.{group}");
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let versions = json!([{ "name": version, "served": true, "storage": true, "schema": schema }]);
        let spec = json!({ "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": versions });
        let stand_in = json!({ "metadata": { "name": name }, "spec": spec }).to_string();
        let crd = if cfg!(upstream_data) { fs::read_to_string(upstream(theirs)).unwrap() } else { stand_in };
        cluster.install_crds(&crd).unwrap();
        let collection = format!("/apis/{group}/{version}/namespaces/default/{plural}");
        let object = json!({ "apiVersion": format!("{group}/{version}"), "kind": kind, "metadata": { "name": "a" }, "spec": { "name": "a" } });
        let uid = cluster.api.create(&collection, &object).unwrap()["metadata"]["uid"].take();
        let crd = || cluster.api.get(&format!("{CRDS}/{name}")).unwrap().unwrap();
        let before = crd();

        assert_mentions(&helm(Some(&cluster), &["install", controller], controller, &json!({})).stderr, &[&name]);
        succeeds(helm(Some(&cluster), &["install", controller], controller, &json!({ "crds": { "skip": [name] } })));
        assert_eq!(crd(), before);

        succeeds(helm(
            Some(&cluster),
            &["upgrade", controller, "--take-ownership", "--force-conflicts"],
            controller,
            &json!({ "crds": { "skip": [] } }),
        ));
        assert_mentions(&crd()["spec"].to_string(), &["Ready"]);
        assert_ne!(crd()["spec"], before["spec"]);

        succeeds(helm(Some(&cluster), &["upgrade", controller], controller, &json!({ "crds": { "enabled": false } })));
        succeeds(output(bare(&cluster).args(["uninstall", controller])));
        assert_eq!(items(&cluster, &collection)[0]["metadata"]["uid"], uid);
    }
}
