//! The CRDs: what the API server refuses, and how they stand to ACK's.

use std::fs;

use harness::{output_of, paths, sealed};
use serde_json::{Value, json};

use super::{
    ACCEPTER, LIST, OWNER, PERMISSION, RECEIVER, SHARE, UNKNOWN_SHARE, arn_of,
    clusters::{cluster_with, shared_crds, with_acks_crds},
    scenario, scenario_in,
};
use crate::support::{Object, assert_mentions, check_superset, schema_of, upstream};

fn our_crds() -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(paths::crds("ram-controller")).unwrap()).unwrap()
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
        s.resync();
        assert_eq!(s.controller().log().matches("status.associations").count(), 1);
        assert_eq!(s.controller().log().matches("working without this kind").count(), 2);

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
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn our_crds_have_every_field_of_acks() {
    let folder = upstream("ram");
    let files = [
        "crds/ram.services.k8s.aws_resourceshares.yaml",
        "proposed/ram.services.k8s.aws_resourceshareaccepters.yaml",
        "crds/ram.services.k8s.aws_permissions.yaml",
        "crds/services.k8s.aws_iamroleselectors.yaml",
        "crds/services.k8s.aws_fieldexports.yaml",
    ];
    let ours = [our_crds(), serde_saphyr::from_multiple(&shared_crds()).unwrap()].concat();
    assert_eq!(ours.len(), files.len());
    for (file, ours) in files.into_iter().zip(ours) {
        let theirs: Value = serde_saphyr::from_str(&fs::read_to_string(folder.join(file)).unwrap()).unwrap();
        for path in [
            "/metadata/name",
            "/spec/scope",
            "/spec/names/kind",
            "/spec/versions/0/name",
            "/spec/versions/0/subresources",
        ] {
            assert_eq!(ours.pointer(path), theirs.pointer(path), "{path} of {file}");
        }
        check_superset("", schema_of(&theirs), schema_of(&ours));
    }
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn acks_manifests_work_under_acks_crds() {
    let (folder, cluster) = (upstream("ram/e2e"), with_acks_crds());
    scenario_in(cluster, |s| {
        s.run(OWNER, &[]);
        let apply = |kind, file, name| {
            let manifest = fs::read_to_string(folder.join(file))
                .unwrap()
                .replace("$RESOURCE_ARN", &LIST.replace("prefix-list", "subnet"));
            let manifest = manifest.replace("$RESOURCE_SHARE_NAME", name).replace("$PERMISSION_NAME", name);
            arn_of(
                &Object::create(&s.cluster, &s.collection(kind), &serde_saphyr::from_str(&manifest).unwrap())
                    .reaches("Synced"),
            )
        };
        assert_eq!(s.live(&apply(SHARE, "ram_resource_share.yaml", "theirs"))["name"], "theirs");
        assert_eq!(s.members(&apply(SHARE, "ram_resource_share_association.yaml", "subnets"), "RESOURCE").len(), 1);
        assert_eq!(s.live_permission(&apply(PERMISSION, "ram_permission.yaml", "images"))["name"], "images");
    });
}
