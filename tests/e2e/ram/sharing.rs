//! A share's own fields, from creation to deletion.

use serde_json::{Value, json};

use super::{LIST, OTHER_LIST, OWNER, POOL, RECEIVER, SHARE, THIRD, scenario};
use crate::support::{assert_mentions, condition, text, until};

#[test]
fn a_share_is_made_in_one_call_and_deleted_with_its_object() {
    scenario(|s| {
        s.run(OWNER, &["--cluster-name=blue"]);
        let spec =
            json!({ "principals": [RECEIVER], "resourceARNs": [LIST], "tags": [{ "key": "team", "value": "net" }] });
        let share = s.share("ranges", spec.clone());
        let synced = share.reaches("Synced");
        let status = &synced["status"];
        let arn = text(&status["ackResourceMetadata"]["arn"]);
        assert_eq!(s.writes(), ["CreateResourceShare"]);
        assert_eq!(
            ["status", "owningAccountID", "featureSet"].map(|f| text(&status[f])),
            ["ACTIVE", OWNER, "STANDARD"]
        );
        let associations = json!([
            { "type": "PRINCIPAL", "entity": RECEIVER, "status": "ASSOCIATING", "invitation": "Pending" },
            { "type": "RESOURCE", "entity": LIST, "status": "ASSOCIATED" },
        ]);
        assert_eq!(status["associations"], associations);
        let tags = json!({
            "team": "net",
            "services.k8s.aws/controller-version": concat!("ram-", env!("CARGO_PKG_VERSION")),
            "services.k8s.aws/namespace": s.namespace,
            "hawser.dev/id": share.uid(),
            "hawser.dev/namespace": s.namespace,
            "hawser.dev/name": "ranges",
            "hawser.dev/cluster": "blue",
            "hawser.dev/cluster-uid": s.cluster.uid().unwrap(),
        });
        assert_eq!(json!(s.tags(&arn)), tags);
        assert_eq!(synced["metadata"]["generation"], 2, "the spec gains AWS's default, as under ACK, and no more");
        assert_eq!(synced["spec"]["allowExternalPrincipals"], true);

        assert_mentions(&text(&condition(&synced, "ACK.Advisory")["message"]), &["no answer yet from 222222222222"]);
        s.answer(RECEIVER, "Accept", &arn);
        share.until("the advisory to go", |share| condition(share, "ACK.Advisory").is_null());

        share.remove();
        assert_eq!(s.share_states(), ["DELETED"]);
    });
}

/// ACK looks a share up by its name, so a rename makes a second one, and a namesake gets edited.
#[test]
fn a_renamed_share_keeps_its_arn_whatever_else_has_its_name() {
    scenario(|s| {
        let namesake = s.offer(&[THIRD], &[OTHER_LIST]);
        let (share, arn) = s.synced_share(json!({}));
        share.edit(&json!({ "name": "offered" }));
        assert_eq!(share.reaches("Synced")["status"]["ackResourceMetadata"]["arn"], arn);
        assert_eq!(
            (s.live(&arn)["name"].clone(), s.writes()),
            (json!("offered"), vec!["UpdateResourceShare".to_owned()])
        );
        share.remove();
        assert_eq!(s.live(&namesake)["status"], "ACTIVE");
    });
}

#[test]
fn external_principals_are_allowed_first_and_forbidden_last() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "allowExternalPrincipals": false }));
        assert_eq!(s.live(&arn)["allowExternalPrincipals"], false);
        for spec in [
            json!({ "allowExternalPrincipals": true, "principals": [RECEIVER] }),
            json!({ "allowExternalPrincipals": false, "principals": null }),
            json!({ "allowExternalPrincipals": null }),
        ] {
            share.edit(&spec);
            share.reaches("Synced");
        }
        let update = "UpdateResourceShare";
        assert_eq!(s.writes(), [update, "AssociateResourceShare", "DisassociateResourceShare", update]);
        assert_eq!(s.live(&arn)["allowExternalPrincipals"], false, "omitting the field widens nothing");
    });
}

