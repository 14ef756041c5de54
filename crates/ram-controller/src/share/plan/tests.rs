mod convergence;
mod inheriting;

use std::{collections::BTreeSet, sync::LazyLock};

use hawser_core::{
    Clock, ClusterIdentity, Key, Step as _,
    aws::{AccountId, Region},
    digest,
    record::Identity,
    tags::{self, Owner, TagPolicy},
    text,
};
use insta::assert_snapshot;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::*;
use crate::share::model::Associations;
use crate::{
    arn::RamArn,
    share::model::{Association, Catalogue, Found, Observed, Permission, Retries},
};

static HERE: LazyLock<ClusterIdentity> = LazyLock::new(|| ClusterIdentity::new("here"));

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

fn exact() -> TagPolicy {
    TagPolicy { exact_tags: true, ..TagPolicy::default() }
}

fn arn(id: &str) -> RamArn {
    RamArn::share(&format!("arn:aws:ram:eu-west-1:111111111111:resource-share/{id}")).unwrap()
}

fn owner(name: &str) -> Owner {
    Owner::new(&Identity { id: "id".into(), namespace: "web".into(), name: name.into() }, None)
}

fn set(words: &str) -> BTreeSet<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

/// `a` is associated, `b:FAILED` is not, and an entity that ends in `!` is outside the Organization.
fn listed(words: &str) -> Associations {
    let entry = |word: &str| {
        let (entity, state) = word.split_once(':').unwrap_or((word, "ASSOCIATED"));
        (entity.to_owned(), Association { state: state.into(), message: None, is_external: entity.ends_with('!') })
    };
    words.split_whitespace().map(entry).collect()
}

fn catalogue() -> Catalogue {
    let permission = |(arn, resource_type): (&str, &str)| {
        (
            arn.to_owned(),
            Permission {
                arn: arn.into(),
                resource_type: resource_type.into(),
                is_default: arn.starts_with("default"),
                version: 1,
            },
        )
    };
    [
        ("default", "ec2:Subnet"),
        ("read", "ec2:Subnet"),
        ("write", "EC2:subnet"),
        ("rules", "route53resolver:ResolverRule"),
    ]
    .map(permission)
    .into()
}

fn attached(words: &str) -> Vec<Permission> {
    words.split_whitespace().map(|arn| catalogue()[arn].clone()).collect()
}

fn wish() -> Desired {
    Desired {
        name: "shop".into(),
        tags: exact().resolve(&owner("shop"), tags::Tags::new()).into(),
        ..Desired::default()
    }
}

fn share() -> Share {
    Share {
        arn: arn("a"),
        name: "shop".into(),
        state: "ACTIVE".into(),
        state_message: None,
        allows_external: true,
        retains_on_leave: false,
        feature_set: None,
        created: None,
        updated: None,
        tags: wish().tags.at_creation(),
        principals: Associations::new(),
        resources: Associations::new(),
        sources: Associations::new(),
        permissions: Some(Vec::new()),
    }
}

struct Case {
    observed: Observed,
    record: Record,
    reported: Option<RamArn>,
    management: owned::ManagementPolicy,
    rivals: Vec<Key>,
    is_adoption_allowed: bool,
    was_settled: bool,
}

impl Case {
    fn new(found: Found) -> Self {
        let (account, region) = (AccountId::parse("111111111111").unwrap(), Region::parse("eu-west-1").unwrap());
        Self {
            observed: Observed { account, region, found, context: catalogue() },
            record: Record::default(),
            reported: None,
            management: owned::ManagementPolicy::default(),
            rivals: Vec::new(),
            is_adoption_allowed: true,
            was_settled: false,
        }
    }

    fn of(share: Share) -> Self {
        Self::new(Found::One(Box::new(share)))
    }

    fn created(mut self, seconds_ago: i64) -> Self {
        let Observed { account, region, .. } = self.observed.clone();
        let requested_at = NOW - SignedDuration::from_secs(seconds_ago);
        self.record.begin_create(&account, &region, false, requested_at);
        self
    }

    fn recorded(mut self) -> Self {
        self.record.arn = Some(arn("a"));
        self
    }

