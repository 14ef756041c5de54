//! Finalizers, and an identity that outlives crashes and restores.

use serde_json::json;

use crate::{
    ram::{LIST, OWNER, arn_of, sparse_scenario},
    support::{assert_mentions, text, until},
};

const CREATE: &str = "CreateResourceShare";

#[test]
fn the_finalizer_stays_until_the_share_is_proven_gone_and_spares_others() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        let ours = share.get()["metadata"]["finalizers"][0].clone();
        share.patch(&json!({ "metadata": { "finalizers": ["example.test/other", ours] } }));
        s.steer("settings", &json!({ "settleMs": 600_000 }));
        s.advance(600);
        share.delete();
        share.until("DELETING", |share| share["status"]["status"] == "DELETING");

        s.run(OWNER, &[]);
        s.resync();
        assert_eq!(share.get()["metadata"]["finalizers"], json!(["example.test/other", ours]));
        s.advance(600);
        share.until("our finalizer to go", |share| share["metadata"]["finalizers"] == json!(["example.test/other"]));
        assert_eq!(s.writes(), ["DeleteResourceShare"]);
        share.patch(&json!({ "metadata": { "finalizers": null } }));
        s.steer("settings", &json!({ "settleMs": 200 }));
    });
}

/// ACK makes a second share.
#[test]
fn a_crash_after_the_create_makes_no_second_share_whatever_follows() {
    for sequel in ["nothing", "an edit", "deletion"] {
        sparse_scenario(|s| {
            s.steer("settings", &json!({ "tokenLifetimeSeconds": 0 }));
            s.steer("faults", &json!({ "operation": CREATE, "when": "after", "delayMs": 600_000, "count": 1 }));
            s.run(OWNER, &["--call-timeout=5m"]);
            let share = s.share("ranges", json!({}));
            until("the create", || s.writes() == [CREATE]);
            s.kill();
            match sequel {
                "an edit" => share.edit(&json!({ "name": "renamed", "resourceARNs": [LIST] })),
                "deletion" => share.delete(),
                _ => {}
            }
            s.run(OWNER, &[]);
            if sequel == "deletion" {
                share.until_gone();
                assert_eq!(s.share_states(), ["DELETED"]);
            } else {
                share.reaches("Synced");
                assert_eq!(s.share_states(), ["ACTIVE"]);
            }
        });
    }
}

#[test]
fn a_lost_reply_behind_lagging_reads_is_caught_by_the_token() {
    sparse_scenario(|s| {
        s.steer("settings", &json!({ "readLagMs": 600_000 }));
        s.steer("faults", &json!({ "operation": CREATE, "when": "after", "count": 1 }));
        s.run(OWNER, &[]);
        let share = s.share("ranges", json!({}));
        until("the create", || !s.writes().is_empty());
        share.edit(&json!({ "name": "renamed" }));
        until("a second create", || s.writes().len() > 1);
        s.steer("settings", &json!({ "readLagMs": 0 }));
        assert_eq!(s.live(&arn_of(&share.reaches("Synced")))["name"], "renamed");
        assert_eq!(s.share_states(), ["ACTIVE"]);
    });
}

#[test]
fn a_restored_object_finds_its_share_and_a_copy_gets_its_own() {
    sparse_scenario(|s| {
        let (original, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.kill();
        let mut backup = original.lose();
        s.run(OWNER, &[]);
        let restored = original.sibling(&backup);
        assert_eq!(arn_of(&restored.reaches("Synced")), arn);
        assert!(s.writes().is_empty());

        backup["metadata"]["name"] = json!("copy");
        let copy = original.sibling(&backup);
        assert_ne!(arn_of(&copy.reaches("Synced")), arn);
        copy.remove();
        assert_eq!(s.live(&arn)["status"], "ACTIVE");
        restored.remove();
        assert_eq!(s.share_states(), ["DELETED", "DELETED"]);
    });
}

#[test]
fn the_id_alone_finds_a_share_and_a_namesake_does_not_unless_it_is_marked_for_this_cluster() {
    sparse_scenario(|s| {
        let (original, arn) = s.synced_share(json!({}));
        s.kill();
        let mut manifest = original.lose();
        s.run(OWNER, &[]);
        s.console(OWNER, "UntagResource", &json!({ "resourceShareArn": arn, "tagKeys": ["hawser.dev/cluster-uid"] }));
        let namesake = s.share("ranges", json!({}));
        assert_ne!(arn_of(&namesake.reaches("Synced")), arn);
        namesake.remove();

        manifest["metadata"] = json!({ "name": "ranges", "annotations": { "hawser.dev/id": original.uid() } });
        assert_eq!(arn_of(&original.sibling(&manifest).reaches("Synced")), arn);
    });
}

#[test]
fn an_edited_record_cannot_reach_a_share_that_is_not_ours() {
    sparse_scenario(|s| {
        let foreign = s.offer(&[], &[LIST]);
        let (share, arn) = s.synced_share(json!({}));
        let record = text(&share.get()["metadata"]["annotations"]["hawser.dev/record"]);
        share.annotate("hawser.dev/record", record.replace(&arn, &foreign));
        assert_mentions(&share.says("NotOwned"), &[&foreign]);
        share.remove();
        assert!(s.writes().is_empty());
    });
}

#[test]
fn two_shares_with_our_tags_stop_the_object_and_are_both_named() {
    sparse_scenario(|s| {
        let (original, arn) = s.synced_share(json!({}));
        s.kill();
        let twin = s.offer(&[], &[]);
        for (key, value) in s.tags(&arn) {
            s.tag(&twin, &key, &value);
        }
        let mut backup = original.lose();
        backup["metadata"]["annotations"].as_object_mut().unwrap().remove("hawser.dev/record");
        s.run(OWNER, &[]);
        assert_mentions(&original.sibling(&backup).says("AmbiguousShare"), &[&arn, &twin]);
        assert!(s.writes().is_empty());
    });
}

#[test]
fn an_object_that_vanishes_during_its_create_takes_its_share_with_it() {
    sparse_scenario(|s| {
        s.steer("faults", &json!({ "operation": CREATE, "delayMs": 4000 }));
        s.run(OWNER, &["--call-timeout=5m"]);
        let share = s.share("ranges", json!({}));
        share.until("the finalizer", |share| share["metadata"]["finalizers"].is_array());
        share.lose();
        until("the share to be made and deleted", || s.share_states() == ["DELETED"]);
    });
}

#[test]
fn a_reconcile_of_a_deleted_object_never_writes_to_its_successor() {
    sparse_scenario(|s| {
        s.steer("faults", &json!({ "operation": "GetResourceShares", "delayMs": 1500, "count": 2 }));
        s.run(OWNER, &[]);
        let first = s.share("ranges", json!({ "resourceARNs": [LIST] }));
        until("a reconcile to begin", || !s.calls("GetCallerIdentity").is_empty());
        first.remove();
        let second = s.share("ranges", json!({}));
        let synced = second.reaches("Synced");
        assert_eq!(synced["metadata"]["annotations"]["hawser.dev/id"], second.uid());
        assert!(s.members(&arn_of(&synced), "RESOURCE").is_empty());
    });
}
