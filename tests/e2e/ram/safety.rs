//! Ordinary acts, and tenants' edits, that must seize, orphan and destroy nothing.

use serde_json::{Value, json};

use super::{
    ACCEPTER, LIST, OWNER, PERMISSION, RECEIVER, SHARE, Scenario, THIRD, arn_of, console::template, scenario,
    scenario_in,
};
use crate::support::{Object, assert_mentions, condition, output, text, until};

const ADOPT: &str = "services.k8s.aws/adoption-policy";
const READ_ONLY: &str = "services.k8s.aws/read-only";
const RETAIN: &str = "hawser.dev/deletion-policy";
const RECORD: &str = "hawser.dev/record";

fn offered(s: &Scenario, name: &str, annotations: &Value) -> Object {
    s.create(SHARE, name, annotations, &json!({ "name": "offered" }))
}

fn edit_record(object: &Object, edit: impl Fn(&mut Value)) {
    let mut record: Value = serde_json::from_str(&text(&object.get()["metadata"]["annotations"][RECORD])).unwrap();
    edit(&mut record);
    object.annotate(RECORD, record.to_string());
}

#[test]
fn watching_a_share_is_no_way_to_own_it_whatever_becomes_of_the_record() {
    scenario(|s| {
        let arn = s.offer(&[RECEIVER], &[LIST]);
        s.run(OWNER, &["--feature-gates=ResourceAdoption=false"]);
        for (name, origin) in [("as-made", "made"), ("as-inherited", "inherited"), ("replaced", "")] {
            let watcher = offered(s, name, &json!({ READ_ONLY: "true" }));
            assert_eq!(condition(&watcher.reaches("Observed"), "Owned")["status"], "False");
            s.kill();
            if origin.is_empty() {
                watcher.replace(&json!({}), &json!({ "name": "offered" }));
            } else {
                edit_record(&watcher, |record| record["origin"] = json!(origin));
                watcher.annotate(READ_ONLY, Value::Null);
            }
            s.run(OWNER, &["--feature-gates=ResourceAdoption=false"]);
            assert_mentions(&watcher.says("NotOwned"), &[&arn]);
            watcher.remove();
        }
        assert_eq!((s.writes(), s.members(&arn, "PRINCIPAL")), (vec![], vec![RECEIVER.to_owned()]));
    });
}

#[test]
fn what_is_tagged_for_or_managed_from_another_namespace_is_neither_adopted_nor_watched() {
    scenario(|s| {
        let (arn, other) = (s.offer(&[RECEIVER], &[LIST]), s.add_namespace());
        let refuse = |s: &Scenario, reason| {
            for annotations in [json!({ ADOPT: "adopt" }), json!({ READ_ONLY: "true" })] {
                let intruder = offered(s, "intruder", &annotations);
                assert!(!intruder.reaches(reason)["status"].to_string().contains(RECEIVER));
                intruder.remove();
            }
        };
        s.tag(&arn, "services.k8s.aws/namespace", &other);
        s.run(OWNER, &["--resource-tags="]);
        refuse(s, "NotOwned");

        s.console(
            OWNER,
            "UntagResource",
            &json!({ "resourceShareArn": arn, "tagKeys": ["services.k8s.aws/namespace"] }),
        );
        s.within(&other, |s| offered(s, "owner", &json!({ ADOPT: "adopt" })).reaches("Synced"));
        refuse(s, "AlreadyManaged");
        assert_eq!(s.writes(), [""; 0]);
    });
}

#[test]
fn an_edited_record_does_not_make_the_account_leave() {
    scenario(|s| {
        let arn = s.invite();
        s.answer(RECEIVER, "Accept", &arn);
        s.run(RECEIVER, &[]);
        for (field, value) in [("adopted", json!(true)), ("acceptRequestedAt", json!("2026-01-01T00:00:00Z"))] {
            let accepter = s.accepter(ACCEPTER, &arn);
            accepter.reaches("Accepted");
            s.kill();
            edit_record(&accepter, |record| record[field] = value.clone());
            accepter.delete();
            s.run(RECEIVER, &[]);
            accepter.until_gone();
        }
        assert!(s.receiver_sees(&arn) && s.writes().is_empty());
    });
}

