//! The CRDs: what the API server refuses, and how they stand to ACK's.

use std::{fs, sync::Arc};

use harness::{Cluster, output_of, paths, sealed};
use serde_json::{Value, json};

use super::{ACCEPTER, LIST, OWNER, RECEIVER, SHARE, UNKNOWN_SHARE, scenario, scenario_in};
use crate::support::{Object, assert_mentions, check_superset, schema_of, text, upstream};

fn our_crds() -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(paths::crds("ram-controller")).unwrap()).unwrap()
}

/// A cluster whose only CRD is `crd`.
fn cluster_with(crd: &str) -> Arc<Cluster> {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install_crds(crd).unwrap();
    cluster.grant("ram-controller").unwrap();
    Arc::new(cluster)
}

#[test]
fn the_crds_under_deploy_are_current() {
    for controller in paths::CONTROLLERS {
        let printed = output_of(sealed(paths::binary(controller).unwrap(), &std::env::temp_dir()).arg("crds")).unwrap();
        let stored = fs::read_to_string(paths::crds(controller)).unwrap_or_default();
        assert!(printed == stored, "the CRDs of {controller} are stale; run `cargo xtask gen-crds`");
    }
}

#[test]
fn the_api_server_refuses_a_mix_of_modes_and_a_change_of_share() {
    scenario(|s| {
        let accept = json!({ "shareARN": UNKNOWN_SHARE });
        for (spec, refusal) in [
            (json!({}), "exactly one of name"),
            (json!({ "name": "both", "acceptInvitation": accept }), "exactly one of name"),
            (json!({ "acceptInvitation": accept, "principals": [RECEIVER] }), "only the share's owner"),
            (json!({ "acceptInvitation": accept, "tags": [] }), "only the share's owner"),
        ] {
            let created = s.cluster.api.create(&s.collection(SHARE), &s.manifest(SHARE, "bad", &json!({}), &spec));
            assert_mentions(&created.unwrap_err().to_string(), &[refusal]);
        }

        let (owning, joining) = (s.share("owning", json!({})), s.accepter(SHARE, UNKNOWN_SHARE));
        let accepter = s.accepter(ACCEPTER, UNKNOWN_SHARE);
        assert_eq!(owning.get()["status"], json!({ "observedGeneration": -1 }), "kstatus must not count it as ready");
        for (object, spec, refusal) in [
            (&owning, json!({ "name": null, "acceptInvitation": accept }), "cannot switch"),
            (&joining, json!({ "name": "mine", "acceptInvitation": null }), "cannot switch"),
            (&joining, json!({ "acceptInvitation": { "shareARN": "other" } }), "cannot be changed"),
            (&accepter, json!({ "shareARN": "other" }), "cannot be changed"),
            (&accepter, Value::Null, "cannot be removed"),
        ] {
            let patched = s.cluster.api.patch(&object.path(), &json!({ "spec": spec }));
            assert_mentions(&patched.unwrap_err().to_string(), &[refusal]);
        }
    });
}

#[test]
fn a_foreign_crd_may_prune_status_admit_nonsense_and_lack_a_kind() {
    let mut crd = our_crds().remove(0);
    let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    fields["spec"]["properties"]["principals"] = json!({ "x-kubernetes-preserve-unknown-fields": true });
    fields["spec"].as_object_mut().unwrap().remove("x-kubernetes-validations");
    fields["status"]["properties"].as_object_mut().unwrap().remove("associations");

    scenario_in(cluster_with(&crd.to_string()), |s| {
        let broken = s.share("broken", json!({ "principals": 7 }));
        let (share, _) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        assert_mentions(&broken.says("Undecodable"), &["spec.principals", "invalid type"]);
        s.share("second", json!({ "resourceARNs": [LIST] })).reaches("Synced");
        s.sweep();
        assert_eq!(s.controller().log().matches("status.associations").count(), 1);
        assert_eq!(s.controller().log().matches("working without this kind").count(), 1);

        // Unreadable is not deleted: the share stays, and so does the finalizer.
        share.edit(&json!({ "principals": { "oops": true } }));
        share.reaches("Undecodable");
        assert_eq!(s.share_states(), ["ACTIVE", "ACTIVE"]);
        broken.edit(&json!({ "principals": [RECEIVER] }));
        broken.reaches("Synced");

        s.cluster.install_crds(&our_crds()[1].to_string()).unwrap();
        s.accepter(ACCEPTER, UNKNOWN_SHARE).reaches("OwnShare");
    });
}

#[test]
fn our_crds_have_every_field_of_acks() {
    let Some(folder) = upstream("ram") else { return };
    let files =
        ["crds/ram.services.k8s.aws_resourceshares.yaml", "proposed/ram.services.k8s.aws_resourceshareaccepters.yaml"];
    for (file, ours) in files.into_iter().zip(our_crds()) {
        let theirs: Value = serde_saphyr::from_str(&fs::read_to_string(folder.join(file)).unwrap()).unwrap();
        assert_eq!(ours["metadata"]["name"], theirs["metadata"]["name"]);
        check_superset("", schema_of(&theirs), schema_of(&ours));
    }
}

#[test]
fn acks_manifest_works_under_acks_crd() {
    let Some(folder) = upstream("ram") else { return };
    let read = |file| fs::read_to_string(folder.join(file)).unwrap();
    scenario_in(cluster_with(&read("crds/ram.services.k8s.aws_resourceshares.yaml")), |s| {
        s.run(OWNER, &[]);
        let manifest = read("e2e/ram_resource_share.yaml").replace("$RESOURCE_SHARE_NAME", "theirs");
        let share = Object::create(&s.cluster, &s.collection(SHARE), &serde_saphyr::from_str(&manifest).unwrap());
        let arn = text(&share.reaches("Synced")["status"]["ackResourceMetadata"]["arn"]);
        assert_eq!(s.live(&arn)["name"], "theirs");
    });
}
