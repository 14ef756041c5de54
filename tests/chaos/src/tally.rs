//! Counts the outcomes, and tells of them.

use std::{collections::BTreeMap, time::Instant};

use crate::cases::{Class, Outcome};

#[derive(Clone, Copy, Default)]
struct Count {
    passed: usize,
    unreached: usize,
    failed: usize,
}

pub struct Tally {
    counts: BTreeMap<Class, Count>,
    failed: Vec<String>,
    began: Instant,
    /// How many cases are still to come, once that is known.
    pub due: usize,
}

impl Tally {
    pub fn new() -> Self {
        Self { counts: BTreeMap::new(), failed: Vec::new(), began: Instant::now(), due: 0 }
    }

    pub fn add(&mut self, name: &str, class: Class, result: &anyhow::Result<Outcome>) {
        let count = self.counts.entry(class).or_default();
        match result {
            Ok(Outcome::Passed) => count.passed += 1,
            Ok(Outcome::Unreached) => {
                count.unreached += 1;
                println!("unreached {name}");
            }
            Err(error) => {
                count.failed += 1;
                self.failed.push(name.to_owned());
                println!("FAILED {name}\n    {}", format!("{error:#}").replace('\n', "\n    "));
            }
        }
        self.due = self.due.saturating_sub(1);
        if self.due > 0 && self.due.is_multiple_of(if self.due > 100 { 50 } else { 10 }) {
            eprintln!("{} cases to go, after {:.0?}", self.due, self.began.elapsed());
        }
    }

    /// Returns whether some passed and none failed.
    pub fn print(&self) -> bool {
        let row = |class: &dyn std::fmt::Display, Count { passed, unreached, failed }| {
            println!("{class:<12} {passed:>7} {unreached:>10} {failed:>7}");
        };
        println!("\nclass         passed  unreached  failed");
        let mut all = Count::default();
        for (class, count) in &self.counts {
            row(class, *count);
            all = Count {
                passed: all.passed + count.passed,
                unreached: all.unreached + count.unreached,
                failed: all.failed + count.failed,
            };
        }
        row(&"all", all);
        println!("\nThat took {:.0?}.", self.began.elapsed());
        self.failed.iter().for_each(|name| println!("To replay: cargo xtask chaos '{name}'"));
        if all.passed + all.failed == 0 {
            println!("No case reached its fault, so this run shows nothing.");
        }
        all.passed > 0 && all.failed == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_reaches_nothing_fails() {
        let mut tally = Tally::new();
        tally.add("a", Class::Assumption, &Ok(Outcome::Unreached));
        assert!(!tally.print());
        tally.add("b", Class::Assumption, &Ok(Outcome::Passed));
        assert!(tally.print());
        tally.add("c", Class::Assumption, &Err(anyhow::anyhow!("no")));
        assert!(!tally.print());
    }
}