#[test]
fn replacing_an_adopting_manifest_revokes_nothing_and_plan_says_what_git_would_remove() {
    scenario(|s| {
        let (arn, annotations) = (s.offer(&[RECEIVER, THIRD], &[LIST]), json!({ ADOPT: "adopt" }));
        let file = s.cluster.folder().join(format!("{}.json", s.namespace));
        let partial = json!({ "name": "offered", "principals": [RECEIVER] });
        std::fs::write(&file, s.manifest(SHARE, "ranges", &annotations, &partial).to_string()).unwrap();
        let plan = output(s.command(OWNER, &["plan", "-f"]).arg(file)).stdout;
        assert_mentions(
            &plan,
            &[&format!("applying this manifest again would remove \"{THIRD}\" from spec.principals")],
        );

        s.run(OWNER, &[]);
        let share = offered(s, "ranges", &annotations);
        for is_running in [true, false] {
            share.reaches("Synced");
            if !is_running {
                s.kill();
            }
            share.replace(&annotations, &json!({ "name": "offered" }));
            if !is_running {
                s.run(OWNER, &[]);
            }
            share.until("the spec", |share| share["spec"]["principals"] == json!([RECEIVER, THIRD]));
        }
        assert_eq!(arn_of(&share.reaches("Synced")), arn);
        assert_eq!(s.writes(), ["TagResource"]);
    });
}

#[test]
fn what_is_retained_is_taken_up_by_its_successor_or_adopted_from_anywhere() {
    scenario(|s| {
        let other = s.add_namespace();
        s.run(OWNER, &[]);
        let permission = json!({ "name": "read", "resourceType": "ec2:IpamPool", "policyTemplate": template("Read") });
        for (kind, spec) in [(SHARE, json!({ "name": "ranges", "principals": [RECEIVER] })), (PERMISSION, permission)] {
            let retain = |annotations: Value, s: &Scenario| {
                let object = s.create(kind, "kept", &annotations, &spec);
                let arn = arn_of(&object.reaches("Synced"));
                object.annotate(RETAIN, "retain");
                object.remove();
                arn
            };
            let arn = retain(json!({}), s);
            assert_eq!(retain(json!({}), s), arn);
            assert_eq!(s.within(&other, |s| retain(json!({ ADOPT: "adopt-or-create" }), s)), arn);
            assert_eq!(s.within(&other, |s| retain(json!({}), s)), arn);
        }
        assert_eq!(s.writes().iter().filter(|write| write.starts_with("Create")).count(), 2);
    });
}

#[test]
fn deleting_the_crd_deletes_no_share_even_under_a_role_that_cannot_read_it() {
    let cluster = std::sync::Arc::new(harness::Cluster::start(harness::paths::tool).unwrap());
    cluster.install("ram-controller").unwrap();
    scenario_in(cluster, |s| {
        let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/resourceshares.ram.services.k8s.aws";
        let (_, arn) = s.synced_share(json!({ "principals": [RECEIVER] }));
        for may_read in [true, false] {
            for mut role in crate::support::items(&s.cluster, "/apis/rbac.authorization.k8s.io/v1/clusterroles") {
                let name = text(&role["metadata"]["name"]);
                if name.starts_with("hawser:") && !may_read {
                    role["rules"]
                        .as_array_mut()
                        .unwrap()
                        .retain(|rule| rule["resources"][0] != "customresourcedefinitions");
                    s.cluster
                        .api
                        .patch(
                            &format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}"),
                            &json!({ "rules": role["rules"] }),
                        )
                        .unwrap();
                }
            }
            let deleted = s.cluster.api.delete(crd).unwrap();
            until("the CRD to go", || s.cluster.api.get(crd).unwrap().is_none());
            assert_eq!(s.members(&arn, "PRINCIPAL"), [RECEIVER]);

            let definition = json!({ "metadata": { "name": deleted["metadata"]["name"] }, "spec": deleted["spec"] });
            s.cluster.install_crds(&definition.to_string()).unwrap();
            s.run(OWNER, &[]);
            assert_eq!(arn_of(&s.share("ranges", json!({ "principals": [RECEIVER] })).reaches("Synced")), arn);
        }
        // Without the CRD's word, an ordinary deletion still deletes.
        s.share("short-lived", json!({})).reaches("Synced");
        s.cluster.api.delete(&format!("{}/short-lived", s.collection(SHARE))).unwrap();
        until("its share to go", || s.share_states() == ["ACTIVE", "DELETED"]);
    });
}

