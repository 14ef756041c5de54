//! The receiver's state table, row by row, for both kinds.

use serde_json::{Value, json};

use super::{ACCEPTER, LIST, OTHER_LIST, OWNER, RECEIVER, Scenario, THIRD, UNKNOWN_SHARE, for_both_kinds, scenario};
use crate::support::{Object, assert_mentions, condition, text, until};

const ACCEPT: &str = "AcceptResourceShareInvitation";

for_both_kinds!(
    a_malformed_arn_or_another_region_is_terminal,
    the_owner_cannot_accept_its_own_share,
    a_failed_read_is_never_taken_for_absence,
    a_read_only_object_shows_a_pending_invitation_and_leaves_it,
    the_intent_is_stored_before_accepting,
    a_role_invitation_that_is_refused_is_skipped_thereafter,
    resources_follow_the_share_and_are_sorted,
    a_purged_invitation_changes_nothing,
    a_share_inside_the_organization_needs_no_invitation,
    an_accepted_share_may_take_a_while_to_show,
    a_rejected_invitation_waits_for_the_next,
    an_expired_invitation_waits_for_the_next,
    revoked_access_is_reported_and_can_come_back,
    without_an_invitation_it_makes_no_calls_and_accepts_when_one_arrives,
);

pub fn joined(s: &mut Scenario, kind: &str) -> (Object, String) {
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    object.reaches("Accepted");
    s.cloud.clear("calls").unwrap();
    (object, arn)
}

/// The statuses of Synced, Recoverable and Terminal.
fn classes(object: &Value) -> [&str; 3] {
    ["ACK.ResourceSynced", "ACK.Recoverable", "ACK.Terminal"]
        .map(|type_| condition(object, type_)["status"].as_str().unwrap_or("-"))
}

const SYNCED: [&str; 3] = ["True", "-", "-"];
const WAITING: [&str; 3] = ["False", "True", "-"];
const TERMINAL: [&str; 3] = ["False", "-", "True"];

fn a_malformed_arn_or_another_region_is_terminal(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let malformed = s.accepter_with(kind, "malformed", "resource-share/1234", &json!({}));
    let elsewhere = s.accepter_with(kind, "elsewhere", &arn, &json!({ "services.k8s.aws/region": "us-east-1" }));
    assert_mentions(&malformed.says("InvalidSpec"), &["shareARN", "arn:aws:ram:<region>", "create it again"]);
    assert_mentions(&elsewhere.says("InvalidSpec"), &["services.k8s.aws/region", "us-east-1", "eu-west-1"]);
    assert_eq!(classes(&malformed.get()), TERMINAL);
    assert_eq!(s.all_calls().count(), 0);

    elsewhere.annotate("services.k8s.aws/region", Value::Null);
    elsewhere.reaches("Accepted");
    malformed.remove();
}

fn the_owner_cannot_accept_its_own_share(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.run(OWNER, &[]);
    let object = s.accepter(kind, &arn);
    assert_mentions(&object.says("OwnShare"), &[OWNER, "receiving account's credentials"]);
    assert_eq!(classes(&object.get()), TERMINAL);
    object.remove();
    assert!(s.writes().is_empty());
}

fn a_failed_read_is_never_taken_for_absence(s: &mut Scenario, kind: &str) {
    let (object, _) = joined(s, kind);
    for (operation, code, reason) in [
        ("GetResourceShares", "AccessDenied", "AccessDenied"),
        ("GetResourceShareInvitations", "Throttling", "Throttled"),
        ("ListResources", "ServiceUnavailable", "CloudError"),
    ] {
        s.fail(operation, code);
        assert_mentions(&object.says(reason), &[&format!("ram:{operation}"), code]);
        let failing = object.get();
        assert_eq!(classes(&failing), ["Unknown", "True", "-"]);
        assert_eq!(failing["status"]["resources"], json!([LIST]));
        s.heal();
        object.reaches("Accepted");
    }
    assert!(s.writes().is_empty());
}

fn a_read_only_object_shows_a_pending_invitation_and_leaves_it(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let object = s.accepter_with(kind, "look", &arn, &json!({ "services.k8s.aws/read-only": "True" }));
    let pending = object.reaches("InvitationPending");
    assert_eq!(classes(&pending), WAITING);
    assert_eq!(pending["status"]["resources"], json!([LIST]));
    assert_eq!(pending["status"]["invitationStatus"], "PENDING");

    s.answer(RECEIVER, "Accept", &arn);
    object.reaches("Accepted");
    assert!(s.writes().is_empty());
}

