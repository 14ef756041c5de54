//! What the charts make of their values.

use std::fs;

use harness::{paths, sealed};
use serde_json::{Value, json};

use super::helm::{AGA, ALB, RAM, Rendered, ZONALSHIFT, helm, render};
use crate::support::{assert_mentions, output, text, upstream};

fn names(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| text(&item["name"])).collect()
}

/// The binary takes each variable, and each value.
#[track_caller]
fn check_settings(controller: &str, rendered: &Rendered) {
    let command = || sealed(paths::binary(controller).unwrap(), &std::env::temp_dir());
    let help = output(command().arg("--help")).stdout;
    let variables = names(&rendered.container()["env"]);
    for name in variables.iter().filter(|name| name.starts_with("HAWSER_")) {
        assert_mentions(&help, &[&format!("{name}]")]);
    }
    let checked =
        output(command().arg("crds").envs(variables.iter().map(|name| (name, text(rendered.variable(name))))));
    assert_eq!((checked.code, checked.stderr.as_str()), (0, ""));
}

#[test]
fn extensions_add_to_what_is_built_in() {
    for controller in paths::CONTROLLERS {
        let plain = render(controller, &json!({}));
        let extended = render(
            controller,
            &json!({
                "podAnnotations": { "team": "{{ web }}" },
                "podLabels": { "team": "web", "app.kubernetes.io/name": "other" },
                "extraVolumes": [{ "name": "extra", "emptyDir": {} }],
                "extraVolumeMounts": [{ "name": "extra", "mountPath": "/extra" }],
                "extraEnv": [{ "name": "HAWSER_DRIFT", "value": "report" }],
                "extraArgs": ["--concurrency=2"],
                "image": { "repository": "registry.example.test/a", "digest": format!("sha256:{}", "0".repeat(64)) },
                "dryRun": true,
                "clusterName": "0123",
                "sweepInterval": "1m 30s",
            }),
        );
        for list in ["/spec/volumes", "/spec/containers/0/volumeMounts"] {
            let [before, after] =
                [&plain, &extended].map(|chart| names(chart.pod().pointer(list).unwrap_or(&Value::Null)));
            assert_eq!([before, vec!["extra".to_owned()]].concat(), after);
        }
        for (part, added) in [("annotations", "{{ web }}"), ("labels", "web")] {
            let mut expected = plain.pod()["metadata"][part].clone();
            expected["team"] = json!(added);
            assert_eq!(extended.pod()["metadata"][part], expected);
        }
        assert_eq!(
            json!([extended.variable("HAWSER_DRIFT"), extended.container()["args"]]),
            json!(["report", ["--concurrency=2"]])
        );
        assert_mentions(&text(&extended.container()["image"]), &["registry.example.test/a:", "@sha256:0"]);
        check_settings(controller, &extended);
    }
}

#[test]
fn a_wrong_value_is_named() {
    for (controller, values, name) in [
        (RAM, json!({ "replicas": 2 }), "replicas"),
        (RAM, json!({ "drift": "ignore" }), "drift"),
        (RAM, json!({ "aws": { "roleArn": "ram" } }), "roleArn"),
        (RAM, json!({ "crds": { "skip": ["shares"] } }), "crds.skip"),
        (RAM, json!({ "deployment": { "hostNetwork": true } }), "hostNetwork"),
        (RAM, json!({ "featureGates": { "IAMRoleSelector": true } }), "enableCARM"),
        (RAM, json!({ "image": { "repository": "a/aws-controllers-k8s/ram-controller" } }), "image.repository"),
        (AGA, json!({ "clusterName": "" }), "clusterName"),
        (AGA, json!({ "sweepInterval": "300" }), "sweepInterval"),
        (ZONALSHIFT, json!({ "watchNamespace": "a" }), "watchNamespace"),
        (ZONALSHIFT, json!({ "leaderElection": { "enabled": false } }), "leaderElection.enabled"),
        (ALB, json!({ "stackit": { "networkId": "" } }), "stackit.networkId"),
        (ALB, json!({ "stackit": { "credentials": { "existingSecret": "" } } }), "existingSecret"),
        (ALB, json!({ "aws": {} }), "aws"),
    ] {
        let refused = helm(None, &["template", "prod"], controller, &values);
        assert!(refused.code != 0 && refused.stderr.contains(name), "{values}: {}", refused.stderr);
    }
}

