//! The `hawser.dev/…` annotations.

use serde_json::{Value, json};

use crate::{
    ram::{LIST, OWNER, SHARE, sparse_scenario},
    support::{assert_mentions, condition, metric, until},
};

#[test]
fn the_pause_annotation_holds_back_edits_and_deletion() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        share.annotate("hawser.dev/paused", "True");
        let paused = share.reaches("Paused");
        assert_eq!(condition(&paused, "Ready")["status"], "True", "nothing is held back yet");

        share.edit(&json!({ "resourceARNs": [LIST] }));
        assert_mentions(&share.says("Paused"), &["hawser.dev/paused", "add resource", LIST]);
        share.delete();
        assert_mentions(&share.says("Paused"), &["delete share"]);
        assert!(s.writes().is_empty());

        share.annotate("hawser.dev/paused", Value::Null);
        share.until_gone();
        assert_eq!(s.writes(), ["DeleteResourceShare"]);
    });
}

#[test]
fn the_pause_tag_lets_a_fix_in_the_console_stand() {
    sparse_scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.tag(&arn, "hawser-paused", "true");
        s.change("Disassociate", &arn, "resourceArns", &[LIST]);
        share.until("the repair to be held", |share| condition(share, "ACK.ResourceSynced")["reason"] == "Paused");
        assert_mentions(&share.says("Paused"), &["cloud tag hawser-paused"]);
        assert!(s.writes().is_empty());

        s.console(OWNER, "UntagResource", &json!({ "resourceShareArn": arn, "tagKeys": ["hawser-paused"] }));
        share.reaches("Synced");
        assert_eq!(s.members(&arn, "RESOURCE"), [LIST]);
    });
}

#[test]
fn reported_drift_is_told_once_and_left_across_a_restart() {
    sparse_scenario(|s| {
        let (share, arn) = s.synced_share(json!({}));
        s.run(OWNER, &["--drift=report"]);
        s.console(OWNER, "UpdateResourceShare", &json!({ "resourceShareArn": arn, "name": "vandalised" }));
        assert_mentions(&share.says("Drifted"), &["hawser.dev/drift=repair", "rename the share"]);
        share.event("Warning Drifted");
        assert_eq!(metric(s.controller(), &["hawser_drifts_total"]), 1);
        s.run(OWNER, &["--drift=report"]);
        s.resync();
        assert!(s.writes().is_empty());
        assert_eq!(share.events().iter().filter(|event| event.contains("Drifted")).count(), 1);

        share.annotate("hawser.dev/drift", "repair");
        share.reaches("Synced");
        share.annotate("hawser.dev/drift", "report");
        share.edit(&json!({ "name": "edited" }));
        share.reaches("Synced");
        assert_eq!(s.live(&arn)["name"], "edited", "an edit is not drift");
    });
}

#[test]
fn the_objects_deletion_policy_beats_the_namespaces_which_beats_the_flag() {
    const OURS: &str = "hawser.dev/deletion-policy";
    sparse_scenario(|s| {
        s.run(OWNER, &["--deletion-policy=retain"]);
        let cases = [
            (json!({}), json!({}), "ACTIVE"),
            (json!({ OURS: "delete" }), json!({}), "DELETED"),
            (json!({}), json!({ OURS: "Retain" }), "ACTIVE"),
            (json!({}), json!({ OURS: "delete", "services.k8s.aws/deletion-policy": "retain" }), "ACTIVE"),
            (
                json!({ OURS: null, "ram.services.k8s.aws/deletion-policy": "retain" }),
                json!({ OURS: "delete" }),
                "DELETED",
            ),
        ];
        for (namespace, object, state) in cases {
            let share = s.create(SHARE, "ranges", &object, &json!({ "name": "ranges" }));
            let arn = share.reaches("Synced")["status"]["ackResourceMetadata"]["arn"].clone();
            s.annotate_namespace(&namespace);
            share.remove();
            assert_eq!(s.live(arn.as_str().unwrap())["status"], state, "{namespace} and {object}");
        }
    });
}

#[test]
fn a_retained_object_can_go_while_the_cloud_is_down() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        s.fail("*", "ServiceUnavailable");
        share.delete();
        share.reaches("CloudError");
        share.annotate("hawser.dev/deletion-policy", "retain");
        share.until_gone();
    });
}

#[test]
fn a_misspelt_control_is_never_guessed_at() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        share.annotate("hawser.dev/pause", "true");
        assert_mentions(&share.event("Warning UnknownAnnotation"), &["hawser.dev/pause ", "hawser.dev/paused"]);
        share.annotate("hawser.dev/deletion-policy", "keep");
        share.delete();
        assert_mentions(&share.says("InvalidSpec"), &["hawser.dev/deletion-policy", "\"delete\" or \"retain\""]);
        assert!(s.writes().is_empty());
    });
}

#[test]
fn reconcile_at_forces_a_reconcile() {
    sparse_scenario(|s| {
        let (share, arn) = s.synced_share(json!({}));
        s.run(OWNER, &["--sweep-interval=1h"]);
        until("the first resync", || metric(s.controller(), &["hawser_objects", "ready"]) == 1);
        s.tag(&arn, "services.k8s.aws/namespace", "stray");
        share.annotate("hawser.dev/reconcile-at", "teatime");
        until("the repair", || s.tags(&arn)["services.k8s.aws/namespace"] == s.namespace);
    });
}
