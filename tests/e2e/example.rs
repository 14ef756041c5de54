//! The controller that `docs/writing-a-controller.md` goes through.

use std::{fs, path::Path, process::Command, sync::Arc};

use harness::{Cluster, Controller, output_of, paths, sealed};
use serde_json::json;

use crate::support::{
    FAST_TIMINGS, Object, assert_mentions, check_status, new_namespace, output, shared_cluster, until,
};

fn command(cluster: &Cluster, folder: &Path, namespace: &str) -> Command {
    let mut command = sealed(paths::binary("example-controller").unwrap(), cluster.folder());
    command.env("KUBECONFIG", cluster.kubeconfig()).envs(FAST_TIMINGS).env("HAWSER_FOLDER", folder);
    command.env("HAWSER_WATCH_NAMESPACE", namespace);
    command
}

fn note(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Object {
    let (version, spec) = ("example.hawser.dev/v1alpha1", json!({ "text": "hello" }));
    let manifest = json!({ "apiVersion": version, "kind": "Note", "metadata": { "name": name }, "spec": spec });
    Object::create(cluster, &format!("/apis/{version}/namespaces/{namespace}/notes"), &manifest)
}

#[test]
fn the_example_plans_writes_repairs_and_deletes_only_its_own_files() {
    let (cluster, folder) = (shared_cluster(), tempfile::tempdir().unwrap());
    let namespace = new_namespace(&cluster);
    let command = || command(&cluster, folder.path(), &namespace);
    let [file, foreign] = ["first", "taken"].map(|name| folder.path().join(format!("{namespace}.{name}.txt")));
    let says = |text: &str| until(text, || fs::read_to_string(&file).is_ok_and(|content| content.ends_with(text)));
    cluster.install_crds(&output_of(command().arg("crds")).unwrap()).unwrap();

    let first = note(&cluster, &namespace, "first");
    let planned = output(command().arg("plan"));
    assert_mentions(&planned.stdout, &["- write \"hello\""]);
    assert_eq!((planned.code, file.exists()), (2, false));

    let _running = Controller::start(&mut command()).unwrap();
    check_status(&cluster, &first.reaches("Written"));
    says("hello");
    first.edit(&json!({ "text": "one\ntwo" }));
    assert_mentions(&first.says("InvalidSpec"), &["spec.text", "join them"]);
    first.edit(&json!({ "text": "goodbye" }));
    says("goodbye");
    fs::remove_file(&file).unwrap();
    says("goodbye");

    fs::write(&foreign, "not ours").unwrap();
    let taken = note(&cluster, &namespace, "taken");
    taken.reaches("NotOurs");
    taken.remove();
    first.remove();
    assert_eq!((file.exists(), fs::read_to_string(foreign).unwrap().as_str()), (false, "not ours"));
}
