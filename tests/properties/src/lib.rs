//! What the property tests share: the seed, text as people type and save it, and the laws of a parser.

#![expect(clippy::missing_panics_doc, clippy::panic, clippy::unwrap_used, reason = "a panic is how a test fails")]

mod parser;
mod text;

pub use parser::Parser;
use proptest::{
    prelude::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};
pub use text::{damaged, matching, savings};

/// The same cases in every run, and no file left behind.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Fails with the smallest of `cases` on which `test` panics.
#[track_caller]
pub fn for_all<S: Strategy>(cases: S, test: impl Fn(S::Value)) {
    let verdict = TestRunner::new(seeded()).run(&Box::new(cases), |case| {
        test(case);
        Ok(())
    });
    if let Err(failure) = verdict {
        panic!("{failure}");
    }
}
