//! A share's principals, resources and sources.

use serde_json::{Value, json};

use super::{LIST, OTHER_LIST, OWNER, POOL, RECEIVER, Scenario, THIRD, scenario};
use crate::support::{assert_mentions, condition, text, until};

/// Each write, with the members that it names.
fn changes(s: &Scenario) -> Vec<String> {
    let describe = |call: harness::Call| {
        let lists = ["principals", "resourceArns", "sources"].map(|field| call.input[field].as_array().cloned());
        let members: Vec<String> = lists.into_iter().flatten().flatten().map(|member| text(&member)).collect();
        format!("{} {}", call.operation.replace("ResourceShare", ""), members.join(" ")).trim().to_owned()
    };
    s.all_calls().filter(|call| call.write).map(describe).collect()
}

/// ACK adds the removed principal back, and only the last of several new ones.
#[test]
fn access_is_taken_away_before_any_is_given() {
    scenario(|s| {
        let permission = s.make_permission("narrow", "ec2:IpamPool");
        let (share, arn) = s.synced_share(json!({ "principals": [RECEIVER], "resourceARNs": [POOL] }));
        let newcomers = [THIRD, "444444444444", "555555555555"];
        share.edit(&json!({ "principals": newcomers, "resourceARNs": [OTHER_LIST], "permissionARNs": [permission] }));
        share.reaches("Synced");
        let expected = [
            format!("Disassociate {RECEIVER}"),
            "AssociatePermission".to_owned(),
            format!("Disassociate {POOL}"),
            format!("Associate {OTHER_LIST}"),
            format!("Associate {}", newcomers.join(" ")),
        ];
        assert_eq!(changes(s), expected);

        share.edit(&json!({ "principals": [RECEIVER], "resourceARNs": null }));
        share.reaches("Synced");
        assert_eq!((s.members(&arn, "PRINCIPAL"), s.members(&arn, "RESOURCE")), (vec![RECEIVER.to_owned()], vec![]));
    });
}

/// ACK sends one oversized call, and reads only the first page.
#[test]
fn hundreds_of_members_go_in_batches_and_come_back_in_pages() {
    scenario(|s| {
        s.steer("settings", &json!({ "maxPageSize": 90 }));
        let resources: Vec<String> = (0..230).map(|n| format!("{LIST}{n:03}")).collect();
        let principals: Vec<String> = (0..120).map(|n| format!("9000000{n:05}")).collect();
        let (share, arn) = s.synced_share(json!({ "resourceARNs": resources, "principals": principals }));
        assert_eq!((s.members(&arn, "RESOURCE"), s.members(&arn, "PRINCIPAL")), (resources, principals));
        assert_eq!(share.get()["status"]["associations"].as_array().unwrap().len(), 350);

        share.edit(&json!({ "resourceARNs": null, "principals": null }));
        assert_eq!(share.reaches("Synced")["status"]["associations"], Value::Null);
        assert_eq!(s.writes(), ["DisassociateResourceShare"; 5]);
    });
}

/// ACK never reads sources back, so it never applies an edit to them.
#[test]
fn sources_are_set_changed_and_removed() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "principals": ["ec2.amazonaws.com"], "sources": [RECEIVER] }));
        share.edit(&json!({ "sources": [THIRD] }));
        let status = &share.reaches("Synced")["status"];
        assert_eq!(status["associations"][1], json!({ "type": "SOURCE", "entity": THIRD, "status": "ASSOCIATED" }));
        assert_eq!(changes(s), [format!("Associate {THIRD}"), format!("Disassociate {RECEIVER}")]);

        s.change("Associate", &arn, "sources", &["444444444444"]);
        until("the drift to be repaired", || s.members(&arn, "SOURCE") == [THIRD]);

        share.edit(&json!({ "sources": null }));
        assert_mentions(&share.says("InvalidSpec"), &["spec.sources", "keep one, or remove the principals too"]);
        share.edit(&json!({ "principals": null }));
        share.reaches("Synced");
        assert!(s.members(&arn, "SOURCE").is_empty());
    });
}

/// hashicorp/terraform-provider-aws#33985.
#[test]
fn an_empty_page_is_not_the_end() {
    scenario(|s| {
        s.organize(true);
        let unit = "arn:aws:organizations::111111111111:ou/o-aaaaaaaaaa/ou-aaaa-11111111";
        let (share, _) = s.synced_share(json!({ "principals": [unit] }));
        s.steer("settings", &json!({ "emptyPages": 2 }));
        share.annotate("hawser.dev/reconcile-at", "now");
        s.resync();
        assert!(s.writes().is_empty());
        share.edit(&json!({ "principals": null }));
        share.reaches("Synced");
        assert_eq!(changes(s), [format!("Disassociate {unit}")]);
    });
}

