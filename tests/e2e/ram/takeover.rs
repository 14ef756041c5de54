//! Objects and resources as ACK leaves them, by its source. ACK itself is not run.

use serde_json::{Value, json};

use super::{
    LIST, OTHER_LIST, OWNER, PERMISSION, RECEIVER, SHARE, Scenario, arn_of, authoring, clusters::with_acks_crds,
    console::template, scenario, scenario_in,
};
use crate::support::{Object, assert_mentions, condition, output, text, until};

const VERSION_TAG: &str = "services.k8s.aws/controller-version";

fn acks_tags(s: &Scenario) -> Value {
    let tags = [
        (VERSION_TAG, "ram-1.2.1"),
        ("services.k8s.aws/namespace", &s.namespace),
        ("app.kubernetes.io/managed-by", "Helm"),
    ];
    tags.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect()
}

fn left_by_ack(s: &Scenario, kind: &str, name: &str, spec: &Value, arn: &str) -> Object {
    let mut manifest = s.manifest(kind, name, &json!({}), spec);
    manifest["metadata"]["finalizers"] = json!([format!("finalizers.ram.services.k8s.aws/{kind}")]);
    manifest["metadata"]["labels"] = json!({ "app.kubernetes.io/managed-by": "Helm" });
    let object = Object::create(&s.cluster, &s.collection(kind), &manifest);
    let conditions = ["ACK.ResourceSynced", "Ready", "ACK.LateInitialized"]
        .map(|type_| json!({ "type": type_, "status": "True", "reason": "ByAck", "message": "m", "lastTransitionTime": "2025-01-01T00:00:00Z" }));
    let metadata = json!({ "arn": arn, "ownerAccountID": OWNER, "region": "eu-west-1" });
    let status =
        json!({ "ackResourceMetadata": metadata, "conditions": conditions, "owningAccountID": OWNER, "version": "2" });
    s.cluster.api.patch(&format!("{}/status", object.path()), &json!({ "status": status })).unwrap();
    object
}

fn acks_share(s: &Scenario, mut input: Value) -> String {
    (input["name"], input["tags"]) = (json!("theirs"), acks_tags(s));
    let arn = text(&s.console(OWNER, "CreateResourceShare", &input)["resourceShare"]["resourceShareArn"]);
    until("the share to be active", || s.live(&arn)["status"] == "ACTIVE");
    arn
}

fn takes_over_without_a_write(s: &mut Scenario) {
    let mut input = authoring::spec("narrow");
    (input["tags"], input["policyTemplate"]) = (acks_tags(s), json!(template("DescribeVpcs")));
    let narrow = text(&s.console(OWNER, "CreatePermission", &input)["permission"]["arn"]);
    let laid_out = r#"{ "Effect": "Allow", "Action": [ "ec2:DescribeTags" ] }"#;
    s.console(OWNER, "CreatePermissionVersion", &json!({ "permissionArn": narrow, "policyTemplate": laid_out }));
    let plain = acks_share(s, json!({ "principals": [RECEIVER], "resourceArns": [LIST, OTHER_LIST] }));
    let referring = acks_share(s, json!({ "permissionArns": [narrow], "allowExternalPrincipals": false }));
    let leaked = json!([{ "key": VERSION_TAG, "value": "ram-1.0.0" }]);
    let objects = [
        (
            SHARE,
            "plain",
            json!({ "name": "theirs", "principals": [RECEIVER], "resourceARNs": [OTHER_LIST, LIST], "tags": leaked }),
            &plain,
        ),
        (
            SHARE,
            "referring",
            json!({ "name": "theirs", "permissionRefs": [{ "from": { "name": "narrow" } }] }),
            &referring,
        ),
        (PERMISSION, "narrow", authoring::spec("narrow"), &narrow),
    ]
    .map(|(kind, name, spec, arn)| (left_by_ack(s, kind, name, &spec, arn), arn));

    let planned = output(&mut s.command(OWNER, &["plan"]));
    assert_eq!((planned.code, planned.stdout.as_str()), (0, "3 objects checked: no changes.\n"), "{planned:?}");
    s.run(OWNER, &[]);
    for (object, arn) in &objects {
        let taken = object.reaches("Synced");
        assert_eq!((&arn_of(&taken), &condition(&taken, "Ready")["status"]), (*arn, &json!("True")));
        assert_eq!(taken["metadata"]["finalizers"].as_array().unwrap().len(), 1);
        assert_eq!(taken["metadata"]["generation"], 1);
        // Without this field, ACK would make a second share after a rollback.
        assert!(taken["kind"] == PERMISSION || taken["status"]["owningAccountID"] == OWNER);
    }
    s.resync();
    assert_eq!(s.writes(), [""; 0]);

    s.change("Disassociate", &plain, "resourceArns", &[LIST]);
    until("the repair", || s.members(&plain, "RESOURCE").len() == 2);
    s.kill();
    let backup = objects[0].0.lose();
    s.run(OWNER, &[]);
    let restored = objects[0].0.sibling(&backup);
    assert_eq!(arn_of(&restored.reaches("Synced")), plain);
    restored.remove();
    assert_eq!(s.writes(), ["AssociateResourceShare", "DeleteResourceShare"]);
}

