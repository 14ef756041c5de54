//! `doctor` and `release`, and a release that is confined to some namespaces.

use harness::{Controller, manifests, paths};
use serde_json::json;

use super::{
    helm::{AGA, ALB, RAM, ZONALSHIFT},
    stack::{ACCOUNT, SHOP, Stack},
};
use crate::support::{Object, Output, assert_mentions, metric, output, until};

#[track_caller]
fn assert_fault(doctor: &Output, parts: &[&str]) {
    let mut faults = doctor.stdout.lines().filter(|line| line.starts_with("FAIL"));
    assert!(
        doctor.code == 1 && faults.any(|fault| parts.iter().all(|part| fault.contains(part))),
        "{parts:?}: {doctor:#?}"
    );
}

#[test]
fn doctor_names_each_fault_and_its_fix_and_writes_nothing() {
    let stack = Stack::start();
    assert_fault(&stack.run(AGA, &["doctor"]), &["GlobalAccelerator", "aga-controller crds | kubectl apply"]);
    let stack = stack.install_crds();
    stack.follow_shop();

    for (controller, identity, read, fix) in [
        (RAM, ACCOUNT, "GetResourceShareAssociations", "allow ram:GetResourceShareAssociations"),
        (AGA, ACCOUNT, "ListListeners", "allow globalaccelerator:ListListeners"),
        (ZONALSHIFT, ACCOUNT, "GetManagedResource", "allow arc-zonal-shift:GetManagedResource"),
        (ALB, "@", "ListCertificates", "alb.certificateservice"),
    ] {
        let healthy = stack.run(controller, &["doctor"]);
        assert_eq!(healthy.code, 0, "{healthy:#?}");
        assert_mentions(
            &healthy.stdout,
            &[&format!("system:serviceaccount:hawser:{controller}"), identity, read, "leases"],
        );

        stack.cloud.steer("faults", &json!({ "operation": read, "status": 403 })).unwrap();
        assert_fault(&stack.run(controller, &["doctor"]), &[fix]);
        stack.cloud.clear("faults").unwrap();
        assert_fault(
            &stack.run(controller, &["doctor", "--leader-election-id=other"]),
            &["named other", "may not get, update"],
        );
    }

    let mut borrowed = stack.command(ALB, &json!({}));
    borrowed.env("KUBECONFIG", stack.cluster.release(AGA, &json!({})).unwrap().kubeconfig);
    assert_fault(&output(borrowed.arg("doctor")), &["ingresses.networking.k8s.io/status", "may not patch"]);

    let pod = json!({ "metadata": { "labels": { "a": "b" } }, "spec": { "containers": [{ "name": "a", "image": "example.test/aws-controllers-k8s/ram-controller:1" }] } });
    let peer = stack.create(
        "apps/v1/namespaces/default/deployments",
        "Deployment",
        &json!({ "selector": { "matchLabels": { "a": "b" } }, "template": pod }),
    );
    let as_admin =
        || output(stack.command(RAM, &json!({})).env("KUBECONFIG", stack.cluster.kubeconfig()).arg("doctor"));
    assert_fault(&as_admin(), &["Deployment default/shop runs it", "scale it to 0"]);
    peer.edit(&json!({ "replicas": 0 }));
    assert_eq!(as_admin().code, 0);

    let renewed = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
    let lease = json!({
        "metadata": { "name": "stackit-application-load-balancer-controller" },
        "spec": { "holderIdentity": "in-the-seed", "renewTime": renewed, "leaseDurationSeconds": 3600 },
    });
    stack.cluster.api.create("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases", &lease).unwrap();
    let beside_ske = output(stack.command(ALB, &json!({})).env("KUBECONFIG", stack.cluster.kubeconfig()).arg("doctor"));
    assert_fault(&beside_ske, &["in-the-seed holds it", "--leader-election-namespace=kube-system"]);

    for (controller, read) in [
        (RAM, "ListSourceAssociations"),
        (AGA, "DescribeAccelerator"),
        (AGA, "DescribeAcceleratorAttributes"),
        (ZONALSHIFT, "DescribeAvailabilityZones"),
    ] {
        stack.cloud.steer("faults", &json!({ "operation": read, "status": 403 })).unwrap();
        let doctor = stack.run(controller, &["doctor"]);
        assert_eq!(doctor.code, 0, "it can do without {read}: {doctor:#?}");
    }
    stack.run(RAM, &["doctor", "--aws-region=cn-north-1"]);
    let probe = stack.cloud.calls().unwrap().into_iter().rfind(|call| call.operation == "ListPermissionVersions");
    assert_mentions(&probe.unwrap().input.to_string(), &["arn:aws-cn:ram:cn-north-1:"]);

    assert_eq!((stack.cloud_writes(), stack.cluster.all_controller_writes().unwrap()), (0, Vec::new()));
}