fn the_intent_is_stored_before_accepting(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.steer("faults", &json!({ "operation": ACCEPT, "when": "after", "delayMs": 600_000, "count": 1 }));
    s.run(RECEIVER, &["--call-timeout=5m"]);
    let object = s.accepter(kind, &arn);
    until("the acceptance", || s.writes() == [ACCEPT]);
    s.kill();
    let metadata = &object.get()["metadata"];
    assert_eq!(metadata["finalizers"], json!([format!("finalizers.ram.services.k8s.aws/{kind}")]));
    assert_mentions(&text(&metadata["annotations"]["hawser.dev/record"]), &["acceptRequestedAt"]);

    s.run(RECEIVER, &[]);
    object.reaches("Accepted");
    object.remove();
    assert_eq!(s.writes(), [ACCEPT, "DisassociateResourceShare"]);
}

fn a_role_invitation_that_is_refused_is_skipped_thereafter(s: &mut Scenario, kind: &str) {
    let role = "arn:aws:iam::222222222222:role/somebody-else";
    let arn = s.invite();
    s.change("Associate", &arn, "principals", &[role]);
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    object.reaches("Accepted");
    assert_mentions(&object.event("Warning InvitationRefused"), &[role]);

    s.run(RECEIVER, &[]);
    s.resync();
    let statuses: Vec<u16> = s.calls(ACCEPT).iter().map(|call| call.status).collect();
    assert_eq!(statuses, [400, 200], "the newest goes first, and each goes once");
}

fn resources_follow_the_share_and_are_sorted(s: &mut Scenario, kind: &str) {
    s.steer("settings", &json!({ "maxPageSize": 1, "emptyPages": 1 }));
    let (object, arn) = joined(s, kind);
    let accepted = object.get();
    let status = &accepted["status"];
    assert_eq!(classes(&accepted), SYNCED);
    let metadata = json!({ "arn": arn, "ownerAccountID": RECEIVER, "region": "eu-west-1", "partition": "aws" });
    assert_eq!(status["ackResourceMetadata"], metadata);
    assert_eq!(status["invitationARN"], s.invitations(RECEIVER, &arn)[0]["resourceShareInvitationArn"]);
    let fields = ["invitationStatus", "senderAccountID", "receiverAccountID", "shareName", "shareStatus"];
    assert_eq!(fields.map(|field| text(&status[field])), ["ACCEPTED", OWNER, RECEIVER, "offered", "ACTIVE"]);
    assert!(status["invitationTime"].is_string());

    let first = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-000";
    s.change("Associate", &arn, "resourceArns", &[OTHER_LIST, first]);
    object.until("three resources", |object| object["status"]["resources"] == json!([first, LIST, OTHER_LIST]));
}

/// hashicorp/terraform-provider-aws#10064.
fn a_purged_invitation_changes_nothing(s: &mut Scenario, kind: &str) {
    let (object, arn) = joined(s, kind);
    let before = object.get();
    s.advance(8 * 24 * 3600);
    assert!(s.invitations(RECEIVER, &arn).is_empty());
    s.run(RECEIVER, &[]);
    s.resync();
    assert_eq!(object.get()["status"], before["status"]);

    let fresh = s.accepter_with(kind, "fresh", &arn, &json!({}));
    let first = fresh.until("a status", |object| object["status"]["conditions"].is_array());
    assert_eq!((classes(&first), &first["status"]["resources"]), (SYNCED, &json!([LIST])));
    assert!(s.writes().is_empty());
}

fn a_share_inside_the_organization_needs_no_invitation(s: &mut Scenario, kind: &str) {
    s.organize(true);
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let shared = s.accepter(kind, &arn).reaches("AlreadyShared");
    assert_eq!(classes(&shared), SYNCED);
    assert_eq!(shared["status"]["senderAccountID"], OWNER);
    assert_eq!(shared["status"]["invitationARN"], Value::Null);
    assert!(s.writes().is_empty());
}

/// hashicorp/terraform-provider-aws#36791.
fn an_accepted_share_may_take_a_while_to_show(s: &mut Scenario, kind: &str) {
    s.steer("settings", &json!({ "shareVisibilityDelayMs": 600_000 }));
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    assert_eq!(classes(&object.reaches("Propagating")), ["False", "-", "-"]);
    s.resync();
    s.advance(600);
    object.reaches("Accepted");
    assert_eq!(s.writes(), [ACCEPT]);
    assert!(object.events().iter().all(|event| event.starts_with("Normal")), "{:?}", object.events());
}