/// hashicorp/terraform-provider-aws#13458.
#[test]
fn a_refused_removal_is_retried_and_holds_back_additions() {
    scenario(|s| {
        s.steer("settings", &json!({ "refuseDisassociating": "untilAnswered" }));
        let (share, arn) = s.synced_share(json!({ "principals": [RECEIVER] }));
        share.edit(&json!({ "principals": null, "resourceARNs": [LIST] }));
        assert_mentions(&share.says("CloudError"), &["InvalidStateTransitionException"]);
        assert_eq!(condition(&share.get(), "ACK.Recoverable")["status"], "True");
        until("retries", || s.writes().len() >= 3);
        assert!(s.members(&arn, "RESOURCE").is_empty());

        s.steer("settings", &json!({ "refuseDisassociating": "never" }));
        share.reaches("Synced");
        assert_eq!((s.members(&arn, "PRINCIPAL"), s.members(&arn, "RESOURCE")), (vec![], vec![LIST.to_owned()]));
    });
}

/// ACK reports such a share as synced.
#[test]
fn a_failed_association_is_not_synced_and_is_not_tried_in_a_loop() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        s.steer("aws/ram/association-states", &json!({ "entity": LIST, "status": "FAILED", "message": "no policy" }));
        share.edit(&json!({ "resourceARNs": [LIST] }));
        assert_mentions(&share.says("AssociationFailed"), &[LIST, "no policy"]);
        let failed = json!([{ "type": "RESOURCE", "entity": LIST, "status": "FAILED", "message": "no policy" }]);
        assert_eq!(share.get()["status"]["associations"], failed);
        s.resync();
        assert_eq!(s.writes().len(), 2);

        s.steer("aws/ram/association-states", &json!({ "entity": LIST }));
        share.annotate("hawser.dev/reconcile-at", "mended");
        share.reaches("Synced");
    });
}

#[test]
fn a_suspended_or_unknown_state_is_present_but_unhealthy() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        for state in ["SUSPENDED", "NEWLY_INVENTED"] {
            s.steer("aws/ram/association-states", &json!({ "entity": LIST, "status": state }));
            share.until(state, |share| share["status"]["associations"][0]["status"] == state);
            assert_mentions(&share.says("AssociationUnhealthy"), &[state]);
        }
        assert!(s.writes().is_empty());
    });
}

#[test]
fn an_account_that_declines_is_invited_again_once_and_then_on_an_edit() {
    for lists_disassociated in [true, false] {
        scenario(|s| {
            s.steer("settings", &json!({ "listsDisassociated": lists_disassociated }));
            let (share, arn) = s.synced_share(json!({ "principals": [RECEIVER] }));
            s.answer(RECEIVER, "Reject", &arn);
            s.answer(RECEIVER, "Reject", &arn);
            let declined = share.reaches("InvitationDeclined");
            assert_eq!(condition(&declined, "Ready")["status"], "True");
            s.run(OWNER, &[]);
            s.resync();
            assert_eq!(s.invitations(RECEIVER, &arn).len(), 2);

            share.edit(&json!({ "name": "please" }));
            until("a third invitation", || s.invitations(RECEIVER, &arn).len() == 3);
        });
    }
}

#[test]
fn a_subnet_waits_for_sharing_with_the_organization_to_be_enabled() {
    scenario(|s| {
        s.organize(false);
        s.run(OWNER, &[]);
        let subnet = "arn:aws:ec2:eu-west-1:111111111111:subnet/subnet-0a1";
        let share = s.share("subnets", json!({ "principals": [RECEIVER], "resourceARNs": [subnet] }));
        assert_mentions(&share.says("CloudError"), &["Organization"]);
        s.organize(true);
        share.reaches("Synced");
        assert_eq!(s.share_states(), ["ACTIVE"]);
    });
}

#[test]
fn a_service_principal_goes_in_before_the_resources() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        share.edit(&json!({ "principals": ["ec2.amazonaws.com"], "resourceARNs": [LIST] }));
        share.reaches("Synced");
        assert_eq!(changes(s), ["Associate ec2.amazonaws.com".to_owned(), format!("Associate {LIST}")]);
    });
}

#[test]
fn only_a_share_with_a_service_principal_needs_the_listing_of_sources() {
    scenario(|s| {
        s.fail("ListSourceAssociations", "AccessDenied");
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.change("Disassociate", &arn, "resourceArns", &[LIST]);
        share.event("Warning Drifted");
        let served = s.share("served", json!({ "principals": ["ec2.amazonaws.com"], "sources": [RECEIVER] }));
        assert_mentions(&served.says("AccessDenied"), &["ram:ListSourceAssociations"]);
        s.heal();
        served.reaches("Synced");
    });
}

#[test]
fn a_quota_is_named_as_one_and_is_waited_out() {
    scenario(|s| {
        s.steer("settings", &json!({ "maxPendingInvitations": 1 }));
        let (share, _) = s.synced_share(json!({}));
        share.edit(&json!({ "principals": [RECEIVER, THIRD] }));
        assert_mentions(&share.says("QuotaExceeded"), &["invitations count until"]);
        s.steer("settings", &json!({ "maxPendingInvitations": 2 }));
        share.reaches("Synced");
    });
}
