//! Each kind's whole life, where AWS leaves out every field that its own examples leave out.

use serde_json::json;

use super::{
    ACCEPTER, LIST, OWNER, PERMISSION, POOL, RECEIVER, SHARE, arn_of, authoring, console::template, sparse_scenario,
};
use crate::support::until;

#[test]
fn a_permission_and_its_share_are_made_changed_and_deleted() {
    sparse_scenario(|s| {
        s.run(OWNER, &[]);
        let permission = s.create(PERMISSION, "read", &json!({}), &authoring::spec("read"));
        let references = json!([{ "from": { "name": "read" } }]);
        let share = s.share("mixed", json!({ "resourceARNs": [LIST, POOL], "permissionRefs": references }));
        let arn = arn_of(&share.reaches("Synced"));
        permission.edit(&json!({ "policyTemplate": template("DescribeVpcs") }));
        until("the move", || s.attached_versions(&arn) == ["1", "2"] && s.writes().len() == 5);
        share.edit(&json!({ "permissionRefs": null }));
        share.reaches("Synced");
        s.resync();
        permission.remove();
        share.remove();
        let attach = "AssociateResourceSharePermission";
        let made = ["CreatePermission", "CreateResourceShare", "CreatePermissionVersion", attach];
        let undone = ["DeletePermissionVersion", attach, "DeletePermission", "DeleteResourceShare"];
        assert_eq!(s.writes(), [made, undone].concat());
    });
}

#[test]
fn an_adopted_spec_does_not_gain_the_default_permission() {
    sparse_scenario(|s| {
        let fields = json!({ "arn": s.invite() }).to_string();
        s.run(OWNER, &[]);
        let adopt = json!({ "services.k8s.aws/adoption-policy": "adopt", "services.k8s.aws/adoption-fields": fields });
        let spec = s.create(SHARE, "old", &adopt, &json!(null)).reaches("Synced")["spec"].take();
        assert_eq!((&spec["resourceARNs"], spec.get("permissionARNs")), (&json!([LIST]), None));
    });
}

#[test]
fn an_invitation_is_awaited_accepted_and_left() {
    sparse_scenario(|s| {
        s.steer("settings", &json!({ "unknownShareIsUnknownInvitation": true }));
        s.run(RECEIVER, &[]);
        s.accepter_with(ACCEPTER, "early", super::UNKNOWN_SHARE, &json!({})).reaches("NoInvitation");
        let arn = s.invite();
        let accepter = s.accepter(ACCEPTER, &arn);
        accepter.until("the resource", |accepter| accepter["status"]["resources"] == json!([LIST]));
        accepter.remove();
        assert!(!s.receiver_sees(&arn));
    });
}
