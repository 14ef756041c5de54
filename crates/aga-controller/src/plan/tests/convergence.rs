//! From any listeners to any others, even when a reconcile is cut short.

use proptest::{collection::vec, option, prelude::*, test_runner::Config};

use super::*;

/// Few ports, so that most edits move some between listeners and overrides.
const PORTS: usize = 9;

/// Each port goes to one of the listeners, or is left for overrides.
fn any_spec() -> impl Strategy<Value = Desired> {
    let layout = vec(0..5_usize, PORTS).prop_flat_map(|holders| {
        let held_by = |wanted| -> Vec<u16> {
            (1..).zip(&holders).filter(|(_, holder)| (**holder).min(3) == wanted).map(|(port, _)| port).collect()
        };
        let owned = (0..3).map(held_by).filter(|ports| !ports.is_empty());
        owned.map(|ports| option::weighted(0.8, any_listener(ports, held_by(3)))).collect::<Vec<_>>()
    });
    layout
        .prop_filter_map("the overrides clash", |lines| read(&spec(&text::join(lines.iter().flatten(), ";")), &[]).ok())
}

fn any_listener(own: Vec<u16>, free: Vec<u16>) -> impl Strategy<Value = String> {
    let group = |endpoints: &'static str| option::of((endpoints, option::of((0..own.len(), 0..4_usize))));
    let groups = [group("(blue=[01] )?(green=[01] )?(0% )?"), group("eu-west-1 (i-1=[01] )?(i-2 )?")];
    ("TCP|TCP|UDP", "NONE|SOURCE_IP", groups).prop_map(move |(protocol, affinity, groups)| {
        let entry = |(from, to): (usize, usize)| Some(format!("{}>{}", own[from], free.get(to)?));
        let group =
            |(words, picked): (String, Option<_>)| format!("|{words}{}", picked.and_then(entry).unwrap_or_default());
        format!(
            "{protocol} {} {affinity}{}",
            text::join(&own, ","),
            text::join(groups.into_iter().flatten().map(group), "")
        )
    })
}

fn config() -> Config {
    Config { cases: 500, ..properties::seeded() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn going_from_a_to_b_breaks_no_rule_and_ends_at_b(a in any_spec(), b in any_spec(), cut in 0..6_usize) {
        let (mut edited, mut created) = (World::new(), World::new());
        edited.allows_loss = true;
        edited.converge(&a);
        edited.plan(&b).steps.into_iter().take(cut).for_each(|step| edited.send(step));

        prop_assert!(edited.converge(&b).outcome.is_ok());
        created.converge(&b);
        prop_assert_eq!(edited.layout(), created.layout());
    }
}