#[test]
fn credentials_reach_the_pod() {
    let role = "arn:aws:iam::111111111111:role/hawser";
    let irsa = render(AGA, &json!({ "aws": { "roleArn": role }, "serviceAccount": { "name": "own" } }));
    let account = &irsa.all("ServiceAccount")[0]["metadata"];
    let found = json!([
        account["annotations"]["eks.amazonaws.com/role-arn"],
        account["name"],
        irsa.pod()["spec"]["serviceAccountName"]
    ]);
    assert_eq!(found, json!([role, "own", "own"]));

    let identity = json!({ "credentials": { "existingSecret": "" }, "workloadIdentity": { "serviceAccountEmail": "a@example.test" } });
    for (controller, values, variable, source) in [
        (RAM, json!({ "aws": { "credentials": { "secretName": "keys" } } }), "AWS_SHARED_CREDENTIALS_FILE", "keys"),
        (ALB, json!({}), "STACKIT_SERVICE_ACCOUNT_KEY_PATH", "stackit-key"),
        (ALB, json!({}), "HAWSER_CLOUD_CONFIG", "prod-alb-ingress-controller"),
        (ALB, json!({ "stackit": identity }), "STACKIT_FEDERATED_TOKEN_FILE", "serviceAccountToken"),
    ] {
        let chart = render(controller, &values);
        let path = text(chart.variable(variable));
        let mut mounts = chart.container()["volumeMounts"].as_array().unwrap().iter();
        let mount = mounts.find(|mount| mount["mountPath"] == path.rsplit_once('/').unwrap().0).unwrap();
        let volume =
            chart.pod()["spec"]["volumes"].as_array().unwrap().iter().find(|volume| volume["name"] == mount["name"]);
        assert_mentions(&volume.unwrap().to_string(), &[source]);
    }
}

#[test]
fn the_zonal_shift_controller_outlives_a_zone() {
    let chart = render(ZONALSHIFT, &json!({ "tolerations": [{ "key": "own" }] }));
    let (deployment, pod) = (&chart.all("Deployment")[0]["spec"], &chart.pod()["spec"]);
    let spread = &pod["topologySpreadConstraints"][0];
    assert_eq!(json!([deployment["replicas"], spread["topologyKey"]]), json!([2, "topology.kubernetes.io/zone"]));
    assert_eq!((&spread["labelSelector"], chart.all("PodDisruptionBudget").len()), (&deployment["selector"], 1));
    assert_eq!(
        json!([pod["tolerations"][0]["key"], pod["tolerations"][1]["key"]]),
        json!(["zonalshift.hawser.dev/shifted", "own"])
    );
}

#[test]
fn acks_values_are_taken() {
    let values = json!({
        "installScope": "namespace",
        "image": { "pullSecrets": ["pull"] },
        "deployment": { "replicas": 2, "labels": { "a": "b" }, "extraEnvVars": [{ "name": "A", "value": "b" }], "tolerations": [{ "key": "a" }] },
        "aws": { "endpoint_url": "http://ram.example.test", "allow_unsafe_aws_endpoint_urls": true },
        "reconcile": { "defaultMaxConcurrentSyncs": 3, "resources": ["Permission", "ResourceShare"] },
        "metrics": { "service": { "create": true } },
        "featureGates": { "TeamLevelCARM": true },
    });
    let chart = render(RAM, &values);
    let pod = chart.pod();
    let found = json!([
        chart.all("Deployment")[0]["spec"]["replicas"],
        pod["metadata"]["labels"]["a"],
        pod["spec"]["imagePullSecrets"],
        pod["spec"]["tolerations"]
    ]);
    assert_eq!(found, json!([2, "b", [{ "name": "pull" }], [{ "key": "a" }]]));
    assert_eq!(
        ["A", "HAWSER_WATCH_NAMESPACE", "HAWSER_CONCURRENCY"].map(|name| text(chart.variable(name))),
        ["b", "infra", "3"]
    );
    assert_eq!(chart.all("Service").len(), 1);
    check_settings(RAM, &chart);
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn acks_own_values_file_is_accepted() {
    let path = upstream("ram/helm/values.yaml");
    let mut theirs: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    theirs["image"]["repository"] = json!("registry.example.test/ram-controller");
    let chart = render(RAM, &theirs);
    assert_eq!(chart.pod()["spec"]["serviceAccountName"], "ack-ram-controller");
    check_settings(RAM, &chart);
}
