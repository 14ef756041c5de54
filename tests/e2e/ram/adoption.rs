//! Adopting and watching what exists.

use serde_json::{Value, json};

use super::{
    LIST, OTHER_LIST, OWNER, PERMISSION, POOL, RECEIVER, SHARE, Scenario, arn_of, authoring, console::template,
    scenario,
};
use crate::support::{Object, assert_mentions, until};

const POLICY: &str = "services.k8s.aws/adoption-policy";
const FIELDS: &str = "services.k8s.aws/adoption-fields";
const READ_ONLY: &str = "services.k8s.aws/read-only";

/// An object without a spec.
fn adopter(s: &Scenario, kind: &str, name: &str, fields: &Value) -> Object {
    s.create(kind, name, &json!({ POLICY: "adopt", FIELDS: fields.to_string() }), &Value::Null)
}

/// aws-controllers-k8s/community#2819: ACK looks only among other accounts' shares.
#[test]
fn adopting_fills_in_the_spec_and_then_manages_what_it_found() {
    scenario(|s| {
        let (arn, narrow) = (s.offer(&[RECEIVER], &[POOL]), s.make_permission("narrow", "ec2:IpamPool"));
        s.console(
            OWNER,
            "AssociateResourceSharePermission",
            &json!({ "resourceShareArn": arn, "permissionArn": narrow, "replace": true }),
        );
        s.tag(&arn, "team", "net");
        s.tag(&arn, "services.k8s.aws/controller-version", "ram-1.2.1");
        s.run(OWNER, &[]);
        let (share, permission) = (
            adopter(s, SHARE, "ranges", &json!({ "name": "offered" })),
            adopter(s, PERMISSION, "narrow", &json!({ "arn": narrow })),
        );

        let adopted = share.reaches("Synced");
        let spec = json!({
            "name": "offered", "allowExternalPrincipals": true, "principals": [RECEIVER], "resourceARNs": [POOL],
            "permissionARNs": [narrow], "tags": [{ "key": "team", "value": "net" }],
        });
        assert_eq!((&adopted["spec"], arn_of(&adopted)), (&spec, arn.clone()));
        assert_eq!(adopted["metadata"]["annotations"]["services.k8s.aws/adopted"], "true");
        assert_eq!(permission.reaches("Synced")["spec"], authoring::spec("narrow"));
        assert_eq!(s.writes(), ["TagResource"; 2]);
        assert!(
            s.calls("TagResource").iter().all(
                |call| call.input["tags"] == json!([{ "key": "services.k8s.aws/namespace", "value": s.namespace }])
            )
        );

        permission.edit(&json!({ "policyTemplate": template("DescribeVpcs") }));
        until("the move", || s.attached_versions(&arn) == ["2"]);
        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": arn }));
        assert_mentions(&share.says("NotFound"), &[&arn, "not made again"]);
        share.remove();
        permission.remove();
        assert_eq!(
            (s.share_states(), &s.live_permission(&narrow)["status"]),
            (vec!["DELETED".into()], &json!("DELETED"))
        );
    });
}

#[test]
fn adopt_or_create_lets_the_spec_win_and_takes_up_what_was_retained() {
    scenario(|s| {
        let (first, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        let either = |name, share| {
            s.create(
                SHARE,
                name,
                &json!({ POLICY: " Adopt-Or-Create\n" }),
                &json!({ "name": share, "resourceARNs": [OTHER_LIST] }),
            )
        };
        let second = either("second", "ranges");
        assert_mentions(&second.says("AlreadyManaged"), &[&arn, "/ranges"]);
        assert!(s.writes().is_empty());

        first.annotate("services.k8s.aws/deletion-policy", "retain");
        first.remove();
        assert_eq!(arn_of(&second.reaches("Synced")), arn);
        assert_eq!(
            (s.members(&arn, "RESOURCE"), &s.tags(&arn)["hawser.dev/id"]),
            (vec![OTHER_LIST.into()], &second.uid())
        );
        assert_ne!(arn_of(&either("third", "fresh").reaches("Synced")), arn);
        second.remove();
        assert_eq!(s.share_states(), ["ACTIVE", "DELETED"]);
    });
}

/// ACK takes the first share of that name, even a deleted one.
#[test]
fn an_ambiguous_name_an_unknown_policy_or_a_missing_share_is_named_and_nothing_is_written() {
    scenario(|s| {
        let [deleted, one, other] = [(); 3].map(|()| s.offer(&[], &[]));
        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": deleted }));
        until("the deletion", || s.live(&deleted)["status"] == "DELETED");
        s.run(OWNER, &[]);
        let ambiguous = adopter(s, SHARE, "ambiguous", &json!({ "name": "offered" }));
        assert_mentions(&ambiguous.says("AmbiguousName"), &[&one, &other, FIELDS]);
        assert!(!ambiguous.says("AmbiguousName").contains(&deleted));
        let unknown = s.create(SHARE, "unknown", &json!({ POLICY: "steal" }), &json!({ "name": "n" }));
        assert_mentions(&unknown.says("InvalidSpec"), &[POLICY, "\"adopt\" or \"adopt-or-create\""]);
        let missing = adopter(s, PERMISSION, "missing", &json!({ "name": "late" }));
        assert_mentions(&missing.says("NotFound"), &[OWNER, "\"late\"", "eu-west-1"]);
        let abroad = adopter(s, SHARE, "abroad", &json!({ "arn": one.replace("eu-west-1", "us-east-1") }));
        assert_mentions(&abroad.says("NotFound"), &["in us-east-1"]);
        abroad.remove();
        assert!(s.writes().is_empty());

        ambiguous.annotate(FIELDS, json!({ "arn": other }).to_string());
        assert_eq!(arn_of(&ambiguous.reaches("Synced")), other);
        s.make_permission("late", "ec2:IpamPool");
        missing.reaches("Synced");
    });
}

#[test]
fn a_read_only_object_follows_its_resource_and_never_writes() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let share = s.create(SHARE, "look", &json!({ READ_ONLY: "TRUE" }), &json!({ "name": "offered" }));
        let permission = s.create(PERMISSION, "look", &json!({ READ_ONLY: "true" }), &authoring::spec("narrow"));
        share.reaches("NotFound");
        let (arn, narrow) = (s.invite(), s.make_permission("narrow", "ec2:CoipPool"));
        assert_eq!([&share, &permission].map(|one| arn_of(&one.reaches("Observed"))), [arn.as_str(), &narrow]);
        s.change("Associate", &arn, "resourceArns", &[OTHER_LIST]);
        share.until("the new resource", |share| share["status"]["associations"].to_string().contains(OTHER_LIST));

        share.annotate(READ_ONLY, Value::Null);
        assert_mentions(&share.says("NotOwned"), &[POLICY]);
        share.remove();
        permission.remove();
        assert!(s.writes().is_empty());
    });
}

#[test]
fn an_annotation_whose_gate_is_off_stops_the_object() {
    scenario(|s| {
        s.run(OWNER, &["--feature-gates=ResourceAdoption=false,ReadOnlyResources=false"]);
        for (name, annotations, gate) in [
            ("adopt", json!({ POLICY: "adopt" }), "ResourceAdoption=true"),
            ("look", json!({ READ_ONLY: "true" }), "ReadOnlyResources=true"),
        ] {
            assert_mentions(&s.create(SHARE, name, &annotations, &json!({ "name": name })).says("NotAllowed"), &[gate]);
        }
        assert_eq!(s.all_calls().count(), 0);
    });
}