fn a_rejected_invitation_waits_for_the_next(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.answer(RECEIVER, "Reject", &arn);
    waits_for_the_next(s, kind, &arn, "InvitationRejected");
}

fn an_expired_invitation_waits_for_the_next(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.advance(13 * 3600);
    waits_for_the_next(s, kind, &arn, "InvitationExpired");
}

fn waits_for_the_next(s: &mut Scenario, kind: &str, arn: &str, reason: &str) {
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, arn);
    assert_mentions(&object.says(reason), &["ask account 111111111111 to invite 222222222222 again"]);
    assert_eq!(classes(&object.get()), TERMINAL);
    s.change("Associate", arn, "principals", &[RECEIVER]);
    object.reaches("Accepted");
    assert_eq!(s.writes(), [ACCEPT]);
}

fn revoked_access_is_reported_and_can_come_back(s: &mut Scenario, kind: &str) {
    let (object, arn) = joined(s, kind);
    s.change("Disassociate", &arn, "principals", &[RECEIVER]);
    let revoked = object.reaches("AccessRevoked");
    assert_eq!((classes(&revoked), &revoked["status"]["resources"]), (TERMINAL, &Value::Null));
    object.event("Warning AccessRevoked");

    s.advance(1);
    s.change("Associate", &arn, "principals", &[RECEIVER]);
    object.reaches("Accepted");
    s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": arn }));
    object.reaches("AccessRevoked");
}

/// With the resync an hour away, only the look at invitations every ten seconds can bring this about.
fn without_an_invitation_it_makes_no_calls_and_accepts_when_one_arrives(s: &mut Scenario, kind: &str) {
    let arn = s.offer(&[], &[LIST]);
    s.run(RECEIVER, &["--sweep-interval=1h"]);
    let object = s.accepter(kind, &arn);
    assert_mentions(&object.says("NoInvitation"), &[RECEIVER, "eu-west-1"]);
    assert_eq!(classes(&object.get()), TERMINAL);

    until("the first resync", || crate::support::metric(s.controller(), &["hawser_sweeps_total"]) > 0);
    s.cloud.clear("calls").unwrap();
    until("a look at the invitations", || s.all_calls().count() > 0);
    let calls: Vec<_> = s.all_calls().map(|call| (call.operation, call.input)).collect();
    assert_eq!(calls, [("GetResourceShareInvitations".to_owned(), json!({ "maxResults": 500 }))]);

    s.change("Associate", &arn, "principals", &[RECEIVER]);
    object.reaches("Accepted");
}

#[test]
fn an_answer_that_crossed_ours_is_success_or_a_reason_to_read_again() {
    for (answer, reason) in [("Accept", "Accepted"), ("Reject", "InvitationRejected")] {
        scenario(|s| {
            let arn = s.invite();
            s.steer("settings", &json!({ "readLagMs": 600_000 }));
            s.answer(RECEIVER, answer, &arn);
            s.run(RECEIVER, &[]);
            let object = s.accepter(ACCEPTER, &arn);
            object.reaches(if answer == "Accept" { "Propagating" } else { "InvitationChanged" });
            s.steer("settings", &json!({ "readLagMs": 0 }));
            object.reaches(reason);
        });
    }
}

/// crossplane-contrib/provider-upjet-aws#983.
#[test]
fn each_account_accepts_with_its_own_credentials_though_applied_first() {
    scenario(|s| {
        let arn = s.offer(&[], &["arn:aws:ec2:eu-west-1:111111111111:transit-gateway/tgw-0a1"]);
        s.run(RECEIVER, &[]);
        let second = s.accepter(ACCEPTER, &arn);
        second.reaches("NoInvitation");
        s.beside(|other| {
            other.run(THIRD, &[]);
            let third = other.accepter(ACCEPTER, &arn);
            third.reaches("NoInvitation");
            s.change("Associate", &arn, "principals", &[RECEIVER, THIRD]);
            assert_eq!(third.reaches("Accepted")["status"]["receiverAccountID"], THIRD);
        });
        assert_eq!(second.reaches("Accepted")["status"]["receiverAccountID"], RECEIVER);
    });
}

#[test]
fn the_region_comes_from_the_arn_however_it_is_typed() {
    scenario(|s| {
        s.run(RECEIVER, &[]);
        let typed = format!(" {}\r\n", UNKNOWN_SHARE.replace("eu-west-1", "ap-south-1").to_uppercase());
        assert_mentions(&s.accepter(ACCEPTER, &typed).says("NoInvitation"), &["ap-south-1"]);
        assert!(s.all_calls().all(|call| call.region == "ap-south-1"));
    });
}
