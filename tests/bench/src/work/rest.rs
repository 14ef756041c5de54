//! Converged shares: a restart, a resync, one that drifts, and an edit while all the others are busy.

use std::{
    collections::BTreeSet,
    thread::sleep,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use bench::Controller::Ram;
use harness::json::{items, text};
use serde_json::json;

use crate::{
    calls::{Call, CallLog},
    figure::{Figure, Unit},
    load::{self, progress},
    objects::{self, SHARES},
    running::Running,
    test_run::{HAS_RELISTED, RELIST, TestRun},
};

const RESYNC: (&str, &str) = ("HAWSER_SWEEP_INTERVAL", "12s");
/// Together they span a resync and the review after it.
const EDITS: usize = 15;
const BETWEEN_EDITS: Duration = Duration::from_millis(200);
/// An edit that queued behind ten thousand others would take seconds.
const PROMPT_SECONDS: f64 = 0.5;

struct Resting<'a> {
    test: &'a TestRun<'a>,
    calls: CallLog<'a>,
    process: Running,
    count: usize,
}

/// Returns the peak in MiB, up to the edits.
pub fn measure(test: &TestRun<'_>, calls: CallLog<'_>, count: usize, figures: &mut Vec<Figure>) -> anyhow::Result<f64> {
    let earlier_writes = test.kubernetes_writes()?;
    let mut resting = Resting { test, calls, process: test.run(Ram, &[RESYNC, RELIST])?, count };
    let mut cloud_writes = 0;
    for when in ["after a restart", "at rest"] {
        progress(format_args!("{count} shares: {when}"));
        let resync = resting.calls.next_burst(&mut resting.process)?;
        figures.push(Figure::count(format!("{count} shares {when}: calls of a resync"), resync.len(), 200));
        cloud_writes += resync.iter().filter(|call| call.write).count();
    }
    let writes = cloud_writes + test.kubernetes_writes()? - earlier_writes;
    figures.push(Figure::count(format!("{count} shares after a restart and at rest: writes"), writes, 0));
    figures.extend(resting.drift()?);
    resting.process.until_aged(HAS_RELISTED);
    let peak = resting.process.peak()?;

    progress(format_args!("{count} shares: edits during a resync"));
    // No edit is seen during a relist, which would hide whether it waits behind the other objects.
    resting.process.stop()?;
    resting.calls.until_silent()?;
    resting.process = test.run(Ram, &[RESYNC, ("HAWSER_EXACT_TAGS", "true")])?;
    resting.calls.next_burst(&mut resting.process)?;
    resting.calls.until("a resync", &mut resting.process, |_| true)?;
    figures.push(resting.edit("resynced")?);

    progress(format_args!("{count} shares: edits while all fail"));
    resting.fail_all()?;
    let figure = resting.edit("retried")?;
    figures.push(figure.noting(format_args!("peak {}", Unit::Mebibytes.show(resting.process.peak()?))));
    Ok(peak)
}

impl Resting<'_> {
    fn arn(&self, index: usize) -> anyhow::Result<String> {
        let share = self.test.cluster.api.get(&format!("{SHARES}/{}", objects::share_name(index)))?;
        Ok(text(&share.context("a share is gone")?, "/status/ackResourceMetadata/arn").to_owned())
    }

    fn drift(&mut self) -> anyhow::Result<[Figure; 2]> {
        progress(format_args!("{} shares: one drifts", self.count));
        self.test.ram("UpdateResourceShare", &json!({ "resourceShareArn": self.arn(0)?, "name": "drifted" }))?;
        let mut calls = self.calls.until("the repair", &mut self.process, |call| call.write)?;
        let resyncs = calls.iter().take_while(|call| !call.write).filter(|call| begins_resync(call)).count();
        calls.extend(self.calls.until_silent()?);
        let read: BTreeSet<&str> = calls.iter().flat_map(named_shares).collect();
        Ok([
            Figure::count("One of them drifts: resyncs until it is repaired", resyncs, 1),
            Figure::count("One of them drifts: shares read again", read.len(), 1),
        ])
    }

    /// Gives each share a stray tag that RAM then refuses to remove, and waits for as many refusals.
    fn fail_all(&mut self) -> anyhow::Result<()> {
        self.test.cloud.steer("faults", &json!({ "operation": "UntagResource", "status": 500 }))?;
        load::each(0..self.count, |index| {
            let input = json!({ "resourceShareArn": self.arn(index)?, "tags": [{ "key": "stray", "value": "" }] });
            self.test.ram("TagResource", &input).map(drop)
        })?;
        let is_refused = |call: &Call| call.status == 500;
        let mut refusals = 0;
        while refusals < self.count {
            sleep(Duration::from_secs(1));
            let calls = self.calls.until("a refusal", &mut self.process, is_refused)?;
            refusals += calls.iter().filter(|call| is_refused(call)).count();
        }
        Ok(())
    }

    /// Renames a few shares one after another, and judges the slowest.
    fn edit(&mut self, circumstance: &str) -> anyhow::Result<Figure> {
        let mut slowest = Duration::ZERO;
        for index in 0..EDITS.min(self.count) {
            let (name, edited) = (format!("{circumstance}-{index}"), SystemTime::now());
            let path = format!("{SHARES}/{}", objects::share_name(index));
            self.test.cluster.api.patch(&path, &json!({ "spec": { "name": name } }))?;
            sleep(BETWEEN_EDITS);
            let is_rename = |call: &Call| call.write && text(&call.input, "/name") == name;
            let calls = self.calls.until("an edit to be sent", &mut self.process, is_rename)?;
            slowest =
                calls.iter().find(|call| is_rename(call)).map_or(slowest, |call| slowest.max(call.delay_after(edited)));
        }
        let name = format!("An edit while they are {circumstance}: slowest of {}", EDITS.min(self.count));
        Ok(Figure::at_most(name, slowest.as_secs_f64(), PROMPT_SECONDS, Unit::Seconds))
    }
}

fn begins_resync(call: &Call) -> bool {
    let narrowings = ["nextToken", "resourceShareArns", "tagFilters", "name"];
    call.operation == "GetResourceShares" && narrowings.iter().all(|field| call.input.get(field).is_none())
}

fn named_shares(call: &Call) -> impl Iterator<Item = &str> {
    let arns = items(&call.input, "/resourceShareArns").iter().chain(call.input.get("resourceShareArn"));
    arns.filter_map(|arn| arn.as_str())
}