#[test]
fn shares_that_are_deleted_right_after_their_creation_leave_nothing() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let overlooked = s.share("overlooked", json!({}));
        s.cluster.delete_despite_finalizers(&overlooked.reaches("Synced")).unwrap();
        for delay in 0..30 {
            let share = s.share(&format!("brief-{delay}"), json!({}));
            // It spreads the deletions over the race. Nothing waits on it.
            std::thread::sleep(std::time::Duration::from_millis(delay));
            share.delete();
        }
        until("every object to go", || crate::support::items(&s.cluster, &s.collection(SHARE)).is_empty());
        until("every share to be deleted", || s.share_states().iter().all(|state| state == "DELETED"));
        overlooked.event("DeletedEarly");
    });
}

#[test]
fn an_object_with_no_room_for_its_record_makes_nothing() {
    scenario(|s| {
        s.run(OWNER, &[]);
        for (name, key) in
            [("own", "example.test/large"), ("applied", "kubectl.kubernetes.io/last-applied-configuration")]
        {
            let share = s.create(SHARE, name, &json!({ key: "x".repeat((256 << 10) - 400) }), &json!({ "name": name }));
            assert_mentions(&share.says("InvalidSpec"), &["metadata.annotations", RECORD]);
            share.remove();
        }
        assert_eq!(s.writes(), [""; 0]);
    });
}

#[test]
fn another_tools_tag_stays_unless_tags_are_exact() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "tags": [{ "key": "team", "value": "net" }] }));
        s.tag(&arn, "cost-centre", "7");
        s.kill();
        share.edit(&json!({ "tags": null }));
        s.run(OWNER, &[]);
        share.reaches("Synced");
        assert_eq!(["team", "cost-centre"].map(|key| s.tags(&arn).contains_key(key)), [false, true]);

        s.run(OWNER, &["--exact-tags"]);
        until("the tag to go", || !s.tags(&arn).contains_key("cost-centre"));
        assert!(s.tags(&arn).contains_key("hawser.dev/cluster-uid"));
    });
}

#[test]
fn a_misspelt_safety_annotation_holds_what_it_guards() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        for key in ["hawser.dev/pause", "services.k8s.aws/readonly"] {
            share.patch(
                &json!({ "metadata": { "annotations": { key: "true" } }, "spec": { "name": key.replace('/', "-") } }),
            );
            assert_mentions(&share.says("MisspeltAnnotation"), &[key]);
            share.patch(&json!({ "metadata": { "annotations": { key: null } }, "spec": { "name": "ranges" } }));
        }
        s.annotate_namespace(&json!({ "services.k8s.aws/deletion-policy": "retain" }));
        let keys = ["hawser.dev/deletion_policy", "hawser.dev/on-delete", "services.k8s.aws/deletionPolicy"];
        for key in keys {
            share.annotate(key, "retain");
        }
        share.delete();
        for key in keys {
            until(key, || {
                condition(&share.get(), "Stalled")["message"].as_str().is_some_and(|message| message.contains(key))
            });
            share.annotate(key, Value::Null);
        }
        until("the namespace's", || share.get()["status"].to_string().contains("the namespace's annotation"));
        assert_eq!(s.writes(), [""; 0]);
        share.annotate(RETAIN, "delete");
        share.until_gone();
        assert_eq!(s.writes(), ["DeleteResourceShare"]);
    });
}

#[test]
fn a_misspelt_variable_or_broken_credentials_stop_the_process() {
    scenario(|s| {
        let no_keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
        for (name, value, unset, cause) in [
            ("HAWSER_DRYRUN", "true", &[][..], "may be meant as HAWSER_DRY_RUN"),
            ("hawser_deletion_policy", "retain", &[], "may be meant as HAWSER_DELETION_POLICY"),
            ("AWS_SECRET_ACCESS_KEY", "", &[], "set both or neither"),
            ("AWS_SHARED_CREDENTIALS_FILE", "missing", &no_keys, "cannot read missing"),
            ("AWS_PROFILE", "prod", &no_keys, "no profile \"prod\""),
        ] {
            let mut command = s.command(OWNER, &["plan"]);
            for name in unset {
                command.env_remove(name);
            }
            let failed = output(command.env(name, value));
            assert!(failed.code == 1 && failed.stderr.contains(cause), "{failed:?}");
        }
        // What Kubernetes sets for a Service named hawser.
        assert_eq!(output(s.command(OWNER, &["plan"]).env("HAWSER_PORT", "tcp://10.0.0.1:80")).code, 0);
    });
}
