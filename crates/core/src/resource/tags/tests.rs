use properties::{Parser, seeded};
use proptest::{collection::btree_map, prelude::*, sample::select};

use super::*;
use crate::resource::record::Identity;

fn tags(pairs: &str) -> Tags {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn owner(cluster: Option<&str>) -> Owner {
    Owner::new(&Identity { id: "1".into(), namespace: "web".into(), name: "shop".into() }, cluster)
}

fn policy() -> TagPolicy {
    TagPolicy {
        default_tags: tags("env=prod team=platform"),
        external_managed_tags: ["backup".into()].into(),
        exact_tags: true,
    }
}

const MARKS: &str = "hawser.dev/id=1 hawser.dev/namespace=web hawser.dev/name=shop";

#[test]
fn a_new_resource_gets_ownership_default_and_user_tags_and_the_user_beats_the_default() {
    let diff = policy().resolve(&owner(None), tags("team=web")).diff(&Tags::new());
    assert_eq!(diff.set, tags(&format!("{MARKS} env=prod team=web")));
}

#[test]
fn strays_go_while_external_aws_and_pause_tags_stay() {
    let live = tags(&format!("{MARKS} env=test team=platform old=1 backup=daily aws:stack=s Hawser-Paused=false"));
    let diff = policy().resolve(&owner(None), Tags::new()).diff(&live);
    assert_eq!(diff, TagDiff { set: tags("env=prod"), remove: vec!["old".into()] });
}

#[test]
fn ownership_needs_every_mark_and_no_contradiction() {
    let foreign = |key, value: &str| TagMatch::Foreign { key, value: value.into() };
    for (cluster, live, expected) in [
        (None, MARKS.to_owned(), TagMatch::Ours),
        (Some("blue"), MARKS.to_owned(), TagMatch::Ours),
        (Some("blue"), format!("{MARKS} hawser.dev/cluster=green"), foreign(CLUSTER, "green")),
        (None, format!("{MARKS} hawser.dev/cluster=green"), foreign(CLUSTER, "green")),
        (None, format!("{MARKS} hawser.dev/name=other"), foreign(NAME, "other")),
        (None, "hawser.dev/id=1".to_owned(), TagMatch::Unmarked),
        (None, String::new(), TagMatch::Unmarked),
    ] {
        assert_eq!(owner(cluster).judge(&tags(&live)), expected, "{live}");
    }
}

#[test]
fn reserved_external_and_oversized_tags_are_refused() {
    for key in ["", "AWS:x", "hawser.dev/id", "hawser-paused", "backup", "a\nb", &"k".repeat(129)] {
        assert!(policy().admit(key, "v").is_err(), "{key:?}");
    }
    assert!(policy().admit("k", &"v".repeat(257)).is_err());
    assert_eq!(policy().admit(&"é".repeat(128), &"é".repeat(256)), Ok(()));
}

#[test]
fn flags_are_read_as_people_type_them() {
    assert_eq!(parse_tags("a = 1, b=x=y,\n"), Ok(tags("a=1 b=x=y")));
    assert!(parse_tags("a=1,a=2").is_err());
    assert!(parse_tags("a").is_err());
    assert!(TagPolicy { default_tags: tags("backup=no"), ..policy() }.validate().is_err());
}

#[test]
fn lists_of_tags_and_keys_keep_the_laws_of_a_parser() {
    let causes = ["KEY=VALUE", "a tag's key takes", "control character", "two values"];
    let printed = |tags: Tags| text::join(tags.iter().map(|(key, value)| format!("{key}={value}")), ",");
    Parser::of("a[a-zA-Z/]{0,5}=[a-zA-Z]{0,5}(,b[a-z]{0,5}=[0-9]{1,3})?", |list| parse_tags(list).map(printed))
        .round_trips()
        .ignores_padding_around(",=")
        .withstands_damage(r"([^,=\n]+=[^,\n]*,?)*", &causes);
    Parser::of("a[a-zA-Z/]{0,5}(,b[a-z]{0,5})?", |list| parse_keys(list).map(|keys| text::join(keys, ",")))
        .round_trips()
        .ignores_padding_around(",")
        .withstands_damage(r"([^,\n]+,?)*", &causes);
}

fn some_tags(keys: &'static [&'static str]) -> impl Strategy<Value = Tags> {
    btree_map(select(keys).prop_map(String::from), "[xy]", 0..5)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn one_diff_converges_and_spares_what_is_not_ours(
        user in some_tags(&["a", "b", "env"]),
        before in some_tags(&["a", "c", "env", "backup", "aws:stack", PAUSED, ID]),
    ) {
        let wanted = policy().resolve(&owner(None), user);
        let diff = wanted.diff(&before);
        let mut after = before.clone();
        after.retain(|key, _| !diff.remove.contains(key));
        after.extend(diff.set);

        prop_assert_eq!(wanted.diff(&after), TagDiff::default());
        prop_assert_eq!(owner(None).judge(&after), TagMatch::Ours);
        for spared in ["backup", "aws:stack", PAUSED] {
            prop_assert_eq!(after.get(spared), before.get(spared));
        }
    }
}

#[test]
fn by_default_only_a_tag_that_was_set_before_is_removed() {
    let (owner, here) = (Owner::marked_with([]), ClusterIdentity::new("here"));
    let wanted = TagPolicy::default().resolve(&owner, tags("team=web")).given(&["tier".into()].into(), &here);
    let diff = wanted.diff(&tags("team=web tier=gold cost=7 hawser.dev/released=true hawser.dev/cluster-uid=here"));
    assert_eq!((diff.set, diff.remove), (Tags::new(), vec![RELEASED.to_owned(), "tier".to_owned()]));
    assert_eq!(wanted.diff(&tags("team=web")), TagDiff::default());
}
