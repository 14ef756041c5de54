//! What the suite's output says: each test's verdict, and the report.

use std::fs;

use anyhow::{Context, bail, ensure};
use harness::{
    json::{at, items, text},
    paths,
};
use serde_json::Value;

/// Go's own verdict on a test. The hook and the report of v1.6.1 take a parallel test to have passed before it has run.
const VERDICT: &str = "    --- ";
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
    pub fn read(&mut self, line: String) {
        let verdict = line.strip_prefix(VERDICT).and_then(|rest| rest.split_once(": TestConformance/"));
        match verdict.and_then(|(verdict, rest)| Some((verdict, rest.split(' ').next()?.to_owned()))) {
            Some(("PASS", test)) => self.passed.push(test),
            Some(("FAIL", test)) => self.failed.push(test),
            _ => self.lines.push(line),
        }
    }

    /// Prints the summary and, if all passed and none were `named`, writes the report.
    pub fn conclude(&self, named: &[String], version: &str) -> anyhow::Result<()> {
        if !self.has_succeeded && self.passed.is_empty() && self.failed.is_empty() {
            let error = self.lines.iter().skip_while(|line| !line.contains("Error:"));
            let error: Vec<_> = error.take_while(|line| line.starts_with(INDENT)).map(|line| line.trim()).collect();
            bail!("the suite ended before its first test\n{}", error.join("\n"));
        }

        ensure!(self.failed.is_empty(), "these tests failed: {}", self.failed.join(" "));
        ensure!(self.has_succeeded, "the suite failed outside its tests");
        if let Some(test) = named.iter().find(|test| !self.passed.contains(test)) {
            bail!("{test} did not run, since it needs a feature that the GatewayClass does not list");
        }
        if named.is_empty() {
            self.write_report(&format!("docs/conformance/gateway-api-{version}.yaml"))?;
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
