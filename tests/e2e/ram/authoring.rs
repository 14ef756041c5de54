//! `Permission`, its versions, and the shares that refer to it.

use serde_json::{Value, json};

use super::{OWNER, PERMISSION, POOL, RECEIVER, Scenario, arn_of, console::template, scenario};
use crate::support::{Object, assert_mentions, condition, metric, text, until};

pub fn spec(name: &str) -> Value {
    json!({ "name": name, "resourceType": "ec2:IpamPool", "policyTemplate": template("DescribeTags") })
}

fn permission(s: &Scenario, name: &str) -> Object {
    s.create(PERMISSION, name, &json!({}), &spec(name))
}

fn synced(s: &mut Scenario) -> (Object, String) {
    s.run(OWNER, &[]);
    let permission = permission(s, "read");
    let arn = arn_of(&permission.reaches("Synced"));
    s.cloud.clear("calls").unwrap();
    (permission, arn)
}

fn referring(names: &[&str]) -> Value {
    let references: Vec<Value> = names.iter().map(|name| json!({ "from": { "name": name } })).collect();
    json!({ "resourceARNs": [POOL], "permissionRefs": references })
}

/// hashicorp/terraform-provider-aws#46219. ACK leaves shares on the old version, and reports them synced.
#[test]
fn shares_move_to_each_new_version_and_the_old_ones_are_pruned() {
    scenario(|s| {
        let (permission, arn) = synced(s);
        let shares = [s.share("by-ref", referring(&["read"])), s.share("by-arn", json!({ "permissionARNs": [arn] }))];
        let share_arns = shares.each_ref().map(|share| arn_of(&share.reaches("Synced")));
        for version in 2..=8 {
            permission.edit(&json!({ "policyTemplate": template(&format!("Describe{version}")) }));
            until("the move", || share_arns.iter().all(|share| s.attached_versions(share) == [version.to_string()]));
        }
        until("the pruning", || s.versions(&arn) == ["8"]);
        assert_eq!(permission.reaches("Synced")["status"]["version"], "8");
        assert!(s.all_calls().all(|call| call.status == 200 && !call.operation.starts_with("Disassociate")));
        assert_eq!(metric(s.controller(), &["hawser_drifts_total"]), 0);

        s.fail("AssociateResourceSharePermission", "Throttling");
        permission.edit(&json!({ "policyTemplate": template("Describe9") }));
        assert_eq!(
            condition(&shares[0].reaches("Throttled"), "Ready")["status"],
            "False",
            "a share that lags is not ready"
        );
        assert_eq!(shares[0].get()["spec"]["permissionARNs"], Value::Null);
    });
}

#[test]
fn a_share_that_no_object_manages_keeps_its_version_and_holds_up_deletion() {
    scenario(|s| {
        let (permission, arn) = synced(s);
        let foreign = s.offer(&[], &[]);
        s.console(
            OWNER,
            "AssociateResourceSharePermission",
            &json!({ "resourceShareArn": foreign, "permissionArn": arn }),
        );
        permission.edit(&json!({ "policyTemplate": template("DescribeVpcs") }));
        assert_mentions(
            &text(&condition(&permission.reaches("OldVersionInUse"), "ACK.Advisory")["message"]),
            &[&foreign],
        );

        permission.delete();
        assert_mentions(&permission.says("StillAttached"), &[&foreign]);
        assert_eq!(
            (s.attached_versions(&foreign), s.writes()),
            (vec!["1".into()], vec!["CreatePermissionVersion".into()])
        );
        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": foreign }));
        permission.until_gone();
        assert_eq!(s.live_permission(&arn)["status"], "DELETED");
    });
}

