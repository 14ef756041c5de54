//! The receiver's deletion table, row by row, for both kinds.

use serde_json::json;

use super::{ACCEPTER, RECEIVER, SHARE, Scenario, accepting::joined, for_both_kinds};
use crate::support::{Object, assert_mentions, until};

const LEAVE: &str = "DisassociateResourceShare";
const REJECT: &str = "RejectResourceShareInvitation";

for_both_kinds!(
    a_retained_or_read_only_object_leaves_the_account_in,
    the_last_of_two_claimants_leaves,
    a_pending_invitation_is_rejected,
    an_invitation_accepted_meanwhile_by_somebody_else_stays_accepted,
    an_invitation_that_ended_meanwhile_needs_no_rejecting,
    a_share_that_is_still_propagating_is_waited_for,
    a_share_that_is_no_longer_visible_needs_no_call,
    access_that_the_object_did_not_bring_about_stays,
    an_adopted_share_is_left,
    a_share_that_went_meanwhile_counts_as_left,
    a_refusal_to_let_the_account_leave_is_a_warning,
    a_failure_to_leave_keeps_the_finalizer,
);

fn a_retained_or_read_only_object_leaves_the_account_in(s: &mut Scenario, kind: &str) {
    let (mut object, arn) = joined(s, kind);
    for (key, value) in [
        ("hawser.dev/deletion-policy", "retain"),
        ("services.k8s.aws/deletion-policy", "retain"),
        ("services.k8s.aws/read-only", "true"),
    ] {
        object.annotate(key, value);
        object.remove();
        object = s.accepter_with(kind, "join", &arn, &json!({ "services.k8s.aws/adoption-policy": "adopt" }));
        object.reaches("Accepted");
    }
    assert!(s.writes().is_empty());
}

fn the_last_of_two_claimants_leaves(s: &mut Scenario, kind: &str) {
    let (first, arn) = joined(s, kind);
    let second = s.accepter_with(if kind == SHARE { ACCEPTER } else { SHARE }, "second", &arn, &json!({}));
    first.remove();
    assert!(s.writes().is_empty() && s.receiver_sees(&arn));
    second.remove();
    assert_eq!(s.writes(), [LEAVE]);
    assert_eq!(s.calls(LEAVE)[0].input["principals"], json!([RECEIVER]));
    assert!(!s.receiver_sees(&arn));
}

/// An object that has its finalizer, and an invitation that it could not accept.
fn pending(s: &mut Scenario, kind: &str) -> (Object, String) {
    let arn = s.invite();
    s.fail("AcceptResourceShareInvitation", "AccessDenied");
    s.run(RECEIVER, &["--backoff-min=1h", "--backoff-max=1h"]);
    let object = s.accepter(kind, &arn);
    assert_mentions(&object.says("AccessDenied"), &["allow ram:AcceptResourceShareInvitation"]);
    (object, arn)
}

fn a_pending_invitation_is_rejected(s: &mut Scenario, kind: &str) {
    let (object, arn) = pending(s, kind);
    object.remove();
    assert_eq!(s.invitations(RECEIVER, &arn)[0]["status"], "REJECTED");
}

fn an_invitation_accepted_meanwhile_by_somebody_else_stays_accepted(s: &mut Scenario, kind: &str) {
    let (object, arn) = pending(s, kind);
    s.kill();
    s.heal();
    s.steer("settings", &json!({ "readLagMs": 600_000 }));
    s.answer(RECEIVER, "Accept", &arn);
    object.delete();
    s.run(RECEIVER, &[]);
    assert_mentions(&object.says("InvitationChanged"), &["AlreadyAccepted"]);
    s.steer("settings", &json!({ "readLagMs": 0 }));
    object.until_gone();
    assert!(s.receiver_sees(&arn));
}

fn an_invitation_that_ended_meanwhile_needs_no_rejecting(s: &mut Scenario, kind: &str) {
    let (object, _) = pending(s, kind);
    s.fail(REJECT, "ResourceShareInvitationExpired");
    object.remove();
    assert_eq!(s.calls(REJECT).len(), 1);
}

fn a_share_that_is_still_propagating_is_waited_for(s: &mut Scenario, kind: &str) {
    s.steer("settings", &json!({ "shareVisibilityDelayMs": 600_000 }));
    let arn = s.invite();
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    object.reaches("Propagating");
    object.delete();
    object.reaches("Propagating");
    s.advance(600);
    object.until_gone();
    assert_eq!(s.writes(), ["AcceptResourceShareInvitation", LEAVE]);
}

/// hashicorp/terraform-provider-aws#18289.
fn a_share_that_is_no_longer_visible_needs_no_call(s: &mut Scenario, kind: &str) {
    let (object, arn) = joined(s, kind);
    s.change("Disassociate", &arn, "principals", &[RECEIVER]);
    object.remove();
    assert!(s.writes().is_empty());
}

fn access_that_the_object_did_not_bring_about_stays(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.answer(RECEIVER, "Accept", &arn);
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    object.reaches("Accepted");
    object.remove();
    assert_mentions(&object.event("AccessKept"), &["neither accepted nor adopted"]);
    assert!(s.writes().is_empty());
}

fn an_adopted_share_is_left(s: &mut Scenario, kind: &str) {
    let arn = s.invite();
    s.answer(RECEIVER, "Accept", &arn);
    s.run(RECEIVER, &[]);
    let object = s.accepter_with(kind, "join", &arn, &json!({ "services.k8s.aws/adoption-policy": "adopt" }));
    object.reaches("Accepted");
    object.remove();
    assert_eq!(s.writes(), [LEAVE]);
    assert!(!s.receiver_sees(&arn));
}

fn a_share_that_went_meanwhile_counts_as_left(s: &mut Scenario, kind: &str) {
    let (object, arn) = joined(s, kind);
    s.steer("settings", &json!({ "readLagMs": 600_000 }));
    s.change("Disassociate", &arn, "principals", &[RECEIVER]);
    object.remove();
    assert_eq!(s.calls(LEAVE).iter().map(|call| call.status).collect::<Vec<_>>(), [400]);
    s.steer("settings", &json!({ "readLagMs": 0 }));
}

/// hashicorp/terraform-provider-aws#19319.
fn a_refusal_to_let_the_account_leave_is_a_warning(s: &mut Scenario, kind: &str) {
    let arn = s.offer(&[RECEIVER], &["arn:aws:network-firewall:eu-west-1:111111111111:firewall-policy/edge"]);
    s.run(RECEIVER, &[]);
    let object = s.accepter(kind, &arn);
    object.reaches("Accepted");
    object.remove();
    assert_mentions(&object.event("Warning LeaveRefused"), &["access remains until account 111111111111 removes"]);
    assert!(s.receiver_sees(&arn));
}

fn a_failure_to_leave_keeps_the_finalizer(s: &mut Scenario, kind: &str) {
    let (object, arn) = joined(s, kind);
    let failures = [
        ("InvalidStateTransition", "CloudError"),
        ("AccessDenied", "AccessDenied"),
        ("Throttling", "Throttled"),
        ("ServerInternal", "CloudError"),
    ];
    for (code, _) in failures {
        s.steer("faults", &json!({ "operation": LEAVE, "code": format!("{code}Exception"), "count": 1 }));
    }
    object.remove();
    for (code, reason) in failures {
        until(code, || object.events().iter().any(|event| event.contains(code) && event.contains(reason)));
    }
    assert_eq!(s.writes(), [LEAVE; 5]);
    assert!(!s.receiver_sees(&arn));
}
