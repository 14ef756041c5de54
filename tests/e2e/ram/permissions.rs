//! The permissions of a share.

use serde_json::{Value, json};

use super::{OWNER, POOL, RECEIVER, scenario};
use crate::support::{assert_mentions, until};

const DEFAULT: &str = "arn:aws:ram::aws:permission/AWSRAMDefaultPermissionIpamPool";

/// aws-controllers-k8s/community#2991.
#[test]
fn the_default_permission_is_left_alone() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [POOL] }));
        s.resync();
        share.edit(&json!({ "principals": [RECEIVER] }));
        assert_eq!(share.reaches("Synced")["spec"]["permissionARNs"], Value::Null);
        assert_eq!(s.writes(), ["AssociateResourceShare"]);
        assert_eq!(s.permissions(&arn), [DEFAULT]);
    });
}

/// aws-controllers-k8s/community#3025.
#[test]
fn two_permissions_for_one_type_are_terminal_on_create_and_on_update() {
    scenario(|s| {
        let [read, write] = ["coip-read", "coip-write"].map(|name| s.make_permission(name, "ec2:CoipPool"));
        s.run(OWNER, &[]);
        let share = s.share("addresses", json!({ "permissionARNs": [read, write] }));
        for writes in [0, 1] {
            share.edit(&json!({ "permissionARNs": [read, write] }));
            assert_mentions(&share.says("InvalidSpec"), &["spec.permissionARNs", "ec2:CoipPool", &read, &write]);
            assert_eq!(s.writes().len(), writes);
            share.edit(&json!({ "permissionARNs": [read] }));
            share.reaches("Synced");
        }
    });
}

/// ACK detaches first, which RAM refuses while the share has resources.
#[test]
fn a_permission_is_replaced_in_place_and_by_the_default_when_removed() {
    scenario(|s| {
        let [one, other] = ["one", "other"].map(|name| s.make_permission(name, "ec2:IpamPool"));
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [POOL] }));
        for (declared, attached) in [(json!([one]), one.as_str()), (json!([other]), &other), (Value::Null, DEFAULT)] {
            share.edit(&json!({ "permissionARNs": declared }));
            share.reaches("Synced");
            assert_eq!(s.permissions(&arn), [attached]);
        }
        assert_eq!(s.writes(), ["AssociateResourceSharePermission"; 3]);
    });
}

#[test]
fn a_permission_that_does_not_exist_yet_is_waited_for() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let late = "arn:aws:ram:eu-west-1:111111111111:permission/late";
        let share = s.share("ranges", json!({ "permissionARNs": [late] }));
        assert_mentions(&share.says("PermissionNotFound"), &["spec.permissionARNs", late]);
        s.make_permission("late", "ec2:IpamPool");
        share.reaches("Synced");
    });
}

#[test]
fn drift_is_found_share_by_share_where_permissions_cannot_be_listed_in_bulk() {
    scenario(|s| {
        s.steer("settings", &json!({ "listsAllPermissionAssociations": false }));
        let stray = s.make_permission("stray", "ec2:IpamPool");
        let (_share, arn) = s.synced_share(json!({ "resourceARNs": [POOL] }));
        let swap = json!({ "resourceShareArn": arn, "permissionArn": stray, "replace": true });
        s.console(OWNER, "AssociateResourceSharePermission", &swap);
        until("the repair", || s.permissions(&arn) == [DEFAULT]);
    });
}

#[test]
fn detaching_behind_a_lagging_read_is_no_rejection() {
    scenario(|s| {
        let narrow = s.make_permission("narrow", "ec2:IpamPool");
        let (share, arn) = s.synced_share(json!({ "permissionARNs": [narrow] }));
        s.steer("settings", &json!({ "readLagMs": 600_000 }));
        share.edit(&json!({ "permissionARNs": null }));
        until("a second try", || s.writes().len() > 1);
        assert_eq!(s.calls("DisassociateResourceSharePermission")[1].status, 400);
        s.steer("settings", &json!({ "readLagMs": 0 }));
        share.reaches("Synced");
        assert!(s.permissions(&arn).is_empty() && !share.events().concat().contains("Rejected"));
    });
}