#[test]
fn tags_are_set_changed_and_removed_around_those_of_others() {
    scenario(|s| {
        s.run(
            OWNER,
            &[
                "--default-tags=env=prod, team=platform",
                "--external-managed-tags=cost-centre, audit",
                "--resource-tags=",
            ],
        );
        let share = s.share("ranges", json!({ "tags": [{ "key": "team", "value": "net" }, { "key": "old" }] }));
        let arn = text(&share.reaches("Synced")["status"]["ackResourceMetadata"]["arn"]);
        let visible =
            || json!(s.tags(&arn).into_iter().filter(|(key, _)| !key.starts_with("hawser")).collect::<Value>());
        assert_eq!(visible(), json!({ "env": "prod", "team": "net", "old": "" }));

        s.tag(&arn, "cost-centre", "42");
        share.edit(&json!({ "tags": [{ "key": "team", "value": "edge" }] }));
        share.reaches("Synced");
        assert_eq!(visible(), json!({ "env": "prod", "team": "edge", "cost-centre": "42" }));
        share.edit(&json!({ "tags": null }));
        share.reaches("Synced");
        assert_eq!(visible(), json!({ "env": "prod", "team": "platform", "cost-centre": "42" }));
    });
}

#[test]
fn the_resync_repairs_drift_in_every_field() {
    scenario(|s| {
        s.organize(true);
        let (wanted, stray) = (s.make_permission("wanted", "ec2:IpamPool"), s.make_permission("stray", "ec2:IpamPool"));
        let (share, arn) = s.synced_share(json!({
            "principals": [RECEIVER],
            "resourceARNs": [POOL],
            "permissionARNs": [wanted],
            "allowExternalPrincipals": false,
            "tags": [{ "key": "team", "value": "net" }],
        }));
        let state = || {
            let live = s.live(&arn);
            let members = (s.members(&arn, "PRINCIPAL"), s.members(&arn, "RESOURCE"));
            json!([live["name"], live["allowExternalPrincipals"], members, s.permissions(&arn), s.tags(&arn)])
        };
        let before = state();
        for (operation, mut input) in [
            ("UpdateResourceShare", json!({ "name": "vandalised" })),
            ("UpdateResourceShare", json!({ "allowExternalPrincipals": true })),
            ("AssociateResourceShare", json!({ "principals": [THIRD], "resourceArns": [format!("{POOL}2")] })),
            ("DisassociateResourceShare", json!({ "principals": [RECEIVER], "resourceArns": [POOL] })),
            ("AssociateResourceSharePermission", json!({ "permissionArn": stray, "replace": true })),
            ("TagResource", json!({ "tags": [{ "key": "team", "value": "x" }] })),
            ("UntagResource", json!({ "tagKeys": ["hawser.dev/id"] })),
        ] {
            input["resourceShareArn"] = json!(arn);
            s.console(OWNER, operation, &input);
            until(&format!("the repair of {input}"), || state() == before);
            s.advance(1);
            share.reaches("Synced");
        }
        assert_mentions(&share.event("rename"), &["\"ranges\""]);
        share.event("Warning Drifted");
    });
}

#[test]
fn a_share_deleted_in_the_console_is_made_again() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": arn }));
        share.until("a new ARN", |share| share["status"]["ackResourceMetadata"]["arn"] != arn);
        share.reaches("Synced");
        assert_eq!(s.share_states(), ["ACTIVE", "DELETED"]);
        assert_mentions(&share.event("Warning Drifted"), &["new ARN"]);
    });
}

#[test]
fn at_rest_a_resync_costs_six_listings_however_many_shares_there_are() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let shares: Vec<_> = (0..12).map(|n| s.share(&format!("s{n}"), json!({ "resourceARNs": [LIST] }))).collect();
        for share in &shares {
            share.reaches("Synced");
        }
        s.resync();
        s.kill();
        s.cloud.clear("calls").unwrap();
        let before = s.kubernetes_writes();

        s.run(OWNER, &["--sweep-interval=1h"]);
        until("all to be counted", || crate::support::metric(s.controller(), &["hawser_objects", "ready"]) == 12);
        assert_eq!(s.all_calls().filter(|call| call.operation != "GetCallerIdentity").count(), 6);
        assert_eq!(s.kubernetes_writes(), before);
    });
}

