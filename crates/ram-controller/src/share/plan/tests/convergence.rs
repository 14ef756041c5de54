//! From any share to any other in one plan, without a moment of access that neither spec gives.

use proptest::{prelude::*, sample::subsequence};

use super::*;
use crate::share::step::Members;

fn some_of(words: &'static str) -> impl Strategy<Value = BTreeSet<String>> {
    let words: Vec<String> = set(words).into_iter().collect();
    subsequence(words.clone(), 0..=words.len()).prop_map(BTreeSet::from_iter)
}

fn any_wish() -> impl Strategy<Value = Desired> {
    let accounts = some_of("a b c").prop_map(|principals| (principals, BTreeSet::new()));
    let services = (some_of("x.amazonaws.com y.amazonaws.com"), some_of("s t u"))
        .prop_filter("both or neither", |(principals, sources)| principals.is_empty() == sources.is_empty());
    let permissions = prop_oneof![some_of("read rules"), some_of("write rules")];
    ("[mn]", any::<bool>(), prop_oneof![accounts, services], some_of("r1 r2 r3"), permissions, some_of("k l")).prop_map(
        |(name, allows_external, (principals, sources), resources, permissions, keys)| {
            let tags = exact().resolve(&owner("shop"), keys.into_iter().map(|key| (key, name.clone())).collect());
            Desired {
                name,
                allows_external: Some(allows_external),
                principals,
                resources,
                sources,
                permissions,
                tags: tags.into(),
                ..wish()
            }
        },
    )
}

fn set_state(share: &mut Share, members: &Members, state: &str) {
    let kinds = [
        (&mut share.principals, &members.principals),
        (&mut share.resources, &members.resources),
        (&mut share.sources, &members.sources),
    ];
    for (associations, entities) in kinds {
        associations.extend(entities.iter().flat_map(|entity| listed(&format!("{entity}:{state}"))));
    }
}

fn apply(share: &mut Share, step: &Step) {
    let permissions = share.permissions.get_or_insert_default();
    match step {
        Step::Rename(name) => share.name.clone_from(name),
        Step::AllowExternal(allows) => share.allows_external = *allows,
        Step::Associate { members, .. } => set_state(share, members, "ASSOCIATED"),
        Step::Disassociate(members) => set_state(share, members, "DISASSOCIATED"),
        Step::Attach { permission, replaces } => {
            permissions.retain(|old| Some(&old.arn) != replaces.as_ref());
            permissions.extend(attached(permission));
        }
        Step::Detach(permission) => permissions.retain(|old| old.arn != *permission),
        Step::Tag(tags) => share.tags.extend(tags.clone()),
        Step::Untag(keys) => share.tags.retain(|key, _| !keys.contains(key)),
        Step::Create(_) | Step::Delete(_) | Step::Move { .. } => panic!("no edit calls for this: {step}"),
    }
}

fn present(associations: &Associations) -> BTreeSet<String> {
    associations.iter().filter(|(_, association)| association.is_present()).map(|(entity, _)| entity.clone()).collect()
}

proptest! {
    #![proptest_config(properties::seeded())]

    #[test]
    fn any_edit_converges_safely(before in any_wish(), after in any_wish()) {
        let mut live = share();
        for step in Case::of(live.clone()).input().plan(&before).steps {
            apply(&mut live, &step);
        }

        for step in Case::of(live.clone()).input().plan(&after).steps {
            apply(&mut live, &step);
            let (principals, resources) = (present(&live.principals), present(&live.resources));
            let gives = |wish: &Desired| principals.is_subset(&wish.principals) && resources.is_subset(&wish.resources);
            prop_assert!(gives(&before) || gives(&after), "too much access after: {step}");
            prop_assert!(before.principals.intersection(&after.principals).all(|kept| principals.contains(kept)));
            prop_assert!(before.resources.intersection(&after.resources).all(|kept| resources.contains(kept)));
            let has_service = principals.iter().any(|principal| principal.contains('.'));
            prop_assert!(!has_service || !present(&live.sources).is_empty(), "no source after: {step}");
        }

        let again = Case::of(live.clone()).input().plan(&after);
        prop_assert!(again.steps.is_empty() && again.outcome.is_ok(), "{}", render(&again));
        prop_assert_eq!((present(&live.principals), present(&live.resources), present(&live.sources)), (after.principals, after.resources, after.sources));
        let custom: BTreeSet<String> = live.permissions.iter().flatten().filter(|one| !one.is_default).map(|one| one.arn.clone()).collect();
        prop_assert_eq!((live.name, live.tags, custom), (after.name, after.tags.at_creation(), after.permissions));
    }
}