#[test]
fn acks_objects_are_taken_over_under_our_crds() {
    scenario(takes_over_without_a_write);
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn acks_objects_are_taken_over_under_acks_crds() {
    scenario_in(with_acks_crds(), takes_over_without_a_write);
}

#[test]
fn plan_shows_the_drift_that_ack_called_synced() {
    scenario(|s| {
        let arn = acks_share(s, json!({ "principals": [RECEIVER] }));
        left_by_ack(s, SHARE, "ranges", &json!({ "name": "theirs", "principals": [super::THIRD] }), &arn);
        let planned = output(&mut s.command(OWNER, &["plan"]));
        assert_eq!(planned.code, 2);
        assert_mentions(
            &planned.stdout,
            &["- remove principal 222222222222 [destructive]\n  - add principal 333333333333\n\n"],
        );
    });
}

/// ACK leaves both behind, by taking the first share that has the name.
#[test]
fn a_deleted_arn_or_one_in_two_objects_is_reported_and_nothing_is_written() {
    scenario(|s| {
        let [deleted, shared] = [(); 2].map(|()| acks_share(s, json!({})));
        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": deleted }));
        let [stale, one, other] = [("stale", &deleted), ("one", &shared), ("other", &shared)]
            .map(|(name, arn)| left_by_ack(s, SHARE, name, &json!({ "name": "theirs" }), arn));
        until("the deletion", || s.live(&deleted)["status"] == "DELETED");
        s.run(OWNER, &[]);
        assert_mentions(&stale.says("NotFound"), &[&deleted]);
        assert_mentions(&one.says("AlreadyManaged"), &[&shared, "/other"]);
        assert_mentions(&other.says("AlreadyManaged"), &[&shared, "/one"]);

        stale.remove();
        other.remove();
        one.reaches("Synced");
        assert!(s.writes().is_empty());
    });
}

#[test]
fn a_share_made_here_survives_a_rollback_and_a_second_takeover() {
    scenario(|s| {
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.kill();
        // ACK removes the tags that the spec does not declare, and writes its own version.
        let ours: Vec<String> = s.tags(&arn).into_keys().filter(|key| key.starts_with("hawser.dev/")).collect();
        s.console(OWNER, "UntagResource", &json!({ "resourceShareArn": arn, "tagKeys": ours }));
        s.tag(&arn, VERSION_TAG, "ram-1.2.1");

        s.run(OWNER, &[]);
        until("our tags", || s.tags(&arn).contains_key("hawser.dev/id"));
        assert_eq!((arn_of(&share.reaches("Synced")), s.writes()), (arn, vec!["TagResource".into()]));
    });
}
