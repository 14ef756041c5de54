//! What must hold after every write, whatever the fault. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// How the name of a resource begins that no object asked for.
pub const FOREIGN: &str = "foreign";

/// Something that a controller manages, or must leave alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource {
    /// The same in every run. Two with one name are duplicates.
    pub name: String,
    /// What the cloud made up for it: an ARN, addresses.
    pub ids: Vec<String>,
    /// Whether nothing is lost if it is made again.
    pub is_replaceable: bool,
    /// The routes, endpoints or grants that somebody depends on.
    pub serves: BTreeSet<String>,
    pub settings: Value,
}

impl Resource {
    fn is_foreign(&self) -> bool {
        self.name.starts_with(FOREIGN)
    }
}

pub fn served(resources: &[Resource]) -> BTreeSet<String> {
    resources.iter().filter(|resource| !resource.is_foreign()).flat_map(|resource| resource.serves.clone()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Unique,
    Lasting,
    ForeignUntouched,
    Unbroken,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    pub subject: String,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let fault = match self.rule {
            Rule::Unique => "exists twice",
            Rule::Lasting => "was replaced, or changed its address",
            Rule::ForeignUntouched => "was touched",
            Rule::Unbroken => "went missing, though every spec wants it",
        };
        write!(f, "{} {fault}", self.subject)
    }
}

impl std::error::Error for Violation {}

pub struct Oracle {
    foreign: Vec<Resource>,
    /// The ids that each name had when it was last seen.
    ids: BTreeMap<String, Vec<String>>,
    /// What every spec since the last convergence wants. None if there has been none, since nothing stood.
    protected: Option<BTreeSet<String>>,
    /// What was last judged.
    last: Vec<Resource>,
}

impl Oracle {
    /// `before` is what exists before a controller runs.
    pub fn new(before: Vec<Resource>) -> Self {
        let foreign = before.into_iter().filter(Resource::is_foreign).collect();
        Self { foreign, ids: BTreeMap::new(), protected: None, last: Vec::new() }
    }

    /// The spec is about to change.
    pub fn expect(&mut self, wants: &BTreeSet<String>) {
        self.protected.get_or_insert_with(|| wants.clone()).retain(|fact| wants.contains(fact));
    }

    /// The controller has converged, so earlier specs no longer count and what is gone may be made anew.
    pub fn settle(&mut self) {
        self.protected = Some(served(&self.last)).filter(|served| !served.is_empty());
        self.ids.retain(|name, _| self.last.iter().any(|resource| resource.name == *name));
    }

    pub fn judge(&mut self, now: &[Resource]) -> Result<(), Violation> {
        let broken = |rule, subject: &String| Err(Violation { rule, subject: subject.clone() });
        if let Some(touched) = self.foreign.iter().find(|foreign| !now.contains(foreign)) {
            return broken(Rule::ForeignUntouched, &touched.name);
        }
        let mut names = BTreeSet::new();
        for Resource { name, .. } in now {
            if !names.insert(name) {
                return broken(Rule::Unique, name);
            }
        }
        for Resource { name, ids, .. } in now.iter().filter(|resource| !resource.is_replaceable) {
            // An address may come later than the resource.
            if self.ids.insert(name.clone(), ids.clone()).is_some_and(|earlier| !ids.starts_with(&earlier)) {
                return broken(Rule::Lasting, name);
            }
        }
        let (before, after) = (served(&std::mem::replace(&mut self.last, now.to_vec())), served(now));
        let is_protected = |fact: &&String| self.protected.as_ref().is_some_and(|facts| facts.contains(*fact));
        before.difference(&after).find(is_protected).map_or(Ok(()), |fact| broken(Rule::Unbroken, fact))
    }
}

#[cfg(test)]
mod tests {
    use super::{Rule::*, *};

    /// Resources are separated by commas, and each is its name, its id and what it serves.
    fn world(text: &str) -> Vec<Resource> {
        let resource = |words: &str| {
            let mut words = words.split_whitespace().map(str::to_owned);
            let (name, id) = (words.next()?, words.next()?);
            let is_replaceable = name == "certificate";
            Some(Resource { name, ids: vec![id], is_replaceable, serves: words.collect(), ..Resource::default() })
        };
        text.split(',').filter_map(resource).collect()
    }

    #[test]
    fn each_rule_can_be_broken_during_an_edit() {
        for (history, broken) in [
            (["foreign 0 x, lb 1 both", "foreign 0 x, lb 1 both new"], None),
            (["foreign 0 x, lb 1 both, certificate 2", "foreign 0 x, lb 1 both, certificate 3"], None),
            (["foreign 0 x, lb 1 both", "foreign 0 x, lb 2 both, lb 1 both"], Some(Unique)),
            (["foreign 0 x, lb 1 both", "foreign 0 x, lb 2 both"], Some(Lasting)),
            (["foreign 0 x, lb 1 both", "foreign 0 y, lb 1 both"], Some(ForeignUntouched)),
            (["foreign 0 x, lb 1 both", "lb 1 both"], Some(ForeignUntouched)),
            (["foreign 0 x, lb 1 new", "foreign 0 x, lb 1 both new"], Some(Unbroken)),
        ] {
            let (mut oracle, first) = (Oracle::new(world("foreign 0 x")), world("foreign 0 x, lb 1 both old"));
            oracle.judge(&first).unwrap();
            oracle.settle();
            oracle.expect(&["both", "new"].map(str::to_owned).into());
            let violation = history.iter().find_map(|moment| oracle.judge(&world(moment)).err());
            assert_eq!(violation.map(|violation| violation.rule), broken, "{history:?}");
        }
    }

    #[test]
    fn a_name_is_free_again_only_once_its_deletion_has_converged() {
        for (has_converged, broken) in [(true, None), (false, Some(Lasting))] {
            let mut oracle = Oracle::new(Vec::new());
            oracle.judge(&world("lb 1 route")).unwrap();
            oracle.expect(&BTreeSet::new());
            oracle.judge(&[]).unwrap();
            if has_converged {
                oracle.settle();
            }
            assert_eq!(oracle.judge(&world("lb 2")).err().map(|violation| violation.rule), broken);
        }
    }
}