/// ACK makes a needless version, ignores the edits, and drops the error.
#[test]
fn layout_is_no_edit_a_new_name_or_type_is_terminal_and_a_failed_untag_is_retried() {
    scenario(|s| {
        let (permission, arn) = synced(s);
        let laid_out = "{\r\n  \"Effect\": \"Allow\",\r\n  \"Action\": [\"ec2:DescribeTags\"]\r\n}\r\n";
        permission
            .edit(&json!({ "policyTemplate": laid_out, "resourceType": "EC2:ipampool", "tags": [{ "key": "old" }] }));
        permission.reaches("Synced");
        for (edit, parts) in [
            (json!({ "name": "write" }), ["spec.name", "put \"read\" back"]),
            (json!({ "name": "read", "resourceType": "ec2:Subnet" }), ["spec.resourceType", "ec2:IpamPool"]),
            (json!({ "policyTemplate": "Effect: Allow" }), ["spec.policyTemplate", "not a JSON object"]),
        ] {
            permission.edit(&edit);
            assert_mentions(&permission.says("InvalidSpec"), &parts);
        }
        assert_eq!(s.writes(), ["TagResource"]);

        s.fail("UntagResource", "ServerInternal");
        permission.edit(&json!({ "policyTemplate": laid_out, "resourceType": "ec2:IpamPool", "tags": null }));
        permission.reaches("CloudError");
        s.heal();
        permission.reaches("Synced");
        assert!(!s.live_permission(&arn)["tags"].to_string().contains("\"old\""));
    });
}

/// ACK gets a conflict for ever.
#[test]
fn a_crash_after_the_create_is_recovered_from_and_a_strangers_permission_is_left_alone() {
    scenario(|s| {
        let taken = s.make_permission("taken", "ec2:IpamPool");
        s.steer("settings", &json!({ "tokenLifetimeSeconds": 0 }));
        s.steer("faults", &json!({ "operation": "CreatePermission", "when": "after", "delayMs": 600_000 }));
        s.run(OWNER, &["--call-timeout=5m"]);
        let [kept, deleted] = ["kept", "deleted"].map(|name| permission(s, name));
        until("the creates", || s.writes().len() == 2);
        s.kill();
        s.heal();
        deleted.edit(&json!({ "name": "renamed" }));
        deleted.delete();

        s.run(OWNER, &[]);
        kept.reaches("Synced");
        deleted.until_gone();
        let namesake = permission(s, "taken");
        assert_mentions(&namesake.says("NotOwned"), &[&taken, "adoption-policy"]);
        namesake.remove();
        assert_eq!(s.writes(), ["CreatePermission", "CreatePermission", "DeletePermission"]);
    });
}

#[test]
fn lagging_reads_make_no_second_version() {
    scenario(|s| {
        let (permission, arn) = synced(s);
        s.run(OWNER, &["--visibility-window=5m"]);
        s.steer("settings", &json!({ "readLagMs": 600_000 }));
        permission.edit(&json!({ "policyTemplate": template("DescribeVpcs") }));
        permission.reaches("Updating");
        let reads = s.calls("GetPermission").len();
        until("more reconciles", || s.calls("GetPermission").len() > reads + 2);
        s.steer("settings", &json!({ "readLagMs": 0 }));
        until("the pruning", || s.versions(&arn) == ["2"]);
        assert_eq!(s.calls("CreatePermissionVersion").len(), 1);
    });
}

#[test]
fn one_listing_finds_drift_in_every_field() {
    scenario(|s| {
        s.steer("settings", &json!({ "listsPermissionTags": true }));
        let (permission, arn) = synced(s);
        s.resync();
        s.cloud.clear("calls").unwrap();
        s.resync();
        assert!(s.all_calls().all(|call| call.operation == "ListPermissions"));

        let state = || {
            let live = s.live_permission(&arn);
            let mut tags: Vec<String> = live["tags"].as_array().unwrap().iter().map(Value::to_string).collect();
            tags.sort();
            json!([live["permission"], live["status"], tags])
        };
        let before = state();
        for (operation, input) in [
            ("CreatePermissionVersion", json!({ "permissionArn": arn, "policyTemplate": template("*") })),
            (
                "TagResource",
                json!({ "resourceArn": arn, "tags": [{ "key": "services.k8s.aws/namespace", "value": "stray" }] }),
            ),
            ("UntagResource", json!({ "resourceArn": arn, "tagKeys": ["hawser.dev/id"] })),
            ("DeletePermission", json!({ "permissionArn": arn })),
        ] {
            s.console(OWNER, operation, &input);
            until(&format!("the repair of {operation}"), || state() == before && s.versions(&arn).len() == 1);
            permission.reaches("Synced");
        }
        permission.event("Warning Drifted");
    });
}