    fn reported(self) -> Self {
        Self { reported: Some(arn("a")), ..self }
    }

    fn input(&self) -> PlanInput<'_> {
        PlanInput {
            ignored: hawser_core::IgnoredFields::NONE,
            observed: &self.observed,
            record: &self.record,
            reported: self.reported.clone(),
            owner: owner("shop"),
            management: self.management.clone(),
            rivals: &self.rivals,
            cluster: &HERE,
            namespace: "web",
            is_adoption_allowed: self.is_adoption_allowed,
            was_settled: self.was_settled,
            clock: Clock { now: NOW, visibility_window: SignedDuration::from_secs(30) },
        }
    }

    fn plan(&self, desired: &Desired) -> String {
        render(&self.input().plan(desired))
    }
}

fn render(plan: &Plan) -> String {
    let outcome = match &plan.outcome {
        Ok(ready) => format!("=> Ready: {}", ready.message),
        Err(problem) => format!("=> {:?} {}: {problem}", problem.next, problem.reason),
    };
    let advisory =
        plan.report.conditions.iter().map(|advisory| format!("advisory: {}", advisory.message.as_ref().unwrap()));
    text::join(plan.steps.iter().map(ToString::to_string).chain([outcome]).chain(advisory), "\n")
}

fn summary(plan: Plan) -> String {
    let reason = plan.outcome.map_or_else(|problem| problem.reason, |ready| ready.reason);
    text::join(plan.steps.iter().map(hawser_core::Step::operation).chain([reason]), " ")
}

#[test]
fn what_is_proven_decides_both_creation_and_deletion() {
    let nothing = || Case::new(Found::Nothing);
    let in_state = |state: &str| Case::of(Share { state: state.into(), ..share() }).recorded();
    let untagged = || Case::of(Share { tags: tags::Tags::new(), ..share() });
    let foreign = Case::of(Share { tags: exact().resolve(&owner("other"), tags::Tags::new()).tags, ..share() });
    let (create, delete) = ("CreateResourceShare Creating", "DeleteResourceShare Deleting");

    for (given, case, on_pass, on_deletion) in [
        ("a new object", nothing(), create, "Deleted"),
        ("a lost reply, within the window", nothing().created(29), "CreateUnconfirmed", "CreateUnconfirmed"),
        ("a lost reply, after the window", nothing().created(30), create, "Deleted"),
        ("a share that is made but never listed yet", nothing().created(299).recorded(), "Creating", "Creating"),
        ("a share that never showed", nothing().created(300).recorded(), create, "Deleted"),
        ("a share that was seen and is purged", nothing().created(30).recorded().reported(), create, "Deleted"),
        ("a share found by its tags alone", Case::of(share()), "Synced", delete),
        ("a pending share", in_state("PENDING"), "Creating", delete),
        ("a failed share", in_state("FAILED"), "ShareFailed", delete),
        ("a share in a new state", in_state("MIGRATING"), "ShareInactive", delete),
        ("a share being deleted", in_state("DELETING"), "ShareInactive", "Deleting"),
        ("a deleted share", in_state("DELETED"), create, "Deleted"),
        ("our share, stripped of its tags", untagged().recorded().reported(), "TagResource Updating", delete),
        ("an ARN written into the annotation", untagged().recorded(), "NotOwned", "Deleted"),
        ("ACK's share", untagged().reported(), "Synced", delete),
        ("ACK's share, gone", nothing().reported(), "NotFound", "Deleted"),
        ("another object's share", foreign.recorded().reported(), "NotOwned", "Deleted"),
        ("two candidates", Case::new(Found::Several(vec![arn("a"), arn("b")])), "AmbiguousShare", "AmbiguousShare"),
    ] {
        assert_eq!(summary(case.input().plan(&wish())), on_pass, "{given}");
        assert_eq!(summary(case.input().plan_deletion()), on_deletion, "deleting with {given}");
    }
}

