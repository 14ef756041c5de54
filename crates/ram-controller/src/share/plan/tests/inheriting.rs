//! Shares that the object did not make: adopted, taken over or only watched.

use hawser_core::controls::Annotations;

use super::*;
use crate::owned::{ManagementPolicy, Origin};

/// One row, in words: what was found, the annotations, and facts about the object.
fn case(words: &str) -> Result<(Case, Desired), Problem> {
    let mut case = Case::of(Share { tags: tags::Tags::new(), ..share() });
    let mut annotations = Annotations::new();
    let tagged_by = |namespace: &str| {
        let owner = Owner::new(&Identity { id: "old".into(), namespace: namespace.into(), name: "old".into() }, None);
        Some(Share { tags: exact().resolve(&owner, tags::Tags::new()).tags, ..share() }).into()
    };
    for word in words.split_whitespace() {
        let mut annotate =
            |key: &str, value: &str| drop(annotations.insert(format!("services.k8s.aws/{key}"), value.into()));
        match word {
            "nothing" => case.observed.found = Found::Nothing,
            "namesakes" => case.observed.found = Found::Namesakes(vec![arn("a"), arn("b")]),
            "neighbours" => case.observed.found = tagged_by("web"),
            "strangers" => case.observed.found = tagged_by("db"),
            "DELETED" | "PENDING" => {
                case.observed.found = Some(Share { state: word.into(), tags: tags::Tags::new(), ..share() }).into();
            }
            "adopt" | "adopt-or-create" | "steal" => annotate("adoption-policy", word),
            "adopted" | "read-only" => annotate(word, "true"),
            "reported" => case = case.reported(),
            "inherited" => (case.record.arn, case.record.origin) = (Some(arn("a")), Origin::Inherited),
            "observed" => (case.record.arn, case.record.origin) = (Some(arn("a")), Origin::Observed),
            "rival" => case.rivals.push(Key::new(Some("web"), "other")),
            "distant-rival" => case.rivals.push(Key::new(Some("db"), "other")),
            "acks" => {
                case.observed.found =
                    Some(Share { tags: [("services.k8s.aws/namespace".into(), "db".into())].into(), ..share() }).into();
            }
            "released" => {
                let tags = [(tags::NAMESPACE.into(), "db".into()), (tags::RELEASED.into(), "true".into())].into();
                case.observed.found = Some(Share { tags, ..share() }).into();
            }
            "gate-off" => case.is_adoption_allowed = false,
            fields => annotate("adoption-fields", fields),
        }
    }
    case.management =
        ManagementPolicy::read::<Share>(&annotations, Some("shop"), &case.record, case.reported.as_ref())?;
    let desired = Desired { management: case.management.clone(), ..wish() };
    Ok((case, desired))
}

#[test]
fn the_table_of_what_was_not_made_here() {
    let elsewhere = r#"nothing adopt-or-create {"arn":"arn:aws:ram:eu-west-1:222222222222:resource-share/a"}"#;
    for (words, expected) in [
        ("adopt", "Adopting +spec +adopted Inherited"),
        ("adopt-or-create", "Synced +adopted Inherited"),
        ("adopt adopted", "Synced +adopted Inherited"),
        ("nothing adopt", "NotFound"),
        ("nothing adopt-or-create", "CreateResourceShare Creating +spec"),
        ("nothing adopt-or-create adopted", "NotFound"),
        (elsewhere, "NotFound"),
        ("namesakes adopt-or-create", "AmbiguousName"),
        ("PENDING adopt", "Adopting"),
        ("adopt rival", "AlreadyManaged"),
        ("neighbours adopt-or-create", "TagResource Updating +adopted Inherited"),
        ("neighbours adopt rival", "AlreadyManaged"),
        ("strangers adopt", "NotOwned"),
        ("read-only", "Observed Observed"),
        ("neighbours read-only adopt rival", "Observed +spec Observed"),
        ("strangers read-only", "NotOwned"),
        ("read-only distant-rival", "AlreadyManaged"),
        ("acks adopt", "NotOwned"),
        ("acks read-only", "NotOwned"),
        ("acks inherited", "NotOwned Inherited"),
        ("acks reported", "UntagResource Updating Inherited"),
        ("released adopt-or-create", "UntagResource TagResource Updating +adopted Inherited"),
        ("reported adopt", "Adopting +spec +adopted Inherited"),
        ("inherited reported adopt", "Adopting +spec +adopted Inherited"),
        ("nothing read-only", "NotFound"),
        ("observed reported", "NotOwned Observed"),
        ("observed reported adopt", "Adopting +spec +adopted Inherited"),
        ("reported", "Synced Inherited"),
        ("reported adopt adopted", "Synced Inherited"),
        ("reported read-only", "Observed Inherited"),
        ("reported rival", "AlreadyManaged"),
        ("DELETED reported", "NotFound"),
        ("DELETED inherited reported", "NotFound Inherited"),
        ("inherited", "Synced Inherited"),
        ("inherited gate-off", "NotOwned Inherited"),
        ("inherited reported gate-off", "Synced Inherited"),
    ] {
        let (case, desired) = case(words).unwrap();
        let mut plan = case.input().plan(&desired);
        let amendment = plan.amendment.take().unwrap_or_default();
        let origin = plan.record.arn.is_some().then(|| format!("{:?}", plan.record.origin));
        let marks = [
            amendment.spec.map(|_| "+spec".into()),
            amendment.annotations.values().next().map(|_| "+adopted".into()),
            origin,
        ];
        assert_eq!(
            text::join([summary(plan)].into_iter().chain(marks.into_iter().flatten()), " "),
            expected,
            "given: {words}"
        );
    }
}

#[test]
fn only_what_was_inherited_and_is_uncontested_is_deleted() {
    for (words, is_deleted) in
        [("inherited", true), ("reported", true), ("observed reported", false), ("reported rival", false)]
    {
        let plan = case(words).unwrap().0.input().plan_deletion();
        assert_eq!((plan.steps.len(), plan.outcome.is_ok()), (usize::from(is_deleted), !is_deleted), "given: {words}");
    }
}

#[test]
fn a_bad_annotation_is_named_with_its_fix() {
    for (words, fix) in [
        ("steal", r#"adoption-policy: "steal" is not valid; use "adopt" or "adopt-or-create""#),
        ("adopt name=shop", "adoption-fields: it is not a JSON object"),
        (r#"adopt {"id":"a"}"#, r#""id" is not a field to find a share by"#),
        (r#"adopt {"ARN":"a"}"#, "is not the ARN of a share"),
        (r#"adopt {"name":""}"#, "nothing says which share"),
    ] {
        let message = case(words).err().unwrap().message;
        assert!(message.contains(fix), "{message}");
    }
}