#[test]
fn a_share_waits_for_what_it_refers_to_and_follows_it() {
    scenario(|s| {
        s.run(OWNER, &["--sweep-interval=1h"]);
        let share = s.share("ranges", referring(&["read"]));
        let resolved = |reason| text(&condition(&share.reaches(reason), "ACK.ReferencesResolved")["status"]);
        assert_eq!(resolved("ReferenceNotReady"), "Unknown");
        assert_mentions(&share.says("ReferenceNotReady"), &["spec.permissionRefs[0]", "/read does not exist"]);
        let read = s.create(PERMISSION, "read", &json!({}), &spec("not a name"));
        assert_eq!(resolved("ReferenceStalled"), "False");
        assert!(s.writes().is_empty());
        read.edit(&spec("read"));
        assert_eq!(resolved("Synced"), "True");
        assert_eq!(s.permissions(&arn_of(&share.get())), [arn_of(&read.get())]);

        permission(s, "write").reaches("Synced");
        s.cloud.clear("calls").unwrap();
        share.edit(&referring(&["read", "write"]));
        assert_mentions(&share.says("InvalidSpec"), &["spec.permissionRefs", "both for ec2:IpamPool"]);
        share.edit(&json!({ "permissionARNs": [arn_of(&read.get())] }));
        assert_mentions(&share.says("InvalidSpec"), &["keep one of them"]);
        assert!(s.writes().is_empty());

        read.delete();
        share.remove();
        read.until_gone();
    });
}

#[test]
fn a_reference_reaches_another_namespace_only_where_that_is_allowed() {
    scenario(|s| {
        let other = s.add_namespace();
        s.run(OWNER, &[]);
        s.within(&other, |s| permission(s, "read")).reaches("Synced");
        let share =
            s.share("ranges", json!({ "permissionRefs": [{ "from": { "name": "read", "namespace": other } }] }));
        assert_mentions(
            &share.says("NotAllowed"),
            &["spec.permissionRefs[0].from.namespace", "--enable-cross-namespace"],
        );
        s.run(OWNER, &["--enable-cross-namespace"]);
        share.reaches("Synced");
    });
}

#[test]
fn a_deprecated_permission_serves_on_and_is_not_deleted_from_under_its_share() {
    scenario(|s| {
        let (permission, arn) = synced(s);
        let share = s.share("pool", referring(&["read"]));
        share.reaches("Synced");
        s.console(OWNER, "UpdatePermission", &json!({ "permissionArn": arn, "status": "DEPRECATED" }));
        assert_eq!(condition(&permission.reaches("Deprecated"), "Ready")["status"], "True");
        share.edit(&json!({ "name": "renamed" }));
        share.reaches("Synced");

        permission.delete();
        permission.reaches("StillAttached");
        assert!(s.calls("DeletePermission").is_empty());
        share.remove();
        permission.until_gone();
    });
}

#[test]
fn a_version_that_another_accounts_share_has_is_kept_and_tried_once() {
    scenario(|s| {
        let (permission, _) = synced(s);
        s.fail("DeletePermissionVersion", "OperationNotPermitted");
        permission.edit(&json!({ "policyTemplate": template("DescribeVpcs") }));
        let held = permission.reaches("OldVersionInUse");
        assert_mentions(&text(&condition(&held, "ACK.Advisory")["message"]), &["another account has version 1"]);
        s.resync();
        assert_eq!(s.writes(), ["CreatePermissionVersion", "DeletePermissionVersion"]);
    });
}

#[test]
fn another_accounts_namesake_is_not_taken_for_ours() {
    scenario(|s| {
        s.steer("settings", &json!({ "listsOthersPermissions": true }));
        s.console(RECEIVER, "CreatePermission", &spec("read"));
        assert_mentions(&synced(s).1, &[OWNER]);
    });
}
