//! `FieldExport`.

use std::fs;

use harness::paths;
use serde_json::{Value, json};

use super::{
    EXPORT, OWNER, SHARE, Scenario, arn_of,
    clusters::{cluster_with, with_acks_crds, with_shared_kinds},
    scenario_in,
};
use crate::support::{Object, assert_mentions, output, until};

const ON: &str = "--enable-field-export";
const ARN: &str = ".status.ackResourceMetadata.arn";

fn export(s: &Scenario, name: &str, path: &str, to: &Value) -> Object {
    let resource = json!({ "group": "ram.services.k8s.aws", "kind": SHARE, "name": "ranges" });
    s.create(EXPORT, name, &json!({}), &json!({ "from": { "path": path, "resource": resource }, "to": to }))
}

fn to_map(key: &str) -> Value {
    json!({ "kind": "configmap", "name": "out", "key": key })
}

fn exports_follow_their_source(s: &mut Scenario) {
    let secret = s.core_object("secrets", "out", &json!({}));
    let (plain, hidden) = (
        export(s, "arn", ARN, &to_map("ARN")),
        export(s, "name", ".spec.name", &json!({ "kind": "secret", "name": "out" })),
    );
    let from = json!({ "path": ARN, "resource": { "group": "s3.services.k8s.aws", "kind": "Bucket", "name": "b" } });
    let foreign = s.create(EXPORT, "foreign", &json!({}), &json!({ "from": from, "to": to_map("BUCKET") }));
    let untouched = [plain.get(), foreign.get()];
    let (share, arn) = s.synced_share(json!({}));
    assert_eq!(plain.get(), untouched[0], "exports are off unless asked for");
    let planned = output(&mut s.command(OWNER, &["plan", ON])).stdout;
    assert_mentions(&planned, &[&format!("set key {0}.name of Secret {0}/out\n", s.namespace)]);

    s.run(OWNER, &[ON]);
    assert_mentions(&plain.says("TargetNotFound"), &["ConfigMap", "/out does not exist"]);
    let map = s.core_object("configmaps", "out", &json!({ "kept": "yes" }));
    plain.reaches("Synced");
    assert_eq!(map.get()["data"], json!({ "kept": "yes", "ARN": arn }));
    let key = format!("{}.name", s.namespace);
    secret.until("the name", |secret| secret["data"][&key] == "cmFuZ2Vz");
    share.edit(&json!({ "name": "edited" }));
    secret.until("the new name", |secret| secret["data"][&key] == "ZWRpdGVk");
    assert!(hidden.events().iter().all(|event| event.starts_with("Normal")), "{:?}", hidden.events());
    map.patch(&json!({ "data": { "ARN": "vandalised" } }));
    map.until("the repair", |map| map["data"]["ARN"] == arn);

    assert_eq!(hidden.get()["metadata"]["finalizers"], json!(["finalizers.services.k8s.aws/FieldExport"]));
    hidden.remove();
    assert_eq!((&secret.get()["data"][&key], &foreign.get()), (&json!("ZWRpdGVk"), &untouched[1]));
}

#[test]
fn a_value_reaches_a_config_map_and_a_secret() {
    scenario_in(with_shared_kinds(), exports_follow_their_source);
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn a_value_reaches_them_under_acks_crds_too() {
    scenario_in(with_acks_crds(), exports_follow_their_source);
}

#[test]
fn a_path_that_fails_or_never_ends_is_named_and_writes_nothing() {
    scenario_in(with_shared_kinds(), |s| {
        s.run(OWNER, &[ON]);
        let map = s.core_object("configmaps", "out", &json!({}));
        let early = export(s, "early", ARN, &to_map("ARN"));
        assert_mentions(&early.says("SourceNotReady"), &["/ranges does not exist"]);
        let arn = arn_of(&s.share("ranges", json!({})).reaches("Synced"));
        early.reaches("Synced");

        for (name, path, reason, cause) in [
            ("syntax", ".status[", "InvalidSpec", "not valid jq"),
            ("failure", ".spec.name.first", "InvalidSpec", "cannot index"),
            ("endless", "repeat(.spec.name)", "InvalidSpec", "does not end"),
            ("recursive", "def f: 1 + f; f", "InvalidSpec", "does not end"),
            ("large", r#""x" * 100000000"#, "InvalidSpec", "48 MiB"),
            ("absent", ".status.arn", "PathNotFound", "no value"),
            ("environment", "env.AWS_SECRET_ACCESS_KEY", "PathNotFound", "no value"),
        ] {
            assert_mentions(&export(s, name, path, &to_map(name)).says(reason), &["spec.from.path", cause]);
        }
        assert_mentions(&export(s, "spaced", ARN, &to_map("two words")).says("InvalidSpec"), &["spec.to.key"]);
        let twin = export(s, "twin", ".spec.name", &to_map("ARN"));
        assert_mentions(&twin.says("KeyTaken"), &["/early"]);
        assert_eq!(map.get()["data"], json!({ "ARN": arn }));
        early.remove();
        map.until("the twin's value", |map| map["data"]["ARN"] == "ranges");
    });
}

#[test]
fn an_export_reaches_another_namespace_only_where_that_is_allowed() {
    scenario_in(with_shared_kinds(), |s| {
        let other = s.add_namespace();
        let map = s.within(&other, |s| s.core_object("configmaps", "out", &json!({})));
        s.run(OWNER, &[ON]);
        let arn = arn_of(&s.share("ranges", json!({})).reaches("Synced"));
        let abroad =
            export(s, "abroad", ARN, &json!({ "kind": "configmap", "name": "out", "namespace": other, "key": "ARN" }));
        assert_mentions(&abroad.says("NotAllowed"), &["spec.to.namespace", "--enable-cross-namespace"]);
        assert_eq!(map.get()["data"], Value::Null);
        s.run(OWNER, &[ON, "--enable-cross-namespace"]);
        map.until("the ARN", |map| map["data"]["ARN"] == arn);
    });
}

#[test]
fn the_controller_works_without_the_shared_crds() {
    let crds = fs::read_to_string(paths::crds("ram-controller")).unwrap();
    scenario_in(cluster_with(&crds), |s| {
        s.run(OWNER, &[ON, "--enable-carm=false", "--feature-gates=IAMRoleSelector=true"]);
        s.share("ranges", json!({})).reaches("Synced");
        until("both warnings", || s.controller().log().matches("working without this kind").count() == 2);
        assert!(!s.controller().log().contains("kubectl apply"), "`crds` does not print them");
    });
}