/// aws/aws-cdk#14131, and its kin.
#[test]
fn bad_input_names_the_field_and_the_fix_while_neighbours_go_on() {
    scenario(|s| {
        s.organize(true);
        s.run(OWNER, &[]);
        let organization = "arn:aws:organizations::<management account>:organization/o-aaaaaaaaaa";
        let bare = s.share("bare", json!({ "principals": ["o-aaaaaaaaaa"] }));
        assert_mentions(&bare.says("InvalidSpec"), &["spec.principals[0]", organization]);
        for (name, spec, parts) in [
            ("arn", json!({ "resourceARNs": [LIST, "pl-0a1"] }), ["spec.resourceARNs[1]", "the form is arn:aws:"]),
            ("commas", json!({ "principals": ["222222222222, 333333333333"] }), ["spec.principals[0]", "own entry"]),
            ("reserved", json!({ "tags": [{ "key": "aws:owner" }] }), ["spec.tags[0]", "reserved"]),
            ("many", json!({ "resourceARNs": vec![LIST; 5001] }), ["spec.resourceARNs", "limit of 5000"]),
        ] {
            assert_mentions(&s.share(name, spec).says("InvalidSpec"), &parts);
        }
        assert_eq!(s.all_calls().count(), 0);

        s.share("neighbour", json!({ "principals": [" 2222-2222-2222\n"] })).reaches("Synced");
        bare.edit(&json!({ "principals": [organization.replace("<management account>", OWNER)] }));
        bare.reaches("Synced");
    });
}

#[test]
fn a_write_that_the_cloud_calls_invalid_is_sent_once() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let share = s.share("ranges", json!({ "resourceARNs": [LIST.replace(OWNER, THIRD)] }));
        assert_mentions(&share.says("Rejected"), &["ram:CreateResourceShare", "not owned by this account"]);
        s.resync();
        assert_eq!(s.writes(), ["CreateResourceShare"]);
        share.edit(&json!({ "resourceARNs": [LIST] }));
        share.reaches("Synced");
        assert_eq!(s.share_states(), ["ACTIVE"]);
    });
}

#[test]
fn a_denied_call_names_the_action_and_holds_up_nobody_else() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        s.fail("AssociateResourceShare", "AccessDenied");
        share.edit(&json!({ "resourceARNs": [LIST] }));
        assert_mentions(
            &share.says("AccessDenied"),
            &["allow ram:AssociateResourceShare for the controller's IAM role"],
        );
        s.share("neighbour", json!({ "resourceARNs": [LIST] })).reaches("Synced");
        s.heal();
        share.reaches("Synced");
    });
}

/// ACK halts on a mismatch without a condition, and then blocks deletion.
#[test]
fn the_region_is_the_objects_then_the_namespaces_and_never_moves() {
    scenario(|s| {
        s.annotate_namespace(&json!({ "services.k8s.aws/default-region": "us-west-2" }));
        s.run(OWNER, &[]);
        let region = |share: Value| text(&share["status"]["ackResourceMetadata"]["region"]);
        assert_eq!(region(s.share("plain", json!({})).reaches("Synced")), "us-west-2");
        let placed =
            s.create(SHARE, "placed", &json!({ "services.k8s.aws/region": "eu-north-1" }), &json!({ "name": "p" }));
        assert_eq!(region(placed.reaches("Synced")), "eu-north-1");

        placed.annotate("services.k8s.aws/region", "us-east-1");
        assert_mentions(&placed.says("InvalidSpec"), &["us-east-1", "eu-north-1", "cannot move"]);
        placed.remove();
        assert_eq!(s.calls("DeleteResourceShare")[0].region, "eu-north-1");
    });
}

#[test]
fn other_credentials_neither_recreate_nor_release_a_share() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        s.run(THIRD, &[]);
        assert_mentions(&share.says("AccountMismatch"), &[OWNER, THIRD]);
        share.delete();
        share.reaches("AccountMismatch");
        assert!(s.writes().is_empty());
        s.run(OWNER, &[]);
        share.until_gone();
        assert_eq!(s.share_states(), ["DELETED"]);
    });
}