#[test]
fn the_token_changes_only_when_a_share_is_known_to_be_lost() {
    for (case, attempt) in [(Case::new(Found::Nothing).created(60), 0), (Case::new(Found::Nothing).recorded(), 1)] {
        let mut plan = case.input().plan(&wish());
        plan.steps[0].before_send(&mut plan.record, NOW);
        assert_eq!((plan.record.attempt, plan.record.arn), (attempt, None));
    }
}

#[test]
fn access_is_taken_away_before_any_is_given() {
    let mut live = Share {
        principals: listed("a b"),
        resources: listed("r1 r2"),
        permissions: Some(attached("default")),
        allows_external: false,
        ..share()
    };
    live.tags.insert("old".into(), "1".into());
    let desired = Desired {
        name: "store".into(),
        allows_external: Some(true),
        principals: set("b c d"),
        resources: set("r2 r3"),
        permissions: set("read rules"),
        tags: exact().resolve(&owner("shop"), [("new".into(), "2".into())].into()).into(),
        ..wish()
    };
    assert_snapshot!(Case::of(live).plan(&desired), @r#"
    allow principals outside the Organization
    remove principal a
    replace permission default with read
    attach permission rules
    remove resource r1
    add resource r3
    add 2 principals c, d
    rename the share to "store"
    remove tag old
    set tag new=2
    => Waiting Updating: changing the share
    "#);
}

#[test]
fn outsiders_are_forbidden_only_once_they_are_gone() {
    let desired = Desired { allows_external: Some(false), principals: set("b"), ..wish() };
    assert_snapshot!(Case::of(Share { principals: listed("a!"), ..share() }).plan(&desired), @r"
    remove principal a!
    add principal b
    forbid principals outside the Organization
    => Waiting Updating: changing the share
    ");
}

#[test]
fn permissions_are_replaced_in_place_and_an_undeclared_default_is_left_alone() {
    for (live, resources, declared, expected) in [
        ("default", "r", "", "=> Ready"),
        ("read", "r", "write", "replace permission read with write\n"),
        ("read", "r", "", "replace permission read with default\n"),
        ("read", "", "", "detach permission read\n"),
        ("default", "r", "read write", "=> Terminal InvalidSpec: spec.permissionARNs: read and write are both for"),
    ] {
        let case = Case::of(Share { permissions: Some(attached(live)), resources: listed(resources), ..share() });
        let plan = case.plan(&Desired { permissions: set(declared), resources: set(resources), ..wish() });
        assert!(plan.starts_with(expected), "{live} to {declared}: {plan}");
    }
}

#[test]
fn a_share_moves_forward_to_the_version_of_a_managed_permission_and_no_other() {
    let case = Case::of(Share { permissions: Some(attached("read")), ..share() });
    for (managed, expected) in
        [(None, "=> Ready"), (Some(1), "=> Ready"), (Some(3), "move from version 1 to 3 of permission read\n")]
    {
        let versions = managed.map(|version| ("read".to_owned(), version)).into_iter().collect();
        let plan = case.plan(&Desired { permissions: set("read"), versions, ..wish() });
        assert!(plan.starts_with(expected), "{plan}");
    }
}

#[test]
fn a_service_principal_is_never_without_its_sources() {
    const SERVICE: &str = "ec2.amazonaws.com";
    for (live, live_sources, wanted, wanted_sources, expected) in [
        ("a", "", SERVICE, "s", "remove principal a\nadd source s and principal ec2.amazonaws.com\n"),
        (SERVICE, "s", SERVICE, "t", "add source t\nremove source s\n"),
        (SERVICE, "s", "a", "", "remove principal ec2.amazonaws.com\nremove source s\nadd principal a\n"),
        (SERVICE, "s", SERVICE, "", "=> Terminal InvalidSpec: spec.sources: RAM keeps the last source"),
    ] {
        let case = Case::of(Share { principals: listed(live), sources: listed(live_sources), ..share() });
        let plan = case.plan(&Desired { principals: set(wanted), sources: set(wanted_sources), ..wish() });
        assert!(plan.starts_with(expected), "{plan}");
    }
}

#[test]
fn each_association_state_has_its_answer() {
    for (live, retried_hours_ago, expected) in [
        (
            "a!:ASSOCIATING",
            None,
            "=> Ready: the share has no resources and 1 principal\nadvisory: no answer yet from a!",
        ),
        ("a:ASSOCIATING", None, "=> Waiting Associating"),
        ("a:DISASSOCIATING", None, "=> Waiting Associating"),
        ("a:SUSPENDED", None, "=> Blocked AssociationUnhealthy: a is SUSPENDED"),
        ("a:BRAND_NEW", None, "=> Blocked AssociationUnhealthy: a is BRAND_NEW"),
        ("a:FAILED", None, "add principal a\n"),
        ("a:FAILED", Some(9), "=> Terminal AssociationFailed: a is FAILED"),
        ("a:DISASSOCIATED", Some(9), "add principal a\n"),
        ("a!:DISASSOCIATED", None, "add principal a!\n"),
        ("a!:DISASSOCIATED", Some(9), "=> Ready: the share has no resources and 1 principal\nadvisory: a! rejected"),
        ("a!:DISASSOCIATED", Some(10), "add principal a!\n"),
    ] {
        let entity = live.split(':').next().unwrap();
        let desired = Desired { principals: set(entity), ..wish() };
        let mut case = Case::of(Share { principals: listed(live), ..share() });
        case.record.notes.retries = retried_hours_ago.map(|hours| Retries {
            reconcile_at: None,
            inputs: digest(&desired),
            at: [(entity.into(), NOW - SignedDuration::from_hours(hours))].into(),
        });
        let plan = case.plan(&desired);
        assert!(plan.starts_with(expected), "{live}: {plan}");
    }
}

#[test]
fn a_decliner_that_ram_no_longer_lists_waits_too_until_the_spec_changes() {
    let desired = Desired { principals: set("a"), ..wish() };
    let mut case = Case { was_settled: true, ..Case::of(share()) };
    case.record.notes.retries =
        Some(Retries { reconcile_at: None, inputs: digest(&desired), at: [("a".into(), NOW)].into() });
    assert!(case.plan(&desired).starts_with("=> Ready"));

    case.was_settled = false;
    assert!(case.plan(&Desired { allows_external: Some(true), ..desired }).starts_with("add principal a"));
}

#[test]
fn a_large_new_share_gets_its_principals_after_all_its_resources() {
    let many = |prefix: &str, count| (0..count).map(|n| format!("{prefix}{n}")).collect();
    let desired = Desired { resources: many("r", 250), principals: many("p", 101), ..wish() };
    let sizes = |step: &Step| match step {
        Step::Create(share) => (share.members.resources.len(), share.members.principals.len()),
        Step::Associate { members, .. } => (members.resources.len(), members.principals.len()),
        other => panic!("unexpected: {other}"),
    };
    let plan = Case::new(Found::Nothing).input().plan(&desired);
    assert_eq!(plan.steps.iter().map(sizes).collect::<Vec<_>>(), [(100, 0), (100, 0), (50, 0), (0, 100), (0, 1)]);
}

#[test]
fn the_stored_forms_are_fixed() {
    let mut record = Case::new(Found::Nothing).created(0).recorded().record;
    (record.attempt, record.notes.retries) =
        (1, Some(Retries { reconcile_at: None, inputs: "d".into(), at: [("a".into(), NOW)].into() }));
    let stored = r#"{"arn":"arn:aws:ram:eu-west-1:111111111111:resource-share/a","attempt":1,"create":{"requestedAt":"1970-01-12T13:46:40Z","account":"111111111111","region":"eu-west-1"},"retries":{"inputs":"d","at":{"a":"1970-01-12T13:46:40Z"}}}"#;
    assert_eq!(serde_json::to_string(&record).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Record>(stored).unwrap(), record);

    // Its digest is stored. If that changed, an upgrade would look like an edit of every object.
    assert_snapshot!(serde_json::to_string(&wish()).unwrap(), @r#"{"name":"shop","allows_external":null,"principals":[],"resources":[],"sources":[],"permissions":[],"tags":{"tags":{"hawser.dev/id":"id","hawser.dev/name":"shop","hawser.dev/namespace":"web"},"external":[]}}"#);
}
