//! What the suite's output says: each test's verdict, and the report.

use std::fs;

use anyhow::{Context, bail, ensure};
use harness::{
    json::{at, items, text},
    paths,
};
use serde_json::Value;

/// `suite_test.go` starts a line with this when a test ends.
const VERDICT: &str = "verdict: ";
/// Go puts this before every line of a message but the first.
const INDENT: &str = "        ";

#[derive(Default)]
pub struct Outcome {
    pub has_succeeded: bool,
    lines: Vec<String>,
    passed: Vec<String>,
    failed: Vec<String>,
}

impl Outcome {
    /// Prints a verdict as it comes, since a run takes minutes.
    pub fn read(&mut self, line: String) {
        match line.strip_prefix(VERDICT).and_then(|rest| rest.split_once(' ')) {
            Some((verdict, test)) => {
                println!("{verdict} {test}");
                if verdict == "passed" { &mut self.passed } else { &mut self.failed }.push(test.to_owned());
            }
            None => self.lines.push(line),
        }
    }

    /// Prints the summary and, unless tests were `named`, writes the report.
    pub fn conclude(&self, named: &[String], version: &str) -> anyhow::Result<()> {
        if !self.has_succeeded && self.passed.is_empty() && self.failed.is_empty() {
            let error = self.lines.iter().skip_while(|line| !line.contains("Error:"));
            let error: Vec<_> = error.take_while(|line| line.starts_with(INDENT)).map(|line| line.trim()).collect();
            bail!("the suite ended before its first test\n{}", error.join("\n"));
        }
        if named.is_empty() {
            self.write_report(&format!("docs/conformance/gateway-api-{version}.yaml"))?;
        }
        ensure!(self.failed.is_empty(), "these tests failed: {}", self.failed.join(" "));
        ensure!(self.has_succeeded, "the suite failed outside its tests");
        if let Some(test) = named.iter().find(|test| !self.passed.contains(test)) {
            bail!("{test} did not run, since it needs a feature that the GatewayClass does not list");
        }
        println!("All {} tests that ran passed.", self.passed.len());
        Ok(())
    }

    fn write_report(&self, name: &str) -> anyhow::Result<()> {
        let report = self.report().context("the suite wrote no report")?;
        let document: Value = serde_saphyr::from_str(&report)?;
        for profile in items(&document, "/profiles") {
            for level in ["core", "extended"] {
                let count = |what| at(profile, &format!("/{level}/statistics/{what}")).as_u64().unwrap_or_default();
                let [passed, failed, skipped] = ["Passed", "Failed", "Skipped"].map(count);
                println!("{} {level}: {passed} passed, {failed} failed, {skipped} skipped", text(profile, "/name"));
            }
        }
        let path = paths::repository(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, report)?;
        println!("The suite's report is in {name}.");
        Ok(())
    }

    fn report(&self) -> Option<String> {
        let mut lines = self.lines.iter();
        lines.find(|line| line.ends_with(": Conformance report:"))?;
        let report: Vec<_> = lines.map_while(|line| line.strip_prefix(INDENT)).collect();
        Some(report.join("\n").trim_end().to_owned() + "\n")
    }
}
