//! Which cases a command line asks for. Pure.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::cases::{Case, Class};

/// Whether `name` is `asked`, or within it.
pub fn is_within(name: &str, asked: &str) -> bool {
    name.strip_prefix(asked.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '@']))
}

/// Up to `size` quick cases, taken in turn from each class of each controller. A case's chance
/// rests on the seed and its name alone, so a poll more or less in the clean run changes little.
pub fn sample(cases: Vec<Case>, size: usize, seed: u64) -> Vec<Case> {
    let lot = |case: &Case| {
        let mut hasher = DefaultHasher::new();
        (seed, &case.name).hash(&mut hasher);
        hasher.finish()
    };
    let mut cases: Vec<Case> = cases.into_iter().filter(|case| !case.is_slow).collect();
    cases.sort_by_cached_key(lot);
    let mut taken = BTreeMap::<(Class, &str), usize>::new();
    let mut in_turns: Vec<(usize, Case)> = Vec::new();
    for case in cases {
        let turn = taken.entry((case.class, case.scenario_spec.controller.binary)).or_default();
        in_turns.push((*turn, case));
        *turn += 1;
    }
    in_turns.sort_by_key(|(turn, _)| *turn);
    in_turns.into_iter().take(size).map(|(_, case)| case).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_selects_whole_parts() {
        let name = "ram/share/create/kill@CreateResourceShare.1";
        let selects = ["ram", "ram/", "ram/share/create/kill", name, "ra", "ram/share/create/kill-edit", "aga"];
        assert_eq!(selects.map(|asked| super::is_within(name, asked)), [true, true, true, true, false, false, false]);
    }
}