#[test]
fn release_takes_off_finalizers_and_marks_and_leaves_the_cloud() {
    let stack = Stack::start().install_crds();
    let nodes = ["a", "b"].map(|zone| {
        let labels = json!({ "topology.kubernetes.io/zone": format!("eu-west-1{zone}"), "topology.k8s.aws/zone-id": format!("euw1-az{}", if zone == "a" { 1 } else { 2 }) });
        let node = json!({ "metadata": { "name": zone, "labels": labels }, "status": { "conditions": [{ "type": "Ready", "status": "True" }] } });
        Object::create(&stack.cluster, "/api/v1/nodes", &node)
    });
    let unmarked = nodes[0].get();
    let objects = [
        (
            RAM,
            stack.create(
                "ram.services.k8s.aws/v1alpha1/namespaces/default/resourceshares",
                "ResourceShare",
                &json!({ "name": "shop" }),
            ),
        ),
        (
            AGA,
            stack.create("aga.k8s.aws/v1beta1/namespaces/default/globalaccelerators", "GlobalAccelerator", &json!({})),
        ),
        (
            ALB,
            Object::create(&stack.cluster, "/apis/networking.k8s.io/v1/ingressclasses", &manifests::class("shop", &[])),
        ),
        (ZONALSHIFT, stack.follow_shop()),
    ];
    stack.cloud.steer("aws/autoshifts", &json!({ "arn": SHOP, "awayFrom": "euw1-az1" })).unwrap();

    for (controller, object) in &objects {
        object.patch(&json!({ "metadata": { "finalizers": ["example.test/other"] } }));
        let finalizers = || object.get()["metadata"]["finalizers"].as_array().unwrap().len();
        let mut running = Controller::start(&mut stack.command(controller, &json!({}))).unwrap();
        until("the object to be ready", || finalizers() == 2 && metric(&running, &["hawser_objects", "ready"]) > 0);
        if *controller == ZONALSHIFT {
            nodes[0].until("the taint", |node| node["spec"]["taints"].is_array());
        }
        let early = stack.run(controller, &["release"]);
        assert!(early.code == 1 && early.stderr.contains("scale the controller to 0"), "{early:?}");
        running.terminate().unwrap();
        running.wait_for_exit().unwrap();

        let writes = stack.cloud_writes();
        assert_mentions(
            &stack.run(controller, &["release", "--dry-run"]).stdout,
            &["remove the finalizer", "Would make"],
        );
        assert_eq!(finalizers(), 2);
        // From a workstation, with none of the pod's settings.
        let mut command = harness::sealed(paths::binary(controller).unwrap(), stack.cluster.folder());
        let released = output(command.env("KUBECONFIG", stack.cluster.kubeconfig()).arg("release"));
        assert_eq!((released.code, stack.cloud_writes()), (0, writes), "{released:#?}");
        assert_eq!(object.get()["metadata"]["finalizers"], json!(["example.test/other"]));
        assert!(object.get()["metadata"]["annotations"]["hawser.dev/id"].is_string());
    }
    let node = nodes[0].get();
    assert_eq!(
        (&node["spec"], &node["metadata"]["annotations"]),
        (&unmarked["spec"], &unmarked["metadata"]["annotations"])
    );
}

#[test]
fn a_release_for_some_namespaces_works_there_and_may_do_nothing_elsewhere() {
    let stack = Stack::start().install_crds();
    let values = json!({ "watchNamespace": "blue, green" });
    for (controller, group, plural, kind) in [
        (RAM, "ram.services.k8s.aws/v1alpha1", "resourceshares", "ResourceShare"),
        (AGA, "aga.k8s.aws/v1beta1", "globalaccelerators", "GlobalAccelerator"),
    ] {
        let running = Controller::start(&mut stack.command(controller, &values)).unwrap();
        let object = stack.create(&format!("{group}/namespaces/green/{plural}"), kind, &json!({ "name": "shop" }));
        until("the object to be ready", || metric(&running, &["hawser_objects", "ready"]) == 1);
        object.event("Applied");
        object.remove();
        assert_eq!(output(stack.command(controller, &values).arg("doctor")).code, 0);
        let elsewhere = output(stack.command(controller, &values).args(["doctor", "--watch-namespace=default"]));
        assert_fault(&elsewhere, &[plural, "in default", "may not list, watch, get, patch"]);
    }
}
