use hawser_core::{
    Clock, ClusterIdentity, Step as _,
    aws::{AccountId, Region},
    record::Identity,
    tags::{Owner, TagPolicy, Tags},
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::*;
use crate::{
    arn::RamArn,
    owned::ManagementPolicy,
    permission::model::{Observed, Template},
};

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

fn exact() -> TagPolicy {
    TagPolicy { exact_tags: true, ..TagPolicy::default() }
}

/// One row, in words. The default version is 9; `3` is an older one, and `3!` one that a share has.
fn plan(words: &str, is_deleting: bool) -> Plan {
    let owner = Owner::new(&Identity { id: "id".into(), namespace: "web".into(), name: "read".into() }, None);
    let tags = exact().resolve(&owner, Tags::new());
    let arn = RamArn::permission("arn:aws:ram:eu-west-1:111111111111:permission/read").unwrap();
    let mut live = Permission {
        arn: arn.clone(),
        name: "read".into(),
        resource_type: "ec2:Subnet".into(),
        state: "ATTACHABLE".into(),
        version: 9,
        is_type_default: false,
        managed_by: None,
        feature_set: None,
        created: None,
        updated: None,
        tags: tags.tags.clone(),
        template: Template::new(r#"{"a": 1}"#),
        other_versions: Vec::new(),
        shares: [].into(),
    };
    let (name, resource_type, template) = ("read".into(), "EC2:subnet".into(), Template::new(r#"{"a":1}"#));
    let mut desired =
        Desired { name, resource_type, template, tags: tags.into(), management: ManagementPolicy::default() };
    let mut record = Record { arn: Some(arn.clone()), ..Record::default() };
    let asked = |seconds| Some(NewVersion { after: 9, requested_at: NOW - SignedDuration::from_secs(seconds) });
    for word in words.split_whitespace() {
        match word {
            "edited" => desired.template = Template::new(r#"{"a": 2}"#),
            "renamed" => desired.name = "write".into(),
            "retyped" => desired.resource_type = "ec2:PrefixList".into(),
            "stray-tag" => drop(live.tags.insert("stray".into(), String::new())),
            "asked-29s-ago" => record.notes.new_version = asked(29),
            "asked-30s-ago" => record.notes.new_version = asked(30),
            "inherited" => (live.tags, record.origin) = (Tags::new(), Origin::Inherited),
            "versioned-by-us" => record.notes.has_added_version = true,
            "DELETING" | "DELETED" => live.state = word.into(),
            version => {
                let number = version.trim_end_matches('!').parse().unwrap();
                live.other_versions.extend((number != 9).then_some(number));
                live.shares.extend(version.ends_with('!').then(|| (format!("share{number}"), number)));
            }
        }
    }
    let (account, region) = (AccountId::parse("111111111111").unwrap(), Region::parse("eu-west-1").unwrap());
    let input = PlanInput {
        ignored: hawser_core::IgnoredFields::NONE,
        observed: &Observed { account, region, found: Some(live).into(), context: () },
        record: &record,
        reported: Some(arn),
        owner,
        management: ManagementPolicy::default(),
        rivals: &[],
        cluster: &ClusterIdentity::new("here"),
        namespace: "web",
        is_adoption_allowed: true,
        was_settled: false,
        clock: Clock { now: NOW, visibility_window: SignedDuration::from_secs(30) },
    };
    if is_deleting { input.plan_deletion() } else { input.plan(&desired) }
}

fn summary(plan: Plan) -> String {
    let steps = plan.steps.iter().map(|step| match step {
        Step::Prune(version) => format!("prune {version}"),
        other => hawser_core::Step::operation(other).to_owned(),
    });
    let reason = plan.outcome.map_or_else(|problem| problem.reason, |ready| ready.reason);
    text::join(
        steps.chain([reason.to_owned()]).chain(plan.report.conditions.into_iter().filter_map(|one| one.reason)),
        ", ",
    )
}

#[test]
fn the_version_table() {
    for (words, expected) in [
        ("9!", "Synced"),
        ("edited 9!", "CreatePermissionVersion, Updating"),
        ("7 8!", "prune 7, Synced, OldVersionInUse"),
        ("edited 5 6! 7! 8!", "prune 5, CreatePermissionVersion, Updating, OldVersionInUse"),
        ("edited 5! 6! 7! 8!", "VersionLimit"),
        ("edited asked-29s-ago", "Updating"),
        ("edited asked-30s-ago", "CreatePermissionVersion, Updating"),
        ("renamed edited", "InvalidSpec"),
        ("retyped", "InvalidSpec"),
        ("stray-tag", "UntagResource, Updating"),
        ("inherited 7 8!", "Synced"),
        ("inherited 8 edited", "prune 8, CreatePermissionVersion, Updating"),
        ("inherited 8 versioned-by-us", "prune 8, Synced"),
        ("DELETING", "PermissionInactive"),
        ("DELETED", "CreatePermission, Creating"),
        ("DELETED inherited", "NotFound"),
    ] {
        assert_eq!(summary(plan(words, false)), expected, "given: {words}");
    }
}

#[test]
fn the_deletion_table() {
    for (words, expected) in
        [("8", "DeletePermission, Deleting"), ("8!", "StillAttached"), ("DELETING", "Deleting"), ("DELETED", "Deleted")]
    {
        assert_eq!(summary(plan(words, true)), expected, "given: {words}");
    }
}

#[test]
fn the_stored_record_is_fixed_and_spares_a_read_only_while_there_is_nothing_to_prune() {
    let mut record = plan("edited", false).record;
    (Step::AddVersion { narrows: true, after: 9, template: String::new() }).before_send(&mut record, NOW);
    let digest = Template::new(r#"{"a":1}"#).digest;
    let stored = json!({
        "arn": "arn:aws:ram:eu-west-1:111111111111:permission/read",
        "settledVersion": { "number": 9, "template": digest },
        "newVersion": { "after": 9, "requestedAt": "1970-01-12T13:46:40Z" },
        "hasAddedVersion": true,
    });
    assert_eq!(json!(record), stored);
    assert_eq!(serde_json::from_value::<Record>(stored).unwrap(), record);
    assert_eq!(plan("8!", false).record.notes.settled_version, None);
}
